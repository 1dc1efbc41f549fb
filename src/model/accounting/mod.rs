//! Records of what was booked, used and borrowed.
//!
//! A record is never changed. Short ones are merged by writing a longer one, and then deleting them.
//! Readers skip any that overlaps a longer one, so no second is counted twice, whatever writes are
//! lost or land late.

mod record;
mod report;
mod slots;
mod stored;
#[cfg(test)]
mod tests;

pub use record::{Consumer, Rate, Rates, Record};
pub(crate) use record::{Spent, Totals, counted, path_name};
pub(crate) use report::{Report, ReportRow};
pub(crate) use slots::Slots;
