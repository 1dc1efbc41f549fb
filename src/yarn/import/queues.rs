//! The Queues: one tree for the unlabelled nodes, and one for each node label.

use std::collections::{HashMap, HashSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{
    ImportError, Options, access, add_requirement, application_limits,
    capacity::{Ancestry, Capacities, quantities},
    names,
    settings::{Settings, float},
    sharing::sharing,
    tree::{self, ROOT, YarnQueue},
};
use crate::{
    api::{Quantities, Queue, QueueSpec, QueueState, names::is_label_value},
    engine::{Capacity, CapacityVector},
};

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

    let calculator = settings.peek("resource-calculator").ok().flatten();
    let counts_all_resources =
        calculator.is_some_and(|it| it.ends_with("DominantResourceCalculator"));
    let mut converter = Converter {
        names: names::assign(&places, &options.root_name, &options.prefix),
        capacities: Capacities {
            renames: &options.resource_names,
            is_legacy,
            counts_all_resources,
        },
        has_labels: !labels.is_empty(),
        root_maximum: None,
        shut: HashSet::new(),
        with_capacity: HashSet::new(),
        options,
    };
    let queues = members.iter().map(|(label, queue)| converter.queue(settings, *label, queue));
    let mut queues = queues.collect::<Result<Vec<_>, _>>()?;

    let with_capacity: HashSet<_> = converter.with_capacity.iter().map(|(_, path)| *path).collect();
    for ((_, yarn), queue) in members.iter().zip(&mut queues) {
        let has_capacity = with_capacity.contains(&*yarn.path);
        if queue.spec.state.is_none()
            && application_limits::allow_none(settings, yarn, has_capacity)
        {
            queue.spec.state = Some(QueueState::Closed);
        }
    }
    Ok(queues)
}

struct Converter<'a> {
    options: &'a Options,
    names: HashMap<names::Place<'a>, String>,
    capacities: Capacities<'a>,
    has_labels: bool,
    /// Of the tree that is being converted.
    root_maximum: Option<CapacityVector>,
    shut: HashSet<names::Place<'a>>,
    /// Neither they nor a queue above them has the capacity 0.
    with_capacity: HashSet<names::Place<'a>>,
}

impl<'a> Converter<'a> {
    fn name(&self, label: Option<&'a str>, path: &'a str) -> String {
        self.names.get(&(label, path)).cloned().unwrap_or_default()
    }

    fn queue(
        &mut self,
        settings: &mut Settings,
        label: Option<&'a str>,
        yarn: &'a YarnQueue,
    ) -> Result<Queue, ImportError> {
        let name = self.name(label, &yarn.path);
        let keys = ["capacity", "maximum-capacity"].map(|setting| yarn.key(label, setting));
        let mut spec = match yarn.parent() {
            Some(parent) => {
                let ancestry = Ancestry {
                    is_labelled: label.is_some(),
                    is_shut: self.shut.contains(&(label, parent)),
                    root_maximum: self.root_maximum.clone().filter(|_| parent == ROOT),
                };
                let (minimum, maximum) = self.capacities.bounds(settings, &keys, &ancestry);
                if ancestry.is_shut || maximum.default.is_some_and(Capacity::is_zero) {
                    self.shut.insert((label, &yarn.path));
                }
                if self.with_capacity.contains(&(label, parent))
                    && minimum.get("memory").is_some_and(|memory| !memory.is_zero())
                {
                    self.with_capacity.insert((label, &yarn.path));
                }
                QueueSpec {
                    parent_name: Some(self.name(label, parent)),
                    capacity: quantities(&minimum),
                    max_capacity: quantities(&maximum),
                    ..QueueSpec::default()
                }
            }
            None => {
                if settings.take(&keys[0]).is_some_and(|value| float(&value) != Some(100.0)) {
                    settings.skip::<()>(&keys[0], "a root has all of its nodes");
                }
                self.root_maximum = self.capacities.root_maximum(settings, &keys[1]);
                self.with_capacity.insert((label, &yarn.path));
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
