//! How a command learns what the calendar holds: from a planner of its own, or from the operator.

mod calendar;
mod errors;
mod operator;
mod usage;

pub(crate) use calendar::{CalendarClient, no_such_queue};
pub(crate) use errors::{explain_api_error, is_forbidden};
pub(crate) use operator::OperatorAddress;
pub(crate) use usage::read_usage;
