//! The Queues: one tree for the unlabelled nodes, and one for each node label.

use std::collections::HashMap;

use anyhow::{anyhow, bail};

use super::{
    Args, access,
    capacity::{Capacities, quantities},
    flags, names,
    review::review,
    settings::{Settings, float},
    sharing::sharing,
    tree::{self, YarnQueue},
};
use crate::api::{Quantities, Queue, QueueSpec};

const YARN_PATH: &str = "laycan.dev/yarn-path";
pub(super) const YARN_LABEL: &str = "laycan.dev/yarn-label";

pub(super) fn convert(settings: &mut Settings, args: &Args) -> anyhow::Result<Vec<Queue>> {
    let declared = tree::queues(settings);
    let labels = tree::labels(settings, &declared);
    if let Some((label, _)) = (args.label_capacity.iter()).find(|(l, _)| !labels.contains(l)) {
        bail!("--label-capacity names {label:?}, but the file's node labels are {labels:?}");
    }
    let partitions = std::iter::once(None).chain(labels.iter().map(|label| Some(&**label)));
    let members: Vec<_> = partitions
        .flat_map(|label| declared.iter().map(move |queue| (label, queue)))
        .filter(|(label, queue)| queue.may_use(*label))
        .collect();
    let places: Vec<_> = members.iter().map(|(l, queue)| (*l, &*queue.path)).collect();
    let mode = settings.take("legacy-queue-mode.enabled");
    let converter = Converter {
        names: names::assign(&places, &args.root_name),
        capacities: Capacities {
            renames: &args.resource,
            is_legacy: !mode.is_some_and(|mode| mode.eq_ignore_ascii_case("false")),
        },
        has_labels: !labels.is_empty(),
        args,
    };
    let queues = members.iter().map(|(l, q)| converter.queue(settings, *l, q));
    let queues = queues.collect::<anyhow::Result<Vec<_>>>()?;
    review(settings, &queues)?;
    Ok(queues)
}

struct Converter<'a> {
    args: &'a Args,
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
    ) -> anyhow::Result<Queue> {
        let name = self.name(label, &yarn.path);
        let keys = ["capacity", "maximum-capacity"].map(|setting| yarn.key(label, setting));
        let mut spec = match yarn.parent() {
            Some(parent) => {
                let minimum = self.capacities.minimum(settings, &keys[0]);
                let minimum = minimum.unwrap_or_default();
                let maximum = self.capacities.maximum(settings, &keys[1], &minimum);
                QueueSpec {
                    parent_name: Some(self.name(label, parent)),
                    capacity: quantities(&minimum),
                    max_capacity: quantities(&maximum.unwrap_or_default()),
                    ..QueueSpec::default()
                }
            }
            None => {
                for key in &keys {
                    let value = settings.take(key);
                    if value.is_some_and(|value| float(&value) != Some(100.0)) {
                        settings.leave::<()>(key, "a root has all of its nodes");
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
    ) -> anyhow::Result<QueueSpec> {
        let key = &self.args.label_key;
        let given = (self.args.label_capacity.iter()).rfind(|(l, _)| Some(&**l) == label);
        let (amounts, node_selector) = match (label, given) {
            (None, _) => {
                let mut selector = self.args.node_selector.clone();
                if let Some(selector) = selector.as_mut().filter(|_| self.has_labels) {
                    flags::require(selector, key.clone(), "DoesNotExist", Vec::new());
                }
                (self.args.capacity.as_ref(), selector)
            }
            (Some(_), Some((_, amounts))) => (Some(amounts), None),
            (Some(label), None) => {
                let is_valid = flags::is_label_value(label);
                let term = format!("{key}={}", if is_valid { label } else { name });
                let note = format!(
                    "has the nodes labelled {term}. Label them, or give --label-capacity {label}:…"
                );
                settings.note(name, note);
                (None, Some(flags::selector(&term).map_err(|e| anyhow!(e))?))
            }
        };
        let mut capacity = Quantities::new();
        for (resource, amount) in amounts.into_iter().flatten() {
            let resource = self.capacities.kubernetes_name(resource);
            if capacity.insert(resource.into(), amount.clone()).is_some() {
                bail!("the capacity given for {name} names {resource} twice");
            }
        }
        Ok(QueueSpec { capacity, node_selector, ..QueueSpec::default() })
    }
}
