//! What a queue asks for.

use std::sync::Arc;

use super::{Budget, CapacityVector, Sharing, Span, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BookUpTo {
    #[default]
    Guaranteed,
    Maximum,
}

/// What a queue's spec says of its capacity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CapacitySpec {
    pub capacity: CapacityVector,
    pub maximum: CapacityVector,
    /// Laid over `capacity` for a time. They do not overlap.
    pub windows: Vec<(Span, CapacityVector)>,
    pub book_up_to: Option<BookUpTo>,
    pub sharing: Option<Sharing>,
    pub budget: Option<Arc<Budget>>,
}

impl CapacitySpec {
    pub(super) fn capacity_at(&self, time: Time) -> CapacityVector {
        let window = self.windows.iter().find(|(span, _)| span.contains(time));
        window.map_or_else(|| self.capacity.clone(), |(_, capacity)| capacity.over(&self.capacity))
    }

    pub(super) fn change_times(&self) -> impl Iterator<Item = Time> {
        self.windows.iter().flat_map(|(span, _)| [span.start, span.end])
    }
}
