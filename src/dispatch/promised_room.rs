//! What bookings have been promised on each named node, over time.

use std::collections::{BTreeMap, BTreeSet};

use super::{amounts::Amounts, ids::NodeIx, snapshot::RootSnapshot};
use crate::engine::{Span, Time};

pub(super) struct PromisedRoom<'a> {
    root: &'a RootSnapshot<'a>,
    by_node: BTreeMap<NodeIx, Vec<(Span, Amounts)>>,
}

impl<'a> PromisedRoom<'a> {
    pub fn of_waves(root: &'a RootSnapshot<'a>) -> Self {
        let mut room = Self { root, by_node: BTreeMap::new() };
        for wave in root.bookings.iter().flat_map(|booking| &booking.info.waves) {
            let shape = root.resources.amounts(&wave.pod);
            for (name, count) in &wave.nodes {
                if let Some(node) = root.node(name) {
                    room.add(node, wave.span, shape.times(*count));
                }
            }
        }
        room
    }

    pub fn add(&mut self, node: NodeIx, span: Span, amounts: Amounts) {
        self.by_node.entry(node).or_default().push((span, amounts));
    }

    /// The first time within `span` at which `node` lacks `wanted`, beside all that is promised there.
    pub fn first_lack(&self, node: NodeIx, span: Span, wanted: &Amounts) -> Option<Time> {
        let promised = self.by_node.get(&node).map(Vec::as_slice).unwrap_or_default();
        let starts = promised.iter().map(|(own, _)| own.start).filter(|it| span.contains(*it));
        starts.chain([span.start]).collect::<BTreeSet<_>>().into_iter().find(|time| {
            let mut left = self.root.nodes[node].room.clone();
            for (_, amounts) in promised.iter().filter(|(own, _)| own.contains(*time)) {
                left -= amounts;
            }
            !wanted.fits(&left)
        })
    }
}
