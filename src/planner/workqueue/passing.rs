//! A request may pass extensions and repairs that wait for a later round, but takes no room from them.

use super::{
    item::{Owner, WorkItem, WorkKind},
    work::{Requeue, WorkQueue},
};
use crate::{engine::Span, planner::context::Context};

/// Repairs that can be looked through in one step.
const REPAIRS_PER_STEP: u64 = 8;

/// If what is being served may not yet take room during `wanted`: when to serve it again.
pub fn wait_for_passed_work(
    work: &mut WorkQueue,
    cx: &mut Context<'_>,
    wanted: impl Iterator<Item = Span>,
) -> Option<Requeue> {
    let (request, root, others) = work.by_root.being_served().filter(|it| it.0.is_request)?;
    let unextended_from = others.unextended_from().filter(|_| request.kind == WorkKind::Admit);
    let mut passed = others.repairs_before(request).peekable();
    if unextended_from.is_none() && passed.peek().is_none() {
        return None;
    }
    let wanted = joined(wanted.collect());
    if unextended_from.is_some_and(|from| overlaps(&wanted, Span::since(from))) {
        return Some(Requeue::AfterBackoff(cx.now + 1));
    }

    // In its own namespace's turns, so that a request which needs many repairs delays no other.
    let (owner, root) = (Owner::Namespace(request.id.namespace.clone()), root.clone());
    let (mut needed, mut count) = (Vec::new(), 0);
    for repair in passed {
        count += 1;
        if overlaps(&wanted, repair.claim) {
            needed.push(WorkItem { owner: owner.clone(), ..repair.clone() });
        }
    }
    cx.trial.count_steps(count / REPAIRS_PER_STEP + 10 * needed.len() as u64);
    if needed.is_empty() {
        return None;
    }
    for repair in needed {
        work.by_root.insert(root.clone(), repair);
    }
    Some(Requeue::InPlace)
}

/// The same time, as spans that are in order and apart.
fn joined(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort();
    spans.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            *last = last.hull(*next);
        }
        touches
    });
    spans
}

fn overlaps(joined: &[Span], span: Span) -> bool {
    let first = joined.partition_point(|it| it.end <= span.start);
    joined.get(first).is_some_and(|it| it.overlaps(span))
}
