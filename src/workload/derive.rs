//! The Reservation that a workload needs.

use std::hash::Hasher;

use fnv::FnvHasher;
use k8s_openapi::{
    api::core::v1::Toleration,
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    object::{BOOK_LABEL, Workload},
    options::{Options, annotation},
    own_reservation::OwnReservation,
    record::Record,
};
use crate::{
    api::{
        ApplicationRef, FieldError, Request, Reservation, ReservationSpec,
        booked_by::BOOKED_BY_ANNOTATION,
        limits, quantities,
        reason::{RefusalReason, WorkloadReason},
        workload_keys::{DERIVED_FROM_ANNOTATION, WORKLOAD_LABEL},
    },
    engine::{Name, QueuePath, Resources, Seconds, Time, Unit, format_duration},
    model::{
        Calendar, Event, POD_SLOTS, SchedulingConstraints, calendar::Root, devices::count_claims,
        pool_toleration, workload::PodGroup,
    },
};

/// It keeps the booking of a deleted workload until the pods have gone.
pub(crate) const FINALIZER: &str = "laycan.dev/pods";

/// It follows from the UID, so a workload cannot be booked twice.
pub(crate) fn reservation_name(kind: &str, name: &str, uid: &str) -> Name {
    let suffix = format!("-{:08x}", digest(&uid));
    let words = format!("{kind}-{name}").to_ascii_lowercase();
    let words = words.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("{}{suffix}", &words[..words.len().min(limits::NAME - suffix.len())]).into()
}

#[derive(Clone, Debug)]
pub(crate) struct Derived {
    pub spec: ReservationSpec,
    /// A digest of what the workload asks for.
    asked: String,
    /// A digest of the part of that which makes its requests.
    sized: String,
    /// That part is as it was booked, so the requests must not follow the queue.
    keeps_requests: bool,
    knows_queue: bool,
}

impl Derived {
    /// Fails with what to tell the workload.
    pub fn of(
        workload: &Workload,
        record: &Record,
        reservation: Option<&OwnReservation>,
        calendar: &Calendar,
        now: Time,
    ) -> Result<Self, Event> {
        let (options, groups) = (
            workload.options.as_ref().map_err(invalid)?,
            workload.pod_groups.as_ref().map_err(invalid)?,
        );
        if workload.queue.is_empty() {
            let problem = FieldError::new(format!("the label {BOOK_LABEL}"), "must name a queue");
            return Err(invalid(&problem));
        }
        let path = calendar.tree.path(&workload.queue);
        let root = path.and_then(|path| calendar.roots.get(&path.root().name));
        let duration = duration(workload, options, calendar)?
            + if options.has_own_time_limit { limits::TIME_TO_FAIL } else { 0 }
            + root.map_or(limits::DEFAULT_LEAD, |root| root.lead_time);
        check_claims(groups, root)?;
        let requests = requests(groups, path.map(|path| &**path), root, now, duration)?;
        // A second booking cannot have the start of the first, once that has passed.
        let is_first = record.reservation.is_none() && record.used_up.is_none();
        let booked_start = reservation.and_then(|it| it.booking.as_ref()?.spec.start);
        let start =
            options.start.filter(|start| is_first || start.0 > now || Some(*start) == booked_start);
        let spec = ReservationSpec {
            queue_name: workload.queue.to_string(),
            start,
            earliest_start: options.earliest_start.or(options.start.filter(|_| start.is_none())),
            deadline: options.deadline,
            requests,
            start_early: start.is_none().then_some(true),
            colocate_by: options.colocate_by.clone(),
            at_end: options.at_end,
            priority: options.priority,
            application: Some(ApplicationRef {
                workload: Some(workload.reference()),
                ..ApplicationRef::default()
            }),
            ..ReservationSpec::default()
        };
        let pods = groups.iter().map(|group| {
            // Not its volumes, some of which are bound only once its pods have a node.
            let own = &group.constraints;
            let nodes = (&own.node_selector, &own.required, &own.tolerations);
            (&group.name, group.count, quantities(&group.cost), nodes)
        });
        let (pods, knows_queue) = (pods.collect::<Vec<_>>(), path.is_some());
        let asked = format!("{:08x}", digest(&(&workload.queue, options, &pods, knows_queue)));
        let length = (options.duration, options.has_own_time_limit);
        let sized = format!("{:08x}", digest(&(&workload.queue, length, &pods, knows_queue)));
        let keeps_requests = reservation.is_some_and(|it| {
            it.booking.is_some() && it.derived_from.split('-').nth(1) == Some(&sized)
        });
        Ok(Self { spec, asked, sized, keeps_requests, knows_queue })
    }

    /// A booking follows edits of its workload. It does not follow those of its queue, such as a
    /// new `leadTime`, which would book it anew and so could cost it its start.
    pub(super) fn outdates(&self, reservation: &OwnReservation) -> bool {
        if reservation.booking.is_none() {
            return reservation.derived_from != self.derived_from();
        }
        let has_lost_queue =
            !self.knows_queue && reservation.queue.as_deref() == Some(&self.spec.queue_name);
        !has_lost_queue && !reservation.derived_from.starts_with(&self.asked)
    }

    fn derived_from(&self) -> String {
        format!("{}-{}-{:08x}", self.asked, self.sized, digest(&(&self.spec, self.keeps_requests)))
    }

    pub fn into_reservation(self, workload: &Workload) -> Reservation {
        let name = reservation_name(&workload.kind.kind, &workload.name, &workload.uid);
        let owner = OwnerReference {
            api_version: workload.kind.api_version.clone(),
            kind: workload.kind.kind.clone(),
            name: workload.name.to_string(),
            uid: workload.uid.to_string(),
            controller: Some(true),
            ..OwnerReference::default()
        };
        let user = (!workload.booked_by.is_empty())
            .then(|| (BOOKED_BY_ANNOTATION.into(), workload.booked_by.to_string()));
        let annotations =
            [(DERIVED_FROM_ANNOTATION.into(), self.derived_from())].into_iter().chain(user);
        let metadata = ObjectMeta {
            name: Some(name.to_string()),
            namespace: Some(workload.namespace.to_string()),
            labels: Some([(WORKLOAD_LABEL.into(), workload.uid.to_string())].into()),
            annotations: Some(annotations.collect()),
            finalizers: Some(vec![FINALIZER.into()]),
            owner_references: Some(vec![owner]),
            ..ObjectMeta::default()
        };
        Reservation { metadata, spec: self.spec, status: None }
    }

    /// A merge patch that gives the Reservation this spec.
    pub fn merge_patch(&self) -> Value {
        let mut spec = json!(self.spec);
        if self.keeps_requests
            && let Some(fields) = spec.as_object_mut()
        {
            fields.remove("requests");
        }
        for field in
            ["start", "earliestStart", "deadline", "startEarly", "colocateBy", "atEnd", "priority"]
        {
            // Indexing adds a null where the field is absent, and a null removes the stored one.
            spec[field] = spec[field].take();
        }
        json!({"metadata": {"annotations": {DERIVED_FROM_ANNOTATION: self.derived_from()}}, "spec": spec})
    }
}

fn invalid(problem: &FieldError) -> Event {
    Event::warning(WorkloadReason::InvalidWorkload, problem.to_string())
}

fn duration(workload: &Workload, options: &Options, calendar: &Calendar) -> Result<Seconds, Event> {
    let queue = &workload.queue;
    let default = calendar.default_durations.get(queue).copied();
    options.duration.or(default).ok_or_else(|| match calendar.tree.path(queue) {
        Some(_) => Event::warning(
            WorkloadReason::NoDuration,
            format!(
                "it does not say how long it runs, and queue {queue} has no defaultDuration; \
                 add an annotation such as {}: 12h",
                annotation::DURATION
            ),
        ),
        None => Event::warning(
            RefusalReason::QueueNotFound,
            format!(
                "there is no ready queue named {queue:?}; `kubectl get queues.laycan.dev` lists them"
            ),
        ),
    })
}

/// A root that has no `devices` counts no claims, and tells the pods so.
fn check_claims(groups: &[PodGroup], root: Option<&Root>) -> Result<(), Event> {
    let Some(root) = root.filter(|root| !root.devices.is_empty()) else { return Ok(()) };
    match groups
        .iter()
        .find_map(|group| group.claims.as_ref()?.why_uncountable(&group.cost, &root.devices))
    {
        Some(why) => {
            let message = format!("its devices cannot be counted, so it is not booked: {why}");
            Err(Event::warning(WorkloadReason::UncountableClaim, message))
        }
        None => Ok(()),
    }
}

/// A request with only the fields that say which nodes its pods can use.
fn on_nodes(constraints: &SchedulingConstraints) -> Request {
    // It is true of every released pod, and a request with any toleration keeps off all other taints.
    let tolerations = constraints.tolerations.iter().cloned().chain([pool_toleration()]);
    let with_volumes = constraints.required_with_volumes(limits::NODE_SELECTOR_TERMS);
    Request {
        node_selector: constraints.node_selector.clone(),
        node_selector_terms: with_volumes.unwrap_or_else(|| constraints.required.clone()),
        tolerations: tolerations.collect(),
        ..Request::default()
    }
}

/// Whether `request`, which [`on_nodes`] made earlier, is still only for nodes that the pods can use.
pub(super) fn keeps_to_nodes(request: &Request, constraints: &SchedulingConstraints) -> bool {
    // Only where nodes are named has a request tolerations.
    if request.tolerations.is_empty() {
        return true;
    }
    let is_tolerated =
        |it: &Toleration| *it == pool_toleration() || constraints.tolerates_all_of(it);
    request.node_selector == constraints.node_selector
        && request.tolerations.iter().all(is_tolerated)
        && constraints.has_affinity_implied_by(&request.node_selector_terms)
}

fn requests(
    groups: &[PodGroup],
    path: Option<&QueuePath>,
    root: Option<&Root>,
    now: Time,
    duration: Seconds,
) -> Result<Vec<Request>, Event> {
    let names_nodes = root.is_some_and(|root| root.names_nodes);
    let with = |is_booked: &dyn Fn(&str) -> bool| -> Vec<Request> {
        let request = |group: &PodGroup| {
            let cost = count_claims(&group.cost, root.map_or(&[], |root| &root.devices));
            let booked = cost.iter().filter(|(name, amount)| {
                *amount > 0 && name.as_ref() != POD_SLOTS && is_booked(name)
            });
            let booked: Resources = booked.map(|(name, amount)| (name.clone(), amount)).collect();
            let nodes = if names_nodes { on_nodes(&group.constraints) } else { Request::default() };
            (!booked.is_zero()).then(|| Request {
                name: group.name.to_string(),
                resources: quantities(&booked),
                count: i32::try_from(group.count).ok(),
                duration: format_duration(duration),
                ..nodes
            })
        };
        groups.iter().filter_map(request).collect()
    };
    // Many queues share out only their GPUs. A pod may use the CPU and memory that come with those.
    let bookable = path.map(|path| path.queue.bookable(path.queue.allotment.at(now)));
    let mut requests = with(&|name| {
        Unit::of(name) == Unit::Devices || bookable.is_none_or(|room| room.get(name) > 0)
    });
    if requests.is_empty() {
        // The planner then says what the queue lacks.
        requests = with(&|_| true);
    }
    if requests.is_empty() {
        let message = "it has no pods that request any resources, so there is nothing to book";
        return Err(Event::warning(WorkloadReason::InvalidWorkload, message));
    }
    Ok(requests)
}

/// The same in every version, which the standard library's hashers do not promise.
fn digest(value: &impl Serialize) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(json!(value).to_string().as_bytes());
    let hash = hasher.finish();
    (hash >> 32) ^ (hash & u64::from(u32::MAX))
}
