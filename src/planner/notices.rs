//! What a user would want to hear of, when a Reservation's status changes.

use super::{Decision, Notice, entry::Entry, render::Verdict};
use crate::api::{
    Phase, ReservationStatus,
    condition::{self, ADMITTED, AT_RISK, READY},
};

/// The verdict, if it is a new answer to the spec.
pub(super) fn decision(entry: &Entry, verdict: &Verdict) -> Option<Decision> {
    let decision = match &verdict.refusal {
        Some(refusal) => {
            Decision { outcome: refusal.reason.phase(), reason: refusal.reason.to_string() }
        }
        None => Decision { outcome: Phase::Admitted, reason: "Admitted".into() },
    };
    let stored = condition::find(&entry.status.conditions, READY);
    let same = stored.is_some_and(|s| {
        s.reason == decision.reason && s.observed_generation == Some(entry.generation)
    });
    (!same).then_some(decision)
}

pub(super) fn notices(
    entry: &Entry,
    verdict: &Verdict,
    new: &ReservationStatus,
    decided: bool,
) -> Vec<Notice> {
    let old = &entry.status;
    let message =
        |type_| condition::find(&new.conditions, type_).map_or("", |c| c.message.as_str());
    let mut notices = Vec::new();
    let mut tell = |warning: bool, reason: &str, message: &str| {
        notices.push(Notice { warning, reason: reason.into(), message: message.into() });
    };

    if let Some(ready) = condition::find(&new.conditions, READY).filter(|_| decided) {
        tell(verdict.refusal.is_some(), &ready.reason, &ready.message);
        if let Some((_, warning)) = ready.message.rsplit_once(". Warning: ") {
            tell(true, "SuspiciousQuantity", warning);
        }
    }
    let skipped = |booking: Option<&std::sync::Arc<super::entry::Booking>>| {
        booking.and_then(|booking| booking.series.as_ref()).map_or(0, |series| series.skipped_count)
    };
    if skipped(verdict.booking.as_ref()) > skipped(entry.booking()) {
        tell(true, "OccurrenceSkipped", message(ADMITTED));
    } else if verdict.repaired {
        tell(true, "Moved", &format!("moved out of a shortage; now {}", message(ADMITTED)));
    }
    if verdict.unused {
        tell(
            true,
            "ReleasedUnused",
            "no pod used it for its idleTimeout, so the rest of its time is released",
        );
    }
    let at_risk =
        |status: &ReservationStatus| condition::holding(&status.conditions, AT_RISK).is_some();
    let lives = matches!(new.phase, Some(Phase::Admitted | Phase::Active));
    match (at_risk(old), at_risk(new)) {
        (false, true) => tell(true, AT_RISK, message(AT_RISK)),
        (true, false) if lives && !verdict.repaired => {
            tell(false, "NoLongerAtRisk", "there is room for it again")
        }
        _ => {}
    }
    if old.phase != new.phase && entry.holding.is_some() {
        match new.phase {
            Some(Phase::Active) => tell(false, "Started", message(ADMITTED)),
            Some(Phase::Completed) => tell(false, "Completed", "its time is over"),
            _ => {}
        }
    }
    notices
}
