//! The parts of one replica, connected to each other and not yet running.

use kube::Client;
use prometheus_client::registry::Registry;
use tokio::sync::mpsc;

use super::{
    bookings::{BookingController, PlannerGauges, PlannerHandle},
    client::WatchHealth,
    clock::Clock,
    leader::Election,
    pods::PodController,
    settings::Settings,
};

pub struct Replica {
    pub election: Election,
    pub bookings: BookingController,
    pub pods: PodController,
    pub planner: PlannerHandle,
    pub(crate) gauges: PlannerGauges,
    pub(crate) watch_health: WatchHealth,
}

/// One for each part, since a client works on the thread that made it.
pub struct Clients {
    pub election: Client,
    pub bookings: Client,
    pub pods: Client,
}

impl Replica {
    pub fn new(
        clients: Clients,
        settings: Settings,
        clock: Clock,
        registry: &mut Registry,
    ) -> Self {
        let watch_health = WatchHealth::default();
        let (elected, permits) = mpsc::unbounded_channel();
        let bookings = BookingController::new(
            clients.bookings,
            &settings.identity,
            clock.clone(),
            permits,
            watch_health.clone(),
            registry,
        );
        let planner = bookings.handle();
        let pods = PodController::new(
            clients.pods,
            &settings,
            clock.clone(),
            planner.clone(),
            watch_health.clone(),
            registry,
        );
        let election = Election::new(clients.election, settings, clock, elected);
        let gauges = PlannerGauges::new(planner.clone());
        registry.register_collector(Box::new(gauges.clone()));
        registry.register_collector(Box::new(watch_health.clone()));
        Self { election, bookings, pods, planner, gauges, watch_health }
    }
}
