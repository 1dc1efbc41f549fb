//! Promise 1: no revision shows more booked than there is. A booking that has become unreadable
//! counts for what it held before.

use std::collections::BTreeMap;

use super::{
    capacity::{Account, Capacity, excess},
    history::{History, Reservation},
    stored::{Load, Time, Wave},
};

/// By account and resource.
pub type Loads = BTreeMap<(Account, String), Load>;

/// `changed` is in `history` already, with a booking that is new or different.
pub fn check(history: &History, changed: &Reservation, latest: Time) -> Result<(), String> {
    if changed.waves.is_empty() {
        return Ok(());
    }
    let needs_nodes = history.capacities.iter().all(|state| state.names_nodes(changed.queue()));
    let has_nodes =
        |wave: &Wave| wave.nodes.iter().map(|(_, pods)| pods).sum::<i64>() == wave.count;
    if needs_nodes && !changed.waves.iter().filter(|wave| wave.end > latest).all(has_nodes) {
        return Err("a pod has no node".into());
    }
    let own = loads(history.capacity(), [changed]);
    let all = loads(history.capacity(), history.reservations.values());
    for key @ (account, resource) in own.keys() {
        if let Some(excess) = excess(&history.capacities, account, resource, &all[key], 0) {
            let unreadable = history.reservations.iter().filter(|(_, other)| other.is_unreadable);
            let unreadable: Vec<_> = unreadable.map(|(name, _)| name).collect();
            if unreadable.is_empty() {
                return Err(excess);
            }
            return Err(format!("{excess}, counting the unreadable {unreadable:?}"));
        }
    }
    Ok(())
}

pub fn loads<'a>(
    capacity: &Capacity,
    reservations: impl IntoIterator<Item = &'a Reservation>,
) -> Loads {
    let mut loads = Loads::new();
    for reservation in reservations {
        for wave in &reservation.waves {
            charge(&mut loads, capacity, reservation.queue(), reservation.namespace(), wave);
        }
    }
    loads
}

pub fn charge(loads: &mut Loads, capacity: &Capacity, queue: &str, namespace: &str, wave: &Wave) {
    let mut add = |account: Account, pods: i64| {
        for (resource, amount) in &wave.pod {
            let load = loads.entry((account.clone(), resource.clone())).or_default();
            load.add(wave.start, wave.end, amount * pods);
        }
    };
    for queue in capacity.route(queue) {
        add(Account::Queue(queue.into()), wave.count);
        if capacity.queues[queue]["sharing"].is_object() {
            add(Account::Tenant { queue: queue.into(), namespace: namespace.into() }, wave.count);
        }
    }
    for (node, pods) in &wave.nodes {
        add(Account::Node(node.clone()), *pods);
    }
}
