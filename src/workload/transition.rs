//! When a workload is suspended and resumed. There is one function for each phase.

use super::{
    object::Workload,
    record::{Phase, Record},
    situation::{Situation, Times},
};
use crate::{
    api::{Timestamp, reason::WorkloadReason},
    engine::Time,
    model::{Event, workload::WorkloadOrder},
};

/// How the workload should be.
pub(super) struct Transition {
    pub record: Record,
    pub is_suspended: bool,
    pub event: Option<Event>,
    /// When it may be otherwise, though nothing but the time has changed.
    pub requeue_at: Option<Time>,
}

impl Transition {
    const fn suspended(record: Record) -> Self {
        Self { record, is_suspended: true, event: None, requeue_at: None }
    }

    const fn running(record: Record) -> Self {
        Self { record, is_suspended: false, event: None, requeue_at: None }
    }

    fn telling(self, event: Event) -> Self {
        Self { event: Some(event), ..self }
    }
}

pub(super) fn transition(cx: Situation<'_>, workload: &Workload) -> Transition {
    let record = workload.record.clone().unwrap_or_else(|| first_record(cx, workload));
    match record.phase {
        Phase::Unbooked if workload.is_suspended => {
            Transition::suspended(record.with_phase(Phase::Waiting))
        }
        Phase::Unbooked => Transition::running(record),
        Phase::Waiting => waiting(cx, workload, record),
        Phase::Running => running(cx, workload, record),
        Phase::Paused => paused(cx, workload, record),
        Phase::TimeLimit => at_time_limit(workload, record),
    }
}

fn first_record(cx: Situation<'_>, workload: &Workload) -> Record {
    let record = Record::new(&workload.uid);
    if workload.is_suspended {
        return record;
    }
    match cx.reservation {
        // Someone has removed the annotation.
        Some(reservation) if workload.gated_for.as_ref() == Some(&reservation.name) => {
            Record { phase: Phase::Running, reservation: Some(reservation.uid.clone()), ..record }
        }
        _ => Record { phase: Phase::Unbooked, ..record },
    }
}

fn waiting(cx: Situation<'_>, workload: &Workload, record: Record) -> Transition {
    if !workload.is_suspended {
        let message = "laycan resumes it when its booking starts, so it is suspended again";
        let event = Event::warning(WorkloadReason::SuspendedAgain, message);
        return Transition::suspended(record).telling(event);
    }
    let Some(times) = usable_times(cx, &record) else { return Transition::suspended(record) };
    let suits = cx.booking_suits(workload);
    if !suits && times.booked.start <= cx.now {
        let message = "its booking has started, but is not for what it asks for since it was \
                       edited, so that is given up";
        let used_up = cx.reservation.map(|reservation| reservation.uid.clone());
        return Transition::suspended(Record { used_up, ..record })
            .telling(Event::warning(WorkloadReason::BookingLost, message));
    }
    // Two runs of one workload must not overlap.
    let may_resume = suits
        && !cx.has_pods(record.reservation.as_ref())
        && cx.order() != Some(WorkloadOrder::Stop);
    let borrows_from = cx.may_borrow_from(workload, &record);
    if may_resume && times.booked.start <= cx.now {
        return in_booking(resumed(cx, &record), times);
    }
    if may_resume
        && borrows_from.is_some_and(|from| from <= cx.now)
        && cx.order() == Some(WorkloadOrder::Borrow)
    {
        let message = format!(
            "it runs in room that nobody has booked, and is stopped if that is needed; \
             its own booking starts by {}",
            Timestamp(times.booked.start)
        );
        let event = Event::normal(WorkloadReason::Borrowing, message);
        return Transition::running(resumed(cx, &record)).telling(event);
    }
    let times = borrows_from.into_iter().chain([times.booked.start]);
    Transition {
        requeue_at: times.filter(|time| *time > cx.now).min(),
        ..Transition::suspended(record)
    }
}

/// Of a booking that has time left for the workload to run in.
fn usable_times(cx: Situation<'_>, record: &Record) -> Option<Times> {
    let reservation = cx.reservation?;
    let is_usable = reservation.holds_room()
        && !reservation.is_deleting
        && record.used_up.as_ref() != Some(&reservation.uid);
    cx.times().filter(|times| is_usable && cx.now < times.limit)
}

fn resumed(cx: Situation<'_>, record: &Record) -> Record {
    Record {
        since: Some(Timestamp(cx.now)),
        reservation: cx.reservation.map(|reservation| reservation.uid.clone()),
        ..record.with_phase(Phase::Running)
    }
}

/// Tells of the booking's start, and of each change to its end.
fn in_booking(record: Record, times: Times) -> Transition {
    let until = Timestamp(times.shutdown_from);
    let event = match record.booked_until {
        None => Some(Event::normal(
            WorkloadReason::Started,
            format!("its booking has started, and it may run until {until}"),
        )),
        Some(end) if end.0 < times.booked.end => {
            Some(Event::normal(WorkloadReason::Extended, format!("it may now run until {until}")))
        }
        Some(end) if end.0 > times.booked.end => Some(Event::normal(
            WorkloadReason::Shortened,
            format!("it is now booked until {until}"),
        )),
        Some(_) => None,
    };
    let record = Record { booked_until: Some(Timestamp(times.booked.end)), ..record };
    Transition { event, requeue_at: Some(times.limit), ..Transition::running(record) }
}

fn running(cx: Situation<'_>, workload: &Workload, record: Record) -> Transition {
    if workload.is_suspended {
        let message = "laycan leaves it suspended, and keeps its booking; resume it, or delete it \
                       to give the booking up";
        let event = Event::normal(WorkloadReason::SuspendedByUser, message);
        return Transition::suspended(record.with_phase(Phase::Paused)).telling(event);
    }
    // A Reservation is made first. That fails if the old one is only missing from the cache.
    let Some(reservation) = cx.reservation else { return Transition::running(record) };
    if reservation.is_unreadable {
        return Transition::running(record);
    }
    let is_its_own = record.reservation.as_ref() == Some(&reservation.uid);
    let Some(times) = cx.times().filter(|_| is_its_own && !reservation.is_deleting) else {
        let message = "its booking was deleted or revoked, so it is suspended and booked again";
        let event = Event::warning(WorkloadReason::BookingLost, message);
        return Transition::suspended(record.with_phase(Phase::Waiting)).telling(event);
    };
    let is_needed = cx.order() == Some(WorkloadOrder::Stop);
    if cx.now >= times.limit {
        let stops_at_end = reservation.booking.as_ref().is_some_and(|it| it.stops_at_end);
        return if is_needed || stops_at_end {
            out_of_time(workload, &record)
        } else if record.booked_until.is_some() {
            Transition { requeue_at: None, ..in_booking(record, times) }
        } else {
            Transition::running(record)
        };
    }
    if is_needed && cx.now < times.shutdown_from {
        return preempted(cx, &record);
    }
    if cx.now < times.booked.start {
        return Transition { requeue_at: Some(times.booked.start), ..Transition::running(record) };
    }
    in_booking(record, times)
}

fn preempted(cx: Situation<'_>, record: &Record) -> Transition {
    let ran_for = record.since.map(|since| cx.now - since.0);
    let longest_run = record.longest_run.max(ran_for);
    let message =
        "a booking needs the room that it borrowed, so it is suspended; its own booking stands";
    Transition::suspended(Record { longest_run, ..record.with_phase(Phase::Waiting) })
        .telling(Event::warning(WorkloadReason::Preempted, message))
}

fn out_of_time(workload: &Workload, record: &Record) -> Transition {
    let used_up = record.reservation.clone();
    if workload.is_restartable() {
        let message = "it has run out of time, so it is suspended and booked again";
        return Transition::suspended(Record { used_up, ..record.with_phase(Phase::Waiting) })
            .telling(Event::warning(WorkloadReason::TimeLimit, message));
    }
    let duration = workload.options.as_ref().ok().and_then(|options| options.duration);
    Transition::suspended(Record { used_up, duration, ..record.with_phase(Phase::TimeLimit) })
}

fn paused(cx: Situation<'_>, workload: &Workload, record: Record) -> Transition {
    if workload.is_suspended {
        return Transition::suspended(record);
    }
    let is_its_own = cx.reservation.map(|it| &it.uid) == record.reservation.as_ref();
    let times = usable_times(cx, &record).filter(|_| is_its_own);
    if let Some(times) = times.filter(|times| times.booked.start <= cx.now) {
        return in_booking(resumed(cx, &record), times);
    }
    let used_up = if times.is_some() { &record.used_up } else { &record.reservation };
    let message = "it has no booking now, so it is suspended again until it has";
    Transition::suspended(Record { used_up: used_up.clone(), ..record.with_phase(Phase::Waiting) })
        .telling(Event::warning(WorkloadReason::SuspendedAgain, message))
}

fn at_time_limit(workload: &Workload, record: Record) -> Transition {
    let is_edited = workload.options.as_ref().is_ok_and(|it| it.duration != record.duration);
    if is_edited {
        return Transition::suspended(record.with_phase(Phase::Waiting));
    }
    if workload.is_suspended {
        return Transition::suspended(record);
    }
    let message =
        "it has run out of time, so it is suspended again; edit its duration to book it anew";
    Transition::suspended(record).telling(Event::warning(WorkloadReason::SuspendedAgain, message))
}
