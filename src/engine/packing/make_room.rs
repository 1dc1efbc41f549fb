//! Making room for some waves: their pods take what is free, and `defrag` finds moves for the rest.

use std::collections::BTreeMap;

use super::{
    Move, NodeFilter, NodeLoads, NodePool, Occupant,
    choice::{assign_nodes, rank_domains},
    defrag::{Defrag, Effort},
};
use crate::engine::{Allocation, Name, NodeName, PodsPerNode, STEPS_PER_NODE_CHARGED, Span};

/// Those that lack the least.
const DOMAINS_TRIED: usize = 3;

/// The moves, in order, after which there are nodes for `waves`. A wave that comes with nodes must
/// have those. `occupants` gives the pods on a node that overlap a span and may move. `loads` is
/// left as it was. It gives up once `steps` has passed `max_steps`.
pub fn make_room<K: Clone>(
    pool: &NodePool,
    loads: &mut NodeLoads,
    waves: &[Allocation],
    mut occupants: impl FnMut(&NodeName, Span) -> Vec<Occupant<K>>,
    effort: Effort,
    steps: &mut u64,
    max_steps: u64,
) -> Option<Vec<Move<K>>> {
    let pool = pool.beside(waves);
    let domains = rank_domains(&pool, loads, waves, &BTreeMap::new(), steps);
    if domains.is_empty() {
        return make_room_in(&pool, loads, waves, occupants, effort, steps, max_steps);
    }
    let mut domains = domains.into_iter().take(DOMAINS_TRIED);
    domains.find_map(|domain| {
        make_room_in(&pool.within(domain), loads, waves, &mut occupants, effort, steps, max_steps)
    })
}

fn make_room_in<K: Clone>(
    pool: &NodePool,
    loads: &mut NodeLoads,
    waves: &[Allocation],
    occupants: impl FnMut(&NodeName, Span) -> Vec<Occupant<K>>,
    effort: Effort,
    steps: &mut u64,
    max_steps: u64,
) -> Option<Vec<Move<K>>> {
    let mut defrag = Defrag::new(&pool.nodes, loads, occupants, effort);
    let mut preferred = BTreeMap::<Name, PodsPerNode>::new();
    let mut charged = Vec::new();
    let fits = waves.iter().flat_map(by_node).all(|wave| {
        let preferred = preferred.entry(wave.request.clone()).or_default();
        let assigned = assign_nodes(pool, defrag.loads, &wave, preferred, steps);
        *steps += STEPS_PER_NODE_CHARGED * assigned.size() as u64;
        pool.charge(defrag.loads, &assigned, 1);
        preferred.clone_from(&assigned.nodes);
        let fits = assigned.has_all_nodes()
            || defrag.place_unassigned(&assigned, nodes_for(pool, &wave).as_ref());
        charged.push(assigned);
        fits && *steps <= max_steps
    });
    let moves = defrag.finish(steps);
    for wave in &charged {
        pool.charge(loads, wave, -1);
    }
    if fits { moves } else { None }
}

/// One part for each node that it comes with, and one for its other pods.
fn by_node(wave: &Allocation) -> Vec<Allocation> {
    let part = |(node, pods): &(NodeName, u32)| Allocation {
        count: *pods,
        ..wave.with_nodes([(node.clone(), *pods)])
    };
    let rest = Allocation {
        count: wave.count.saturating_sub(wave.pods_with_nodes()),
        ..wave.with_nodes([])
    };
    wave.nodes.iter().map(part).chain([rest]).filter(|part| part.count > 0).collect()
}

fn nodes_for(pool: &NodePool, part: &Allocation) -> Option<NodeFilter> {
    match part.nodes.first().cloned() {
        Some((name, _)) => Some(NodeFilter::new(move |node| node.name == name)),
        None => pool.destinations(&part.request),
    }
}
