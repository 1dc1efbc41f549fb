//! The leader's loop that stores and merges UsageRecords.

use std::{convert::Infallible, time::Duration};

use kube::{
    Client, Resource,
    api::{DeleteParams, PostParams},
    core::Request,
};
use tracing::warn;

use super::term::Term;
use crate::{
    api::UsageRecord,
    controller::{
        client::{CallError, FIELD_MANAGER, call},
        clock::Clock,
    },
    engine::Seconds,
    model::accounting::Slots,
    planner::RecordWrite,
};

const LONGEST_CALL: Duration = Duration::from_secs(10);
/// For the watch to show the planner what has been written.
const PAUSE_AFTER_WRITES: Seconds = 2;
const PAUSE_AFTER_FAILURE: Seconds = 15;

pub(super) async fn write_records(client: &Client, term: &Term, clock: &Clock) -> Infallible {
    term.synced().await;
    loop {
        let next_minute = Slots::minute_containing(clock.now()).end;
        let writes = term.record_writes().await;
        let next = if writes.is_empty() {
            next_minute
        } else if let Err(cause) = write_in_order(client, term, writes).await {
            warn!(%cause, "cannot write a UsageRecord; are the CRDs and the ClusterRole current?");
            clock.now() + PAUSE_AFTER_FAILURE
        } else {
            clock.now() + PAUSE_AFTER_WRITES
        };
        clock.sleep_until(Some(next)).await;
    }
}

async fn write_in_order(
    client: &Client,
    term: &Term,
    writes: Vec<RecordWrite>,
) -> Result<(), CallError> {
    for write in writes {
        let lease_left = term.validity.time_left();
        if lease_left.is_zero() {
            return Err(CallError::NotSent);
        }
        let send = async { client.request_text(request(&write)?).await };
        match (call(lease_left.min(LONGEST_CALL), send).await, &write) {
            (Ok(_), _)
            | (Err(CallError::Conflict), RecordWrite::Create(_))
            | (Err(CallError::NotFound), RecordWrite::Delete(_)) => {}
            (Err(error), _) => return Err(error),
        }
    }
    Ok(())
}

fn request(write: &RecordWrite) -> kube::Result<http::Request<Vec<u8>>> {
    let records = Request::new(UsageRecord::url_path(&(), None));
    let request = match write {
        RecordWrite::Create(record) => {
            let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
            records.create(&params, serde_json::to_vec(record).map_err(kube::Error::SerdeError)?)
        }
        RecordWrite::Delete(name) => records.delete(name, &DeleteParams::default()),
    };
    request.map_err(kube::Error::BuildRequest)
}
