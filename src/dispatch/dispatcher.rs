//! The pods as last seen, and the one place where a cycle's decisions are recorded as under way.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    mem::take,
    sync::Arc,
};

use super::{
    action::{ActionKind, ActionResult, PodAction},
    adopt::{Adopters, adoptions},
    decisions::Release,
    intern::Interner,
    passes::{self, StartsToCheck},
    term::{DistantRisks, PodHistory, TermState, TrackedWorkload, WorkloadDecision},
};
use crate::{
    api::reason::RiskReason,
    engine::{Seconds, Time},
    model::{
        Calendar, CalendarRequest, Event, OtherPods, PodId, PodInfo, Role, Uid, Usage,
        accounting::Rates,
        claims::ClaimTable,
        quota::Quotas,
        workload::{WorkloadInfo, WorkloadOrder, WorkloadOrders},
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
    claims: ClaimTable,
    /// The pods' costs may not match `claims`.
    have_claims_changed: bool,
    quotas: Quotas,
    term: TermState,
}

/// What a cycle gives its caller.
#[derive(Debug)]
pub(crate) struct Plan {
    /// To be carried out, and each reported with [`Dispatcher::record_result`].
    pub actions: Vec<PodAction>,
    pub events: Vec<(PodId, Event)>,
    pub usage: Usage,
    pub rates: Rates,
    pub workloads: WorkloadOrders,
    /// How many pods are behind the gate.
    pub gated: usize,
    /// What the calendars of later cycles should include.
    pub request: CalendarRequest,
    /// Before this, the passing of time alone changes no action or order. That holds once the
    /// calendar answers `request`, and for as long as no pod, workload or booking changes.
    pub next_change: Option<Time>,
}

impl Dispatcher {
    /// Says whether anything changed that a cycle would look at.
    pub fn observe(&mut self, mut pod: PodInfo) -> bool {
        pod.resolve_claims(&self.claims);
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
        pod.created = known.created;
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
        let Some(known) = self.term.workloads.get_mut(&workload.reservation_uid) else {
            let reservation = workload.reservation_uid.clone();
            self.term.workloads.insert(reservation, TrackedWorkload::new(workload));
            return true;
        };
        let changed = known.info != workload;
        known.observe(workload);
        changed
    }

    /// Says whether the workload was known.
    pub fn forget_workload(&mut self, reservation: &Uid) -> bool {
        self.term.workloads.remove(reservation).is_some()
    }

    pub const fn claims(&self) -> &ClaimTable {
        &self.claims
    }

    pub const fn claims_mut(&mut self) -> &mut ClaimTable {
        self.have_claims_changed = true;
        &mut self.claims
    }

    pub const fn quotas_mut(&mut self) -> &mut Quotas {
        &mut self.quotas
    }

    pub fn other_pods(&mut self) -> OtherPods {
        self.resolve_claims();
        let adopters = Adopters::of(&self.term);
        let pods = self.pods.values().map(Box::as_ref);
        pods.filter(|pod| adopters.adopter_of(pod).is_none()).collect()
    }

    /// Gives at most `max_events` Events; the rest come with later cycles.
    pub fn run_cycle(&mut self, calendar: &Calendar, now: Time, max_events: usize) -> Plan {
        self.resolve_claims();
        // The API server's clock may be ahead, and a pod's waits count from its creation.
        self.pods.values_mut().for_each(|pod| pod.created = pod.created.min(now));
        self.term.distant_risks.take_if(|distant| now >= distant.found_at + LOOK_FAR_EVERY);
        let starts = match self.term.distant_risks {
            Some(_) => StartsToCheck::WithinLeadTime,
            None => StartsToCheck::AllUpcoming,
        };
        self.term.notices.update(&calendar.bookings, now);
        self.term.idle_timers.follow(&calendar.bookings, now);
        let adoptions = adoptions(self.pods.values().map(Box::as_ref), &self.term, calendar, now);
        let mut actions = self.record_actions(adoptions, Vec::new(), now);
        let pods = self.pods.values().map(Box::as_ref);
        let found = passes::plan(pods, &self.term, &self.quotas, calendar, starts, now);

        let mut decisions = found.decisions;
        // A booking whose pods cannot be made is not released for that.
        let mut timed = found.used.timed;
        for (booking, suspicion) in &decisions.suspicions {
            if let Some(found) = timed
                .get_mut(booking)
                .filter(|_| suspicion.risk.reason == RiskReason::QuotaExceeded)
            {
                (found.has_pods, found.holds_devices) = (true, true);
            }
        }
        for (booking, risk) in self.term.suspicions.update(take(&mut decisions.suspicions), now) {
            decisions.add_risk(booking, risk);
        }
        self.term.refused_nodes.update(take(&mut decisions.refused_nodes), &calendar.bookings);
        let distant = DistantRisks { found_at: now, risks: found.distant_risks };
        for (booking, risk) in &self.term.distant_risks.get_or_insert(distant).risks {
            decisions.add_risk(booking.clone(), risk.clone());
        }
        for uid in &decisions.overtaken {
            self.term.history_mut(uid).overtaken_at.get_or_insert(now);
        }
        for uid in &decisions.late {
            self.term.history_mut(uid).was_late = true;
        }
        self.record_evicted_gangs(decisions.evicted_gangs);
        actions.extend(self.record_actions(decisions.releases, decisions.evictions, now));
        actions.extend(self.take_retries(now));
        let orders = self.record_orders(decisions.workloads, now);
        let timers = self.term.workloads.values().map(TrackedWorkload::timer);
        let next_change = timers.chain(decisions.next_change).filter(|time| *time > now).min();
        let with_pods = self.reservations_with_pods();
        Plan {
            next_change,
            actions,
            events: self.record_events(decisions.events, max_events, now),
            usage: Usage {
                queues: found.used.queues,
                reservations: found.used.reservations,
                risks: decisions.risks,
                idle: self.term.idle_timers.update(timed, now),
                lent: found.used.lent,
                borrowed: found.used.borrowed,
                with_pods: with_pods.clone(),
                pods: found.used.nodes.pods,
                unbooked: Arc::new(found.used.nodes.unbooked),
            },
            rates: found.used.rates,
            workloads: WorkloadOrders { orders, with_pods },
            gated: self.pods.values().filter(|pod| matches!(pod.role, Role::Gated { .. })).count(),
            request: decisions.request,
        }
    }

    pub fn record_result(&mut self, action: &PodAction, result: ActionResult, now: Time) {
        let Some(history) = self.term.histories.get_mut(&action.pod.uid) else { return };
        let is_evicted =
            result == ActionResult::Done && matches!(action.kind, ActionKind::Evict { .. });
        history.record_result(action, result, now);
        if is_evicted
            && !history.must_follow_gang
            && let Some(gang) = history.evicted_with.take()
        {
            for uid in gang.iter() {
                if let Some(member) = self.term.histories.get_mut(uid) {
                    member.must_follow_gang = true;
                }
            }
        }
    }

    fn resolve_claims(&mut self) {
        if take(&mut self.have_claims_changed) {
            for pod in self.pods.values_mut() {
                pod.resolve_claims(&self.claims);
            }
        }
    }

    fn reservations_with_pods(&self) -> BTreeSet<Uid> {
        let seen = self.pods.values().filter_map(|pod| match &pod.role {
            Role::Released(record) => Some(record),
            _ => None,
        });
        let pending = self.term.histories.values().filter_map(PodHistory::pending_release);
        // Many pods share each, so they are told apart before any is copied or sorted.
        let distinct: HashSet<_> =
            seen.chain(pending).filter_map(|record| record.reservation_uid.as_ref()).collect();
        distinct.into_iter().cloned().collect()
    }

    fn record_evicted_gangs(&mut self, gangs: Vec<Arc<[Uid]>>) {
        for gang in gangs {
            for uid in gang.iter() {
                self.term.history_mut(uid).evicted_with = Some(gang.clone());
            }
        }
    }

    fn record_orders(
        &mut self,
        mut decisions: BTreeMap<Uid, WorkloadDecision>,
        now: Time,
    ) -> BTreeMap<Uid, WorkloadOrder> {
        let mut orders = BTreeMap::new();
        for (reservation, workload) in &mut self.term.workloads {
            let decision = decisions.remove(reservation).unwrap_or_default();
            if let Some(order) = workload.record(decision, now) {
                orders.insert(reservation.clone(), order);
            }
        }
        orders
    }

    fn record_actions(
        &mut self,
        releases: Vec<Release>,
        evictions: Vec<PodAction>,
        now: Time,
    ) -> Vec<PodAction> {
        let mut actions = Vec::new();
        for Release { action, record, is_pinned } in releases {
            let history = self.term.history_mut(&action.pod.uid);
            history.record_action(action.clone(), Some(record));
            history.unpinned_at = (!is_pinned).then_some(now);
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
