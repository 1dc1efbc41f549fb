//! The gauges that describe the planner. They are read from a snapshot that is made for each scrape,
//! so they cost nothing between scrapes, and a deleted queue leaves no series behind.

use std::{fmt, sync::Arc, time::Duration};

use parking_lot::Mutex;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder},
    metrics::{MetricType, gauge::ConstGauge},
};
use tokio::time::timeout;

use super::handle::PlannerHandle;
use crate::{api::Phase, engine::Unit, planner::Counts};

/// Well inside the ten seconds that Prometheus gives a scrape.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub(crate) struct PlannerGauges {
    planner: PlannerHandle,
    snapshot: Arc<Mutex<Snapshot>>,
}

#[derive(Debug, Default)]
struct Snapshot {
    counts: Counts,
    is_current: bool,
}

impl PlannerGauges {
    pub fn new(planner: PlannerHandle) -> Self {
        Self { planner, snapshot: Arc::default() }
    }

    /// While the planner is busy or not synced, the last figures stand.
    pub async fn refresh(&self) {
        match timeout(REFRESH_TIMEOUT, self.planner.counts()).await {
            Ok(Some(counts)) => *self.snapshot.lock() = Snapshot { counts, is_current: true },
            Ok(None) | Err(_) => self.snapshot.lock().is_current = false,
        }
    }
}

impl Collector for PlannerGauges {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let snapshot = self.snapshot.lock();

        let leads = self.planner.current_term().is_some();
        let help = "1 on the replica that decides.";
        ConstGauge::new(i64::from(leads)).encode(gauge(&mut encoder, "laycan_leader", help)?)?;
        let help = "1 if the planner has listed everything and is not stuck";
        ConstGauge::new(i64::from(snapshot.is_current)).encode(gauge(
            &mut encoder,
            "laycan_planner_ready",
            help,
        )?)?;

        encode_reservations(&snapshot.counts, &mut encoder)?;
        encode_queues(&snapshot.counts, &mut encoder)
    }
}

fn encode_reservations(counts: &Counts, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
    use Phase::{Active, Admitted, Completed, Expired, Rejected, Waitlisted};
    let mut family = gauge(encoder, "laycan_reservations", "Reservations by phase")?;
    for phase in [Admitted, Active, Completed, Waitlisted, Rejected, Expired] {
        let count = counts.phases.get(&phase).copied().unwrap_or(0);
        ConstGauge::new(count as u64)
            .encode(family.encode_family(&[("phase", phase.to_string())])?)?;
    }
    let help = "Bookings that may not be honoured";
    ConstGauge::new(counts.at_risk as u64).encode(gauge(
        encoder,
        "laycan_reservations_at_risk",
        help,
    )?)?;
    let help = "1 for each Reservation whose stored booking cannot be read";
    let mut family = gauge(encoder, "laycan_unreadable_bookings", help)?;
    for booking in &counts.unreadable {
        let labels = [("namespace", &*booking.namespace), ("name", &*booking.name)];
        ConstGauge::new(1_u64).encode(family.encode_family(&labels)?)?;
    }
    Ok(())
}

fn encode_queues(counts: &Counts, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
    let help = "What is booked now, in cores, bytes or devices";
    let mut family = gauge(encoder, "laycan_queue_booked", help)?;
    for (queue, booked, guaranteed) in &counts.queues {
        for (resource, _) in guaranteed.iter() {
            encode_amount(&mut family, queue, resource, booked.get(resource) as f64)?;
        }
    }
    let help = "What is guaranteed now, in the same units";
    let mut family = gauge(encoder, "laycan_queue_guaranteed", help)?;
    for (queue, _, guaranteed) in &counts.queues {
        for (resource, amount) in guaranteed.iter() {
            encode_amount(&mut family, queue, resource, amount as f64)?;
        }
    }
    Ok(())
}

fn encode_amount(
    family: &mut MetricEncoder<'_>,
    queue: &str,
    resource: &str,
    amount: f64,
) -> fmt::Result {
    let scale = if Unit::of(resource) == Unit::Millicores { 1000.0 } else { 1.0 };
    let labels = [("queue", queue), ("resource", resource)];
    ConstGauge::new(amount / scale).encode(family.encode_family(&labels)?)
}

fn gauge<'a>(
    encoder: &'a mut DescriptorEncoder<'_>,
    name: &'a str,
    help: &str,
) -> Result<MetricEncoder<'a>, fmt::Error> {
    encoder.encode_descriptor(name, help, None, MetricType::Gauge)
}
