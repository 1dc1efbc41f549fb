//! One attempt at one write. Each holds only for the version that it was decided on.

use std::time::Duration;

use kube::{
    Client, Resource,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
    core::{DynamicObject, Request},
};
use serde_json::{Value, json};

use super::cache::Pair;
use crate::{
    api::Reservation,
    controller::client::{CallError, FIELD_MANAGER, call},
    workload::{FINALIZER, OwnReservation, Workload, Write, set},
};

const LONGEST_CALL: Duration = Duration::from_secs(10);

pub(super) type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

pub(super) async fn attempt(
    client: &Client,
    request: Built,
    lease_left: Duration,
) -> Result<(), CallError> {
    if lease_left.is_zero() {
        return Err(CallError::NotSent);
    }
    let send = async { client.request_text(request.map_err(kube::Error::BuildRequest)?).await };
    call(lease_left.min(LONGEST_CALL), send).await.map(drop)
}

/// `None` if `pair` lacks the object that the write is for.
pub(super) fn request(pair: &Pair, write: Write) -> Option<Built> {
    let (workload, reservation) = (pair.workload.as_ref(), pair.reservation.as_ref());
    Some(match write {
        Write::CreateReservation(derived) => {
            let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
            let body = json!(derived.into_reservation(workload?)).to_string();
            reservations(&workload?.namespace).create(&params, body.into_bytes())
        }
        Write::UpdateReservation(derived) => patch_reservation(reservation?, derived.merge_patch()),
        Write::RemoveFinalizer => {
            let others: Vec<_> =
                reservation?.finalizers.iter().filter(|it| *it != FINALIZER).collect();
            patch_reservation(reservation?, json!({"metadata": {"finalizers": others}}))
        }
        Write::DeleteReservation => {
            let OwnReservation { namespace, name, uid, version, .. } = reservation?;
            let this_version = Preconditions {
                uid: Some(uid.to_string()),
                resource_version: Some(version.to_string()),
            };
            reservations(namespace)
                .delete(name, &DeleteParams::default().preconditions(this_version))
        }
        Write::ClearStatus => {
            let workload = workload?;
            let mut patch = json!({"metadata": {"resourceVersion": workload.version.to_string()}});
            set(&mut patch, workload.kind.clear_before_edit.as_deref()?, Value::Null);
            let patch = Patch::Merge(patch);
            workloads(workload).patch_subresource("status", &workload.name, &params(), &patch)
        }
        Write::Answer(answer) => {
            let patch = Patch::<()>::Json(answer.patch(workload?));
            workloads(workload?).patch_subresource("status", &workload?.name, &params(), &patch)
        }
        Write::Mark(marks) => {
            let patch = Patch::<()>::Json(marks.patch(workload?));
            workloads(workload?).patch(&workload?.name, &params(), &patch)
        }
    })
}

fn patch_reservation(reservation: &OwnReservation, mut patch: Value) -> Built {
    patch["metadata"]["resourceVersion"] = reservation.version.to_string().into();
    reservations(&reservation.namespace).patch(&reservation.name, &params(), &Patch::Merge(patch))
}

fn reservations(namespace: &str) -> Request {
    Request::new(Reservation::url_path(&(), Some(namespace)))
}

fn workloads(workload: &Workload) -> Request {
    Request::new(DynamicObject::url_path(&workload.kind.api_resource(), Some(&workload.namespace)))
}

fn params() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}
