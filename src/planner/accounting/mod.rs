//! Keeping the records of usage, and charging the past that only they remember to budgets and `sharing`.

mod books;
mod past;
mod tally;

pub(super) use books::Books;
