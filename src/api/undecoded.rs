//! A Reservation whose spec and status are still text.
//!
//! A leader's watch mostly shows what it has just written itself, which it need not decode.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};

use super::{
    FieldError, Reservation, Stored,
    json::pruned,
    stored::{Metadata, UnreadableStatus, decode, decode_status},
};

#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = Reservation)]
pub(crate) struct UndecodedReservation {
    #[serde(default, deserialize_with = "as_in_stored")]
    metadata: ObjectMeta,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

fn as_in_stored<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    Metadata::deserialize(deserializer).map(Into::into)
}

fn parse(part: &str, text: Option<&RawValue>) -> Result<Value, FieldError> {
    let mut text = serde_json::Deserializer::from_str(text.map_or("null", RawValue::get));
    pruned(&mut text).map_err(|error| FieldError::unreadable(part, &error))
}

impl UndecodedReservation {
    pub fn decode(self) -> Stored<Reservation> {
        let spec = parse("spec", self.spec.as_deref()).and_then(|spec| decode("spec", &spec));
        let status = match parse("status", self.status.as_deref()) {
            Ok(status) => decode_status(status),
            Err(problem) => Err(Box::new(UnreadableStatus {
                problem,
                booking: Value::Null,
                rest: Default::default(),
            })),
        };
        Stored { metadata: self.metadata, spec, status }
    }

    /// Whether its status is for its current spec.
    pub fn is_answered(&self) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            observed_generation: Option<i64>,
        }

        let answer =
            self.status.as_ref().and_then(|it| serde_json::from_str::<Answer>(it.get()).ok());
        answer.and_then(|it| it.observed_generation) == self.metadata.generation
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(parts: &str) -> (String, UndecodedReservation) {
        let text = format!(r#"{{"metadata": {{"name": "a", "generation": 2}}, {parts}}}"#);
        let undecoded = serde_json::from_str(&text).unwrap();
        (text, undecoded)
    }

    #[test]
    fn it_decodes_to_what_is_read_at_once() {
        let deep = format!(r#""status": {{"booking": {}{}}}"#, "[".repeat(500), "]".repeat(500));
        for parts in [
            r#""spec": {"queueName": "q", "requests": []}, "status": {"observedGeneration": 2}"#,
            r#""spec": {"queueName": 1}, "status": null"#,
            r#""status": {"phase": 7, "booking": {"allocations": "none"}}"#,
            &deep,
        ] {
            let (text, undecoded) = read(parts);
            let at_once: Stored<Reservation> = serde_json::from_str(&text).unwrap();
            assert_eq!(format!("{:?}", undecoded.decode()), format!("{at_once:?}"));
        }
    }

    #[test]
    fn a_status_that_is_no_value_is_not_taken_for_an_empty_one() {
        assert!(read(r#""status": {"booking": 1e999}"#).1.decode().status.is_err());
    }

    #[test]
    fn only_a_status_of_its_generation_is_an_answer() {
        let is_answered = |generation| {
            read(&format!(r#""status": {{"observedGeneration": {generation}}}"#)).1.is_answered()
        };
        assert_eq!(["1", "2", "null"].map(is_answered), [false, true, false]);
    }
}
