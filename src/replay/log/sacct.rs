//! What Slurm's `sacct --parsable2` or `--parsable` prints: a header row, and fields between `|`.

use std::collections::HashMap;

use anyhow::{Context, ensure};
use jiff::tz::TimeZone;
use strum::{EnumString, IntoStaticStr};

use super::{
    row::{Cause, JobId, Row, Rows, Skip},
    slurm_values::{self as values, Tres},
};
use crate::engine::{MINUTE, Seconds, Time};

const SEPARATOR: char = '|';
/// sacct has about 130.
const MAX_COLUMNS: usize = 1000;
/// Users write these, and sacct does not escape a `|` in them.
const FREE_TEXT: [&str; 8] = [
    "JobName",
    "Constraints",
    "SubmitLine",
    "Comment",
    "AdminComment",
    "SystemComment",
    "Extra",
    "WorkDir",
];
const UNFINISHED_STATES: [&str; 2] = ["RUNNING", "SUSPENDED"];

/// The columns that are read.
#[derive(Clone, Copy, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(ascii_case_insensitive)]
enum Column {
    #[strum(serialize = "JobID")]
    JobId,
    #[strum(serialize = "JobIDRaw")]
    JobIdRaw,
    Submit,
    Eligible,
    Start,
    End,
    Elapsed,
    ElapsedRaw,
    Timelimit,
    TimelimitRaw,
    #[strum(serialize = "AllocTRES")]
    AllocTres,
    #[strum(serialize = "ReqTRES")]
    ReqTres,
    #[strum(serialize = "AllocCPUS")]
    AllocCpus,
    #[strum(serialize = "NCPUS")]
    Ncpus,
    #[strum(serialize = "ReqCPUS")]
    ReqCpus,
    /// Only to refuse it.
    #[strum(serialize = "AllocGRES", serialize = "ReqGRES")]
    Gres,
    State,
}

pub(super) fn is_header(line: &str) -> bool {
    let is_id = |name: &str| matches!(name.trim().parse(), Ok(Column::JobId | Column::JobIdRaw));
    line.contains(SEPARATOR) && line.split(SEPARATOR).any(is_id)
}

pub(super) fn read<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
    zone: &TimeZone,
) -> anyhow::Result<Rows> {
    let mut rows = Rows::default();
    let mut header = None::<Header>;
    for (line, text) in lines {
        let row = match &header {
            Some(header) => header.row(line, text, zone),
            None => Err(Skip::unreadable("it is above the header row".into())),
        };
        // Exports that were joined have a header each.
        if row.is_err() && is_header(text) && !text.starts_with(|first: char| first.is_numeric()) {
            header = Some(Header::parse(text).with_context(|| format!("line {line}"))?);
        } else {
            rows.add(line, row);
        }
    }
    Ok(rows)
}

struct Header {
    width: usize,
    positions: HashMap<Column, usize>,
    free_text: Vec<usize>,
}

impl Header {
    fn parse(text: &str) -> anyhow::Result<Self> {
        let width = text.split(SEPARATOR).count();
        ensure!(width <= MAX_COLUMNS, "the header has more than {MAX_COLUMNS} columns");
        let mut header = Self { width, positions: HashMap::new(), free_text: Vec::new() };
        for (position, name) in text.split(SEPARATOR).map(str::trim).enumerate() {
            if let Ok(column) = name.parse() {
                header.positions.insert(column, position);
            } else if FREE_TEXT.iter().any(|free| free.eq_ignore_ascii_case(name)) {
                header.free_text.push(position);
            }
        }
        header.check()?;
        Ok(header)
    }

    fn check(&self) -> anyhow::Result<()> {
        use Column::*;
        let has_any = |columns: &[Column]| columns.iter().any(|it| self.positions.contains_key(it));
        let needs = [
            (has_any(&[Submit, Eligible]), "Submit"),
            (has_any(&[Elapsed, ElapsedRaw]) || (has_any(&[Start]) && has_any(&[End])), "Elapsed"),
            (has_any(&[AllocTres, ReqTres, AllocCpus, Ncpus, ReqCpus]), "AllocTRES"),
        ];
        ensure!(
            !has_any(&[Gres]) || has_any(&[AllocTres, ReqTres]),
            "GPUs are read from AllocTRES, and not from AllocGRES; add it to sacct's --format"
        );
        let missing: Vec<_> = needs.iter().filter(|(has, _)| !has).map(|(_, name)| *name).collect();
        ensure!(
            missing.is_empty(),
            "the header lacks {}; add to sacct's --format",
            missing.join(", ")
        );
        Ok(())
    }

    fn row(&self, line: usize, text: &str, zone: &TimeZone) -> Result<Row, Skip> {
        let count = text.split(SEPARATOR).count();
        let wrong_count = || {
            Skip::unreadable(format!("the header has {} fields, and this has {count}", self.width))
        };
        if count < self.width || count > self.width + MAX_COLUMNS {
            return Err(wrong_count());
        }
        let texts: Vec<_> = text.split(SEPARATOR).map(str::trim).collect();
        let fields = |surplus_at| Fields { header: self, texts: &texts, surplus_at, zone };
        if count == self.width {
            return fields(0).row(line);
        }
        // The `|` is in whichever free text leaves the other fields readable.
        let mut readings = self.free_text.iter().map(|position| fields(*position).row(line));
        let is_readable =
            |row: &Result<Row, Skip>| !matches!(row, Err(Skip { cause: Cause::Unreadable, .. }));
        readings.find(is_readable).unwrap_or_else(|| Err(wrong_count()))
    }
}

struct Fields<'a> {
    header: &'a Header,
    texts: &'a [&'a str],
    /// The column that any fields beyond the header's number belong to.
    surplus_at: usize,
    zone: &'a TimeZone,
}

impl Fields<'_> {
    fn row(&self, line: usize) -> Result<Row, Skip> {
        let id = self.id()?;
        let (start, end) = (self.time(Column::Start)?, self.time(Column::End)?);
        // Until it is eligible, a job waits for its user or another job, and not for room.
        let submit = self.time(Column::Eligible)?.or(self.time(Column::Submit)?);
        let elapsed = self.seconds(Column::ElapsedRaw, 1, Column::Elapsed)?;
        let time_asked = self.seconds(Column::TimelimitRaw, MINUTE, Column::Timelimit)?;
        let (cpus, gpus) = self.size()?;

        let is_missing = |column, time: Option<Time>| self.text(column).is_some() && time.is_none();
        if is_missing(Column::Start, start) {
            return Err(Cause::NeverRan.into());
        }
        let state = self.text(Column::State).unwrap_or_default();
        let is_unfinished = UNFINISHED_STATES.iter().any(|it| it.eq_ignore_ascii_case(state));
        let run = elapsed.or_else(|| Some(end? - start?)).filter(|run| *run > 0);
        if is_unfinished || (is_missing(Column::End, end) && (start.is_some() || run.is_some())) {
            return Err(Cause::NotEnded.into());
        }
        let run = run.ok_or(Cause::NeverRan)?;
        let submit = submit.ok_or_else(|| Skip::unreadable("its Submit is unknown".into()))?;
        let start = start.or(end.map(|end| end - run));
        let wait = start.map(|start| (start - submit).max(0));
        let time_asked = time_asked.filter(|time| *time > 0);
        Ok(Row { line, id, submit, wait, run, time_asked, cpus, gpus })
    }

    fn id(&self) -> Result<JobId, Skip> {
        let column =
            if self.text(Column::JobId).is_some() { Column::JobId } else { Column::JobIdRaw };
        let text = self.text(column).unwrap_or_default();
        let is_id = |part: &str| values::id(part).is_some();
        if text.split_once('.').is_some_and(|(job, _)| is_id(job)) {
            return Err(Cause::PartOfAJob.into());
        }
        // The tasks of an array that have not started share a row, such as `12_[3-9]`.
        if text.split_once("_[").is_some_and(|(job, _)| is_id(job)) {
            return Err(Cause::NeverRan.into());
        }
        let id = values::id(text).ok_or_else(|| Skip::bad_value(column.into(), text, "a job's id"));
        Ok(JobId::Slurm(id?))
    }

    /// CPUs and GPUs.
    fn size(&self) -> Result<(u32, u32), Skip> {
        let tres = |column| self.value(column, "a list like cpu=8,gres/gpu=1", values::tres);
        let count = |column| self.value(column, "a number of CPUs", values::count);
        let allocated = tres(Column::AllocTres)?;
        let Tres { cpus: listed, gpus } = allocated.or(tres(Column::ReqTres)?).unwrap_or_default();
        let cpus = match allocated.and_then(|allocated| allocated.cpus) {
            Some(cpus) => Some(cpus),
            None => count(Column::AllocCpus)?.or(count(Column::Ncpus)?).or(listed),
        };
        Ok((cpus.or(count(Column::ReqCpus)?).unwrap_or(0), gpus))
    }

    fn time(&self, column: Column) -> Result<Option<Time>, Skip> {
        let expected = "a time like 2027-01-04T08:00:00 or Unix seconds, from 1970 to 2242";
        self.value(column, expected, |text| values::time(text, self.zone))
    }

    /// From `raw`, which is a number of `unit`, or else from `formatted`.
    fn seconds(
        &self,
        raw: Column,
        unit: Seconds,
        formatted: Column,
    ) -> Result<Option<Seconds>, Skip> {
        let raw = self.value(raw, "a whole number", |text| values::times(text, unit))?;
        Ok(raw.or(self.value(formatted, "a duration like 1-02:30:00", values::duration)?))
    }

    /// `None` if there is no such column, or Slurm has no value for it.
    fn value<T>(
        &self,
        column: Column,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Skip> {
        match self.text(column) {
            Some(text) if !values::is_absent(text) => {
                parse(text).map(Some).ok_or_else(|| Skip::bad_value(column.into(), text, expected))
            }
            _ => Ok(None),
        }
    }

    fn text(&self, column: Column) -> Option<&str> {
        let position = *self.header.positions.get(&column)?;
        let surplus = self.texts.len() - self.header.width;
        let shift = if position > self.surplus_at { surplus } else { 0 };
        self.texts.get(position + shift).copied()
    }
}
