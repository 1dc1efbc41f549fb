//! Going through the coming starts in order. A victim of one is taken to be gone at all later ones.

use super::{
    evict::evict_or_warn,
    nodes::clear_nodes,
    plan::EvictionPlan,
    risks::{risk_of_shortfall, risk_of_unplaced},
    totals::clear_totals,
};
use crate::dispatch::{
    context::Context,
    decisions::Decisions,
    forecast::{
        Forecast, FreeCapacity, Growth, Period, Terminations, affordable_forecasts, forecast,
        periods,
    },
    ids::{PodIx, QueueIx},
    snapshot::Termination,
};

pub(in crate::dispatch) struct Reclaimed {
    pub decisions: Decisions,
    pub terminations: Terminations,
    /// What the bookings leave: now, and in each period of starts within the lead time.
    pub free: Vec<FreeCapacity>,
}

/// Clears room for every start within the lead time, however many there are.
pub(in crate::dispatch) fn reclaim(cx: Context<'_>, mut terminations: Terminations) -> Reclaimed {
    let mut decisions = Decisions::default();
    let mut all_free = Vec::new();
    let starts: Vec<_> = cx.root.starts().range(..=cx.root.end_of_lead_time()).copied().collect();
    for period in periods(&starts, affordable_forecasts(cx)) {
        let (mut free, found) = if period.is_instant() {
            reclaim_at(cx, &mut terminations, period)
        } else {
            reclaim_for_merged_starts(cx, &mut terminations, period)
        };
        decisions.extend(found);
        charge_departing_pods(cx, &terminations, &mut free);
        all_free.push(free);
    }
    Reclaimed { decisions, terminations, free: all_free }
}

/// The risks and Events of the first starts beyond the lead time. Nothing is evicted for them yet.
pub(in crate::dispatch) fn warn_ahead(
    cx: Context<'_>,
    mut terminations: Terminations,
) -> Decisions {
    let root = cx.root;
    let affordable = affordable_forecasts(cx);
    let mut warnings = Decisions::default();
    for &time in root.starts().range(root.end_of_lead_time() + 1..).take(affordable) {
        let (_, found) = reclaim_at(cx, &mut terminations, Period::instant(time));
        warnings.extend(Decisions {
            events: found.events,
            risks: found.risks,
            ..Decisions::default()
        });
    }
    warnings
}

/// A pod that is in the way of only some of the starts is not evicted on the strength of the others,
/// but neither is its room lent.
fn reclaim_for_merged_starts(
    cx: Context<'_>,
    terminations: &mut Terminations,
    period: Period,
) -> (FreeCapacity, Decisions) {
    let root = cx.root;
    let stops_borrowing = |pod: &PodIx| {
        terminations[*pod] == Termination::Running
            && terminations.is_present_at(root, *pod, period.first)
            && cx.borrows_at(*pod, period.first)
            && !cx.borrows_at(*pod, period.last)
    };
    let left_out: Vec<_> = root.pods.keys().filter(stops_borrowing).collect();
    for &pod in &left_out {
        terminations.mark_victim(pod);
    }
    let (mut free, decisions) = reclaim_at(cx, terminations, period);
    for pod in left_out {
        terminations.unmark_victim(pod);
        free.charge(cx, pod, cx.node_of(pod));
    }
    withhold_later_changes(cx, terminations, period, &mut free);
    (free, decisions)
}

/// Takes from `free` what is lost within `period` other than to bookings.
fn withhold_later_changes(
    cx: Context<'_>,
    terminations: &Terminations,
    period: Period,
    free: &mut FreeCapacity,
) {
    let root = cx.root;
    free.last_time = period.last;
    for queue in root.queues.keys() {
        let lowered_by = &root.maximum(queue, period.first) - &root.maximum(queue, period.last);
        free.queues[queue] -= &lowered_by.at_least_zero();
    }
    for (index, pod) in root.pods.iter_enumerated() {
        let (Some(claim), Some(covered)) = (&pod.claim, cx.covered(index)) else { continue };
        if period.has_change_at(covered.start) {
            free.take(cx, index, &claim.unnamed);
        }
        if period.has_change_at(covered.end) && terminations.is_present_at(root, index, covered.end)
        {
            free.take(cx, index, &claim.named);
        }
    }
}

/// Clears, by the first start of `period`, the most that any of its starts needs. Gives what will be
/// free once the victims have gone.
fn reclaim_at(
    cx: Context<'_>,
    terminations: &mut Terminations,
    period: Period,
) -> (FreeCapacity, Decisions) {
    let growth = Growth::within(cx, period);
    let Forecast { free, needs } = forecast(cx, terminations, period, &growth);
    let mut plan = EvictionPlan::new(cx, free, terminations);
    let unplaced = clear_nodes(cx, &needs, &mut plan);
    let mut decisions = Decisions::default();
    for need in &unplaced {
        if let Some(risk) = risk_of_unplaced(cx, need, &plan) {
            decisions.add_risk(cx.root.bookings[need.booking].info.uid.clone(), risk);
        }
    }
    for shortfall in clear_totals(cx, &unplaced, &growth, &mut plan) {
        if let Some(risk) = risk_of_shortfall(cx, &shortfall, &plan) {
            decisions.add_risk(cx.root.bookings[shortfall.booking].info.uid.clone(), risk);
        }
    }
    let is_postponed = |pod: &PodIx| plan.postponed.contains(pod);
    for victim in plan.victims.iter().filter(|victim| !victim.pods.iter().any(is_postponed)) {
        decisions.extend(evict_or_warn(cx, victim, period.first));
    }
    (plan.free, decisions)
}

/// A pod that is on its way out needs no eviction, but its room is not free until its grace is over.
fn charge_departing_pods(cx: Context<'_>, terminations: &Terminations, free: &mut FreeCapacity) {
    let now = cx.root.now;
    for (index, pod) in cx.root.pods.iter_enumerated() {
        let is_terminating = terminations[index] == Termination::Terminating;
        let is_departing = if free.time == now {
            is_terminating || pod.has_ended_by(now)
        } else {
            let grace = || pod.grace_within(cx.eviction_lead(index));
            is_terminating
                && pod.is_bound()
                && free.time < pod.info.deleted_by.unwrap_or_else(|| now + grace())
        };
        if is_departing && !pod.is_gated() && !pod.off_pool {
            if let Some(node) = cx.root.named_node_of(pod) {
                // The root counts that already, for the booking that waits for it.
                let booked = free.lacking_on(node, cx.unbooked_cost(index, free.time));
                free.queues[QueueIx::ROOT] += &booked;
            }
            free.charge(cx, index, cx.node_of(index));
        }
    }
}
