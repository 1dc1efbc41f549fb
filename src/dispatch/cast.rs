//! Sorting pods and bookings by root, and holding the pods that belong to none.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap},
    iter::repeat,
};

use super::{Dispatcher, Rulings, hold::Hold, roster::Tracked};
use crate::{
    api::reason::PodReason,
    engine::{Name, Time},
    model::{
        Calendar, CalendarRequest, Event, Role,
        access::{Applicant, Denial},
        calendar::{ReservationLookup, ReservationName, UpcomingBooking},
        pod::GATE,
    },
};

/// The pods and bookings of one root.
#[derive(Default)]
pub(super) struct Cast<'a> {
    pub bookings: Vec<&'a UpcomingBooking>,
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
        outlook: &'a Calendar,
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
        let mut errands = HashMap::new();
        for pod in dispatcher.pods.values().map(Box::as_ref) {
            let (facts, namespace) = (&pod.facts, &pod.facts.id.namespace);
            let host = facts.node.as_ref().and_then(owner);
            let mut tell = |note| rulings.notes.push((facts.id.uid.clone(), note));
            let (queues, reservation) = match (pod.stamp(), &facts.role) {
                (Some(stamp), _) => (stamp.queues.clone(), stamp.reservation_uid.clone()),
                (_, Role::Gated { .. }) if facts.deleted_by.is_some() => continue,
                (_, Role::Gated { reservation, queue, other_gates }) => {
                    let errand =
                        errands.entry((namespace, reservation, queue)).or_insert_with(|| {
                            match reservation {
                                Some(name) => booked_errand(
                                    ReservationName {
                                        namespace: namespace.clone(),
                                        name: name.clone(),
                                    },
                                    outlook,
                                    &mut rulings.request,
                                    now,
                                ),
                                None => borrowed_errand(namespace, queue, outlook),
                            }
                        });
                    match errand {
                        Ok(errand) if !other_gates => errand.clone(),
                        Err(Hold::Unanswered) => continue,
                        _ => {
                            tell(errand.as_ref().err().unwrap_or(&Hold::OtherGates).note());
                            continue;
                        }
                    }
                }
                (_, Role::Daemon) if outlook.namespaces.runs_node_agents(namespace) => continue,
                (_, Role::Daemon | Role::Unmanaged { .. }) => {
                    if facts.role == (Role::Unmanaged { labelled: true }) {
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
    name: ReservationName,
    outlook: &Calendar,
    request: &mut CalendarRequest,
    now: Time,
) -> Errand {
    let near = outlook.bookings.iter();
    let near = near.filter(|b| b.namespace == name.namespace && b.name == name.name);
    if let Some(booking) = near.max_by_key(|booking| booking.created) {
        return Ok((booking.queues.clone(), Some(booking.uid.clone())));
    }
    request.reservations.insert(name.clone());
    match outlook.reservations.get(&name).ok_or(Hold::Unanswered)? {
        ReservationLookup::NotFound => Err(Hold::ReservationNotFound(name.name)),
        ReservationLookup::NotBooked(phase) => Err(Hold::NotAdmitted(name.name, *phase)),
        ReservationLookup::StartsAt(start) => Err(Hold::NotStarted(name.name, now.max(*start))),
        ReservationLookup::Ended { uid, queues } => Ok((queues.clone(), Some(uid.clone()))),
    }
}

fn borrowed_errand(namespace: &Name, queue: &Option<Name>, outlook: &Calendar) -> Errand {
    let queue = queue.clone().or_else(|| outlook.namespaces.default_queue(namespace));
    let queue = queue.ok_or(Hold::NoQueue)?;
    let path = outlook.tree.path(&queue).ok_or_else(|| Hold::QueueNotReady(queue.clone()))?;
    match outlook.access.check(path, outlook.namespaces.labels(namespace), Applicant::New) {
        Err(Denial::NotALeaf(_)) => Err(Hold::NotALeaf(queue)),
        Err(Denial::NamespaceNotAllowed(_)) => Err(Hold::NamespaceNotAllowed(queue)),
        Ok(()) | Err(Denial::Closed(_)) => Ok((path.names(), None)),
    }
}

fn never_gated() -> Event {
    let message = format!(
        "it has laycan's label but never had the gate {GATE}, so no booking or queue covers it; \
         create it without a nodeName, with the webhook running or the gate in its template"
    );
    Event::warning(PodReason::NotGated, message)
}
