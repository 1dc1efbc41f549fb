//! Lending to borrowers, each in its turn. One that does not fit holds up none behind it, until it
//! has been overtaken for so long that room is set aside for it.

use super::{
    fit::fit,
    room_to_lend::RoomToLend,
    starvation::{most_starved, set_room_aside},
    turns::Turns,
};
use crate::dispatch::{context::Context, gate_reason::GateReason, ids::PodIx, patch::NodeChoice};

/// Borrowers released under one root in one cycle. The watch's echo of them brings the next cycle.
const MAX_BORROWERS_PER_CYCLE: usize = 256;
/// How many kinds of pod, in one cycle, have their reason to wait remembered for pods like them.
const MAX_KNOWN_REASONS: usize = 64;

#[derive(Default)]
pub(super) struct BorrowerDecisions {
    pub released: Vec<(PodIx, NodeChoice)>,
    pub waiting: Vec<(PodIx, GateReason)>,
    /// Those that found no room while a later, smaller one did.
    pub overtaken: Vec<PodIx>,
}

pub(super) fn lend(
    cx: Context<'_>,
    mut borrowers: Vec<PodIx>,
    mut to_lend: RoomToLend,
) -> BorrowerDecisions {
    let pods = &cx.root.pods;
    let mut decided = BorrowerDecisions::default();
    let mut before_setting_aside = None;
    if let Some(starved) = most_starved(cx, &borrowers, &to_lend) {
        borrowers.retain(|pod| *pod != starved);
        match fit(cx, starved, &to_lend) {
            Ok(choice) => lend_to(cx, starved, choice, &mut to_lend, &mut decided),
            Err(reason) => {
                before_setting_aside = Some(to_lend.clone());
                set_room_aside(cx, starved, &mut to_lend);
                decided.waiting.push((starved, reason));
            }
        }
    }

    let mut turns = Turns::new(cx.root, borrowers);
    let mut known_reasons = Vec::<(PodIx, GateReason)>::new();
    let mut short_of_room = Vec::<PodIx>::new();
    while decided.released.len() < MAX_BORROWERS_PER_CYCLE
        && let Some(pod) = turns.pop()
    {
        if let Some((_, reason)) =
            known_reasons.iter().find(|(other, _)| are_alike(cx, *other, pod))
        {
            decided.waiting.push((pod, reason.clone()));
            turns.refused(pod);
            continue;
        }
        match fit_or_yield(cx, pod, &to_lend, before_setting_aside.as_ref()) {
            Ok(choice) => {
                lend_to(cx, pod, choice, &mut to_lend, &mut decided);
                let is_larger = |other: &mut PodIx| !pods[*other].cost.fits(&pods[pod].cost);
                decided.overtaken.extend(short_of_room.extract_if(.., is_larger));
                turns.released(pod);
            }
            Err(reason) => {
                if known_reasons.len() < MAX_KNOWN_REASONS {
                    known_reasons.push((pod, reason.clone()));
                }
                if reason.is_lack_of_room() {
                    short_of_room.push(pod);
                }
                decided.waiting.push((pod, reason));
                turns.refused(pod);
            }
        }
    }
    decided
}

fn lend_to(
    cx: Context<'_>,
    pod: PodIx,
    choice: NodeChoice,
    to_lend: &mut RoomToLend,
    decided: &mut BorrowerDecisions,
) {
    to_lend.charge(cx, pod, choice.nodes.first().copied());
    decided.released.push((pod, choice));
}

/// Tells a pod that would have fitted, had no room been set aside, that it yields.
fn fit_or_yield(
    cx: Context<'_>,
    pod: PodIx,
    to_lend: &RoomToLend,
    before_setting_aside: Option<&RoomToLend>,
) -> Result<NodeChoice, GateReason> {
    let would_have_fitted =
        || before_setting_aside.is_some_and(|before| fit(cx, pod, before).is_ok());
    match fit(cx, pod, to_lend) {
        Err(reason) if reason.is_lack_of_room() && would_have_fitted() => {
            Err(GateReason::YieldingToLargerPod)
        }
        result => result,
    }
}

/// Whether what refuses one would refuse the other.
fn are_alike(cx: Context<'_>, a: PodIx, b: PodIx) -> bool {
    let (first, second) = (&cx.root.pods[a], &cx.root.pods[b]);
    first.queue == second.queue
        && first.ends_by == second.ends_by
        && cx.covered(a) == cx.covered(b)
        && first.info.cost == second.info.cost
        && first.info.constraints == second.info.constraints
}
