//! What became of one job in a replay, in the log's own seconds.

use crate::engine::{Span, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Outcome {
    /// The first start that it was promised.
    pub promised: Time,
    /// It got no promise when it was submitted, for the calendar was full up to the horizon.
    pub was_waitlisted: bool,
    /// The runs that were stopped.
    pub stopped: Vec<Span>,
    /// The run that finished.
    pub run: Span,
}
