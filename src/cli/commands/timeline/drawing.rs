//! The calendar as lines of text: a row for each queue and booking, a column for each stride.

use std::collections::BTreeMap;

use crate::{
    api::{Quantities, input::wall_clock::WallClock},
    cli::support::{
        output::{self, Tone, amount, paragraph, printable},
        summary::peaks,
    },
    engine::{Amount, DAY, HOUR, MINUTE, Name, Seconds, Span, Time, format_duration},
    planner::{Levels, QueueLoad, ReservationSummary, ResourceLoad},
};

/// What one column may stand for.
const STRIDES: [Seconds; 17] = [
    1,
    10,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    2 * HOUR,
    3 * HOUR,
    4 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    7 * DAY,
    28 * DAY,
];
const FILLS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BORROWED: &str = "BORROWED";
const FEWEST_COLUMNS: usize = 16;
const LONGEST_LABEL: usize = 36;

pub(super) struct Row<'a> {
    label: String,
    figure: String,
    /// Empty but for a queue that has borrowers now.
    borrowed: String,
    subject: Subject<'a>,
}

enum Subject<'a> {
    Queue(&'a ResourceLoad),
    Booking(&'a ReservationSummary),
}

/// Each queue, then its bookings; last, the bookings of queues that are not drawn.
pub(super) fn rows<'a>(
    loads: &'a [(String, QueueLoad)],
    listings: &'a [ReservationSummary],
    borrowed: &BTreeMap<&str, &Quantities>,
    chosen: Option<&'a str>,
) -> Vec<Row<'a>> {
    let mut booked = BTreeMap::<_, Vec<_>>::new();
    for listing in listings.iter().filter(|listing| !listing.waves.is_empty()) {
        booked.entry(&*listing.queue).or_default().push(listing);
    }
    let booking = |listing: &'a ReservationSummary, indent: usize, resource: &str| {
        let most = peaks(&listing.waves).get(&Name::from(resource)).copied();
        Row {
            label: format!("{:indent$}{}/{}", "", listing.namespace, listing.name),
            figure: most.filter(|n| *n > 0).map_or("-".into(), |n| amount(resource, n)),
            borrowed: String::new(),
            subject: Subject::Booking(listing),
        }
    };
    let (mut rows, mut resource) = (Vec::new(), chosen.unwrap_or_default());
    for (lead, load) in loads {
        if lead.is_empty() {
            let usual = load.headline.first().map_or("", String::as_str);
            resource = chosen.unwrap_or(usual);
        }
        if let Some(levels) = load.resources.get(resource) {
            let (booked, bookable) = peak(levels);
            let unit = if lead.is_empty() { format!(" ({resource})") } else { String::new() };
            rows.push(Row {
                label: format!("{lead}{}{unit}", load.queue),
                figure: format!("{}/{}", amount(resource, booked), amount(resource, bookable)),
                borrowed: borrowed
                    .get(&*load.queue)
                    .and_then(|it| it.get(resource))
                    .map(|it| it.0.clone())
                    .unwrap_or_default(),
                subject: Subject::Queue(levels),
            });
        }
        let own = booked.remove(&*load.queue).into_iter().flatten();
        rows.extend(own.map(|listing| booking(listing, lead.chars().count() + 2, resource)));
    }
    rows.extend((booked.into_values().flatten()).map(|listing| booking(listing, 0, resource)));
    rows
}

/// Each span in which what may be booked stays the same, with that amount.
fn stretches(load: &ResourceLoad) -> impl Iterator<Item = (Span, Amount)> {
    let ends = load.bookable.iter().skip(1).map(|(at, _)| *at).chain([Time::MAX]);
    load.bookable.iter().zip(ends).map(|((start, limit), end)| (Span::new(*start, end), *limit))
}

/// What is booked and what may be: at the worst overload if there is one, and otherwise the most of each.
fn peak(load: &ResourceLoad) -> (Amount, Amount) {
    let worst = stretches(load)
        .map(|(span, limit)| (range(&load.booked, Some(span)).1, limit))
        .filter(|(booked, limit)| booked > limit)
        .max_by_key(|(booked, limit)| booked - limit);
    worst.unwrap_or_else(|| (range(&load.booked, None).1, range(&load.bookable, None).1))
}

/// The lowest and the highest level, within `span` or ever.
fn range(levels: &Levels, span: Option<Span>) -> (Amount, Amount) {
    let within = span.map_or(&levels[..], |span| {
        let first = levels.partition_point(|(at, _)| *at <= span.start);
        let end = levels.partition_point(|(at, _)| *at < span.end);
        levels.get(first.saturating_sub(1)..end).unwrap_or_default()
    });
    let amounts = || within.iter().map(|(_, amount)| *amount);
    (amounts().min().unwrap_or(0), amounts().max().unwrap_or(0))
}

pub(super) fn draw(rows: &[Row<'_>], span: Span, clock: &WallClock) -> String {
    if rows.is_empty() {
        return "Nothing to show.\n".into();
    }
    let width = usize::from(output::width().unwrap_or(100));
    let widest = |of: fn(&Row<'_>) -> usize| rows.iter().map(of).max().unwrap_or(0);
    let labels = widest(|row| row.label.chars().count()).min(LONGEST_LABEL.min(width / 3));
    let figures = widest(|row| row.figure.len()).max("PEAK".len());
    let has_borrowers = rows.iter().any(|row| !row.borrowed.is_empty());
    let borrowed =
        if has_borrowers { widest(|row| row.borrowed.len()).max(BORROWED.len()) + 2 } else { 0 };
    let room = width.saturating_sub(labels + figures + borrowed + 4).max(FEWEST_COLUMNS);
    // One column is spare, since the first begins on a round time, before the span does.
    let fits = |stride: &Seconds| span.length() <= stride * (room as i64 - 1);
    let stride = STRIDES.into_iter().find(fits).unwrap_or(28 * DAY);
    let offset = i64::from(clock.local(span.start).offset().seconds());
    let first = span.start - (span.start + offset).rem_euclid(stride.min(DAY));
    let starts = (0..).map(|index| first + index * stride);
    let starts: Vec<_> = starts.take_while(|start| *start < span.end).collect();

    let mut text = format!(
        "{} to {}\n\n{:labels$}  {:>figures$}{:>borrowed$}  {}\n",
        clock.show(span.start),
        clock.show(span.end),
        "",
        "PEAK",
        if has_borrowers { BORROWED } else { "" },
        axis(&starts, stride, room, clock)
    );
    for row in rows {
        let columns = starts.iter().map(|at| Span::new(*at, at + stride).intersection(span));
        let cells: String = columns.map(|column| cell(&row.subject, column)).collect();
        let tone = match row.subject {
            Subject::Queue(_) => Tone::Plain,
            Subject::Booking(ReservationSummary { risk: None, .. }) => Tone::Good,
            Subject::Booking(_) => Tone::Bad,
        };
        let mut label = printable(&row.label);
        if label.chars().count() > labels {
            label = label.chars().take(labels.saturating_sub(1)).chain(['…']).collect();
        }
        let cells = tone.paint(cells.trim_end());
        text += &format!(
            "{label:labels$}  {:>figures$}{:>borrowed$}  {cells}\n",
            row.figure, row.borrowed
        );
    }
    let stride = format_duration(stride);
    let legend =
        format!("A column is {stride}.  · empty  ▄ half  █ full  ━ booked  ! short, or at risk");
    let note =
        if has_borrowers { "BORROWED is what pods hold now outside any booking.\n" } else { "" };
    text + "\n" + &paragraph(&legend, 0) + note
}

fn cell(subject: &Subject<'_>, column: Span) -> char {
    match subject {
        Subject::Queue(load) => {
            // Against the limit of each stretch: a column may hold the edge of a capacity window.
            let eighths = stretches(load).filter_map(|(span, limit)| {
                let part = span.intersection(column);
                let booked = (!part.is_empty()).then(|| range(&load.booked, Some(part)).1)?;
                Some(match booked {
                    0 => 0,
                    _ if booked > limit => 9,
                    _ => (i128::from(booked) * 8 / i128::from(limit).max(1)).max(1),
                })
            });
            match usize::try_from(eighths.max().unwrap_or(0)) {
                Ok(eighths @ 1..=8) => FILLS[eighths - 1],
                Ok(9) => '!',
                _ => '·',
            }
        }
        Subject::Booking(listing) => {
            let waves = listing
                .waves
                .iter()
                .filter(|wave| Span::new(wave.start, wave.end).overlaps(column));
            match waves.map(|wave| wave.at_risk).max() {
                None => ' ',
                Some(true) => '!',
                Some(false) => '━',
            }
        }
    }
}

/// A label wherever a day or an hour turns, as far as there is room.
fn axis(starts: &[Time], stride: Seconds, room: usize, clock: &WallClock) -> String {
    let (unit, format) = match stride {
        ..MINUTE => ("%M", "%H:%M"),
        MINUTE..HOUR => ("%H", "%H:%M"),
        HOUR..=14_400 => ("%d", "%a%d"),
        _ => ("%d", "%b%d"),
    };
    let mut line = String::new();
    for (index, start) in starts.iter().enumerate() {
        let (local, before) = (clock.local(*start), clock.local(start - stride));
        let turns =
            stride >= DAY || local.strftime(unit).to_string() != before.strftime(unit).to_string();
        let (label, used) = (format!("|{}", local.strftime(format)), line.len());
        if turns && used <= index && index + label.len() <= room {
            line += &format!("{:gap$}{label}", "", gap = index - used);
        }
    }
    line
}

pub(super) fn remarks(listings: &[ReservationSummary], clock: &WallClock) -> String {
    let section = |title: String, say: &dyn Fn(&ReservationSummary) -> Option<String>| {
        let lines = listings.iter().filter_map(|it| {
            let line = format!("{}/{}, {} in {}", it.namespace, it.name, it.summary, it.queue);
            Some(paragraph(&printable(&line), 2) + &paragraph(&clock.localize_times(&say(it)?), 4))
        });
        let lines: String = lines.collect();
        if lines.is_empty() { lines } else { format!("\n{title}\n{lines}") }
    };
    let refusal = |it: &ReservationSummary| match it.phase {
        _ if !it.waves.is_empty() => None,
        Some(phase) => Some(format!("{phase}: {}", it.message)),
        None => Some("not decided yet".into()),
    };
    section(Tone::Bad.paint("At risk"), &|it| it.risk.clone())
        + &section(Tone::Warning.paint("Not booked"), &refusal)
}
