//! What the checker remembers of the revisions that it has seen.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::{Range, RangeInclusive},
};

use serde_json::Value;

use super::{
    capacity::Capacity,
    stored::{
        Amounts, Time, Wave, condition, has_finished, has_job_finished, is_deleting, is_gated,
        items, key, requests, text, time, waves,
    },
    workload::STOPPED_BY_OWNER,
};

/// The earliest and the latest that any replica's clock may have shown while a revision was
/// decided on and stored.
pub type Clocks = RangeInclusive<Time>;

/// How long an operator that is not failing may take to hear of a change.
pub const WATCH_DELAY: Time = 2;

/// The reasons of `AtRisk` which say that the booking may be revoked.
const SHORTAGES: [&str; 4] = ["CapacityLost", "NodeLost", "Maintenance", "QueueNotFound"];

#[derive(Default)]
pub struct History {
    /// Every state that capacity has been in. A write may rest on any of them, however late it lands.
    pub capacities: Vec<Capacity>,
    /// Roots that have lost a node, a queue or declared capacity.
    pub shrunk_roots: BTreeSet<String>,
    /// By `namespace/name`.
    pub reservations: BTreeMap<String, Reservation>,
    /// For each namespace, when a Reservation was last deleted. What it booked still counts for `sharing`.
    pub last_deletions: BTreeMap<String, Time>,
    /// By UID, from their creation until they finish or are gone.
    pub pods: BTreeMap<String, Pod>,
    /// For each Reservation's `namespace/name`, each pod that named it, and when that went.
    pub past_pods: BTreeMap<String, Vec<(Pod, Time)>>,
    /// For each Spark driver's `namespace/name`, when a run last ended.
    pub application_ends: BTreeMap<String, Time>,
    /// By UID, until they are deleted.
    pub jobs: BTreeMap<String, Job>,
    /// Since then nothing has failed, and capacity has stood still.
    pub calm_since: Option<Time>,
    /// Nodes come and go, and nothing else fails.
    pub only_nodes_fail: bool,
    /// The nodes that are away, but whose pods are safe.
    pub cordoned: BTreeSet<String>,
    /// When the Lease was last deleted. Its holder takes a while to learn that it leads no more.
    pub lease_deleted_at: Option<Time>,
    /// By Reservation: when a pod that names it was last bound, was seen shutting down, or left its node.
    pub last_movements: BTreeMap<String, Time>,
}

impl History {
    pub fn capacity(&self) -> &Capacity {
        self.capacities.last().unwrap()
    }

    pub fn record_queue(&mut self, queue: &Value, deleted: bool) {
        let name = text(&queue["metadata"]["name"]);
        let mut new = self.capacities.last().cloned().unwrap_or_default();
        let old_spec = new.queues.insert(name.into(), queue["spec"].clone());
        let resized = old_spec.is_some_and(|spec| spec["capacity"] != queue["spec"]["capacity"]);
        if deleted || queue["spec"]["maintenance"].is_array() || (resized && new.root(name) == name)
        {
            self.shrunk_roots.insert(new.root(name).into());
        }
        if deleted {
            new.deleted_queues.insert(name.into());
        } else {
            new.deleted_queues.remove(name);
        }
        self.record_capacity(new);
    }

    pub fn record_node(&mut self, node: &Value, deleted: bool) {
        let name = text(&node["metadata"]["name"]);
        let mut new = self.capacities.last().cloned().unwrap_or_default();
        let is_in_pool = node["metadata"]["labels"]["pool"].is_string();
        let is_cordoned = node["spec"]["unschedulable"] == true
            || items(&node["spec"]["taints"])
                .any(|taint| text(&taint["key"]).starts_with("node.kubernetes.io/"));
        let is_ready = condition(node, "Ready")["status"] == "True";
        let allocatable = node["status"]["allocatable"].clone();
        new.away.remove(name);
        self.cordoned.remove(name);
        if is_in_pool && !deleted && (is_cordoned || !is_ready) {
            new.away.insert(name.into(), allocatable.clone());
            self.cordoned.extend(is_ready.then(|| name.into()));
        }
        if is_in_pool && !deleted && is_ready && !is_cordoned {
            new.nodes.insert(name.into(), allocatable);
        } else if new.nodes.remove(name).is_some() {
            let pools = new.queues.iter().filter(|(_, spec)| spec["nodeSelector"].is_object());
            self.shrunk_roots.extend(pools.map(|(name, _)| name.clone()));
        }
        self.record_capacity(new);
    }

    fn record_capacity(&mut self, new: Capacity) {
        self.capacities.retain(|capacity| *capacity != new);
        self.capacities.push(new);
    }

    pub fn forget_reservation(&mut self, name: &str, now: Time) {
        self.reservations.remove(name);
        self.last_deletions.insert(name.split('/').next().unwrap().into(), now);
    }

    pub fn record_pod(&mut self, object: &Value, deleted: bool, clocks: &Clocks) {
        let metadata = &object["metadata"];
        let old = self.pods.remove(text(&metadata["uid"]));
        let mut pod = Pod::read(object);
        if !deleted && !has_finished(object) {
            // One that is let in while its booking has no node for it may be a borrower.
            let booking = pod.reservation.as_ref().and_then(|name| self.reservations.get(name));
            let is_released = !pod.is_gated && old.as_ref().is_some_and(|old| old.is_gated);
            let may_borrow = is_released
                && self.only_nodes_fail
                && booking.is_some_and(|it| it.risk().is_some());
            pod.released_at = old
                .as_ref()
                .and_then(|old| old.released_at)
                .or(is_released.then_some(*clocks.end()));
            pod.promised_since = old.as_ref().and_then(|old| old.promised_since);
            pod.booked_since = old.and_then(|old| old.booked_since).filter(|_| !may_borrow);
            self.pods.insert(text(&metadata["uid"]).into(), pod);
        } else if let Some(reservation) = old.and_then(|old| old.reservation) {
            let now = clocks.start().midpoint(*clocks.end());
            self.past_pods.entry(reservation).or_default().push((pod, now));
        }
        let container = &object["status"]["containerStatuses"][0];
        let finished = &container["state"]["terminated"]["finishedAt"];
        if metadata["labels"]["spark-role"] == "driver" && finished.is_string() {
            self.application_ends.insert(key(object), time(finished));
        }
    }
}

/// The latest revision of a Reservation.
pub struct Reservation {
    pub object: Value,
    /// `status.booking`, or while that is unreadable, what it was before.
    pub booking: Value,
    pub waves: Vec<Wave>,
    pub is_unreadable: bool,
    pub was_ever_unreadable: bool,
    /// No decision about this revision was made before this, by any clock.
    pub stored_since: Time,
    /// The booking has been as it is since then at the latest.
    pub booked_since: Time,
    /// Each end that it has had before an extension, and when that was stored.
    pub earlier_ends: Vec<(Time, Time)>,
    /// Every revision since then has said that the booking may be revoked.
    pub announced_since: Option<Time>,
    /// It has been at risk ever since a revision gave a cause, and did not only say that a pod is late.
    pub has_cause_for_risk: bool,
}

impl Reservation {
    pub fn read(object: &Value, previous: Option<&Self>, clocks: &Clocks) -> Self {
        let stored = &object["status"]["booking"];
        let (booking, waves, is_unreadable) = match (waves(stored), previous) {
            (Some(waves), _) => (stored.clone(), waves, false),
            (None, Some(previous)) => (previous.booking.clone(), previous.waves.clone(), true),
            (None, None) => panic!("a booking was never readable: {object}"),
        };
        let mut new = Self {
            object: object.clone(),
            booking,
            waves,
            is_unreadable,
            was_ever_unreadable: is_unreadable || previous.is_some_and(|p| p.was_ever_unreadable),
            stored_since: *clocks.start(),
            booked_since: *clocks.end(),
            earlier_ends: previous.map(|it| it.earlier_ends.clone()).unwrap_or_default(),
            announced_since: None,
            has_cause_for_risk: false,
        };
        new.has_cause_for_risk = new.risk().is_some_and(|reason| {
            !["PodsLate", "Unschedulable"].contains(&reason)
                || previous.is_some_and(|it| it.has_cause_for_risk)
        });
        if let Some(previous) = previous
            && previous.booking == new.booking
        {
            new.booked_since = previous.booked_since;
        }
        if let Some((before, after)) = previous.and_then(Self::span).zip(new.span())
            && before.end < after.end
        {
            new.earlier_ends.push((before.end, *clocks.end()));
        }
        if new.risk().is_some_and(|reason| SHORTAGES.contains(&reason)) {
            let earlier = previous.and_then(|previous| previous.announced_since);
            new.announced_since = earlier.or(Some(*clocks.start()));
        }
        new
    }

    pub fn namespace(&self) -> &str {
        text(&self.object["metadata"]["namespace"])
    }

    /// The queue of the booking.
    pub fn queue(&self) -> &str {
        text(&self.booking["spec"]["queueName"])
    }

    /// The Job that it was made for.
    pub fn job_uid(&self) -> Option<&str> {
        self.object["metadata"]["ownerReferences"][0]["uid"].as_str()
    }

    /// From the first start to the last end.
    pub fn span(&self) -> Option<Range<Time>> {
        let waves = self.waves.iter();
        Some(waves.clone().map(|wave| wave.began).min()?..waves.map(|wave| wave.end).max()?)
    }

    /// The reason of `AtRisk`, if it holds.
    pub fn risk(&self) -> Option<&str> {
        let at_risk = condition(&self.object, "AtRisk");
        (at_risk["status"] == "True").then(|| text(&at_risk["reason"]))
    }
}

/// The latest revision of a Job that books itself.
#[derive(Default)]
pub struct Job {
    pub object: Value,
    /// The soonest that any booking of it was to start.
    pub first_booked_start: Option<Time>,
    /// The UID of the Reservation in which laycan stopped it, once its duration may have been over.
    pub ran_out_in: Option<Value>,
    /// Since then it could have been running in its booking, and has not been.
    pub late_since: Option<Time>,
}

impl Job {
    pub fn is_suspended(&self) -> bool {
        self.object["spec"]["suspend"] == true
    }

    pub fn is_suspended_by_user(&self) -> bool {
        self.object["metadata"]["annotations"][STOPPED_BY_OWNER].is_string()
    }

    pub fn is_restartable(&self) -> bool {
        self.object["metadata"]["annotations"]["laycan.dev/restartable"] == "true"
    }

    pub fn has_finished(&self) -> bool {
        has_job_finished(&self.object)
    }

    pub fn has_run_out_in(&self, reservation: &Reservation) -> bool {
        self.ran_out_in.as_ref() == Some(&reservation.object["metadata"]["uid"])
    }
}

pub struct Pod {
    /// `namespace/name`, as is `reservation`.
    pub name: String,
    pub reservation: Option<String>,
    pub queue: Option<String>,
    pub requests: Amounts,
    pub created: Time,
    pub states_run_time: bool,
    pub is_gated: bool,
    pub node: Option<String>,
    pub is_evicted: bool,
    pub is_terminating: bool,
    /// What laycan noted on it when it lifted its gate.
    pub release: Value,
    pub released_at: Option<Time>,
    /// Its booking has had room for it ever since then, when it was still gated.
    pub booked_since: Option<Time>,
    /// And since then for longer than its pods would need to shut down.
    pub promised_since: Option<Time>,
}

impl Pod {
    pub fn read(object: &Value) -> Self {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let label = |key: &str| metadata["labels"][key].as_str();
        Self {
            name: key(object),
            reservation: label("laycan.dev/reservation")
                .map(|name| format!("{}/{name}", text(&metadata["namespace"]))),
            queue: label("laycan.dev/queue").map(Into::into),
            requests: requests(object),
            created: time(&metadata["creationTimestamp"]),
            states_run_time: spec["activeDeadlineSeconds"].is_number(),
            is_gated: is_gated(object),
            node: spec["nodeName"].as_str().map(Into::into),
            is_evicted: (is_deleting(object)
                && metadata["annotations"][STOPPED_BY_OWNER].is_null())
                || condition(object, "DisruptionTarget")["status"] == "True",
            is_terminating: is_deleting(object),
            release: serde_json::from_str(text(&metadata["annotations"]["laycan.dev/released"]))
                .unwrap_or_default(),
            released_at: None,
            booked_since: None,
            promised_since: None,
        }
    }
}
