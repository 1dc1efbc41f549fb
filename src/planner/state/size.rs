//! How large a booking is, as `maxWavesPerNamespace` counts it.

use std::ops::Add;

use crate::engine::Allocation;

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub waves: usize,
    /// The sum of their [sizes](Allocation::size).
    pub with_nodes: usize,
}

impl Size {
    pub fn of(waves: &[Allocation]) -> Self {
        Self { waves: waves.len(), with_nodes: waves.iter().map(Allocation::size).sum() }
    }

    pub const fn exceeds(self, limit: Self) -> bool {
        self.waves > limit.waves || self.with_nodes > limit.with_nodes
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { waves: self.waves + other.waves, with_nodes: self.with_nodes + other.with_nodes }
    }
}
