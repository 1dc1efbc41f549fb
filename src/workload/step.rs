//! The next write for one workload. Each is made on its own, and the next is decided afresh.

use super::{
    derive::{Derived, FINALIZER},
    end::End,
    kueue::{self, CheckAnswer},
    object::Workload,
    own_reservation::OwnReservation,
    patch::Marks,
    problem::problem,
    record::{Phase, Record},
    situation::Situation,
    transition::{Transition, transition},
};
use crate::{
    api::{ApplicationStatus, Timestamp, reason::WorkloadReason},
    engine::Time,
    model::Event,
};

#[derive(Debug, Default)]
pub(crate) struct Step {
    pub write: Option<Write>,
    /// For the workload, once the write is stored.
    pub events: Vec<Event>,
    /// For the planner, which then frees the rest of the booking once the pods have gone.
    pub ended: Option<ApplicationStatus>,
    pub requeue_at: Option<Time>,
}

#[derive(Debug)]
pub(crate) enum Write {
    CreateReservation(Box<Derived>),
    UpdateReservation(Box<Derived>),
    DeleteReservation,
    RemoveFinalizer,
    /// Remove the field of the status that keeps the templates from being edited.
    ClearStatus,
    Mark(Box<Marks>),
    /// Set the state of its AdmissionCheck in Kueue.
    Answer(Box<CheckAnswer>),
}

pub(crate) fn next_step(cx: Situation<'_>) -> Step {
    let step = match cx.live_workload() {
        Some(workload) => for_live_workload(cx, workload),
        None => Step { write: cx.reservation.and_then(after_end), ..Step::default() },
    };
    let finalizer = || release_finalizer(cx);
    Step { write: step.write.or_else(finalizer), ended: end_to_report(cx), ..step }
}

/// A booking stays as a record of the run. A request that never had one must not get one now.
fn after_end(reservation: &OwnReservation) -> Option<Write> {
    let is_waiting = reservation.booking.is_none() && !reservation.is_unreadable;
    (is_waiting && !reservation.is_deleting).then_some(Write::DeleteReservation)
}

fn release_finalizer(cx: Situation<'_>) -> Option<Write> {
    let reservation = cx.reservation?;
    // The booking of one that runs on may yet be extended.
    let runs_on = cx.live_workload().is_some_and(|workload| !workload.is_suspended);
    let is_done = match &reservation.booking {
        Some(booking) => booking.is_over && (reservation.is_deleting || !runs_on),
        None => reservation.is_deleting,
    };
    let has_finalizer = reservation.finalizers.iter().any(|finalizer| finalizer == FINALIZER);
    (is_done && has_finalizer).then_some(Write::RemoveFinalizer)
}

fn end_to_report(cx: Situation<'_>) -> Option<ApplicationStatus> {
    let reservation = cx.reservation.filter(|reservation| reservation.holds_room())?;
    let end = match cx.workload {
        None => End::Killed,
        Some(Workload { end: Some(end), .. }) => *end,
        Some(workload) => {
            let used_up = workload.record.as_ref().and_then(|record| record.used_up.as_ref());
            let is_given_up = reservation.is_deleting || used_up == Some(&reservation.uid);
            (is_given_up && workload.is_suspended).then_some(End::Killed)?
        }
    };
    Some(end.status(&reservation.workload_uid))
}

fn for_live_workload(cx: Situation<'_>, workload: &Workload) -> Step {
    if cx.reservation.is_none() && kueue::needs_no_booking(workload) {
        let write = kueue::let_through(cx, workload).map(|answer| Write::Answer(Box::new(answer)));
        return Step { write, ..Step::default() };
    }
    if let Some(answer) = kueue::stop(cx, workload) {
        return Step { write: Some(Write::Answer(Box::new(answer))), ..Step::default() };
    }
    let Transition { mut record, is_suspended, event, requeue_at } = transition(cx, workload);
    let derived = Derived::of(workload, &record, cx.reservation, cx.calendar, cx.now);
    let stored = workload.record.clone().unwrap_or_else(|| Record::new(&workload.uid));
    // A change of phase goes first: it cannot wait, and the Reservation is to follow what is stored.
    if (record.phase, &record.used_up) == (stored.phase, &stored.used_up)
        && is_suspended == workload.is_suspended
        && let Some(write) = reservation_write(cx.reservation, &record, &derived)
    {
        return Step { write: Some(write), requeue_at, ..Step::default() };
    }

    let (problem, warning) = problem(cx, &record, &derived);
    record.problem = problem;
    let promised_start = promised_start(cx, &record);
    let promise = promised_start
        .filter(|start| record.phase == Phase::Waiting && Some(*start) != workload.promised_start);
    let events = [event, promise.and_then(|start| promised(cx, workload, start)), warning];
    // Gated from the promise on, its pods wait for the booking even if someone resumes it too soon.
    let needs_gates = |reservation: &&OwnReservation| {
        workload.is_suspended
            && matches!(record.phase, Phase::Waiting | Phase::Running)
            && workload.admission.is_none()
            && reservation.holds_room()
            && workload.gated_for.as_ref() != Some(&reservation.name)
    };
    let gate_for = cx.reservation.filter(needs_gates).map(|reservation| reservation.name.clone());
    if gate_for.is_some() && workload.must_be_cleared {
        return Step { write: Some(Write::ClearStatus), requeue_at, ..Step::default() };
    }
    let is_current = record == stored
        && is_suspended == workload.is_suspended
        && promised_start == workload.promised_start
        && gate_for.is_none();
    if is_current {
        let write = kueue::answer(cx, workload).map(|answer| Write::Answer(Box::new(answer)));
        return Step { write, requeue_at, ..Step::default() };
    }
    let marks = Marks { record, is_suspended, promised_start, gate_for };
    Step {
        write: Some(Write::Mark(Box::new(marks))),
        events: events.into_iter().flatten().collect(),
        ended: None,
        requeue_at,
    }
}

fn reservation_write(
    reservation: Option<&OwnReservation>,
    record: &Record,
    derived: &Result<Derived, Event>,
) -> Option<Write> {
    let Some(reservation) = reservation else {
        let needs_one = matches!(record.phase, Phase::Waiting | Phase::Running);
        let derived = derived.as_ref().ok().filter(|_| needs_one)?;
        return Some(Write::CreateReservation(Box::new(derived.clone())));
    };
    if reservation.is_deleting || reservation.is_unreadable {
        return None;
    }
    let is_used_up = record.used_up.as_ref() == Some(&reservation.uid)
        || reservation.booking.as_ref().is_some_and(|booking| booking.is_over);
    match record.phase {
        Phase::Unbooked => Some(Write::DeleteReservation),
        // A finished Reservation is never booked again, so a new one takes its name.
        Phase::Waiting if is_used_up => Some(Write::DeleteReservation),
        Phase::TimeLimit => None,
        Phase::Waiting | Phase::Running | Phase::Paused => {
            let derived = derived.as_ref().ok().filter(|derived| derived.outdates(reservation))?;
            Some(Write::UpdateReservation(Box::new(derived.clone())))
        }
    }
}

fn promised_start(cx: Situation<'_>, record: &Record) -> Option<Timestamp> {
    let reservation = cx.reservation?;
    let is_given_up = reservation.is_deleting || record.used_up.as_ref() == Some(&reservation.uid);
    reservation.booking.as_ref().filter(|_| !is_given_up)?.promised_start
}

fn promised(cx: Situation<'_>, workload: &Workload, start: Timestamp) -> Option<Event> {
    let reservation = cx.reservation?;
    let message = format!("it starts by {start}, in Reservation {}", reservation.name);
    Some(match workload.promised_start.filter(|earlier| *earlier < start) {
        Some(earlier) => Event::warning(
            WorkloadReason::Promised,
            format!("{message}, and no longer by {earlier}"),
        ),
        None => Event::normal(WorkloadReason::Promised, message),
    })
}
