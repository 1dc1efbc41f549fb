//! Moving the places that no pod holds to better nodes: ones that suit the pods which wait for them,
//! have no taint, are in one domain and, shortly before the start, have no running pod in the way.

use std::collections::BTreeMap;

use super::{
    draft::{Amendment, Draft},
    node_repair::why_not_written,
    waiting_pods::{Part, split_by_waiting_pods},
};
use crate::{
    engine::{Allocation, Improvement, NodePool, PodsPerNode, Seconds, Span},
    planner::{
        allowance::Allowance,
        context::Context,
        held::{Held, current_waves},
        state::{Booking, ReservationState, have_same_nodes},
    },
};

/// While running pods are in its way. Others end all the time, and nobody is told of that.
const RETRY_AFTER: Seconds = 1;

pub fn choose_nodes(
    cx: &mut Context<'_>,
    reservation: &ReservationState,
    mut draft: Draft,
) -> Draft {
    let Some(booking) = draft.unamended_booking() else { return draft };
    let Some((nodes, root)) = cx.nodes_for(&booking.spec).zip(reservation.root()) else {
        return draft;
    };
    let held = Held::of(cx, reservation, &booking);
    let (mut moves, mut mended) = (BTreeMap::new(), Vec::new());
    let (allowance, mut without_drawbacks, mut last_move) =
        (Allowance::new(cx), &[][..], None::<FarMove<'_>>);
    for (period, waves) in occurrences_to_check(cx, &booking, &nodes, draft.risk.is_some()) {
        if allowance.is_spent(cx) {
            break;
        }
        let own = &booking.waves[waves[0]..=waves[waves.len() - 1]];
        let lacks_nodes =
            draft.risk.as_ref().is_some_and(|risk| risk.periods.binary_search(&period).is_ok());
        let is_far_off = own[0].span.start >= nodes.crowding.until;
        if is_far_off && !lacks_nodes {
            if have_same_nodes(own, without_drawbacks) {
                continue;
            }
            if let Some(last) =
                last_move.as_ref().filter(|last| last.suits(&mut cx.nested(), &nodes, own))
            {
                moves.extend(waves.into_iter().zip(last.to.iter().cloned()));
                continue;
            }
        }
        cx.trial.count_steps(2 * own.iter().map(Allocation::size).sum::<usize>() as u64);
        let mut occurrence = Occurrence::new(cx, &booking, &nodes, &waves, &held);
        occurrence.note_waiting_pods(cx, reservation, &booking);
        // Borrowers are not in the way of room that is lent to them.
        let is_lent = own[0].span.start <= cx.now
            && cx.usage.is_some_and(|usage| usage.lent.contains_key(&reservation.id.uid));
        let is_urgent = (occurrence.is_crowded() && !is_lent) || occurrence.has_waiting_pods;
        if !is_urgent && !lacks_nodes && !occurrence.has_drawbacks() {
            if is_far_off {
                without_drawbacks = own;
            }
            continue;
        }
        let improvement = occurrence.improve(&mut cx.nested());
        match improvement {
            Improvement::Found(better) => {
                let better = occurrence.nodes_by_wave(better);
                if is_far_off && !lacks_nodes {
                    last_move = Some(FarMove::new(own, better.values().cloned().collect()));
                }
                moves.extend(better);
                mended.push(period);
            }
            Improvement::NotFound if is_urgent => draft.requeue_by(cx.now + RETRY_AFTER),
            Improvement::NotFound | Improvement::NotNeeded => {}
        }
    }
    if moves.is_empty() {
        return draft;
    }
    let moved = booking.with_moves(&moves, cx.now);
    if moved == *booking || why_not_written(cx, root, &moved).is_some() {
        return draft;
    }
    if let Some(risk) = &mut draft.risk {
        risk.periods.retain(|period| mended.binary_search(period).is_err());
    }
    draft.risk.take_if(|risk| risk.periods.is_empty());
    draft.amended(moved, Amendment::MovedToOtherNodes)
}

/// The period of each, and the positions of its waves that are not over.
fn occurrences_to_check(
    cx: &Context<'_>,
    booking: &Booking,
    nodes: &NodePool,
    is_at_risk: bool,
) -> Vec<(Span, Vec<usize>)> {
    let checks_all = nodes.has_tainted || nodes.colocation.is_some();
    let mut found = Vec::<(Span, Vec<usize>)>::new();
    for (index, wave) in booking.waves.iter().enumerate().filter(|(_, wave)| wave.span.end > cx.now)
    {
        match found.last_mut() {
            Some((period, waves)) if period.contains(wave.origin) => waves.push(index),
            _ if !checks_all && wave.span.start >= nodes.crowding.until => break,
            _ => found.push((booking.period_containing(wave.origin), vec![index])),
        }
    }
    // Until the dispatcher has reported, it is not known what the pods of the nearest need.
    if cx.usage.is_none() {
        let from = if is_at_risk { cx.now + 1 } else { nodes.crowding.until };
        found.retain(|(_, waves)| booking.waves[waves[0]].span.start >= from);
    }
    found
}

/// How an occurrence that is far off was moved. The next on the same nodes can mostly do the same.
struct FarMove<'a> {
    from: &'a [Allocation],
    /// For each of those waves: all its new nodes, and the places that it gains.
    to: Vec<PodsPerNode>,
    gained: Vec<PodsPerNode>,
}

impl<'a> FarMove<'a> {
    fn new(from: &'a [Allocation], to: Vec<PodsPerNode>) -> Self {
        let gained = from.iter().zip(&to).map(|(wave, nodes)| {
            Allocation { nodes: nodes.clone(), ..wave.clone() }.places_beyond(wave)
        });
        Self { from, gained: gained.collect(), to }
    }

    /// Charges to `cx` the places that it finds room for.
    fn suits(&self, cx: &mut Context<'_>, nodes: &NodePool, waves: &[Allocation]) -> bool {
        let has_room = |(wave, gained): (&Allocation, &PodsPerNode)| {
            let count = gained.iter().map(|(_, pods)| pods).sum();
            let places = Allocation { count, nodes: gained.clone(), ..wave.clone() };
            let found = cx.trial.assign_nodes(nodes, &places, &PodsPerNode::default());
            let is_whole = found == places;
            cx.trial.charge_nodes(found);
            is_whole
        };
        have_same_nodes(waves, self.from) && waves.iter().zip(&self.gained).all(has_room)
    }
}

struct Occurrence {
    /// Narrowed to the domain that its pods are in.
    nodes: NodePool,
    /// By wave: the places that pods hold, and those that are free, as they are charged.
    waves: BTreeMap<usize, [Allocation; 2]>,
    parts: Vec<Part>,
    has_waiting_pods: bool,
}

impl Occurrence {
    fn new(
        cx: &Context<'_>,
        booking: &Booking,
        nodes: &NodePool,
        waves: &[usize],
        held: &Held,
    ) -> Self {
        let rest = |index: &usize| {
            let rest = booking.waves[*index].within(Span::since(cx.now))?;
            Some((*index, held.split(*index, &rest)))
        };
        let waves: BTreeMap<_, _> = waves.iter().filter_map(rest).collect();
        let parts =
            waves.iter().map(|(wave, [_, free])| Part { wave: *wave, places: free.clone() });
        Self {
            nodes: nodes.beside(waves.values().map(|[held, _]| held)),
            parts: parts.filter(|part| part.places.count > 0).collect(),
            has_waiting_pods: false,
            waves,
        }
    }

    fn note_waiting_pods(
        &mut self,
        cx: &Context<'_>,
        reservation: &ReservationState,
        booking: &Booking,
    ) {
        let pods = cx.usage.and_then(|usage| usage.pods.get(&reservation.id.uid));
        let named = cx.queues.pool_of(&booking.spec).and_then(|pool| pool.named());
        let Some((pods, named)) = pods.filter(|pods| !pods.waiting.is_empty()).zip(named) else {
            return;
        };
        let current = current_waves(cx, booking);
        let is_current = |part: &mut Part| current.iter().any(|(index, _)| *index == part.wave);
        let parts: Vec<_> = self.parts.extract_if(.., is_current).collect();
        self.has_waiting_pods = !parts.is_empty();
        self.parts.extend(split_by_waiting_pods(parts, pods, named, &mut self.nodes));
    }

    fn is_crowded(&self) -> bool {
        self.parts.iter().any(|part| self.nodes.crowding.bears_on(&part.places))
    }

    fn has_drawbacks(&self) -> bool {
        let is_flawed = |Part { places, .. }: &Part| {
            let suits = |node| {
                self.nodes.admits(&places.request, node)
                    && !self.nodes.avoids(&places.request, node)
            };
            !places.has_all_nodes()
                || places.nodes.iter().any(|(name, _)| !self.nodes.node(name).is_some_and(suits))
        };
        self.parts.iter().any(is_flawed)
            || self.nodes.domains_of(self.parts.iter().map(|part| &part.places)).len() > 1
    }

    fn improve(&self, cx: &mut Context<'_>) -> Improvement {
        for [_, free] in self.waves.values() {
            cx.trial.release_nodes(free.clone());
        }
        let places: Vec<_> = self.parts.iter().map(|part| part.places.clone()).collect();
        cx.trial.improve(&self.nodes, &places)
    }

    /// `moved` has the places of its parts, in any order.
    fn nodes_by_wave(&self, mut moved: Vec<Allocation>) -> BTreeMap<usize, PodsPerNode> {
        let mut nodes: BTreeMap<_, _> =
            self.waves.iter().map(|(wave, [held, _])| (*wave, held.nodes.to_vec())).collect();
        for Part { wave, places } in &self.parts {
            let own = moved.extract_if(.., |it| it.with_nodes([]) == places.with_nodes([])).next();
            nodes
                .entry(*wave)
                .or_default()
                .extend_from_slice(&own.as_ref().unwrap_or(places).nodes);
        }
        nodes.into_iter().map(|(wave, nodes)| (wave, nodes.into_iter().collect())).collect()
    }
}
