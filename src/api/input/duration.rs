//! Durations as people type them.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::{DAY, HOUR, MINUTE, Seconds};

/// Reads `1h30m`, `1.5h` and `1w`, and Slurm's `2:00:00`, `1-12`, `1-12:30` and `1-12:00:00`.
/// `2:00` is none: Slurm takes it for two minutes, and most people for two hours.
pub(super) fn parse_typed_duration(text: &str) -> Option<Seconds> {
    with_units(text).or_else(|| as_in_slurm(text))
}

fn with_units(text: &str) -> Option<Seconds> {
    const UNITS: [(char, Seconds); 5] =
        [('w', 7 * DAY), ('d', DAY), ('h', HOUR), ('m', MINUTE), ('s', 1)];
    let (mut rest, mut total) = (text, 0);
    for (letter, unit) in UNITS {
        if let Some((number, after)) = rest.split_once(letter) {
            let (whole, decimals) = number.split_once('.').unwrap_or((number, "0"));
            let scale = 10_i64.checked_pow(decimals.len().try_into().ok()?)?;
            total += digits(whole)? * unit + (digits(decimals)? * unit + scale / 2) / scale;
            rest = after.trim_start();
        }
    }
    (rest.is_empty() && !text.is_empty()).then_some(total)
}

fn as_in_slurm(text: &str) -> Option<Seconds> {
    #[expect(clippy::expect_used, reason = "the pattern is a constant, which the tests use")]
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(\d+)-)?(\d+)(?::([0-5]\d)(?::([0-5]\d))?)?$").expect("a valid pattern")
    });
    let parts = FORM.captures(text)?;
    let (days, seconds) = (parts.get(1), parts.get(4));
    days.or(seconds)?;
    let parts = parts.iter().skip(1).zip([DAY, HOUR, MINUTE, 1]);
    parts.map(|(part, unit)| Some(part.map_or(Some(0), |it| digits(it.as_str()))? * unit)).sum()
}

fn digits(text: &str) -> Option<i64> {
    let number = text.parse::<u32>().ok().filter(|_| !text.starts_with('+'));
    number.map(i64::from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::format_duration;

    #[test]
    fn what_people_type_is_read() {
        for (typed, meant) in [
            ("1w", "7d"),
            ("1w2d", "9d"),
            ("1.5h", "1h30m"),
            ("0.25d", "6h"),
            ("1h 30m", "1h30m"),
            ("2:00:00", "2h"),
            ("48:00:05", "2d5s"),
            ("1-12", "1d12h"),
            ("1-12:30", "1d12h30m"),
            ("1-12:00:00", "1d12h"),
        ] {
            assert_eq!(parse_typed_duration(typed).map(format_duration).as_deref(), Some(meant));
        }
    }

    #[test]
    fn what_could_mean_two_things_is_not() {
        for typed in [
            "",
            "90",
            "2:00",
            "1mo",
            "1m1h",
            "1.h",
            "+1h",
            "1:60:00",
            "٣:00:00",
            "9999999999w",
            "1.00000000000000000000001h",
        ] {
            assert_eq!(parse_typed_duration(typed), None, "{typed}");
        }
    }
}
