//! Matching the pods that wait for a node to the free places of their booking.
//!
//! A pod may need more of a node than its request says: other resources, a toleration, a volume.

use std::cmp::Reverse;

use crate::{
    engine::{Allocation, Name, NodeFilter, NodePool, Resources, leading},
    model::{BookingPods, WaitingPods},
    planner::cluster::NamedNodes,
};

/// Places of one wave that no pod holds.
pub(super) struct Part {
    /// The position of the wave in its booking.
    pub wave: usize,
    /// As the search is to see them, which may be under another request and with a larger pod.
    pub places: Allocation,
}

/// Gives each kind of waiting pod a part of its own, which it adds to `nodes` as a request.
pub(super) fn split_by_waiting_pods(
    mut free: Vec<Part>,
    pods: &BookingPods,
    named: &NamedNodes,
    nodes: &mut NodePool,
) -> Vec<Part> {
    let mut parts = Vec::new();
    for (index, waiting) in pods.waiting.iter().enumerate() {
        let open = free.iter_mut().filter(|part| part.places.count > 0);
        let Some(from) = open.min_by_key(|part| unlikeness(&part.places.pod, &waiting.cost)) else {
            continue;
        };
        if waiting.cost.get(leading(&from.places.pod).0) == 0 {
            continue;
        }
        let (constraints, refused) = (waiting.constraints.clone(), waiting.excluded_nodes.clone());
        let suits = named.filter(move |node| {
            constraints.allows(&node.info) && !refused.contains(&node.info.name)
        });
        let (pod, count) = as_places(waiting, &from.places);
        let places = take(&mut from.places, count, nodes, &suits);
        let request = Name::from(format!("{}/{index}", places.request));
        nodes.add_part(&places.request, &request, suits);
        if waiting.one_per_node {
            nodes.one_per_node.push(request.clone());
        }
        parts.push(Part { wave: from.wave, places: Allocation { request, pod, ..places } });
    }
    parts.extend(free.into_iter().filter(|part| part.places.count > 0));
    parts
}

/// The least for the smallest shape that holds the pod, and has the resource that it is sized by.
fn unlikeness(shape: &Resources, pod: &Resources) -> (bool, Reverse<bool>, bool, i64) {
    let (resource, each) = leading(shape);
    let is_too_small = shape.iter().any(|(name, booked)| pod.get(name) > booked);
    (pod.get(resource) == 0, Reverse(resource == leading(pod).0), is_too_small, each)
}

/// What the pods take of one place of `wave`, and how many places they take.
fn as_places(waiting: &WaitingPods, wave: &Allocation) -> (Resources, u32) {
    let (resource, booked) = leading(&wave.pod);
    let asked = waiting.cost.get(resource).max(1);
    let in_one = u32::try_from(booked / asked).unwrap_or(u32::MAX).clamp(1, waiting.count.max(1));
    let in_one = if waiting.one_per_node { 1 } else { in_one };
    let cost = waiting.cost.times(in_one).unwrap_or_else(|| waiting.cost.clone());
    let pod = [&wave.pod, &cost.less(&wave.pod)].into_iter().sum();
    (pod, waiting.count.div_ceil(in_one).min(wave.count))
}

/// Takes `count` places out of `from`, first those on nodes that `suits` admits.
fn take(from: &mut Allocation, count: u32, nodes: &NodePool, suits: &NodeFilter) -> Allocation {
    let mut all = from.nodes.to_vec();
    all.sort_by_key(|(name, _)| !nodes.node(name).is_some_and(|node| suits.admits(node)));
    let (mut taken, mut left) = (Vec::new(), count);
    for (name, pods) in &mut all {
        let here = left.min(*pods);
        taken.push((name.clone(), here));
        (*pods, left) = (*pods - here, left - here);
    }
    *from = Allocation { count: from.count - count, ..from.with_nodes(all) };
    Allocation { count, ..from.with_nodes(taken) }
}
