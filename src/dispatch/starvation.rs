//! Saving room up for a large borrower that smaller ones keep going past.

use super::{
    frame::Frame,
    hold::Hold,
    lend::Lender,
    scene::{Pod, Scene},
};
use crate::engine::Seconds;

/// For how long smaller pods may go past a borrower before room is saved up for it.
const PATIENCE: Seconds = 30;

impl Scene<'_> {
    /// The position of the one that has been passed over for longest, if borrowers are all that it waits for.
    pub fn most_starved(&self, borrowers: &[usize], lender: &Lender<'_>) -> Option<usize> {
        let since = |position: &usize| self.pods[borrowers[*position]].tracked.overtaken;
        let overdue =
            |position: &usize| since(position).is_some_and(|time| self.now >= time + PATIENCE);
        let mut starved: Vec<_> = (0..borrowers.len()).filter(overdue).collect();
        starved.sort_by_key(since);
        if starved.is_empty() {
            return None;
        }
        let frames: Vec<_> =
            lender.frames.iter().map(|frame| self.empty_frame(frame.time)).collect();
        starved.into_iter().find(|position| {
            let pod = &self.pods[borrowers[*position]];
            let line = &self.queues[pod.queue].line;
            frames.iter().all(|frame| line.iter().all(|queue| pod.cost.fits(&frame.queues[*queue])))
                && (!self.has_nodes() || self.nearest_node(pod, &lender.frames[0]).is_some())
                && self.is_answered(pod)
                && self.booked_ahead(pod, &[]).is_none()
        })
    }

    /// The node that lacks the least for the pod, of those that would hold it without their borrowers.
    fn nearest_node(&self, pod: &Pod<'_>, frame: &Frame) -> Option<usize> {
        let mut rooms = frame.nodes.clone();
        for other in
            self.pods.iter().filter(|other| !other.held && !other.shelter.contains(self.now))
        {
            if let Some(node) = other.node {
                rooms[node] += &other.cost;
            }
        }
        let nodes =
            (0..rooms.len()).filter(|n| pod.cost.fits(&rooms[*n]) && pod.allows(&self.nodes[*n]));
        nodes.min_by_key(|node| pod.cost.beyond(&frame.nodes[*node]).size(&self.whole))
    }

    /// Sets the pod's room aside. One that waits only on its own queue's maximum holds up no other queue.
    pub fn save_up(&self, pod: &Pod<'_>, frames: &mut [Frame]) {
        let line = &self.queues[pod.queue].line;
        let is_short =
            |queue: &usize| frames.iter().any(|frame| !pod.cost.fits(&frame.queues[*queue]));
        let highest = line.iter().rposition(is_short).unwrap_or(line.len() - 1);
        let node = self.nearest_node(pod, &frames[0]).filter(|_| line[highest] == 0);
        for frame in frames {
            line[..=highest].iter().for_each(|queue| frame.queues[*queue] -= &pod.cost);
            if let Some(node) = node {
                frame.nodes[node] -= &pod.cost;
                frame.earmarked[node] = true;
            }
        }
    }

    /// `Yielding` in place of `hold`, if the pod would fit the frames as they were before any saving.
    pub fn blame_saving(
        &self,
        hold: Hold,
        pod: usize,
        lender: &Lender<'_>,
        unsaved: Option<&mut [Frame]>,
    ) -> Hold {
        let would_fit = |frames| {
            let (needed_at, backfilled) = (lender.needed_at.clone(), lender.backfilled.clone());
            self.fit(pod, &Lender { frames, needed_at, backfilled }).is_ok()
        };
        if hold.is_for_room() && unsaved.is_some_and(would_fit) { Hold::Yielding } else { hold }
    }
}
