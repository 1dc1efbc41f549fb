//! The rules for names and labels, which are the API server's own and stand in no CRD.

use serde_json::Value;

use crate::api::{
    FieldError,
    names::{is_dns_label, is_domain, is_label_value, is_qualified_name},
};

const DNS_NAME: &str = "must be lower-case letters, digits and dashes, as in a DNS name";
const LABEL_VALUE: &str = "must be at most 63 letters, digits, dashes, dots and underscores, with a letter or digit at each end";
const QUALIFIED_NAME: &str = "is not a name like team or example.com/team";

/// The fields of `metadata` must be known to have the right types.
pub(super) fn check(metadata: &Value) -> Result<(), FieldError> {
    if metadata["name"].as_str().is_some_and(|name| !is_domain(name)) {
        return Err(FieldError::new("metadata.name", DNS_NAME));
    }
    if let Some(prefix) = metadata["generateName"].as_str()
        && !is_domain(&format!("{prefix}0"))
    {
        return Err(FieldError::new("metadata.generateName", DNS_NAME));
    }
    if let Some(namespace) = metadata["namespace"].as_str()
        && !is_dns_label(namespace)
    {
        return Err(FieldError::new("metadata.namespace", DNS_NAME));
    }
    for (key, value) in metadata["labels"].as_object().into_iter().flatten() {
        if !is_qualified_name(key) {
            return Err(FieldError::quoting("metadata.labels", key, QUALIFIED_NAME));
        }
        if let Some(value) = value.as_str()
            && !is_label_value(value)
        {
            return Err(FieldError::quoting(format!("metadata.labels.{key}"), value, LABEL_VALUE));
        }
    }
    for (key, _) in metadata["annotations"].as_object().into_iter().flatten() {
        if !is_qualified_name(&key.to_lowercase()) {
            return Err(FieldError::quoting("metadata.annotations", key, QUALIFIED_NAME));
        }
    }
    for name in metadata["finalizers"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if !is_qualified_name(name) {
            return Err(FieldError::quoting("metadata.finalizers", name, QUALIFIED_NAME));
        }
    }
    Ok(())
}
