//! A workload that has booked itself, and just enough of its controller.

use std::sync::Arc;

use super::world::GPU;
use crate::{
    engine::{Resources, Seconds, Span, Time},
    model::{
        calendar::UpcomingBooking,
        workload::{Activity, BorrowRequest, PodGroup, WorkloadInfo, WorkloadOrder},
    },
};

#[derive(Clone)]
pub struct Job {
    pub info: WorkloadInfo,
    pub booked: Span,
    pub request: BorrowRequest,
    pub is_restartable: bool,
    pub obeys: bool,
    pub deletes_pods: bool,
    /// The real pods, which a test may make differ from the template.
    pub pods_to_create: usize,
    pub pod_size: i64,
    pub grace: Seconds,
}

impl Job {
    pub fn waiting(booking: &UpcomingBooking, lead_time: Seconds) -> Self {
        let wave = &booking.waves[0];
        let duration = wave.span.length() - lead_time;
        let request = BorrowRequest { duration, longest_run: 0, start: wave.span.start };
        let (pod_size, grace) = (wave.pod.get(GPU), 10);
        let group = PodGroup {
            claims: None,
            name: wave.request.clone(),
            count: wave.count,
            cost: Resources::from_iter([(GPU, pod_size), ("cpu", 1000), ("pods", 1)]),
            grace,
            constraints: Arc::default(),
        };
        let info = WorkloadInfo {
            may_have_ungated_pods: false,
            reservation_uid: booking.uid.clone(),
            reservation_name: booking.name.clone(),
            namespace: booking.namespace.clone(),
            created: booking.created,
            queue: "a".into(),
            pod_groups: [group].into(),
            activity: Activity::MayBorrow(request),
        };
        Self {
            info,
            booked: wave.span,
            request,
            is_restartable: true,
            obeys: true,
            deletes_pods: true,
            pods_to_create: wave.count as usize,
            pod_size,
            grace,
        }
    }

    pub const fn is_running(&self) -> bool {
        matches!(self.info.activity, Activity::Running { .. })
    }

    pub fn has_run_for(&mut self, seconds: Seconds) {
        self.request.longest_run = seconds;
        self.info.activity = Activity::MayBorrow(self.request);
    }

    pub fn never_borrows(&mut self) {
        self.is_restartable = false;
        self.info.activity = Activity::Suspended;
    }

    pub fn reconcile(&mut self, order: Option<WorkloadOrder>, now: Time) {
        if !self.obeys {
            return;
        }
        match (self.info.activity, order) {
            (Activity::Running { since, .. }, Some(WorkloadOrder::Stop)) => {
                self.has_run_for(self.request.longest_run.max(now - since));
                if !self.is_restartable || now >= self.booked.start {
                    self.info.activity = Activity::Suspended;
                }
            }
            (Activity::Running { .. }, _) => {}
            _ if order == Some(WorkloadOrder::Borrow) || self.booked.contains(now) => {
                let is_restartable = self.is_restartable;
                self.info.activity = Activity::Running { since: now, is_restartable };
            }
            _ => {}
        }
    }
}
