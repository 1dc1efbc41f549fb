//! `laycan usage`: who booked, used and borrowed what.

mod rows;

use std::process::ExitCode;

use anyhow::{Context, ensure};
use jiff::civil::Date;
use rows::Dimension;

use crate::{
    api::{Timestamp, input::wall_clock::WallClock},
    cli::support::{
        calendar_args::CalendarArgs,
        connect::warn_unreadable,
        output::{self, Format, warn},
        time::ZoneArgs,
    },
    client::read_usage,
    engine::{Period, Span},
};

/// Show who booked, used and borrowed what, in hours
///
/// An hour is of one device, one core or one GiB. "Used" is the part of a booking that pods held on
/// nodes, whatever load they put on it. If you may not list UsageRecords, it shows your namespace.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan usage
  laycan usage --month 2026-12 --by queue -r nvidia.com/gpu
  laycan usage --from -7d -o csv > week.csv")]
pub(crate) struct Args {
    /// From then: -7d, today, 2027-01-09 or RFC 3339 [default: the start of this month]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    from: Option<String>,
    /// Until then [default: now]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, requires = "from")]
    until: Option<String>,
    /// One calendar month, like 2026-12
    #[arg(long, value_name = "MONTH", value_parser = parse_month, conflicts_with = "from")]
    month: Option<Date>,
    /// What to tell apart
    #[arg(
        long,
        value_enum,
        value_name = "WHAT",
        value_delimiter = ',',
        default_value = "queue,namespace,user"
    )]
    by: Vec<Dimension>,
    /// Show only these resources
    #[arg(short, long, value_name = "NAME", value_delimiter = ',')]
    resource: Vec<String>,
    /// A table, or its data
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
    #[command(flatten)]
    zone: ZoneArgs,
    #[command(flatten)]
    calendar: CalendarArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, Default)]
enum Output {
    #[default]
    Table,
    Csv,
    Json,
    Yaml,
}

fn parse_month(text: &str) -> Result<Date, &'static str> {
    format!("{text}-01").parse().map_err(|_| "expected a month like 2026-12")
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let clock = args.zone.clock();
    let span = span(&args, &clock)?;
    let config = args.calendar.kube.config().await?;
    let own_only = args.calendar.kube.namespace.is_some();
    let (mut report, namespace) =
        read_usage(config, args.calendar.operator(), span, own_only, warn_unreadable).await?;
    report.rows.retain(|row| args.resource.is_empty() || args.resource.contains(&row.resource));
    report.rows = rows::summed(report.rows, &args.by);
    if report.estimated {
        warn(
            "a merged record lies across the start or the end of that time, and its share is estimated",
        );
    }
    let table = || {
        let whose =
            namespace.as_ref().map(|it| format!(", in namespace {it} only")).unwrap_or_default();
        format!(
            "{} to {}{whose}\n\n{}",
            clock.show(span.start),
            clock.show(span.end),
            rows::table(&report.rows, &args.by)
        )
    };
    match args.output {
        Output::Table => Format::Table.print(&report, table)?,
        Output::Json => Format::Json.print(&report, table)?,
        Output::Yaml => Format::Yaml.print(&report, table)?,
        Output::Csv => output::print(&rows::csv(&report.rows, &args.by)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn span(args: &Args, clock: &WallClock) -> anyhow::Result<Span> {
    let zone = args.zone.zone();
    if let Some(month) = args.month {
        return Ok(
            Period::Month.containing(month.to_zoned(zone.clone())?.timestamp().as_second(), &zone)
        );
    }
    let time = |flag: &str, text: &Option<String>| {
        text.as_ref()
            .map(|text| clock.parse(text).with_context(|| format!("{flag} {text:?}")))
            .transpose()
    };
    let from = time("--from", &args.from)?
        .unwrap_or(Timestamp(Period::Month.containing(clock.now, &zone).start));
    let until = time("--until", &args.until)?.unwrap_or(Timestamp(clock.now));
    ensure!(
        from < until,
        "--from, {}, must be before --until, {}",
        clock.show(from.0),
        clock.show(until.0)
    );
    Ok(Span::new(from.0, until.0))
}
