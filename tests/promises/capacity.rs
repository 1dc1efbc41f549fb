//! How much may be booked, worked out from the Queues and Nodes.
//!
//! It knows the forms that the workload uses: absolute amounts and windows on a root, and below
//! it percentages that add up to at most 100, and weights.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::stored::{Load, Time, amount, items, seconds, text, time, timestamp};

/// Something that bookings count against.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Account {
    Queue(String),
    Tenant { queue: String, namespace: String },
    Node(String),
}

/// The Queues and Nodes at one moment.
#[derive(Clone, Default, PartialEq)]
pub struct Capacity {
    /// Their specs. One that is deleted stays, as its bookings do.
    pub queues: BTreeMap<String, Value>,
    pub deleted_queues: BTreeSet<String>,
    /// The allocatable of the nodes that take pods and are in a pool. Only one root follows nodes.
    pub nodes: BTreeMap<String, Value>,
    /// The same of those that are not ready, or are cordoned.
    pub away: BTreeMap<String, Value>,
}

fn percent(share: &Value, whole: i64) -> Option<i64> {
    Some(whole * text(share).strip_suffix('%')?.parse::<i64>().unwrap() / 100)
}

fn weight(share: &Value) -> Option<i64> {
    Some(text(share).strip_suffix('w')?.parse().unwrap())
}

fn part(share: &Value, resource: &str, whole: i64) -> Option<i64> {
    (!share.is_null()).then(|| percent(share, whole).unwrap_or_else(|| amount(resource, share)))
}

impl Capacity {
    /// From `queue` up to its root.
    pub fn route<'a>(&'a self, queue: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(queue), |queue| self.queues[*queue]["parentName"].as_str())
    }

    pub fn root<'a>(&'a self, queue: &'a str) -> &'a str {
        self.route(queue).last().unwrap()
    }

    /// Its guarantee and its maximum; with no time, those outside any window.
    fn shares(&self, queue: &str, resource: &str, at: Option<Time>) -> (i64, i64) {
        let spec = &self.queues[queue];
        if let Some(parent) = spec["parentName"].as_str() {
            let (guaranteed, maximum) = self.shares(parent, resource, at);
            let maximum =
                part(&spec["maxCapacity"][resource], resource, maximum).unwrap_or(maximum);
            let guaranteed = self.share_of_parent(queue, resource, guaranteed);
            return (guaranteed.min(maximum), maximum);
        }
        let total = if spec["nodeSelector"].is_object() {
            self.nodes
                .keys()
                .chain(self.away.keys())
                .map(|node| self.room_on(node, resource, at))
                .sum()
        } else {
            let open = |window: &&Value| {
                at.is_some_and(|at| (time(&window["start"])..time(&window["end"])).contains(&at))
            };
            let window = items(&spec["capacityWindows"]).find(open);
            let declared = window.and_then(|window| window["capacity"].get(resource));
            amount(resource, declared.unwrap_or(&spec["capacity"][resource]))
        };
        (total, total)
    }

    /// What `queue` gets of its parent's `whole`.
    fn share_of_parent(&self, queue: &str, resource: &str, whole: i64) -> i64 {
        let share = |name: &str| &self.queues[name]["capacity"][resource];
        let Some(own) = weight(share(queue)) else {
            return part(share(queue), resource, whole).unwrap_or(0);
        };
        let siblings = self.queues.keys().map(String::as_str).filter(|name| {
            self.queues[*name]["parentName"] == self.queues[queue]["parentName"]
                && (*name == queue || !self.deleted_queues.contains(*name))
        });
        let percentages = siblings.clone().filter_map(|name| percent(share(name), whole));
        let left = whole - percentages.sum::<i64>();
        let mut weights: Vec<_> =
            siblings.filter_map(|name| Some((name, weight(share(name))?))).collect();
        let total: i64 = weights.iter().map(|(_, weight)| weight).sum();

        // The odd units go by largest remainder, then by name.
        let odd = left - weights.iter().map(|(_, weight)| left * weight / total).sum::<i64>();
        weights.sort_by_key(|(name, weight)| (-(left * weight % total), *name));
        let gets_odd_unit = weights[..odd as usize].iter().any(|(name, _)| *name == queue);
        left * own / total + i64::from(gets_odd_unit)
    }

    pub fn names_nodes(&self, queue: &str) -> bool {
        self.queues[self.root(queue)]["placement"] == "Nodes"
    }

    pub fn follows_nodes(&self, queue: &str) -> bool {
        self.queues[self.root(queue)]["nodeSelector"].is_object()
    }

    pub fn lead_time(&self, queue: &str) -> Time {
        self.queues[self.root(queue)]["leadTime"].as_str().map_or(120, seconds)
    }

    fn bookable(&self, queue: &str, resource: &str, at: Option<Time>) -> i64 {
        let (guaranteed, maximum) = self.shares(queue, resource, at);
        match self.route(queue).find_map(|queue| self.queues[queue]["bookUpTo"].as_str()) {
            Some("Maximum") => maximum,
            _ => guaranteed,
        }
    }

    fn limit(&self, account: &Account, resource: &str, at: Time) -> i64 {
        match account {
            Account::Queue(queue) => self.bookable(queue, resource, Some(at)),
            Account::Tenant { queue, .. } => {
                let peak = &self.queues[queue]["sharing"]["peak"];
                percent(peak, self.bookable(queue, resource, Some(at))).unwrap()
            }
            Account::Node(node) => self.room_on(node, resource, Some(at)),
        }
    }

    /// One that is away may be counted on to be back when its maintenance ends.
    fn room_on(&self, node: &str, resource: &str, at: Option<Time>) -> i64 {
        let own = || {
            self.maintenance().filter(|entry| items(&entry["nodeNames"]).any(|name| name == node))
        };
        let has_passed = |entry: &Value, edge: &str| at.is_some_and(|at| time(&entry[edge]) <= at);
        if own().any(|entry| has_passed(entry, "start") && !has_passed(entry, "end")) {
            return 0;
        }
        let back = || self.away.get(node).filter(|_| own().any(|entry| has_passed(entry, "end")));
        self.nodes.get(node).or_else(back).map_or(0, |node| amount(resource, &node[resource]))
    }

    fn maintenance(&self) -> impl Iterator<Item = &Value> {
        self.queues.values().flat_map(|spec| items(&spec["maintenance"]))
    }
}

/// How `load` is more than any of `states` allows, at some time since `from`.
pub fn excess(
    states: &[Capacity],
    account: &Account,
    resource: &str,
    load: &Load,
    from: Time,
) -> Option<String> {
    let latest = states.last().unwrap();
    let windows = latest.queues.values().flat_map(|spec| items(&spec["capacityWindows"]));
    let edges = windows
        .chain(latest.maintenance())
        .flat_map(|window| [time(&window["start"]), time(&window["end"])]);
    for at in load.changes().chain(edges).map(|at| at.max(from)) {
        let booked = load.at(at);
        if states.iter().all(|state| booked > state.limit(account, resource, at)) {
            let (limit, at) = (latest.limit(account, resource, at), timestamp(at));
            return Some(format!("{account:?} has {booked} of {limit} {resource} booked at {at}"));
        }
    }
    let Account::Tenant { queue, .. } = account else {
        return None;
    };
    let sharing = &latest.queues[queue]["sharing"];
    let width = seconds(text(&sharing["window"]));
    let usual = states.iter().map(|state| state.bookable(queue, resource, None)).max().unwrap();
    let allowed = percent(&sharing["average"], usual * width).unwrap();
    // The total in a sliding window peaks where one of its edges meets a change.
    let starts = load.changes().flat_map(|change| [change, change - width]);
    let (used, start) = starts.map(|start| (load.total(start, start + width), start)).max()?;
    (used > allowed).then(|| {
        let start = timestamp(start);
        format!("{account:?} has {used} of {allowed} {resource}-seconds booked in the {width} s from {start}")
    })
}
