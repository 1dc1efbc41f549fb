//! A Reservation's spec in a third of the memory: as JSON, beside the fields that are read often.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    api::{ApplicationRef, AtEnd, FieldError, ParsedReservation, Request, ReservationSpec, limits},
    engine::{
        ALWAYS, Account, Name, QueueName, Recurrence, Rounding, Seconds, Time, Unit, parse_duration,
    },
    model::SchedulingConstraints,
};

#[derive(Debug)]
pub struct PackedSpec {
    json: Box<[u8]>,
    pub queue_name: QueueName,
    pub priority: Option<i32>,
    pub ttl_seconds_after_finished: Option<i32>,
    pub idle_timeout: Option<Seconds>,
    pub remind_before: Option<Seconds>,
    pub release_from: Option<Time>,
    /// Set if it has `startEarly`: its `earliestStart`, or else the beginning of time.
    pub starts_early_from: Option<Time>,
    pub stops_at_end: bool,
    /// Set if the spec is a valid series.
    pub recurrence: Option<Box<Recurrence>>,
    pub application: Option<Box<ApplicationRef>>,
    /// For each request that selects nodes or tolerates taints.
    pub constraints: BTreeMap<Name, Arc<SchedulingConstraints>>,
    pub colocate_by: Option<Box<[String]>>,
    pub requests_without_devices: Box<[Name]>,
    /// In any one request.
    most_resources: usize,
}

impl PartialEq for PackedSpec {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

impl PackedSpec {
    pub fn new(spec: &ReservationSpec) -> Arc<Self> {
        #[expect(clippy::expect_used, reason = "a spec has only strings for keys")]
        let json = serde_json::to_vec(spec).expect("a spec can be serialized");
        let series = spec.recurrence.as_ref().and_then(|_| ParsedReservation::parse(spec).ok());
        let mut constraints = BTreeMap::new();
        for request in spec
            .requests
            .iter()
            .filter(|it| it.selecting_field().is_some() || !it.tolerations.is_empty())
        {
            let of_request = SchedulingConstraints::for_request(request);
            constraints.insert(request.name.as_str().into(), Arc::new(of_request));
        }
        let without_devices = spec.requests.iter().filter(|request| !asks_for_a_device(request));
        let starts_early = spec.start_early == Some(true) && spec.recurrence.is_none();
        Arc::new(Self {
            // Copied, because shrinking the buffer would leave a hole in the heap beside each.
            json: json.as_slice().into(),
            queue_name: spec.queue_name.as_str().into(),
            priority: spec.priority,
            ttl_seconds_after_finished: spec.ttl_seconds_after_finished,
            idle_timeout: spec.idle_timeout.as_deref().and_then(parse_duration),
            remind_before: spec.remind_before.as_deref().and_then(parse_duration),
            release_from: spec.release_from.map(|time| time.0),
            starts_early_from: starts_early
                .then(|| spec.earliest_start.map_or(ALWAYS.start, |time| time.0)),
            stops_at_end: spec.at_end == Some(AtEnd::Stop),
            recurrence: series.and_then(|series| series.recurrence().cloned()).map(Box::new),
            application: spec.application.clone().map(Box::new),
            constraints,
            colocate_by: spec.colocate_by.as_deref().map(Box::from),
            most_resources: spec.requests.iter().map(|it| it.resources.len()).max().unwrap_or(0),
            requests_without_devices: without_devices.map(|it| it.name.as_str().into()).collect(),
        })
    }

    /// How many times each of its waves counts for `maxWavesPerNamespace`, when charged to `accounts`.
    pub fn wave_weight(&self, accounts: &[Account]) -> usize {
        let timelines = self.most_resources
            * accounts.iter().map(Account::timelines_per_resource).sum::<usize>();
        (timelines / limits::TIMELINES_PER_WAVE).max(1)
    }

    /// Parses the JSON, so it is not cheap.
    #[expect(clippy::expect_used, reason = "`new` wrote this JSON from a spec")]
    pub fn decode(&self) -> ReservationSpec {
        serde_json::from_slice(&self.json).expect("a serialized spec can be read")
    }

    pub fn parse(&self) -> Result<ParsedReservation, FieldError> {
        ParsedReservation::parse(&self.decode())
    }
}

fn asks_for_a_device(request: &Request) -> bool {
    request.resources.iter().any(|(name, quantity)| {
        Unit::of(name) == Unit::Devices
            && Unit::Devices.parse(&quantity.0, Rounding::Up).is_ok_and(|it| it > 0)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nothing_is_lost_even_at_the_ends_of_time() {
        for time in ["0000-01-01T00:00:00+23:59", "1969-12-31T23:59:59.5Z", "9999-12-31T23:59:59Z"]
        {
            let request = json!({
                "name": "é\"", "resources": {"cpu": 0.5}, "duration": "1h", "count": 4, "gangSize": 2,
                "nodeSelector": {"zone": "a"},
            });
            let spec = json!({
                "queueName": "q", "start": time, "deadline": time, "requests": [request], "priority": -1,
                "recurrence": {"schedule": "@daily", "until": time}, "idleTimeout": "1m",
                "application": {"spark": {"name": "etl"}},
            });
            let spec: ReservationSpec = serde_json::from_value(spec).unwrap();
            assert_eq!(PackedSpec::new(&spec).decode(), spec);
        }
    }
}
