//! Where a spec is to be booked and for whom, and the searches there.

use std::sync::Arc;

use crate::{
    api::{limits, reason::RefusalReason},
    engine::{
        Allocation, Arrangement, Demand, Ledger, MAX_WAVES, NEVER, Name, NodePool, PodSet,
        QueueName, QueuePath, Search, SearchError, Seconds, Shortfall, Span, Window, extent,
        format_duration,
    },
    model::access::{Applicant, Denial},
    planner::{
        context::Context,
        state::{PackedSpec, Refusal},
    },
};

#[derive(Clone)]
pub struct Scope {
    pub path: Arc<QueuePath>,
    pub namespace: Name,
    pub horizon: Seconds,
    /// The nodes that the spec may use, under `placement: Nodes`.
    pub nodes: Option<NodePool>,
}

impl Scope {
    /// Fails if nothing can be booked in the spec's queue.
    pub fn of(cx: &Context<'_>, spec: &PackedSpec, namespace: &Name) -> Result<Self, Refusal> {
        let path = ready_path(cx, &spec.queue_name)?;
        let root = &path.root().name;
        if cx.has_unknown_room(root) {
            let message = format!(
                "pool {root} admits nothing while it has a booking that laycan cannot read; \
                 an admin must mend or delete that one"
            );
            return Err(Refusal::new(RefusalReason::PoolUnreadable, message));
        }
        Ok(Self {
            path: path.clone(),
            namespace: namespace.clone(),
            horizon: cx.queues.horizon(path),
            nodes: cx.queues.nodes_for(spec),
        })
    }

    /// Whether the namespace may book here now.
    pub fn check_access(&self, cx: &Context<'_>, applicant: Applicant) -> Result<(), Refusal> {
        let namespace = &self.namespace;
        let allowed =
            cx.queues.access().check(&self.path, cx.namespaces.labels(namespace), applicant);
        allowed.map_err(|denial| match denial {
            Denial::NamespaceNotAllowed(queue) => Refusal::new(
                RefusalReason::NamespaceNotAllowed,
                format!(
                    "namespace {namespace} does not match the namespaceSelector of queue {queue}"
                ),
            ),
            Denial::NotALeaf(queue) => Refusal::new(
                RefusalReason::NotALeaf,
                format!("queue {queue} has children; book in one of those"),
            ),
            Denial::Closed(queue) => Refusal::new(
                RefusalReason::QueueClosed,
                format!("queue {queue} is closed to new bookings"),
            ),
        })
    }

    /// Whether the queue's `maxDuration` allows a booking of `spec` that lasts for `length`.
    pub fn check_length(
        &self,
        cx: &Context<'_>,
        spec: &PackedSpec,
        length: Seconds,
    ) -> Result<(), Refusal> {
        let Some(most) = cx.queues.max_duration(&self.path) else { return Ok(()) };
        let is_workload = spec.application.as_ref().is_some_and(|link| link.workload.is_some());
        let shutdown = if is_workload { cx.queues.lead_time(&self.path.root().name) } else { 0 };
        let to_fail = if is_workload { limits::TIME_TO_FAIL } else { 0 };
        if length - shutdown - to_fail <= most {
            return Ok(());
        }
        let message = format!(
            "it would run for {}, and the maxDuration of queue {} is {}",
            format_duration(length - shutdown),
            self.path.queue.name,
            format_duration(most)
        );
        Err(Refusal::new(RefusalReason::ExceedsMaxDuration, message))
    }

    /// Gives what `place` returns, and the waves that it placed or kept.
    pub fn search<T>(
        &self,
        cx: &mut Context<'_>,
        place: impl FnOnce(&mut Search<'_>) -> T,
    ) -> (T, Vec<Allocation>) {
        cx.trial.search(&self.path, &self.namespace, self.nodes.as_ref(), cx.now, place)
    }

    /// From the start of what `place` would book to its end.
    pub fn span_of(
        &self,
        cx: &mut Context<'_>,
        place: impl FnOnce(&mut Search<'_>) -> Result<(), SearchError>,
    ) -> Result<Option<Span>, SearchError> {
        let (outcome, waves) = self.search(cx, place);
        outcome.map(|()| extent(&waves))
    }

    /// As [`Self::span_of`], if nothing else were booked and only the queues' capacity counted.
    pub fn span_in_empty_queue(
        &self,
        cx: &mut Context<'_>,
        place: impl FnOnce(&mut Search<'_>) -> Result<(), SearchError>,
    ) -> Result<Option<Span>, SearchError> {
        let unshared = Self { path: Arc::new(self.path.unshared()), nodes: None, ..self.clone() };
        unshared.span_of(&mut cx.with_ledger(&mut Ledger::default()), place)
    }

    /// `demand`, less any alternatives whose pods no node could hold even if it were empty.
    pub fn schedulable(&self, cx: &Context<'_>, demand: &Demand) -> Result<Demand, Refusal> {
        let root = self.path.root();
        let mut schedulable = demand.clone();
        let Some(pool) = cx.queues.pool(&root.name) else { return Ok(schedulable) };
        let has_node = |pod_set: &PodSet| match self.filtered_nodes(pod_set) {
            Some(nodes) => nodes
                .eligible(&pod_set.name)
                .any(|node| pool.room_of(&node.name).is_some_and(|room| pod_set.pod.fits_in(room))),
            None => pool.has_node_for(&pod_set.pod),
        };
        if demand.arrangement == Arrangement::Any && demand.pod_sets.iter().any(has_node) {
            schedulable.pod_sets.retain(has_node);
            return Ok(schedulable);
        }
        // A pod that outgrows the whole pool is left to the search, which says by how much.
        let total = &root.allotment.first().maximum;
        let is_unschedulable = |pod_set: &&PodSet| !has_node(pod_set) && pod_set.pod.fits_in(total);
        let Some(pod_set) = demand.pod_sets.iter().find(is_unschedulable) else {
            return Ok(schedulable);
        };
        let which = match self.filtered_nodes(pod_set) {
            Some(_) => " that matches its nodeSelector",
            None => "",
        };
        let message = format!(
            "a pod of request {:?} needs {}, and no node of pool {}{which} can hold that",
            pod_set.name, pod_set.pod, root.name
        );
        Err(Refusal::new(RefusalReason::NoNodeFits, message))
    }

    /// The nodes, if `pod_set` may use only some of them.
    fn filtered_nodes(&self, pod_set: &PodSet) -> Option<&NodePool> {
        self.nodes.as_ref().filter(|nodes| nodes.selectors.contains_key(&pod_set.name))
    }

    pub fn beyond_horizon(&self) -> Refusal {
        let (root, horizon) = (&self.path.root().name, format_duration(self.horizon));
        let message = format!(
            "it would not end within the {horizon} horizon of pool {root}; it is judged again once it would"
        );
        Refusal::new(RefusalReason::BeyondHorizon, message)
    }

    /// The refusal for a demand that would not fit even an empty queue, by `short`.
    pub fn too_large(&self, cx: &mut Context<'_>, demand: &Demand, short: &Shortfall) -> Refusal {
        let mut refusal = Refusal::too_large(short, &self.path);
        if demand.pod_sets.iter().all(|pod_set| pod_set.gangs <= MAX_WAVES) {
            return refusal;
        }
        let one_gang = |pod_set: &PodSet| PodSet { gangs: 1, ..pod_set.clone() };
        let smallest =
            Demand { pod_sets: demand.pod_sets.iter().map(one_gang).collect(), ..*demand };
        let window = Window::free(short.at, NEVER);
        if self.span_in_empty_queue(cx, |search| search.place(&smallest, window)).is_ok() {
            refusal.reason = RefusalReason::InvalidSpec;
            refusal.message = format!(
                "it does not fit its window within the limit of {MAX_WAVES} waves: {}",
                refusal.message
            );
        }
        refusal
    }
}

/// The path from `queue` to its root, or why it has none.
pub fn ready_path<'a>(cx: &Context<'a>, queue: &QueueName) -> Result<&'a Arc<QueuePath>, Refusal> {
    match cx.queues.tree().get(queue) {
        Some(Ok(path)) => Ok(path),
        Some(Err(error)) => {
            let (_, cause) = cx.queues.why_not_ready(queue, error);
            let message = format!("queue {queue} is not ready: {cause}");
            Err(Refusal::new(RefusalReason::QueueNotReady, message))
        }
        None => Err(Refusal::new(
            RefusalReason::QueueNotFound,
            format!(
                "there is no queue named {queue:?}; `kubectl get queues.laycan.dev` lists them"
            ),
        )),
    }
}
