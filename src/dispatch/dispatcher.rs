//! The pods as last seen, and the one place where a cycle's decisions are recorded as under way.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{
    action::{ActionResult, PodAction},
    decisions::Release,
    intern::Interner,
    passes::{self, StartsToCheck},
    term::{DistantRisks, TermState},
};
use crate::{
    engine::{Seconds, Time},
    model::{
        Calendar, CalendarRequest, Event, OtherPods, PodId, PodInfo, Role, Uid, Usage,
        workload::{WorkloadInfo, WorkloadOrders},
    },
};

/// Starts beyond the lead time only give warnings, and are most of a cycle's work.
const LOOK_FAR_EVERY: Seconds = 5;

/// Good for one term of leadership. A new leader makes a new one, and lists the pods afresh.
#[derive(Default)]
pub(crate) struct Dispatcher {
    /// Boxed, for the nodes of a B-tree are half empty.
    pods: BTreeMap<Uid, Box<PodInfo>>,
    interner: Interner,
    /// By the UIDs of their Reservations.
    workloads: BTreeMap<Uid, WorkloadInfo>,
    term: TermState,
}

/// What a cycle gives its caller.
#[derive(Debug)]
pub(crate) struct Plan {
    /// To be carried out, and each reported with [`Dispatcher::record_result`].
    pub actions: Vec<PodAction>,
    pub events: Vec<(PodId, Event)>,
    pub usage: Usage,
    pub workloads: WorkloadOrders,
    /// How many pods are behind the gate.
    pub gated: usize,
    /// What the calendars of later cycles should include.
    pub request: CalendarRequest,
}

impl Dispatcher {
    /// Says whether anything changed that a cycle would look at.
    pub fn observe(&mut self, mut pod: PodInfo) -> bool {
        self.interner.intern(&mut pod);
        let Some(known) = self.pods.get_mut(&pod.id.uid) else {
            self.pods.insert(pod.id.uid.clone(), Box::new(pod));
            return true;
        };
        if pod.version <= known.version {
            return false;
        }
        let settles_an_attempt = match self.term.histories.get_mut(&pod.id.uid) {
            Some(history) => history.observe(known, &pod),
            None => false,
        };
        // The map's key shares this copy of the UID.
        pod.id = known.id.clone();
        // A new version alone is no change.
        known.version = pod.version;
        let changed = settles_an_attempt || **known != pod;
        **known = pod;
        changed
    }

    /// Says whether the pod was known.
    pub fn forget(&mut self, uid: &str) -> bool {
        self.term.histories.remove(uid);
        self.pods.remove(uid).is_some()
    }

    pub fn retain(&mut self, uids: &HashSet<Uid>) {
        self.term.histories.retain(|uid, _| uids.contains(uid));
        self.pods.retain(|uid, _| uids.contains(uid));
    }

    /// Says whether anything changed.
    pub fn observe_workload(&mut self, workload: WorkloadInfo) -> bool {
        let is_new = self.workloads.get(&workload.reservation_uid) != Some(&workload);
        self.workloads.insert(workload.reservation_uid.clone(), workload);
        is_new
    }

    /// Says whether the workload was known.
    pub fn forget_workload(&mut self, reservation: &Uid) -> bool {
        self.workloads.remove(reservation).is_some()
    }

    pub fn other_pods(&self) -> OtherPods {
        self.pods.values().map(Box::as_ref).collect()
    }

    /// Gives at most `max_events` Events; the rest come with later cycles.
    pub fn run_cycle(&mut self, calendar: &Calendar, now: Time, max_events: usize) -> Plan {
        self.term.distant_risks.take_if(|distant| now >= distant.found_at + LOOK_FAR_EVERY);
        let starts = match self.term.distant_risks {
            Some(_) => StartsToCheck::WithinLeadTime,
            None => StartsToCheck::AllUpcoming,
        };
        let pods = self.pods.values().map(Box::as_ref);
        let found = passes::plan(pods, &self.term, calendar, starts, now);

        let mut decisions = found.decisions;
        let distant = DistantRisks { found_at: now, risks: found.distant_risks };
        for (booking, risk) in &self.term.distant_risks.get_or_insert(distant).risks {
            decisions.add_risk(booking.clone(), risk.clone());
        }
        for uid in &decisions.overtaken {
            self.term.history_mut(uid).overtaken_at.get_or_insert(now);
        }
        let mut actions = self.record_actions(decisions.releases, decisions.evictions);
        actions.extend(self.take_retries(now));
        let with_pods = self.reservations_with_pods();
        Plan {
            actions,
            events: self.record_events(decisions.events, max_events, now),
            usage: Usage {
                queues: found.used.queues,
                reservations: found.used.reservations,
                risks: decisions.risks,
                idle: self.term.idle_timers.update(found.used.unused, now),
                with_pods: with_pods.clone(),
            },
            workloads: WorkloadOrders { orders: BTreeMap::new(), with_pods },
            gated: self.pods.values().filter(|pod| matches!(pod.role, Role::Gated { .. })).count(),
            request: decisions.request,
        }
    }

    pub fn record_result(&mut self, action: &PodAction, result: ActionResult, now: Time) {
        if let Some(history) = self.term.histories.get_mut(&action.pod.uid) {
            history.record_result(action, result, now);
        }
    }

    fn reservations_with_pods(&self) -> BTreeSet<Uid> {
        let records = self.pods.values().filter_map(|pod| match &pod.role {
            Role::Released(record) => Some(record),
            _ => self.term.history(&pod.id.uid).pending_release(),
        });
        records.filter_map(|record| record.reservation_uid.clone()).collect()
    }

    fn record_actions(
        &mut self,
        releases: Vec<Release>,
        evictions: Vec<PodAction>,
    ) -> Vec<PodAction> {
        let mut actions = Vec::new();
        for Release { action, record } in releases {
            self.term.history_mut(&action.pod.uid).record_action(action.clone(), Some(record));
            actions.push(action);
        }
        for action in evictions {
            self.term.history_mut(&action.pod.uid).record_action(action.clone(), None);
            actions.push(action);
        }
        actions
    }

    fn take_retries(&mut self, now: Time) -> Vec<PodAction> {
        let histories = self.term.histories.values_mut();
        let mut retries: Vec<_> = histories.filter_map(|history| history.take_retry(now)).collect();
        retries.sort_by(|a, b| a.pod.uid.cmp(&b.pod.uid));
        retries
    }

    /// The first `limit` of `events` that are news to their pods.
    fn record_events(
        &mut self,
        events: Vec<(PodId, Event)>,
        limit: usize,
        now: Time,
    ) -> Vec<(PodId, Event)> {
        let mut news = Vec::new();
        for (pod, event) in events {
            if news.len() == limit {
                break;
            }
            if self.term.history(&pod.uid).is_news(&event, now) {
                self.term.history_mut(&pod.uid).record_event(&event, now);
                news.push((pod, event));
            }
        }
        news
    }
}
