//! Kubernetes' labels and their selectors.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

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
