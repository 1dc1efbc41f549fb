//! Sorting pods and bookings by root, and holding the pods that belong to none.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    iter::repeat,
};

use super::{Calendar, Dispatcher, Note, Rulings, hold::Hold, roster::Tracked};
use crate::{
    engine::{Name, Time},
    model::{
        calendar::{Booked, Outlook},
        pod::{GATE, Role},
    },
};

/// The pods and bookings of one root.
#[derive(Default)]
pub(super) struct Cast<'a> {
    pub bookings: Vec<&'a Booked>,
    /// Each with its queues from the root down, and the UID of the Reservation that it names.
    pub pods: Vec<(&'a Tracked, Vec<Name>, Option<Name>)>,
    /// On its nodes, and not its to evict.
    pub foreign: Vec<&'a Tracked>,
}

/// A held pod's queues and Reservation, or why it has none.
type Errand = Result<(Vec<Name>, Option<Name>), Hold>;

impl<'a> Cast<'a> {
    pub fn by_root(
        dispatcher: &'a Dispatcher,
        outlook: &'a Outlook,
        calendar: &dyn Calendar,
        now: Time,
        rulings: &mut Rulings,
    ) -> BTreeMap<&'a Name, Self> {
        let owners = LazyCell::new(|| {
            let pools = outlook.roots.iter().rev();
            let nodes = pools.flat_map(|(name, root)| root.nodes.keys().zip(repeat(name)));
            nodes.collect::<HashMap<_, _>>()
        });
        let owner = |node: &Name| (*owners).get(node).copied();
        let root_of = |queues: &[Name]| Some(outlook.roots.get_key_value(queues.first()?)?.0);
        let mut casts = BTreeMap::<_, Self>::new();
        for booking in &outlook.bookings {
            if let Some(root) = root_of(&booking.queues) {
                casts.entry(root).or_default().bookings.push(booking);
            }
        }
        let near: BTreeSet<_> = outlook.bookings.iter().map(|b| &b.uid).collect();
        let mut errands = HashMap::new();
        for pod in dispatcher.pods.values().map(Box::as_ref) {
            let (facts, namespace) = (&pod.facts, &pod.facts.id.namespace);
            let host = facts.node.as_ref().and_then(owner);
            let mut tell = |note| rulings.notes.push((facts.id.uid.clone(), note));
            let (queues, reservation) = match (pod.stamp(), &facts.role) {
                (Some(stamp), _) => (stamp.queues.clone(), stamp.reservation_uid.clone()),
                (_, Role::Held { .. }) if facts.deleted_by.is_some() => continue,
                (_, Role::Held { reservation, queue, other_gates }) => {
                    let errand =
                        errands.entry((namespace, reservation, queue)).or_insert_with(|| {
                            match reservation {
                                Some(name) => booked_errand(namespace, name, &near, calendar, now),
                                None => borrowed_errand(namespace, queue, outlook, calendar),
                            }
                        });
                    match errand {
                        Ok(errand) if !other_gates => errand.clone(),
                        _ => {
                            tell(errand.as_ref().err().unwrap_or(&Hold::OtherGates).note());
                            continue;
                        }
                    }
                }
                (_, Role::Foreign { labelled }) => {
                    if *labelled {
                        tell(never_gated());
                    }
                    if let Some(host) = host {
                        casts.entry(host).or_default().foreign.push(pod);
                    }
                    continue;
                }
                _ => continue,
            };
            // A pod whose root has gone is taken in by the one that now has its node.
            let Some(root) = root_of(&queues).or(host) else {
                if let Some(queue) = queues.last().filter(|_| pod.stamp().is_none()) {
                    tell(Hold::QueueNotReady(queue.clone()).note());
                }
                continue;
            };
            casts.entry(root).or_default().pods.push((pod, queues, reservation));
            if let Some(host) = host.filter(|host| *host != root) {
                casts.entry(host).or_default().foreign.push(pod);
            }
        }
        casts
    }
}

fn booked_errand(
    namespace: &Name,
    name: &Name,
    near: &BTreeSet<&Name>,
    calendar: &dyn Calendar,
    now: Time,
) -> Errand {
    let standing = calendar.standing(namespace, name);
    let standing = standing.ok_or_else(|| Hold::ReservationNotFound(name.clone()))?;
    match standing.next_start {
        _ if standing.queues.is_empty() => Err(Hold::NotAdmitted(name.clone(), standing.phase)),
        // One that was stored a moment ago is in the next outlook.
        Some(start) if !near.contains(&standing.uid) => {
            Err(Hold::NotStarted(name.clone(), start.max(now)))
        }
        _ => Ok((standing.queues, Some(standing.uid))),
    }
}

fn borrowed_errand(
    namespace: &Name,
    queue: &Option<Name>,
    outlook: &Outlook,
    calendar: &dyn Calendar,
) -> Errand {
    let queue = queue.clone().or_else(|| calendar.default_queue(namespace));
    let queue = queue.ok_or(Hold::NoQueue)?;
    match outlook.tree.path(&queue) {
        None => Err(Hold::QueueNotReady(queue)),
        Some(path) if !path.queue.is_leaf => Err(Hold::NotALeaf(queue)),
        Some(_) if !calendar.admits(&queue, namespace) => Err(Hold::NamespaceNotAllowed(queue)),
        Some(path) => Ok((path.names(), None)),
    }
}

fn never_gated() -> Note {
    let message = format!(
        "it has laycan's label but never had the gate {GATE}, so no booking or queue covers it; \
         create it without a nodeName, with the webhook running or the gate in its template"
    );
    Note::warning("NotGated", message)
}
