//! `laycan replay`: what laycan would have done with the jobs of a log.

mod progress;
mod text;

use std::{path::PathBuf, process::ExitCode};

use progress::Progress;

use crate::{
    api::input::wall_clock::parse_length,
    cli::support::{
        output::{Format, warn},
        time::ZoneArgs,
    },
    engine::Seconds,
    replay::{Cause, LogOptions, Resource, limits, read_log, replay},
};

/// Run a job log through laycan's rules, with no cluster, and compare the waits
///
/// Each job books itself when the log says that it was submitted, for the time that it asked for,
/// and runs for the time that it took.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan replay examples/replay/jobs.sacct
  sacct -aXP --noconvert -S now-30days -o JobID,Submit,Eligible,Start,End,Elapsed,Timelimit,AllocTRES,State | laycan replay - --capacity 64")]
pub(crate) struct Args {
    /// The Standard Workload Format, or the output of sacct --parsable2: a file, plain or gzipped, or - for standard input
    log: PathBuf,

    /// Let every job borrow unbooked room while it waits, and start again if it is stopped
    #[arg(long)]
    restartable: bool,

    /// The machine's CPUs or GPUs [default: the log's MaxProcs, or else the most that its jobs used at once]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::SIZE)))]
    capacity: Option<u32>,

    /// What the jobs compete for [default: gpu if any job has one, or else cpu]
    #[arg(long, value_enum)]
    resource: Option<Resource>,

    /// What to book for a job that has no time limit [default: the time that it took]
    #[arg(long, value_name = "DURATION", value_parser = parse_length)]
    default_duration: Option<Seconds>,

    #[command(flatten)]
    zone: ZoneArgs,

    /// The summary as a table, or the summary and every job
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let options = LogOptions {
        capacity: args.capacity,
        resource: args.resource,
        default_duration: args.default_duration,
        zone: args.zone.zone(),
    };
    let log = read_log(&args.log, &options)?;
    // Before the replay, which may take minutes.
    if let Some(unreadable) = log.left_out.line(Cause::Unreadable) {
        warn(&format!("left out {unreadable}"));
    }
    let mut progress = Progress::new(log.jobs.len());
    let report = replay(&log, args.restartable, |counts| progress.show(counts));
    progress.clear();
    let report = report?;
    args.output.print(&report, || text::summary(&report.summary, args.default_duration))?;
    Ok(ExitCode::SUCCESS)
}
