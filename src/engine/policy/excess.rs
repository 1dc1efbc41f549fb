//! A demand that takes more amount-seconds from a window of time than that has left.

use super::Slice;
use crate::engine::{Seconds, Span};

pub(super) struct Excess {
    pub window: Span,
    /// In amount-seconds, as is `left`: the allowance less what is already booked.
    pub wanted: i128,
    pub left: i128,
}

impl Excess {
    /// `demand` is all of one resource.
    pub fn of(demand: &[Slice], window: Span, left: i128) -> Option<Self> {
        let wanted = overlap(demand, 0, window);
        (wanted > left.max(0)).then_some(Self { window, wanted, left })
    }

    pub const fn size(&self) -> i128 {
        self.wanted - self.left
    }

    /// The least delay after which `demand` no longer overfills this one window.
    pub fn delay_to_fit(&self, demand: &[Slice]) -> Seconds {
        let fits = |delay: Seconds| overlap(demand, delay, self.window) <= self.left.max(0);
        let edges = demand.iter().flat_map(|slice| [slice.span.start, slice.span.end]);
        let bends = edges.flat_map(|edge| [self.window.start - edge, self.window.end - edge]);
        // The overlap is linear between bends, and too large at each one before the first that fits.
        let (mut too_short, mut enough) =
            (0, bends.filter(|delay| *delay > 0 && fits(*delay)).min().unwrap_or(1));
        while enough - too_short > 1 {
            let middle = too_short.midpoint(enough);
            if fits(middle) { enough = middle } else { too_short = middle }
        }
        enough
    }
}

/// The amount-seconds of `demand` that lie in `window` once it is delayed by `delay`.
fn overlap(demand: &[Slice], delay: Seconds, window: Span) -> i128 {
    let inside = |slice: &Slice| slice.span.shifted(delay).intersection(window).length();
    demand.iter().map(|slice| slice.amount * i128::from(inside(slice))).sum()
}
