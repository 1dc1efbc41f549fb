//! What if? Each answer comes from the pass that admits, and leaves the ledger as it was.
//!
//! No answer names a Reservation or a namespace that its question did not.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Planner, calendar::QueueLoad, refusal::Refusal, spec::Spec};
use crate::{
    api::{ParsedReservation, RequestPolicy, ReservationSpec, Shortfall, Timestamp, limits},
    engine::{MINUTE, Name, Seconds, Span, Time, Window, extent, format_duration, parse_duration},
};

/// Enough to choose from, and few enough that admissions hardly wait.
const OPENINGS: usize = 3;

#[derive(Clone, Debug)]
pub(crate) enum Query {
    /// By default, from now to the horizon.
    Load {
        queue: String,
        from: Option<Timestamp>,
        until: Option<Timestamp>,
    },
    Fit {
        namespace: String,
        spec: Arc<ReservationSpec>,
    },
    /// How much longer a booking could be.
    MaxExtension {
        namespace: String,
        name: String,
    },
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum QueryResult {
    Load(QueueLoad),
    Fit(Fit),
    MaxExtension(MaxExtension),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum QueryError {
    #[error("laycan has not read the whole cluster yet")]
    NotSynced,
    #[error("{0}")]
    NotFound(String),
    #[error("until must be after from")]
    EmptySpan,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Fit {
    /// Whether it would be admitted as it is.
    pub fits: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<Shortfall>,
    /// If it fits, the first is what would be booked. If not, they disregard its start and deadline.
    pub openings: Vec<Opening>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Opening {
    pub start: Timestamp,
    pub end: Timestamp,
    /// How long the room lasts from that start. None if to the horizon.
    pub free_until: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MaxExtension {
    /// In whole minutes.
    pub seconds: Seconds,
    pub end: Timestamp,
}

impl Planner {
    pub(crate) fn answer(
        &mut self,
        question: &Query,
        now: Time,
    ) -> Result<QueryResult, QueryError> {
        if !self.is_synced() {
            return Err(QueryError::NotSynced);
        }
        self.now = self.now.max(now);
        match question {
            Query::Load { queue, from, until } => {
                let spec = ReservationSpec { queue_name: queue.clone(), ..Default::default() };
                let venue = self.venue(&Spec::new(&spec), &Name::default());
                let venue = venue.map_err(|refusal| QueryError::NotFound(refusal.message))?;
                let from = from.map_or(self.now, |time| time.0);
                let span = Span::new(from, until.map_or(self.now + venue.horizon, |time| time.0));
                if span.is_empty() {
                    return Err(QueryError::EmptySpan);
                }
                Ok(QueryResult::Load(self.queue_load(&venue.path, span)))
            }
            Query::Fit { namespace, spec } => {
                Ok(QueryResult::Fit(self.fit(&namespace.as_str().into(), spec)))
            }
            Query::MaxExtension { namespace, name } => {
                self.slack(namespace, name).map(QueryResult::MaxExtension).ok_or_else(|| {
                    QueryError::NotFound(format!("{namespace}/{name} holds no booking"))
                })
            }
        }
    }

    fn fit(&mut self, namespace: &Name, spec: &ReservationSpec) -> Fit {
        let verdict = self.would_book(namespace, spec);
        let from = |earliest: Time, deadline: Option<Timestamp>| ReservationSpec {
            start: None,
            earliest_start: Some(Timestamp(earliest)),
            deadline,
            time_preference: None,
            ..spec.clone()
        };
        let asked = spec.start.or(spec.earliest_start);
        let (mut next, deadline) = match &verdict {
            _ if spec.recurrence.is_some() => (None, None),
            Ok(span) => (*span, spec.deadline),
            Err(_) => {
                let later = from(asked.map_or(self.now, |time| time.0), None);
                (self.would_book(namespace, &later).ok().flatten(), None)
            }
        };
        let mut openings = Vec::new();
        while let Some(span) = next {
            let free_until = self.free_until(namespace, spec, span);
            openings.push(Opening {
                start: Timestamp(span.start),
                end: Timestamp(span.end),
                free_until: free_until.map(Timestamp),
            });
            next = free_until
                .filter(|_| openings.len() < OPENINGS)
                .and_then(|time| self.would_book(namespace, &from(time, deadline)).ok()?);
        }
        let refusal = verdict.err();
        Fit {
            fits: refusal.is_none(),
            reason: refusal.as_ref().map(|refusal| refusal.reason.to_string()),
            shortfall: refusal.as_ref().and_then(|r| r.shortfall.clone()),
            message: refusal.map(|refusal| refusal.message),
            openings,
        }
    }

    fn would_book(
        &mut self,
        namespace: &Name,
        spec: &ReservationSpec,
    ) -> Result<Option<Span>, Refusal> {
        Ok(extent(&self.judge(namespace, &Spec::new(spec), None)?.waves))
    }

    /// How far past `span`, where it fits, `spec` could run on. None if to the horizon.
    fn free_until(&mut self, namespace: &Name, spec: &ReservationSpec, span: Span) -> Option<Time> {
        let venue = self.venue(&Spec::new(spec), namespace).ok()?;
        let edge = self.now + venue.horizon;
        let slack = largest(edge - span.end, |by| {
            let ask = lengthened(spec, by).and_then(|spec| ParsedReservation::parse(&spec).ok());
            let demand = ask.and_then(|ask| self.runnable(&venue, &ask.demand).ok());
            demand.is_some_and(|demand| {
                let window = Window::pinned(span.start, edge);
                let placed = self.span_of(&venue, |search| search.place(&demand, window));
                placed.is_ok()
            })
        });
        Some(span.end + slack).filter(|time| *time < edge)
    }

    fn slack(&mut self, namespace: &str, name: &str) -> Option<MaxExtension> {
        let entry = self.entries.get(self.index.by_name.get(&(namespace.into(), name.into()))?)?;
        let (namespace, holding) = (entry.who.namespace.clone(), entry.holding.clone()?);
        let span = Span::new(entry.status.start?.0, entry.status.end?.0);
        let horizon = self.venue(&holding.booking.spec, &namespace);
        let room = match horizon {
            Ok(venue) if self.now < span.end => self.now + venue.horizon - span.end,
            _ => 0,
        };
        let booked = holding.booking.spec.whole();
        let minutes = largest(room / MINUTE, |minutes| {
            let spec = extended(&booked, span, minutes * MINUTE, self.now);
            spec.is_some_and(|spec| {
                self.judge(&namespace, &Spec::new(&spec), Some(&holding)).is_ok()
            })
        });
        Some(MaxExtension {
            seconds: minutes * MINUTE,
            end: Timestamp(span.end + minutes * MINUTE),
        })
    }
}

/// The largest number up to `most` that `fits`, given that 0 does and that smaller ones fit sooner.
fn largest(most: i64, mut fits: impl FnMut(i64) -> bool) -> i64 {
    if most <= 0 || fits(most) {
        return most.max(0);
    }
    let (mut good, mut bad) = (0, most);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *(if fits(middle) { &mut good } else { &mut bad }) = middle;
    }
    good
}

/// Every request runs for longer; of stages, only the last.
fn lengthened(spec: &ReservationSpec, by: Seconds) -> Option<ReservationSpec> {
    let mut spec = spec.clone();
    let stages =
        matches!(spec.request_policy, Some(RequestPolicy::Ordered | RequestPolicy::OrderedNoGap));
    let requests = spec.requests.iter_mut().rev();
    for request in requests.take(if stages { 1 } else { limits::REQUESTS }) {
        request.duration = format_duration(parse_duration(&request.duration)? + by);
    }
    Some(spec)
}

/// The edit that lengthens a booking, which `spec` got for `span`, and does not move it.
pub(crate) fn extended(
    spec: &ReservationSpec,
    span: Span,
    by: Seconds,
    now: Time,
) -> Option<ReservationSpec> {
    let mut spec = lengthened(spec, by)?;
    if spec.recurrence.is_some() || spec.start.is_some() {
        return Some(spec);
    }
    if now < span.start {
        spec.start = Some(Timestamp(span.start));
        (spec.earliest_start, spec.deadline, spec.time_preference) = (None, None, None);
    } else if let Some(deadline) = &mut spec.deadline {
        deadline.0 = deadline.0.max(span.end + by);
    }
    Some(spec)
}
