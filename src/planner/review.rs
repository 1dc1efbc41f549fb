//! Taking one Reservation through the passes: lifecycle, repair, extend, admit, render.

use std::sync::Arc;

use super::{
    Planner, REVIEW_WORK, Write, WriteBody,
    agenda::Lane,
    entry::{Booking, Entry},
    notices,
    refusal::Refusal,
    render::{self, Stage, Verdict},
    repair::Risk,
    series::next_roll,
    status::Status,
    waitlist::Interest,
};
use crate::{
    api::{ApplicationStatus, ParsedReservation, reason::RefusalReason},
    engine::{ALWAYS, NEVER, Name, Span, Time, extent},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    /// A no that stays a no for the same reason keeps its figures for now.
    Prompt,
    /// Its figures are brought up to date too.
    Leisurely,
}

impl Planner {
    pub(super) fn review(&mut self, uid: &Name, pace: Pace) -> Option<Write> {
        self.work += REVIEW_WORK;
        let mut entry = self.entries.remove(uid)?;
        // One with a write outstanding is reviewed when that settles.
        let write = if let Some(pending) = &mut entry.pending {
            pending.final_under = None;
            None
        } else if entry.frozen {
            None
        } else if self.now < entry.rests_until() {
            self.agenda.timers.set(uid, Some(entry.rests_until()));
            None
        } else if self.go_on_clearing(&mut entry) {
            None
        } else {
            self.decide(&mut entry, pace)
        };
        self.entries.insert(uid.clone(), entry);
        if !self.moves.is_empty() {
            // It waits for nodes to be cleared, and nobody behind it may take the room meanwhile.
            self.schedule();
        }
        write
    }

    fn decide(&mut self, entry: &mut Entry, pace: Pace) -> Option<Write> {
        let (mut verdict, mut wake) = self.maintain(entry);
        self.admit(entry, &mut verdict);
        let fragmented = verdict.fragmented
            && entry.booking().is_none_or(|booking| !booking.has_begun(self.now));
        if fragmented && self.begin_clearing(entry) {
            return None;
        }
        if verdict.booking.is_none() && entry.deleting {
            self.agenda.forget(&entry.who.uid);
            return None;
        }
        let stale = verdict.refusal.as_mut().is_some_and(|refusal| {
            let outdated = render::outdates(refusal, entry, self.now);
            if outdated == Some(false) || (outdated.is_some() && pace == Pace::Prompt) {
                render::repeat_as_stored(refusal, &entry.status);
            }
            outdated == Some(true) && pace == Pace::Prompt
        });
        let stage = verdict.booking.as_ref().map(|booking| Stage::of(booking, self.now));
        let mut status = render::status(entry, &verdict, stage.as_ref(), self.now);
        self.add_usage(entry, &verdict, &mut status);
        let deletion = self.deletion_time(entry, &status);

        let times = [
            stage.map(|stage| stage.next),
            verdict.refusal.as_ref().and_then(|r| r.retry_at),
            entry.clearing.as_ref().and_then(|clearing| clearing.retry_at()),
            deletion,
        ];
        wake = times.into_iter().flatten().filter(|time| *time > self.now).fold(wake, Time::min);
        self.agenda
            .timers
            .set(&entry.who.uid, (wake < NEVER / 2).then_some(wake.max(self.now + 1)));
        self.agenda.waitlist.wait(&entry.who, self.waits_on(entry, &verdict));
        if stale {
            self.agenda.waitlist.mark_stale(&entry.who.uid);
        }

        if status == entry.status && verdict.booking.as_ref() == entry.booking() {
            deletion.filter(|time| *time <= self.now)?;
            self.propose(entry, status, verdict.booking);
            return Some(Write {
                target: entry.target(),
                body: WriteBody::Delete,
                takes_capacity: false,
                notices: Vec::new(),
                decision: None,
            });
        }
        let decision = notices::decision(entry, &verdict);
        let notices = notices::notices(entry, &verdict, &status, decision.is_some());
        // A first answer to a one-off has set all its timers. Other writes may lead to a next step.
        let is_final = entry.holding.is_none()
            && deletion.is_none()
            && verdict.booking.as_ref().is_none_or(|booking| booking.series.is_none());
        let write = self.write_status(entry, status, verdict.booking);
        if let Some(pending) = entry.pending.as_mut().filter(|_| is_final) {
            pending.final_under = Some(self.catalog.revision);
        }
        Some(Write { notices, decision, ..write })
    }

    /// What becomes of the booking that `entry` has, and when to look at it again.
    fn maintain(&mut self, entry: &Entry) -> (Verdict, Time) {
        let mut verdict = Verdict { booking: entry.booking().cloned(), ..Verdict::default() };
        let Some(stored) = entry.booking() else {
            return (verdict, NEVER);
        };
        let (reseated, stranded) = self.reseat(entry, stored);
        let retry = stranded
            .as_ref()
            .and(extent(stored.waves.iter().filter(|wave| wave.span.end > self.now)))
            .map_or(NEVER, |live| {
                self.next_vacancy(&stored.spec.queue_name, live.start.max(self.now))
            });
        let risk = Risk::join(stranded, self.risk(entry));
        let ask = (stored.series.is_some() || risk.is_some()).then(|| stored.spec.ask()).flatten();
        let (mut changed, mut wake) = (None, NEVER);

        let report = entry
            .application
            .as_deref()
            .filter(|(of, _)| stored.spec.application.as_deref() == Some(of));
        verdict.application =
            report.map(|(_, status)| Box::new(status.clone())).or(entry.status.application.clone());
        if report.is_some_and(|(_, status)| has_just_ended(status, &entry.status)) {
            let turn = ask
                .as_ref()
                .and_then(ParsedReservation::recurrence)
                .map_or(ALWAYS, |r| r.period_containing(self.now));
            changed = released(stored, turn, self.now);
        } else if let Some(origin) = self.idle_wave(entry) {
            let recurrence = ask.as_ref().and_then(ParsedReservation::recurrence);
            changed = released(
                stored,
                recurrence.map_or(ALWAYS, |r| r.period_containing(origin)),
                self.now,
            );
            verdict.unused = changed.is_some();
        }

        if changed.is_none() && reseated.is_some() {
            (changed, verdict.risk) = (reseated, risk);
            entry.root().inspect(|root| self.risks.assess_by(root, self.now));
        } else if let Some(mut risk) = risk.filter(|_| changed.is_none()) {
            (changed, wake) = self.repair(entry, ask.as_ref(), &mut risk);
            verdict.repaired = changed.is_some();
            let emptied = changed.as_ref().is_some_and(|booking: &Booking| {
                let gone = self.catalog.is_gone(&stored.spec.queue_name);
                booking.waves.iter().all(|wave| wave.span.end <= self.now)
                    && (booking.series.is_none() || gone)
            });
            if emptied {
                let refusal = Refusal::new(RefusalReason::Revoked, risk.cause).after_revocation();
                return (Verdict { refusal: Some(refusal), ..Verdict::default() }, NEVER);
            }
            verdict.risk = (!risk.turns.is_empty()).then_some(risk);
        }

        if let Ok(venue) = self.venue(&stored.spec, &entry.who.namespace) {
            if let Some(ask) = ask.as_ref().filter(|_| stored.series.is_some() && !entry.deleting) {
                let booking = changed.as_ref().unwrap_or(stored);
                changed = self.extend(&venue, ask, booking, entry.holding.as_ref()).or(changed);
                wake = wake.min(next_roll(venue.horizon, self.now));
            }
            if !venue.path.queues().rev().map(|level| &level.name).eq(&stored.queues) {
                changed.get_or_insert_with(|| Booking::clone(stored)).queues = venue.path.names();
            }
        }
        verdict.booking = changed.map(Arc::new).or(verdict.booking);
        (verdict, wake.min(retry))
    }

    /// Judges the spec, unless it is the one that is booked.
    fn admit(&mut self, entry: &Entry, verdict: &mut Verdict) {
        let spec = match &entry.spec {
            _ if verdict.refusal.is_some() => return,
            Ok(spec) => spec,
            Err(problem) => return verdict.refusal = Some(Refusal::invalid(problem)),
        };
        let booking = verdict.booking.clone();
        let judged = match &booking {
            Some(booking) if booking.spec == *spec => return,
            None if entry.deleting => return,
            Some(booking) if booking.spec.whole().books_the_same_as(&spec.whole()) => {
                Ok(Booking { spec: spec.clone(), ..Booking::clone(booking) })
            }
            Some(booking) if Stage::of(booking, self.now).is_over() => {
                let message = "it has already finished, and an edit does not book it again; create another Reservation";
                Err(Refusal::new(RefusalReason::AlreadyFinished, message))
            }
            _ => {
                let judged = self.judge(&entry.who.namespace, spec, entry.holding.as_ref());
                if judged.is_ok() {
                    // It fits where it is now, whatever threatened it before.
                    verdict.risk = None;
                    entry.root().inspect(|root| self.risks.assess_by(root, self.now));
                }
                judged
            }
        };
        match judged {
            Ok(judged) => {
                if booking.is_none_or(|booking| booking.spec.application != spec.application) {
                    verdict.application = None;
                }
                verdict.booking = Some(Arc::new(judged));
            }
            Err(refusal) => {
                verdict.fragmented = refusal.reason == RefusalReason::Fragmented;
                let told = entry.status.answer_to(entry.generation);
                let revoked = told.is_some_and(|told| *told.reason == *"Revoked");
                verdict.refusal = Some(match refusal.reason {
                    RefusalReason::Expired | RefusalReason::InvalidSpec => refusal,
                    _ if revoked => refusal.after_revocation(),
                    _ => refusal,
                });
            }
        }
    }

    fn waits_on(&self, entry: &Entry, verdict: &Verdict) -> Option<(Lane, Interest)> {
        let series = verdict.booking.as_ref().and_then(|booking| booking.series.as_ref());
        let wants_room =
            verdict.risk.is_some() || series.is_some_and(|series| series.skipped_count > 0);
        let refusal =
            verdict.refusal.as_ref().filter(|refusal| refusal.reason != RefusalReason::Expired);
        let (spec, mut interest) = match (refusal, &verdict.booking) {
            (Some(refusal), _) if entry.spec.is_ok() => {
                (entry.spec.as_ref().ok()?, refusal.interest.clone())
            }
            // A series hears of a new horizon this way.
            (_, Some(booking)) if wants_room || series.is_some() => {
                (&booking.spec, Interest::default())
            }
            _ => return None,
        };
        if wants_room {
            interest = Interest { fits: Some(ALWAYS), told: Some(ALWAYS), obstacle: None };
        }
        Some((self.lane(&spec.queue_name), interest))
    }

    fn deletion_time(&self, entry: &Entry, status: &Status) -> Option<Time> {
        let ttl =
            entry.spec.as_ref().ok().filter(|_| !entry.deleting)?.ttl_seconds_after_finished?;
        let path =
            entry.booking().and_then(|booking| self.catalog.tree.path(&booking.spec.queue_name));
        Some(status.completion_time?.0 + path.map_or(0, |path| path.history()).max(ttl.into()))
    }
}

/// An application's end counts once, or it would release every later occurrence of a series too.
fn has_just_ended(application: &ApplicationStatus, stored: &Status) -> bool {
    let known =
        stored.application.as_ref().is_some_and(|known| known.ended && known.id == application.id);
    application.ended && !known
}

/// `booking` without what is left of the occurrence in `turn`. Of a series, only one that has begun.
fn released(booking: &Booking, turn: Span, now: Time) -> Option<Booking> {
    let span = extent(booking.waves_in(turn)).filter(|span| span.end > now)?;
    if booking.series.is_some() && span.start >= now {
        return None;
    }
    let until = |wave: &crate::engine::Allocation| {
        if turn.contains(wave.origin) { now } else { NEVER }
    };
    let waves =
        booking.waves.iter().filter_map(|wave| wave.within(Span::new(ALWAYS.start, until(wave))));
    Some(booking.with_waves(waves.collect()))
}
