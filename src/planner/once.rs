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
    api::{Phase, Timestamp, condition::Reason},
    engine::{
        Allocation, Arrangement, Demand, Job, MAX_WAVES, Miss, NEVER, Preference, Search,
        Shortfall, Span, Time, Window,
    },
};

impl Planner {
    pub(super) fn book_once(
        &mut self,
        venue: &Venue,
        job: &Job,
        window: Window,
        earlier: Option<&Booking>,
    ) -> Result<Vec<Allocation>, Refusal> {
        let begun = earlier.filter(|earlier| earlier.has_begun(self.now));
        let place = |search: &mut Search<'_>, job: &Job, window: Window| {
            earlier.inspect(|earlier| search.like(&earlier.waves));
            match begun {
                Some(begun) => search.resume(job, window.until, &begun.waves),
                None => search.place(job, window),
            }
        };
        let edge = self.now + venue.horizon;
        let miss = match self.search(venue, |search| place(search, job, window.ending_by(edge))) {
            (Ok(()), waves) => return Ok(waves),
            (Err(miss), _) => miss,
        };

        // The rest only explains. It looks past the horizon, where there is no latest start.
        let job = &Job { preference: Preference::Earliest, ..job.clone() };
        let alone = self.search_alone(venue, |search| place(search, job, window));
        let is_anchored = window.pinned || begun.is_some();
        let mut refusal = match (&miss, alone) {
            (Miss::OutOfSteps, _) | (_, Err(Miss::OutOfSteps)) => Refusal::search_limit(),
            (_, Err(Miss::Short(short))) => {
                let mut refusal = self.too_large(venue, job, &short);
                // Once a capacity window has passed, the remainder may fit.
                refusal.retry_at = is_anchored.then_some(short.until.max(self.now + 1));
                refusal
            }
            (_, Err(Miss::NoTime)) => {
                Refusal::invalid("spec.deadline is too soon for what has already begun")
            }
            (Miss::Short(short), Ok(alone)) if alone.is_none_or(|span| span.end <= edge) => {
                let mut refusal = Refusal::no_room(short);
                if is_anchored {
                    // Once the obstacle has passed, the remainder may fit.
                    refusal.retry_by(short.until.max(self.now + 1));
                    if refusal.reason == Reason::Fragmented {
                        refusal.retry_by(self.next_vacancy(&venue.route.queue.name, short.at));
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
        let history = venue.route.history();
        let reach = |until: Time| Span::new(from - history, until + history);
        let rigid = job.is_rigid_in(window);
        let until = if rigid { window.from + job.longest() } else { window.until };
        let may_fit = refusal.reason.phase() == Phase::Waitlisted;
        let is_blocked = job.has_one_place_in(window)
            && earlier.is_none()
            && refusal.reason == Reason::Overcommit;
        let obstacle = match miss {
            Miss::Short(Shortfall { queue, resource, at, wanted, .. }) if is_blocked => {
                Some(Arc::new(Obstacle { route: venue.route.clone(), queue, resource, at, wanted }))
            }
            _ => None,
        };
        refusal.interest =
            Interest { fits: may_fit.then(|| reach(until)), told: Some(reach(NEVER)), obstacle };
        if refusal.reason == Reason::SearchLimit {
            return Err(refusal);
        }
        if may_fit && window.until > edge {
            let later = self.span_of(venue, |search| place(search, job, window));
            if let Ok(Some(span)) = later {
                refusal.retry_by((span.end - venue.horizon).max(self.now + 1));
            }
        }
        if begun.is_none() {
            match self.earliest_fit(venue, job, window) {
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

    /// Where `job` would run at the first start that fits, at or after the one asked for.
    fn earliest_fit(&mut self, venue: &Venue, job: &Job, asked: Window) -> Option<Span> {
        let window = Window::free(asked.from, NEVER);
        let alone = |demand: &Demand| Job { demands: vec![demand.clone()], ..*job };
        let jobs = match job.arrangement {
            Arrangement::Any => job.demands.iter().map(alone).collect(),
            // With a start, that is what they all do.
            Arrangement::Independent if asked.pinned => {
                vec![Job { arrangement: Arrangement::Together, ..job.clone() }]
            }
            _ => vec![job.clone()],
        };
        jobs.iter()
            .filter_map(|job| self.span_of(venue, |search| search.place(job, window)).ok()?)
            .min()
    }

    /// For a job that would not fit even an empty queue.
    pub(super) fn too_large(&mut self, venue: &Venue, job: &Job, short: &Shortfall) -> Refusal {
        let mut refusal = Refusal::too_large(short, &venue.route);
        let one_gang = |demand: &Demand| Demand { gangs: 1, ..demand.clone() };
        let smallest = Job { demands: job.demands.iter().map(one_gang).collect(), ..*job };
        if job.demands.iter().any(|demand| demand.gangs > MAX_WAVES)
            && self
                .search_alone(venue, |search| {
                    search.place(&smallest, Window::free(short.at, NEVER))
                })
                .is_ok()
        {
            refusal.reason = Reason::InvalidSpec;
            refusal.message = format!(
                "it does not fit its window within the limit of {MAX_WAVES} waves: {}",
                refusal.message
            );
        }
        refusal
    }
}
