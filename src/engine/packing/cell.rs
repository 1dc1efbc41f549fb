//! One resource of one node.

use std::sync::Arc;

use crate::engine::{Amount, Name, Span, Stacked, Timeline, resources::POD_SLOTS};

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub room: Amount,
    /// What is booked, but for series.
    pub own: Timeline,
    pub series: Option<Arc<Timeline>>,
    /// Unless this is set, the load is never above the room.
    pub may_overflow: bool,
}

impl Cell {
    /// A node that states no number of pods has no limit on them.
    pub fn unstated(resource: &Name) -> Self {
        Self {
            room: if *resource == *POD_SLOTS { Amount::MAX } else { 0 },
            own: Timeline::EMPTY,
            series: None,
            may_overflow: false,
        }
    }

    pub fn load(&self) -> Stacked<'_> {
        Stacked { own: &self.own, shared: self.series.as_deref() }
    }

    pub fn overflows(&self, span: Span) -> bool {
        self.load().first_above(span, self.room.into()).is_some()
    }
}
