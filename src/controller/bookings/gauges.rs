//! The gauges that describe the planner. They are read from a snapshot that is made on a scrape,
//! so they cost nothing between scrapes, and a deleted queue leaves no series behind.

use std::{fmt, sync::Arc, time::Duration};

use parking_lot::Mutex;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder},
    metrics::{MetricType, gauge::ConstGauge},
};
use tokio::time::{Instant, timeout};

use super::handle::PlannerHandle;
use crate::{
    api::Phase,
    controller::client::MAX_UNREADABLE_SERIES,
    engine::{Resources, Unit},
    planner::{Counts, QueueCounts},
};

/// Well inside the ten seconds that Prometheus gives a scrape.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(2);
/// Anyone may scrape, and admissions wait while the planner counts.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(crate) struct PlannerGauges {
    planner: PlannerHandle,
    snapshot: Arc<Mutex<Snapshot>>,
    next_refresh: Arc<Mutex<Instant>>,
}

#[derive(Debug, Default)]
struct Snapshot {
    counts: Counts,
    is_current: bool,
}

impl PlannerGauges {
    pub fn new(planner: PlannerHandle) -> Self {
        Self {
            planner,
            snapshot: Arc::default(),
            next_refresh: Arc::new(Mutex::new(Instant::now())),
        }
    }

    /// While the planner is busy or not synced, the last figures stand.
    pub async fn refresh(&self) {
        {
            let mut next_refresh = self.next_refresh.lock();
            if Instant::now() < *next_refresh {
                return;
            }
            *next_refresh = Instant::now() + REFRESH_INTERVAL;
        }
        match timeout(REFRESH_TIMEOUT, self.planner.counts()).await {
            Ok(Some(counts)) => *self.snapshot.lock() = Snapshot { counts, is_current: true },
            Ok(None) => {
                self.snapshot.lock().is_current = false;
                // Nothing was counted, so the next scrape may ask again.
                *self.next_refresh.lock() = Instant::now();
            }
            Err(_) => self.snapshot.lock().is_current = false,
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
    for booking in counts.unreadable.iter().take(MAX_UNREADABLE_SERIES) {
        let labels = [("namespace", &*booking.namespace), ("name", &*booking.name)];
        ConstGauge::new(1_u64).encode(family.encode_family(&labels)?)?;
    }
    Ok(())
}

fn encode_queues(counts: &Counts, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
    type Figure = fn(&QueueCounts) -> Option<Resources>;
    let figures: [(&str, &str, Figure); 5] = [
        ("laycan_queue_booked", "What is booked now, in cores, bytes or devices", |it| {
            Some(it.booked.clone())
        }),
        ("laycan_queue_guaranteed", "What is guaranteed now, in the same units", |it| {
            Some(it.guaranteed.clone())
        }),
        ("laycan_queue_used", "How much of what is booked pods hold; from the leader", |it| {
            Some(it.used_and_borrowed.as_ref()?.0.clone())
        }),
        (
            "laycan_queue_idle",
            "How much of what is booked its own pods do not hold; from the leader",
            |it| Some(it.booked.less(&it.used_and_borrowed.as_ref()?.0)),
        ),
        ("laycan_queue_borrowed", "What pods hold outside any booking; from the leader", |it| {
            Some(it.used_and_borrowed.as_ref()?.1.clone())
        }),
    ];
    for (name, help, figure) in figures {
        let mut family = gauge(encoder, name, help)?;
        for queue in &counts.queues {
            let Some(amounts) = figure(queue) else { continue };
            for (resource, _) in queue.guaranteed.iter() {
                encode_amount(&mut family, &queue.name, resource, amounts.get(resource) as f64)?;
            }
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

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use prometheus_client::{encoding::text::encode, registry::Registry};
    use tokio::{sync::watch, time::advance};

    use super::*;
    use crate::{
        controller::bookings::message::{self, Inbox},
        planner::UnreadableBooking,
    };

    fn gauges() -> (PlannerGauges, Inbox) {
        let (sender, inbox) = message::channel();
        let planner = PlannerHandle {
            sender,
            has_synced: watch::channel(true).1,
            term: watch::channel(None).1,
            leading: watch::channel(false).1,
        };
        (PlannerGauges::new(planner), inbox)
    }

    #[tokio::test(start_paused = true)]
    async fn scrapes_ask_the_planner_once_a_second() {
        let (gauges, inbox) = gauges();
        for asked in 1..=2 {
            // Scrapers that hang up before the answer count too.
            let scrapes = join_all((0..50).map(|_| gauges.refresh()));
            assert!(timeout(REFRESH_INTERVAL / 2, scrapes).await.is_err());
            gauges.refresh().await;
            assert_eq!(inbox.len(), asked);
            advance(REFRESH_INTERVAL).await;
        }
    }

    #[test]
    fn unreadable_bookings_have_a_limited_number_of_series() {
        let (gauges, _) = gauges();
        let booking = |number: usize| UnreadableBooking {
            namespace: "ml".into(),
            name: number.to_string().into(),
            problem: "odd".into(),
            keeps_its_room: true,
        };
        gauges.snapshot.lock().counts.unreadable =
            (0..2 * MAX_UNREADABLE_SERIES).map(booking).collect();
        let (mut registry, mut page) = (Registry::default(), String::new());
        registry.register_collector(Box::new(gauges));
        encode(&mut page, &registry).unwrap();
        assert_eq!(page.matches("laycan_unreadable_bookings{").count(), MAX_UNREADABLE_SERIES);
    }
}
