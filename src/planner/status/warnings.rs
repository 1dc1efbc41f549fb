//! What is legal in a spec, but may well not be meant.

use crate::{
    api::{ParsedReservation, ReservationSpec, reason::ReservationReason},
    engine::{Recurrence, with_cron_job_days},
    model::Event,
};

pub fn warnings(spec: &ReservationSpec, parsed: &ParsedReservation) -> Vec<Event> {
    let of_schedule =
        |message: String| Event::warning(ReservationReason::DiffersFromCronJob, message);
    let mut warnings = Vec::new();
    if let Some(message) = &parsed.warning {
        warnings.push(Event::warning(ReservationReason::SuspiciousQuantity, message));
    }
    if let Some(theirs) = spec.recurrence.as_ref().and_then(|it| with_cron_job_days(&it.schedule)) {
        warnings.push(of_schedule(format!(
            "it keeps the days that an earlier version found in its schedule, which a CronJob \
             reads as {theirs:?}; write that, to book those days"
        )));
    }
    if parsed.recurrence().is_some_and(Recurrence::names_a_changing_hour) {
        warnings.push(of_schedule(
            "a time that the clocks skip or repeat is booked once, whereas a CronJob with this \
             schedule then runs not at all, or twice"
                .into(),
        ));
    }
    warnings
}
