//! The Queue resource.

#![allow(clippy::duplicated_attributes, reason = "printer columns share their types")]

use k8s_openapi::{api::core::v1::Toleration, apimachinery::pkg::apis::meta::v1::LabelSelector};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Budget, BudgetStatus, Devices, Idle, Maintenance, Quantities, Timestamp,
    condition::Condition,
    limits,
    value::{DURATION, PERCENTAGE, capacity_schema, maximum_schema, short_name_rule},
};

/// The queue's share of its parent, and who may book it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[kube(
    group = "laycan.dev",
    version = "v1alpha1",
    kind = "Queue",
    status = "QueueStatus",
    shortname = "lcq",
    category = "laycan",
    derive = "PartialEq",
    doc = "A pool of capacity, or a share of one, that Reservations book.",
    validation = short_name_rule(),
    selectable = ".spec.parentName",
    printcolumn(name = "Parent", type_ = "string", json_path = ".spec.parentName"),
    printcolumn(name = "Booked/Guaranteed", type_ = "string", json_path = ".status.summary"),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Ready')].status"
    ),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Ready')].reason"
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(
        name = "Capacity",
        type_ = "string",
        json_path = ".status.capacityVector",
        priority = "1"
    ),
    printcolumn(
        name = "Oversubscribed",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Oversubscribed')].status",
        priority = "1"
    )
)]
#[x_kube(
    validation = Rule::new("has(self.parentName) ? has(oldSelf.parentName) && self.parentName == oldSelf.parentName \
                            : !has(oldSelf.parentName)")
        .message("parentName cannot be changed; create another queue"),
    validation = Rule::new("!has(self.parentName) || !(has(self.nodeSelector) || has(self.horizon))")
        .message("nodeSelector and horizon are for roots only, and this queue has a parentName"),
    validation = Rule::new("!has(self.placement) || has(self.nodeSelector)")
        .message("placement is for roots with a nodeSelector"),
    validation = Rule::new("has(self.nodeSelector) || !(has(self.tolerations) || has(self.maintenance) || has(self.devices))")
        .message("tolerations, maintenance and devices are for roots with a nodeSelector"),
    validation = Rule::new("!has(self.colocateBy) || has(self.placement) && self.placement == 'Nodes'")
        .message("colocateBy is for roots with placement: Nodes"),
    validation = Rule::new("!has(self.parentName) || !(has(self.leadTime) || has(self.disruptionBudgets))")
        .message("leadTime and disruptionBudgets are for roots only, and this queue has a parentName"),
    validation = Rule::new("!has(self.parentName) || !has(self.maxWavesPerNamespace)")
        .message("maxWavesPerNamespace is for roots only, and this queue has a parentName"),
    validation = Rule::new("!has(self.leadTime) || !self.leadTime.contains('d') \
                            && duration(self.leadTime) > duration('0s') && duration(self.leadTime) <= duration('1h')")
        .message("leadTime must be from 1s to 1h")
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct QueueSpec {
    /// The queue that this one is a share of. A root has none. It cannot be changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::NAME))]
    pub parent_name: Option<String>,

    /// What the queue is guaranteed, for each resource: an absolute quantity (16, 2Ti), a
    /// percentage (40%) of what the siblings' absolutes leave, or a weight (2w) in what the
    /// percentages leave. The key `default` covers the parent's other resources, which otherwise
    /// get 0. A root declares absolute quantities, or takes a share of its nodes (by default, all).
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    #[schemars(schema_with = "capacity_schema")]
    pub capacity: Quantities,

    /// The queue's ceiling: for each resource, or `default`, an absolute quantity or a percentage
    /// of the parent's maximum. Defaults to the parent's maximum; for a root, to its capacity. A
    /// guarantee above it is cut to it, and 0 means 0.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    #[schemars(schema_with = "maximum_schema")]
    pub max_capacity: Quantities,

    /// Whether bookings here may fill the `Guaranteed` capacity or the `Maximum`. Inherited;
    /// defaults to `Guaranteed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub book_up_to: Option<BookUpTo>,

    /// Roots only. The pool is the allocatable resources of the matching nodes that are ready and
    /// schedulable, less the cluster's own DaemonSet and static pods. A node serves only the oldest root that
    /// selects it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<LabelSelector>,

    /// Roots with a `nodeSelector` only. `Pool` (the default): a booking must fit the pool's sums,
    /// and each of its pods some node. `Nodes`: it is admitted only with a named node for every pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,

    /// Roots with a `nodeSelector` only. The taints that belong to the pool: released pods get these
    /// tolerations. If it is set, any other `NoSchedule` or `NoExecute` taint counts as a cordon.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::TOLERATIONS))]
    pub tolerations: Option<Vec<Toleration>>,

    /// Roots with `placement: Nodes` only. The `colocateBy` of a Reservation that has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::COLOCATION_LABELS))]
    pub colocate_by: Vec<String>,

    /// Roots with a `nodeSelector` only. Times in which some of the nodes hold nothing. Entries may
    /// overlap, and a node that really goes down then is not counted twice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(
        length(max = limits::MAINTENANCE_ENTRIES),
        extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"])
    )]
    pub maintenance: Vec<Maintenance>,

    /// Roots with a `nodeSelector` only. The devices of Dynamic Resource Allocation that count as a
    /// resource of their nodes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::RESOURCES))]
    pub devices: Vec<Devices>,

    /// The namespaces that may use the queue. Every ancestor's selector must match too. Defaults
    /// to all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace_selector: Option<LabelSelector>,

    /// `Closed` refuses new bookings and borrowers here and below; what is booked stands.
    /// Defaults to `Open`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<QueueState>,

    /// Roots only. How far ahead a booking may end, up to 366d. Defaults to 90d.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub horizon: Option<String>,

    /// Roots only. How long before a booking starts the pods in its way are evicted, up to 1h. It
    /// is all the time that they get to shut down. Defaults to 2m.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub lead_time: Option<String>,

    /// Roots only. When a PodDisruptionBudget refuses an eviction and no other pod would do:
    /// `Respect` it (the default) and mark the booking `AtRisk`, or `Override` it by deleting the
    /// pod at the last moment that lets the booking start on time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disruption_budgets: Option<DisruptionBudgets>,

    /// Roots only. How many waves the bookings of one namespace may hold in all. A wave counts
    /// once, or several times in a deep tree, and once more for each node that it names. Defaults to
    /// 1000000. One booking may have a twentieth as many, not counting nodes, and always 50000.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub max_waves_per_namespace: Option<i32>,

    /// The highest priority that a Reservation has here; a higher one counts as this. Inherited;
    /// defaults to 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_priority: Option<i32>,

    /// How long a workload is booked for, if it gives neither a duration nor a time limit.
    /// Inherited.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub default_duration: Option<String>,

    /// The longest `duration` that may be booked. Stages add up, and an extension counts the whole.
    /// A workload's time to shut down comes on top. Inherited.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub max_duration: Option<String>,

    /// Limits on how much of the queue, with all below it, any one namespace may book.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharing: Option<Sharing>,
    /// What becomes of booked room that no pod uses. Inherited as a whole. A booking keeps the rule
    /// that it was admitted under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle: Option<Idle>,
    /// How many hours the queue, with all below it, may spend in a period: booked, used or not, and
    /// borrowed. Past it nothing new is booked or lent, and nothing is stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,

    /// Another capacity for a time, such as for maintenance or a loan. Windows may not overlap.
    /// The queue's children are split anew inside each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::CAPACITY_WINDOWS))]
    pub capacity_windows: Vec<CapacityWindow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum BookUpTo {
    Guaranteed,
    Maximum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum DisruptionBudgets {
    Respect,
    Override,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum QueueState {
    Open,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Placement {
    Pool,
    Nodes,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Sharing {
    /// The length of the sliding window that `average` is taken over. Defaults to 1d.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub window: Option<String>,

    /// The most that a namespace may book on average over any window, as a percentage of the queue
    /// (25%), for every resource. Defaults to no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(PERCENTAGE), length(max = 32))]
    pub average: Option<String>,

    /// The most that a namespace may book at any instant, as a percentage of the queue (75%), for
    /// every resource. Defaults to no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(PERCENTAGE), length(max = 32))]
    pub peak: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = Rule::new("self.start < self.end").message("end must be after start"))]
#[non_exhaustive]
pub struct CapacityWindow {
    /// When the window opens.
    pub start: Timestamp,

    /// When the usual capacity returns.
    pub end: Timestamp,

    /// The capacity meanwhile, in the form of `spec.capacity`. A resource that it does not cover
    /// keeps its usual capacity. On a root, a percentage is of its nodes or of what it declares.
    #[schemars(schema_with = "capacity_schema")]
    pub capacity: Quantities,
}

/// What the queue has, as laycan last saw it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct QueueStatus {
    /// The generation of the spec that this status is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// The names from the root down to this queue, joined by slashes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,

    /// What the queue is guaranteed now.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    pub guaranteed: Quantities,

    /// The queue's ceiling now.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    pub maximum: Quantities,

    /// What is booked now, here and in every queue below.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    pub booked: Quantities,

    /// What released pods request, booked or borrowing, here and in every queue below. It may lag
    /// by a few seconds.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    pub used: Quantities,
    /// How much of `used` is outside any booking.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    pub borrowed: Quantities,
    /// How `spec.budget` stands in this period. It may lag by a minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<BudgetStatus>,

    /// Booked against guaranteed, on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,

    /// `spec.capacity` in YARN's bracket spelling.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity_vector: Option<String>,

    /// `Ready`: the queue is in a tree. `Oversubscribed`: more is asked of it, or by it, than
    /// there is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}
