//! Whether a pod is on its way out, and by when it is counted on to be gone.

use crate::{
    dispatch::group::Member,
    engine::{Seconds, Span, Time},
};

/// For how long past its grace a terminating pod is still counted on to go.
pub(in crate::dispatch) const STUCK_AFTER: Seconds = 10;
/// For how long the controller of a workload that is stopped is counted on to delete its pods.
pub(in crate::dispatch) const STOP_PATIENCE: Seconds = 5;
/// What a kubelet is given, after a pod's grace, to kill it and say so.
pub(in crate::dispatch) const KILLING_TIME: Seconds = 5;
/// Between a release and the start from which a pod's run time counts.
const STARTING_TIME: Seconds = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dispatch) enum Termination {
    /// An eviction would make it go sooner.
    Running,
    Terminating,
    /// Terminating, but not to be counted on to go in time.
    Stuck,
}

/// The longest grace with which a pod that is evicted `lead` ahead is still gone in time.
pub(in crate::dispatch) fn longest_grace(lead: Seconds) -> Seconds {
    (lead - KILLING_TIME.min(lead / 3)).max(1)
}

pub(super) fn termination(pod: &Member<'_>, lead: Seconds, now: Time) -> Termination {
    let in_time = Span::new(now - STUCK_AFTER, now + lead + STUCK_AFTER);
    let is_being_evicted = pod.history.is_being_evicted();
    match pod.info.deleted_by {
        // A suspension gives a pod its whole grace, which an eviction can still cut.
        Some(time) if pod.workload.is_some() && time > now + longest_grace(lead) => {
            if is_being_evicted {
                Termination::Terminating
            } else {
                Termination::Running
            }
        }
        Some(time) if in_time.contains(time) => Termination::Terminating,
        Some(_) => Termination::Stuck,
        None if is_being_evicted => Termination::Terminating,
        None if leaving_since(pod, now).is_some_and(|since| now < since + STOP_PATIENCE) => {
            Termination::Terminating
        }
        None => Termination::Running,
    }
}

/// For a pod that its workload no longer wants.
pub(super) fn leaving_since(pod: &Member<'_>, now: Time) -> Option<Time> {
    let workload = pod.workload?;
    let is_leaving = workload.running_since().is_none() || pod.info.deleted_by.is_some();
    is_leaving.then(|| workload.stopped_at.unwrap_or(now))
}

pub(super) fn ends_by(pod: &Member<'_>, is_gated: bool, now: Time) -> Option<Time> {
    let info = pod.info;
    if pod.workload.is_some() {
        // A workload borrows whole, whatever deadlines its pods have.
        return info.deleted_by.filter(|time| *time > now);
    }
    if let Some(time) = info.deleted_by.filter(|time| *time > now + STUCK_AFTER) {
        // However long its grace is, the kubelet ends it then.
        return Some(time.saturating_add(KILLING_TIME));
    }
    let end = info.started.unwrap_or(now) + info.run_time? + info.grace;
    if end + STUCK_AFTER <= now {
        // It has outlived its deadline, so that is no longer counted on.
        None
    } else if is_gated {
        Some(end + STARTING_TIME)
    } else {
        Some(end)
    }
}
