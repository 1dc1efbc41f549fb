//! The records of usage, against a count of its own: no second twice, and little lost.
//!
//! Only GPUs are counted. A leader may see a change late, and its clock may be off, so the count has
//! a least and a most.

use std::{collections::BTreeMap, ops::Range};

use serde_json::Value;

use super::{
    history::{Clocks, Pod, Reservation},
    stored::{Time, has_finished, items, text, time, timestamp},
    workload::GPU,
};

/// How late a leader may see a change, while things fail.
const LONGEST_LAG: Time = 240;
/// The same, once all is calm.
const CALM_LAG: Time = 3;

#[derive(Default)]
pub struct Usage {
    /// By UID.
    bookings: BTreeMap<String, BookingHistory>,
    pods: BTreeMap<String, PodLife>,
    /// By name.
    records: BTreeMap<String, Value>,
}

/// So many, for a time.
type Gpus = (Range<Time>, i64);

struct BookingHistory {
    namespace: String,
    /// When each revision was stored at the latest, and its GPUs.
    revisions: Vec<(Time, Vec<Gpus>)>,
    was_ever_unreadable: bool,
}

struct PodLife {
    namespace: String,
    gpus: i64,
    bound: Clocks,
    gone: Option<Clocks>,
}

/// GPU-seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Recorded {
    pub booked: i64,
    pub used: i64,
    pub borrowed: i64,
}

impl Usage {
    /// `booking` is `None` once it is deleted.
    pub fn observe_booking(
        &mut self,
        object: &Value,
        booking: Option<&Reservation>,
        clocks: &Clocks,
    ) {
        let metadata = &object["metadata"];
        let history =
            self.bookings.entry(text(&metadata["uid"]).into()).or_insert(BookingHistory {
                namespace: text(&metadata["namespace"]).into(),
                revisions: vec![(Time::MIN, Vec::new())],
                was_ever_unreadable: false,
            });
        let waves = booking.into_iter().flat_map(|booking| &booking.waves);
        let waves: Vec<_> = waves
            .map(|wave| (wave.start..wave.end, wave.count * wave.pod.get(GPU).unwrap_or(&0)))
            .collect();
        history.was_ever_unreadable |= booking.is_some_and(|booking| booking.is_unreadable);
        if history.revisions.last().unwrap().1 != waves {
            history.revisions.push((*clocks.end(), waves));
        }
    }

    pub fn observe_pod(&mut self, object: &Value, deleted: bool, clocks: &Clocks) {
        let (metadata, pod) = (&object["metadata"], Pod::read(object));
        if pod.node.is_none() || metadata["annotations"]["laycan.dev/released"].is_null() {
            return;
        }
        let life = self.pods.entry(text(&metadata["uid"]).into()).or_insert(PodLife {
            namespace: text(&metadata["namespace"]).into(),
            gpus: pod.requests.get(GPU).copied().unwrap_or(0),
            bound: clocks.clone(),
            gone: None,
        });
        if deleted || has_finished(object) {
            life.gone.get_or_insert(clocks.clone());
        }
    }

    /// Fails if a new record has more than there can have been, or if in a calm it has too little.
    pub fn observe_record(
        &mut self,
        record: &Value,
        deleted: bool,
        calm_since: Option<Time>,
    ) -> Result<(), String> {
        let name = text(&record["metadata"]["name"]);
        if deleted {
            self.records.remove(name);
            return Ok(());
        }
        self.records.insert(name.into(), record.clone());
        let span = span_of(record);
        let is_calm = calm_since.is_some_and(|since| since + 60 <= span.start);
        for namespace in super::workload::NAMESPACES {
            let recorded = recorded_in(record, namespace);
            let own = self.bookings.values().filter(|it| it.namespace == namespace);
            let most_booked: i64 =
                own.map(|it| span.clone().map(|second| it.most_at(second)).sum::<i64>()).sum();
            let own = self.pods.values().filter(|pod| pod.namespace == namespace);
            let lag = if is_calm { CALM_LAG } else { LONGEST_LAG };
            let most_held: i64 = own.clone().map(|pod| pod.most_within(&span, lag)).sum();
            let least_held: i64 =
                if is_calm { own.map(|pod| pod.least_within(&span)).sum() } else { 0 };
            if recorded.booked > most_booked
                || !(least_held..=most_held).contains(&(recorded.used + recorded.borrowed))
            {
                return Err(format!(
                    "{name} has {recorded:?} for {namespace}, which booked at most {most_booked} and held {least_held} to {most_held}"
                ));
            }
        }
        Ok(())
    }

    /// What the records that count have for a namespace.
    pub fn recorded(&self, namespace: &str) -> Recorded {
        let mut all: Vec<_> = self.records.values().collect();
        all.sort_by_key(|record| -(span_of(record).end - span_of(record).start));
        let (mut counted, mut sum) = (Vec::<Range<Time>>::new(), Recorded::default());
        for record in all {
            let (span, own) = (span_of(record), recorded_in(record, namespace));
            if counted.iter().all(|other| overlap(other, &span) == 0) {
                counted.push(span);
                sum = Recorded {
                    booked: sum.booked + own.booked,
                    used: sum.used + own.used,
                    borrowed: sum.borrowed + own.borrowed,
                };
            }
        }
        sum
    }

    /// Booked time before `until` that every leader must have seen, and that is not recorded.
    pub fn unrecorded(&self, until: Time) -> Option<String> {
        super::workload::NAMESPACES.into_iter().find_map(|namespace| {
            let own = self
                .bookings
                .values()
                .filter(|it| it.namespace == namespace && !it.was_ever_unreadable);
            let least: i64 = own.map(|it| it.least_before(until)).sum();
            let recorded = self.recorded(namespace).booked;
            (recorded < least).then(|| {
                format!(
                    "{namespace} booked at least {least} by {}, and {recorded} is recorded",
                    timestamp(until)
                )
            })
        })
    }
}

impl BookingHistory {
    fn most_at(&self, second: Time) -> i64 {
        self.revisions.iter().map(|(_, waves)| level(waves, second)).max().unwrap()
    }

    /// What it had in every revision from well before each second on.
    fn least_before(&self, until: Time) -> i64 {
        let Some(first) = self.revisions.last().unwrap().1.iter().map(|(span, _)| span.start).min()
        else {
            return 0;
        };
        let least_at = |second: Time| {
            let current =
                self.revisions.partition_point(|(stored, _)| *stored <= second - LONGEST_LAG) - 1;
            self.revisions[current..].iter().map(|(_, waves)| level(waves, second)).min().unwrap()
        };
        (first..until).map(least_at).sum()
    }
}

impl PodLife {
    fn most_within(&self, span: &Range<Time>, lag: Time) -> i64 {
        let gone = self.gone.as_ref().map_or(span.end, |gone| gone.end() + lag);
        self.gpus * overlap(span, &(self.bound.start() - 1..gone))
    }

    fn least_within(&self, span: &Range<Time>) -> i64 {
        let gone = self.gone.as_ref().map_or(span.end, |gone| gone.start() - 1);
        self.gpus * overlap(span, &(self.bound.end() + CALM_LAG..gone))
    }
}

fn level(waves: &[Gpus], second: Time) -> i64 {
    waves.iter().filter(|(span, _)| span.contains(&second)).map(|(_, gpus)| gpus).sum()
}

fn overlap(a: &Range<Time>, b: &Range<Time>) -> Time {
    (a.end.min(b.end) - a.start.max(b.start)).max(0)
}

fn span_of(record: &Value) -> Range<Time> {
    time(&record["spec"]["start"])..time(&record["spec"]["end"])
}

fn recorded_in(record: &Value, namespace: &str) -> Recorded {
    let Some(position) = items(&record["spec"]["resources"]).position(|it| it == GPU) else {
        return Recorded::default();
    };
    let sum = |field: &str| {
        let rows = items(&record["spec"]["rows"]).filter(|row| row["namespace"] == namespace);
        rows.filter_map(|row| {
            Some(row[field].as_str()?.split(' ').nth(position)?.parse::<i64>().unwrap())
        })
        .sum()
    };
    Recorded { booked: sum("booked"), used: sum("used"), borrowed: sum("borrowed") }
}
