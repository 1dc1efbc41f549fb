//! How large a booking is, as `maxWavesPerNamespace` counts it.

use std::ops::Add;

use crate::{
    engine::{Allocation, Arrangement, Demand, PodSet, QueuePath, Span},
    planner::cluster::pods_in,
};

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

    /// The least that `occurrences` of `demand` within `span` can come to.
    pub fn least(
        demand: &Demand,
        occurrences: usize,
        path: &QueuePath,
        span: Span,
        names_nodes: bool,
    ) -> Self {
        let waves_of = |pod_set: &PodSet| {
            if pod_set.gangs == 1 {
                return 1;
            }
            let pods_at_once = path.queues().filter_map(|queue| {
                let rooms = queue.allotment.within(span).map(|(_, it)| queue.bookable(it));
                rooms.map(|room| pods_in(room, &pod_set.pod)).max()
            });
            let pods = u32::try_from(pods_at_once.min().unwrap_or(0)).unwrap_or(u32::MAX);
            // One that never fits is refused for that.
            match pods / pod_set.gang_size {
                0 => 1,
                gangs => pod_set.gangs.div_ceil(gangs) as usize,
            }
        };
        let each = demand.pod_sets.iter().map(waves_of);
        let each = if demand.arrangement == Arrangement::Any {
            each.min().unwrap_or(0)
        } else {
            each.sum()
        };
        let waves = each * occurrences;
        Self { waves, with_nodes: if names_nodes { 2 * waves } else { waves } }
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
