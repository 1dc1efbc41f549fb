//! The scheduler's keys, and what became of each.

use std::collections::{HashMap, HashSet};

use anyhow::ensure;

use crate::yarn::Configuration;

pub(super) const PREFIX: &str = "yarn.scheduler.capacity.";

pub(super) enum Fate {
    Carried,
    /// Not carried over, for this reason.
    Left(String),
    /// The import fails, for this reason, which reads on from the key.
    Refused(String),
}

/// Keys are given without [`PREFIX`].
pub(super) struct Settings {
    pub configuration: Configuration,
    pub fates: HashMap<String, Fate>,
    /// The path of every queue that the file declares.
    pub paths: HashSet<String>,
    /// What was carried over but deserves a look.
    pub notes: Vec<String>,
}

impl Settings {
    pub fn new(configuration: Configuration) -> anyhow::Result<Self> {
        let mut properties = configuration.properties().iter();
        ensure!(
            properties.any(|property| property.name.starts_with(PREFIX)),
            "no key begins with {PREFIX}; is this a capacity-scheduler.xml?"
        );
        Ok(Self { configuration, fates: HashMap::new(), paths: HashSet::new(), notes: Vec::new() })
    }

    /// The value, trimmed, without counting the key as carried over.
    pub fn peek(&self, key: &str) -> Result<Option<String>, String> {
        let value = self.configuration.get(&format!("{PREFIX}{key}"))?;
        Ok(value.map(|value| value.trim().to_owned()))
    }

    /// The value, trimmed and perhaps blank. The key counts as carried over until told otherwise.
    pub fn take_even_blank(&mut self, key: &str) -> Option<String> {
        match self.peek(key) {
            Ok(None) => None,
            Ok(value) => {
                self.carry(key);
                value
            }
            Err(why) if why.starts_with("uses") => {
                self.refuse(key, format!("{why}; give it with -D NAME=VALUE"))
            }
            Err(why) => self.refuse(key, why),
        }
    }

    pub fn take(&mut self, key: &str) -> Option<String> {
        let value = self.take_even_blank(key)?;
        if value.is_empty() {
            return self.leave(key, "blank");
        }
        Some(value)
    }

    pub fn carry(&mut self, key: &str) {
        self.fates.entry(key.into()).or_insert(Fate::Carried);
    }

    /// Gives `None`, for the caller to return.
    pub fn leave<T>(&mut self, key: &str, why: impl Into<String>) -> Option<T> {
        self.fates.insert(key.into(), Fate::Left(why.into()));
        None
    }

    /// Gives `None`, for the caller to return.
    pub fn refuse<T>(&mut self, key: &str, why: impl Into<String>) -> Option<T> {
        self.fates.insert(key.into(), Fate::Refused(why.into()));
        None
    }

    pub fn note(&mut self, subject: &str, note: impl std::fmt::Display) {
        self.notes.push(format!("{subject}: {note}"));
    }
}

/// The entries of a comma-separated list.
pub(super) fn list(value: &str) -> impl Iterator<Item = &str> {
    let entries = value.split(',').map(str::trim);
    entries.filter(|entry| !entry.is_empty())
}

/// A number in any of the spellings of Java's `Float.parseFloat` that people or programs write.
pub(super) fn float(text: &str) -> Option<f64> {
    let number = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text);
    number.parse().ok().filter(|number: &f64| number.is_finite())
}
