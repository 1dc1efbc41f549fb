//! Decoding a stored status, and what is still known if its booking cannot be read.
//!
//! That happens after a rollback past a newer field's value, or if someone edits a status by hand.
//! Such a booking is never rewritten. It keeps its room if its allocations can be read, and
//! otherwise its root admits nothing.

use serde_json::{Value, json};

use super::{booking::Booking, status::PackedStatus};
use crate::{
    api::{self, FieldError, Phase, Reservation, ReservationStatus, Stored},
    engine::{QueueName, Time},
};

pub struct Unreadable {
    pub problem: FieldError,
    pub unknown_room: Option<UnknownRoom>,
}

/// Where a booking may hold room, of which not even the allocations can be read.
#[derive(PartialEq, Eq)]
pub enum UnknownRoom {
    InQueues(Vec<QueueName>),
    Anywhere,
}

/// A stored status, as far as it can be read.
pub struct Decoded {
    pub status: PackedStatus,
    pub booking: Option<Booking>,
    pub unreadable: Option<Unreadable>,
}

impl Decoded {
    pub fn of(stored: &Stored<Reservation>, now: Time) -> Self {
        let in_part = |status: &ReservationStatus, raw_booking: &Value, problem: &FieldError| {
            let booking =
                api::Booking::room_only(raw_booking).and_then(|room| Booking::decode(&room).ok());
            let is_unknown = booking.is_none() && !is_over(status, now);
            let unreadable = Unreadable {
                problem: problem.clone(),
                unknown_room: is_unknown.then(|| whereabouts(stored, raw_booking)),
            };
            Self { status: PackedStatus::decode(status), booking, unreadable: Some(unreadable) }
        };
        let status = match &stored.status {
            Ok(status) => status,
            Err(part) => return in_part(&part.rest, &part.booking, &part.problem),
        };
        match status.booking.as_ref().map(Booking::decode).transpose() {
            Ok(booking) => Self { status: PackedStatus::decode(status), booking, unreadable: None },
            Err(error) => in_part(status, &json!(status.booking), &error),
        }
    }
}

/// The phase alone is not enough, as the leader that wrote it may have had its clock ahead.
fn is_over(status: &ReservationStatus, now: Time) -> bool {
    status.phase == Some(Phase::Completed) && status.end.is_none_or(|end| end.0 <= now)
}

fn whereabouts(stored: &Stored<Reservation>, raw_booking: &Value) -> UnknownRoom {
    let charged = raw_booking["queues"].as_array().into_iter().flatten();
    let booked = charged.chain([&raw_booking["spec"]["queueName"]]).filter_map(Value::as_str);
    let queues: Vec<_> = booked.map(QueueName::from).collect();
    match &stored.spec {
        _ if !queues.is_empty() => UnknownRoom::InQueues(queues),
        // Only as a last resort: the spec may have been edited to name another queue.
        Ok(spec) => UnknownRoom::InQueues(vec![spec.queue_name.as_str().into()]),
        Err(_) => UnknownRoom::Anywhere,
    }
}
