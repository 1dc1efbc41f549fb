//! `status.risk`, and the reason and message of the condition `AtRisk`.

use crate::{
    api::{self, Revocable, RiskSource, Timestamp},
    engine::{Name, Time, format_duration},
    planner::{
        context::Context,
        passes::Draft,
        state::{Booking, PackedStatus, REVOKE_AHEAD, ReservationState, Risk},
    },
};

/// How many occurrences `risk.revocable` lists. Even of a series that ticks every minute, that
/// reaches far enough ahead to give each its grace before it is revoked.
const REVOCABLE_LISTED: usize = 20;

pub struct ShownRisk {
    pub risk: api::Risk,
    pub reason: Name,
    pub message: Name,
}

/// A lack of capacity is the greater risk, so pods that are in the way show only without one.
pub fn shown_risk(
    cx: &Context<'_>,
    reservation: &ReservationState,
    draft: &Draft,
) -> Option<ShownRisk> {
    let stored = &reservation.status;
    if let Some(risk) = &draft.risk {
        return Some(from_capacity(risk, draft.booking.as_ref()?, stored, cx.now));
    }
    let risk = api::Risk { source: RiskSource::Pods, revocable: Vec::new() };
    let Some(usage) = cx.usage else {
        // Until the dispatcher has reported, what is stored stands, so that a restart rewrites nothing.
        if !stored.is_at_risk_from(RiskSource::Pods) {
            return None;
        }
        let condition = stored.true_risk()?;
        return Some(ShownRisk {
            risk,
            reason: condition.reason.clone(),
            message: condition.message.clone(),
        });
    };
    let pods = usage.risks.get(&reservation.id.uid)?;
    let message = format!("{}; it stays booked, but its pods may start late", pods.cause);
    Some(ShownRisk { risk, reason: pods.reason.to_string().into(), message: message.into() })
}

fn from_capacity(risk: &Risk, booking: &Booking, stored: &PackedStatus, now: Time) -> ShownRisk {
    let starts = || risk.periods.iter().filter_map(|period| Some(booking.span_in(*period)?.start));
    let mut revocable = Vec::new();
    if risk.is_revocable {
        // Each occurrence's grace counts from when it was first listed.
        revocable.extend(starts().filter(|start| *start > now).take(REVOCABLE_LISTED).map(
            |start| {
                let since = stored.revocable_since(start).unwrap_or(now);
                Revocable { start: Timestamp(start), since: Timestamp(since) }
            },
        ));
    }
    // A warning of what may be lost comes before the news of what has begun.
    let first = revocable.first().map(|first| first.start.0).or_else(|| starts().next());
    let subject = match first {
        Some(start) if booking.series.is_some() => {
            format!("the occurrence of {}", Timestamp(start))
        }
        _ => "this booking".into(),
    };
    let outlook = if !revocable.is_empty() {
        let ahead = format_duration(REVOKE_AHEAD);
        format!(
            "unless that is mended, it is moved inside its window or revoked {ahead} before its start"
        )
    } else if first.is_some_and(|start| start <= now) {
        "it has begun and stays booked, but its pods may find no room".into()
    } else {
        "it stays booked, but its pods may find no room".into()
    };
    ShownRisk {
        risk: api::Risk { source: RiskSource::Capacity, revocable },
        reason: risk.cause.reason().to_string().into(),
        message: format!("{}, so {subject} is at risk; {outlook}", risk.cause).into(),
    }
}
