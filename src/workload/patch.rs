//! The one patch that laycan makes to a workload.

use json_patch::Patch;
use serde_json::{Map, Value, json};

use super::{
    object::{PROMISE_ANNOTATION, Workload},
    record::{RECORD_ANNOTATION, Record},
    templates::templates,
};
use crate::{
    api::Timestamp,
    engine::Name,
    model::pod::{GATE, RESERVATION_LABEL},
};

/// All that laycan sets on a workload.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Marks {
    pub record: Record,
    pub is_suspended: bool,
    pub promised_start: Option<Timestamp>,
    /// The Reservation to label and gate the templates for, if they are to be edited.
    pub gate_for: Option<Name>,
}

impl Marks {
    /// A JSON Patch that holds only for this version of `workload`.
    pub fn patch(&self, workload: &Workload) -> Patch {
        #[expect(
            clippy::expect_used,
            reason = "it was written from a value, within the depth limit"
        )]
        let mut old: Value = serde_json::from_str(&workload.json).expect("a workload's JSON");
        let mut new = old.clone();
        if self.is_suspended != workload.is_suspended {
            set(&mut new, &workload.kind.suspend, self.is_suspended.into());
        }
        let annotations = &mut new["metadata"]["annotations"];
        let record = serde_json::to_string(&self.record).ok();
        json_patch::merge(
            annotations,
            &json!({RECORD_ANNOTATION: record, PROMISE_ANNOTATION: self.promised_start}),
        );
        if let Some(reservation) = &self.gate_for {
            for template in templates(&workload.kind, &old) {
                set(&mut new, &template.pointer, gated(template.value, reservation));
            }
        }
        // The patch then sets the version, which makes the API server check it.
        old["metadata"]["resourceVersion"] = Value::Null;
        json_patch::diff(&old, &new)
    }
}

fn gated(template: &Value, reservation: &str) -> Value {
    let mut gates = template["spec"]["schedulingGates"].as_array().cloned().unwrap_or_default();
    if gates.iter().all(|gate| gate["name"] != GATE) {
        gates.push(json!({"name": GATE}));
    }
    let mut template = template.clone();
    let marks = json!({
        "metadata": {"labels": {RESERVATION_LABEL: reservation}},
        "spec": {"schedulingGates": gates},
    });
    json_patch::merge(&mut template, &marks);
    template
}

/// Puts `value` at a JSON Pointer, and makes the objects that are missing on the way there.
pub(crate) fn set(object: &mut Value, pointer: &str, value: Value) {
    if let Some(place) = object.pointer_mut(pointer) {
        *place = value;
    } else if let Some((parent, token)) = pointer.rsplit_once('/') {
        let mut fields = match object.pointer_mut(parent).map(Value::take) {
            Some(Value::Object(fields)) => fields,
            _ => Map::new(),
        };
        fields.insert(token.replace("~1", "/").replace("~0", "~"), value);
        set(object, parent, fields.into());
    }
}
