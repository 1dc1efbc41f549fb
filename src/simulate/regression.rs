//! How a booking is worse off after a simulation than it was before.

use std::{collections::BTreeMap, fmt};

use super::store::ObjectId;
use crate::{
    api::{
        Booking, ReservationStatus, Timestamp,
        condition::{self, AT_RISK, READY},
    },
    engine::{Allocation, Time},
};

pub(crate) struct Regression {
    kind: RegressionKind,
    /// As `namespace/name`.
    reservation: String,
    message: String,
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum RegressionKind {
    /// It was safe, or at risk for another reason.
    #[strum(to_string = "at risk")]
    AtRisk,
    /// To another time. Other nodes at the same time are no regression.
    Moved,
    /// All of it, or some occurrences of a series.
    Revoked,
}

impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.kind, self.reservation, self.message)
    }
}

/// The worst that happened to the booking.
pub(super) fn find_regression(
    id: &ObjectId,
    before: &ReservationStatus,
    after: &ReservationStatus,
    now: Time,
) -> Option<Regression> {
    let (kind, message) = match lost_time(before, after, now) {
        Some((kind, from)) => {
            let ready = condition::find(&after.conditions, READY).map_or("", |it| &it.message);
            (kind, format!("it loses what it had at {}; {ready}", Timestamp(from)))
        }
        None => (RegressionKind::AtRisk, new_risk(before, after, now)?),
    };
    Some(Regression { kind, reservation: format!("{}/{}", id.namespace, id.name), message })
}

fn new_risk(before: &ReservationStatus, after: &ReservationStatus, now: Time) -> Option<String> {
    let risk = condition::holding(&after.conditions, AT_RISK)?;
    // What is listed from `now` on was not revocable before.
    let mut revocable = after.risk.iter().flat_map(|risk| &risk.revocable);
    let is_worse = revocable.any(|occurrence| occurrence.since.0 == now);
    match condition::holding(&before.conditions, AT_RISK) {
        Some(known) if known.reason == risk.reason && !is_worse => None,
        _ => Some(risk.message.clone()),
    }
}

/// How, and from when, the booking lacks time that it had.
fn lost_time(
    before: &ReservationStatus,
    after: &ReservationStatus,
    now: Time,
) -> Option<(RegressionKind, Time)> {
    let old = before.booking.as_ref()?;
    let had = coming_waves(old, now)?;
    let Some(new) = &after.booking else {
        return Some((RegressionKind::Revoked, first_loss(&had, &[])?));
    };
    // What its owner's own edit gives up is no loss.
    if !old.spec.books_the_same_as(&new.spec) {
        return None;
    }
    let from = first_loss(&had, &coming_waves(new, now)?)?;
    let has_new_skips = new.skipped_count > old.skipped_count
        || new.skipped.iter().any(|tick| tick.0 <= from && !old.skipped.contains(tick));
    Some((if has_new_skips { RegressionKind::Revoked } else { RegressionKind::Moved }, from))
}

/// Cut to what is still to come. `None` if the booking cannot be read.
fn coming_waves(booking: &Booking, now: Time) -> Option<Vec<Allocation>> {
    let mut waves = booking.waves().ok()?;
    waves.retain(|wave| wave.span.end > now);
    for wave in &mut waves {
        wave.span.start = wave.span.start.max(now);
    }
    Some(waves)
}

/// The first instant at which some request has room for fewer pods than it had.
fn first_loss(had: &[Allocation], has: &[Allocation]) -> Option<Time> {
    let mut steps = BTreeMap::new();
    for (waves, sign) in [(had, -1), (has, 1)] {
        for wave in waves {
            let pods = sign * i64::from(wave.count);
            *steps.entry((wave.span.start, &wave.request)).or_insert(0) += pods;
            *steps.entry((wave.span.end, &wave.request)).or_insert(0) -= pods;
        }
    }
    let mut gains = BTreeMap::new();
    for ((time, request), step) in steps {
        let gain = gains.entry(request).or_insert(0);
        *gain += step;
        if *gain < 0 {
            return Some(time);
        }
    }
    None
}
