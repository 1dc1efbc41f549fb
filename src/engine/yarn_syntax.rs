//! YARN's spelling of a capacity vector: `[memory=4Gi,vcores=50%,yarn.io/gpu=2w]`, `50` or `2w`.
//!
//! Where YARN would drop or misread part of the text without a word, this is an error.

use std::{fmt, str::FromStr};

use super::{Capacity, CapacityError, CapacityVector, Unit, quantity::split_number};

const MEMORY_UNITS: [&str; 15] =
    ["n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// Why a text is not a capacity vector in YARN's spelling.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{part:?} {problem}")]
pub struct BracketError {
    part: String,
    problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Problem {
    #[error("is not name=value, as in [memory=4Gi,vcores=2]")]
    NotAnEntry,
    #[error("names a resource for the second time")]
    RepeatedResource,
    #[error("has a %, which YARN allows only inside brackets")]
    PercentOutsideBrackets,
    #[error("is not a capacity; write 50, 2w or [memory=4Gi,vcores=2]")]
    NotACapacity,
    #[error("is negative")]
    Negative,
    #[error("has no number")]
    NoNumber,
    #[error("has a unit, which YARN misreads here")]
    UnitNotAllowed,
    #[error("has an unknown unit; use Ki, Mi, Gi, Ti, Pi, k, M, G, T or P")]
    UnknownUnit,
    #[error("has a fraction, which YARN drops; use a smaller unit")]
    Fraction,
    #[error(transparent)]
    Capacity(#[from] CapacityError),
}

fn error(part: &str, problem: Problem) -> BracketError {
    BracketError { part: part.into(), problem }
}

impl FromStr for CapacityVector {
    type Err = BracketError;

    fn from_str(text: &str) -> Result<Self, BracketError> {
        let text: String = text.split_whitespace().collect();
        let Some(entries) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            let default = uniform(&text).map_err(|problem| error(&text, problem))?;
            return Ok(Self { default: Some(default), ..Self::default() });
        };
        let mut vector = Self::default();
        for entry in entries.split(',') {
            let (name, value) = entry
                .split_once('=')
                .filter(|(name, _)| !name.is_empty())
                .ok_or_else(|| error(entry, Problem::NotAnEntry))?;
            let name = match name {
                "memory-mb" => "memory",
                "vcores" => "cpu",
                other => other,
            };
            let capacity = capacity(name, value).map_err(|problem| error(entry, problem))?;
            let earlier = match name {
                "default" => vector.default.replace(capacity),
                _ => vector.named.insert(name.into(), capacity),
            };
            if earlier.is_some() {
                return Err(error(entry, Problem::RepeatedResource));
            }
        }
        Ok(vector)
    }
}

fn uniform(text: &str) -> Result<Capacity, Problem> {
    match split_number(text) {
        (number, "") if !number.is_empty() => Ok(Capacity::Percent(number.parse()?)),
        (number, "w") => Ok(Capacity::Weight(number.parse()?)),
        (_, "%") => Err(Problem::PercentOutsideBrackets),
        _ => Err(Problem::NotACapacity),
    }
}

fn capacity(name: &str, value: &str) -> Result<Capacity, Problem> {
    let unit = Unit::of(name);
    let (number, suffix) = split_number(value);
    let has_fraction = number.split_once('.').is_some_and(|(_, f)| f.bytes().any(|d| d != b'0'));
    if value.starts_with('-') {
        return Err(Problem::Negative);
    }
    if number.is_empty() {
        return Err(Problem::NoNumber);
    }
    let text = match suffix {
        "" if name == "memory" => format!("{number}Mi"),
        "" | "%" | "w" => value.into(),
        _ if unit != Unit::Bytes => return Err(Problem::UnitNotAllowed),
        _ if !MEMORY_UNITS.contains(&suffix) => return Err(Problem::UnknownUnit),
        _ if has_fraction => return Err(Problem::Fraction),
        _ => value.into(),
    };
    Ok(Capacity::parse(&text, unit)?)
}

impl fmt::Display for CapacityVector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.named.is_empty() {
            match self.default {
                Some(Capacity::Percent(share)) => return write!(f, "{share}"),
                Some(Capacity::Weight(share)) => return write!(f, "{share}w"),
                _ => {}
            }
        }
        let mut named: Vec<_> = self.named.iter().map(|(name, value)| (&**name, *value)).collect();
        named.sort_by_key(|(name, _)| (*name != "memory", *name != "cpu"));
        let all = named.into_iter().chain(self.default.map(|value| ("default", value)));
        let entries: Vec<_> = all.map(|(name, value)| entry(name, value)).collect();
        write!(f, "[{}]", entries.join(","))
    }
}

fn entry(name: &str, capacity: Capacity) -> String {
    let value = match (name, capacity) {
        ("cpu", Capacity::Absolute(millicores)) if millicores % 1000 != 0 => {
            let cores = format!("{}.{:03}", millicores / 1000, millicores % 1000);
            cores.trim_end_matches('0').into()
        }
        // A bare number would be read back as MiB.
        ("memory", Capacity::Absolute(bytes)) if bytes % 1000 != 0 && bytes % 1024 != 0 => {
            format!("{bytes}000m")
        }
        _ => capacity.format(Unit::of(name)),
    };
    format!("{}={value}", if name == "cpu" { "vcores" } else { name })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Inputs of Hadoop 3.4.1's `TestQueueCapacityConfigParser` and `TestQueueCapacityVector`, and
    /// others that YARN reads as they were meant.
    #[test]
    fn yarn_vectors_read_and_print() {
        let cases = [
            ("50.0", "50"),
            ("6.0w", "6w"),
            (
                "[memory-mb=12Gi, vcores=6.0, yarn.io/gpu=10.0]",
                "[memory=12Gi,vcores=6,yarn.io/gpu=10]",
            ),
            ("[memory-mb=12Gi, vcores=6.0]", "[memory=12Gi,vcores=6]"),
            (
                "[memory-mb=1024.0, vcores=50.0%, yarn.io/gpu=6.0w]",
                "[memory=1Gi,vcores=50%,yarn.io/gpu=6w]",
            ),
            ("[memory=10w,vcores=6%,custom=3]", "[memory=10w,vcores=6%,custom=3]"),
            ("[memory=10G,vcores=2]", "[memory=10G,vcores=2]"),
            ("[memory=150%,vcores=1]", "[memory=150%,vcores=1]"),
            ("[memory=0,vcores=4]", "[memory=0,vcores=4]"),
            ("[default=1w,cpu=0.25,memory=1001000m]", "[memory=1001000m,vcores=0.25,default=1w]"),
        ];
        for (text, printed) in cases {
            let vector: CapacityVector = text.parse().unwrap();
            assert_eq!(vector.to_string(), printed);
            assert_eq!(printed.parse(), Ok(vector));
        }
    }

    #[test]
    fn what_yarn_misreads_in_silence_is_an_error() {
        let cases = [
            ("50nonexistingsuffix", "is not a capacity"),
            ("", "is not a capacity"),
            ("50%", "only inside brackets"),
            ("[memory-100,vcores-60]", "is not name=value"),
            ("[invalid]", "is not name=value"),
            ("[]", "is not name=value"),
            ("[memory=10GB,vcores=2]", "\"memory=10GB\" has an unknown unit"),
            ("[memory=2W,vcores=2w]", "unknown unit"),
            ("[memory=1.5Gi,vcores=2]", "has a fraction"),
            ("[memory=1024,vcores=500m]", "\"vcores=500m\" has a unit"),
            ("[memory=1024,memory-mb=50%,vcores=1]", "second time"),
            ("[memory=1024,vcores=-1]", "is negative"),
            ("[memory=lots,vcores=1]", "has no number"),
            ("[yarn.io/gpu=0.5]", "part of a device"),
        ];
        for (text, cause) in cases {
            let error = text.parse::<CapacityVector>().unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
