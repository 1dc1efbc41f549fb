//! The Reservation resource: its spec, and its status, which is the only record of its booking.

#![allow(clippy::duplicated_attributes, reason = "printer columns share their types")]

use std::{borrow::Cow, sync::Arc};

use kube::{CustomResource, KubeSchema};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{
    Allocation, ApplicationRef, ApplicationStatus, AtEnd, Idle, Phase, Quantities, Recurrence,
    Request, RequestPolicy, Risk, Shortfall, TimePreference, Timestamp,
    condition::Condition,
    limits,
    value::{DURATION, short_name_rule},
};
use crate::engine::with_cron_job_days;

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
    printcolumn(name = "Uses", type_ = "string", json_path = ".status.usedSummary"),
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
                  earliestStart and recurrence.until"),
    validation = Rule::new("!has(self.recurrence) || !has(self.startEarly) || !self.startEarly")
        .message("startEarly cannot be combined with recurrence")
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

    /// Node labels, such as a rack or a GPU model. The pods that ask for a device go on nodes that
    /// agree on each. It needs a root with `placement: Nodes`, and defaults to that root's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::COLOCATION_LABELS))]
    pub colocate_by: Option<Vec<String>>,

    /// Whether to take the `Earliest` time in the window (the default) or the `Latest`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_preference: Option<TimePreference>,

    /// If room comes free so that the whole booking can start now, it does, though never before
    /// `earliestStart`. The shortest goes first within a priority, and no other booking is delayed.
    /// Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_early: Option<bool>,

    /// What becomes of pods that outlive the booking. `Borrow` (the default): they run on until the
    /// room is needed. `Stop`: they are stopped at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_end: Option<AtEnd>,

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
    /// Give up what is left of the booking from this time on, or at once if it has passed. Of a
    /// series, only the occurrence that includes it. `laycan release` sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release_from: Option<Timestamp>,

    /// The Events `StartsSoon` and `EndsSoon` come this long ahead. By default there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub remind_before: Option<String>,

    /// Delete the Reservation this long after it has completed or expired, or later if it still
    /// counts against a sharing limit. By default it is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub ttl_seconds_after_finished: Option<i32>,
}

impl ReservationSpec {
    /// As it is to be booked: with the days that its schedule names to a CronJob. A series that an
    /// earlier version has `booked` on other days keeps those, until its schedule is edited.
    pub(crate) fn as_read(&self, booked: Option<&Booking>) -> Cow<'_, Self> {
        let schedule = |spec: &Self| Some(spec.recurrence.as_ref()?.schedule.clone());
        let is_as_booked = booked.is_some_and(|booking| schedule(&booking.spec) == schedule(self));
        let mut spec = Cow::Borrowed(self);
        if let Some(rewritten) = schedule(self).and_then(|it| with_cron_job_days(&it))
            && !is_as_booked
            && let Some(recurrence) = &mut spec.to_mut().recurrence
        {
            recurrence.schedule = rewritten;
        }
        spec
    }

    /// Whether a booking made for one would serve the other as it is.
    pub(crate) fn books_the_same_as(&self, other: &Self) -> bool {
        let essence = |spec: &Self| Self {
            priority: None,
            start_early: None,
            at_end: None,
            application: None,
            idle_timeout: None,
            remind_before: None,
            release_from: None,
            ttl_seconds_after_finished: None,
            ..spec.clone()
        };
        self == other || essence(self) == essence(other)
    }
}

/// laycan's answer. It is also the only record of the booking, so back it up with the spec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReservationStatus {
    /// The generation of the spec that this status is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// `Admitted`, `Active`, `Completed`: booked; its time has come; its time is over.
    /// `Waitlisted`: it does not fit now, and is tried again when that may have changed.
    /// `Rejected`: it would not fit even an empty queue. `Expired`: its window has passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,

    /// What needs attention, in a word: why the spec is not booked, or `AtRisk`. The conditions
    /// say more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,

    /// What the spec asks for, on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,

    /// When the booking begins; for a series, the current or next occurrence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Timestamp>,

    /// The start that was first promised for this spec. `start` is never later. A series has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promised_start: Option<Timestamp>,

    /// When the booking ends; for a series, the current or next occurrence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Timestamp>,

    /// When it completed or expired. `ttlSecondsAfterFinished` counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_time: Option<Timestamp>,

    /// What is promised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub booking: Option<Booking>,

    /// While it is active: how much of the booking its released pods request. It may lag by a few
    /// seconds.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    pub used: Quantities,
    /// `used`, on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_summary: Option<String>,
    /// While it is active: how much of the booking is offered to borrowers, for being idle.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    pub lent: Quantities,
    /// When it is ended for being idle, unless a pod uses it before then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release_at: Option<Timestamp>,
    /// The start or the end that the last reminder was of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reminded_of: Option<Timestamp>,

    /// What stands in the way of the spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<Shortfall>,

    /// The first start, at or after the one asked for, at which the spec would fit, if the horizon
    /// holds one. It is not held, and may lag a change by a few seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earliest_fit: Option<Timestamp>,

    /// While a lack of room makes it `AtRisk`: what that comes from, and what may be lost to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,

    /// Where `spec.application` and its master are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<Box<ApplicationStatus>>,

    /// The last resourceVersion that a new leader retired, so that its predecessor's late write
    /// could not land.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub voided_version: Option<String>,

    /// `Admitted`: a booking exists. `Ready`: it is for the current spec. `Stalled`: waiting will
    /// not help. `AtRisk`: the booking may not be honoured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Booking {
    /// The spec that was booked. After a refused edit it differs from the current one.
    #[schemars(schema_with = "any_object")]
    pub spec: Arc<ReservationSpec>,

    /// The queues that it is charged to, from the root down. They stay charged if one is deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queues: Vec<String>,
    /// The `idle` of its queue when it was admitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle: Option<Idle>,

    /// Room for how many pods of which request, and when.
    #[serde(default)]
    pub allocations: Vec<Allocation>,

    /// For a series: every occurrence before this is either promised or reported as skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub booked_through: Option<Timestamp>,

    /// For a series: the next few ticks that could not be booked. They are tried again when
    /// capacity comes free.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Timestamp>,

    /// For a series: how many ticks before `bookedThrough` could not be booked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped_count: Option<i32>,
}

/// The spec was validated when it was applied, and rules added since must not refuse its record.
fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
