//! Which lists and watches fail, and which objects cannot be read.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use parking_lot::Mutex;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
};
use tokio::time::Instant;

use crate::engine::Name;

/// Of one resource, so that tenants cannot multiply the series without end. The log names them all.
pub(crate) const MAX_UNREADABLE_SERIES: usize = 100;

/// By the plural name of each resource.
#[derive(Clone, Debug, Default)]
pub(crate) struct WatchHealth(Arc<Mutex<BTreeMap<String, ResourceHealth>>>);

#[derive(Debug, Default)]
pub(super) struct ResourceHealth {
    /// The operator does its main work without it.
    pub is_optional: bool,
    pub list_failing_since: Option<Instant>,
    pub errors: u64,
    /// By the key of the watch.
    pub unreadable: BTreeMap<Name, ObjectName>,
}

#[derive(Debug)]
pub(super) struct ObjectName {
    pub namespace: String,
    pub name: String,
}

impl WatchHealth {
    /// The resources that the operator needs, and whose list has kept failing for at least `time`.
    pub fn lists_failing_for(&self, time: Duration) -> Vec<String> {
        let resources = self.0.lock();
        let failing = resources.iter().filter(|(_, health)| {
            !health.is_optional && health.list_failing_since.is_some_and(|at| at.elapsed() >= time)
        });
        failing.map(|(resource, _)| resource.clone()).collect()
    }

    pub(super) fn update(&self, resource: &str, change: impl FnOnce(&mut ResourceHealth)) {
        change(self.0.lock().entry(resource.to_owned()).or_default());
    }
}

impl Collector for WatchHealth {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let resources = self.0.lock();

        let help = "For how long a list has kept failing, or 0";
        let mut family = encoder.encode_descriptor(
            "laycan_list_failing_seconds",
            help,
            None,
            MetricType::Gauge,
        )?;
        for (resource, health) in resources.iter() {
            let seconds = health.list_failing_since.map_or(0.0, |at| at.elapsed().as_secs_f64());
            ConstGauge::new(seconds).encode(family.encode_family(&[("resource", &**resource)])?)?;
        }

        let help = "Lists and watches that failed";
        let mut family =
            encoder.encode_descriptor("laycan_watch_errors", help, None, MetricType::Counter)?;
        for (resource, health) in resources.iter() {
            ConstCounter::new(health.errors)
                .encode(family.encode_family(&[("resource", &**resource)])?)?;
        }

        let help = "1 for each object whose latest version cannot be read";
        let mut family = encoder.encode_descriptor(
            "laycan_unreadable_objects",
            help,
            None,
            MetricType::Gauge,
        )?;
        for (resource, health) in resources.iter() {
            for object in health.unreadable.values().take(MAX_UNREADABLE_SERIES) {
                let labels = [
                    ("resource", &**resource),
                    ("namespace", &*object.namespace),
                    ("name", &*object.name),
                ];
                ConstGauge::new(1_i64).encode(family.encode_family(&labels)?)?;
            }
        }
        Ok(())
    }
}
