//! Promise 2: a yes is for all that was asked, and stays a yes.
//!
//! A booking loses time only by its owner's edit, by the end of the application that runs in that
//! occurrence or of its Job, by an early start, by its idle rule, or after two minutes of an announcement that it may be revoked.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    history::{History, Pod, Reservation, WATCH_DELAY},
    jobs,
    promised_start::is_early_start,
    stored::{
        Load, Time, amounts, canonical, items, key, last_tick, seconds, text, time, timestamp,
    },
};

const NOTICE: Time = 120;
/// After the Lease is deleted: its duration.
pub const TWO_LEADERS_FOR: Time = 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Admitted,
    Edited,
    LostNothing,
    StartedEarly,
    ApplicationEnded,
    JobEnded,
    Idle,
    GaveWay,
}

/// Says how `new` came to have another booking than `old`.
pub fn check(
    history: &History,
    old: Option<&Reservation>,
    new: &Reservation,
    latest: Time,
) -> Result<Change, String> {
    let Some(old) = old.filter(|old| !old.booking.is_null()) else {
        check_first_yes(new, latest)?;
        return Ok(Change::Admitted);
    };
    let (before, after) = (&old.booking["spec"], &new.booking["spec"]);
    let is_series = before["recurrence"].is_object();
    if !is_series && let Some(at) = losses(old, new, 0, old.stored_since).first() {
        return Err(format!("it lost time already used, at {}", timestamp(*at)));
    }
    if !after.is_null() && after != before {
        check_spec(new)?;
        if what_it_books(after) != what_it_books(before) {
            return Ok(Change::Edited);
        }
    }
    if is_early_start(old, new, latest) {
        return Ok(Change::StartedEarly);
    }
    // A series sheds the occurrences that are over.
    let from = if is_series { latest } else { 0 };
    let mut change = Change::LostNothing;
    for at in losses(old, new, from, Time::MAX) {
        change = if has_shrunk(history, old)
            && old.announced_since.is_some_and(|since| since + NOTICE <= latest)
        {
            Change::GaveWay
        } else if has_application_ended(history, old, at) {
            Change::ApplicationEnded
        } else if jobs::has_ended(history, old, latest) {
            Change::JobEnded
        } else if was_idle(history, old, at, latest) {
            Change::Idle
        } else {
            let circumstance = match (old.risk(), &before["application"]) {
                (Some(reason), _) => format!("two minutes' notice, being at risk for {reason}"),
                (None, Value::Null) => "notice".into(),
                (None, _) => "notice or an end of its application in that occurrence".into(),
            };
            return Err(format!("it lost what it had at {} without {circumstance}", timestamp(at)));
        };
    }
    Ok(change)
}

/// A booking is `AtRisk` only for something that has happened.
pub fn check_risk(history: &History, new: &Reservation) -> Result<(), String> {
    // A leader that has yet to learn of its successor counts the bookings of both.
    let had_two_leaders =
        |since| history.lease_deleted_at.is_some_and(|at| since <= at + TWO_LEADERS_FOR);
    if new.announced_since.is_some_and(|since| !had_two_leaders(since)) && !has_shrunk(history, new)
    {
        return Err("at risk with no shortage".into());
    }
    if new.risk() == Some("UnreadableBooking") && !new.was_ever_unreadable {
        return Err("a booking that laycan wrote is unreadable to it".into());
    }
    Ok(())
}

pub fn has_shrunk(history: &History, booked: &Reservation) -> bool {
    history.shrunk_roots.contains(history.capacity().root(booked.queue()))
}

/// The workload never deletes a Reservation that has a time to live, so that was the operator.
pub fn check_deletion(old: &Reservation, latest: Time) -> Result<(), String> {
    let has_time_to_live = old.object["spec"]["ttlSecondsAfterFinished"].is_number();
    if has_time_to_live && old.waves.iter().any(|wave| wave.end > latest) {
        return Err("deleted before its end".into());
    }
    Ok(())
}

fn check_spec(new: &Reservation) -> Result<(), String> {
    if canonical(&new.booking["spec"]) != canonical(&new.object["spec"]) {
        return Err("it is booked for a spec that nobody asked for".into());
    }
    Ok(())
}

/// A first yes to a one-off is for all that was asked, inside its window.
fn check_first_yes(new: &Reservation, latest: Time) -> Result<(), String> {
    check_spec(new)?;
    let spec = &new.object["spec"];
    let bound = |field: &str| spec.get(field).map(time);
    if spec["recurrence"].is_object() || bound("start").is_some_and(|start| start <= latest) {
        return Ok(());
    }
    let window = bound("start").or(bound("earliestStart")).unwrap_or(0)
        ..=bound("deadline").unwrap_or(Time::MAX);
    let is_served = |request: &&Value| {
        let waves = new.waves.iter().filter(|wave| request["name"] == wave.request);
        let full = waves.filter(|wave| {
            wave.end - wave.start == seconds(text(&request["duration"]))
                && wave.pod == amounts(&request["resources"])
                && window.contains(&wave.start)
                && window.contains(&wave.end)
        });
        request["count"] == full.map(|wave| wave.count).sum::<i64>()
    };
    let requests = items(&spec["requests"]);
    let wanted = if spec["requestPolicy"] == "Any" { 1 } else { requests.clone().count() };
    if requests.filter(is_served).count() != wanted {
        return Err("it is not booked for what it asked".into());
    }
    Ok(())
}

/// `spec` without the fields whose edit moves nothing.
fn what_it_books(spec: &Value) -> Value {
    let mut spec = spec.clone();
    for field in
        ["priority", "application", "ttlSecondsAfterFinished", "idleTimeout", "startEarly", "atEnd"]
    {
        spec[field] = Value::Null;
    }
    spec
}

/// The first instant of each stretch in `from..until` in which `new` has less than `old`.
fn losses(old: &Reservation, new: &Reservation, from: Time, until: Time) -> Vec<Time> {
    let mut gains = BTreeMap::<&str, Load>::new();
    for (reservation, sign) in [(old, -1), (new, 1)] {
        for wave in &reservation.waves {
            for (resource, amount) in &wave.pod {
                let (start, end) = (wave.start.max(from), wave.end.min(until));
                gains.entry(resource).or_default().add(start, end, sign * amount * wave.count);
            }
        }
    }
    gains.values().flat_map(|gain| gain.changes().filter(|at| gain.at(*at) < 0)).collect()
}

/// The start of the occurrence that `at` is in. A one-off is one occurrence.
fn occurrence_start(reservation: &Reservation, at: Time) -> Time {
    let waves = reservation.waves.iter();
    let Some(schedule) = reservation.booking["spec"]["recurrence"]["schedule"].as_str() else {
        return waves.map(|wave| wave.began).min().unwrap();
    };
    // One that was under way at an edit began by the earlier schedule.
    let under_way = waves.filter(|wave| (wave.start..wave.end).contains(&at));
    last_tick(schedule, under_way.map(|wave| wave.began).fold(at, Time::min))
}

fn has_application_ended(history: &History, reservation: &Reservation, at: Time) -> bool {
    let spec = &reservation.booking["spec"];
    let Some(name) = spec["application"]["spark"]["name"].as_str() else {
        return false;
    };
    let counts_from = if spec["recurrence"].is_object() {
        occurrence_start(reservation, at)
    } else {
        time(&reservation.object["metadata"]["creationTimestamp"])
    };
    let end = history.application_ends.get(&format!("{}/{name}", reservation.namespace()));
    end.is_some_and(|end| *end >= counts_from)
}

/// For its `idleTimeout`, or for its `releaseAfter` if the time that was announced for that has come.
fn was_idle(history: &History, reservation: &Reservation, at: Time, latest: Time) -> bool {
    let (booking, announced) =
        (&reservation.booking, reservation.object["status"].get("releaseAt"));
    let was_without = |limit: &str, counts: &dyn Fn(&Pod) -> bool| {
        was_without_pods(history, reservation, counts, seconds(limit), at, latest)
    };
    let timeout = booking["spec"]["idleTimeout"].as_str();
    let release_after = booking["idle"]["releaseAfter"]
        .as_str()
        .filter(|_| announced.is_some_and(|it| time(it) <= latest));
    timeout.is_some_and(|limit| was_without(limit, &|_| true))
        || release_after.is_some_and(|limit| was_without(limit, &|pod| ever_fits(pod, reservation)))
}

/// One that does not can only borrow, and so holds none of the booking's devices.
fn ever_fits(pod: &Pod, reservation: &Reservation) -> bool {
    reservation.waves.iter().any(|first| {
        let waves =
            reservation.waves.iter().filter(|wave| (wave.start..wave.end).contains(&first.start));
        first.pod.keys().all(|resource| {
            let booked =
                waves.clone().filter_map(|wave| Some(wave.pod.get(resource)? * wave.count));
            pod.requests.get(resource).is_none_or(|asked| *asked <= booked.sum())
        })
    })
}

/// Whether the occurrence has been under way for `timeout` with no pod that `counts`, and that the
/// operator must have known of.
fn was_without_pods(
    history: &History,
    reservation: &Reservation,
    counts: &dyn Fn(&Pod) -> bool,
    timeout: Time,
    at: Time,
    latest: Time,
) -> bool {
    let name = key(&reservation.object);
    let present = history.pods.values().filter(|pod| pod.reservation.as_ref() == Some(&name));
    let past = history.past_pods.get(&name).into_iter().flatten();
    let all = present.map(|pod| (pod, latest)).chain(past.map(|(pod, gone)| (pod, *gone)));
    // The pods of an earlier Reservation of the same name are not adopted.
    let uid = &reservation.object["metadata"]["uid"];
    let own = all.filter(|(pod, _)| pod.release.is_null() || pod.release["reservationUid"] == *uid);
    let own = own.filter(|(pod, _)| counts(pod));
    let mut lives: Vec<_> = own.map(|(pod, gone)| pod.created..=gone).collect();
    lives.sort_by_key(|life| *life.start());

    let mut unused_since = occurrence_start(reservation, at);
    // While things fail, a watch may lag by any time.
    if let Some(calm_since) = history.calm_since {
        for life in lives {
            let known_from = calm_since.max(*life.start()) + WATCH_DELAY;
            if known_from.min(latest) >= unused_since + timeout {
                return true;
            }
            unused_since = unused_since.max(*life.end() - WATCH_DELAY);
        }
    }
    latest >= unused_since + timeout
}
