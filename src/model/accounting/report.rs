//! What the records say of one span of time, in hours.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::record::{Consumer, Record, Totals};
use crate::{
    api::Timestamp,
    engine::{Hours, Name, Rounding, Span},
};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub from: Timestamp,
    pub until: Timestamp,
    /// A record lies across `from` or `until`, and is taken to be spread evenly over its time.
    pub estimated: bool,
    pub rows: Vec<ReportRow>,
}

/// In hours of a core, a GiB or a device. What the rows are not told apart by is `None`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReportRow {
    pub queue: Option<String>,
    pub namespace: Option<String>,
    pub user: Option<String>,
    pub resource: String,
    pub booked_hours: f64,
    pub used_hours: f64,
    pub borrowed_hours: f64,
}

impl Report {
    /// With a row for each queue, namespace, user and resource. `records` must not overlap.
    pub fn of(records: &[&Record], span: Span, namespace: Option<&Name>) -> Self {
        let (mut sums, mut estimated) = (BTreeMap::<&Consumer, Totals>::new(), false);
        for record in records.iter().filter(|record| record.span.overlaps(span)) {
            let rows: Vec<_> = match namespace {
                Some(namespace) => record.rows_of(namespace).collect(),
                None => record.rows().iter().collect(),
            };
            estimated |= !rows.is_empty() && record.span.intersection(span) != record.span;
            for (consumer, totals) in rows {
                let sum = sums.entry(consumer).or_default();
                totals
                    .iter()
                    .for_each(|(resource, spent)| sum.add(resource, record.within(span, spent)));
            }
        }
        let rows = sums.iter().flat_map(|(consumer, totals)| {
            totals.iter().map(|(resource, spent)| {
                // Far finer than is shown, so that rows can be added up.
                let hours = |seconds: i128| {
                    Hours::of(resource, seconds.saturating_mul(1000), Rounding::Down).0 as f64 / 1e6
                };
                ReportRow {
                    queue: consumer.queues().next_back().map(Into::into),
                    namespace: Some(consumer.namespace.to_string()),
                    user: Some(consumer.user.to_string()),
                    resource: resource.to_string(),
                    booked_hours: hours(spent.booked),
                    used_hours: hours(spent.used),
                    borrowed_hours: hours(spent.borrowed),
                }
            })
        });
        Self {
            from: Timestamp(span.start),
            until: Timestamp(span.end),
            estimated,
            rows: rows.collect(),
        }
    }
}
