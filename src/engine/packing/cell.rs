//! One resource of one node.

use crate::engine::{Amount, Name, Span, Timeline, resources::POD_SLOTS};

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub room: Amount,
    pub load: Timeline,
    /// Unless this is set, the load is never above the room.
    pub may_overflow: bool,
}

impl Cell {
    /// A node that states no number of pods has no limit on them.
    pub fn unstated(resource: &Name) -> Self {
        Self {
            room: if *resource == *POD_SLOTS { Amount::MAX } else { 0 },
            load: Timeline::EMPTY,
            may_overflow: false,
        }
    }

    pub fn overflows(&self, span: Span) -> bool {
        self.load.first_above(span, self.room.into()).is_some()
    }
}
