//! What each named node has room for, and what is booked on it.
//!
//! A decision may look at every node, so these lie in one array for each resource, and a [`Node`]
//! knows its row.

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    Node,
    cell::Cell,
    prefilter::{BusyBits, Prefilter},
};
use crate::engine::{
    ALWAYS, Amount, HOUR, Name, NodeName, Resources, Seconds, Span, Stacked, Time, Timeline, Unit,
    resources::POD_SLOTS, timeline::Part,
};

/// How many changes of load on one node are looked past when asking when it has room.
const LOOKAHEAD: usize = 64;
/// Few requests fit a gap between two bookings that is shorter than this.
const SHORT_GAP: Seconds = 2 * HOUR;

#[derive(Clone, Debug, Default)]
pub struct NodeLoads {
    rows: HashMap<NodeName, usize>,
    spare_rows: Vec<usize>,
    /// One for each resource, with a cell for every row.
    columns: Vec<(Name, Vec<Cell>)>,
    prefilter: Prefilter,
    /// By node: when it holds nothing, and the pod slots that are charged for that.
    closed: HashMap<NodeName, (Vec<Span>, Amount)>,
}

/// What one pod takes from a node, as columns and amounts. Devices are first: they most often rule
/// a node out, and best say how large the pod is.
#[derive(Clone)]
pub(super) struct Needs(pub Arc<[(usize, i128)]>);

impl Needs {
    pub fn leading(&self) -> (usize, i128) {
        // Every pod takes a slot.
        self.0[0]
    }
}

/// The resource that best says how large `pod` is, and its amount.
pub fn leading(pod: &Resources) -> (&Name, Amount) {
    in_order(pod).next().unwrap_or((&POD_SLOTS, 1))
}

fn in_order(pod: &Resources) -> impl Iterator<Item = (&Name, Amount)> {
    let asked = move |devices: bool| {
        let is_of_kind = move |name: &Name| (Unit::of(name) == Unit::Devices) == devices;
        pod.iter().filter(move |(name, each)| *each > 0 && is_of_kind(name))
    };
    asked(true).chain(asked(false)).chain([(&*POD_SLOTS, 1)])
}

impl NodeLoads {
    /// From now on, the node of this name has this room. `index` is its position in its pool.
    pub fn register(&mut self, name: &NodeName, index: usize, room: Resources) -> Node {
        let row = self.row(name);
        for (resource, _) in room.iter() {
            self.column(resource);
        }
        for (column, (resource, cells)) in self.columns.iter_mut().enumerate() {
            let stated = room.iter().find(|(name, _)| *name == resource);
            let amount = stated.map_or(Cell::unstated(resource).room, |(_, amount)| amount);
            let cell = &mut cells[row];
            let is_resized = std::mem::replace(&mut cell.room, amount) != amount;
            cell.may_overflow = (is_resized || cell.may_overflow) && cell.overflows(ALWAYS);
            if is_resized {
                self.prefilter.update(column, row, cell, ALWAYS);
            }
        }
        Node { name: name.clone(), index, room, is_tainted: false, scarcity: 0, row }
    }

    /// From now on, `node` holds nothing during `spans`, which must not overlap.
    pub fn close(&mut self, node: &Node, spans: &[Span]) {
        self.reopen(&node.name);
        if spans.is_empty() {
            return;
        }
        // Every pod takes a slot, so with all of them taken no search needs a rule of its own.
        let column = self.column(&POD_SLOTS);
        let slots = self.cell(node, column).room;
        for span in spans {
            self.add(&node.name, &POD_SLOTS, &[(*span, slots.into())]);
        }
        self.closed.insert(node.name.clone(), (spans.to_vec(), slots));
    }

    fn reopen(&mut self, node: &NodeName) {
        let Some((spans, slots)) = self.closed.remove(node) else { return };
        for span in spans {
            self.add(node, &POD_SLOTS, &[(span, -i128::from(slots))]);
        }
    }

    /// Forgets each node that has no booking and that `is_wanted` does not keep. Any [`Node`] made
    /// for it must not be used again.
    pub fn retain(&mut self, is_wanted: impl Fn(&NodeName) -> bool) {
        let unwanted: Vec<_> =
            self.closed.keys().filter(|name| !is_wanted(name)).cloned().collect();
        for node in &unwanted {
            self.reopen(node);
        }
        let is_idle =
            |row: usize| self.columns.iter().all(|(_, cells)| cells[row].load().is_empty());
        let forgotten = self.rows.extract_if(|name, row| !is_wanted(name) && is_idle(*row));
        self.spare_rows.extend(forgotten.map(|(_, row)| row));
    }

    /// Whether what is booked on `node` outgrows it at some time within `span`.
    pub fn is_overbooked(&self, node: &Node, span: Span) -> bool {
        let mut cells = self.columns.iter().map(|(_, cells)| &cells[node.row]);
        cells.any(|cell| cell.may_overflow && cell.overflows(span))
    }

    /// The first such time.
    pub fn first_overbooked(&self, node: &Node, span: Span) -> Option<Time> {
        let cells =
            self.columns.iter().map(|(_, cells)| &cells[node.row]).filter(|cell| cell.may_overflow);
        cells.filter_map(|cell| cell.load().first_above(span, cell.room.into())).min()
    }

    pub(in crate::engine) fn timeline(&self, node: &str, resource: &str) -> Option<Stacked<'_>> {
        let (_, cells) = self.columns.iter().find(|(name, _)| **name == *resource)?;
        Some(cells[*self.rows.get(node)?].load())
    }

    pub(in crate::engine) fn timelines_of(
        &self,
        node: &NodeName,
    ) -> impl Iterator<Item = (&Name, Stacked<'_>)> {
        let cells = self.rows.get(node).into_iter().flat_map(|row| {
            self.columns.iter().map(|(resource, cells)| (resource, cells[*row].load()))
        });
        cells.filter(|(_, load)| !load.is_empty())
    }

    #[cfg(test)]
    pub(in crate::engine) fn timelines(
        &self,
    ) -> impl Iterator<Item = (&NodeName, &Name, Stacked<'_>)> {
        let cells = self.rows.iter().flat_map(|(node, row)| {
            self.columns.iter().map(move |(resource, cells)| (node, resource, cells[*row].load()))
        });
        cells.filter(|(.., load)| !load.is_empty())
    }

    pub(in crate::engine) fn add(&mut self, node: &NodeName, resource: &Name, parts: &[Part]) {
        let Some(span) = parts.iter().map(|(span, _)| *span).reduce(Span::hull) else { return };
        let (row, column) = (self.row(node), self.column(resource));
        self.columns[column].1[row].own.add_all(parts);
        self.note_change(column, row, span, parts.iter().any(|(_, amount)| *amount > 0));
    }

    /// As [`Self::add`] for each of `nodes`, for what series hold.
    pub(in crate::engine) fn add_series(
        &mut self,
        nodes: &[NodeName],
        resource: &Name,
        parts: &[Part],
    ) {
        let Some(span) = parts.iter().map(|(span, _)| *span).reduce(Span::hull) else { return };
        let adds_any = parts.iter().any(|(_, amount)| *amount > 0);
        let (column, mut sharing) = (self.column(resource), HashMap::default());
        // All let go of their timeline first, so that it is copied only if other nodes have it too.
        for node in nodes {
            let row = self.row(node);
            let old = self.columns[column].1[row].series.take();
            sharing.entry(old.as_ref().map(Arc::as_ptr)).or_insert((old, Vec::new())).1.push(row);
        }
        for (old, rows) in sharing.into_values() {
            let mut new: Arc<Timeline> = old.unwrap_or_default();
            Arc::make_mut(&mut new).add_all(parts);
            for row in rows {
                self.columns[column].1[row].series = (!new.is_empty()).then(|| new.clone());
                self.note_change(column, row, span, adds_any);
            }
        }
    }

    /// How many timelines of series there are, however many nodes have each.
    #[cfg(test)]
    pub(crate) fn count_series_timelines(&self) -> usize {
        let cells = self.columns.iter().flat_map(|(_, cells)| cells);
        let all = cells.filter_map(|cell| cell.series.as_ref().map(Arc::as_ptr));
        all.collect::<std::collections::HashSet<_>>().len()
    }

    fn note_change(&mut self, column: usize, row: usize, span: Span, adds_any: bool) {
        let cell = &mut self.columns[column].1[row];
        self.prefilter.update(column, row, cell, span);
        cell.may_overflow = cell.may_overflow || (adds_any && cell.overflows(span));
    }

    fn add_at(&mut self, column: usize, row: usize, span: Span, amount: i128) {
        let cell = &mut self.columns[column].1[row];
        cell.own.add(span, amount);
        self.prefilter.update(column, row, cell, span);
    }

    /// When each node lacks the pod's amount of its leading resource, divided by 2 to the power of
    /// `halvings`.
    pub(super) fn busy_bits(&mut self, needs: &Needs, halvings: u32, from: Time) -> BusyBits {
        let (column, each) = needs.leading();
        self.prefilter.busy_bits(column, &self.columns[column].1, (each >> halvings).max(1), from)
    }

    /// For trying things out: it must be undone before [`Self::is_overbooked`] is asked.
    pub(super) fn add_pods(&mut self, node: &Node, needs: &Needs, span: Span, pods: i64) {
        for (column, each) in &*needs.0 {
            self.add_at(*column, node.row, span, each * i128::from(pods));
        }
    }

    pub(super) fn needs(&mut self, pod: &Resources) -> Needs {
        Needs(in_order(pod).map(|(name, each)| (self.column(name), each.into())).collect())
    }

    pub(super) fn cell(&self, node: &Node, column: usize) -> &Cell {
        &self.columns[column].1[node.row]
    }

    fn cells(&self, node: &Node, needs: &Needs) -> impl Iterator<Item = (&Cell, i128)> {
        needs.0.iter().map(|(column, each)| (self.cell(node, *column), *each))
    }

    /// Whether `node` holds one more pod throughout `span`.
    pub(super) fn has_room(&self, node: &Node, needs: &Needs, span: Span) -> bool {
        self.cells(node, needs).all(|(cell, each)| {
            cell.load().first_above(span, i128::from(cell.room) - each).is_none()
        })
    }

    /// How many more pods it holds throughout `span`.
    pub(super) fn free_slots(&self, node: &Node, needs: &Needs, span: Span) -> u32 {
        if !self.has_room(node, needs, span) {
            return 0;
        }
        self.count(node, needs, |cell, _| cell.load().peak(span))
    }

    /// The same, with `taken` of each resource gone too.
    pub(super) fn free_slots_beside(
        &self,
        node: &Node,
        needs: &Needs,
        span: Span,
        taken: impl Fn(&Name) -> i128,
    ) -> u32 {
        self.count(node, needs, |cell, resource| cell.load().peak(span) + taken(resource))
    }

    /// The first instant in `span` at which `node` does not hold `pods` more.
    pub(super) fn first_full(
        &self,
        node: &Node,
        needs: &Needs,
        pods: u32,
        span: Span,
    ) -> Option<Time> {
        let full = self.cells(node, needs).filter_map(|(cell, each)| {
            cell.load().first_above(span, i128::from(cell.room) - each * i128::from(pods))
        });
        full.min()
    }

    /// How many it holds when nothing is booked.
    pub(super) fn slots_when_idle(&self, node: &Node, needs: &Needs) -> u32 {
        self.count(node, needs, |_, _| 0)
    }

    fn count(&self, node: &Node, needs: &Needs, taken: impl Fn(&Cell, &Name) -> i128) -> u32 {
        let each = needs.0.iter().map(|&(column, each)| {
            let (cell, resource) = (self.cell(node, column), &self.columns[column].0);
            // Dividing 128-bit numbers is slow, and these fit in 64.
            (i128::from(cell.room) - taken(cell, resource)).max(0) as u64 / each as u64
        });
        u32::try_from(each.min().unwrap_or(0)).unwrap_or(u32::MAX)
    }

    /// The room on `node` just before and after `span`, and then within it, in the pod's leading
    /// resource times seconds. A pod that goes where these are least leaves the fewest short gaps.
    pub(super) fn free_area_around(&self, node: &Node, needs: &Needs, span: Span) -> [i128; 2] {
        let cell = self.cell(node, needs.leading().0);
        let free = |span: Span| {
            (i128::from(cell.room) * i128::from(span.length()))
                .wrapping_sub(cell.load().area_above(span, 0))
        };
        let margin = SHORT_GAP.min(2 * span.length());
        let within = free(span);
        [free(Span::new(span.start - margin, span.end + margin)).wrapping_sub(within), within]
    }

    /// `from` if `node` holds `pods` more for `length` from then. If not, a later time that is no
    /// later than the first at which it does.
    pub(super) fn next_free(
        &self,
        node: &Node,
        needs: &Needs,
        pods: u32,
        from: Time,
        length: Seconds,
    ) -> Time {
        let mut stretches = self.cells(node, needs).map(|(cell, each)| {
            let limit = i128::from(cell.room) - each * i128::from(pods);
            cell.load().first_stretch_at_most(from, length, limit, LOOKAHEAD)
        });
        stretches.find(|start| *start > from).unwrap_or(from)
    }

    fn row(&mut self, node: &NodeName) -> usize {
        if let Some(row) = self.rows.get(node) {
            return *row;
        }
        let row = self.spare_rows.pop().unwrap_or_else(|| {
            for (resource, cells) in &mut self.columns {
                cells.push(Cell::unstated(resource));
            }
            self.prefilter.clear();
            self.rows.len()
        });
        self.rows.insert(node.clone(), row);
        row
    }

    fn column(&mut self, resource: &Name) -> usize {
        self.columns.iter().position(|(name, _)| name == resource).unwrap_or_else(|| {
            let rows = self.rows.len() + self.spare_rows.len();
            self.columns.push((resource.clone(), vec![Cell::unstated(resource); rows]));
            self.columns.len() - 1
        })
    }
}
