//! Lending to borrowers, each in its turn. One that does not fit holds up none behind it, until it
//! has been overtaken for so long that room is saved up for it.

use super::{
    fit::fit,
    lendable::Lendable,
    starvation::{most_starved, save_up},
    turns::Turns,
};
use crate::dispatch::{context::Context, gate_reason::GateReason, ids::PodIx, patch::NodeChoice};

/// Borrowers released under one root in one pass. The watch's echo of them brings the next pass.
const MAX_LOANS: usize = 256;
/// How many kinds of pod, in one pass, have their refusal remembered for their like.
const KNOWN_REFUSALS: usize = 64;

#[derive(Default)]
pub(super) struct Loans {
    pub admitted: Vec<(PodIx, NodeChoice)>,
    pub waiting: Vec<(PodIx, GateReason)>,
    /// Those that found no room while a later, smaller one did.
    pub overtaken: Vec<PodIx>,
}

pub(super) fn lend(cx: Context<'_>, mut borrowers: Vec<PodIx>, mut lendable: Lendable) -> Loans {
    let pods = &cx.root.pods;
    let mut loans = Loans::default();
    let mut before_saving = None;
    if let Some(starved) = most_starved(cx, &borrowers, &lendable) {
        borrowers.retain(|pod| *pod != starved);
        match fit(cx, starved, &lendable) {
            Ok(choice) => admit(cx, starved, choice, &mut lendable, &mut loans),
            Err(reason) => {
                before_saving = Some(lendable.clone());
                save_up(cx, starved, &mut lendable);
                loans.waiting.push((starved, reason));
            }
        }
    }

    let mut turns = Turns::new(cx.root, borrowers);
    let mut known_refusals = Vec::<(PodIx, GateReason)>::new();
    let mut short_of_room = Vec::<PodIx>::new();
    while loans.admitted.len() < MAX_LOANS
        && let Some(pod) = turns.pop()
    {
        if let Some((_, reason)) = known_refusals.iter().find(|(it, _)| are_alike(cx, *it, pod)) {
            loans.waiting.push((pod, reason.clone()));
            turns.refused(pod);
            continue;
        }
        match fit_or_yield(cx, pod, &lendable, before_saving.as_ref()) {
            Ok(choice) => {
                admit(cx, pod, choice, &mut lendable, &mut loans);
                let is_larger = |other: &mut PodIx| !pods[*other].cost.fits(&pods[pod].cost);
                loans.overtaken.extend(short_of_room.extract_if(.., is_larger));
                turns.admitted(pod);
            }
            Err(reason) => {
                if known_refusals.len() < KNOWN_REFUSALS {
                    known_refusals.push((pod, reason.clone()));
                }
                if reason.is_lack_of_room() {
                    short_of_room.push(pod);
                }
                loans.waiting.push((pod, reason));
                turns.refused(pod);
            }
        }
    }
    loans
}

fn admit(
    cx: Context<'_>,
    pod: PodIx,
    choice: NodeChoice,
    lendable: &mut Lendable,
    loans: &mut Loans,
) {
    lendable.charge(cx, pod, choice.nodes.first().copied());
    loans.admitted.push((pod, choice));
}

/// Tells a pod that would have fitted, had no room been saved up, that it yields.
fn fit_or_yield(
    cx: Context<'_>,
    pod: PodIx,
    lendable: &Lendable,
    before_saving: Option<&Lendable>,
) -> Result<NodeChoice, GateReason> {
    let would_have_fitted = || before_saving.is_some_and(|before| fit(cx, pod, before).is_ok());
    match fit(cx, pod, lendable) {
        Err(reason) if reason.is_lack_of_room() && would_have_fitted() => {
            Err(GateReason::YieldingToLargerPod)
        }
        outcome => outcome,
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
