//! Choosing a domain, and nodes in it, for some waves.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{Node, NodeLoads, NodePool, crowding::Slots, leading};
use crate::engine::{Allocation, Name, NodeName, PodsPerNode, STEPS_PER_NODE_CHARGED, Time, Unit};

/// The nodes for a wave are chosen from the first this many, by name, that are as good as any; or
/// from as many more as it needs.
const CHOICES: usize = 64;
/// Each has room for the largest wave, so the first nearly always does.
const DOMAINS_TRIED: usize = 8;

/// Names nodes for every pod of `waves`, beside `loads`, which is left as it was. A wave keeps the
/// nodes that it comes with; the rest go where `preferred` says, if nowhere is better. Fails with a
/// wave that found too few, or was next when `steps` had passed `max_steps`.
pub fn assign_all(
    pool: &NodePool,
    loads: &mut NodeLoads,
    mut waves: Vec<Allocation>,
    preferred: &BTreeMap<Name, PodsPerNode>,
    steps: &mut u64,
    max_steps: u64,
) -> Result<Vec<Allocation>, Allocation> {
    let size = |wave: &Allocation| {
        let (resource, each) = leading(&wave.pod);
        let is_constrained = pool.selectors.contains_key(&wave.request);
        (!wave.nodes.is_empty(), is_constrained, Unit::of(resource) == Unit::Devices, each)
    };
    waves.sort_by_key(|wave| Reverse(size(wave)));
    if pool.colocation.is_none() {
        return assign_in_some_order(pool, loads, waves, preferred, steps, max_steps);
    }
    let pool = &pool.beside(&waves);
    let mut domains = rank_domains(pool, loads, &waves, preferred, steps).into_iter();
    let mut assign = |pool: &NodePool| {
        assign_in_some_order(pool, loads, waves.clone(), preferred, steps, max_steps)
    };
    let Some(best) = domains.next() else { return assign(pool) };
    assign(&pool.within(best)).or_else(|stuck| {
        let mut others = domains.take(DOMAINS_TRIED - 1);
        others.find_map(|domain| assign(&pool.within(domain)).ok()).ok_or(stuck)
    })
}

/// How well a domain suits a wave. They are ordered by their fields, the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DomainRank {
    /// Pods for which it has no room; none without a taint; none that disturbs nobody.
    lacking: [u32; 3],
    is_new: bool,
    /// So that a scarce model of GPU is left for those who need it.
    nodes: Reverse<usize>,
    /// So that whole racks stay free.
    slots: u32,
    domain: usize,
}

/// The best first, for the largest colocated wave. Empty if there is no domain to choose.
pub(super) fn rank_domains(
    pool: &NodePool,
    loads: &mut NodeLoads,
    waves: &[Allocation],
    preferred: &BTreeMap<Name, PodsPerNode>,
    steps: &mut u64,
) -> Vec<usize> {
    let Some(colocation) = pool.colocation.as_ref().filter(|it| it.domain.is_none()) else {
        return Vec::new();
    };
    let colocated = waves.iter().filter(|wave| colocation.applies_to(&wave.request));
    let total = |wave: &&Allocation| i128::from(leading(&wave.pod).1) * i128::from(wave.count);
    let Some(wave) = colocated.max_by_key(total) else { return Vec::new() };
    let known = preferred.get(&wave.request).into_iter().flatten();
    let known = known.filter_map(|(name, _)| colocation.domains.of(pool.node(name)?)).next();
    let needs = loads.needs(&wave.pod);
    let busy = loads.busy_bits(&needs, 0, wave.span.start);
    let may_be_free = busy.free_until(wave.span.end);

    let mut rank = |(domain, members): (usize, &[usize])| {
        *steps += members.len() as u64 / 4;
        let mut room = [0_u32; 3];
        for node in members.iter().map(|index| &pool.nodes[*index]) {
            if may_be_free(node.row) && pool.admits(&wave.request, node) {
                *steps += 1;
                let Slots { unbooked, undisturbed, .. } = pool.slots(loads, node, &needs, wave);
                let more = if pool.avoids(&wave.request, node) {
                    [unbooked, 0, 0]
                } else {
                    [unbooked, unbooked, undisturbed]
                };
                room = [0, 1, 2].map(|index| room[index].saturating_add(more[index]));
            }
        }
        DomainRank {
            lacking: room.map(|room| wave.count.saturating_sub(room)),
            is_new: known != Some(domain),
            nodes: Reverse(members.len()),
            slots: room[0],
            domain,
        }
    };
    let domains = || colocation.domains.iter().enumerate();
    if let Some(known) = known.filter(|_| waves.len() == 1)
        && domains().nth(known).is_some_and(|it| rank(it).lacking == [0; 3])
    {
        // None is better, and with one wave no other is needed.
        return vec![known];
    }
    let mut ranks: Vec<_> = domains().map(rank).collect();
    ranks.sort_unstable();
    ranks.into_iter().map(|rank| rank.domain).collect()
}

/// Whichever wave finds no room goes first in the next round.
fn assign_in_some_order(
    pool: &NodePool,
    loads: &mut NodeLoads,
    mut waves: Vec<Allocation>,
    preferred: &BTreeMap<Name, PodsPerNode>,
    steps: &mut u64,
    max_steps: u64,
) -> Result<Vec<Allocation>, Allocation> {
    if let Some(assigned) = as_preferred(pool, loads, &waves, preferred, steps) {
        return Ok(assigned);
    }
    let mut stuck = None;
    for _ in 0..waves.len() {
        let mut assigned = assign_in_order(pool, loads, &waves, preferred, steps, max_steps);
        if assigned.last().is_none_or(Allocation::has_all_nodes) {
            return Ok(assigned);
        }
        stuck = assigned.pop();
        if assigned.is_empty() {
            break;
        }
        waves[..=assigned.len()].rotate_right(1);
    }
    stuck.map_or(Ok(waves), Err)
}

/// Several `waves` on just the nodes that they prefer, as most occurrences of a series can be. Only
/// the nodes that two of them have in common need to be charged for that.
fn as_preferred(
    pool: &NodePool,
    loads: &mut NodeLoads,
    waves: &[Allocation],
    preferred: &BTreeMap<Name, PodsPerNode>,
    steps: &mut u64,
) -> Option<Vec<Allocation>> {
    if waves.len() == 1 || waves.iter().any(|wave| !wave.nodes.is_empty()) {
        return None;
    }
    let with_nodes = |wave: &Allocation| {
        Some(Allocation { nodes: preferred.get(&wave.request)?.clone(), ..wave.clone() })
    };
    let assigned: Vec<_> = waves.iter().map(with_nodes).collect::<Option<_>>()?;
    let mut charged = Vec::new();
    let all_fit = assigned.iter().enumerate().all(|(index, wave)| {
        *steps += wave.nodes.len() as u64;
        if !all_have_room(pool, loads, wave, &wave.nodes) {
            return false;
        }
        let later = assigned[index + 1..].iter().filter(|later| later.span.overlaps(wave.span));
        let names: BTreeSet<_> =
            later.flat_map(|later| &later.nodes).map(|(name, _)| name).collect();
        let in_common =
            wave.with_nodes(names.iter().map(|name| (NodeName::clone(name), wave.pods_on(name))));
        *steps += names.len() as u64 + STEPS_PER_NODE_CHARGED * in_common.nodes.len() as u64;
        pool.charge(loads, charged.push_mut(in_common), 1);
        true
    });
    charged.iter().for_each(|wave| pool.charge(loads, wave, -1));
    all_fit.then_some(assigned)
}

/// `waves` with their nodes, up to and including the first that finds too few.
fn assign_in_order(
    pool: &NodePool,
    loads: &mut NodeLoads,
    waves: &[Allocation],
    preferred: &BTreeMap<Name, PodsPerNode>,
    steps: &mut u64,
    max_steps: u64,
) -> Vec<Allocation> {
    let (mut assigned, mut charged) = (Vec::<Allocation>::new(), Vec::new());
    for (index, wave) in waves.iter().enumerate() {
        if *steps > max_steps {
            assigned.push(wave.with_nodes([]));
            break;
        }
        let preferred = preferred.get(&wave.request).cloned().unwrap_or_default();
        let wave = assign_nodes(pool, loads, wave, &preferred, steps);
        let is_whole = wave.has_all_nodes();
        *steps += (waves.len() - index) as u64 / 64;
        // A wave is charged only for the sake of those after it.
        if is_whole && waves[index + 1..].iter().any(|later| later.span.overlaps(wave.span)) {
            *steps += STEPS_PER_NODE_CHARGED * wave.nodes.len() as u64;
            pool.charge(loads, &wave, 1);
            charged.push(index);
        }
        assigned.push(wave);
        if !is_whole {
            break;
        }
    }
    for index in charged {
        pool.charge(loads, &assigned[index], -1);
    }
    assigned
}

/// `wave`, with nodes for as many of its pods as can have one. Nothing is charged.
pub fn assign_nodes(
    pool: &NodePool,
    loads: &mut NodeLoads,
    wave: &Allocation,
    preferred: &PodsPerNode,
    steps: &mut u64,
) -> Allocation {
    let (needs, request) = (loads.needs(&wave.pod), &wave.request);
    let (mut assigned, mut left) = (BTreeMap::<NodeName, u32>::new(), wave.count);
    let mut node = pool.in_order();
    for (name, pods) in &wave.nodes {
        let Some(node) = node(name).filter(|node| pool.selects(request, node)) else {
            continue;
        };
        let wanted = left.min(*pods);
        let granted = wanted.min(loads.free_slots(node, &needs, wave.span));
        assigned.insert(name.clone(), granted);
        left -= granted;
        // Pods that are running cannot be moved, so no other node will do.
        if granted < wanted {
            return wave.with_nodes(assigned);
        }
    }
    let is_as_good_as_any =
        |node: &&Node| pool.admits(request, node) && !pool.avoids(request, node);
    *steps += preferred.len() as u64;
    if wave.nodes.is_empty() && all_have_room(pool, loads, wave, preferred) {
        return Allocation { nodes: preferred.clone(), ..wave.clone() };
    }
    *steps += 3 * preferred.len() as u64;
    for (name, pods) in preferred {
        if left == 0 {
            break;
        }
        let Some(node) = node(name).filter(is_as_good_as_any) else { continue };
        let taken = assigned.entry(name.clone()).or_default();
        let free = pool.slots(loads, node, &needs, wave).undisturbed.saturating_sub(*taken);
        let granted = left.min(*pods).min(free);
        (*taken, left) = (*taken + granted, left - granted);
    }
    if left > 0 {
        for offer in offers(pool, loads, wave, preferred, &assigned, steps) {
            let granted = offer.pods.min(left);
            *assigned.entry(pool.nodes[offer.node].name.clone()).or_default() += granted;
            left -= granted;
            if left == 0 {
                break;
            }
        }
    }
    wave.with_nodes(assigned)
}

/// Whether `wave` can go to just these `nodes`, as most occurrences of a series can.
fn all_have_room(
    pool: &NodePool,
    loads: &mut NodeLoads,
    wave: &Allocation,
    nodes: &[(NodeName, u32)],
) -> bool {
    let (needs, request) = (loads.needs(&wave.pod), &wave.request);
    let mut node = pool.in_order();
    let mut has_room = |(name, pods): &(NodeName, u32)| {
        node(name).is_some_and(|node| {
            pool.admits(request, node)
                && !pool.avoids(request, node)
                && pool.holds_undisturbed(loads, node, &needs, wave, *pods)
        })
    };
    nodes.iter().map(|(_, pods)| u64::from(*pods)).sum::<u64>() == u64::from(wave.count)
        && nodes.iter().all(&mut has_room)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Disturbance {
    None,
    Evictions,
    /// Pods that cannot be evicted have the room for now.
    Blocked,
}

/// Room for some pods on one node. They are ordered by their fields, the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    is_tainted: bool,
    disturbance: Disturbance,
    /// It is no better than a preferred node may be.
    is_needless_move: bool,
    scarcity: usize,
    evicted: i128,
    free_area: [i128; 2],
    node: usize,
    pods: u32,
}

/// The best first, beside the pods that are `assigned` already.
fn offers(
    pool: &NodePool,
    loads: &mut NodeLoads,
    wave: &Allocation,
    preferred: &PodsPerNode,
    assigned: &BTreeMap<NodeName, u32>,
    steps: &mut u64,
) -> Vec<Offer> {
    let (needs, request) = (loads.needs(&wave.pod), &wave.request);
    let wanted = wave.count - assigned.values().sum::<u32>();
    let (mut offers, mut best_nodes, mut best_pods) = (Vec::new(), 0, 0_u32);
    *steps += pool.nodes.len() as u64 / 16;
    let busy = loads.busy_bits(&needs, 0, wave.span.start);
    let may_be_free = busy.free_until(wave.span.end);
    let candidates = pool.candidates(request).filter(|node| may_be_free(node.row));
    for node in candidates.filter(|node| pool.admits(request, node)) {
        if best_nodes >= CHOICES && best_pods >= wanted {
            break;
        }
        *steps += 4;
        let slots = pool.slots(loads, node, &needs, wave);
        if slots.unbooked == 0 {
            continue;
        }
        let (is_tainted, mut taken) =
            (pool.avoids(request, node), *assigned.get(&node.name).unwrap_or(&0));
        for (disturbance, most) in [
            (Disturbance::None, slots.undisturbed),
            (Disturbance::Evictions, slots.after_evictions),
            (Disturbance::Blocked, slots.unbooked),
        ] {
            if most <= taken {
                continue;
            }
            let has_drawback = is_tainted || disturbance != Disturbance::None;
            if !has_drawback && node.scarcity == 0 {
                (best_nodes, best_pods) = (best_nodes + 1, best_pods.saturating_add(most - taken));
            }
            offers.push(Offer {
                is_tainted,
                disturbance,
                is_needless_move: has_drawback
                    && preferred.iter().all(|(name, _)| *name != node.name),
                scarcity: node.scarcity,
                evicted: if disturbance == Disturbance::None { 0 } else { slots.evictable },
                free_area: loads.free_area_around(node, &needs, wave.span),
                node: node.index,
                pods: most - taken,
            });
            taken = most;
        }
    }
    offers.sort_unstable();
    offers
}

/// When the nodes that `wave` comes with first lack room for it.
pub(in crate::engine) fn first_clash(
    pool: &NodePool,
    loads: &mut NodeLoads,
    wave: &Allocation,
) -> Option<Time> {
    let needs = loads.needs(&wave.pod);
    let nodes = wave.nodes.iter();
    nodes
        .filter_map(|(name, pods)| loads.first_full(pool.node(name)?, &needs, *pods, wave.span))
        .min()
}
