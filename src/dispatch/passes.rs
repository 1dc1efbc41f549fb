//! The steps of a cycle, in their order. Each reads what earlier ones returned, and changes nothing.

use std::collections::BTreeMap;

use super::{
    context::Context,
    coverage::cover,
    decisions::Decisions,
    forecast::Terminations,
    group::group_by_root,
    reclaim::{reclaim, warn_ahead},
    release::release,
    snapshot::{RootSnapshot, build_snapshot},
    term::TermState,
    usage::{Used, measure_usage},
    wrongly_pinned::evict_wrongly_pinned,
};
use crate::{
    engine::Time,
    model::{Calendar, PodInfo, PodRisk, Uid},
};

/// How far ahead a cycle looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StartsToCheck {
    WithinLeadTime,
    AllUpcoming,
}

#[derive(Default)]
pub(super) struct Findings {
    pub decisions: Decisions,
    pub used: Used,
    /// Of the starts beyond the lead time, if the cycle looked that far.
    pub distant_risks: BTreeMap<Uid, PodRisk>,
}

pub(super) fn plan<'a>(
    pods: impl Iterator<Item = &'a PodInfo>,
    term: &'a TermState,
    calendar: &'a Calendar,
    starts: StartsToCheck,
    now: Time,
) -> Findings {
    let grouped = group_by_root(pods, term, calendar, now);
    let mut all = Findings { decisions: grouped.decisions, ..Findings::default() };
    for members in grouped.roots {
        let found = plan_root(&build_snapshot(members, calendar, now), starts);
        all.decisions.extend(found.decisions);
        all.used.extend(found.used);
        all.distant_risks.extend(found.distant_risks);
    }
    all
}

fn plan_root(root: &RootSnapshot<'_>, starts: StartsToCheck) -> Findings {
    // Every later step treats a covered pod as booked, and any other as a borrower.
    let coverage = cover(root);
    let cx = Context { root, coverage: &coverage };
    let mut found = Findings { used: measure_usage(cx), ..Findings::default() };
    if root.has_no_pods() {
        return found;
    }

    // These can never start, so no room is to be cleared for them.
    let wrongly_pinned = evict_wrongly_pinned(root);
    found.decisions.extend(wrongly_pinned.decisions);

    // Bookings take what they need first, and only what they leave is lent.
    let reclaimed = reclaim(cx, Terminations::new(root, &wrongly_pinned.pods));
    found.decisions.extend(reclaimed.decisions);
    found.decisions.extend(release(cx, &reclaimed.terminations, reclaimed.free));

    if starts == StartsToCheck::AllUpcoming {
        let warnings = warn_ahead(cx, reclaimed.terminations);
        found.decisions.events.extend(warnings.events);
        found.distant_risks = warnings.risks;
    }
    found
}
