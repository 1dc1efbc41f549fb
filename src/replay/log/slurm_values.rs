//! Times, durations, ids and resources, as Slurm prints them. `None` is a value that cannot be read.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use super::row::SlurmId;
use crate::{
    engine::{DAY, HOUR, MINUTE, Seconds, Time},
    replay::limits,
};

/// Whether Slurm says that it has no value.
pub(super) fn is_absent(text: &str) -> bool {
    let words = ["", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID"];
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

pub(super) fn id(text: &str) -> Option<SlurmId> {
    for sign in ['_', '+'] {
        if let Some((job, part)) = text.split_once(sign) {
            return Some(SlurmId {
                job: job.parse().ok()?,
                part: Some((sign, part.parse().ok()?)),
            });
        }
    }
    Some(SlurmId { job: text.parse().ok()?, part: None })
}

/// Unix seconds, a time with an offset, or a local time in `zone`.
pub(super) fn time(text: &str, zone: &TimeZone) -> Option<Time> {
    let time = if let Ok(seconds) = text.parse() {
        seconds
    } else if let Ok(exact) = text.parse::<Timestamp>() {
        exact.as_second()
    } else if text.contains(':') {
        // Of a time that the clocks repeat, this takes the first.
        zone.to_timestamp(text.parse::<DateTime>().ok()?).ok()?.as_second()
    } else {
        return None;
    };
    (0..=limits::LATEST).contains(&time).then_some(time)
}

/// `[DD-[HH:]]MM:SS`, or `HH:MM:SS`.
pub(super) fn duration(text: &str) -> Option<Seconds> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let (rest, seconds) = clock.rsplit_once(':')?;
    let (hours, minutes) = rest.split_once(':').unwrap_or(("0", rest));
    let parts = [(days, DAY), (hours, HOUR), (minutes, MINUTE), (seconds, 1)];
    parts.into_iter().map(|(number, unit)| times(number, unit)).sum()
}

/// A whole number of `unit`.
pub(super) fn times(text: &str, unit: Seconds) -> Option<Seconds> {
    Some(Seconds::from(text.parse::<u32>().ok()?) * unit)
}

pub(super) fn count(text: &str) -> Option<u32> {
    text.parse().ok().filter(|count| *count <= limits::SIZE)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tres {
    pub cpus: Option<u32>,
    pub gpus: u32,
}

/// Such as `cpu=8,gres/gpu=4,gres/gpu:a100=4,mem=64G`.
pub(super) fn tres(text: &str) -> Option<Tres> {
    let (mut cpus, mut gpus, mut typed_gpus) = (None, None, 0_u32);
    for entry in text.split(',') {
        let (name, amount) = entry.split_once('=')?;
        match name.trim().to_ascii_lowercase().as_str() {
            "cpu" => cpus = Some(count(amount)?),
            "gres/gpu" => gpus = Some(count(amount)?),
            name if name.starts_with("gres/gpu:") => {
                typed_gpus = typed_gpus.checked_add(count(amount)?)?;
            }
            _ => {}
        }
    }
    // Where both are given, the plain count includes those of each type.
    let gpus = gpus.unwrap_or(typed_gpus);
    (gpus <= limits::SIZE).then_some(Tres { cpus, gpus })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        let cases = [
            ("05:07", Some(307)),
            ("01:00:00", Some(HOUR)),
            ("2-03:04:05", Some(2 * DAY + 3 * HOUR + 245)),
            ("1-10:00", Some(DAY + 600)),
            ("60", None),
            ("1:2:3:4", None),
            ("-1:00", None),
            ("99999999999-00:00:00", None),
        ];
        for (text, expected) in cases {
            assert_eq!(duration(text), expected, "{text}");
        }
    }

    #[test]
    fn times_in_each_form() {
        let berlin = TimeZone::get("Europe/Berlin").unwrap();
        let forms =
            ["1800000000", "2027-01-15T09:00:00", "2027-01-15 09:00:00", "2027-01-15T08:00:00Z"];
        for text in forms {
            assert_eq!(time(text, &berlin), Some(1_800_000_000), "{text}");
        }
        for text in ["1800000000000", "-5", "9999-12-31T23:59:59", "2027-01-15", "Mon 12:34"] {
            assert_eq!(time(text, &berlin), None, "{text}");
        }
    }

    #[test]
    fn a_gpu_is_counted_once() {
        let cases = [
            ("cpu=8,gres/gpu=4,gres/gpu:a100=4,mem=64G", 4),
            ("gres/gpu:a100=4,gres/gpu=4", 4),
            ("gres/gpu:a100=1,gres/gpu:1g.5gb=2", 3),
            ("gres/gpu=1,gres/gpumem=80G,gres/gpuutil=97", 1),
            ("billing=4,cpu=4,node=1", 0),
        ];
        for (text, gpus) in cases {
            assert_eq!(tres(text).unwrap().gpus, gpus, "{text}");
        }
        assert_eq!(tres("gres/gpu=many"), None);
    }
}
