//! Promise 4, once all is calm: on a pool that laycan has to itself, a booked pod is bound on time
//! and left alone, or else its booking is `AtRisk` for a cause other than late pods. Room that is
//! free is lent.
//!
//! A pod counts as booked while its booking has room for every pod that names it, shape by shape.
//! With more pods than that, which of them borrow is laycan's choice.

use std::collections::BTreeMap;

use super::{
    history::{Clocks, History, Pod, Reservation},
    stored::{Amounts, Time, Wave, amounts},
};

/// For a release, a binding, and the announcement that there will be none.
pub const ON_TIME: Time = 5;

/// Brings each pod's `booked_since` and `promised_since` up to date.
pub fn mark_booked(history: &mut History, clocks: &Clocks) {
    let is_booked = |pod: &Pod| {
        booking_of(history, pod).is_some_and(|booking| has_room(history, booking, pod, clocks))
    };
    let booked: Vec<_> = history.pods.values().map(is_booked).collect();
    for (pod, is_booked) in history.pods.values_mut().zip(booked) {
        if !is_booked {
            pod.booked_since = None;
        } else if pod.is_gated {
            pod.booked_since.get_or_insert(*clocks.end());
        }
    }
    let promised: Vec<_> =
        history.pods.values().map(|pod| has_lasting_room(history, pod, clocks)).collect();
    for (pod, is_promised) in history.pods.values_mut().zip(promised) {
        pod.promised_since = pod.promised_since.or(Some(*clocks.end())).filter(|_| is_promised);
    }
}

/// Called as `pod` is evicted.
pub fn check_eviction(history: &History, pod: &Pod, clocks: &Clocks) -> Result<(), String> {
    let Some(booking) = promise_to(history, pod, clocks) else {
        return Ok(());
    };
    // One that is steered to a node which its booking has left must be replaced.
    if pod.node.is_none() && pod.booked_since <= Some(booking.booked_since) {
        return Ok(());
    }
    // One whose own wave is ending only borrows its node, though another has room elsewhere.
    let shutdown = clocks.end() + history.capacity().lead_time(booking.queue());
    let is_on_its_node = |wave: &&Wave| wave.has_node(pod.node.as_ref());
    let goes_on = |part: &Wave| {
        let is_same = |wave: &&Wave| (&wave.request, wave.began) == (&part.request, part.began);
        booking.waves.iter().filter(is_same).any(|wave| wave.end > shutdown)
    };
    let mut there = booking
        .waves
        .iter()
        .filter(is_on_its_node)
        .filter(|wave| wave.start <= *clocks.end())
        .peekable();
    if there.peek().is_some() && !there.any(goes_on) {
        return Ok(());
    }
    Err(format!("pod {} was evicted inside its booking: {}", pod.name, booking.object))
}

pub fn check_on_time(history: &History, clocks: &Clocks) -> Result<(), String> {
    for pod in history.pods.values().filter(|pod| pod.node.is_none()) {
        let (Some(booking), Some(since)) = (promise_to(history, pod, clocks), pod.promised_since)
        else {
            continue;
        };
        if booking.risk().is_some() && has_pod_in_unlike_place(history, booking, pod, clocks) {
            continue;
        }
        // Those that are in its way still get their time to shut down.
        let lead_time = history.capacity().lead_time(booking.queue());
        let cleared = need_known_since(history, booking, pod, clocks) + lead_time;
        if *clocks.end() > since.max(cleared) + ON_TIME {
            return Err(format!("pod {} is not bound on time: {}", pod.name, booking.object));
        }
    }
    Ok(())
}

/// Whether a fellow of `pod` runs on a node where the booking has places only for pods of other sizes.
fn has_pod_in_unlike_place(
    history: &History,
    booking: &Reservation,
    pod: &Pod,
    clocks: &Clocks,
) -> bool {
    let fellows = history.pods.values().filter(|other| other.reservation == pod.reservation);
    fellows.filter(|fellow| fellow.requests != pod.requests).any(|fellow| {
        let current =
            booking.waves.iter().filter(|wave| (wave.start..wave.end).contains(clocks.end()));
        let there: Vec<_> = current.filter(|wave| wave.has_node(fellow.node.as_ref())).collect();
        !there.is_empty() && there.iter().all(|wave| wave.pod != fellow.requests)
    })
}

/// From when laycan could tell whose room `pod` would need.
fn need_known_since(history: &History, booking: &Reservation, pod: &Pod, clocks: &Clocks) -> Time {
    let (mut times, skew) = (vec![booking.booked_since], (clocks.end() - clocks.start()) / 2);
    if booking.booking["idle"]["lendAfter"].is_string() {
        times.push(pod.created + skew);
    }
    // Nothing is evicted for what a pod leaves of its place, if it is of another size, began as a
    // borrower, or is on another node.
    let fellows = pod.reservation.iter().filter_map(|name| history.past_pods.get(name)).flatten();
    let was_elsewhere = |fellow: &Pod, gone: Time| {
        let waves = booking.waves.iter().filter(|wave| (wave.start..wave.end).contains(&gone));
        let named: Vec<_> = waves.filter(|wave| !wave.nodes.is_empty()).collect();
        !named.is_empty() && !named.iter().any(|wave| wave.has_node(fellow.node.as_ref()))
    };
    let unlike = fellows.filter(|(it, gone)| {
        it.requests != pod.requests || it.release["booked"] != true || was_elsewhere(it, *gone)
    });
    times.extend(unlike.filter(|(it, _)| it.node.is_some()).map(|(_, gone)| gone + skew));
    // Sums promise no node: it depends on where the scheduler puts the pods of other bookings, and
    // fellows of another size.
    if booking.risk() == Some("Unschedulable") && !history.capacity().names_nodes(booking.queue()) {
        let has_unlike_fellow = history
            .pods
            .values()
            .any(|other| other.reservation == pod.reservation && other.requests != pod.requests);
        let others = history
            .last_movements
            .iter()
            .filter(|(name, _)| has_unlike_fellow || Some(*name) != pod.reservation.as_ref());
        times.extend(others.map(|(_, time)| *time));
    }
    times.into_iter().max().unwrap()
}

/// A borrower that waits while some node has room for any of the gated pods, beside all that is
/// there and all that is booked within the lead time. Room may be saved up for a larger pod,
/// for one that states a run time and waits for others that did, or for a Job that borrows.
pub fn borrower_with_room<'a>(history: &'a History, clocks: &Clocks) -> Option<&'a Pod> {
    if history.jobs.values().any(|job| job.is_restartable() && !job.has_finished()) {
        return None;
    }
    let (capacity, pods) = (history.capacity(), history.pods.values());
    let (borrower, queue) = pods.clone().find_map(|pod| {
        let queue = pod.queue.as_ref()?;
        let may_borrow = capacity.queues.contains_key(queue) && capacity.follows_nodes(queue);
        (may_borrow && pod.is_gated && !pod.states_run_time).then_some((pod, queue))
    })?;
    let until = clocks.end() + capacity.lead_time(queue) + ON_TIME;
    let bookings = history.reservations.values().filter(|other| other.queue() == queue);
    // One whose own nodes cannot be cleared may have room kept for it on any other.
    if bookings.clone().any(|booking| booking.risk() == Some("StuckPods")) {
        return None;
    }
    let waves = bookings.flat_map(|booking| &booking.waves);
    let near: Vec<_> =
        waves.filter(|wave| wave.start <= until && wave.end >= *clocks.start()).collect();

    for (node, allocatable) in &capacity.nodes {
        let mut free = amounts(allocatable);
        // What has no node yet may come to this one.
        for pod in pods.clone().filter(|pod| !pod.is_gated) {
            if pod.node.as_ref().is_none_or(|own| own == node) {
                subtract(&mut free, &pod.requests, 1);
            }
        }
        for wave in &near {
            let elsewhere = wave.nodes.iter().filter(|(own, _)| own != node).map(|(_, pods)| pods);
            subtract(&mut free, &wave.pod, wave.count - elsewhere.sum::<i64>());
        }
        let timed = pods.clone().filter(|pod| pod.is_gated && pod.states_run_time);
        if let Some(largest) = timed.map(|pod| &pod.requests).max() {
            subtract(&mut free, largest, 1);
        }
        let fits = |pod: &Pod| {
            free.iter().all(|(resource, free)| pod.requests.get(resource).unwrap_or(&0) <= free)
        };
        if pods.clone().filter(|pod| pod.is_gated && !pod.states_run_time).all(fits) {
            return Some(borrower);
        }
    }
    None
}

fn subtract(free: &mut Amounts, pod: &Amounts, count: i64) {
    for (resource, amount) in pod {
        *free.entry(resource.clone()).or_default() -= amount * count;
    }
}

fn booking_of<'a>(history: &'a History, pod: &Pod) -> Option<&'a Reservation> {
    let reservation = history.reservations.get(pod.reservation.as_ref()?)?;
    let is_booked =
        (history.calm_since.is_some() || history.only_nodes_fail) && !reservation.waves.is_empty();
    (is_booked && history.capacity().follows_nodes(reservation.queue())).then_some(reservation)
}

/// The booking of `pod`, unless it is at risk or so near its end that its pods may be shut down.
fn promise_to<'a>(history: &'a History, pod: &Pod, clocks: &Clocks) -> Option<&'a Reservation> {
    let booking = booking_of(history, pod)?;
    let is_excused =
        booking.has_cause_for_risk || (history.only_nodes_fail && booking.risk().is_some());
    (has_lasting_room(history, pod, clocks) && !is_excused).then_some(booking)
}

fn has_lasting_room(history: &History, pod: &Pod, clocks: &Clocks) -> bool {
    booking_of(history, pod).filter(|_| pod.booked_since.is_some()).is_some_and(|booking| {
        let shutdown = clocks.end() + history.capacity().lead_time(booking.queue());
        has_room(history, booking, pod, &(*clocks.start()..=shutdown))
    })
}

/// Whether the same waves of `booking` hold `pod` and its fellows throughout `span`.
fn has_room(history: &History, booking: &Reservation, pod: &Pod, span: &Clocks) -> bool {
    let mut room = BTreeMap::<&Amounts, i64>::new();
    for wave in &booking.waves {
        if wave.start <= *span.start() && *span.end() < wave.end {
            *room.entry(&wave.pod).or_default() += wave.count;
        }
    }
    for fellow in history.pods.values().filter(|other| other.reservation == pod.reservation) {
        *room.entry(&fellow.requests).or_default() -= 1;
    }
    room.values().all(|left| *left >= 0)
}
