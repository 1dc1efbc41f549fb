//! What a user would want to hear of, when a Reservation's status changes.

use super::{Decision, Notice, entry::Entry, render::Verdict, status::Status};
use crate::api::{Phase, condition::AT_RISK};

/// The verdict, if it is a new answer to the spec.
pub(super) fn decision(entry: &Entry, verdict: &Verdict) -> Option<Decision> {
    let decision = match &verdict.refusal {
        Some(refusal) => {
            Decision { outcome: refusal.reason.phase(), reason: refusal.reason.to_string() }
        }
        None => Decision { outcome: Phase::Admitted, reason: "Admitted".into() },
    };
    let same = entry
        .status
        .answer_to(entry.generation)
        .is_some_and(|told| *told.reason == decision.reason);
    (!same).then_some(decision)
}

pub(super) fn notices(
    entry: &Entry,
    verdict: &Verdict,
    new: &Status,
    decided: bool,
) -> Vec<Notice> {
    let old = &entry.status;
    let booked = new.admitted.as_ref().map_or("", |flag| &flag.message);
    let mut notices = Vec::new();
    let mut tell = |warning: bool, reason: &str, message: &str| {
        notices.push(Notice { warning, reason: reason.into(), message: message.into() });
    };

    if let Some(ready) = new.ready.as_ref().filter(|_| decided) {
        tell(verdict.refusal.is_some(), &ready.reason, &ready.message);
        if let Some((_, warning)) = ready.message.rsplit_once(". Warning: ") {
            tell(true, "SuspiciousQuantity", warning);
        }
    }
    let skipped = |booking: Option<&std::sync::Arc<super::entry::Booking>>| {
        booking.and_then(|booking| booking.series.as_ref()).map_or(0, |series| series.skipped_count)
    };
    if skipped(verdict.booking.as_ref()) > skipped(entry.booking()) {
        tell(true, "OccurrenceSkipped", booked);
    } else if verdict.repaired {
        tell(true, "Moved", &format!("moved out of a shortage; now {booked}"));
    }
    if verdict.unused {
        tell(
            true,
            "ReleasedUnused",
            "no pod used it for its idleTimeout, so the rest of its time is released",
        );
    }

    let lives = matches!(new.phase, Some(Phase::Admitted | Phase::Active));
    match (old.risk(), new.risk()) {
        (None, Some(risk)) => tell(true, AT_RISK, &risk.message),
        (Some(_), None) if lives && !verdict.repaired => {
            tell(false, "NoLongerAtRisk", "there is room for it again")
        }
        _ => {}
    }
    if old.phase != new.phase && entry.holding.is_some() {
        match new.phase {
            Some(Phase::Active) => tell(false, "Started", booked),
            Some(Phase::Completed) => tell(false, "Completed", "its time is over"),
            _ => {}
        }
    }
    notices
}
