//! How large a booking will be, as far as that is known without a search.

use crate::{
    engine::{Arrangement, Demand, PodSet, QueuePath, Span},
    planner::{cluster::pods_in, state::Size},
};

/// The least that `occurrences` of `demand` within `span` can come to.
pub fn least_size(
    demand: &Demand,
    occurrences: usize,
    path: &QueuePath,
    span: Span,
    names_nodes: bool,
) -> Size {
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
    let each =
        if demand.arrangement == Arrangement::Any { each.min().unwrap_or(0) } else { each.sum() };
    let waves = each * occurrences;
    Size { waves, with_nodes: if names_nodes { 2 * waves } else { waves } }
}
