//! The names that a caller gives, checked before they go into a URL.

use std::{fmt, str::FromStr};

use super::{Error, text::excerpt};

/// A YARN application id. It holds nothing but its prefix and digits, so it is safe in a URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AppId(String);

impl FromStr for AppId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > 64 || Self::numbers(text).is_none() {
            return Err(Error::InvalidAppId(excerpt(text)));
        }
        Ok(Self(text.to_owned()))
    }
}

impl AppId {
    /// When its ResourceManager started, and its number since then.
    pub(super) fn numbers(text: &str) -> Option<(i64, i32)> {
        let (started, sequence) = text.strip_prefix("application_")?.split_once('_')?;
        if !started.bytes().chain(sequence.bytes()).all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        // Hadoop's own widths: older releases answer a larger number with a 500.
        started.parse().ok().zip(sequence.parse().ok())
    }
}

impl fmt::Display for AppId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Whether a Kubernetes object's name is safe in a URL and in a label selector.
pub(crate) fn check_name(name: &str) -> Result<(), Error> {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    let well_formed = name.len() <= 253
        && name.starts_with(alphanumeric)
        && name.ends_with(alphanumeric)
        && name.chars().all(|c| alphanumeric(c) || "-_.".contains(c));
    if well_formed { Ok(()) } else { Err(Error::InvalidName(excerpt(name))) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_well_formed_ids_parse() {
        assert!("application_1700000000000_0001".parse::<AppId>().is_ok());
        for bad in [
            "",
            "application_1",
            "application__1",
            "application_1_+1",
            "application_1_1/../../conf",
            "application_1_1_1",
            "application_1_99999999999",
            "job_1_1",
        ] {
            assert!(bad.parse::<AppId>().is_err(), "{bad}");
        }
    }
}
