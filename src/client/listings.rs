//! What can be told from the Reservations or the Queues alone, with no need of the operator.

use anyhow::bail;
use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client};

use super::{
    errors::{explain_api_error, is_forbidden},
    list::{WarnUnreadable, list},
};
use crate::{
    api::{Queue, Reservation, Stored},
    controller::uid,
    engine::Time,
    model::pod::QUEUE_LABEL,
    planner::{Planner, ReservationSummary},
};

/// How many names an error lists.
const MOST_NAMED: usize = 12;

pub(crate) async fn list_reservations(
    api: Api<Stored<Reservation>>,
    now: Time,
    warn_unreadable: WarnUnreadable,
) -> anyhow::Result<Vec<ReservationSummary>> {
    let mut planner = Planner::default();
    let listed = list(api, uid, warn_unreadable, |change| planner.observe(change.into(), now));
    listed.await.map_err(explain_api_error)?;
    Ok(planner.all_reservation_summaries())
}

/// The queue that the client's namespace is labelled with, or else the only one that it may use.
pub(crate) async fn default_queue(
    client: &Client,
    warn_unreadable: WarnUnreadable,
) -> anyhow::Result<String> {
    let namespace = client.default_namespace();
    let labels = match Api::<Namespace>::all(client.clone()).get_metadata(namespace).await {
        Err(error) if is_forbidden(&error) => None,
        found => found.map_err(explain_api_error)?.metadata.labels,
    };
    if let Some(queue) = labels.as_ref().and_then(|labels| labels.get(QUEUE_LABEL)) {
        return Ok(queue.clone());
    }
    let (mut planner, queues) = (Planner::default(), Api::<Stored<Queue>>::all(client.clone()));
    let listed = list(queues, uid, warn_unreadable, |change| planner.observe(change.into(), 0));
    listed.await.map_err(explain_api_error)?;
    let mut usable: Vec<_> =
        planner.usable_queues(labels.as_ref()).iter().map(ToString::to_string).collect();
    usable.sort();
    match &usable[..] {
        [only] => Ok(only.clone()),
        [] => bail!("none is open to namespace {namespace}"),
        several if several.len() <= MOST_NAMED => bail!("there are {}", several.join(", ")),
        several => bail!("there are {}; `laycan queues` lists them", several.len()),
    }
}
