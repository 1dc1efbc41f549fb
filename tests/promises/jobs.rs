//! Promise 2, for Jobs that book themselves. A Job has one Reservation. It is resumed when its
//! booking starts, and sooner only if it is restartable. Then it is left alone for its duration.

use serde_json::Value;

use super::{
    booked_pods::ON_TIME,
    history::{Clocks, History, Job, Pod, Reservation, WATCH_DELAY},
    stored::{Time, is_deleting, is_gated, items, key, text, time},
};

/// Takes the next revision of a Job, and says what laycan did to it, if anything.
pub fn observe(
    history: &mut History,
    object: &Value,
    deleted: bool,
    clocks: &Clocks,
) -> Result<Option<&'static str>, String> {
    let uid = text(&object["metadata"]["uid"]);
    let mut job = history.jobs.remove(uid).unwrap_or_default();
    let (was_suspended, was_by_user) = (job.is_suspended(), job.is_suspended_by_user());
    let is_new = std::mem::replace(&mut job.object, object.clone()).is_null();
    let verdict = if job.is_suspended_by_user() && !job.is_suspended() {
        Err("its user's suspend was undone".into())
    } else if is_new
        || job.is_suspended() == was_suspended
        || job.is_suspended_by_user() != was_by_user
    {
        Ok(None)
    } else if was_suspended {
        check_resume(&job, *clocks.end()).map(Some)
    } else {
        check_stop(history, &mut job, clocks)
    };
    if !deleted {
        history.jobs.insert(uid.into(), job);
    }
    verdict.map_err(|problem: String| format!("Job {}: {problem}: {object}", key(object)))
}

/// `reservation` is the `namespace/name` of one that has just been stored.
pub fn observe_reservation(history: &mut History, reservation: &str) -> Result<(), String> {
    let new = &history.reservations[reservation];
    let Some(uid) = new.job_uid() else { return Ok(()) };
    if history.reservations.values().filter(|it| it.job_uid() == Some(uid)).count() > 1 {
        return Err("its Job is booked twice".into());
    }
    if let Some((job, span)) = history.jobs.get_mut(uid).zip(new.span()) {
        job.first_booked_start = job.first_booked_start.into_iter().chain([span.start]).min();
    }
    Ok(())
}

fn check_resume(job: &Job, latest: Time) -> Result<&'static str, String> {
    if !is_gated(&job.object["spec"]["template"]) {
        return Err("it was resumed with no gate".into());
    }
    match job.first_booked_start {
        Some(start) if start <= latest => Ok("Jobs started in their bookings"),
        Some(_) if job.is_restartable() => Ok("Jobs started to borrow"),
        _ => Err("it was resumed before its booking".into()),
    }
}

fn check_stop(
    history: &History,
    job: &mut Job,
    clocks: &Clocks,
) -> Result<Option<&'static str>, String> {
    let Some(booking) = booking_of(history, job) else { return Ok(None) };
    let Some(span) = booking.span() else { return Ok(None) };
    // While things fail, a watch may take any time to show an extension.
    let may_be_unseen = |extended: Time| {
        history.calm_since.is_none_or(|calm| *clocks.start() <= calm.max(extended) + WATCH_DELAY)
    };
    let earlier_ends = booking.earlier_ends.iter().filter(|(_, extended)| may_be_unseen(*extended));
    let end = earlier_ends.map(|(end, _)| *end).fold(span.end, Time::min);
    if *clocks.end() >= end - history.capacity().lead_time(booking.queue()) {
        job.ran_out_in = Some(booking.object["metadata"]["uid"].clone());
        return Ok(Some("Jobs stopped at their limit"));
    }
    // An order to stop a borrower may be on its way as the booking starts.
    if *clocks.start() < span.start + ON_TIME {
        return Ok(Some("Jobs stopped while borrowing"));
    }
    if history.calm_since.is_some() && is_promised_now(history, job, clocks) {
        return Err(format!("it was stopped inside its booking {}", booking.object));
    }
    Ok(None)
}

/// Once all is calm. To be called every second.
pub fn check_on_time(history: &mut History, clocks: &Clocks) -> Result<(), String> {
    let is_late = |job: &Job| {
        job.is_suspended()
            && is_promised_now(history, job, clocks)
            && booking_of(history, job)
                .is_some_and(|booking| released_pods(history, booking).next().is_none())
    };
    let late: Vec<_> = history.jobs.values().map(is_late).collect();
    for (job, is_late) in history.jobs.values_mut().zip(late) {
        job.late_since = is_late.then(|| job.late_since.unwrap_or(*clocks.end()));
        if job.late_since.is_some_and(|since| *clocks.end() > since + ON_TIME) {
            return Err(format!("a Job is not resumed on time: {}", job.object));
        }
    }
    Ok(())
}

/// Whether the rest of `reservation` may be freed, because its Job has no more use for it.
pub fn has_ended(history: &History, reservation: &Reservation, latest: Time) -> bool {
    let Some(uid) = reservation.job_uid() else { return false };
    let is_done = history.jobs.get(uid).is_none_or(|job| {
        job.has_finished()
            || job.has_run_out_in(reservation)
            || is_deleting(&reservation.object)
            || asks_for_other(job, reservation)
    });
    // Older pods are those of an earlier Reservation of the same name.
    let created = time(&reservation.object["metadata"]["creationTimestamp"]);
    // A release may cross with the end, and its pod is then evicted.
    let has_crossed = |pod: &Pod| pod.released_at.is_some_and(|at| latest <= at + 1);
    let has_pods =
        released_pods(history, reservation).any(|pod| pod.created >= created && !has_crossed(pod));
    // While things fail, a watch may lag by any time.
    is_done && (history.calm_since.is_none() || !has_pods)
}

/// A Job that has been forgotten, or a booking that its Job has left behind.
pub fn unfinished(history: &History, now: Time) -> Option<String> {
    let is_lost = |job: &&Job| {
        let is_at_rest =
            job.has_finished() || job.is_suspended_by_user() || job.ran_out_in.is_some();
        !is_at_rest && booking_of(history, job).is_none()
    };
    if let Some(job) = history.jobs.values().find(is_lost) {
        return Some(format!("a Job has no Reservation: {}", job.object));
    }
    let left = history.reservations.values().find(|reservation| {
        let is_unused = |uid| history.jobs.get(uid).is_none_or(Job::has_finished);
        reservation.job_uid().is_some_and(is_unused)
            && reservation.span().is_some_and(|span| span.end > now + 60)
    })?;
    Some(format!("a Job has ended, and its booking has not: {}", left.object))
}

fn booking_of<'a>(history: &'a History, job: &Job) -> Option<&'a Reservation> {
    let uid = job.object["metadata"]["uid"].as_str();
    history.reservations.values().find(|reservation| reservation.job_uid() == uid)
}

/// Whether it should be running, by every clock.
fn is_promised_now(history: &History, job: &Job, clocks: &Clocks) -> bool {
    let Some(booking) = booking_of(history, job) else { return false };
    let lasts = booking.span().is_some_and(|span| {
        let lead = history.capacity().lead_time(booking.queue());
        span.start <= *clocks.start() && *clocks.end() < span.end - lead
    });
    lasts
        && !booking.has_cause_for_risk
        && !is_deleting(&booking.object)
        && !job.has_finished()
        && !job.is_suspended_by_user()
        && !job.has_run_out_in(booking)
}

/// Since an edit that was refused.
fn asks_for_other(job: &Job, reservation: &Reservation) -> bool {
    let (metadata, booked) = (&job.object["metadata"], &reservation.booking["spec"]);
    let differs = |asked: &Value, booked: &Value| !asked.is_null() && asked != booked;
    let (annotations, pod) = (&metadata["annotations"], &job.object["spec"]["template"]["spec"]);
    let required =
        &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    // laycan adds the toleration of the pool's own taint.
    let tolerations = items(&pod["tolerations"]).count() + 1;
    metadata["labels"]["laycan.dev/book"] != booked["queueName"]
        || job.object["spec"]["parallelism"] != booked["requests"][0]["count"]
        || differs(&annotations["laycan.dev/earliest-start"], &booked["earliestStart"])
        || differs(&annotations["laycan.dev/deadline"], &booked["deadline"])
        || differs(&pod["nodeSelector"], &booked["requests"][0]["nodeSelector"])
        || differs(&required["nodeSelectorTerms"], &booked["requests"][0]["nodeSelectorTerms"])
        || tolerations < items(&booked["requests"][0]["tolerations"]).count()
}

fn released_pods<'a>(
    history: &'a History,
    reservation: &Reservation,
) -> impl Iterator<Item = &'a Pod> {
    let name = Some(key(&reservation.object));
    history.pods.values().filter(move |pod| pod.reservation == name && !pod.is_gated)
}
