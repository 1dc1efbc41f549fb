//! Ruling most nodes of a large pool out without looking at their timelines.
//!
//! Each node has a bit for every half hour, set if at that instant it lacks some amount of some
//! resource. The bits of all nodes lie side by side, so reading them costs about a hundredth of what a
//! look at each timeline does. Pages of bits are made when first asked for, then kept up to date.

use std::{collections::BTreeMap, sync::Arc};

use super::cell::Cell;
use crate::engine::{ALWAYS, MINUTE, Seconds, Span, Time};

/// A smaller pool's timelines stay in the processor's cache, and need no prefilter.
const FEWEST_NODES: usize = 128;
const GRAIN: Seconds = 30 * MINUTE;
const BITS: i64 = u128::BITS as i64;
const MAX_BYTES: usize = 32 << 20;

/// By column, page and amount, the bits of each row.
#[derive(Clone, Debug, Default)]
pub(super) struct Prefilter(BTreeMap<(usize, i64, i128), Arc<[u128]>>);

/// The bits from some time on. Drop it before the loads change, or its pages are copied.
pub(super) struct BusyBits {
    /// None in a small pool, where nothing is ruled out.
    pages: Option<[Arc<[u128]>; 2]>,
    from: Time,
}

/// The number of the first half hour that begins at or after `time`.
const fn tick(time: Time) -> i64 {
    (time + GRAIN - 1).div_euclid(GRAIN)
}

/// The lowest `count` bits.
fn lowest(count: i64) -> u128 {
    if count >= BITS { u128::MAX } else { (1 << count.max(0)) - 1 }
}

/// The bits of `page` that stand for instants within `span`.
fn bits_within(page: i64, span: Span) -> u128 {
    lowest(tick(span.end) - page * BITS) & !lowest(tick(span.start) - page * BITS)
}

/// Those of them at which `cell` lacks `amount`.
fn bits_lacking(cell: &Cell, amount: i128, page: i64, span: Span) -> u128 {
    let span = span.intersection(Span::new(page * BITS * GRAIN, (page + 1) * BITS * GRAIN));
    let mut bits = 0;
    for (time, level) in cell.load().steps(span) {
        let later = bits_within(page, Span::new(time, span.end));
        bits = if level + amount > cell.room.into() { bits | later } else { bits & !later };
    }
    bits
}

impl Prefilter {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// `cell` has changed within `span`.
    pub fn update(&mut self, column: usize, row: usize, cell: &Cell, span: Span) {
        let page = |time: Time| time.div_euclid(BITS * GRAIN);
        let (first, last) = (page(span.start), page(span.end.max(span.start)));
        for ((_, page, amount), rows) in self.0.range_mut((column, first, 0)..(column, last + 1, 0))
        {
            let bits = &mut Arc::make_mut(rows)[row];
            *bits = *bits & !bits_within(*page, span) | bits_lacking(cell, *amount, *page, span);
        }
    }

    pub fn busy_bits(
        &mut self,
        column: usize,
        cells: &[Cell],
        amount: i128,
        from: Time,
    ) -> BusyBits {
        if cells.len() < FEWEST_NODES {
            return BusyBits { pages: None, from };
        }
        if self.0.len() * cells.len() * size_of::<u128>() > MAX_BYTES {
            self.clear();
        }
        // Rounded down to three binary digits, so that amounts that are alike share their pages.
        let amount = amount & !((1 << amount.max(1).ilog2().saturating_sub(2)) - 1);
        let first = tick(from).div_euclid(BITS);
        let pages = [first, first + 1].map(|page| {
            let rows =
                || cells.iter().map(|cell| bits_lacking(cell, amount, page, ALWAYS)).collect();
            self.0.entry((column, page, amount)).or_insert_with(rows).clone()
        });
        BusyBits { pages: Some(pages), from }
    }
}

impl BusyBits {
    fn bits(&self, row: usize) -> u128 {
        let Some([first, second]) = &self.pages else { return 0 };
        let skipped = tick(self.from).rem_euclid(BITS) as u32;
        first[row] >> skipped | second[row].unbounded_shl(u128::BITS - skipped)
    }

    pub const fn rules_out_any(&self) -> bool {
        self.pages.is_some()
    }

    /// Says of a node's row whether it may have the amount at all times before `until`.
    pub fn free_until(&self, until: Time) -> impl Fn(usize) -> bool {
        let first = tick(self.from).div_euclid(BITS);
        let masks = [first, first + 1].map(|page| bits_within(page, Span::new(self.from, until)));
        move |row| {
            self.pages
                .as_ref()
                .is_none_or(|[first, second]| first[row] & masks[0] | second[row] & masks[1] == 0)
        }
    }

    /// At how many half hours before `until` the node lacks the amount.
    #[inline]
    pub fn busy_count(&self, row: usize, until: Time) -> u32 {
        (self.bits(row) & lowest(tick(until) - tick(self.from))).count_ones()
    }

    /// No later than the first start at which the node has the amount for `length`.
    pub fn next_free(&self, row: usize, length: Seconds) -> Time {
        // A bit is spread back over each start whose span is sure to include it.
        let (mut blocked, mut spread) = (self.bits(row), 1);
        let covered = (length / GRAIN).min(BITS);
        while spread < covered {
            let step = spread.min(covered - spread);
            blocked |= blocked >> step;
            spread += step;
        }
        match blocked.trailing_ones() {
            ones if ones == 0 || covered == 0 => self.from,
            ones => (tick(self.from) + i64::from(ones) - 1) * GRAIN + 1,
        }
    }
}
