//! Kubernetes' labels and their selectors.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use crate::api::limits;

pub(crate) fn is_label_value(text: &str) -> bool {
    let is_mark = |letter: char| "-_.".contains(letter);
    text.len() <= limits::NAME
        && text.trim_matches(is_mark) == text
        && text.chars().all(|c| c.is_ascii_alphanumeric() || is_mark(c))
}

pub(crate) fn add_requirement(
    selector: &mut LabelSelector,
    key: String,
    operator: &str,
    values: Vec<String>,
) {
    let expressions = selector.match_expressions.get_or_insert_default();
    expressions.push(LabelSelectorRequirement {
        key,
        operator: operator.into(),
        values: (!values.is_empty()).then_some(values),
    });
}
