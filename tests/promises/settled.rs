//! What must hold once the operator has had time to catch up.

use serde_json::Value;

use super::{
    capacity::{Account, excess},
    history::{History, Pod, Reservation},
    lost_time::has_shrunk,
    overcommit::{Loads, charge, loads},
    stored::{Time, Wave, amounts, items, seconds, text, time},
};

/// For how long a status may trail the clock and still count as current.
const GRACE: Time = 10;
/// The workload's window of sharing, and the record that may reach into it.
const SHARING_MEMORY: Time = 5 * 60 + 60;

/// The first thing that is left to do at `now`.
pub fn unfinished(history: &History, now: Time) -> Option<String> {
    if let Some(excess) = unannounced_shortage(history, now) {
        return Some(format!("a shortage is not announced: {excess}"));
    }
    history.reservations.iter().find_map(|(name, reservation)| {
        let problem = stale_status(history, reservation, now)?;
        Some(format!("{name} {problem}: {}", reservation.object))
    })
}

/// An unreadable booking whose status does not say so.
pub fn unreported(history: &History) -> Option<String> {
    let (name, _) = history.reservations.iter().find(|(_, reservation)| {
        // One that is over is at no risk, and says so only as its reason.
        let says_so = reservation.risk() == Some("UnreadableBooking")
            || reservation.object["status"]["reason"] == "UnreadableBooking";
        reservation.is_unreadable && !says_so
    })?;
    Some(format!("{name} is unreadable, and does not say so"))
}

fn unannounced_shortage(history: &History, now: Time) -> Option<String> {
    let capacity = history.capacity();
    let safe = history.reservations.values().filter(|reservation| reservation.risk().is_none());
    loads(capacity, safe).iter().find_map(|((account, resource), load)| {
        // A smaller share only blocks new bookings.
        let is_physical = match account {
            Account::Queue(queue) => capacity.root(queue) == queue,
            Account::Tenant { .. } => false,
            // A booking stays with its pods.
            Account::Node(node) => {
                let is_booked_there =
                    |pod: &Pod| pod.reservation.is_some() && pod.node.as_ref() == Some(node);
                !(history.cordoned.contains(node) && history.pods.values().any(is_booked_there))
            }
        };
        if !is_physical {
            return None;
        }
        excess(std::slice::from_ref(capacity), account, resource, load, now)
    })
}

fn stale_status(history: &History, reservation: &Reservation, now: Time) -> Option<&'static str> {
    let Reservation { object, waves, booking, .. } = reservation;
    let phase = text(&object["status"]["phase"]);
    let is_running = |wave: &Wave| wave.start + GRACE < now && now + GRACE < wave.end;
    let is_over = !waves.is_empty() && waves.iter().all(|wave| wave.end + GRACE < now);
    if object["status"]["observedGeneration"] != object["metadata"]["generation"] {
        Some("has no answer")
    } else if waves.iter().any(is_running) && phase != "Active" {
        Some("should be Active")
    } else if is_over && booking["bookedThrough"].is_null() && phase != "Completed" {
        Some("should be Completed")
    } else if reservation.risk() == Some("UnreadableBooking") && !reservation.is_unreadable {
        Some("is readable again, and does not say so")
    } else if reservation.announced_since.is_some() && !has_shrunk(history, reservation) {
        Some("is still at risk with no shortage")
    } else if waits_although_it_fits(history, reservation, now) {
        Some("waits although it fits")
    } else {
        None
    }
}

/// Judges only the plainest requests: one gang at one time, refused for want of room.
fn waits_although_it_fits(history: &History, reservation: &Reservation, now: Time) -> bool {
    let (spec, status) = (&reservation.object["spec"], &reservation.object["status"]);
    let [request] = items(&spec["requests"]).collect::<Vec<&Value>>()[..] else {
        return false;
    };
    let lacks_room = status["reason"] == "Overcommit" || status["reason"] == "SharingLimit";
    if !lacks_room || !status["booking"].is_null() || spec["start"].is_null() {
        return false;
    }
    let start = time(&spec["start"]);
    let deleted = history.last_deletions.get(reservation.namespace());
    let may_count_deleted = status["reason"] == "SharingLimit"
        && deleted.is_some_and(|time| start < time + SHARING_MEMORY);
    if start < now || may_count_deleted {
        return false;
    }
    let wave = Wave {
        request: String::new(),
        began: start,
        start,
        end: start + seconds(text(&request["duration"])),
        count: request["count"].as_i64().unwrap(),
        pod: amounts(&request["resources"]),
        nodes: Vec::new(),
    };
    let capacity = history.capacity();
    let (mut own, mut all) = (Loads::new(), loads(capacity, history.reservations.values()));
    for loads in [&mut own, &mut all] {
        charge(loads, capacity, text(&spec["queueName"]), reservation.namespace(), &wave);
    }
    own.keys().all(|key @ (account, resource)| {
        excess(std::slice::from_ref(capacity), account, resource, &all[key], 0).is_none()
    })
}
