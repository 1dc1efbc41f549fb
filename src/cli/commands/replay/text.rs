//! The summary of a replay, for people.

use crate::{
    cli::support::output::{paragraph, table},
    engine::{HOUR, MINUTE, Seconds, format_duration},
    replay::{CapacitySource, Figures, Resource, Summary},
};

const FIGURES: [&str; 6] =
    ["Mean wait", "Median wait", "99th percentile", "Longest wait", "Slowdown", "Utilisation"];

pub(super) fn summary(summary: &Summary, default_duration: Option<Seconds>) -> String {
    let sections = [
        paragraph(&heading(summary), 0),
        comparison(summary),
        checks(summary),
        notes(summary, default_duration).iter().map(|note| paragraph(note, 0)).collect(),
        left_out(summary),
    ];
    let sections: Vec<_> = sections.into_iter().filter(|section| !section.is_empty()).collect();
    sections.join("\n")
}

fn heading(summary: &Summary) -> String {
    let machine = summary.machine;
    let unit = match machine.resource {
        Resource::Cpu => "CPU",
        Resource::Gpu => "GPU",
    };
    let source = match machine.capacity_from {
        CapacitySource::Flag => "",
        CapacitySource::Header => ", the log's MaxProcs",
        CapacitySource::PeakUse => ", the most that the log used at once (--capacity sets another)",
    };
    let jobs = counted(summary.jobs, if summary.restartable { "restartable job" } else { "job" });
    format!("{jobs} on {}{source}", counted(machine.capacity as usize, unit))
}

fn comparison(summary: &Summary) -> String {
    let logged = summary.log.as_ref().map_or_else(|| FIGURES.map(|_| "-".into()), column);
    let rows = FIGURES.into_iter().zip(column(&summary.replayed)).zip(logged);
    table(["", "LAYCAN", "THE LOG"], rows.map(|((name, ours), logged)| [name.into(), ours, logged]))
}

/// In the order of [`FIGURES`].
fn column(figures: &Figures) -> [String; 6] {
    [
        duration(figures.mean_wait.round() as Seconds),
        duration(figures.median_wait),
        duration(figures.p99_wait),
        duration(figures.longest_wait),
        format!("{:.1}", figures.slowdown),
        percent(figures.utilisation),
    ]
}

fn checks(summary: &Summary) -> String {
    let Summary { promises_kept, jobs, seconds_overcommitted, stops, .. } = summary;
    let lost = percent(summary.lost_work);
    format!(
        "Promises kept: {promises_kept} of {jobs}\n\
         Seconds overcommitted: {seconds_overcommitted}\n\
         Stops: {stops}, which lost work equal to {lost} of the log's\n"
    )
}

fn notes(summary: &Summary, default_duration: Option<Seconds>) -> Vec<String> {
    let without_limit = match default_duration {
        Some(duration) => format!("had no time limit, and booked {}", format_duration(duration)),
        None => "had no time limit, and booked the time taken, which nobody knows ahead; \
                 --default-duration sets another"
            .into(),
    };
    let notes = [
        (summary.cut_at_time_limit, "ran past the time limit in the log, and stopped at it here"),
        (summary.without_time_limit, &without_limit),
        (
            summary.without_logged_wait,
            "had no wait in the log, and counted only in laycan's column",
        ),
        (summary.waitlisted, "got a promise only later, as a whole year ahead was booked"),
    ];
    let notes = notes.into_iter().filter(|(count, _)| *count > 0);
    notes.map(|(count, what)| format!("{} {what}.", counted(count, "job"))).collect()
}

fn left_out(summary: &Summary) -> String {
    let lines: String = summary.left_out.lines().map(|line| paragraph(&line, 2)).collect();
    if lines.is_empty() { lines } else { format!("Left out:\n{lines}") }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// From an hour on, to the nearest minute.
fn duration(seconds: Seconds) -> String {
    let step = if seconds < HOUR { 1 } else { MINUTE };
    format_duration((seconds + step / 2) / step * step)
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}
