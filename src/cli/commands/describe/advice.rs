//! The commands that would help a Reservation on.

use serde::Serialize;
use serde_json::json;

use super::pods::NamedPod;
use crate::{
    api::{
        Phase,
        names::is_domain,
        reason::{RefusalReason, RiskReason},
    },
    client::bookings::kubectl_target,
    planner::ReservationSummary,
};

#[derive(Serialize)]
pub(super) struct Step {
    pub purpose: &'static str,
    pub command: String,
}

const fn step(purpose: &'static str, command: String) -> Step {
    Step { purpose, command }
}

pub(super) fn next_steps(it: &ReservationSummary, pods: Option<&[NamedPod]>) -> Vec<Step> {
    let own = format!("{} -n {}", it.name, it.namespace);
    let workload =
        it.workload.as_ref().and_then(|workload| kubectl_target(workload, &it.namespace));
    let mut steps = Vec::from_iter(against_refusal(it, &own, workload.as_deref()));
    steps.extend(against_risk(it, pods.unwrap_or_default()));
    if it.phase == Some(Phase::Active) && !it.series {
        steps.push(step(
            "To run for longer",
            match &workload {
                Some(workload) => {
                    format!("kubectl annotate --overwrite {workload} laycan.dev/duration=DURATION")
                }
                None => format!("laycan extend {} 1h -n {}", it.name, it.namespace),
            },
        ));
    }
    steps.push(match (workload, it.phase) {
        (_, None) => {
            step("To see whether the operator runs", "kubectl get pods -n laycan-system".into())
        }
        (Some(workload), _) => step("To be rid of it", format!("kubectl delete {workload}")),
        (None, Some(Phase::Active)) => step("To end it now", format!("laycan release {own}")),
        (None, Some(Phase::Completed | Phase::Expired)) => {
            step("To delete it", format!("laycan cancel {own}"))
        }
        (None, Some(_)) => step("To give it up", format!("laycan cancel {own}")),
    });
    steps
}

fn against_refusal(it: &ReservationSummary, own: &str, workload: Option<&str>) -> Option<Step> {
    let reason: RefusalReason = it.reason.as_ref().filter(|_| !it.ready)?.parse().ok()?;
    let edit = workload
        .map_or_else(|| format!("kubectl edit lcr {own}"), |it| format!("kubectl edit {it}"));
    let can_move = workload.is_none() && !it.series && it.phase != Some(Phase::Active);
    if let Some(start) = it.earliest_fit.filter(|_| can_move) {
        let patch = json!({"spec": {"start": start, "earliestStart": null, "deadline": null, "startEarly": null}});
        return Some(step(
            "To take the time at which it would fit",
            format!("kubectl patch lcr {own} --type merge -p '{patch}'"),
        ));
    }
    Some(match reason {
        RefusalReason::AlreadyFinished => return None,
        RefusalReason::Overcommit | RefusalReason::Fragmented | RefusalReason::Revoked
            if is_domain(&it.queue) =>
        {
            step("To see what has the room", format!("laycan timeline -q {}", it.queue))
        }
        RefusalReason::QueueNotFound
        | RefusalReason::QueueNotReady
        | RefusalReason::QueueClosed
        | RefusalReason::NotALeaf
        | RefusalReason::NamespaceNotAllowed
        | RefusalReason::OverBudget
        | RefusalReason::ExceedsCapacity => {
            step("To see what the queues have", "laycan queues".into())
        }
        RefusalReason::SharingLimit | RefusalReason::WaveLimit => {
            step("To find a booking to give up", format!("laycan list -n {}", it.namespace))
        }
        _ => step("To ask for something else", edit),
    })
}

fn against_risk(it: &ReservationSummary, pods: &[NamedPod]) -> Option<Step> {
    let namespace = &it.namespace;
    let is_due = it.phase == Some(Phase::Active);
    let late = pods.iter().find(|pod| is_due && pod.node.is_none());
    let late = late.map(|pod| {
        step("To see why a pod waits", format!("kubectl describe pod {} -n {namespace}", pod.name))
    });
    match it.risk_reason.as_ref().and_then(|reason| reason.parse().ok()) {
        Some(RiskReason::QuotaExceeded) => {
            Some(step("To see the quota", format!("kubectl describe resourcequota -n {namespace}")))
        }
        None | Some(RiskReason::PodsLate | RiskReason::Unschedulable) => late,
        Some(_) => Some(step("To see where there is room", "laycan timeline".into())),
    }
}
