//! The Queues: one tree for the unlabelled nodes, and one for each node label.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{
    ImportError, Options, access, add_requirement,
    capacity::{Capacities, Place, quantities},
    names,
    settings::{Settings, float},
    sharing::sharing,
    tree::{self, ROOT, YarnQueue},
};
use crate::api::{Quantities, Queue, QueueSpec, names::is_label_value};

const YARN_PATH: &str = "laycan.dev/yarn-path";
pub(crate) const YARN_LABEL: &str = "laycan.dev/yarn-label";

pub(super) fn convert(
    settings: &mut Settings,
    options: &Options,
    is_legacy: bool,
) -> Result<Vec<Queue>, ImportError> {
    let declared = tree::queues(settings);
    let labels = tree::labels(settings, &declared);
    if let Some((label, _)) = (options.label_capacity.iter()).find(|(l, _)| !labels.contains(l)) {
        return Err(ImportError::UnknownLabel { label: label.clone(), known: labels });
    }
    let partitions = std::iter::once(None).chain(labels.iter().map(|label| Some(&**label)));
    let members: Vec<_> = partitions
        .flat_map(|label| declared.iter().map(move |queue| (label, queue)))
        .filter(|(label, queue)| queue.may_use(*label))
        .collect();
    let places: Vec<_> = members.iter().map(|(l, queue)| (*l, &*queue.path)).collect();

    let converter = Converter {
        names: names::assign(&places, &options.root_name, &options.prefix),
        capacities: Capacities { renames: &options.resource_names, is_legacy },
        has_labels: !labels.is_empty(),
        options,
    };
    members.iter().map(|(label, queue)| converter.queue(settings, *label, queue)).collect()
}

struct Converter<'a> {
    options: &'a Options,
    names: HashMap<names::Place<'a>, String>,
    capacities: Capacities<'a>,
    has_labels: bool,
}

impl<'a> Converter<'a> {
    fn name(&self, label: Option<&'a str>, path: &'a str) -> String {
        self.names.get(&(label, path)).cloned().unwrap_or_default()
    }

    fn queue(
        &self,
        settings: &mut Settings,
        label: Option<&'a str>,
        yarn: &'a YarnQueue,
    ) -> Result<Queue, ImportError> {
        let name = self.name(label, &yarn.path);
        let keys = ["capacity", "maximum-capacity"].map(|setting| yarn.key(label, setting));
        let mut spec = match yarn.parent() {
            Some(parent) => {
                let root_key = yarn.key(label, "maximum-capacity").replacen(&yarn.path, ROOT, 1);
                let allowed = self.capacities.percent_allowed_by_root(settings, &root_key);
                let place = Place {
                    is_labelled: label.is_some(),
                    percent_allowed: allowed.filter(|_| parent == ROOT),
                };
                let (minimum, maximum) = self.capacities.bounds(settings, &keys, place);
                QueueSpec {
                    parent_name: Some(self.name(label, parent)),
                    capacity: quantities(&minimum),
                    max_capacity: quantities(&maximum),
                    ..QueueSpec::default()
                }
            }
            None => {
                for key in &keys {
                    let value = settings.take(key);
                    if key == &keys[1]
                        && self.capacities.percent_allowed_by_root(settings, key).is_some()
                    {
                        settings.note(key, "a root has all of its nodes, so this limits each of its children instead");
                    } else if value.is_some_and(|value| float(&value) != Some(100.0)) {
                        settings.skip::<()>(key, "a root has all of its nodes");
                    }
                }
                self.root(settings, label, &name)?
            }
        };
        spec.state = access::state(settings, yarn);
        spec.namespace_selector = access::namespaces(settings, yarn, &name);
        // YARN books unlabelled nodes only.
        if label.is_none() {
            spec.sharing = sharing(settings, yarn, &name);
        }

        let mut queue = Queue::new(&name, spec);
        let annotations = queue.metadata.annotations.get_or_insert_default();
        annotations.insert(YARN_PATH.into(), yarn.path.clone());
        annotations.extend(label.map(|label| (YARN_LABEL.into(), label.into())));
        Ok(queue)
    }

    fn root(
        &self,
        settings: &mut Settings,
        label: Option<&str>,
        name: &str,
    ) -> Result<QueueSpec, ImportError> {
        let key = &self.options.label_key;
        let given = (self.options.label_capacity.iter()).rfind(|(l, _)| Some(&**l) == label);
        let (amounts, node_selector) = match (label, given) {
            (None, _) => {
                let mut selector = self.options.node_selector.clone();
                if self.has_labels
                    && let Some(selector) = &mut selector
                {
                    add_requirement(selector, key.clone(), "DoesNotExist", Vec::new());
                }
                (self.options.capacity.as_ref(), selector)
            }
            (Some(_), Some((_, amounts))) => (Some(amounts), None),
            (Some(label), None) => {
                let value = if is_label_value(label) { label } else { name };
                let note = format!(
                    "has the nodes labelled {key}={value}. Label them, or give --label-capacity {label}:…"
                );
                settings.note(name, note);
                let match_labels = Some([(key.clone(), value.to_owned())].into());
                (None, Some(LabelSelector { match_labels, match_expressions: None }))
            }
        };
        let mut capacity = Quantities::new();
        for (resource, amount) in amounts.into_iter().flatten() {
            let resource = self.capacities.kubernetes_name(resource);
            if capacity.insert(resource.into(), amount.clone()).is_some() {
                return Err(ImportError::RepeatedResource {
                    root: name.to_owned(),
                    resource: resource.to_owned(),
                });
            }
        }
        Ok(QueueSpec { capacity, node_selector, ..QueueSpec::default() })
    }
}
