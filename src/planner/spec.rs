//! A Reservation's spec as the planner keeps it, in a third of the memory: as JSON, beside the few
//! fields that are asked for often.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    api::{ApplicationRef, ParsedReservation, ReservationSpec},
    engine::{Name, Seconds, Time, parse_duration},
    model::Labels,
};

#[derive(Debug, PartialEq)]
pub(super) struct Spec {
    json: Box<[u8]>,
    pub queue_name: Name,
    pub priority: Option<i32>,
    pub ttl_seconds_after_finished: Option<i32>,
    pub idle_timeout: Option<Seconds>,
    /// Of a series.
    pub until: Option<Time>,
    pub application: Option<Box<ApplicationRef>>,
    /// For each request that has one.
    pub node_selectors: BTreeMap<Name, Arc<Labels>>,
}

impl Spec {
    pub fn new(spec: &ReservationSpec) -> Arc<Self> {
        let choosy = spec.requests.iter().filter(|request| !request.node_selector.is_empty());
        Arc::new(Self {
            // Copied, because shrinking it would leave a hole beside each.
            json: serde_json::to_vec(spec).unwrap_or_default().as_slice().into(),
            queue_name: spec.queue_name.as_str().into(),
            priority: spec.priority,
            ttl_seconds_after_finished: spec.ttl_seconds_after_finished,
            idle_timeout: spec.idle_timeout.as_deref().and_then(parse_duration),
            until: spec.recurrence.as_ref().and_then(|series| Some(series.until?.0)),
            application: spec.application.clone().map(Box::new),
            node_selectors: choosy
                .map(|request| (request.name.as_str().into(), request.node_selector.clone().into()))
                .collect(),
        })
    }

    pub fn whole(&self) -> ReservationSpec {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }

    pub fn ask(&self) -> Option<ParsedReservation> {
        ParsedReservation::parse(&self.whole()).ok()
    }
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
            assert_eq!(Spec::new(&spec).whole(), spec);
        }
    }
}
