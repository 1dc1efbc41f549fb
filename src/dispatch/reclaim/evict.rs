//! What is done to a victim: a warning, an eviction or, if that is refused, a deletion. A workload
//! is told to stop instead.

use super::plan::Victim;
use crate::{
    api::{
        Timestamp,
        reason::{PodReason, RiskReason},
    },
    dispatch::{
        action::{ActionKind, ApiRefusal, PodAction, RefusedBy},
        context::Context,
        decisions::Decisions,
        ids::PodIx,
        snapshot::{KILLING_TIME, Pod, longest_grace},
        term::StopCause,
    },
    engine::{Seconds, Time, format_duration},
    model::{Event, PodRisk},
};

/// Evicts the victim if its time has come. Until then, its pods that are inside a booking are warned.
pub(super) fn evict_or_warn(cx: Context<'_>, victim: &Victim, needed_at: Time) -> Decisions {
    let (root, pods) = (cx.root, victim.pods.iter().copied());
    let mut decisions = Decisions::default();
    let leads = pods.clone().map(|pod| lead_for(cx, pod, needed_at));
    let Some(lead) = leads.max() else { return decisions };
    if root.now < needed_at - lead {
        decisions.look_again_at(needed_at - lead);
        // A workload has been told until when it may run, once for all its pods.
        for pod in pods.filter(|pod| root.pods[*pod].workload.is_none()) {
            if let Some(end) = cx.covered_until(pod).filter(|end| *end <= needed_at) {
                let event = eviction_ahead(end, needed_at, lead);
                decisions.events.push((root.pods[pod].info.id.clone(), event));
            }
        }
    } else if let Some(workload) = root.running_workload_of(victim.pods[0]) {
        // An eviction would count as a failure of the workload, which a suspension does not.
        decisions.stop(workload.reservation(), StopCause::OutOfTime);
    } else {
        for pod in pods.clone() {
            decisions.extend(evict(cx, pod, victim, lead, needed_at));
        }
        if victim.pods.len() > 1 && !decisions.evictions.is_empty() {
            decisions
                .evicted_gangs
                .push(pods.map(|pod| root.pods[pod].info.id.uid.clone()).collect());
        }
    }
    decisions
}

/// The short lead of a short booking must not put the eviction past the pod's cover, for it would
/// then get a borrower's grace, and there is no time for that.
fn lead_for(cx: Context<'_>, pod: PodIx, needed_at: Time) -> Seconds {
    let from_last_second = cx.covered_until(pod).map_or(0, |end| needed_at - end + 1);
    cx.eviction_lead(pod).max(from_last_second.min(cx.root.spec.lead_time))
}

/// Its grace, cut to fit `lead`, or the time that is left if it was released late. The time since
/// its workload was stopped is taken off, up to a half.
fn cut_grace(pod: &Pod<'_>, lead: Seconds, needed_at: Time, now: Time) -> Seconds {
    let came_late = pod.came_late_for(needed_at, lead);
    let longest =
        longest_grace(if came_late && now < needed_at { lead.min(needed_at - now) } else { lead });
    let Some(since) = pod.leaving_since else { return pod.info.grace.min(longest) };
    let left = (needed_at - lead).max(since) + longest - now;
    pod.info.grace.min(left.clamp((longest + 1) / 2, longest))
}

/// Evicts one of the victim's pods.
fn evict(
    cx: Context<'_>,
    index: PodIx,
    victim: &Victim,
    lead: Seconds,
    needed_at: Time,
) -> Decisions {
    let (root, pod, now) = (cx.root, &cx.root.pods[index], cx.root.now);
    let mut decisions = Decisions::default();
    let grace = cut_grace(pod, lead, needed_at, now);
    let mut is_due = pod.history.is_ready_for_action(now);
    let mut ignore_pdb = false;
    if let Some(refused) = pod.history.recent_refusal(now) {
        let is_last_moment = now + grace + KILLING_TIME >= needed_at;
        ignore_pdb = root.spec.overrides_pdbs && is_last_moment;
        let can_override = root.spec.overrides_pdbs && !refused.was_deletion;
        if can_override && is_last_moment {
            // There is no time left to back off.
            is_due = !pod.history.has_attempt();
        } else {
            decisions.events.push((pod.info.id.clone(), eviction_refused(&refused.refusal)));
        }
        if !can_override {
            let booking = root.bookings[victim.booking].info.uid.clone();
            decisions.add_risk(booking, risk_of_refusal(&refused.refusal));
        }
    }
    if is_due {
        let covered_until = cx.covered_until(index).filter(|end| *end <= needed_at);
        let mut why = if pod.workload.is_some() {
            "its workload has done with it, and its room is needed before its grace is over".into()
        } else {
            why_evicted(covered_until, needed_at, now)
        };
        if victim.pods.len() > 1 {
            why = format!("with its gang of {}: {why}", victim.pods.len());
        }
        // One that is about to be bound may outlive a refused eviction, and then needs its finalizer.
        let hide_from_job = pod.is_unbound_job_pod() && pod.info.is_unschedulable();
        let kind = ActionKind::Evict { grace, ignore_pdb, hide_from_job, why };
        decisions.evictions.push(PodAction { pod: pod.info.id.clone(), kind });
    }
    decisions
}

fn eviction_ahead(covered_until: Time, needed_at: Time, lead: Seconds) -> Event {
    let message = format!(
        "its booking ends at {} and the room is booked again from {}; unless it has finished or \
         the booking is extended, it is evicted at {}, {} ahead",
        Timestamp(covered_until),
        Timestamp(needed_at),
        Timestamp(needed_at - lead),
        format_duration(lead),
    );
    Event::warning(PodReason::EvictionAhead, message)
}

fn eviction_refused(refusal: &ApiRefusal) -> Event {
    let message = format!(
        "its room is needed for a booking, but its eviction was refused and will be tried again: {}",
        refusal.message
    );
    Event::warning(PodReason::EvictionRefused, message)
}

/// The API server's words stay in the pod's Event, for they may name another tenant's objects.
fn risk_of_refusal(refusal: &ApiRefusal) -> PodRisk {
    let (reason, cause) = match refusal.by {
        RefusedBy::DisruptionBudget => (
            RiskReason::DisruptionBudget,
            "a disruption budget refuses the eviction of a pod that is in its way, and no other \
             pod would do",
        ),
        RefusedBy::Other => (
            RiskReason::EvictionRefused,
            "the API server refuses to evict a pod that is in its way, and no other pod would do; \
             an admin finds the cause in the Events with the reason EvictionRefused",
        ),
    };
    PodRisk { reason, cause: cause.into() }
}

fn why_evicted(covered_until: Option<Time>, needed_at: Time, now: Time) -> String {
    let needed = if needed_at > now {
        format!("is booked from {}", Timestamp(needed_at))
    } else {
        "is booked now".into()
    };
    match covered_until {
        Some(end) => format!(
            "its booking ends at {}, and the room {needed}; book a longer time to run longer",
            Timestamp(end)
        ),
        None => {
            format!("the room that it borrowed {needed}; to run undisturbed, book a Reservation")
        }
    }
}
