//! The questions that callers may ask, and their answers.
//!
//! No answer names a Reservation or a namespace that its question did not.

use std::sync::Arc;

use serde::Serialize;

use super::{
    extension::{MaxExtension, max_extension},
    fit::{Fit, fit},
    load::{QueueLoad, queue_load},
};
use crate::{
    api::{ReservationSpec, Timestamp},
    engine::Span,
    model::accounting::Report,
    planner::{admission::ready_path, context::Context},
};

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
    /// By default, all that is recorded.
    Usage {
        namespace: String,
        from: Option<Timestamp>,
        until: Option<Timestamp>,
    },
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum QueryResult {
    Load(QueueLoad),
    Fit(Fit),
    MaxExtension(MaxExtension),
    Usage(Report),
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

pub(crate) fn answer(cx: &mut Context<'_>, query: &Query) -> Result<QueryResult, QueryError> {
    match query {
        Query::Load { queue, from, until } => {
            let path = ready_path(cx, &queue.as_str().into());
            let path = path.map_err(|refusal| QueryError::NotFound(refusal.message))?;
            let span = Span::new(
                from.map_or(cx.now, |time| time.0),
                until.map_or(cx.now + cx.queues.horizon(path), |time| time.0),
            );
            if span.is_empty() {
                return Err(QueryError::EmptySpan);
            }
            Ok(QueryResult::Load(queue_load(cx.ledger(), &path.queue, span)))
        }
        Query::Usage { namespace, from, until } => {
            let span = Span::new(from.unwrap_or_default().0, until.map_or(cx.now, |time| time.0));
            if span.is_empty() {
                return Err(QueryError::EmptySpan);
            }
            Ok(QueryResult::Usage(Report::of(
                &cx.books.records(),
                span,
                Some(&namespace.as_str().into()),
            )))
        }
        Query::Fit { namespace, spec } => {
            Ok(QueryResult::Fit(fit(cx, &namespace.as_str().into(), spec)))
        }
        Query::MaxExtension { namespace, name } => {
            let reservation =
                cx.reservations.named(&namespace.as_str().into(), &name.as_str().into());
            match reservation.and_then(|reservation| max_extension(cx, reservation)) {
                Some(extension) => Ok(QueryResult::MaxExtension(extension)),
                None => Err(QueryError::NotFound(format!("{namespace}/{name} holds no booking"))),
            }
        }
    }
}
