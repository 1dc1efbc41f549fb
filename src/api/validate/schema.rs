//! The OpenAPI keywords that laycan's schemas use.

use std::collections::{BTreeMap, BTreeSet};

use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use crate::api::FieldError;

/// What the API server takes for a `date-time`, which is a little more than RFC 3339.
const DATE_TIME: &str =
    r"^\d{4}-\d\d-\d\d[Tt]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?([Zz]|[+-]\d\d:\d\d)$";

/// Refuses a field that the schema does not have, at any depth. `prefix` is empty or ends in a dot.
pub(super) fn check_field_names(
    prefix: &str,
    schema: &Value,
    value: &Value,
) -> Result<(), FieldError> {
    if let Some(items) = value.as_array() {
        let list = prefix.trim_end_matches('.');
        for (index, item) in items.iter().enumerate() {
            check_field_names(&format!("{list}[{index}]."), &schema["items"], item)?;
        }
    }
    let (Some(known), Some(fields)) = (schema["properties"].as_object(), value.as_object()) else {
        return Ok(());
    };
    for (name, value) in fields {
        let Some(schema) = known.get(name) else {
            let known: Vec<_> = known.keys().map(String::as_str).collect();
            let problem = format!("is an unknown field; the fields here are {}", known.join(", "));
            return Err(FieldError::new(format!("{prefix}{name}"), problem));
        };
        check_field_names(&format!("{prefix}{name}."), schema, value)?;
    }
    Ok(())
}

/// Checks values, and compiles each pattern once.
#[derive(Default)]
pub(super) struct SchemaChecker {
    patterns: BTreeMap<String, Regex>,
}

impl SchemaChecker {
    pub fn check(&mut self, field: &str, schema: &Value, value: &Value) -> Result<(), FieldError> {
        if let Some(problem) = type_problem(schema, value).or_else(|| size_problem(schema, value)) {
            return Err(FieldError::new(field, problem));
        }
        match value {
            Value::String(text) => self.check_text(field, schema, text),
            Value::Array(items) => self.check_items(field, schema, items),
            Value::Object(_) => self.check_fields(field, schema, value),
            Value::Null | Value::Bool(_) | Value::Number(_) => Ok(()),
        }
    }

    fn check_fields(&mut self, field: &str, schema: &Value, map: &Value) -> Result<(), FieldError> {
        for name in strings(&schema["required"]) {
            if map[name].is_null() {
                return Err(FieldError::new(format!("{field}.{name}"), "is required"));
            }
        }
        for (name, value) in map.as_object().into_iter().flatten() {
            if let Some(schema) =
                schema["properties"].get(name).or(schema.get("additionalProperties"))
            {
                self.check(&format!("{field}.{name}"), schema, value)?;
            }
        }
        Ok(())
    }

    fn check_items(
        &mut self,
        field: &str,
        schema: &Value,
        items: &[Value],
    ) -> Result<(), FieldError> {
        let mut keys = BTreeSet::new();
        for (index, item) in items.iter().enumerate() {
            self.check(&format!("{field}[{index}]"), &schema["items"], item)?;
            if let Some(key) = schema["x-kubernetes-list-map-keys"][0].as_str()
                && !keys.insert(item[key].to_string())
            {
                return Err(FieldError::new(format!("{field}[{index}].{key}"), "is a duplicate"));
            }
        }
        Ok(())
    }

    fn check_text(&mut self, field: &str, schema: &Value, text: &str) -> Result<(), FieldError> {
        let choices = strings(&schema["enum"]);
        if !choices.is_empty() && !choices.contains(&text) {
            let problem = format!("must be one of {}", choices.join(", "));
            return Err(FieldError::quoting(field, text, problem));
        }
        if schema["format"] == "date-time" && !self.is_date_time(text) {
            let problem = "is not a time with seconds and an offset, like 2027-01-11T08:00:00Z";
            return Err(FieldError::quoting(field, text, problem));
        }
        if let Some(pattern) = schema["pattern"].as_str()
            && !self.matches(pattern, text)
        {
            return Err(FieldError::quoting(field, text, format!("must match {pattern}")));
        }
        Ok(())
    }

    fn is_date_time(&mut self, text: &str) -> bool {
        let date = text.split_once(['T', 't']).map(|(date, _)| date.parse::<jiff::civil::Date>());
        matches!(date, Some(Ok(_))) && self.matches(DATE_TIME, text)
    }

    /// As in Go, `\s` and `\d` stand for ASCII characters only.
    #[expect(clippy::expect_used, reason = "the patterns are constants of laycan's schemas")]
    fn matches(&mut self, pattern: &str, text: &str) -> bool {
        let compile =
            || RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern");
        self.patterns.entry(pattern.into()).or_insert_with(compile).is_match(text.as_bytes())
    }
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn type_problem(schema: &Value, value: &Value) -> Option<String> {
    let (is_right, expected) = match schema["type"].as_str() {
        Some("object") => (value.is_object(), "a map"),
        Some("array") => (value.is_array(), "a list"),
        Some("string") => (value.is_string(), "a string"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        Some("integer") => (value.is_i64(), "a whole number"),
        // Only a quantity has no type.
        _ => (value.is_string() || value.is_number(), "a number or a string"),
    };
    if is_right {
        None
    } else if value.is_null() {
        Some("is required".into())
    } else {
        Some(format!("must be {expected}"))
    }
}

fn size_problem(schema: &Value, value: &Value) -> Option<String> {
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
    match (schema[least].as_f64(), schema[most].as_f64()) {
        (Some(least), _) if size < least => Some(format!("must be at least {least}{unit}")),
        (_, Some(most)) if size > most => Some(format!("may be at most {most}{unit}")),
        _ => None,
    }
}
