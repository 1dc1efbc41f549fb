//! The values of the command's flags.

use anyhow::{Context, Result, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::{
    api::{
        Quantities, Quantity, limits,
        names::{is_label_value, is_qualified_name},
    },
    yarn::import::{add_requirement, kebab_case},
};

pub(super) fn pair(text: &str) -> Result<(String, String)> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) = pair.with_context(|| format!("{text:?} is not NAME=VALUE"))?;
    Ok((name.trim().into(), value.trim().into()))
}

/// The quantities themselves are checked with the rest of the root's spec.
pub(super) fn amounts(text: &str) -> Result<Quantities> {
    let mut amounts = Quantities::new();
    for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        let (resource, amount) = match pair(entry)? {
            (resource, amount) if resource == "memory-mb" => ("memory".into(), amount + "Mi"),
            other => other,
        };
        let earlier = amounts.insert(resource.clone(), Quantity(amount));
        ensure!(earlier.is_none(), "{resource:?} is given twice");
    }
    ensure!(!amounts.is_empty(), "give at least one amount, as in cpu=64,memory=256Gi");
    Ok(amounts)
}

pub(super) fn label_amounts(text: &str) -> Result<(String, Quantities)> {
    let parts = text.split_once(':');
    let (label, rest) = parts.context("begin with the label, as in ssd:cpu=64,memory=256Gi")?;
    Ok((label.into(), amounts(rest)?))
}

pub(super) fn queue_name(text: &str) -> Result<String> {
    let is_valid = (1..=limits::NAME).contains(&text.len()) && kebab_case(text) == text;
    ensure!(is_valid, "use up to 63 lower-case letters and digits, with dashes between");
    Ok(text.into())
}

/// Short enough to leave room for the names.
pub(super) fn prefix(text: &str) -> Result<String> {
    ensure!(text.len() <= 32, "use up to 32 characters");
    queue_name(text.trim_end_matches('-'))
}

pub(super) fn label_key(text: &str) -> Result<String> {
    ensure!(is_qualified_name(text), "{text:?} is not the key of a label");
    Ok(text.into())
}

/// kubectl's syntax: `a=b`, `a!=b`, `a in (b,c)`, `a notin (b,c)`, `a` and `!a`, joined by commas.
pub(super) fn selector(text: &str) -> Result<LabelSelector> {
    let mut in_set = false;
    let terms = text.split(|letter| {
        in_set = letter == '(' || (in_set && letter != ')');
        letter == ',' && !in_set
    });
    let mut selector = LabelSelector::default();
    for term in terms.map(str::trim).filter(|term| !term.is_empty()) {
        let (key, operator, values) = requirement(term);
        let key = label_key(key.trim())?;
        let values: Vec<_> = values.iter().map(|v| v.trim().to_owned()).collect();
        for value in &values {
            ensure!(is_label_value(value), "{value:?} is not the value of a label");
        }
        let is_new = selector.match_labels.iter().all(|l| !l.contains_key(&key));
        if let ("In", [value], true) = (operator, &values[..], is_new) {
            let labels = selector.match_labels.get_or_insert_default();
            labels.insert(key, value.clone());
        } else {
            add_requirement(&mut selector, key, operator, values);
        }
    }
    Ok(selector)
}

fn requirement(term: &str) -> (&str, &'static str, Vec<&str>) {
    if let Some((head, set)) = term.strip_suffix(')').and_then(|term| term.split_once('(')) {
        for (word, operator) in [(" notin", "NotIn"), (" in", "In")] {
            if let Some(key) = head.trim_end().strip_suffix(word) {
                return (key, operator, set.split(',').collect());
            }
        }
    }
    for (sign, operator) in [("!=", "NotIn"), ("==", "In"), ("=", "In")] {
        if let Some((key, value)) = term.split_once(sign) {
            return (key, operator, vec![value]);
        }
    }
    match term.strip_prefix('!') {
        Some(key) => (key, "DoesNotExist", Vec::new()),
        None => (term, "Exists", Vec::new()),
    }
}
