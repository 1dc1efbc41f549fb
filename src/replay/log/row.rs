//! What a reader makes of each row of a log: a job that ran, or a cause to leave the row out.

use std::{collections::BTreeMap, fmt};

use serde::{Serialize, Serializer};

use crate::engine::{Seconds, Time};

/// All that a reader found.
#[derive(Default)]
pub(super) struct Rows {
    pub jobs: Vec<Row>,
    pub left_out: LeftOut,
    /// The machine's CPUs, if the log says.
    pub max_procs: Option<u32>,
}

impl Rows {
    pub fn add(&mut self, line: usize, row: Result<Row, Skip>) {
        match row {
            Ok(row) => self.jobs.push(row),
            Err(skip) => self.left_out.add(line, skip),
        }
    }
}

pub(super) struct Row {
    pub line: usize,
    pub id: JobId,
    pub submit: Time,
    pub wait: Option<Seconds>,
    /// At least a second.
    pub run: Seconds,
    pub time_asked: Option<Seconds>,
    pub cpus: u32,
    pub gpus: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub(crate) enum JobId {
    Swf(u64),
    Slurm(SlurmId),
}

/// Such as `12`, `12_3` (a task of an array) or `12+3` (a part of a heterogeneous job).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SlurmId {
    pub job: u64,
    pub part: Option<(char, u64)>,
}

impl Serialize for SlurmId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.part {
            Some((sign, part)) => serializer.collect_str(&format_args!("{}{sign}{part}", self.job)),
            None => serializer.collect_str(&self.job),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Cause {
    PartOfAJob,
    Repeated,
    NeverRan,
    NotEnded,
    NoCpus,
    NoGpus,
    LargerThanMachine,
    AsksTooLong,
    Unreadable,
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::PartOfAJob => "a step or part of a job",
            Self::Repeated => "a job that is in the log already",
            Self::NeverRan => "did not run for a second",
            Self::NotEnded => "had not ended",
            Self::NoCpus => "has no CPUs",
            Self::NoGpus => "has no GPUs",
            Self::LargerThanMachine => "larger than the machine",
            Self::AsksTooLong => "longer than 365 days",
            Self::Unreadable => "cannot be read",
        })
    }
}

/// Why one row is left out.
pub(super) struct Skip {
    pub cause: Cause,
    pub problem: Option<String>,
}

impl Skip {
    pub const fn unreadable(problem: String) -> Self {
        Self { cause: Cause::Unreadable, problem: Some(problem) }
    }

    pub fn bad_value(field: &str, value: &str, expected: impl fmt::Display) -> Self {
        let shown: String = value.chars().take(40).collect();
        Self::unreadable(format!("{field} ({shown:?}) is not {expected}"))
    }
}

impl From<Cause> for Skip {
    fn from(cause: Cause) -> Self {
        Self { cause, problem: None }
    }
}

/// The rows that are not replayed, by cause.
#[derive(Clone, Default, Serialize)]
pub(crate) struct LeftOut(BTreeMap<Cause, LeftOutRows>);

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct LeftOutRows {
    rows: usize,
    first_line: usize,
    /// With that line.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

impl LeftOut {
    pub(super) fn add(&mut self, line: usize, Skip { cause, problem }: Skip) {
        let found = self.0.entry(cause);
        let found = found.or_insert(LeftOutRows { rows: 0, first_line: line, problem });
        found.rows += 1;
        found.first_line = found.first_line.min(line);
    }

    /// One for each cause.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.keys().filter_map(|cause| self.line(*cause))
    }

    pub fn line(&self, cause: Cause) -> Option<String> {
        let LeftOutRows { rows, first_line, problem } = self.0.get(&cause)?;
        let problem = problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
        Some(match rows {
            1 => format!("1 row: {cause} (line {first_line}{problem})"),
            _ => format!("{rows} rows: {cause} (first on line {first_line}{problem})"),
        })
    }
}
