//! Promises 1 and 2, checked at every stored revision, and what must hold once all is calm.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use serde_json::Value;

use super::{
    Time,
    capacity::{Account, Capacity, excess},
    stored::{Load, Wave, amounts, canonical, condition, items, seconds, text, time, waves},
    timestamp,
};

/// How long a shortage is announced before anything is taken away.
const NOTICE: Time = 120;
/// For how long a status may trail the clock and still count as current.
const GRACE: Time = 10;

type Loads = BTreeMap<(Account, String), Load>;

struct Revision {
    object: Value,
    waves: Vec<Wave>,
    /// No decision about this revision was made before this, by any clock.
    since: Time,
}

impl Revision {
    fn booking(&self) -> &Value {
        &self.object["status"]["booking"]
    }

    fn queue(&self) -> &str {
        text(&self.booking()["spec"]["queueName"])
    }

    fn is_at_risk(&self) -> bool {
        condition(&self.object, "AtRisk")["status"] == "True"
    }
}

#[derive(Default)]
pub struct Checker {
    /// Every state that capacity has been in. A write may rest on any of them, however late it lands.
    states: Vec<Capacity>,
    /// Roots that have lost a node, a queue or declared capacity.
    shaken: BTreeSet<String>,
    /// By `namespace/name`.
    reservations: BTreeMap<String, Revision>,
    /// How often each thing of note has been stored, to show what a run exercised.
    pub seen: BTreeMap<&'static str, u64>,
}

impl Checker {
    /// Takes the next revision of any object. `clocks` bounds what any replica's clock showed when it
    /// was stored. An error opens with the promise that is broken.
    pub fn observe(
        &mut self,
        object: &Value,
        deleted: bool,
        clocks: RangeInclusive<Time>,
    ) -> Result<(), String> {
        let metadata = &object["metadata"];
        match text(&object["kind"]) {
            "Queue" | "Node" => self.observe_capacity(object, deleted),
            "Reservation" => {
                let key = format!("{}/{}", text(&metadata["namespace"]), text(&metadata["name"]));
                let old = self.reservations.remove(&key);
                let new = (!deleted).then(|| Revision {
                    waves: waves(&object["status"]["booking"]),
                    object: object.clone(),
                    since: *clocks.start(),
                });
                self.judge(&key, old.as_ref(), new, *clocks.end()).map_err(|problem| {
                    let before = old.map(|old| old.object).unwrap_or_default();
                    format!("{problem}\n  {key} was {before}\n  and became {object}")
                })?;
            }
            _ => {}
        }
        Ok(())
    }

    fn observe_capacity(&mut self, object: &Value, deleted: bool) {
        let name = text(&object["metadata"]["name"]);
        let old = self.states.last().cloned().unwrap_or_default();
        let mut new = old.clone();
        if object["kind"] == "Queue" {
            new.queues.insert(name.into(), object["spec"].clone());
            let resized = old
                .queues
                .get(name)
                .is_some_and(|spec| spec["capacity"] != object["spec"]["capacity"]);
            if deleted || (resized && new.root(name) == name) {
                self.shaken.insert(new.root(name).into());
            }
        } else if !deleted && condition(object, "Ready")["status"] == "True" {
            new.nodes.insert(name.into(), object["status"]["allocatable"].clone());
        } else if new.nodes.remove(name).is_some() {
            let pools = new.queues.iter().filter(|(_, spec)| spec["nodeSelector"].is_object());
            self.shaken.extend(pools.map(|(name, _)| name.clone()));
        }
        // Until the first Reservation, the world is still being set up.
        if self.seen.is_empty() {
            self.states.clear();
        }
        self.states.retain(|state| *state != new);
        self.states.push(new);
    }

    fn capacity(&self) -> &Capacity {
        self.states.last().unwrap()
    }

    fn count(&mut self, what: &'static str, happened: bool) {
        *self.seen.entry(what).or_default() += u64::from(happened);
    }

    fn judge(
        &mut self,
        key: &str,
        old: Option<&Revision>,
        new: Option<Revision>,
        latest: Time,
    ) -> Result<(), String> {
        self.count("revisions", true);
        let held = old.filter(|old| !old.booking().is_null());
        let Some(new) = new else {
            // The workload never deletes these, so it was the operator.
            let expiring =
                held.filter(|old| old.object["spec"]["ttlSecondsAfterFinished"].is_number());
            return match expiring.is_some_and(|old| old.waves.iter().any(|wave| wave.end > latest))
            {
                true => Err("promise 2: deleted before its end".into()),
                false => Ok(()),
            };
        };
        if new.is_at_risk() && !self.shaken.contains(self.capacity().root(new.queue())) {
            return Err("promise 2: at risk with no shortage".into());
        }
        let status = |revision: Option<&Revision>, field: &str| {
            revision.map(|revision| revision.object["status"][field].clone()).unwrap_or_default()
        };
        let changed = |field| status(old, field) != status(Some(&new), field);
        self.count("voided writes", changed("voidedVersion"));
        self.count(
            "refusals",
            changed("reason") && condition(&new.object, "Ready")["status"] == "False",
        );
        let rebooked = changed("booking");
        // A leader that finds no Lease voids no write to a finished one, so there must be none.
        let is_final = match text(&status(old, "phase")) {
            "Completed" => true,
            "Expired" => !changed("observedGeneration"),
            _ => false,
        };
        if is_final && changed("phase") {
            return Err("it had finished, and has come back".into());
        }
        if rebooked {
            if let Some(old) = held {
                self.check_kept(old, &new, latest)
                    .map_err(|problem| format!("promise 2: {problem}"))?;
            } else {
                check_whole(&new, latest).map_err(|problem| format!("promise 2: {problem}"))?;
                self.count("admissions", true);
                self.count("series", new.booking()["bookedThrough"].is_string());
                self.count("placed on nodes", new.waves.iter().any(|wave| !wave.nodes.is_empty()));
            }
        }
        self.reservations.insert(key.into(), new);
        let new = &self.reservations[key];
        if rebooked && !new.waves.is_empty() {
            let placed =
                self.capacity().queues[self.capacity().root(new.queue())]["placement"] == "Nodes";
            let housed =
                |wave: &Wave| wave.nodes.iter().map(|(_, count)| count).sum::<i64>() == wave.count;
            if placed && !new.waves.iter().filter(|wave| wave.end > latest).all(housed) {
                return Err("promise 1: a pod has no node".into());
            }
            let (own, all) = (self.loads([new]), self.loads(self.reservations.values()));
            let mut touched = all.iter().filter(|(account, _)| own.contains_key(account));
            if let Some(excess) = touched.find_map(|((account, resource), load)| {
                excess(&self.states, account, resource, load, 0)
            }) {
                return Err(format!("promise 1: {excess}"));
            }
        }
        Ok(())
    }

    fn loads<'a>(&self, revisions: impl IntoIterator<Item = &'a Revision>) -> Loads {
        let mut loads = Loads::new();
        for revision in revisions.into_iter().filter(|revision| !revision.waves.is_empty()) {
            let namespace = text(&revision.object["metadata"]["namespace"]);
            let mut accounts = Vec::new();
            for queue in self.capacity().route(revision.queue()) {
                accounts.push(Account::Queue(queue.into()));
                if self.capacity().queues[queue]["sharing"].is_object() {
                    accounts
                        .push(Account::Tenant { queue: queue.into(), namespace: namespace.into() });
                }
            }
            for wave in &revision.waves {
                let queues = accounts.iter().map(|account| (account.clone(), wave.count));
                let nodes =
                    wave.nodes.iter().map(|(node, count)| (Account::Node(node.clone()), *count));
                for (account, pods) in queues.chain(nodes) {
                    for (resource, amount) in &wave.pod {
                        let load = loads.entry((account.clone(), resource.clone())).or_default();
                        load.add(wave.start, wave.end, amount * pods);
                    }
                }
            }
        }
        loads
    }

    /// A booking gives up time only to its owner's edit or to an announced shortage, and never time
    /// that it has used.
    fn check_kept(&mut self, old: &Revision, new: &Revision, latest: Time) -> Result<(), String> {
        let (before, after) = (&old.booking()["spec"], &new.booking()["spec"]);
        let is_series = before["recurrence"].is_object();
        if let Some(at) = first_loss(old, new, 0, old.since).filter(|_| !is_series) {
            return Err(format!("it lost time already used, at {}", timestamp(at)));
        }
        if !after.is_null() && after != before {
            if canonical(after) != canonical(&new.object["spec"]) {
                return Err("it is booked for a spec that nobody asked for".into());
            }
            let essence = |spec: &Value| {
                let mut spec = spec.clone();
                spec["priority"] = Value::Null;
                spec
            };
            if essence(after) != essence(before) {
                self.count("edits booked", true);
                return Ok(());
            }
        }
        // A series sheds the occurrences that are over.
        let Some(at) = first_loss(old, new, if is_series { latest } else { 0 }, Time::MAX) else {
            self.count(
                "extensions",
                old.booking()["bookedThrough"] != new.booking()["bookedThrough"],
            );
            let moved =
                |(old, new): (&Wave, &Wave)| old.start == new.start && old.nodes != new.nodes;
            self.count("moves between nodes", old.waves.iter().zip(&new.waves).any(moved));
            return Ok(());
        };
        let risk = condition(&old.object, "AtRisk");
        if !old.is_at_risk() || time(&risk["lastTransitionTime"]) + NOTICE > latest {
            return Err(format!("it lost what it had at {} without notice", timestamp(at)));
        }
        self.count("gave way", true);
        Ok(())
    }

    /// What is left to do at `now`, for an operator that has had time to catch up.
    pub fn unfinished(&self, now: Time) -> Option<String> {
        let current = std::slice::from_ref(self.capacity());
        let safe = self.loads(self.reservations.values().filter(|revision| !revision.is_at_risk()));
        for ((account, resource), load) in &safe {
            let is_real = match account {
                Account::Queue(queue) => self.capacity().root(queue) == queue,
                Account::Tenant { .. } => false,
                Account::Node(_) => true,
            };
            if let Some(excess) = excess(current, account, resource, load, now).filter(|_| is_real)
            {
                return Some(format!("a shortage is not announced: {excess}"));
            }
        }
        self.reservations.iter().find_map(|(key, revision)| {
            let Revision { object, waves, .. } = revision;
            let phase = text(&object["status"]["phase"]);
            let running = |wave: &Wave| wave.start + GRACE < now && now + GRACE < wave.end;
            let over = !waves.is_empty() && waves.iter().all(|wave| wave.end + GRACE < now);
            let problem = if object["status"]["observedGeneration"]
                != object["metadata"]["generation"]
            {
                "has no answer"
            } else if waves.iter().any(running) && phase != "Active" {
                "should be Active"
            } else if over && revision.booking()["bookedThrough"].is_null() && phase != "Completed"
            {
                "should be Completed"
            } else if self.waits_in_vain(object, now) {
                "waits although it fits"
            } else {
                return None;
            };
            Some(format!("{key} {problem}: {object}"))
        })
    }

    /// Judges only the plainest requests: one gang at one time, refused for want of room.
    fn waits_in_vain(&self, object: &Value, now: Time) -> bool {
        let (spec, status) = (&object["spec"], &object["status"]);
        let [request] = items(&spec["requests"]).collect::<Vec<_>>()[..] else {
            return false;
        };
        let crowded_out = status["reason"] == "Overcommit" || status["reason"] == "SharingLimit";
        if !crowded_out
            || !status["booking"].is_null()
            || spec["start"].is_null()
            || time(&spec["start"]) < now
        {
            return false;
        }
        let start = time(&spec["start"]);
        let mut booked = object.clone();
        booked["status"]["booking"]["spec"] = spec.clone();
        let wave = Wave {
            request: String::new(),
            start,
            end: start + seconds(text(&request["duration"])),
            count: request["count"].as_i64().unwrap(),
            pod: amounts(&request["resources"]),
            nodes: Vec::new(),
        };
        let wish = Revision { object: booked, waves: vec![wave], since: now };
        let (own, all) =
            (self.loads([&wish]), self.loads(self.reservations.values().chain([&wish])));
        let current = std::slice::from_ref(self.capacity());
        own.keys().all(|key| excess(current, &key.0, &key.1, &all[key], 0).is_none())
    }

    /// As last stored.
    pub fn reservations(&self) -> impl Iterator<Item = &Value> {
        self.reservations.values().map(|revision| &revision.object)
    }
}

/// An instant in `from..until` at which `new` has less of something than `old`.
fn first_loss(old: &Revision, new: &Revision, from: Time, until: Time) -> Option<Time> {
    let mut gains = BTreeMap::<&str, Load>::new();
    for (revision, sign) in [(old, -1), (new, 1)] {
        for wave in &revision.waves {
            for (resource, amount) in &wave.pod {
                let (start, end) = (wave.start.max(from), wave.end.min(until));
                gains.entry(resource).or_default().add(start, end, sign * amount * wave.count);
            }
        }
    }
    gains.values().find_map(|gain| gain.changes().find(|at| gain.at(*at) < 0))
}

/// A first yes to a one-off is for all that was asked, inside its window.
fn check_whole(new: &Revision, latest: Time) -> Result<(), String> {
    let spec = &new.object["spec"];
    if canonical(&new.booking()["spec"]) != canonical(spec) {
        return Err("it is booked for a spec that nobody asked for".into());
    }
    let bound = |field: &str| spec.get(field).map(time);
    if spec["recurrence"].is_object() || bound("start").is_some_and(|start| start <= latest) {
        return Ok(());
    }
    let window = bound("start").or(bound("earliestStart")).unwrap_or(0)
        ..=bound("deadline").unwrap_or(Time::MAX);
    let is_served = |request: &&Value| {
        let waves = new.waves.iter().filter(|wave| request["name"] == wave.request);
        let full = waves.filter(|wave| {
            wave.end - wave.start == seconds(text(&request["duration"]))
                && wave.pod == amounts(&request["resources"])
                && window.contains(&wave.start)
                && window.contains(&wave.end)
        });
        request["count"] == full.map(|wave| wave.count).sum::<i64>()
    };
    let requests = items(&spec["requests"]);
    let wanted = if spec["requestPolicy"] == "Any" { 1 } else { requests.clone().count() };
    match requests.filter(is_served).count() == wanted {
        true => Ok(()),
        false => Err("it is not booked for what it asked".into()),
    }
}
