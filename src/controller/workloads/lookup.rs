//! Looking up the workload that a Reservation made by hand links to.

use std::time::Duration;

use kube::{Api, Client, ResourceExt, core::DynamicObject};
use serde_json::json;

use crate::{
    api::{ApplicationStatus, Lenient, WorkloadRef, names::is_domain, text::printable},
    controller::client::call,
    planner::ApplicationLink,
    workload::{End, Kinds},
};

const TIMEOUT: Duration = Duration::from_secs(5);

/// The status that follows `known`. A failed lookup only adds a message to that.
pub(in crate::controller) async fn look_up(
    client: &Client,
    kinds: &Kinds,
    link: &ApplicationLink,
    workload: &WorkloadRef,
    known: &ApplicationStatus,
) -> ApplicationStatus {
    let failed = |cause: String| ApplicationStatus {
        message: Some(printable(&cause).into_owned()),
        ..known.clone()
    };
    let Some(kind) = kinds.find(&workload.api_version, &workload.kind) else {
        let WorkloadRef { api_version, kind, .. } = workload;
        return failed(format!("{api_version} {kind} is none of the kinds {}", kinds.names()));
    };
    if !is_domain(&workload.name) {
        return failed(format!("{:?} is not the name of an object", workload.name));
    }
    let api = Api::<Lenient<DynamicObject>>::namespaced_with(
        client.clone(),
        &link.namespace,
        &kind.api_resource(),
    );
    let object = match call(TIMEOUT, api.get_opt(&workload.name)).await {
        Ok(Some(Lenient::Readable(object))) => object,
        Ok(Some(Lenient::Unreadable(unreadable))) => return failed(unreadable.to_string()),
        Ok(None) if known.ended => return known.clone(),
        // Only one that was seen to run can have been deleted. Any other may be yet to come.
        Ok(None) => match known.id.as_ref().filter(|_| known.final_status.is_none()) {
            Some(uid) => return End::Killed.status(uid),
            None => return failed(format!("there is no {} named {}", kind.kind, workload.name)),
        },
        Err(error) => return failed(error.to_string()),
    };
    let uid = object.uid().unwrap_or_default();
    let Some((end, time)) = End::of(kind, &json!(object)) else {
        let state = Some("RUNNING".into());
        return ApplicationStatus { id: Some(uid), state, ..ApplicationStatus::default() };
    };
    // Last night's run must not release tonight's occurrence, nor an old namesake a new booking.
    let was_seen_running = known.id.as_ref() == Some(&uid) && known.final_status.is_none();
    let is_counted = known.ended && known.id.as_ref() == Some(&uid);
    let counts_from = link.occurrence_start.unwrap_or(link.created);
    if is_counted || time.map_or(was_seen_running, |time| time >= counts_from) {
        return end.status(&uid);
    }
    let message = Some("this is an earlier run, so its end releases nothing".into());
    ApplicationStatus { ended: false, message, ..end.status(&uid) }
}
