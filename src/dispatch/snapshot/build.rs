//! Turning one root's members into its snapshot.

use std::collections::{BTreeSet, HashMap};

use typed_index_collections::TiVec;

use super::{
    pod::{Claim, Pod, Termination},
    queue::Queue,
    root::{Booking, Node, RootSnapshot, Wave, find_node},
};
use crate::{
    dispatch::{
        amounts::Amounts,
        group::{Member, RootMembers},
        ids::{BookingIx, NodeIx, PodIx, QueueIx},
        resource_names::ResourceNames,
    },
    engine::{QueueName, Seconds, Span, Time},
    model::{
        Calendar, PodInfo, ReleaseRecord, Role,
        calendar::{Root, UpcomingBooking},
    },
};

/// For how long past its grace a terminating pod is still counted on to go.
const STUCK_AFTER: Seconds = 10;
/// Between a release and the start from which a pod's run time counts.
const STARTING_TIME: Seconds = 5;

type QueuesByName<'a> = HashMap<&'a QueueName, QueueIx>;

pub(in crate::dispatch) fn build_snapshot<'a>(
    members: RootMembers<'a>,
    calendar: &'a Calendar,
    now: Time,
) -> RootSnapshot<'a> {
    let resources = resource_names(&members, calendar, now);
    let (queues, by_name) = queues(members.name, calendar);
    let nodes = nodes(&members, &resources);
    let bookings = bookings(members.bookings, &by_name, &resources);
    let pods = pods(members.pods, members.root, &by_name, &nodes, &bookings, &resources, now);
    let root = &queues[QueueIx::ROOT];
    let capacity = root.maximum(root, &resources, now);
    let spec = members.root;
    RootSnapshot { now, calendar, spec, resources, capacity, queues, nodes, bookings, pods }
}

/// Those that the root lists, that its nodes have, or that its bookings name.
fn resource_names(members: &RootMembers<'_>, calendar: &Calendar, now: Time) -> ResourceNames {
    let mut names = BTreeSet::new();
    if let Some(path) = calendar.tree.path(members.name) {
        names.extend(path.queue.allotment.at(now).maximum.iter().map(|(name, _)| name));
    }
    for node in members.root.nodes.values() {
        names.extend(node.room.iter().map(|(name, _)| name));
    }
    for booking in &members.bookings {
        names.extend(booking.named.iter());
    }
    ResourceNames::new(names)
}

/// A root whose spec is invalid stands alone, and is not to be found by name.
fn queues<'a>(
    root: &'a QueueName,
    calendar: &'a Calendar,
) -> (TiVec<QueueIx, Queue<'a>>, QueuesByName<'a>) {
    let mut paths: Vec<_> =
        calendar.tree.paths().filter(|path| path.root().name == *root).collect();
    paths.sort_by_key(|path| path.queues().count());
    let (mut queues, mut by_name) = (TiVec::new(), QueuesByName::new());
    for path in paths {
        by_name.insert(&path.queue.name, queues.next_key());
        queues.push(Queue {
            name: &path.queue.name,
            allotment: Some(&path.queue.allotment),
            path: path.queues().map(|queue| by_name[&queue.name]).collect(),
        });
    }
    if queues.is_empty() {
        queues.push(Queue { name: root, allotment: None, path: vec![QueueIx::ROOT] });
    }
    (queues, by_name)
}

/// The lowest of `path` that still exists.
fn lowest_queue(path: &[QueueName], queues: &QueuesByName<'_>) -> QueueIx {
    path.iter().rev().find_map(|name| queues.get(name).copied()).unwrap_or(QueueIx::ROOT)
}

fn nodes<'a>(members: &RootMembers<'a>, resources: &ResourceNames) -> TiVec<NodeIx, Node<'a>> {
    let mut nodes = TiVec::new();
    for node in members.root.nodes.values() {
        let (room, foreign) = (resources.amounts(&node.room), resources.zero());
        nodes.push(Node { info: &node.info, room, foreign });
    }
    for pod in &members.foreign {
        if let Some(node) = pod.node.as_ref().and_then(|name| find_node(&nodes, name)) {
            nodes[node].foreign += &resources.amounts(&pod.cost);
        }
    }
    nodes
}

fn bookings<'a>(
    mut upcoming: Vec<&'a UpcomingBooking>,
    queues: &QueuesByName<'_>,
    resources: &ResourceNames,
) -> TiVec<BookingIx, Booking<'a>> {
    upcoming.sort_by_key(|booking| (booking.created, &booking.namespace, &booking.name));
    let mut bookings = TiVec::new();
    for info in upcoming {
        let waves = info.waves.iter().map(|wave| Wave {
            span: wave.span,
            total: resources.amounts(&wave.pod).times(wave.count),
        });
        let queue = lowest_queue(&info.queues, queues);
        bookings.push(Booking { info, queue, waves: waves.collect() });
    }
    bookings
}

fn pods<'a>(
    mut members: Vec<Member<'a>>,
    root: &Root,
    queues: &QueuesByName<'_>,
    nodes: &TiVec<NodeIx, Node<'_>>,
    bookings: &TiVec<BookingIx, Booking<'_>>,
    resources: &ResourceNames,
    now: Time,
) -> TiVec<PodIx, Pod<'a>> {
    // With the namespace, so that a pod can never claim another's booking.
    let by_uid: HashMap<_, _> = bookings
        .iter_enumerated()
        .map(|(index, booking)| ((&booking.info.namespace, &booking.info.uid), index))
        .collect();
    members.sort_by_key(|pod| {
        let record = release_record(pod);
        let is_booked = record.is_some_and(|record| record.booked);
        (record.is_none(), !is_booked, pod.info.created, &pod.info.id)
    });
    let mut pods = TiVec::with_capacity(members.len());
    for member in members {
        let Member { info, history, ref target } = member;
        let record = release_record(&member);
        let cost = resources.amounts(&info.cost);
        let booking = target.reservation.and_then(|uid| by_uid.get(&(&info.id.namespace, uid)));
        let node_name = info.node.as_ref().or_else(|| record?.node.as_ref());
        let node = node_name.and_then(|name| find_node(nodes, name));
        pods.push(Pod {
            queue: lowest_queue(&target.queues, queues),
            deleted_queue: target.queues.last().filter(|name| !queues.contains_key(name)).cloned(),
            reservation: target.reservation,
            claim: booking.map(|&ix| Box::new(claim(&cost, ix, bookings[ix].info, resources))),
            off_pool: root.selector.is_some() && info.node.is_some() && node.is_none(),
            ends_by: ends_by(info, record, now),
            termination: termination(&member, root, now),
            info,
            history,
            record,
            cost,
            node,
        });
    }
    pods
}

fn release_record<'a>(pod: &Member<'a>) -> Option<&'a ReleaseRecord> {
    match &pod.info.role {
        Role::Released(record) => Some(record),
        _ => pod.history.pending_release(),
    }
}

fn claim(
    cost: &Amounts,
    booking: BookingIx,
    info: &UpcomingBooking,
    resources: &ResourceNames,
) -> Claim {
    let named = cost.only(&resources.amounts_from(|name| info.named.contains(name).into()));
    Claim { booking, unnamed: cost - &named, named }
}

fn ends_by(pod: &PodInfo, record: Option<&ReleaseRecord>, now: Time) -> Option<Time> {
    let end = pod.started.unwrap_or(now) + pod.run_time? + pod.grace;
    if end + STUCK_AFTER <= now {
        // It has outlived its deadline, so that is no longer counted on.
        None
    } else if record.is_none() {
        Some(end + STARTING_TIME)
    } else {
        Some(end)
    }
}

fn termination(pod: &Member<'_>, root: &Root, now: Time) -> Termination {
    let in_time = Span::new(now - STUCK_AFTER, now + root.lead_time + STUCK_AFTER);
    match pod.info.deleted_by {
        Some(time) if in_time.contains(time) => Termination::Terminating,
        Some(_) => Termination::Stuck,
        None if pod.history.is_being_evicted() => Termination::Terminating,
        None => Termination::Running,
    }
}
