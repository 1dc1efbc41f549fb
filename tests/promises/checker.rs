//! Holds every stored revision to promises 1, 2 and 4.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    booked_pods::{self, ON_TIME},
    history::{Clocks, History, Pod, Reservation},
    jobs,
    lost_time::{self, Change},
    overcommit, promised_start, settled,
    stored::{Time, Wave, condition, has_finished, key, text},
    usage::Usage,
};

/// Each error opens with the promise that is broken, or with "usage".
#[derive(Default)]
pub struct Checker {
    history: History,
    pub usage: Usage,
    /// Since when there has been room for a borrower, and nothing has been released.
    room_unlent_since: Option<Time>,
    /// How often each thing of note has been stored, to show what a run exercised.
    pub seen: BTreeMap<&'static str, u64>,
}

impl Checker {
    /// Takes the next revision of any object. `clocks` bounds what any replica's clock showed
    /// while it was decided on and stored.
    pub fn observe(&mut self, object: &Value, deleted: bool, clocks: Clocks) -> Result<(), String> {
        match text(&object["kind"]) {
            "Queue" => self.history.record_queue(object, deleted),
            "Node" => self.history.record_node(object, deleted),
            "Lease" if deleted => self.history.lease_deleted_at = Some(*clocks.end()),
            "Pod" => {
                self.usage.observe_pod(object, deleted, &clocks);
                self.observe_pod(object, deleted, &clocks).map_err(broken(4))?;
            }
            "UsageRecord" => {
                self.count(if deleted { "records merged away" } else { "records" }, true);
                let verdict = self.usage.observe_record(object, deleted, self.history.calm_since);
                verdict.map_err(|problem| format!("usage: {problem}"))?;
            }
            "Job" => {
                let done = jobs::observe(&mut self.history, object, deleted, &clocks);
                if let Some(what) = done.map_err(broken(2))? {
                    self.count(what, true);
                }
            }
            "Reservation" => {
                let name = key(object);
                let old = self.history.reservations.remove(&name);
                let verdict = match &old {
                    Some(old) if deleted => {
                        lost_time::check_deletion(old, *clocks.end()).map_err(broken(2))
                    }
                    _ => self.observe_reservation(old.as_ref(), object, &clocks),
                };
                if deleted {
                    self.history.forget_reservation(&name, *clocks.end());
                    booked_pods::mark_booked(&mut self.history, &clocks);
                }
                self.usage.observe_booking(object, self.history.reservations.get(&name), &clocks);
                verdict.map_err(|problem| {
                    let before = old.map(|old| old.object).unwrap_or_default();
                    format!("{problem}\n  {name} was {before}\n  and became {object}")
                })?;
            }
            _ => {}
        }
        // Until the first Reservation or the first loss, the cluster is still being set up.
        if !self.seen.contains_key("revisions") && self.history.shrunk_roots.is_empty() {
            let earlier = self.history.capacities.len().saturating_sub(1);
            self.history.capacities.drain(..earlier);
        }
        Ok(())
    }

    /// From `now` on nothing fails and capacity stands still, so promise 4 applies.
    pub fn begin_calm(&mut self, now: Time) {
        self.history.calm_since = Some(now);
    }

    /// While that is so, a booked pod that is not bound on time must make its booking `AtRisk`.
    pub const fn set_only_nodes_fail(&mut self, is_so: bool) {
        self.history.only_nodes_fail = is_so;
    }

    pub fn has_nodes_away(&self) -> bool {
        !self.history.capacity().away.is_empty()
    }

    /// Checks what should have been stored by now. To be called every second.
    pub fn tick(&mut self, clocks: Clocks) -> Result<(), String> {
        booked_pods::mark_booked(&mut self.history, &clocks);
        let terminating = self.history.pods.values().filter(|pod| pod.is_terminating);
        let movements =
            terminating.filter_map(|pod| Some((pod.reservation.clone()?, *clocks.end())));
        self.history.last_movements.extend(movements);
        booked_pods::check_on_time(&self.history, &clocks).map_err(broken(4))?;
        if self.history.calm_since.is_none() {
            return Ok(());
        }
        jobs::check_on_time(&mut self.history, &clocks).map_err(broken(2))?;
        let Some(borrower) = booked_pods::borrower_with_room(&self.history, &clocks) else {
            self.room_unlent_since = None;
            return Ok(());
        };
        if *clocks.end() > *self.room_unlent_since.get_or_insert(*clocks.end()) + ON_TIME {
            return Err(format!("promise 4: free room is not lent to pod {}", borrower.name));
        }
        Ok(())
    }

    /// What is left to do at `now`, for an operator that has had time to catch up.
    pub fn unfinished(&self, now: Time) -> Option<String> {
        settled::unfinished(&self.history, now).or_else(|| jobs::unfinished(&self.history, now))
    }

    /// An unreadable booking whose status does not say so.
    pub fn unreported(&self) -> Option<String> {
        settled::unreported(&self.history)
    }

    /// As last stored.
    pub fn reservations(&self) -> impl Iterator<Item = &Value> {
        self.history.reservations.values().map(|reservation| &reservation.object)
    }

    /// The Reservations that hold a booking.
    pub fn bookings(&self) -> impl Iterator<Item = &Reservation> {
        self.history.reservations.values().filter(|reservation| !reservation.booking.is_null())
    }

    fn count(&mut self, what: &'static str, happened: bool) {
        *self.seen.entry(what).or_default() += u64::from(happened);
    }

    fn observe_pod(
        &mut self,
        object: &Value,
        deleted: bool,
        clocks: &Clocks,
    ) -> Result<(), String> {
        booked_pods::mark_booked(&mut self.history, clocks);
        let mut verdict = Ok(());
        if let Some(old) = self.history.pods.get(text(&object["metadata"]["uid"])) {
            let new = Pod::read(object);
            let is_evicted = new.is_evicted && !old.is_evicted;
            if is_evicted {
                verdict = booked_pods::check_eviction(&self.history, old, clocks);
            }
            if old.is_gated && !new.is_gated {
                self.room_unlent_since = None;
            }
            let is_bound = old.node.is_none() && new.node.is_some();
            let is_booked = old.booked_since.is_some();
            let has_left = old.node.is_some() && (deleted || has_finished(object));
            if let Some(reservation) = new.reservation.filter(|_| is_bound || has_left) {
                self.history.last_movements.insert(reservation, *clocks.end());
            }
            self.count("evictions", is_evicted);
            self.count("booked pods bound", is_bound && is_booked);
            self.count("borrowers bound", is_bound && new.queue.is_some());
        }
        self.history.record_pod(object, deleted, clocks);
        verdict
    }

    fn observe_reservation(
        &mut self,
        old: Option<&Reservation>,
        object: &Value,
        clocks: &Clocks,
    ) -> Result<(), String> {
        let (name, latest) = (key(object), *clocks.end());
        self.history.reservations.insert(name.clone(), Reservation::read(object, old, clocks));

        let before = old.map_or(&Value::Null, |old| &old.object["status"]);
        let changed = |field: &str| before[field] != object["status"][field];
        self.count("revisions", true);
        self.count("idle room lent", changed("lent") && object["status"]["lent"].is_object());
        self.count("voided writes", changed("voidedVersion"));
        self.count(
            "refusals",
            changed("reason") && condition(object, "Ready")["status"] == "False",
        );
        // A leader that finds no Lease voids no write to a finished one, so there must be none.
        let was_final = match text(&before["phase"]) {
            "Completed" => {
                let booked = &before["booking"]["spec"];
                booked["application"]["workload"].is_null() || *booked == object["spec"]
            }
            "Expired" => !changed("observedGeneration"),
            _ => false,
        };
        if was_final && changed("phase") {
            return Err(broken(2)("it had finished, and has come back".into()));
        }

        jobs::observe_reservation(&mut self.history, &name).map_err(broken(2))?;
        let new = &self.history.reservations[&name];
        lost_time::check_risk(&self.history, new).map_err(broken(2))?;
        if new.booking == *old.map_or(&Value::Null, |old| &old.booking) {
            return promised_start::check(old, new, false).map_err(broken(2));
        }
        let change = lost_time::check(&self.history, old, new, latest).map_err(broken(2))?;
        let is_new_promise = [Change::Admitted, Change::Edited, Change::GaveWay].contains(&change);
        promised_start::check(old, new, is_new_promise).map_err(broken(2))?;
        overcommit::check(&self.history, new, latest).map_err(broken(1))?;
        self.count(describe(change, old, new), true);
        Ok(())
    }
}

fn broken(promise: u8) -> impl Fn(String) -> String {
    move |problem| format!("promise {promise}: {problem}")
}

fn describe(change: Change, old: Option<&Reservation>, new: &Reservation) -> &'static str {
    let has_moved = |(old, new): (&Wave, &Wave)| old.start == new.start && old.nodes != new.nodes;
    match (change, old) {
        (Change::Admitted, _) if new.booking["bookedThrough"].is_string() => "series",
        (Change::Admitted, _) => "admissions",
        (Change::Edited, _) => "edits booked",
        (Change::ApplicationEnded, _) => "releases by an application's end",
        (Change::StartedEarly, _) => "early starts",
        (Change::JobEnded, _) => "releases by a Job's end",
        (Change::Idle, _) => "releases by the idle rule",
        (Change::GaveWay, _) => "gave way",
        (_, Some(old)) if old.booking["bookedThrough"] != new.booking["bookedThrough"] => {
            "extensions"
        }
        (_, Some(old)) if old.waves.iter().zip(&new.waves).any(has_moved) => "moves between nodes",
        (Change::LostNothing, _) => "other changes of a booking",
    }
}
