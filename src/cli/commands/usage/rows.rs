//! The rows of a report, added up and written out.

use std::collections::BTreeMap;

use crate::{
    cli::support::output::{self, printable},
    model::accounting::ReportRow,
};

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dimension {
    Queue,
    Namespace,
    User,
}

const DIMENSIONS: [(Dimension, &str); 3] =
    [(Dimension::Queue, "queue"), (Dimension::Namespace, "namespace"), (Dimension::User, "user")];

/// One row for each resource and each combination of `by`, in order.
pub(super) fn summed(rows: Vec<ReportRow>, by: &[Dimension]) -> Vec<ReportRow> {
    let mut sums = BTreeMap::<_, [f64; 3]>::new();
    for row in rows {
        let kept = |dimension, name: Option<String>| name.filter(|_| by.contains(&dimension));
        let key = (
            kept(Dimension::Queue, row.queue),
            kept(Dimension::Namespace, row.namespace),
            kept(Dimension::User, row.user),
            row.resource,
        );
        let [booked, used, borrowed] = sums.entry(key).or_default();
        *booked += row.booked_hours;
        *used += row.used_hours;
        *borrowed += row.borrowed_hours;
    }
    let rows = sums.into_iter().map(|((queue, namespace, user, resource), hours)| {
        let [booked_hours, used_hours, borrowed_hours] = hours.map(|it| (it * 1e4).round() / 1e4);
        ReportRow { queue, namespace, user, resource, booked_hours, used_hours, borrowed_hours }
    });
    rows.collect()
}

fn headers(by: &[Dimension]) -> impl Iterator<Item = &'static str> {
    let shown = DIMENSIONS.into_iter().filter(|(dimension, _)| by.contains(dimension));
    shown.map(|(_, header)| header).chain(["resource"])
}

fn names(row: &ReportRow) -> impl Iterator<Item = &String> {
    [&row.queue, &row.namespace, &row.user].into_iter().flatten().chain([&row.resource])
}

pub(super) fn table(rows: &[ReportRow], by: &[Dimension]) -> String {
    if rows.is_empty() {
        return "Nothing is recorded. Each minute is recorded once it is over.\n".into();
    }
    let header: Vec<_> =
        headers(by).chain(["booked", "used", "borrowed"]).map(str::to_uppercase).collect();
    let rows = rows.iter().map(|row| {
        let names = names(row).map(|name| if name.is_empty() { "-".into() } else { name.clone() });
        names.chain(
            [row.booked_hours, row.used_hours, row.borrowed_hours].map(|it| format!("{it:.2}")),
        )
    });
    output::table(header, rows) + "\nIn hours of one device, one core or one GiB.\n"
}

pub(super) fn csv(rows: &[ReportRow], by: &[Dimension]) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(headers(by).chain(["bookedHours", "usedHours", "borrowedHours"]))?;
    for row in rows {
        let hours = [row.booked_hours, row.used_hours, row.borrowed_hours].map(|it| it.to_string());
        writer.write_record(names(row).map(|name| as_text(name)).chain(hours))?;
    }
    let text = String::from_utf8(writer.into_inner()?)?;
    // Without the mark, Excel reads UTF-8 as another encoding.
    Ok(if text.is_ascii() { text } else { format!("\u{feff}{text}") })
}

/// A spreadsheet would take a name that begins with anything but a letter for a formula or a number.
fn as_text(name: &str) -> String {
    let mark = if name.starts_with(|first: char| !first.is_alphabetic()) { "'" } else { "" };
    format!("{mark}{}", printable(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(namespace: &str, user: &str, booked_hours: f64) -> ReportRow {
        ReportRow {
            queue: Some("research".into()),
            namespace: Some(namespace.into()),
            user: Some(user.into()),
            resource: "gpu".into(),
            booked_hours,
            used_hours: 0.1,
            borrowed_hours: 0.0,
        }
    }

    #[test]
    fn rows_are_added_up_over_what_is_not_told_apart() {
        let by = [Dimension::Namespace];
        let rows = summed(vec![row("b", "x", 1.0), row("a", "x", 0.2), row("a", "y", 0.1)], &by);
        assert_eq!(
            csv(&rows, &by).unwrap(),
            "namespace,resource,bookedHours,usedHours,borrowedHours\na,gpu,0.3,0.2,0\nb,gpu,1,0.1,0\n"
        );
    }

    #[test]
    fn names_stay_text_in_a_spreadsheet() {
        let by = [Dimension::Namespace, Dimension::User];
        let rows = summed(vec![row("007", "=1+1,\"a\"", 1.0), row("ml", "zoë\x1b", 1.0)], &by);
        let text = csv(&rows, &by).unwrap();
        assert!(text.starts_with("\u{feff}namespace,user,") && !text.contains('\x1b'), "{text}");
        assert!(
            text.contains("\n'007,\"'=1+1,\"\"a\"\"\",gpu,") && text.contains("\nml,zoë"),
            "{text}"
        );
    }
}
