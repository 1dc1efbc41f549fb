//! Booking a Reservation that does not recur, or working out why not and when it would fit.

use std::sync::Arc;

use super::scope::Scope;
use crate::{
    api::{Phase, Timestamp, reason::RefusalReason},
    engine::{
        Allocation, Arrangement, Demand, HOUR, NEVER, PodSet, Preference, Search, SearchError,
        Shortfall, Span, Time, Window,
    },
    planner::{
        context::Context,
        state::{Booking, KnownShortfall, Refusal, RetryTriggers},
    },
};

/// `earlier` is the booking of the spec's earlier version, which `cx` must leave out.
pub fn book(
    cx: &mut Context<'_>,
    scope: &Scope,
    demand: &Demand,
    window: Window,
    earlier: Option<&Booking>,
) -> Result<Vec<Allocation>, Refusal> {
    let has_begun = earlier.is_some_and(|earlier| earlier.has_begun(cx.now));
    let is_over =
        earlier.is_some_and(|earlier| earlier.waves.iter().all(|wave| wave.span.end <= cx.now));
    let horizon_end = cx.now + scope.horizon;
    let request = OneOff { scope, demand, window, earlier, has_begun, is_over, horizon_end };
    let steps_before = cx.trial.steps();
    let error = match scope.search(cx, |search| request.place(search, horizon_end)) {
        (Ok(()), waves) => return Ok(waves),
        (Err(error), _) => error,
    };
    // The rest only explains. It looks past the horizon, where there is no latest start.
    let cx = &mut cx.for_explaining(steps_before);
    let demand = &Demand { preference: Preference::Earliest, ..demand.clone() };
    let request = OneOff { demand, ..request };
    let mut refusal = request.why_not(cx, &error);
    refusal.triggers = request.triggers(cx.now, refusal.reason, error);
    if refusal.reason != RefusalReason::SearchLimit {
        request.add_when(cx, &mut refusal);
    }
    Err(refusal)
}

struct OneOff<'a> {
    scope: &'a Scope,
    demand: &'a Demand,
    window: Window,
    earlier: Option<&'a Booking>,
    has_begun: bool,
    is_over: bool,
    horizon_end: Time,
}

impl OneOff<'_> {
    fn place(&self, search: &mut Search<'_>, end_by: Time) -> Result<(), SearchError> {
        let window = self.window.ending_by(end_by);
        let Some(earlier) = self.earlier else { return search.place(self.demand, window) };
        search.prefer_nodes_of(&earlier.waves);
        if self.has_begun && self.is_over {
            search.resume_after_end(self.demand, window.until, &earlier.waves)
        } else if self.has_begun {
            search.resume(self.demand, window.until, &earlier.waves)
        } else {
            search.place(self.demand, window)
        }
    }

    /// Its start cannot move, so once an obstacle has passed, the remainder may fit.
    const fn has_fixed_start(&self) -> bool {
        self.window.pinned || self.has_begun
    }

    /// Asking an empty queue tells a request that is too large from one that others are in the way of.
    fn why_not(&self, cx: &mut Context<'_>, error: &SearchError) -> Refusal {
        if *error == SearchError::OutOfSteps {
            return Refusal::search_limit();
        }
        let alone = self.scope.span_in_empty_queue(cx, |search| self.place(search, Time::MAX));
        match (error, alone) {
            (SearchError::Short(short), Err(SearchError::OutOfSteps)) => self.no_room(cx, short),
            (_, Err(SearchError::Short(short))) => {
                let mut refusal = self
                    .scope
                    .too_large(cx, self.demand, &short, |search| self.place(search, Time::MAX));
                if self.has_fixed_start() {
                    refusal.retry_by(short.until.max(cx.now + 1));
                }
                refusal
            }
            (_, Err(SearchError::NoTime)) => {
                Refusal::invalid("spec.deadline is too soon for what has already begun")
            }
            (SearchError::Short(short), Ok(alone))
                if alone.is_none_or(|span| span.end <= self.horizon_end) =>
            {
                let never =
                    self.scope.past_sharing_limit(cx, |search| self.place(search, Time::MAX));
                never.unwrap_or_else(|| self.no_room(cx, short))
            }
            _ => self.scope.beyond_horizon(),
        }
    }

    fn no_room(&self, cx: &Context<'_>, short: &Shortfall) -> Refusal {
        let mut refusal = Refusal::no_room(short);
        let pool = cx.queues.pool(&self.scope.path.root().name);
        let mut nodes = pool.into_iter().flat_map(|pool| pool.absent());
        if let Some(node) =
            nodes.find(|node| node.has_maintenance_in(Span::new(short.at, short.at + 1)))
        {
            refusal.message += &format!("; node {} has maintenance then", node.info.name);
        }
        if self.has_fixed_start() {
            refusal.retry_by(short.until.max(cx.now + 1));
            if refusal.reason == RefusalReason::Fragmented {
                refusal.retry_by(cx.next_chance_on_nodes(&self.scope.path.queue.name, short.at));
            }
        } else {
            let limit = if self.window.until <= self.horizon_end { "deadline" } else { "horizon" };
            refusal.message = format!("no start fits before the {limit}: {}", refusal.message);
        }
        refusal
    }

    fn triggers(&self, now: Time, reason: RefusalReason, error: SearchError) -> RetryTriggers {
        let may_fit = reason.phase() == Phase::Waitlisted;
        let has_no_way_round = reason == RefusalReason::Overcommit
            && self.earlier.is_none()
            && self.demand.has_one_place_in(self.window);
        let shortfall = match error {
            SearchError::Short(Shortfall { queue, resource, at, wanted, .. })
                if has_no_way_round =>
            {
                let path = self.scope.path.clone();
                Some(Arc::new(KnownShortfall { path, queue, resource, at, wanted }))
            }
            _ => None,
        };
        RetryTriggers {
            may_fit_in: may_fit.then(|| self.affected_by(now, self.latest_end())),
            figures_depend_on: Some(self.affected_by(now, NEVER)),
            shortfall,
        }
    }

    fn latest_end(&self) -> Time {
        if self.demand.is_rigid_in(self.window) {
            self.window.from + self.demand.longest()
        } else {
            self.window.until
        }
    }

    /// The time in which other bookings matter to a placement that ends by `until`. A budget or
    /// a limit on the average looks both back and ahead.
    fn affected_by(&self, now: Time, until: Time) -> Span {
        let reach = self.scope.path.reach();
        Span::new(self.window.from.max(now) - reach, until + reach)
    }

    /// Adds when it would fit, and when the horizon will have come far enough to try again.
    fn add_when(&self, cx: &mut Context<'_>, refusal: &mut Refusal) {
        let may_fit = refusal.reason.phase() == Phase::Waitlisted;
        if may_fit && self.window.until > self.horizon_end {
            match self.scope.span_of(cx, |search| self.place(search, Time::MAX)) {
                Ok(Some(span)) => refusal.retry_by((span.end - self.scope.horizon).max(cx.now + 1)),
                // It may fit once the horizon has moved on, and nothing else would say so.
                Err(SearchError::OutOfSteps) => refusal.retry_by(cx.now + HOUR),
                _ => {}
            }
        }
        if self.has_begun {
            return;
        }
        match self.earliest_fit(cx) {
            Some(span) if span.end <= self.horizon_end => {
                refusal.fits_from(span.start);
                let until = span.end.max(self.latest_end().min(self.horizon_end));
                refusal.triggers.figures_depend_on = Some(self.affected_by(cx.now, until));
            }
            Some(span) if may_fit && span.start > self.window.from.max(cx.now) => {
                refusal.message +=
                    &format!("; it would fit from {}, past the horizon", Timestamp(span.start));
                refusal.retry_by(span.end - self.scope.horizon);
            }
            Some(_) => {}
            None => refusal.triggers.figures_depend_on = refusal.triggers.may_fit_in,
        }
    }

    /// Where it would run at the first start that fits, at or after the one asked for.
    fn earliest_fit(&self, cx: &mut Context<'_>) -> Option<Span> {
        let only = |pod_set: &PodSet| Demand { pod_sets: vec![pod_set.clone()], ..*self.demand };
        let candidates = match self.demand.arrangement {
            Arrangement::Any => self.demand.pod_sets.iter().map(only).collect(),
            // Independent requests with one fixed start do start together.
            Arrangement::Independent if self.window.pinned => {
                vec![Demand { arrangement: Arrangement::Together, ..self.demand.clone() }]
            }
            _ => vec![self.demand.clone()],
        };
        let window = Window::free(self.window.from, NEVER);
        let spans = candidates.iter().filter_map(|demand| {
            self.scope.span_of(cx, |search| search.place(demand, window)).ok().flatten()
        });
        spans.min()
    }
}
