//! The scheduler's keys, and what became of each.

use std::collections::{HashMap, HashSet};

use crate::yarn::hadoop_xml::{HadoopXml, ValueError};

pub(super) const PREFIX: &str = "yarn.scheduler.capacity.";

pub(super) enum KeyOutcome {
    Imported,
    /// Not carried over, for this reason.
    Skipped(String),
    /// The import fails, for this reason, which reads on from the key.
    Refused(String),
}

/// Keys are given without [`PREFIX`].
pub(super) struct Settings {
    pub configuration: HadoopXml,
    pub outcomes: HashMap<String, KeyOutcome>,
    /// The path of every queue that the file declares.
    pub paths: HashSet<String>,
    /// What was carried over but deserves a look.
    pub notes: Vec<String>,
}

impl Settings {
    /// `None` if the file has no key of the scheduler.
    pub fn new(configuration: HadoopXml) -> Option<Self> {
        if !configuration.properties().iter().any(|property| property.name.starts_with(PREFIX)) {
            return None;
        }
        Some(Self {
            configuration,
            outcomes: HashMap::new(),
            paths: HashSet::new(),
            notes: Vec::new(),
        })
    }

    /// The value, trimmed, without counting the key as carried over.
    pub fn peek(&self, key: &str) -> Result<Option<String>, ValueError> {
        let value = self.configuration.get(&format!("{PREFIX}{key}"))?;
        Ok(value.map(|value| value.trim().to_owned()))
    }

    /// The value, trimmed and perhaps blank. The key counts as carried over until told otherwise.
    pub fn take_even_blank(&mut self, key: &str) -> Option<String> {
        match self.peek(key) {
            Ok(None) => None,
            Ok(value) => {
                self.mark_imported(key);
                value
            }
            Err(why @ (ValueError::UnsetVariable(_) | ValueError::EnvironmentVariable(_))) => {
                self.refuse(key, format!("{why}; give it with -D NAME=VALUE"))
            }
            Err(why) => self.refuse(key, why.to_string()),
        }
    }

    pub fn take(&mut self, key: &str) -> Option<String> {
        let value = self.take_even_blank(key)?;
        if value.is_empty() {
            return self.skip(key, "blank");
        }
        Some(value)
    }

    pub fn mark_imported(&mut self, key: &str) {
        self.outcomes.entry(key.into()).or_insert(KeyOutcome::Imported);
    }

    /// Gives `None`, for the caller to return.
    pub fn skip<T>(&mut self, key: &str, why: impl Into<String>) -> Option<T> {
        self.outcomes.insert(key.into(), KeyOutcome::Skipped(why.into()));
        None
    }

    /// Gives `None`, for the caller to return.
    pub fn refuse<T>(&mut self, key: &str, why: impl Into<String>) -> Option<T> {
        self.outcomes.insert(key.into(), KeyOutcome::Refused(why.into()));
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
