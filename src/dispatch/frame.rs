//! A root at one instant: what is free in each queue and on each node, and what bookings still need.

use super::{
    amounts::Amounts,
    scene::{Fate, Pod, Scene},
};
use crate::engine::Time;

#[derive(Clone)]
pub(super) struct Frame {
    pub time: Time,
    /// Below each queue's maximum, after bookings and borrowers.
    pub queues: Vec<Amounts>,
    /// After pods, and after whatever has been set aside.
    pub nodes: Vec<Amounts>,
    /// Whether room on each is set aside for a pod that is not there yet.
    pub earmarked: Vec<bool>,
}

/// Room on nodes that a booking needs and does not have yet.
pub(super) struct Want {
    pub booking: usize,
    pub shape: Amounts,
    pub count: u32,
    pub node: Option<usize>,
    /// The first of the pods that it is for, if they exist.
    pub pod: Option<usize>,
}

impl Frame {
    /// `node` is where it goes.
    pub fn charge(&mut self, scene: &Scene<'_>, pod: &Pod<'_>, node: Option<usize>) {
        for queue in &scene.queues[pod.queue].line {
            self.queues[*queue] -= pod.unbooked(self.time);
        }
        if let Some(node) = node {
            self.nodes[node] -= &pod.cost;
        }
    }

    pub fn refund(&mut self, scene: &Scene<'_>, pod: &Pod<'_>) {
        for queue in &scene.queues[pod.queue].line {
            self.queues[*queue] += pod.unbooked(self.time);
        }
        if let Some(node) = pod.node {
            self.nodes[node] += &pod.cost;
        }
    }
}

impl Scene<'_> {
    /// Whether a released pod is expected to take room in the pool at `time`.
    pub fn is_there(&self, pod: &Pod<'_>, time: Time) -> bool {
        !pod.held && !pod.astray && pod.fate != Fate::Leaving && time < pod.gone_by
    }

    /// With the bookings and foreign pods, but none of laycan's.
    pub fn empty_frame(&self, time: Time) -> Frame {
        let nodes: Vec<_> = self.nodes.iter().map(|node| &node.room - &node.foreign).collect();
        let mut queues: Vec<_> =
            (0..self.queues.len()).map(|queue| self.maximum(queue, time)).collect();
        if self.has_nodes() {
            let mut pool = self.zero();
            nodes.iter().for_each(|room| pool += &room.map(|n| n.max(0)));
            queues[0] = queues[0].zip(&pool, i128::min);
        }
        for booking in &self.bookings {
            for (_, total) in booking.waves.iter().filter(|(span, _)| span.contains(time)) {
                let line = &self.queues[booking.queue].line;
                line.iter().for_each(|queue| queues[*queue] -= total);
            }
        }
        Frame { earmarked: vec![false; nodes.len()], time, queues, nodes }
    }

    /// The wants come in the order in which to place them: on named nodes, then the largest.
    pub fn frame(&self, time: Time) -> (Frame, Vec<Want>) {
        let (mut frame, mut wants) = (self.empty_frame(time), Vec::<Want>::new());
        for (index, pod) in self.pods.iter().enumerate() {
            let due = !pod.is_bound() && pod.fate == Fate::Stays && pod.shelter.contains(time);
            let Some(booking) = pod.booking.filter(|_| due) else {
                if self.is_there(pod, time) {
                    frame.charge(self, pod, pod.node);
                }
                continue;
            };
            frame.charge(self, pod, None);
            let constraints = |pod: usize| &self.pods[pod].tracked.facts.constraints;
            match wants.last_mut() {
                Some(last)
                    if (last.booking, last.node, &last.shape) == (booking, pod.node, &pod.cost)
                        && last.pod.map(constraints) == Some(constraints(index)) =>
                {
                    last.count += 1
                }
                _ => wants.push(Want {
                    booking,
                    shape: pod.cost.clone(),
                    count: 1,
                    node: pod.node,
                    pod: Some(index),
                }),
            }
        }
        for (booking, its) in self.bookings.iter().enumerate() {
            for vacancy in its.vacancies.iter().filter(|v| v.span.contains(time)) {
                let (shape, count, node) = (vacancy.shape.clone(), vacancy.count, vacancy.node);
                wants.push(Want { booking, shape, count, node, pod: None });
            }
        }
        wants.sort_by_cached_key(|want| {
            (want.count == 0, want.node.is_none(), -want.shape.size(&self.whole), want.booking)
        });
        (frame, wants)
    }

    /// A pod that is on its way out needs no eviction, but its room cannot be lent yet.
    pub fn charge_the_leaving(&self, frame: &mut Frame) {
        for pod in self.pods.iter().filter(|pod| !pod.held && !pod.astray) {
            if pod.fate == Fate::Leaving || pod.gone_by <= frame.time {
                frame.charge(self, pod, pod.node);
            }
        }
    }
}
