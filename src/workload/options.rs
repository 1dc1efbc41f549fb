//! What a workload's annotations ask for.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::{kinds::Kind, pointer};

use crate::{
    api::{AtEnd, FieldError, Timestamp, check_label_keys, limits, parse_booked_duration},
    engine::Seconds,
};

/// The keys.
pub(crate) mod annotation {
    pub const DURATION: &str = "laycan.dev/duration";
    pub const START: &str = "laycan.dev/start";
    pub const EARLIEST_START: &str = "laycan.dev/earliest-start";
    pub const DEADLINE: &str = "laycan.dev/deadline";
    pub const PRIORITY: &str = "laycan.dev/priority";
    pub const COLOCATE_BY: &str = "laycan.dev/colocate-by";
    pub const AT_END: &str = "laycan.dev/at-end";
    pub const RESTARTABLE: &str = "laycan.dev/restartable";
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Options {
    /// From the annotation, or else the workload's own time limit.
    pub duration: Option<Seconds>,
    /// The duration is the workload's own time limit.
    pub has_own_time_limit: bool,
    pub start: Option<Timestamp>,
    pub earliest_start: Option<Timestamp>,
    pub deadline: Option<Timestamp>,
    pub priority: Option<i32>,
    pub colocate_by: Option<Vec<String>>,
    pub at_end: Option<AtEnd>,
    pub is_restartable: bool,
}

impl Options {
    pub fn of(
        kind: &Kind,
        object: &Value,
        annotations: &BTreeMap<String, String>,
    ) -> Result<Self, FieldError> {
        let mut options = Self::parse(annotations)?;
        if options.duration.is_none()
            && let Some(limit) = &kind.time_limit
            && let Some(seconds) = object.pointer(limit).and_then(Value::as_u64)
        {
            let text = format!("{seconds}s");
            options.duration = Some(parse_booked_duration(&pointer::field(limit), &text)?);
            options.has_own_time_limit = true;
        }
        Ok(options)
    }

    fn parse(annotations: &BTreeMap<String, String>) -> Result<Self, FieldError> {
        let time = |key| read(annotations, key, TIME, |text| text.parse().ok());
        let duration = annotations.get(annotation::DURATION);
        let duration =
            duration.map(|text| parse_booked_duration(&field(annotation::DURATION), text));
        let options = Self {
            duration: duration.transpose()?,
            has_own_time_limit: false,
            start: time(annotation::START)?,
            earliest_start: time(annotation::EARLIEST_START)?,
            deadline: time(annotation::DEADLINE)?,
            priority: read(annotations, annotation::PRIORITY, "a whole number", |text| {
                text.parse().ok()
            })?,
            colocate_by: annotations
                .get(annotation::COLOCATE_BY)
                .map(|text| labels(text))
                .transpose()?,
            at_end: read(annotations, annotation::AT_END, "Borrow or Stop", |text| match text {
                "Borrow" => Some(AtEnd::Borrow),
                "Stop" => Some(AtEnd::Stop),
                _ => None,
            })?,
            is_restartable: read(annotations, annotation::RESTARTABLE, "true or false", |text| {
                text.parse().ok()
            })?
            .unwrap_or(false),
        };
        options.check_window()?;
        Ok(options)
    }

    fn check_window(&self) -> Result<(), FieldError> {
        if self.start.is_some() && (self.earliest_start.is_some() || self.deadline.is_some()) {
            let problem =
                "is an exact time, so it cannot be combined with an earliest-start or a deadline";
            return Err(FieldError::new(field(annotation::START), problem));
        }
        if self.earliest_start.zip(self.deadline).is_some_and(|(from, until)| until <= from) {
            let problem = "must be after the earliest-start";
            return Err(FieldError::new(field(annotation::DEADLINE), problem));
        }
        Ok(())
    }
}

const TIME: &str = "a time with its offset, like 2027-01-11T08:00:00Z";

/// With commas between them. None at all turns the root's default off.
fn labels(text: &str) -> Result<Vec<String>, FieldError> {
    let keys: Vec<_> =
        text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect();
    if keys.len() > limits::COLOCATION_LABELS {
        let problem = format!("is past the limit of {} labels", limits::COLOCATION_LABELS);
        return Err(FieldError::new(field(annotation::COLOCATE_BY), problem));
    }
    check_label_keys(&field(annotation::COLOCATE_BY), &keys)?;
    Ok(keys)
}

fn read<T>(
    annotations: &BTreeMap<String, String>,
    key: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, FieldError> {
    let Some(text) = annotations.get(key) else { return Ok(None) };
    match parse(text) {
        Some(value) => Ok(Some(value)),
        None => Err(FieldError::quoting(field(key), text, format!("is not {expected}"))),
    }
}

fn field(key: &str) -> String {
    format!("the annotation {key}")
}
