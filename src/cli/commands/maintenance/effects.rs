//! What an edit of a root does to its bookings, as the operator's own planner would have it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use crate::{
    api::{Queue, Stored, Timestamp, input::wall_clock::WallClock},
    cli::support::output::printable,
    engine::{Name, NodeName, Span, Time},
    planner::{Planner, ReservationSummary, WatchEvent},
};

const NODES_SHOWN: usize = 8;

#[derive(Default)]
pub(super) struct Effects {
    pub moved: Vec<Moved>,
    pub at_risk: Vec<AtRisk>,
}

#[derive(Serialize)]
pub(super) struct Moved {
    namespace: Name,
    name: Name,
    from: BTreeSet<NodeName>,
    to: BTreeSet<NodeName>,
}

#[derive(Serialize)]
pub(super) struct AtRisk {
    namespace: Name,
    name: Name,
    start: Option<Timestamp>,
    message: String,
}

impl Effects {
    /// It leaves `planner` with decisions that are not stored.
    pub fn of(planner: &mut Planner, mut edited: Queue, now: Time) -> anyhow::Result<Self> {
        let settle = |planner: &mut Planner| {
            planner.run_to_completion(now, |_| {});
            planner.reservation_summaries(Span::since(now), None)
        };
        let before = settle(planner);
        edited.metadata.resource_version = Some(i64::MAX.to_string());
        edited.metadata.generation = Some(i64::MAX);
        let edited: Stored<Queue> = serde_json::from_value(json!(edited))?;
        planner.observe(WatchEvent::Applied(edited).into(), now);

        let before: BTreeMap<_, _> =
            before.iter().map(|it| ((&it.namespace, &it.name), it)).collect();
        let mut effects = Self::default();
        for after in settle(planner) {
            if let Some(before) = before.get(&(&after.namespace, &after.name)) {
                effects.add(before, &after);
            }
        }
        Ok(effects)
    }

    fn add(&mut self, before: &ReservationSummary, after: &ReservationSummary) {
        let (namespace, name) = (after.namespace.clone(), after.name.clone());
        if let Some(message) = after.risk.clone().filter(|_| after.risk != before.risk) {
            let start = after.waves.first().map(|wave| Timestamp(wave.start));
            self.at_risk.push(AtRisk {
                namespace: namespace.clone(),
                name: name.clone(),
                start,
                message,
            });
        }
        let (old, new) = (places(before), places(after));
        let only_in = |one: &BTreeSet<(Time, &NodeName, u32)>, other| -> BTreeSet<NodeName> {
            one.difference(other).map(|(_, node, _)| NodeName::clone(node)).collect()
        };
        let (from, to) = (only_in(&old, &new), only_in(&new, &old));
        if !from.is_empty() && !to.is_empty() {
            self.moved.push(Moved { namespace, name, from, to });
        }
    }

    pub fn text(&self, clock: &WallClock) -> String {
        let mut text = String::new();
        if !self.moved.is_empty() {
            text += "\nTo other nodes, at the same times:\n";
        }
        for Moved { namespace, name, from, to } in &self.moved {
            text += &format!(
                "  {namespace}/{name}: from {} to {}\n",
                list(from.iter()),
                list(to.iter())
            );
        }
        text += if self.at_risk.is_empty() {
            "\nIt puts no booking at risk.\n"
        } else {
            "\nAt risk:\n"
        };
        for AtRisk { namespace, name, start, message } in &self.at_risk {
            let start =
                start.map(|start| format!(", from {}", clock.show(start.0))).unwrap_or_default();
            text += &format!("  {namespace}/{name}{start}: {}\n", printable(message));
        }
        text
    }
}

/// Each wave is known by its end, which a move leaves as it is.
fn places(summary: &ReservationSummary) -> BTreeSet<(Time, &NodeName, u32)> {
    let waves = summary.waves.iter();
    waves.flat_map(|wave| wave.nodes.iter().map(|(node, pods)| (wave.end, node, *pods))).collect()
}

pub(super) fn list<'a>(nodes: impl ExactSizeIterator<Item = &'a NodeName>) -> String {
    let more = nodes.len().saturating_sub(NODES_SHOWN);
    let shown = nodes.take(NODES_SHOWN).map(|node| &**node).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
