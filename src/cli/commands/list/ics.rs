//! Bookings as an iCalendar file, with an event for each occurrence.

use icalendar::{Calendar, Component, Event};

use crate::{
    api::Timestamp,
    cli::support::{
        output::printable,
        summary::{most_held, occurrences},
    },
    engine::Time,
    planner::ReservationSummary,
};

pub(super) fn calendar(listings: &[ReservationSummary]) -> String {
    let utc = |time: Time| Timestamp(time).to_jiff().strftime("%Y%m%dT%H%M%SZ").to_string();
    let mut calendar = Calendar::new();
    for listing in listings {
        for (span, waves) in occurrences(listing) {
            // It stays when a booking moves, so that importing again replaces the event.
            let tick = waves.iter().find_map(|wave| wave.tick).unwrap_or_default();
            let mut event = Event::new();
            event
                .uid(&format!("{}-{tick}@laycan.dev", listing.uid))
                .summary(&printable(&format!(
                    "{}/{}: {}",
                    listing.namespace,
                    listing.name,
                    most_held(waves)
                )))
                .description(&printable(&format!("Booked in queue {}", listing.queue)))
                .add_property("DTSTART", utc(span.start))
                .add_property("DTEND", utc(span.end))
                .add_property("TRANSP", "TRANSPARENT");
            calendar.push(event);
        }
    }
    calendar.to_string()
}
