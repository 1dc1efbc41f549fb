//! Keeping the bookings of a root with `placement: Nodes` on nodes that can hold them.
//!
//! Nothing here changes a time, or moves a place that a pod holds. Places move only to room that is
//! free beside everything stored, so it does not matter in which order the writes land.

use std::collections::BTreeMap;

use super::draft::{Amendment, Draft};
use crate::{
    engine::{Allocation, NodeName, NodePool, PodsPerNode, QueueName, Span},
    planner::{
        context::Context,
        held::Held,
        node_check::{has_maintenance, lacks_nodes, with_valid_nodes},
        state::{Booking, ReservationState, Risk, RiskCause},
    },
};

/// Finds other nodes for each pod that needs one. A wave for which there are none is at risk.
pub fn replace_lost_nodes(
    cx: &mut Context<'_>,
    reservation: &ReservationState,
    mut draft: Draft,
) -> Draft {
    let Some(booking) = draft.unamended_booking() else { return draft };
    let queue = &booking.spec.queue_name;
    let Some(root) = cx.queues.root_of(queue) else { return draft };
    let Some(nodes) = cx.nodes_for(&booking.spec) else {
        return drop_node_names(&booking, draft);
    };
    if !lacks_nodes(cx, reservation, &booking.waves) {
        return draft;
    }
    let check = Check { reservation, root, nodes: &nodes };
    let held = Held::of(cx, reservation, &booking);
    let live = booking.waves.iter().enumerate().filter(|(_, wave)| wave.span.end > cx.now);
    let checked: Vec<_> = live.map(|(index, wave)| check.wave(cx, index, wave, &held)).collect();
    let moves = reassign(&mut cx.nested(), &nodes, &booking, &checked, &held);
    let moved = booking.with_moves(&moves, cx.now);
    let hindrance = if moves.is_empty() { None } else { why_not_written(cx, root, &moved) };

    let mut risks = Vec::new();
    for Checked { index, kept, why_lacking, risk_to_pods } in checked {
        let risk = |cause| Risk::new(cause, vec![booking.period_containing(kept.origin)]);
        risks.extend(risk_to_pods.map(risk));
        let Some(lacking) = why_lacking.map(risk) else { continue };
        if !moves.contains_key(&index) {
            risks.push(lacking);
        } else if let Some(hindrance) = &hindrance {
            // What could not cost the booking its time before does not now.
            risks.push(Risk { cause: hindrance.clone(), ..lacking });
        }
    }
    if !moves.is_empty() && hindrance.is_none() {
        draft = draft.amended(moved, Amendment::MovedToOtherNodes);
    }
    draft.risk = Risk::join_all(risks);
    if let (Some(_), Some(start)) = (&draft.risk, booking.next_start(cx.now)) {
        draft.requeue_by(cx.next_chance_on_nodes(queue, start.max(cx.now)));
    }
    draft
}

/// Why a booking under `root` cannot be given the nodes of `moved`.
pub(super) fn why_not_written(
    cx: &Context<'_>,
    root: &QueueName,
    moved: &Booking,
) -> Option<RiskCause> {
    if cx.has_unknown_room(root) {
        Some(RiskCause::PoolUnreadable { root: root.clone() })
    } else if !moved.fits_a_status() {
        Some(RiskCause::StatusTooLarge)
    } else {
        None
    }
}

/// For a booking whose root has gone back to `placement: Pool`.
fn drop_node_names(booking: &Booking, draft: Draft) -> Draft {
    if !booking.names_nodes() {
        return draft;
    }
    let waves = booking.waves.iter().map(|wave| wave.with_nodes([]));
    draft.amended(booking.with_waves(waves.collect()), Amendment::MovedToOtherNodes)
}

struct Check<'a> {
    reservation: &'a ReservationState,
    root: &'a QueueName,
    nodes: &'a NodePool,
}

/// One wave that is not over.
struct Checked {
    index: usize,
    /// What is left of it, with only the nodes that stay.
    kept: Allocation,
    /// Set if those are too few.
    why_lacking: Option<RiskCause>,
    risk_to_pods: Option<RiskCause>,
}

impl Check<'_> {
    fn wave(&self, cx: &Context<'_>, index: usize, wave: &Allocation, held: &Held) -> Checked {
        let valid = with_valid_nodes(cx, self.reservation, self.nodes, wave);
        let span = wave.span.intersection(Span::since(cx.now));
        let (mut staying, mut why_lacking, mut risk_to_pods) = (valid.nodes.to_vec(), None, None);
        if !wave.has_all_nodes() {
            why_lacking = Some(RiskCause::NeverHadNodes { root: self.root.clone() });
        }
        for (node, pods) in wave.nodes.iter().filter(|(node, _)| valid.pods_on(node) == 0) {
            let cause = self.cause(cx, wave, node, span);
            let may_stay = wave.span.start <= cx.now && self.is_selected(cx, node);
            let held = if may_stay { held.on(index, node).min(*pods) } else { 0 };
            if held > 0 {
                staying.push((node.clone(), held));
                risk_to_pods = risk_to_pods.or_else(|| self.risk_to_pods(cx, node, &cause));
            }
            // A lost node counts for more than foreign pods on another.
            if held < *pods && matches!(why_lacking, None | Some(RiskCause::ForeignPods(_))) {
                why_lacking = Some(cause);
            }
        }
        Checked {
            index,
            kept: Allocation { span, ..wave.with_nodes(staying) },
            why_lacking,
            risk_to_pods,
        }
    }

    fn is_selected(&self, cx: &Context<'_>, node: &NodeName) -> bool {
        let pool = cx.queues.pool(self.root);
        pool.is_some_and(|pool| pool.nodes().contains_key(node) || pool.away().contains_key(node))
    }

    /// Why `node` does not hold `wave` during `span`.
    fn cause(&self, cx: &Context<'_>, wave: &Allocation, node: &NodeName, span: Span) -> RiskCause {
        let (root, name) = (self.root.clone(), node.clone());
        let Some(named) = self.nodes.node(node).filter(|it| self.nodes.selects(&wave.request, it))
        else {
            return RiskCause::NodeLost { root, node: name };
        };
        if has_maintenance(cx, self.reservation, node, span) {
            RiskCause::Maintenance(name)
        } else if cx.queues.pool(self.root).and_then(|pool| pool.room_of(node)) != Some(&named.room)
        {
            RiskCause::ForeignPods(name)
        } else {
            RiskCause::NodeShrunk { root }
        }
    }

    /// Neither a cordon nor others' pods disturb a pod that is on the node already.
    fn risk_to_pods(
        &self,
        cx: &Context<'_>,
        node: &NodeName,
        cause: &RiskCause,
    ) -> Option<RiskCause> {
        match cause {
            RiskCause::NodeLost { .. } => {
                let away = cx.queues.pool(self.root)?.away().get(node)?;
                (!away.info.is_ready).then(|| RiskCause::NodeNotReady(node.clone()))
            }
            RiskCause::Maintenance(_) => Some(RiskCause::MaintenanceUnderPods(node.clone())),
            RiskCause::ForeignPods(_) => None,
            other => Some(other.clone()),
        }
    }
}

/// The new nodes of each wave that lacks some, if there are enough.
fn reassign(
    cx: &mut Context<'_>,
    nodes: &NodePool,
    booking: &Booking,
    checked: &[Checked],
    held: &Held,
) -> BTreeMap<usize, PodsPerNode> {
    let mut moves = BTreeMap::<_, PodsPerNode>::new();
    // The occurrences of a series go to the same nodes, which keeps its status small.
    let mut preferred = PodsPerNode::default();
    for Checked { index, kept, .. } in checked.iter().filter(|wave| wave.why_lacking.is_some()) {
        let lacking =
            Allocation { count: kept.count - kept.pods_with_nodes(), ..kept.with_nodes([]) };
        let with_its_pods = if booking.waves[*index].nodes.is_empty() {
            beside_its_pods(cx, nodes, &lacking, held.by(*index))
        } else {
            None
        };
        let found = if let Some(found) = with_its_pods {
            found
        } else if nodes.colocation.as_ref().is_some_and(|it| it.applies_to(&kept.request)) {
            let beside = nodes.beside(booking.waves_in(booking.period_containing(kept.origin)));
            // With no domain left to join, all its waves are given one together, by `choose_nodes`.
            if beside.colocation.as_ref().is_some_and(|it| it.domain.is_none()) {
                continue;
            }
            cx.trial.assign_nodes(&beside, &lacking, &preferred)
        } else {
            cx.trial.assign_nodes(nodes, &lacking, &preferred)
        };
        if found.has_all_nodes() {
            let all: PodsPerNode = kept.nodes.iter().chain(&found.nodes).cloned().collect();
            // Equal lists are kept once.
            let last =
                moves.last_key_value().map(|(_, last)| last).filter(|last| **last == all).cloned();
            moves.insert(*index, last.unwrap_or(all));
            preferred.clone_from(&found.nodes);
            cx.trial.charge_nodes(found);
        }
    }
    moves
}

/// For a wave that has never had nodes: those that its pods run on, and others for the rest.
fn beside_its_pods<'a>(
    cx: &mut Context<'_>,
    nodes: &NodePool,
    wave: &Allocation,
    in_use: impl Iterator<Item = (&'a NodeName, &'a u32)>,
) -> Option<Allocation> {
    let wave = wave.with_nodes(in_use.map(|(node, pods)| (node.clone(), *pods)));
    if wave.nodes.is_empty() {
        return None;
    }
    let nodes = nodes.beside([&wave]);
    Some(cx.trial.assign_nodes(&nodes, &wave, &PodsPerNode::default()))
        .filter(Allocation::has_all_nodes)
}
