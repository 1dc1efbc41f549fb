//! The planner against a store that takes every write at once, on a clock that the test moves.

mod admission;
mod bounds;
mod budgets;
mod early;
mod edits;
mod limits;
mod nodes;
mod notice;
mod passing;
mod pauses;
mod rebuild;
mod records;
mod release;
mod reminders;
mod repair;
mod series;
mod series_repair;
mod terms;
mod unreadable;
mod world;
