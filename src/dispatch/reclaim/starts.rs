//! Going through the coming starts in order. A victim of one is taken to be gone at all later ones.

use super::{
    evict::evict_or_warn,
    nodes::clear_nodes,
    plan::EvictionPlan,
    risks::{risk_of_shortfall, risk_of_unplaced},
    totals::clear_totals,
};
use crate::{
    dispatch::{
        context::Context,
        decisions::Decisions,
        forecast::{Forecast, FreeCapacity, Terminations, forecast},
        snapshot::Termination,
    },
    engine::Time,
};

/// Each takes memory for every node, so those past this many are merged into the last.
const MAX_FORECASTS: usize = 128;
/// Starts times pods and nodes, which keeps a look beyond the lead time to tens of milliseconds.
const WARNING_WORK: usize = 400_000;

pub(in crate::dispatch) struct Reclaimed {
    pub decisions: Decisions,
    pub terminations: Terminations,
    /// What the bookings leave: now, and at each start within the lead time.
    pub free: Vec<FreeCapacity>,
}

/// Clears room for every start within the lead time, however many there are.
pub(in crate::dispatch) fn reclaim(cx: Context<'_>, mut terminations: Terminations) -> Reclaimed {
    let mut decisions = Decisions::default();
    let mut all_free = Vec::<FreeCapacity>::new();
    for &time in cx.root.starts().range(..=cx.root.end_of_lead_time()) {
        let (mut free, found) = reclaim_at(cx, &mut terminations, time);
        decisions.extend(found);
        if time == cx.root.now {
            charge_departing_pods(cx, &terminations, &mut free);
        }
        match all_free.get_mut(MAX_FORECASTS - 1) {
            Some(last) => last.merge(&free),
            None => all_free.push(free),
        }
    }
    Reclaimed { decisions, terminations, free: all_free }
}

/// The risks and Events of the first starts beyond the lead time. Nothing is evicted for them yet.
pub(in crate::dispatch) fn warn_ahead(
    cx: Context<'_>,
    mut terminations: Terminations,
) -> Decisions {
    let root = cx.root;
    let affordable = (WARNING_WORK / (root.pods.len() + root.nodes.len() + 1)).clamp(8, 128);
    let mut warnings = Decisions::default();
    for &time in root.starts().range(root.end_of_lead_time() + 1..).take(affordable) {
        let (_, found) = reclaim_at(cx, &mut terminations, time);
        warnings.extend(Decisions { evictions: Vec::new(), ..found });
    }
    warnings
}

/// Gives what will be free at `time`, once the victims have gone.
fn reclaim_at(
    cx: Context<'_>,
    terminations: &mut Terminations,
    time: Time,
) -> (FreeCapacity, Decisions) {
    let Forecast { free, needs } = forecast(cx, terminations, time);
    let mut plan = EvictionPlan::new(cx, free, terminations);
    let unplaced = clear_nodes(cx, &needs, &mut plan);
    let mut decisions = Decisions::default();
    for need in &unplaced {
        if let Some(risk) = risk_of_unplaced(cx, need, &plan) {
            decisions.add_risk(cx.root.bookings[need.booking].info.uid.clone(), risk);
        }
    }
    for shortfall in clear_totals(cx, &unplaced, &mut plan) {
        if let Some(risk) = risk_of_shortfall(cx, &shortfall, &plan) {
            decisions.add_risk(cx.root.bookings[shortfall.booking].info.uid.clone(), risk);
        }
    }
    for victim in plan.victims.iter().filter(|victim| !plan.postponed.contains(&victim.pod)) {
        decisions.extend(evict_or_warn(cx, victim, time));
    }
    (plan.free, decisions)
}

/// A pod that is on its way out needs no eviction, but its room cannot be lent yet.
fn charge_departing_pods(cx: Context<'_>, terminations: &Terminations, free: &mut FreeCapacity) {
    for (index, pod) in cx.root.pods.iter_enumerated() {
        let is_departing =
            terminations[index] == Termination::Terminating || pod.has_ended_by(free.time);
        if is_departing && !pod.is_gated() && !pod.off_pool {
            free.charge(cx, index, cx.node_of(index));
        }
    }
}
