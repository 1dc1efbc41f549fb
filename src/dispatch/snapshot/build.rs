//! Turning one root's members into its snapshot.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use typed_index_collections::TiVec;

use super::{
    gang::gangs,
    pod::{Claim, Pod},
    queue::Queue,
    root::{Booking, Node, RootSnapshot, Wave, find_node},
    termination::{ends_by, leaving_since, termination},
    workload::{Waiter, Workload, standing},
};
use crate::{
    dispatch::{
        amounts::Amounts,
        group::{Member, RootMembers},
        ids::{BookingIx, NodeIx, PodIx, QueueIx},
        resource_names::ResourceNames,
        term::{Notices, TrackedWorkload},
    },
    engine::{Name, QueueName, Span, Time},
    model::{
        Calendar, POD_SLOTS, ReleaseRecord, Role, Uid, calendar::UpcomingBooking,
        workload::Activity,
    },
};

type QueuesByName<'a> = HashMap<&'a QueueName, QueueIx>;
/// With the namespace, so that a pod can never claim another's booking.
type BookingsByUid<'a> = HashMap<(&'a Name, &'a Uid), BookingIx>;

pub(in crate::dispatch) fn build_snapshot<'a>(
    members: RootMembers<'a>,
    calendar: &'a Calendar,
    notices: &Notices,
    now: Time,
) -> RootSnapshot<'a> {
    let resources = resource_names(&members, calendar, now);
    let (queues, by_name) = queues(members.name, calendar);
    let nodes = nodes(&members, &resources, now);
    let bookings = bookings(members.bookings, &by_name, &resources, notices);
    let by_uid: BookingsByUid<'a> = bookings
        .iter_enumerated()
        .map(|(index, &Booking { info, .. })| ((&info.namespace, &info.uid), index))
        .collect();
    let root = &queues[QueueIx::ROOT];
    let capacity = root.maximum(root, &resources, now);
    let mut root = RootSnapshot {
        now,
        calendar,
        spec: members.root,
        resources,
        capacity,
        queues,
        nodes,
        bookings,
        pods: TiVec::with_capacity(members.pods.len()),
        gangs: TiVec::new(),
        workloads: TiVec::new(),
        waiters: Vec::new(),
    };
    let mut with_workloads = Vec::new();
    for member in in_order_of_cover(members.pods) {
        let pod = root.pods.push_and_get_key(pod(&member, &root, &by_name, &by_uid));
        with_workloads.extend(member.workload.map(|workload| (pod, workload)));
    }
    add_workloads(&mut root, members.workloads, with_workloads, &by_name, &by_uid);
    root.gangs = gangs(&root.pods);
    root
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
    ResourceNames::new(names, &members.root.devices)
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

/// Without those that are in maintenance.
fn nodes<'a>(
    members: &RootMembers<'a>,
    resources: &ResourceNames,
    now: Time,
) -> TiVec<NodeIx, Node<'a>> {
    let mut nodes = TiVec::new();
    for node in
        members.root.nodes.values().filter(|node| !node.has_maintenance_in(Span::new(now, now + 1)))
    {
        let (room, foreign) = (resources.amounts(&node.room), resources.zero());
        nodes.push(Node {
            info: &node.info,
            maintenance: &node.maintenance,
            room,
            foreign,
            foreign_keys: Vec::new(),
        });
    }
    for pod in &members.foreign {
        if let Some(node) = pod.node.as_ref().and_then(|name| find_node(&nodes, name)) {
            nodes[node].foreign += &resources.amounts(&pod.cost);
            nodes[node].foreign_keys.extend(pod.conflicts.key);
        }
    }
    nodes
}

fn bookings<'a>(
    mut upcoming: Vec<&'a UpcomingBooking>,
    queues: &QueuesByName<'_>,
    resources: &ResourceNames,
    notices: &Notices,
) -> TiVec<BookingIx, Booking<'a>> {
    upcoming.sort_by_key(|booking| (booking.created, &booking.namespace, &booking.name));
    let mut bookings = TiVec::new();
    for info in upcoming {
        let waves = info.waves.iter().map(|wave| Wave {
            span: wave.span,
            total: resources.amounts(&wave.pod).times(wave.count),
        });
        let queue = lowest_queue(&info.queues, queues);
        let known_since = notices.given_at(&info.uid).unwrap_or(info.created);
        bookings.push(Booking { info, queue, known_since, waves: waves.collect() });
    }
    bookings
}

fn in_order_of_cover(mut members: Vec<Member<'_>>) -> Vec<Member<'_>> {
    members.sort_by_key(|pod| {
        let record = release_record(pod);
        let is_booked = record.is_some_and(|record| record.booked);
        (record.is_none(), !is_booked, pod.info.created, &pod.info.id)
    });
    members
}

/// Not yet linked to its workload.
fn pod<'a>(
    member: &Member<'a>,
    root: &RootSnapshot<'_>,
    queues: &QueuesByName<'_>,
    bookings: &BookingsByUid<'_>,
) -> Pod<'a> {
    let Member { info, history, ref target, .. } = *member;
    let (resources, now) = (&root.resources, root.now);
    let record = release_record(member);
    let cost = resources.amounts(&info.cost);
    let booking = target.reservation.and_then(|uid| bookings.get(&(&info.id.namespace, uid)));
    let node_name = info.node.as_ref().or_else(|| record?.node.as_ref());
    let node = node_name.and_then(|name| root.node(name));
    Pod {
        queue: lowest_queue(&target.queues, queues),
        deleted_queue: target.queues.last().filter(|name| !queues.contains_key(name)).cloned(),
        reservation: target.reservation,
        claim: booking.map(|&ix| Box::new(claim(&cost, ix, root.bookings[ix].info, resources))),
        off_pool: root.has_nodes() && node_name.is_some() && node.is_none(),
        ends_by: ends_by(member, record.is_none(), now),
        termination: termination(member, root.spec.lead_time, now),
        workload: None,
        leaving_since: leaving_since(member, now),
        info,
        history,
        record,
        cost,
        node,
    }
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
    let unnamed = cost - &named;
    let has_unnamed = resources
        .iter()
        .any(|(resource, name)| unnamed[resource] > 0 && name.as_ref() != POD_SLOTS);
    Claim { booking, named, unnamed, has_unnamed }
}

/// Those that are running or have pods, and those that wait to borrow. Links the pods to the first.
fn add_workloads<'a>(
    root: &mut RootSnapshot<'a>,
    of_queues: Vec<&'a TrackedWorkload>,
    of_pods: Vec<(PodIx, &'a TrackedWorkload)>,
    queues: &QueuesByName<'_>,
    bookings: &BookingsByUid<'_>,
) {
    let mut found = BTreeMap::<&Uid, (&TrackedWorkload, Vec<PodIx>)>::new();
    for (pod, tracked) in of_pods {
        found.entry(&tracked.info.reservation_uid).or_insert((tracked, Vec::new())).1.push(pod);
    }
    for tracked in of_queues {
        let info = &tracked.info;
        if let Activity::MayBorrow(request) = info.activity {
            // The pods of one that is resuming may be seen before it is.
            if (tracked.is_resuming(root.now) || !found.contains_key(&info.reservation_uid))
                && let Some(&queue) = queues.get(&info.queue)
            {
                root.waiters.push(Waiter { tracked, request, queue });
            }
        } else {
            found.entry(&info.reservation_uid).or_insert((tracked, Vec::new()));
        }
    }
    for (uid, (tracked, pods)) in found {
        for &pod in &pods {
            root.pods[pod].workload = Some(root.workloads.next_key());
        }
        let booking = bookings.get(&(&tracked.info.namespace, uid)).copied();
        let upcoming = booking.map(|booking| root.bookings[booking].info);
        let standing = standing(tracked, upcoming, root.calendar.distant.get(uid), root.now);
        let queue = queues.get(&tracked.info.queue).copied();
        root.workloads.push(Workload { tracked, queue, booking, standing, pods });
    }
}
