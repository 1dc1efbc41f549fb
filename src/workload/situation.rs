//! All that a decision about one workload may read.

use super::{
    derive::keeps_to_nodes,
    object::Workload,
    own_reservation::OwnReservation,
    record::{Phase, Record},
};
use crate::{
    api::limits::DEFAULT_LEAD,
    engine::{PodSet, Seconds, Span, Time},
    model::{
        Calendar, Uid,
        workload::{
            Activity, BorrowRequest, PodGroup, WorkloadInfo, WorkloadOrder, WorkloadOrders,
        },
    },
};

/// Resuming a workload takes a moment, which comes out of its time to shut down and not its duration.
const TIME_TO_RESUME: Seconds = 2;

#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    /// `None` if it has been deleted, or has lost its label.
    pub workload: Option<&'a Workload>,
    pub reservation: Option<&'a OwnReservation>,
    pub calendar: &'a Calendar,
    pub orders: &'a WorkloadOrders,
    pub now: Time,
}

/// The times of a booking, as they are for its workload.
#[derive(Clone, Copy)]
pub(super) struct Times {
    pub booked: Span,
    /// From then on, the dispatcher may ask for its room on behalf of the next booking.
    pub shutdown_from: Time,
    /// It has had its whole duration.
    pub limit: Time,
}

impl<'a> Situation<'a> {
    /// Unless it has ended.
    pub(super) fn live_workload(self) -> Option<&'a Workload> {
        self.workload.filter(|workload| workload.end.is_none())
    }

    pub(super) fn order(self) -> Option<WorkloadOrder> {
        self.orders.orders.get(&self.reservation?.uid).copied()
    }

    pub(super) fn has_pods(self, reservation: Option<&Uid>) -> bool {
        reservation.is_some_and(|uid| self.orders.with_pods.contains(uid))
    }

    pub(super) fn times(self) -> Option<Times> {
        let booking = self.reservation?.booking.as_ref()?;
        let lead = self.calendar.roots.get(&booking.root).map_or(DEFAULT_LEAD, |it| it.lead_time);
        let booked = booking.span?;
        // The lead time may have been raised since it was booked.
        let lead = if lead < booked.length() { lead } else { booked.length() / 2 };
        let shutdown_from = booked.end - lead;
        Some(Times { booked, shutdown_from, limit: shutdown_from + TIME_TO_RESUME.min(lead / 2) })
    }

    /// Whether the booking will do for what the workload asks for now, which after an edit that was
    /// refused it may not. A shorter duration will do.
    pub(super) fn booking_suits(self, workload: &Workload) -> bool {
        let booking = self.reservation.and_then(|reservation| reservation.booking.as_ref());
        let (Some(booking), Ok(options), Ok(groups)) =
            (booking, &workload.options, &workload.pod_groups)
        else {
            return false;
        };
        let holds = |booked: &PodSet, group: &PodGroup| {
            group.count <= booked.gangs * booked.gang_size
                && booked.pod.iter().all(|(name, amount)| group.cost.get(name) <= amount)
        };
        let holds_its_group = |booked: &PodSet| {
            groups.iter().filter(|group| group.name == booked.name).all(|it| holds(booked, it))
        };
        let has_its_nodes = |group: &PodGroup| {
            let request = booking.spec.requests.iter().find(|it| *it.name == *group.name);
            request.is_none_or(|request| keeps_to_nodes(request, &group.constraints))
        };
        booking.queue == workload.queue
            && groups.iter().all(has_its_nodes)
            && options.deadline.zip(booking.span).is_none_or(|(by, span)| span.end <= by.0)
            && options.start.or(options.earliest_start).is_none_or(|time| time.0 <= self.now)
            && booking.pod_sets.iter().all(holds_its_group)
    }

    /// From when a workload that waits for its booking may borrow.
    pub(super) fn may_borrow_from(self, workload: &Workload, record: &Record) -> Option<Time> {
        let options = workload.options.as_ref().ok().filter(|options| options.is_restartable)?;
        // To be stopped would cost it its quota, which Kueue might not give back by its start.
        if workload.admission.is_some() {
            return None;
        }
        let reservation = self.reservation.filter(|reservation| !reservation.is_deleting)?;
        let is_waiting = record.phase == Phase::Waiting
            && reservation.start().is_some_and(|start| start > self.now)
            && record.used_up.as_ref() != Some(&reservation.uid);
        // A borrower goes wherever there is room, and would stay there when its booking starts.
        let root = reservation.booking.as_ref().and_then(|it| self.calendar.roots.get(&it.root));
        let is_colocated = options
            .colocate_by
            .as_ref()
            .map_or(root.is_some_and(|it| it.colocates), |it| !it.is_empty());
        let pods: u32 = workload
            .pod_groups
            .iter()
            .flat_map(|groups| groups.iter())
            .map(|group| group.count)
            .sum();
        if is_colocated && pods > 1 {
            return None;
        }
        let not_before = options.start.or(options.earliest_start);
        is_waiting.then(|| not_before.map_or(Time::MIN, |time| time.0))
    }

    /// What the dispatcher is to know, if the workload is one that laycan suspends and resumes.
    pub fn info(self) -> Option<WorkloadInfo> {
        let (workload, reservation) = self.live_workload().zip(self.reservation)?;
        let record = workload.record.as_ref().filter(|record| record.phase != Phase::Unbooked)?;
        let may_borrow = self.booking_suits(workload)
            && self.may_borrow_from(workload, record).is_some_and(|from| from <= self.now);
        let activity = match self.times() {
            _ if record.phase == Phase::Running && !workload.is_suspended => Activity::Running {
                since: record.since.map_or(workload.created, |time| time.0),
                is_restartable: workload.is_restartable(),
            },
            Some(times) if may_borrow => Activity::MayBorrow(BorrowRequest {
                duration: (times.shutdown_from - times.booked.start).max(1),
                longest_run: record.longest_run.unwrap_or(0).clamp(0, times.booked.length()),
                start: times.booked.start,
            }),
            _ => Activity::Suspended,
        };
        Some(WorkloadInfo {
            reservation_uid: reservation.uid.clone(),
            reservation_name: reservation.name.clone(),
            namespace: workload.namespace.clone(),
            created: workload.created,
            queue: reservation.queue.clone().unwrap_or_else(|| workload.queue.clone()),
            pod_groups: workload.pod_groups.clone().unwrap_or_default(),
            activity,
            may_have_ungated_pods: workload.admission.is_some() && record.phase == Phase::Running,
        })
    }
}
