//! The snapshot that the dispatcher works from. It shows stored bookings only, and making it walks
//! only those that are upcoming.

use std::sync::Arc;

use crate::{
    api::parse_amounts,
    engine::{Account, Name, QueueCapacity, QueueName, Span, extent},
    model::{
        BookedLoad, Calendar, CalendarRequest, Uid,
        calendar::{
            AtEnd, DistantBooking, LOOKAHEAD, LoadRequest, ReservationLookup, ReservationName,
            Root, SpentBudget, UpcomingBooking,
        },
    },
    planner::{
        budget::{Balance, balance},
        cluster::QueueState,
        context::Context,
        state::Booking,
        workqueue::WorkQueue,
    },
};

pub fn calendar(cx: &Context<'_>, work: &WorkQueue, request: &CalendarRequest) -> Calendar {
    let roots = cx.queues.iter().filter(|(_, queue)| queue.parent.is_none());
    let upcoming = cx.reservations.upcoming().iter();
    let loads = request.booked_load.iter();
    let booked_load = loads.map(|(root, load)| (root.clone(), booked_load(cx, root, load)));
    Calendar {
        tree: cx.queues.tree().clone(),
        tree_revision: cx.queues.tree_revision(),
        roots: roots.map(|(name, queue)| (name.clone(), root(cx, work, name, queue))).collect(),
        spent_budgets: cx
            .queues
            .tree()
            .paths()
            .filter_map(|path| spent_budget(cx, &path.queue))
            .collect(),
        access: cx.queues.access().clone(),
        namespaces: cx.namespaces.clone(),
        default_durations: cx.queues.default_durations().clone(),
        bookings: upcoming.filter_map(|(uid, named)| upcoming_booking(cx, uid, named)).collect(),
        reservations: request
            .reservations
            .iter()
            .map(|name| (name.clone(), look_up(cx, name)))
            .collect(),
        distant: request
            .distant
            .iter()
            .filter_map(|uid| Some((uid.clone(), distant_booking(cx, uid)?)))
            .collect(),
        booked_load: booked_load.collect(),
    }
}

fn spent_budget(cx: &Context<'_>, queue: &QueueCapacity) -> Option<(QueueName, SpentBudget)> {
    let Balance { renews, resources } = balance(cx, queue)?;
    let spent = resources.into_iter().filter(|balance| balance.left <= 0);
    let resources: Vec<_> = spent.map(|balance| balance.resource.clone()).collect();
    (!resources.is_empty()).then(|| (queue.name.clone(), SpentBudget { resources, renews }))
}

fn root(cx: &Context<'_>, work: &WorkQueue, name: &QueueName, queue: &QueueState) -> Root {
    Root {
        lead_time: queue.pool.lead_time(),
        overrides_pdbs: queue.pool.overrides_pdbs,
        names_nodes: queue.pool.names_nodes,
        has_unknown_room: cx.has_unknown_room(name),
        is_offering_room: work.offers.is_recent(name, cx.now)
            && (work.has_more_to_decide() || cx.reservations.is_taking_capacity()),
        selector: queue.node_selector.clone(),
        nodes: cx.queues.pool(name).map(|pool| pool.nodes().clone()).unwrap_or_default(),
        tolerations: queue.pool.tolerations.clone().unwrap_or_default(),
        devices: queue.pool.devices.clone(),
        colocates: !queue.pool.colocate_by.is_empty(),
    }
}

fn upcoming_booking(cx: &Context<'_>, uid: &Uid, named: &Arc<[Name]>) -> Option<UpcomingBooking> {
    let reservation = cx.reservations.get(uid)?;
    let booking = reservation.booking()?;
    let ahead = Span::new(cx.now, cx.now + LOOKAHEAD);
    let begun = booking.waves.iter().take_while(|wave| wave.span.start < ahead.end);
    let waves: Vec<_> = begun.clone().filter(|wave| wave.span.overlaps(ahead)).cloned().collect();
    let began = waves.iter().map(|wave| wave.origin).min()?;
    let ended = begun.filter(|wave| began < wave.span.end && wave.span.end <= cx.now);
    Some(UpcomingBooking {
        ended_waves: ended.cloned().collect(),
        uid: uid.clone(),
        namespace: reservation.id.namespace.clone(),
        name: reservation.id.name.clone(),
        created: reservation.id.created.as_second(),
        queues: cx.queues.queues_of(booking),
        named: named.clone(),
        is_colocated: cx.queues.is_colocated(&booking.spec),
        idle_timeout: booking.spec.idle_timeout,
        idle: booking.idle,
        lent: parse_amounts("status.lent", &reservation.status.lent).unwrap_or_default(),
        release_at: reservation.status.release_at.map(|time| time.0),
        user: reservation.user.clone(),
        at_end: at_end(cx, booking),
        waves,
    })
}

fn distant_booking(cx: &Context<'_>, uid: &Uid) -> Option<DistantBooking> {
    let reservation = cx.reservations.get(uid)?;
    let booking = reservation.booking()?;
    Some(DistantBooking {
        namespace: reservation.id.namespace.clone(),
        user: reservation.user.clone(),
        next_start: booking.next_start(cx.now),
        at_end: at_end(cx, booking),
    })
}

fn at_end(cx: &Context<'_>, booking: &Booking) -> AtEnd {
    if !booking.spec.stops_at_end {
        return AtEnd::Borrow;
    }
    if booking.spec.recurrence.is_none() {
        return AtEnd::Stop(extent(&booking.waves).map_or(cx.now, |whole| whole.end));
    }
    let occurrences = booking.occurrences(Span::new(cx.now, cx.now + LOOKAHEAD));
    AtEnd::StopEach(occurrences.into_iter().filter_map(|(_, waves)| extent(waves)).collect())
}

fn look_up(cx: &Context<'_>, name: &ReservationName) -> ReservationLookup {
    let Some(reservation) = cx.reservations.named(&name.namespace, &name.name) else {
        return ReservationLookup::NotFound;
    };
    if let Some(unreadable) = &reservation.unreadable
        && unreadable.unknown_room.is_some()
    {
        return ReservationLookup::Unreadable;
    }
    let Some(booking) = reservation.booking() else {
        return ReservationLookup::NotBooked(reservation.status.phase);
    };
    match booking.next_start(cx.now) {
        Some(start) => ReservationLookup::StartsAt(start),
        None if booking.spec.stops_at_end => ReservationLookup::Stopped,
        None => ReservationLookup::Ended {
            uid: reservation.id.uid.clone(),
            queues: cx.queues.queues_of(booking),
        },
    }
}

/// What is booked under `root`, or may come to be.
fn booked_load(cx: &Context<'_>, root: &QueueName, request: &LoadRequest) -> BookedLoad {
    let queues = request.queues.iter().cloned().map(Account::Queue);
    let pool = cx.queues.pool(root).filter(|pool| pool.names_nodes());
    let nodes = pool.into_iter().flat_map(|pool| pool.nodes().keys().cloned().map(Account::Node));
    let span = Span::new(cx.now, cx.now + request.run_time);
    BookedLoad::copy(cx.ledger(), queues.chain(nodes).collect(), span)
}
