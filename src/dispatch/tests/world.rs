//! A pool of GPU nodes with a dispatcher, and just enough of an API server and a scheduler.
//!
//! Its calendars are written by hand, so that a test can put a booking on any node at any time.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    api::{
        Selector,
        reason::{PodReason, Reason, RiskReason},
    },
    dispatch::{ActionKind, ActionResult, ApiRefusal, Dispatcher, RefusedBy, dispatcher::Plan},
    engine::{
        Account, Allocation, Capacity, CapacitySpec, Charge, Ledger, NEVER, NodeName, QueueInput,
        QueueName, QueueTree, Resources, Span, Time,
    },
    model::{
        Calendar, Event, NodeInfo, PodInfo, SchedulingConstraints, Usage,
        calendar::{
            BookedLoad, LOOKAHEAD, PoolNode, ReservationLookup, ReservationName, Root,
            UpcomingBooking,
        },
        pod::{GATE, QUEUE_LABEL, RESERVATION_LABEL},
    },
};

pub const GPU: &str = "nvidia.com/gpu";

pub fn gpus(count: i64) -> Resources {
    Resources::from_iter([(GPU, count)])
}

#[derive(Default)]
pub struct World {
    pub now: Time,
    pub root: Root,
    /// The children of `pool`: `a` and `b`, with half each, unless a test says otherwise.
    pub queues: BTreeMap<QueueName, CapacitySpec>,
    pub bookings: Vec<UpcomingBooking>,
    pub pods: BTreeMap<String, Value>,
    /// Pods whose eviction a disruption budget refuses.
    pub protected: Vec<String>,
    /// Pods that laycan may neither evict nor delete.
    pub forbidden: Vec<String>,
    pub refusals: usize,
    /// Pods that never finish terminating.
    pub sticky: Vec<String>,
    pub evicted: Vec<(Time, String)>,
    pub events: Vec<(String, Event)>,
    pub usage: Usage,
    pub dispatcher: Dispatcher,
    version: u64,
}

fn timestamp(time: Time) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time).unwrap()
}

pub fn cost(pod: &Value) -> i64 {
    let requests = &pod["spec"]["containers"][0]["resources"]["requests"];
    requests[GPU].as_str().unwrap().parse().unwrap()
}

fn info(pod: &Value) -> PodInfo {
    PodInfo::of(serde_json::from_value(pod.clone()).unwrap()).unwrap()
}

pub fn is_held(pod: &Value) -> bool {
    pod["spec"]["schedulingGates"].is_array()
}

impl World {
    /// Nodes `n0`, `n1`... of 8 GPUs, and a lead time of a minute.
    pub fn new(nodes: usize, names_nodes: bool) -> Self {
        let room = Resources::from_iter([(GPU, 8), ("cpu", 64_000), ("pods", 110)]);
        let mut half = CapacitySpec::default();
        half.capacity.default = Some(Capacity::Percent("50".parse().unwrap()));
        let mut world = Self {
            root: Root {
                lead_time: 60,
                selector: Selector::parse("nodeSelector", Some(&Default::default())).unwrap(),
                nodes: BTreeMap::from_iter((0..nodes).map(|n| {
                    let name = NodeName::from(format!("n{n}"));
                    let labels =
                        BTreeMap::from([("kubernetes.io/hostname".into(), name.to_string())])
                            .into();
                    let info = NodeInfo {
                        name: name.clone(),
                        labels,
                        taints: Vec::new(),
                        allocatable: room.clone(),
                        usable: true,
                    };
                    (name, PoolNode { info: info.into(), room: room.clone() })
                }))
                .into(),
                names_nodes,
                ..Root::default()
            },
            queues: [("a".into(), half.clone()), ("b".into(), half)].into(),
            ..Self::default()
        };

        world.restart();
        world
    }

    pub fn restart(&mut self) {
        self.dispatcher = Dispatcher::default();
        for name in self.pods.keys().cloned().collect::<Vec<_>>() {
            self.edit(&name, |_| {});
        }
    }

    /// In queue `a`, with one pod on each of `nodes` if there are any.
    pub fn book(
        &mut self,
        name: &str,
        span: (Time, Time),
        (count, each): (u32, i64),
        nodes: &[&str],
    ) {
        let wave = Allocation {
            span: Span::new(span.0, span.1),
            request: "workers".into(),
            origin: span.0,
            pod: gpus(each),
            nodes: nodes.iter().map(|node| ((*node).into(), 1)).collect(),
            count,
        };
        self.bookings.push(UpcomingBooking {
            uid: format!("{name}-{}", self.now).into(),
            namespace: "ml".into(),
            name: name.into(),
            created: self.now,
            queues: vec!["pool".into(), "a".into()],
            named: [GPU.into()].into(),
            waves: vec![wave],
            ..UpcomingBooking::default()
        });
    }

    fn create(&mut self, name: &str, labels: Value, size: i64) {
        let pod = json!({
            "metadata": {"namespace": "ml", "name": name, "uid": name, "labels": labels, "creationTimestamp": timestamp(self.now)},
            "spec": {
                "schedulingGates": [{"name": GATE}],
                "terminationGracePeriodSeconds": 10,
                "containers": [{"name": "app", "resources": {"requests": {GPU: size.to_string(), "cpu": "1"}}}],
            },
        });
        self.pods.insert(name.into(), pod);
        self.edit(name, |_| {});
    }

    pub fn borrow(&mut self, name: &str, queue: &str, size: i64) {
        self.create(name, json!({QUEUE_LABEL: queue}), size);
    }

    pub fn join(&mut self, name: &str, reservation: &str, size: i64) {
        self.create(name, json!({RESERVATION_LABEL: reservation}), size);
    }

    /// A running pod: a borrower in `queue`, or with none, a foreign one.
    pub fn put(&mut self, name: &str, queue: Option<&str>, size: i64, node: &str) {
        self.create(name, json!({}), size);
        self.edit(name, |pod| {
            pod["spec"]["schedulingGates"] = Value::Null;
            pod["spec"]["nodeName"] = json!(node);
            if let Some(queue) = queue {
                pod["metadata"]["annotations"]["laycan.dev/released"] =
                    json!(json!({"queues": ["pool", queue]}).to_string());
            }
        });
    }

    pub fn edit(&mut self, name: &str, change: impl FnOnce(&mut Value)) {
        let pod = self.pods.get_mut(name).unwrap();
        change(pod);
        self.version += 1;
        pod["metadata"]["resourceVersion"] = json!(self.version.to_string());
        self.dispatcher.observe(info(pod));
    }

    pub fn remove(&mut self, name: &str) {
        self.pods.remove(name);
        self.dispatcher.forget(name);
    }

    /// With the answers to all that the dispatcher could ask.
    fn calendar(&self) -> Calendar {
        let (top, pool) = (
            CapacitySpec::default(),
            self.root.nodes.values().map(|node| &node.room).sum::<Resources>(),
        );
        let pool = pool
            .iter()
            .filter(|(name, _)| ***name != *"pods")
            .map(|(name, n)| (name.clone(), n))
            .collect();
        let children = self.queues.iter();
        let mut branches: BTreeMap<_, _> = children
            .map(|(name, shares)| {
                (
                    name.clone(),
                    QueueInput { parent: Some("pool".into()), shares: Some(shares), pool: None },
                )
            })
            .collect();
        branches.insert(
            "pool".into(),
            QueueInput { parent: None, shares: Some(&top), pool: Some(pool) },
        );
        let reach = Span::new(self.now, self.now + LOOKAHEAD);
        let mut near = self.bookings.clone();
        for booking in &mut near {
            booking.waves.retain(|wave| wave.span.overlaps(reach));
        }
        near.retain(|booking| !booking.waves.is_empty());
        let mut ledger = Ledger::default();
        for booking in &self.bookings {
            let accounts: Vec<_> = booking.queues.iter().cloned().map(Account::Queue).collect();
            ledger.charge(Charge { accounts: &accounts, allocations: &booking.waves });
        }
        let nodes = self.root.nodes.keys().cloned().map(Account::Node);
        let accounts = branches.keys().cloned().map(Account::Queue).chain(nodes).collect();
        let booked = BookedLoad::copy(&ledger, accounts, Span::new(self.now, NEVER));
        let mut reservations = BTreeMap::new();
        for name in self
            .pods
            .values()
            .filter_map(|pod| pod["metadata"]["labels"][RESERVATION_LABEL].as_str())
        {
            let lookup = match self.bookings.iter().find(|booking| *booking.name == *name) {
                Some(booking) => ReservationLookup::Ended {
                    uid: booking.uid.clone(),
                    queues: booking.queues.clone(),
                },
                None => ReservationLookup::NotFound,
            };
            reservations
                .insert(ReservationName { namespace: "ml".into(), name: name.into() }, lookup);
        }
        Calendar {
            default_durations: Default::default(),
            tree_revision: 0,
            reservations,
            booked_load: [("pool".into(), booked)].into(),
            access: Default::default(),
            namespaces: Default::default(),
            tree: QueueTree::build(&branches),
            roots: [("pool".into(), self.root.clone())].into(),
            bookings: near,
            ..Calendar::default()
        }
    }

    pub fn run_cycle(&mut self, max_events: usize) -> Plan {
        self.dispatcher.run_cycle(&self.calendar(), self.now, max_events)
    }

    /// One cycle, and what the cluster makes of it.
    pub fn step(&mut self) {
        let plan = self.run_cycle(usize::MAX);
        self.usage = plan.usage;
        self.events
            .extend(plan.events.into_iter().map(|(pod, event)| (pod.name.to_string(), event)));
        for action in plan.actions {
            let (name, now) = (action.pod.name.to_string(), self.now);
            let refused_by = match action.kind {
                ActionKind::Evict { .. } if self.forbidden.contains(&name) => {
                    Some(RefusedBy::Other)
                }
                ActionKind::Evict { ignore_pdb: false, .. } if self.protected.contains(&name) => {
                    Some(RefusedBy::DisruptionBudget)
                }
                _ => None,
            };
            let result = match refused_by {
                Some(by) => ActionResult::Refused(ApiRefusal { by, message: "no".into() }),
                None => ActionResult::Done,
            };
            self.dispatcher.record_result(&action, result, now);
            match action.kind {
                ActionKind::Release { patch, .. } => self.edit(&name, |pod| {
                    pod["metadata"]["annotations"] = patch["metadata"]["annotations"].clone();
                    for (field, value) in patch["spec"].as_object().unwrap() {
                        pod["spec"][field] = value.clone();
                    }
                }),
                ActionKind::Evict { grace, .. } if refused_by.is_none() => {
                    self.edit(&name, |pod| {
                        pod["metadata"]["deletionTimestamp"] = json!(timestamp(now + grace))
                    });
                    self.evicted.push((now, name));
                }
                ActionKind::Evict { .. } => self.refusals += 1,
            }
        }
        let unsettled = self.pods.values().filter(|pod| {
            let is_unbound = pod["spec"]["nodeName"].is_null() && !is_held(pod);
            is_unbound || pod["metadata"]["deletionTimestamp"].is_string()
        });
        for pod_info in unsettled.map(info).collect::<Vec<_>>() {
            let name = pod_info.id.name.to_string();
            if let Some(time) = pod_info.deleted_by {
                if pod_info.node.is_none() || (time <= self.now && !self.sticky.contains(&name)) {
                    self.remove(&name);
                }
            } else if let Some(constraints) =
                pod_info.constraints.filter(|_| !is_held(&self.pods[&name]))
            {
                self.schedule(&name, &constraints);
            }
        }
    }

    /// On the preferred node, or like the default scheduler, the emptiest.
    fn schedule(&mut self, name: &str, constraints: &SchedulingConstraints) {
        let nodes = self.root.nodes.keys().map(|node| node.to_string());
        let fits = nodes.filter(|node| {
            self.taken(node) + cost(&self.pods[name]) <= 8
                && constraints.allows(&self.root.nodes[&**node].info)
        });
        let preferred = json!(constraints.preferred).to_string();
        if let Some(node) =
            fits.min_by_key(|node| (!preferred.contains(&format!("\"{node}\"")), self.taken(node)))
        {
            let now = timestamp(self.now);
            self.edit(name, |pod| {
                (pod["spec"]["nodeName"], pod["status"]) = (json!(node), json!({"startTime": now}))
            });
        }
    }

    fn taken(&self, node: &str) -> i64 {
        self.pods.values().filter(|pod| pod["spec"]["nodeName"] == node).map(cost).sum()
    }

    pub fn run_until(&mut self, time: Time) {
        self.step();
        while self.now < time {
            self.now += 1;
            self.step();
        }
    }

    pub fn node_of(&self, pod: &str) -> Option<&str> {
        self.pods[pod]["spec"]["nodeName"].as_str()
    }

    pub fn held(&self) -> Vec<&str> {
        self.pods.iter().filter(|(_, pod)| is_held(pod)).map(|(name, _)| &**name).collect()
    }

    pub fn victims(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.evicted.iter().map(|(_, name)| &**name).collect();
        names.sort_unstable();
        names
    }

    /// The reason of the pod's latest Event.
    pub fn last_reason(&self, pod: &str) -> Option<PodReason> {
        match self.events.iter().rfind(|(name, _)| name == pod)?.1.reason {
            Reason::Pod(reason) => Some(reason),
            other => panic!("{other} is no reason for a pod"),
        }
    }

    pub fn risks(&self) -> Vec<RiskReason> {
        self.usage.risks.values().map(|risk| risk.reason).collect()
    }
}
