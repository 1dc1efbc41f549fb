//! A Reservation's status as the planner keeps it: without its booking, and in a third of the memory.

use crate::{
    api::{
        self, ApplicationStatus, Phase, Quantities, ReservationStatus, Shortfall, Timestamp,
        condition::{self, ADMITTED, AT_RISK, Condition, ConditionBuilder, READY, STALLED},
    },
    engine::{Name, Time},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Status {
    pub observed_generation: Option<i64>,
    pub phase: Option<Phase>,
    pub reason: Option<Name>,
    pub summary: Option<Box<str>>,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub completion_time: Option<Timestamp>,
    pub used: Quantities,
    pub shortfall: Option<Box<Shortfall>>,
    pub earliest_fit: Option<Timestamp>,
    pub application: Option<Box<ApplicationStatus>>,
    pub voided_version: Option<Box<str>>,
    pub admitted: Option<Flag>,
    pub ready: Option<Flag>,
    pub stalled: Option<Flag>,
    pub at_risk: Option<Flag>,
}

/// A condition. Those of one status share the texts that they have in common.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Flag {
    pub holds: bool,
    pub reason: Name,
    pub message: Name,
    pub generation: i64,
    pub since: Time,
}

impl Status {
    /// The condition `AtRisk`, if it holds.
    pub fn risk(&self) -> Option<&Flag> {
        self.at_risk.as_ref().filter(|flag| flag.holds)
    }

    /// The condition `Ready`, if it answers this generation of the spec.
    pub fn answer_to(&self, generation: i64) -> Option<&Flag> {
        self.ready.as_ref().filter(|flag| flag.generation == generation)
    }

    pub fn decode(stored: ReservationStatus) -> (Self, Option<api::Booking>) {
        let mut texts = vec![Name::default()];
        let mut shared = |text: &str| {
            let known = texts.iter().find(|known| ***known == *text).cloned();
            known.unwrap_or_else(|| texts.push_mut(text.into()).clone())
        };
        let [admitted, ready, stalled, at_risk] = TYPES.map(|type_| {
            condition::find(&stored.conditions, type_).map(|condition| Flag {
                holds: condition.status == "True",
                reason: shared(&condition.reason),
                message: shared(&condition.message),
                generation: condition.observed_generation.unwrap_or(0),
                since: condition.last_transition_time.0.as_second(),
            })
        });
        let status = Self {
            observed_generation: stored.observed_generation,
            phase: stored.phase,
            reason: stored.reason.as_deref().map(shared),
            summary: stored.summary.map(Into::into),
            start: stored.start,
            end: stored.end,
            completion_time: stored.completion_time,
            used: stored.used,
            shortfall: stored.shortfall.map(Box::new),
            earliest_fit: stored.earliest_fit,
            application: stored.application,
            voided_version: stored.voided_version.map(Into::into),
            admitted,
            ready,
            stalled,
            at_risk,
        };
        (status, stored.booking)
    }

    pub fn encode(&self, booking: Option<api::Booking>) -> ReservationStatus {
        let flags = [&self.admitted, &self.ready, &self.stalled, &self.at_risk];
        let conditions = TYPES.into_iter().zip(flags);
        ReservationStatus {
            observed_generation: self.observed_generation,
            phase: self.phase,
            reason: self.reason.as_deref().map(Into::into),
            summary: self.summary.as_deref().map(Into::into),
            start: self.start,
            end: self.end,
            completion_time: self.completion_time,
            booking,
            used: self.used.clone(),
            shortfall: self.shortfall.as_deref().cloned(),
            earliest_fit: self.earliest_fit,
            application: self.application.clone(),
            voided_version: self.voided_version.as_deref().map(Into::into),
            conditions: conditions
                .filter_map(|(type_, flag)| Some(flag.as_ref()?.encode(type_)))
                .collect(),
        }
    }
}

const TYPES: [&str; 4] = [ADMITTED, READY, STALLED, AT_RISK];

impl Flag {
    /// Keeps the time of the last transition for as long as the status stays the same.
    pub fn following(self, previous: Option<&Self>) -> Self {
        let unchanged = previous.filter(|previous| previous.holds == self.holds);
        Self { since: unchanged.map_or(self.since, |previous| previous.since), ..self }
    }

    fn encode(&self, type_: &str) -> Condition {
        let next = ConditionBuilder { previous: &[], generation: self.generation, now: self.since };
        next.condition(type_, self.holds, &self.reason, &self.message)
    }
}
