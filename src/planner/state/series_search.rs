//! The searches for the occurrences of a series, which may take several steps of the planner.
//!
//! A reconcile in which one pauses has no outcome. It is run again, and then each search that it had
//! begun goes on from where it was.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use super::{
    booking::{SKIPS_LISTED, SeriesProgress},
    size::Size,
    spec::PackedSpec,
};
use crate::{
    api::Timestamp,
    engine::{Allocation, Demand, Occurrence, PausedSearch, QueueName, SearchError, Time},
};

/// The outcome of trying every occurrence that was not booked yet.
#[derive(Clone)]
pub struct BookedOccurrences {
    pub waves: Vec<Allocation>,
    pub through: Time,
    pub skipped: Vec<(Occurrence, SearchError)>,
    /// Some were not tried, as the booking was as large as its namespace's limit allows.
    pub is_at_limit: bool,
}

impl BookedOccurrences {
    pub fn progress(&self) -> SeriesProgress {
        let ticks = self.skipped.iter().map(|(occurrence, _)| Timestamp(occurrence.tick));
        SeriesProgress {
            through: self.through,
            skipped: ticks.take(SKIPS_LISTED).collect(),
            skipped_count: i32::try_from(self.skipped.len()).unwrap_or(i32::MAX),
        }
    }
}

/// What a search depends on, besides the capacity and the bookings under its root.
#[derive(PartialEq)]
pub struct SearchInput {
    pub root: QueueName,
    pub spec: Arc<PackedSpec>,
    pub demand: Option<Demand>,
    pub names_nodes: bool,
    pub kept: Vec<Allocation>,
}

pub struct SeriesSearch {
    /// It has no waves until the search is over.
    pub booked: BookedOccurrences,
    /// `None` once it is over.
    pub rest: Option<Rest>,
}

/// Where a search stands.
pub struct Rest {
    /// The first tick that has not been tried.
    pub from: Time,
    pub ticks_tried: usize,
    pub size: Size,
    /// `None` before it has begun.
    pub paused: Option<PausedSearch>,
}

/// Those of one Reservation.
#[derive(Default)]
pub struct SeriesSearches {
    begun: RefCell<Vec<(SearchInput, SeriesSearch)>>,
    is_paused: Cell<bool>,
}

impl SeriesSearches {
    pub fn take(&self, input: &SearchInput) -> Option<SeriesSearch> {
        let mut begun = self.begun.borrow_mut();
        let index = begun.iter().position(|(known, _)| known == input)?;
        Some(begun.swap_remove(index).1)
    }

    pub fn keep(&self, input: SearchInput, search: SeriesSearch) {
        self.begun.borrow_mut().push((input, search));
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.is_paused.set(is_paused);
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused.get()
    }

    /// Forgets those under `root`. Says whether there were any.
    pub fn forget_under(&mut self, root: &QueueName) -> bool {
        self.begun.get_mut().extract_if(.., |(input, _)| input.root == *root).count() > 0
    }

    pub fn roots(&self) -> Vec<QueueName> {
        self.begun.borrow().iter().map(|(input, _)| input.root.clone()).collect()
    }
}
