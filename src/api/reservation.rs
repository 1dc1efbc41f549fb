//! The Reservation resource: what is asked for.

#![allow(clippy::duplicated_attributes, reason = "printer columns share their types")]

use std::collections::BTreeMap;

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    ApplicationRef, Quantities, ReservationStatus, Timestamp, limits,
    value::{DURATION, request_schema, short_name_rule},
};

/// What to book, where and when.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[kube(
    group = "laycan.dev",
    version = "v1alpha1",
    kind = "Reservation",
    namespaced,
    status = "ReservationStatus",
    shortname = "lcr",
    category = "laycan",
    derive = "PartialEq",
    doc = "A request for capacity at a time. Once admitted, it is a promise.",
    validation = short_name_rule(),
    selectable = ".spec.queueName",
    selectable = ".status.phase",
    printcolumn(name = "Queue", type_ = "string", json_path = ".spec.queueName"),
    printcolumn(name = "Wants", type_ = "string", json_path = ".status.summary"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.reason"),
    printcolumn(name = "Start", type_ = "string", json_path = ".status.start"),
    printcolumn(name = "End", type_ = "string", json_path = ".status.end"),
    printcolumn(name = "Earliest-Fit", type_ = "string", json_path = ".status.earliestFit"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Ready')].message",
        priority = "1"
    )
)]
#[x_kube(
    validation = Rule::new("!has(self.start) || !(has(self.earliestStart) || has(self.deadline))")
        .message("start is an exact time, so it cannot be combined with earliestStart or deadline"),
    validation = Rule::new("!has(self.earliestStart) || !has(self.deadline) || self.earliestStart < self.deadline")
        .message("deadline must be after earliestStart"),
    validation = Rule::new("!has(self.recurrence) || !(has(self.start) || has(self.deadline))")
        .message("recurrence cannot be combined with start or deadline; bound a series with \
                  earliestStart and recurrence.until")
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReservationSpec {
    /// The queue to book in. It must have no children.
    #[schemars(length(min = 1, max = limits::NAME))]
    pub queue_name: String,

    /// Begin exactly then. If that has passed and the end has not, the remainder is booked. With
    /// no time at all, the booking begins as soon as it fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Timestamp>,

    /// Instead of `start`: begin no sooner than this. For a series, no occurrence is sooner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earliest_start: Option<Timestamp>,

    /// Instead of `start`: finish no later than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Timestamp>,

    /// The pods to make room for.
    #[schemars(
        length(min = 1, max = limits::REQUESTS),
        extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"])
    )]
    pub requests: Vec<Request>,

    /// How the requests relate in time. `Together` (the default): their first waves share one
    /// start. `Independent`: all, in any arrangement. `Any`: the first listed that fits anywhere in
    /// the window. `Ordered`: each ends before the next begins. `OrderedNoGap`: the same, with no
    /// idle time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_policy: Option<RequestPolicy>,

    /// Whether to take the `Earliest` time in the window (the default) or the `Latest`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_preference: Option<TimePreference>,

    /// Higher goes first on the waitlist and gives way last in a shortage. It never displaces a
    /// booking, and counts only up to the queue's `maxPriority`. Defaults to 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,

    /// Books the requests again and again, on a schedule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurrence: Option<Recurrence>,

    /// The application that uses the booking. Its master shows in `status.application`, and its end
    /// releases the rest of the booking (of a series: the occurrence under way).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<ApplicationRef>,

    /// Release the rest of the booking (of a series: of the occurrence) once it has been under way
    /// for this long with no pod that names it. By default it is kept, used or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub idle_timeout: Option<String>,

    /// Delete the Reservation this long after it has completed or expired, or later if it still
    /// counts against a sharing limit. By default it is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub ttl_seconds_after_finished: Option<i32>,
}

impl ReservationSpec {
    /// Whether a booking made for one would serve the other as it is.
    pub(crate) fn books_the_same_as(&self, other: &Self) -> bool {
        let essence = |spec: &Self| Self {
            priority: None,
            application: None,
            idle_timeout: None,
            ttl_seconds_after_finished: None,
            ..spec.clone()
        };
        self == other || essence(self) == essence(other)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(
    validation = Rule::new("!has(self.gangSize) || self.gangSize < 1 \
                            || (has(self.count) ? self.count : 1) % self.gangSize == 0")
        .message("gangSize must divide count")
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Request {
    /// Unique within the Reservation.
    #[schemars(length(min = 1, max = limits::NAME))]
    pub name: String,

    /// What one pod needs, as in a container's requests.
    #[schemars(schema_with = "request_schema")]
    pub resources: Quantities,

    /// How many pods. Defaults to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = limits::COUNT))]
    pub count: Option<i32>,

    /// How long each pod runs: 45s, 1h30m or 3d, up to 366d. A day is 24 hours.
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub duration: String,

    /// How many pods must run together. It must divide `count`, which is also the default. A
    /// smaller one lets the pods be booked in waves of whole gangs, 256 waves at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = limits::COUNT))]
    pub gang_size: Option<i32>,

    /// The labels that the pods' nodes must have, such as one GPU model or one zone. It needs a
    /// root with `placement: Nodes`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 16))]
    pub node_selector: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RequestPolicy {
    Together,
    Independent,
    Any,
    Ordered,
    OrderedNoGap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum TimePreference {
    Earliest,
    Latest,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recurrence {
    /// Five cron fields (minute, hour, day of month, month, day of week), or a name such as @daily.
    /// A time that the clocks skip fires when they resume, and one that they repeat fires once.
    #[schemars(length(min = 1, max = 256))]
    pub schedule: String,

    /// The IANA time zone of `schedule` and `finishBy`, such as Europe/Berlin. Defaults to UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub time_zone: Option<String>,

    /// A local time such as "06:00". An occurrence may then go anywhere from its tick until the
    /// clock next shows that time. Without it, an occurrence starts at its tick.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^([01]?[0-9]|2[0-3]):[0-5][0-9]$"))]
    pub finish_by: Option<String>,

    /// No tick at or after this counts. By default the series never ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,

    /// `Refuse` (the default): the series is admitted only if every occurrence in the horizon
    /// fits. `Skip`: those that do not fit are left out and reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_conflict: Option<OnConflict>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum OnConflict {
    Refuse,
    Skip,
}
