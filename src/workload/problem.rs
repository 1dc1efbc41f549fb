//! What a workload's user must be told is wrong. It is kept in the record, so it is said only once.

use super::{
    derive::Derived,
    object::Workload,
    options::annotation,
    own_reservation::Answer,
    record::{Phase, Problem, Record},
    situation::Situation,
};
use crate::{
    api::reason::{Reason, RefusalReason, WorkloadReason},
    model::Event,
};

/// The problem that `record` should have, and an Event if that is news.
pub(super) fn problem(
    cx: Situation<'_>,
    record: &Record,
    derived: &Result<Derived, Event>,
) -> (Option<Problem>, Option<Event>) {
    let (event, generation) = match (record.phase, derived) {
        (Phase::Unbooked, _) => (not_suspended(), None),
        (_, Err(event)) => (event.clone(), None),
        (Phase::TimeLimit, _) => (time_limit(cx.workload), None),
        (_, Ok(derived)) => {
            let current = cx.reservation.filter(|it| !it.is_deleting && !derived.outdates(it));
            match current.map(|reservation| (&reservation.answer, reservation.generation)) {
                None | Some((Answer::Booked | Answer::Pending, _)) => return (None, None),
                Some((Answer::Problem(Reason::Refusal(RefusalReason::Expired), _), generation)) => {
                    (expired(), Some(generation))
                }
                Some((Answer::Problem(reason, message), generation)) => {
                    (Event::warning(*reason, message), Some(generation))
                }
            }
        }
    };
    let new =
        Problem { reason: event.reason.to_string(), message: event.message.clone(), generation };
    match &record.problem {
        // The figures in a refusal change often. The Reservation has the latest.
        Some(known)
            if (&known.reason, known.generation) == (&new.reason, generation)
                && (generation.is_some() || *known == new) =>
        {
            (Some(known.clone()), None)
        }
        _ => (Some(new), Some(event)),
    }
}

fn not_suspended() -> Event {
    let message = "it was not suspended when it got its label, so it runs with no booking; suspend \
                   it to have it booked, and without laycan's webhook create it suspended";
    Event::warning(WorkloadReason::NotSuspended, message)
}

fn expired() -> Event {
    let message = "its start has passed, or its duration and the pool's leadTime no longer fit \
                   before its deadline; edit its annotations";
    Event::warning(RefusalReason::Expired, message)
}

fn time_limit(workload: Option<&Workload>) -> Event {
    let remedy = match workload.filter(|workload| workload.admission.is_some()) {
        // Kueue 0.17 does not queue it again if it is only made active.
        Some(workload) => format!("delete Workload {}, which Kueue makes anew", workload.name),
        None => format!("change the annotation {}", annotation::DURATION),
    };
    let message =
        format!("it has run out of time, and stays suspended; to book it again, {remedy}");
    Event::warning(WorkloadReason::TimeLimit, message)
}
