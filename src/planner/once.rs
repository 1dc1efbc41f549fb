//! Booking a Reservation that does not recur, or working out why not and when it would fit.

use std::sync::Arc;

use super::{
    Planner,
    admit::{Venue, beyond_horizon},
    entry::Booking,
    refusal::Refusal,
    waitlist::{Interest, Obstacle},
};
use crate::{
    api::{Phase, Timestamp, reason::RefusalReason},
    engine::{
        Allocation, Arrangement, Demand, MAX_WAVES, NEVER, PodSet, Preference, Search, SearchError,
        Shortfall, Span, Time, Window,
    },
};

impl Planner {
    pub(super) fn book_once(
        &mut self,
        venue: &Venue,
        demand: &Demand,
        window: Window,
        earlier: Option<&Booking>,
    ) -> Result<Vec<Allocation>, Refusal> {
        let begun = earlier.filter(|earlier| earlier.has_begun(self.now));
        let place = |search: &mut Search<'_>, demand: &Demand, window: Window| {
            earlier.inspect(|earlier| search.prefer_nodes_of(&earlier.waves));
            match begun {
                Some(begun) => search.resume(demand, window.until, &begun.waves),
                None => search.place(demand, window),
            }
        };
        let edge = self.now + venue.horizon;
        let miss = match self.search(venue, |search| place(search, demand, window.ending_by(edge)))
        {
            (Ok(()), waves) => return Ok(waves),
            (Err(miss), _) => miss,
        };

        // The rest only explains. It looks past the horizon, where there is no latest start.
        let demand = &Demand { preference: Preference::Earliest, ..demand.clone() };
        let alone = self.search_alone(venue, |search| place(search, demand, window));
        let is_anchored = window.pinned || begun.is_some();
        let mut refusal = match (&miss, alone) {
            (SearchError::OutOfSteps, _) | (_, Err(SearchError::OutOfSteps)) => {
                Refusal::search_limit()
            }
            (_, Err(SearchError::Short(short))) => {
                let mut refusal = self.too_large(venue, demand, &short);
                // Once a capacity window has passed, the remainder may fit.
                refusal.retry_at = is_anchored.then_some(short.until.max(self.now + 1));
                refusal
            }
            (_, Err(SearchError::NoTime)) => {
                Refusal::invalid("spec.deadline is too soon for what has already begun")
            }
            (SearchError::Short(short), Ok(alone)) if alone.is_none_or(|span| span.end <= edge) => {
                let mut refusal = Refusal::no_room(short);
                if is_anchored {
                    // Once the obstacle has passed, the remainder may fit.
                    refusal.retry_by(short.until.max(self.now + 1));
                    if refusal.reason == RefusalReason::Fragmented {
                        refusal.retry_by(self.next_vacancy(&venue.path.queue.name, short.at));
                    }
                } else {
                    let limit = if window.until <= edge { "deadline" } else { "horizon" };
                    refusal.message =
                        format!("no start fits before the {limit}: {}", refusal.message);
                }
                refusal
            }
            _ => beyond_horizon(venue),
        };

        let from = window.from.max(self.now);
        let history = venue.path.history();
        let reach = |until: Time| Span::new(from - history, until + history);
        let rigid = demand.is_rigid_in(window);
        let until = if rigid { window.from + demand.longest() } else { window.until };
        let may_fit = refusal.reason.phase() == Phase::Waitlisted;
        let is_blocked = demand.has_one_place_in(window)
            && earlier.is_none()
            && refusal.reason == RefusalReason::Overcommit;
        let obstacle = match miss {
            SearchError::Short(Shortfall { queue, resource, at, wanted, .. }) if is_blocked => {
                Some(Arc::new(Obstacle { path: venue.path.clone(), queue, resource, at, wanted }))
            }
            _ => None,
        };
        refusal.interest =
            Interest { fits: may_fit.then(|| reach(until)), told: Some(reach(NEVER)), obstacle };
        if refusal.reason == RefusalReason::SearchLimit {
            return Err(refusal);
        }
        if may_fit && window.until > edge {
            let later = self.span_of(venue, |search| place(search, demand, window));
            if let Ok(Some(span)) = later {
                refusal.retry_by((span.end - venue.horizon).max(self.now + 1));
            }
        }
        if begun.is_none() {
            match self.earliest_fit(venue, demand, window) {
                Some(span) if span.end <= edge => {
                    refusal.fits_from(span.start);
                    refusal.interest.told = Some(reach(span.end.max(until.min(edge))));
                }
                Some(span) if may_fit && span.start > from => {
                    refusal.message +=
                        &format!("; it would fit from {}, past the horizon", Timestamp(span.start));
                    refusal.retry_by(span.end - venue.horizon);
                }
                Some(_) => {}
                None => refusal.interest.told = refusal.interest.fits,
            }
        }
        Err(refusal)
    }

    /// Where `demand` would run at the first start that fits, at or after the one asked for.
    fn earliest_fit(&mut self, venue: &Venue, demand: &Demand, asked: Window) -> Option<Span> {
        let window = Window::free(asked.from, NEVER);
        let alone = |pod_set: &PodSet| Demand { pod_sets: vec![pod_set.clone()], ..*demand };
        let demands = match demand.arrangement {
            Arrangement::Any => demand.pod_sets.iter().map(alone).collect(),
            // With a start, that is what they all do.
            Arrangement::Independent if asked.pinned => {
                vec![Demand { arrangement: Arrangement::Together, ..demand.clone() }]
            }
            _ => vec![demand.clone()],
        };
        demands
            .iter()
            .filter_map(|demand| self.span_of(venue, |search| search.place(demand, window)).ok()?)
            .min()
    }

    /// For a job that would not fit even an empty queue.
    pub(super) fn too_large(
        &mut self,
        venue: &Venue,
        demand: &Demand,
        short: &Shortfall,
    ) -> Refusal {
        let mut refusal = Refusal::too_large(short, &venue.path);
        let one_gang = |pod_set: &PodSet| PodSet { gangs: 1, ..pod_set.clone() };
        let smallest =
            Demand { pod_sets: demand.pod_sets.iter().map(one_gang).collect(), ..*demand };
        if demand.pod_sets.iter().any(|pod_set| pod_set.gangs > MAX_WAVES)
            && self
                .search_alone(venue, |search| {
                    search.place(&smallest, Window::free(short.at, NEVER))
                })
                .is_ok()
        {
            refusal.reason = RefusalReason::InvalidSpec;
            refusal.message = format!(
                "it does not fit its window within the limit of {MAX_WAVES} waves: {}",
                refusal.message
            );
        }
        refusal
    }
}
