//! Judging an object by its kind's CRD.

use std::{cell::OnceCell, collections::BTreeMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube_cel::CompiledSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    metadata,
    schema::{SchemaChecker, check_field_names},
};
use crate::api::{FieldError, ParsedQueue, ParsedReservation, QueueSpec, ReservationSpec, crds};

/// Objects must have had their nulls dropped, as the API server drops them.
pub(crate) struct Validator {
    kinds: BTreeMap<String, KindSchema>,
    checker: SchemaChecker,
    evaluator: kube_cel::Validator,
}

struct KindSchema {
    schema: Value,
    /// Compiled when the first object of the kind is met.
    rules: OnceCell<CompiledSchema>,
}

impl Validator {
    pub fn new() -> Self {
        let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
        let metadata = settings.into_generator().into_root_schema_for::<ObjectMeta>().to_value();
        let mut kinds = BTreeMap::new();
        for crd in crds() {
            let mut schema = json!(crd.spec.versions)[0]["schema"]["openAPIV3Schema"].take();
            // A CRD leaves out the fields that every object has.
            schema["properties"]["apiVersion"] = json!({"type": "string"});
            schema["properties"]["kind"] = json!({"type": "string"});
            schema["properties"]["metadata"] = metadata.clone();
            kinds.insert(crd.spec.names.kind, KindSchema { schema, rules: OnceCell::new() });
        }
        Self { kinds, checker: SchemaChecker::default(), evaluator: kube_cel::Validator::new() }
    }

    /// Checks all but the values of the spec and of the status.
    pub fn check_outline(&mut self, kind: &str, object: &Value) -> Result<(), FieldError> {
        let schema = &schema_of(&self.kinds, kind)?.schema;
        check_field_names("", schema, object)?;
        self.checker.check("metadata", &schema["properties"]["metadata"], &object["metadata"])?;
        metadata::check(&object["metadata"])
    }

    /// Refuses a field that the spec does not have.
    pub fn check_spec_names(&self, kind: &str, object: &Value) -> Result<(), FieldError> {
        let schema = &schema_of(&self.kinds, kind)?.schema;
        check_field_names("spec.", &schema["properties"]["spec"], &object["spec"])
    }

    /// Checks the spec's values, and then the CEL rules. `old` is the object that it would replace.
    pub fn check_spec(
        &mut self,
        kind: &str,
        object: &Value,
        old: Option<&Value>,
    ) -> Result<(), FieldError> {
        let KindSchema { schema, rules } = schema_of(&self.kinds, kind)?;
        let spec = &object["spec"];
        if let Err(error) = self.checker.check("spec", &schema["properties"]["spec"], spec) {
            // Where the parser objects to the same field, it says it better than a pattern does.
            return Err(match parser_error(kind, spec) {
                Some(parsed) if parsed.field == error.field => parsed,
                _ => error,
            });
        }
        let rules = rules.get_or_init(|| kube_cel::compile_schema(schema));
        let old = old.map(seen_by_rules);
        let outcome = self.evaluator.validate_compiled(rules, &seen_by_rules(object), old.as_ref());
        let Some(broken) = outcome.err().into_iter().flatten().next() else {
            return Ok(());
        };
        let field = if broken.field_path.is_empty() { "metadata" } else { &broken.field_path };
        Err(FieldError::new(field, format!("is invalid: {}", broken.message)))
    }
}

fn schema_of<'a>(
    kinds: &'a BTreeMap<String, KindSchema>,
    kind: &str,
) -> Result<&'a KindSchema, FieldError> {
    kinds.get(kind).ok_or_else(|| {
        let known: Vec<_> = kinds.keys().map(String::as_str).collect();
        FieldError::new("kind", format!("is unknown; laycan has {}", known.join(", ")))
    })
}

/// The evaluator copies all that it is given, and no rule reads a status.
fn seen_by_rules(object: &Value) -> Value {
    json!({"metadata": {"name": object["metadata"]["name"]}, "spec": object["spec"]})
}

fn parser_error(kind: &str, spec: &Value) -> Option<FieldError> {
    match kind {
        "Queue" => ParsedQueue::parse(&QueueSpec::deserialize(spec).ok()?).err(),
        "Reservation" => ParsedReservation::parse(&ReservationSpec::deserialize(spec).ok()?).err(),
        _ => None,
    }
}
