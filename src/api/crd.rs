//! The CustomResourceDefinitions, with the rules that span more than one field.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps, JSONSchemaPropsOrArray, ValidationRule,
};
use kube::CustomResourceExt;
use serde_json::Value;

use super::{
    Queue, Reservation, Timestamp, YarnCluster,
    limits::{self, LONGEST_LEAD},
};
use crate::engine::parse_duration;

/// A rule in CEL for the API server, and the same in Rust for files that never meet one.
pub(super) struct Rule {
    /// The object that it is about: field names from the top, with `[]` for a list's items.
    pub path: &'static [&'static str],
    cel: &'static str,
    pub message: &'static str,
    pub holds: fn(&Value) -> bool,
}

fn has(object: &Value, field: &str) -> bool {
    !object[field].is_null()
}

fn in_order(object: &Value, earlier: &str, later: &str) -> bool {
    let time = |field: &str| object[field].as_str()?.parse::<Timestamp>().ok();
    time(earlier).zip(time(later)).is_none_or(|(earlier, later)| earlier < later)
}

const SHORT_NAME: Rule = Rule {
    path: &[],
    cel: "size(self.metadata.name) <= 63",
    message: "metadata.name may be at most 63 characters, so that a pod's label can hold it",
    holds: |object| {
        object["metadata"]["name"].as_str().is_none_or(|name| name.len() <= limits::NAME)
    },
};

const QUEUE_RULES: &[Rule] = &[
    SHORT_NAME,
    Rule {
        path: &["spec"],
        cel: "has(self.parentName) ? has(oldSelf.parentName) && self.parentName == oldSelf.parentName \
              : !has(oldSelf.parentName)",
        message: "parentName cannot be changed; create another queue",
        holds: |_| true,
    },
    Rule {
        path: &["spec"],
        cel: "!has(self.parentName) || !(has(self.nodeSelector) || has(self.horizon))",
        message: "nodeSelector and horizon are for roots only, and this queue has a parentName",
        holds: |spec| {
            !has(spec, "parentName") || !(has(spec, "nodeSelector") || has(spec, "horizon"))
        },
    },
    Rule {
        path: &["spec"],
        cel: "!has(self.placement) || has(self.nodeSelector)",
        message: "placement is for roots with a nodeSelector",
        holds: |spec| !has(spec, "placement") || has(spec, "nodeSelector"),
    },
    Rule {
        path: &["spec"],
        cel: "!has(self.parentName) || !(has(self.leadTime) || has(self.disruptionBudgets))",
        message: "leadTime and disruptionBudgets are for roots only, and this queue has a parentName",
        holds: |spec| {
            !has(spec, "parentName") || !(has(spec, "leadTime") || has(spec, "disruptionBudgets"))
        },
    },
    Rule {
        path: &["spec"],
        cel: "!has(self.leadTime) || !self.leadTime.contains('d') \
              && duration(self.leadTime) > duration('0s') && duration(self.leadTime) <= duration('1h')",
        message: "leadTime must be from 1s to 1h",
        holds: |spec| {
            let in_range =
                |text| parse_duration(text).is_some_and(|lead| (1..=LONGEST_LEAD).contains(&lead));
            spec["leadTime"].as_str().is_none_or(|text| !text.contains('d') && in_range(text))
        },
    },
    Rule {
        path: &["spec", "capacityWindows", "[]"],
        cel: "self.start < self.end",
        message: "end must be after start",
        holds: |window| in_order(window, "start", "end"),
    },
];

const RESERVATION_RULES: &[Rule] = &[
    SHORT_NAME,
    Rule {
        path: &["spec"],
        cel: "!has(self.start) || !(has(self.earliestStart) || has(self.deadline))",
        message: "start is an exact time, so it cannot be combined with earliestStart or deadline",
        holds: |spec| !has(spec, "start") || !(has(spec, "earliestStart") || has(spec, "deadline")),
    },
    Rule {
        path: &["spec"],
        cel: "!has(self.earliestStart) || !has(self.deadline) || self.earliestStart < self.deadline",
        message: "deadline must be after earliestStart",
        holds: |spec| in_order(spec, "earliestStart", "deadline"),
    },
    Rule {
        path: &["spec"],
        cel: "!has(self.recurrence) || !(has(self.start) || has(self.deadline))",
        message: "recurrence cannot be combined with start or deadline; bound a series with \
                  earliestStart and recurrence.until",
        holds: |spec| !has(spec, "recurrence") || !(has(spec, "start") || has(spec, "deadline")),
    },
    Rule {
        path: &["spec", "requests", "[]"],
        cel: "!has(self.gangSize) || self.gangSize < 1 || (has(self.count) ? self.count : 1) % self.gangSize == 0",
        message: "gangSize must divide count",
        holds: |request| {
            let count = request["count"].as_i64().unwrap_or(1);
            request["gangSize"].as_i64().is_none_or(|size| size < 1 || count % size == 0)
        },
    },
    Rule {
        path: &["spec", "application"],
        cel: "has(self.yarn) != has(self.spark)",
        message: "exactly one of yarn and spark is needed",
        holds: |application| has(application, "yarn") != has(application, "spark"),
    },
];

pub(super) fn rules(kind: &str) -> &'static [Rule] {
    match kind {
        "Queue" => QUEUE_RULES,
        "Reservation" => RESERVATION_RULES,
        _ => &[],
    }
}

/// Every CustomResourceDefinition that laycan needs.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let mut crds = vec![Queue::crd(), Reservation::crd(), YarnCluster::crd()];
    for crd in &mut crds {
        let versions = crd.spec.versions.iter_mut();
        for schema in
            versions.filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut())
        {
            for rule in rules(&crd.spec.names.kind) {
                add(schema, rule);
            }
            unwrap_descriptions(schema);
        }
    }
    crds
}

fn add(schema: &mut JSONSchemaProps, rule: &Rule) {
    let target = rule.path.iter().try_fold(schema, |schema, step| match &mut schema.items {
        Some(JSONSchemaPropsOrArray::Schema(items)) => Some(&mut **items),
        _ => schema.properties.as_mut()?.get_mut(*step),
    });
    if let Some(target) = target {
        target.x_kubernetes_validations.get_or_insert_default().push(ValidationRule {
            rule: rule.cel.into(),
            message: Some(rule.message.into()),
            ..ValidationRule::default()
        });
    }
}

/// `kubectl explain` wraps lines itself, and keeps the breaks of a doc comment.
fn unwrap_descriptions(schema: &mut JSONSchemaProps) {
    if let Some(description) = &mut schema.description {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    schema.properties.iter_mut().flat_map(|all| all.values_mut()).for_each(unwrap_descriptions);
    if let Some(JSONSchemaPropsOrArray::Schema(items)) = &mut schema.items {
        unwrap_descriptions(items);
    }
}
