//! Finding better nodes for waves that have some.

use std::collections::BTreeMap;

use super::{NodeLoads, NodePool, choice::assign_all};
use crate::engine::{Allocation, Name, PodsPerNode, STEPS_PER_NODE_CHARGED};

/// What is wrong with where some pods are. They are ordered by their fields, the least first.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Drawbacks {
    /// Pods that cannot run on their nodes.
    unsuited: u32,
    is_in_several_domains: bool,
    tainted: u32,
    blocked: u32,
    evicting: u32,
}

pub enum Improvement {
    NotNeeded,
    NotFound,
    /// The waves on other nodes, in any order.
    Found(Vec<Allocation>),
}

/// Looks for nodes with fewer drawbacks. `waves` must not be in `loads`, which is left as it was.
pub fn improve(
    pool: &NodePool,
    loads: &mut NodeLoads,
    waves: &[Allocation],
    steps: &mut u64,
    max_steps: u64,
) -> Improvement {
    let before = drawbacks(pool, loads, waves, steps);
    if before == Drawbacks::default() {
        return Improvement::NotNeeded;
    }
    let preferred: BTreeMap<Name, PodsPerNode> =
        waves.iter().map(|wave| (wave.request.clone(), wave.nodes.clone())).collect();
    let unassigned = waves.iter().map(|wave| wave.with_nodes([])).collect();
    match assign_all(pool, loads, unassigned, &preferred, steps, max_steps) {
        Ok(moved) if drawbacks(pool, loads, &moved, steps) < before => Improvement::Found(moved),
        _ => Improvement::NotFound,
    }
}

fn drawbacks(
    pool: &NodePool,
    loads: &mut NodeLoads,
    waves: &[Allocation],
    steps: &mut u64,
) -> Drawbacks {
    let mut all = Drawbacks {
        is_in_several_domains: pool.domains_of(waves).len() > 1,
        ..Drawbacks::default()
    };
    for wave in waves {
        all.unsuited += wave.count.saturating_sub(wave.pods_with_nodes());
        let needs = loads.needs(&wave.pod);
        for (name, pods) in &wave.nodes {
            let Some(node) = pool.node(name).filter(|node| pool.admits(&wave.request, node)) else {
                all.unsuited += pods;
                continue;
            };
            let slots = pool.slots(loads, node, &needs, wave);
            all.unsuited += pods.saturating_sub(slots.unbooked);
            all.blocked += pods.saturating_sub(slots.after_evictions);
            all.evicting += pods.saturating_sub(slots.undisturbed);
            if pool.avoids(&wave.request, node) {
                all.tainted += pods;
            }
        }
        *steps += (STEPS_PER_NODE_CHARGED + 4) * wave.size() as u64;
        pool.charge(loads, wave, 1);
    }
    for wave in waves {
        pool.charge(loads, wave, -1);
    }
    all
}
