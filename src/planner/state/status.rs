//! A Reservation's status without its booking, in a third of the memory.

use super::migration::risk_from_message;
use crate::{
    api::{
        self, ApplicationStatus, Phase, Quantities, ReservationStatus, RiskSource, Shortfall,
        Timestamp,
        condition::{self, ADMITTED, AT_RISK, Condition, ConditionBuilder, READY, STALLED},
    },
    engine::{Name, Time, Unit},
    planner::messages::Decision,
};

const TYPES: [&str; 4] = [ADMITTED, READY, STALLED, AT_RISK];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PackedStatus {
    pub observed_generation: Option<i64>,
    pub phase: Option<Phase>,
    pub reason: Option<Name>,
    pub summary: Option<Box<str>>,
    pub start: Option<Timestamp>,
    pub promised_start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub completion_time: Option<Timestamp>,
    pub used: Quantities,
    pub lent: Quantities,
    pub release_at: Option<Timestamp>,
    pub reminded_of: Option<Timestamp>,
    pub shortfall: Option<Box<Shortfall>>,
    pub earliest_fit: Option<Timestamp>,
    pub risk: Option<Box<api::Risk>>,
    pub application: Option<Box<ApplicationStatus>>,
    pub voided_version: Option<Box<str>>,
    pub admitted: Option<PackedCondition>,
    pub ready: Option<PackedCondition>,
    pub stalled: Option<PackedCondition>,
    pub at_risk: Option<PackedCondition>,
}

/// The conditions of one status share the texts that they have in common.
#[derive(Clone, Debug, PartialEq)]
pub struct PackedCondition {
    pub is_true: bool,
    pub reason: Name,
    pub message: Name,
    pub generation: i64,
    pub since: Time,
}

impl PackedStatus {
    pub fn decode(stored: &ReservationStatus) -> Self {
        let mut texts = vec![Name::default()];
        let mut shared = |text: &str| {
            let known = texts.iter().find(|known| ***known == *text).cloned();
            known.unwrap_or_else(|| texts.push_mut(text.into()).clone())
        };
        let [admitted, ready, stalled, at_risk] = TYPES.map(|type_| {
            condition::find(&stored.conditions, type_).map(|condition| PackedCondition {
                is_true: condition.status == "True",
                reason: shared(&condition.reason),
                message: shared(&condition.message),
                generation: condition.observed_generation.unwrap_or(0),
                since: condition.last_transition_time.0.as_second(),
            })
        });
        Self {
            observed_generation: stored.observed_generation,
            phase: stored.phase,
            reason: stored.reason.as_deref().map(shared),
            summary: stored.summary.as_deref().map(Into::into),
            start: stored.start,
            promised_start: stored.promised_start,
            end: stored.end,
            completion_time: stored.completion_time,
            used: stored.used.clone(),
            lent: stored.lent.clone(),
            release_at: stored.release_at,
            reminded_of: stored.reminded_of,
            shortfall: stored.shortfall.clone().map(Box::new),
            earliest_fit: stored.earliest_fit,
            risk: stored.risk.clone().or_else(|| risk_from_message(stored)).map(Box::new),
            application: stored.application.clone(),
            voided_version: stored.voided_version.as_deref().map(Into::into),
            admitted,
            ready,
            stalled,
            at_risk,
        }
    }

    pub fn encode(&self, booking: Option<api::Booking>) -> ReservationStatus {
        let conditions = [&self.admitted, &self.ready, &self.stalled, &self.at_risk];
        let conditions = TYPES.into_iter().zip(conditions);
        ReservationStatus {
            observed_generation: self.observed_generation,
            phase: self.phase,
            reason: self.reason.as_deref().map(Into::into),
            summary: self.summary.as_deref().map(Into::into),
            start: self.start,
            promised_start: self.promised_start,
            end: self.end,
            completion_time: self.completion_time,
            booking,
            used: self.used.clone(),
            used_summary: summary_of(&self.used),
            lent: self.lent.clone(),
            release_at: self.release_at,
            reminded_of: self.reminded_of,
            shortfall: self.shortfall.as_deref().cloned(),
            earliest_fit: self.earliest_fit,
            risk: self.risk.as_deref().cloned(),
            application: self.application.clone(),
            voided_version: self.voided_version.as_deref().map(Into::into),
            conditions: conditions
                .filter_map(|(type_, condition)| Some(condition.as_ref()?.encode(type_)))
                .collect(),
        }
    }

    /// Whether it has a booking that is not over.
    pub const fn is_live(&self) -> bool {
        matches!(self.phase, Some(Phase::Admitted | Phase::Active))
    }

    /// The condition `AtRisk`, if it is true.
    pub fn true_risk(&self) -> Option<&PackedCondition> {
        self.at_risk.as_ref().filter(|condition| condition.is_true)
    }

    pub fn is_at_risk_from(&self, source: RiskSource) -> bool {
        self.risk.as_ref().is_some_and(|risk| risk.source == source)
    }

    /// Since when it has said that the occurrence which starts at `start` may be moved or revoked.
    pub fn revocable_since(&self, start: Time) -> Option<Time> {
        let announced =
            self.risk.as_ref()?.revocable.iter().find(|occurrence| occurrence.start.0 == start)?;
        Some(announced.since.0)
    }

    /// The start of the last occurrence that it says may be moved or revoked.
    pub fn last_revocable_start(&self) -> Option<Time> {
        Some(self.risk.as_ref()?.revocable.last()?.start.0)
    }

    /// The answer that it gives to this generation of the spec.
    pub fn decision(&self, generation: i64) -> Option<Decision> {
        let ready = self.ready.as_ref().filter(|ready| ready.generation == generation)?;
        if ready.is_true {
            Some(Decision::Admitted)
        } else {
            ready.reason.parse().ok().map(Decision::Refused)
        }
    }
}

impl PackedCondition {
    /// Keeps the time of the last transition for as long as the status stays the same.
    pub fn following(mut self, previous: Option<&Self>) -> Self {
        if let Some(previous) = previous.filter(|previous| previous.is_true == self.is_true) {
            self.since = previous.since;
        }
        self
    }

    fn encode(&self, type_: &str) -> Condition {
        let next = ConditionBuilder { previous: &[], generation: self.generation, now: self.since };
        next.condition(type_, self.is_true, &self.reason, &self.message)
    }
}

/// Devices stand for the rest where there are any.
fn summary_of(used: &Quantities) -> Option<String> {
    let is_device = |resource: &String| Unit::of(resource) == Unit::Devices;
    let has_devices = used.keys().any(is_device);
    let shown = used.iter().filter(|(resource, _)| is_device(resource) == has_devices);
    let shown: Vec<_> =
        shown.map(|(resource, amount)| format!("{} {resource}", amount.0)).collect();
    (!shown.is_empty()).then(|| shown.join(", "))
}
