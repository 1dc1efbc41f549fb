//! A request may pass extensions and repairs that wait for a later round, but takes no room from them.

use super::{
    item::{Precedence, WorkItem, WorkKind},
    work::{Requeue, WorkQueue},
};
use crate::{engine::Span, planner::context::Context};

/// Repairs that can be looked through in one step.
const REPAIRS_PER_STEP: usize = 8;
/// To give one repair another place in the order.
const STEPS_PER_REORDER: usize = 10;

/// If what is being served may not yet take room during `wanted`: when to serve it again.
pub fn wait_for_passed_work(
    work: &mut WorkQueue,
    cx: &mut Context<'_>,
    wanted: impl Iterator<Item = Span>,
) -> Option<Requeue> {
    let (request, root, others) = work.by_root.being_served().filter(|it| it.0.is_request)?;
    let unextended_from = others.unextended_from().filter(|_| request.kind == WorkKind::Admit);
    let passed = Vec::from_iter(others.repairs_before(request));
    if unextended_from.is_none() && passed.is_empty() {
        return None;
    }
    let wanted = Span::join_all(wanted);
    if unextended_from.is_some_and(|from| overlaps(&wanted, Span::since(from))) {
        return Some(Requeue::AfterBackoff(cx.now + 1));
    }

    let needed = needed_first(&passed, &wanted);
    let steps = passed.len() / REPAIRS_PER_STEP + needed.len() * STEPS_PER_REORDER;
    cx.trial.count_steps(steps as u64);
    if needed.is_empty() {
        return None;
    }
    // In the request's own turns, so that one which needs many repairs holds up no other.
    let in_its_turn =
        |repair: &WorkItem| WorkItem { owner: request.owner.clone(), ..repair.clone() };
    let mut items = Vec::from_iter(needed.into_iter().map(in_its_turn));
    if request.precedence != Precedence::Other {
        work.early_starts.choose_again(&request.id.uid);
        items.push(request.clone());
    }
    let root = root.clone();
    for item in items {
        work.by_root.insert(root.clone(), item);
    }
    Some(Requeue::InPlace)
}

/// Those of `repairs` that claim some of `wanted`, and those of a higher priority whose room they might take.
fn needed_first<'a>(repairs: &[&'a WorkItem], wanted: &[Span]) -> Vec<&'a WorkItem> {
    let (mut needed, mut of_lower) = (Vec::new(), None::<Span>);
    for equals in repairs.chunk_by(|a, b| a.priority == b.priority).rev() {
        let first_new = needed.len();
        needed.extend(equals.iter().copied().filter(|repair| {
            overlaps(wanted, repair.claim) || of_lower.is_some_and(|it| it.overlaps(repair.claim))
        }));
        let claims = needed[first_new..].iter().map(|repair| repair.claim);
        of_lower = claims.chain(of_lower).reduce(Span::hull);
    }
    needed
}

fn overlaps(joined: &[Span], span: Span) -> bool {
    let first = joined.partition_point(|it| it.end <= span.start);
    joined.get(first).is_some_and(|it| it.overlaps(span))
}
