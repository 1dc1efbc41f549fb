//! Giving each Reservation that has been woken its place on the agenda, and saying whose turn it is.

use std::{cmp::Reverse, sync::Arc};

use super::{
    Planner,
    agenda::{Errand, Lane, Ticket},
    entry::Entry,
    spec::Spec,
    waitlist::{Interest, Obstacle},
};
use crate::{
    api::Timing,
    engine::{ALWAYS, Name, Rounding, Seconds, Unit},
};

/// For how long a write that has not settled may keep those behind it waiting.
const LONGEST_HOLD_UP: Seconds = 10;

impl Planner {
    pub(super) fn schedule(&mut self) {
        let mut upkeep = Vec::new();
        for uid in self.agenda.take_woken(self.now) {
            let Some(entry) = self.entries.get(&uid) else {
                continue;
            };
            let Some((errand, spec)) = self.errand(entry) else {
                upkeep.push(uid);
                continue;
            };
            let lane = self.lane(&spec.queue_name);
            if let Some(obstacle) = self.known_obstacle(entry, spec) {
                // Nobody need wait behind it. Should the obstacle go first, it is woken again.
                let interest =
                    Interest { fits: Some(ALWAYS), told: None, obstacle: Some(Arc::new(obstacle)) };
                self.agenda.waitlist.wait(&entry.who, Some((lane, interest)));
                upkeep.push(uid);
                continue;
            }
            let priority = match errand {
                // Series are extended by age alone.
                Errand::Extend => 0,
                _ => self.catalog.priority(&spec.queue_name, spec.priority),
            };
            self.agenda.enqueue(
                lane,
                Ticket { errand, priority: Reverse(priority), who: entry.who.clone() },
            );
        }
        self.agenda.keep_up(upkeep);
    }

    /// What `entry` may take capacity for, and under which spec.
    fn errand<'a>(&self, entry: &'a Entry) -> Option<(Errand, &'a Spec)> {
        let booking = entry.booking();
        let wanted =
            entry.spec.as_ref().ok().filter(|spec| booking.is_none_or(|b| b.spec != **spec));
        let is_at_risk = self.risks.of(&entry.who.uid).is_some();
        match (booking, wanted) {
            (Some(b), _) if self.is_due_for_extension(b) => Some((Errand::Extend, &b.spec)),
            (Some(b), _) if is_at_risk || self.lacks_seats(entry, &b.waves) => {
                Some((Errand::Repair, &b.spec))
            }
            (_, Some(spec)) => Some((Errand::Admit, spec)),
            (Some(b), _) if b.series.as_ref().is_some_and(|s| s.skipped_count > 0) => {
                Some((Errand::Admit, &b.spec))
            }
            _ => None,
        }
    }

    /// The shortfall that a waiter was told of, if it is still there and there is no way round it.
    fn known_obstacle(&self, entry: &Entry, spec: &Spec) -> Option<Obstacle> {
        let answer = entry.status.answer_to(entry.generation)?;
        let is_waiting =
            *answer.reason == *"Overcommit" && entry.holding.is_none() && entry.pending.is_none();
        let told = entry.status.shortfall.as_deref().filter(|_| is_waiting)?;
        let obstacle = Obstacle {
            path: self.catalog.tree.path(&spec.queue_name)?.clone(),
            queue: told.queue.as_str().into(),
            resource: told.resource.as_str().into(),
            at: told.at.0,
            wanted: Unit::of(&told.resource).parse(&told.wanted.0, Rounding::Down).ok()?,
        };
        let ask =
            obstacle.stands(&self.catalog.tree, &self.ledger, self.now).then(|| spec.ask())??;
        matches!(ask.timing, Timing::Once(window) if ask.demand.has_one_place_in(window))
            .then_some(obstacle)
    }

    pub(super) fn lane(&self, queue: &str) -> Lane {
        self.catalog.tree.path(queue).map(|path| path.root().name.clone())
    }

    /// It cannot be reviewed until its write, or those that clear nodes for it, settle, and those
    /// behind it must not overtake it.
    pub(super) fn holds_up_its_lane(&self, uid: &Name) -> bool {
        let is_unsettled = |uid: &Name| {
            let pending = self.entries.get(uid).and_then(|entry| entry.pending.as_ref());
            pending.is_some_and(|pending| self.now < pending.since + LONGEST_HOLD_UP)
        };
        let clearing = self.entries.get(uid).and_then(|entry| entry.clearing.as_ref());
        is_unsettled(uid)
            || clearing.is_some_and(|clearing| clearing.moving.iter().any(is_unsettled))
    }

    pub(super) fn next_in_turn(&mut self) -> Option<Name> {
        let head = self.agenda.head(|uid| self.holds_up_its_lane(uid));
        self.agenda.serve(head)
    }
}
