//! Just enough of an API server for the planner: validation, identity, and the order of creation.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, anyhow, bail};
use k8s_openapi::api::core::v1::{Namespace, Node, Pod};
use kube::Resource;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::text;
use crate::{
    api::{
        FieldError, ParsedQueue, ParsedReservation, Queue, Reservation, Stored, Timestamp,
        Validator,
        condition::{self, AT_RISK},
    },
    cli::support::{manifests::Manifest, output::eprint_line},
    engine::Time,
    model::PodInfo,
    planner::{Input, Planner, WatchEvent},
};

pub(super) struct Cluster {
    now: Time,
    validator: Validator,
    /// In order of first appearance, each with a label for messages.
    objects: Vec<(String, Value)>,
    /// By kind, namespace and name.
    index: BTreeMap<[String; 3], usize>,
}

pub(super) struct Outcome {
    /// The Queues and Reservations, with their statuses.
    pub objects: Vec<Value>,
    /// The bookings that were not at risk before and are now, each with its cause.
    pub endangered: Vec<String>,
}

impl Cluster {
    pub fn new(now: Time) -> Self {
        Self { now, validator: Validator::new(), objects: Vec::new(), index: BTreeMap::new() }
    }

    pub fn apply(&mut self, Manifest { source, mut object }: Manifest) -> anyhow::Result<()> {
        let (version, kind) =
            (text(&object, "/apiVersion").to_owned(), text(&object, "/kind").to_owned());
        let is_ours = version.starts_with(&*Queue::group(&()));
        if !is_ours && (version != "v1" || !["Node", "Pod", "Namespace"].contains(&kind.as_str())) {
            if ["Queue", "Reservation"].contains(&kind.as_str()) {
                eprint_line(&format!(
                    "{source}: ignoring a {kind} of {version}, which is not laycan's"
                ));
            }
            return Ok(());
        }
        let name = match (text(&object, "/metadata/name"), text(&object, "/metadata/generateName"))
        {
            ("", "") => bail!("{source}: a {kind} has no metadata.name"),
            ("", prefix) => format!("{prefix}{}", self.objects.len()),
            (name, _) => name.into(),
        };
        let label = format!("{source}: {kind} {name}");
        object["metadata"]["name"] = name.clone().into();
        if let Some(metadata) = object["metadata"].as_object_mut() {
            match kind.as_str() {
                "Reservation" | "Pod" => {
                    metadata.entry("namespace").or_insert("default".into());
                }
                _ => drop(metadata.remove("namespace")),
            }
        }
        if is_ours {
            self.validate(&version, &kind, &object).context(label.clone())?;
        }
        let key = [kind, text(&object, "/metadata/namespace").into(), name];
        match self.index.get(&key) {
            Some(&index) if is_ours => update(&mut self.objects[index].1, object).context(label)?,
            Some(&index) => self.objects[index] = (label, object),
            None => {
                self.index.insert(key, self.objects.len());
                self.objects.push((label, object));
            }
        }
        Ok(())
    }

    fn validate(&mut self, version: &str, kind: &str, object: &Value) -> anyhow::Result<()> {
        if version != Queue::api_version(&()) {
            bail!("apiVersion must be {}", Queue::api_version(&()));
        }
        let Err(error) = self.validator.check(kind, object) else {
            return Ok(());
        };
        // Where the parser objects to the same field, it says it better than a pattern does.
        let parsed: Option<FieldError> = match kind {
            "Queue" => {
                decode(&object["spec"]).ok().and_then(|spec| ParsedQueue::parse(&spec).err())
            }
            _ => {
                decode(&object["spec"]).ok().and_then(|spec| ParsedReservation::parse(&spec).err())
            }
        };
        Err(parsed.filter(|parsed| parsed.field == error.field).unwrap_or(error).into())
    }

    /// A planner that has been told of every object.
    fn planner(&self) -> anyhow::Result<Planner> {
        let mut planner = Planner::default();
        let mut observe = |input| planner.observe(input, self.now);
        for listed in [
            Input::Queue(listed()),
            Input::Reservation(listed()),
            Input::Node(listed()),
            Input::Namespace(listed()),
        ] {
            observe(listed);
        }
        let (mut pods, mut namespaces) = (Vec::new(), BTreeMap::new());
        for (index, (label, object)) in self.objects.iter().enumerate() {
            let mut load = || {
                match text(object, "/kind") {
                    "Queue" => observe(Input::Queue(WatchEvent::Applied(
                        self.stored::<Queue>(index, object)?,
                    ))),
                    "Reservation" => {
                        let reservation = self.stored::<Reservation>(index, object)?;
                        let status =
                            reservation.status.as_ref().map_err(|problem| anyhow!("{problem}"))?;
                        status.booking.as_ref().map(|booking| booking.waves()).transpose()?;
                        namespaces.entry(text(object, "/metadata/namespace")).or_default();
                        observe(Input::Reservation(WatchEvent::Applied(reservation)));
                    }
                    "Node" => observe(Input::Node(WatchEvent::Applied(
                        decode::<Node>(&with_text_quantities(object))?.into(),
                    ))),
                    "Pod" => {
                        pods.extend(PodInfo::of(decode::<Pod>(&with_text_quantities(object))?))
                    }
                    "Namespace" => {
                        let labels = decode::<Namespace>(object)?.metadata.labels;
                        namespaces
                            .insert(text(object, "/metadata/name"), labels.unwrap_or_default());
                    }
                    _ => {}
                }
                anyhow::Ok(())
            };
            load().context(label.clone())?;
        }
        for (name, mut labels) in namespaces {
            labels.insert("kubernetes.io/metadata.name".into(), name.into());
            observe(Input::Namespace(WatchEvent::Applied((name.into(), labels))));
        }
        observe(Input::OtherPods(pods.iter().collect()));
        Ok(planner)
    }

    pub fn decide(self) -> anyhow::Result<Outcome> {
        let mut planner = self.planner()?;
        planner.run_to_completion(self.now);
        let mut outcome = Outcome { objects: Vec::new(), endangered: Vec::new() };
        for (index, (_, mut object)) in self.objects.into_iter().enumerate() {
            let name = text(&object, "/metadata/name");
            object["status"] = match text(&object, "/kind") {
                "Queue" => json!(planner.queue_status(name)),
                "Reservation" => {
                    let status = planner.reservation_status(&index.to_string()).unwrap_or_default();
                    let before =
                        decode::<Vec<_>>(&object["status"]["conditions"]).unwrap_or_default();
                    let is_new = condition::holding(&before, AT_RISK).is_none();
                    if let Some(risk) =
                        condition::holding(&status.conditions, AT_RISK).filter(|_| is_new)
                    {
                        outcome.endangered.push(format!(
                            "{}/{name}: {}",
                            text(&object, "/metadata/namespace"),
                            risk.message
                        ));
                    }
                    json!(status)
                }
                _ => continue,
            };
            outcome.objects.push(object);
        }
        Ok(outcome)
    }

    fn stored<K>(&self, index: usize, object: &Value) -> anyhow::Result<Box<Stored<K>>>
    where
        K: kube::core::object::HasSpec + kube::core::object::HasStatus,
        Stored<K>: DeserializeOwned,
    {
        let mut stored: Stored<K> = decode(object)?;
        let metadata = &mut stored.metadata;
        metadata.uid = Some(index.to_string());
        metadata.resource_version = Some("1".into());
        metadata.generation.get_or_insert(1);
        // A nanosecond apart, so that the order in the files is the order of creation.
        let created = Timestamp(self.now)
            .to_jiff()
            .saturating_add(std::time::Duration::from_nanos(index as u64))?;
        metadata.creation_timestamp.get_or_insert(created.into());
        Ok(Box::new(stored))
    }
}

fn listed<T>() -> WatchEvent<T> {
    WatchEvent::Listed(HashSet::new())
}

/// As `kubectl apply` would: the spec is replaced, and the status stays.
fn update(earlier: &mut Value, mut later: Value) -> anyhow::Result<()> {
    if earlier["spec"]["parentName"] != later["spec"]["parentName"] {
        bail!("spec.parentName cannot be changed; create another queue");
    }
    if earlier["spec"] != later["spec"] {
        let generation = earlier["metadata"]["generation"].as_i64().unwrap_or(1);
        earlier["metadata"]["generation"] = generation.saturating_add(1).into();
        earlier["spec"] = later["spec"].take();
    }
    if earlier.get("status").is_none() && later.get("status").is_some() {
        earlier["status"] = later["status"].take();
    }
    Ok(())
}

fn decode<T: DeserializeOwned>(value: &Value) -> anyhow::Result<T> {
    Ok(serde_path_to_error::deserialize(value)?)
}

/// The API server takes `cpu: 0.5`, and k8s-openapi only `cpu: "0.5"`.
fn with_text_quantities(object: &Value) -> Value {
    const QUANTITY_MAPS: [&str; 6] =
        ["capacity", "allocatable", "requests", "limits", "overhead", "allocatedResources"];
    fn convert(value: &Value, is_quantity: bool) -> Value {
        match value {
            Value::Number(number) if is_quantity => number.to_string().into(),
            Value::Array(items) => items.iter().map(|item| convert(item, false)).collect(),
            Value::Object(fields) => {
                let inside = |name: &str| is_quantity || QUANTITY_MAPS.contains(&name);
                fields
                    .iter()
                    .map(|(name, field)| (name.clone(), convert(field, inside(name))))
                    .collect()
            }
            other => other.clone(),
        }
    }
    convert(object, false)
}
