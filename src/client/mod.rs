//! How a command or the page reads the calendar and changes bookings, as its user.

pub(crate) mod bookings;
mod calendar;
mod errors;
mod leader_check;
mod list;
mod listings;
mod local_zone;
mod operator;
mod usage;
mod wait;
mod write;

pub(crate) use calendar::{CalendarClient, Freshness, no_such_queue};
pub(crate) use errors::{explain_api_error, is_forbidden};
pub(crate) use list::{WarnUnreadable, list_readable};
pub(crate) use listings::{default_queue, list_reservations};
pub(crate) use local_zone::local_zone;
pub(crate) use operator::OperatorAddress;
pub(crate) use usage::read_usage;
pub(crate) use wait::{Answer, Timeout};
pub(crate) use write::{ATTEMPTS, patch_params, post_params};
