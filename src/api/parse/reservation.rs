//! A Reservation's spec, checked and in engine types.

use jiff::civil;

use super::{
    FieldError, amounts, count, duration, memory_warning,
    pool::{check_label_keys, check_tolerations},
    time_zone,
};
use crate::{
    api::{
        self, OnConflict, Request, RequestPolicy, ReservationSpec, TimePreference, Timestamp,
        limits,
    },
    engine::{
        ALWAYS, Arrangement, Demand, NEVER, PodSet, Preference, Recurrence, Span, Window,
        format_duration,
    },
};

/// What a Reservation asks for.
#[derive(Clone, Debug)]
pub(crate) struct ParsedReservation {
    pub demand: Demand,
    pub timing: Timing,
    pub warning: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Timing {
    Once(Window),
    Series { recurrence: Box<Recurrence>, skip_conflicts: bool },
}

impl ParsedReservation {
    pub fn parse(spec: &ReservationSpec) -> Result<Self, FieldError> {
        if !(1..=limits::REQUESTS).contains(&spec.requests.len()) {
            let problem = format!("must list from 1 to {} requests", limits::REQUESTS);
            return Err(FieldError::new("spec.requests", problem));
        }
        let mut pod_sets = Vec::<PodSet>::with_capacity(spec.requests.len());
        let mut warning = None;
        for (index, request) in spec.requests.iter().enumerate() {
            let field = format!("spec.requests[{index}]");
            if pod_sets.iter().any(|pod_set| *pod_set.name == request.name) {
                return Err(FieldError::quoting(field + ".name", &request.name, "is used twice"));
            }
            pod_sets.push(pod_set(&field, request)?);
            check_tolerations(&format!("{field}.tolerations"), &request.tolerations)?;
            warning =
                warning.or_else(|| memory_warning(&(field + ".resources"), &request.resources));
        }
        check_label_keys("spec.colocateBy", spec.colocate_by.as_deref().unwrap_or_default())?;
        if let Some(timeout) = &spec.idle_timeout {
            duration("spec.idleTimeout", timeout)?;
        }
        if let Some(ahead) = &spec.remind_before {
            duration("spec.remindBefore", ahead)?;
        }
        let demand = Demand {
            pod_sets,
            arrangement: match spec.request_policy {
                None | Some(RequestPolicy::Together) => Arrangement::Together,
                Some(RequestPolicy::Independent) => Arrangement::Independent,
                Some(RequestPolicy::Any) => Arrangement::Any,
                Some(RequestPolicy::Ordered) => Arrangement::Ordered,
                Some(RequestPolicy::OrderedNoGap) => Arrangement::OrderedNoGap,
            },
            preference: match spec.time_preference {
                None | Some(TimePreference::Earliest) => Preference::Earliest,
                Some(TimePreference::Latest) => Preference::Latest,
            },
        };
        let timing = match &spec.recurrence {
            Some(recurrence) => series(spec, recurrence)?,
            None => Timing::Once(window(spec, &demand)?),
        };
        Ok(Self { demand, timing, warning })
    }

    pub fn recurrence(&self) -> Option<&Recurrence> {
        match &self.timing {
            Timing::Series { recurrence, .. } => Some(recurrence),
            Timing::Once(_) => None,
        }
    }

    /// Whether laycan chose its time, and so may choose another.
    pub fn is_flexible(&self) -> bool {
        match &self.timing {
            Timing::Once(window) => !window.pinned,
            Timing::Series { recurrence, .. } => recurrence.is_flexible(),
        }
    }
}

fn pod_set(field: &str, request: &Request) -> Result<PodSet, FieldError> {
    let resources = format!("{field}.resources");
    let pod = amounts(&resources, &request.resources)?;
    let pods = count(&format!("{field}.count"), request.count.unwrap_or(1))?;
    let gang_size =
        request.gang_size.map_or(Ok(pods), |size| count(&format!("{field}.gangSize"), size))?;
    if pod.is_zero() {
        return Err(FieldError::new(resources, "asks for nothing"));
    }
    if pod.times(pods).is_none() {
        return Err(FieldError::new(
            resources,
            format!("times a count of {pods} is too large: past 2^63-1"),
        ));
    }
    if pods % gang_size != 0 {
        return Err(FieldError::new(
            format!("{field}.gangSize"),
            format!("must divide the count of {pods}"),
        ));
    }
    Ok(PodSet {
        name: request.name.as_str().into(),
        duration: duration(&format!("{field}.duration"), &request.duration)?,
        gangs: pods / gang_size,
        gang_size,
        pod,
    })
}

fn window(spec: &ReservationSpec, demand: &Demand) -> Result<Window, FieldError> {
    if let Some(start) = spec.start {
        return Ok(Window::pinned(start.0, NEVER));
    }
    let from = spec.earliest_start.map_or(ALWAYS.start, |time| time.0);
    let until = spec.deadline.map_or(NEVER, |time| time.0);
    if until - from < demand.shortest() {
        let needed = format_duration(demand.shortest());
        let problem =
            format!("must be at least {needed} after spec.earliestStart, for the requests to fit");
        return Err(FieldError::new("spec.deadline", problem));
    }
    Ok(Window::free(from, until))
}

fn series(spec: &ReservationSpec, series: &api::Recurrence) -> Result<Timing, FieldError> {
    let zone = time_zone("spec.recurrence.timeZone", series.time_zone.as_deref())?;
    let finish_by = series.finish_by.as_deref().map(|text| {
        civil::Time::strptime("%H:%M", text).map_err(|_| {
            FieldError::quoting(
                "spec.recurrence.finishBy",
                text,
                "is not a time of day, like \"06:00\"",
            )
        })
    });
    let period = Span::new(
        spec.earliest_start.map_or(ALWAYS.start, |time| time.0),
        series.until.map_or(NEVER, |time| time.0),
    );
    let recurrence = Recurrence::new(&series.schedule, zone, finish_by.transpose()?, period);
    let mut recurrence = recurrence.map_err(|cause| {
        let problem =
            format!("is not a schedule of five cron fields, like \"0 22 * * 1-5\": {cause}");
        FieldError::quoting("spec.recurrence.schedule", &series.schedule, problem)
    })?;
    for (index, time) in series.except.iter().enumerate() {
        recurrence.leave_out(time.0).map_err(|next| {
            let hint =
                next.map(|next| format!("; the next is {}", Timestamp(next))).unwrap_or_default();
            let problem = format!("is not a tick of the schedule{hint}");
            FieldError::quoting(
                format!("spec.recurrence.except[{index}]"),
                &time.to_string(),
                problem,
            )
        })?;
    }
    let skip_conflicts = series.on_conflict == Some(OnConflict::Skip);
    Ok(Timing::Series { recurrence: Box::new(recurrence), skip_conflicts })
}
