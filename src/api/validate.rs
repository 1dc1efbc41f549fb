//! The checks that the API server would make, for objects that come from a file.
//!
//! They are read from the CRDs themselves, and cover the keywords that those use.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde_json::Value;

use super::{FieldError, Timestamp, crd, crds};

const METADATA: [&str; 15] = [
    "name",
    "namespace",
    "generateName",
    "labels",
    "annotations",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "finalizers",
    "ownerReferences",
    "managedFields",
    "selfLink",
];
const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$";
const DNS_NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

pub(crate) struct Validator {
    schemas: BTreeMap<String, Value>,
    patterns: Patterns,
}

#[derive(Default)]
struct Patterns(BTreeMap<String, Option<Regex>>);

impl Patterns {
    fn matches(&mut self, pattern: &str, text: &str) -> bool {
        if !self.0.contains_key(pattern) {
            self.0.insert(pattern.into(), Regex::new(pattern).ok());
        }
        self.0[pattern].as_ref().is_none_or(|regex| regex.is_match(text))
    }
}

impl Validator {
    pub fn new() -> Self {
        let schemas = crds().into_iter().filter_map(|mut crd| {
            let schema = crd.spec.versions.pop()?.schema?.open_api_v3_schema?;
            Some((crd.spec.names.kind, serde_json::to_value(schema).ok()?))
        });
        Self { schemas: schemas.collect(), patterns: Patterns::default() }
    }

    /// `object` must have had its nulls dropped, as the API server drops them.
    pub fn check(&mut self, kind: &str, object: &Value) -> Result<(), FieldError> {
        let schema = self.schemas.get(kind).ok_or_else(|| {
            let known: Vec<_> = self.schemas.keys().map(String::as_str).collect();
            FieldError::new("kind", format!("is unknown; laycan has {}", known.join(", ")))
        })?;
        only_fields("", object, &["apiVersion", "kind", "metadata", "spec", "status"])?;
        only_fields("metadata.", &object["metadata"], &METADATA)?;
        for (field, pattern) in [("name", DNS_NAME), ("namespace", DNS_LABEL)] {
            if object["metadata"][field]
                .as_str()
                .is_some_and(|name| !self.patterns.matches(pattern, name))
            {
                let problem = "must be lower-case letters, digits and dashes, as in a DNS name";
                return Err(FieldError::new(format!("metadata.{field}"), problem));
            }
        }
        check(&mut self.patterns, "spec", &schema["properties"]["spec"], &object["spec"])?;
        crd::rules(kind).iter().try_for_each(|rule| apply(rule, rule.path, "", object))
    }
}

fn apply(rule: &crd::Rule, path: &[&str], field: &str, value: &Value) -> Result<(), FieldError> {
    match (path, value) {
        (_, Value::Null) => Ok(()),
        ([], _) if (rule.holds)(value) => Ok(()),
        ([], _) => {
            let field = field.strip_prefix('.').unwrap_or("metadata");
            Err(FieldError::new(field, format!("is invalid: {}", rule.message)))
        }
        ([_, rest @ ..], Value::Array(items)) => (items.iter().enumerate())
            .try_for_each(|(index, item)| apply(rule, rest, &format!("{field}[{index}]"), item)),
        ([name, rest @ ..], _) => apply(rule, rest, &format!("{field}.{name}"), &value[name]),
    }
}

fn only_fields(prefix: &str, object: &Value, known: &[&str]) -> Result<(), FieldError> {
    let mut names = object.as_object().into_iter().flat_map(|fields| fields.keys());
    match names.find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(FieldError::new(
            format!("{prefix}{}", name.escape_debug()),
            format!("is an unknown field; the fields here are {}", known.join(", ")),
        )),
        None => Ok(()),
    }
}

fn check(
    patterns: &mut Patterns,
    field: &str,
    schema: &Value,
    value: &Value,
) -> Result<(), FieldError> {
    if let Some(problem) = problem(patterns, schema, value) {
        return Err(FieldError::new(field, problem));
    }
    if let Some(properties) = schema["properties"].as_object() {
        only_fields(
            &format!("{field}."),
            value,
            &Vec::from_iter(properties.keys().map(String::as_str)),
        )?;
    }
    let mut required =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if let Some(name) = required.find(|name| value[name].is_null()) {
        return Err(FieldError::new(format!("{field}.{name}"), "is required"));
    }
    for (name, value) in value.as_object().into_iter().flatten() {
        let schema = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
        check(patterns, &format!("{field}.{}", name.escape_debug()), schema, value)?;
    }
    let mut keys = BTreeSet::new();
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        check(patterns, &format!("{field}[{index}]"), &schema["items"], item)?;
        if let Some(key) = schema["x-kubernetes-list-map-keys"][0].as_str()
            && !keys.insert(item[key].to_string())
        {
            return Err(FieldError::new(format!("{field}[{index}].{key}"), "is a duplicate"));
        }
    }
    Ok(())
}

/// What is wrong with `value` itself, leaving aside what it contains.
fn problem(patterns: &mut Patterns, schema: &Value, value: &Value) -> Option<String> {
    let (right_type, expected) = match schema["type"].as_str() {
        Some("object") => (value.is_object(), "a map"),
        Some("array") => (value.is_array(), "a list"),
        Some("string") => (value.is_string(), "a string"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        Some("integer") => (
            value.as_i64().is_some_and(|n| i32::try_from(n).is_ok()),
            "a whole number that fits 32 bits",
        ),
        _ => (value.is_string() || value.is_number(), "a number or a string"),
    };
    if !right_type {
        return Some(if value.is_null() {
            "is required".into()
        } else {
            format!("must be {expected}")
        });
    }
    let (size, [least, most], unit) = match value {
        Value::Object(fields) => {
            (fields.len() as f64, ["minProperties", "maxProperties"], " entries")
        }
        Value::Array(items) => (items.len() as f64, ["minItems", "maxItems"], " items"),
        Value::String(text) => {
            (text.chars().count() as f64, ["minLength", "maxLength"], " characters")
        }
        _ => (value.as_f64()?, ["minimum", "maximum"], ""),
    };
    if let Some(least) = schema[least].as_f64().filter(|least| size < *least) {
        return Some(format!("must be at least {least}{unit}"));
    }
    if let Some(most) = schema[most].as_f64().filter(|most| size > *most) {
        return Some(format!("may be at most {most}{unit}"));
    }
    let text = value.as_str()?;
    if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.contains(value)) {
        let choices: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
        return Some(format!("({text:?}) must be one of {}", choices.join(", ")));
    }
    if schema["format"] == "date-time" {
        let rfc3339 = r"^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$";
        if !patterns.matches(rfc3339, text) || text.parse::<Timestamp>().is_err() {
            return Some(format!(
                "({text:?}) is not a time with seconds and an offset, like 2027-01-11T08:00:00Z"
            ));
        }
    }
    let pattern = schema["pattern"].as_str().filter(|pattern| !patterns.matches(pattern, text))?;
    Some(format!("({text:?}) must match {pattern}"))
}
