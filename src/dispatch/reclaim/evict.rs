//! What is done to a victim: a warning, an eviction or, if that is refused, a deletion.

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
    },
    engine::{Seconds, Time, format_duration},
    model::{Event, PodRisk},
};

/// What a kubelet is given, after a pod's grace, to kill it and say so.
const KILLING_TIME: Seconds = 5;

/// The longest grace with which a pod that is evicted `lead` ahead is still gone in time.
pub(in crate::dispatch) fn longest_grace(lead: Seconds) -> Seconds {
    (lead - KILLING_TIME.min(lead / 3)).max(1)
}

/// Evicts the victim if its time has come. Until then, one that is inside a booking is warned.
pub(super) fn evict_or_warn(cx: Context<'_>, victim: &Victim, needed_at: Time) -> Decisions {
    let (root, pod, now) = (cx.root, &cx.root.pods[victim.pod], cx.root.now);
    let (lead, covered_until) = (cx.eviction_lead(victim.pod), cx.covered_until(victim.pod));
    let mut decisions = Decisions::default();
    if now < needed_at - lead {
        if let Some(end) = covered_until {
            decisions.events.push((pod.info.id.clone(), eviction_ahead(end, needed_at, lead)));
        }
        return decisions;
    }

    let grace = pod.info.grace.min(longest_grace(lead));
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
        let why = why_evicted(covered_until, needed_at, now);
        let kind = ActionKind::Evict { grace, ignore_pdb, why };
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
