//! What a spec says of nodes, checked: tolerations, labels, maintenance and devices.

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
};

use k8s_openapi::api::core::v1::Toleration;

use super::{FieldError, resource_name, selector::Selector};
use crate::{
    api::{
        Devices, DisruptionBudgets, Maintenance, Placement, QueueSpec,
        limits::{DEFAULT_LEAD, LONGEST_LEAD},
        names::{is_label_value, is_qualified_name},
    },
    engine::{Seconds, Span, Time, Unit, parse_duration},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ParsedPool {
    pub tolerations: Option<Vec<Toleration>>,
    pub colocate_by: Vec<String>,
    pub devices: Vec<Devices>,
    lead_time: Option<Seconds>,
    pub names_nodes: bool,
    pub overrides_pdbs: bool,
    maintenance: Vec<ParsedMaintenance>,
}

#[derive(Clone, Debug, PartialEq)]
struct ParsedMaintenance {
    name: String,
    span: Span,
    names: BTreeSet<String>,
    selector: Option<Selector>,
}

impl ParsedPool {
    /// Leaves out only what is invalid, for a root's bookings are honoured even then. The errors
    /// say what that is.
    pub fn parse(spec: &QueueSpec) -> (Self, Vec<FieldError>) {
        let mut errors = Vec::new();
        let tolerations = spec.tolerations.as_deref().map(|all| {
            keep_valid(all, &mut errors, |index, one| {
                check_toleration("spec.tolerations", index, one).map(|()| one.clone())
            })
        });
        let colocate_by = keep_valid(&spec.colocate_by, &mut errors, |_, key| {
            check_label_keys("spec.colocateBy", slice::from_ref(key)).map(|()| key.clone())
        });
        let mut classes = BTreeSet::new();
        let devices = keep_valid(&spec.devices, &mut errors, |index, one| {
            check_devices(index, one, &mut classes).map(|()| one.clone())
        });
        let maintenance = keep_valid(&spec.maintenance, &mut errors, maintenance);
        let lead_time = spec.lead_time.as_deref().map(lead_time);
        let pool = Self {
            tolerations,
            colocate_by,
            devices,
            lead_time: lead_time.and_then(|parsed| parsed.map_err(|error| errors.push(error)).ok()),
            names_nodes: spec.placement == Some(Placement::Nodes),
            overrides_pdbs: spec.disruption_budgets == Some(DisruptionBudgets::Override),
            maintenance,
        };
        (pool, errors)
    }

    pub fn lead_time(&self) -> Seconds {
        self.lead_time.unwrap_or(DEFAULT_LEAD)
    }

    /// The name and the time of each entry.
    pub fn maintenance(&self) -> impl Iterator<Item = (&str, Span)> {
        self.maintenance.iter().map(|entry| (&*entry.name, entry.span))
    }

    /// The nodes that are named for maintenance which ends after `time`.
    pub fn named_nodes(&self, time: Time) -> impl Iterator<Item = &String> {
        self.maintenance
            .iter()
            .filter(move |entry| entry.span.end > time)
            .flat_map(|entry| &entry.names)
    }

    /// When the node holds nothing. The spans are in order, and do not touch.
    pub fn maintenance_of(&self, node: &str, labels: &BTreeMap<String, String>) -> Vec<Span> {
        let own = self.maintenance.iter().filter(|entry| {
            entry.names.contains(node)
                || entry.selector.as_ref().is_some_and(|it| it.matches(labels))
        });
        Span::join_all(own.map(|entry| entry.span))
    }
}

fn keep_valid<T, Parsed>(
    all: &[T],
    errors: &mut Vec<FieldError>,
    mut parse: impl FnMut(usize, &T) -> Result<Parsed, FieldError>,
) -> Vec<Parsed> {
    let parsed = all.iter().enumerate().map(|(index, one)| parse(index, one));
    parsed.filter_map(|one| one.map_err(|error| errors.push(error)).ok()).collect()
}

fn maintenance(index: usize, entry: &Maintenance) -> Result<ParsedMaintenance, FieldError> {
    let field = format!("spec.maintenance[{index}]");
    let span = Span::new(entry.start.0, entry.end.0);
    if span.is_empty() {
        return Err(FieldError::new(format!("{field}.end"), "must be after its start"));
    }
    Ok(ParsedMaintenance {
        name: entry.name.clone(),
        span,
        names: entry.node_names.iter().cloned().collect(),
        selector: Selector::parse(&format!("{field}.nodeSelector"), entry.node_selector.as_ref())?,
    })
}

fn lead_time(text: &str) -> Result<Seconds, FieldError> {
    let seconds = parse_duration(text).filter(|lead| (1..=LONGEST_LEAD).contains(lead));
    seconds.ok_or_else(|| FieldError::quoting("spec.leadTime", text, "must be from 1s to 1h"))
}

/// `classes` are those of the valid entries before it.
fn check_devices(
    index: usize,
    devices: &Devices,
    classes: &mut BTreeSet<String>,
) -> Result<(), FieldError> {
    let field = format!("spec.devices[{index}].resource");
    let resource = resource_name(&field, &devices.resource)?;
    if Unit::of(&resource) != Unit::Devices || !resource.contains('/') {
        let problem = "is not the name of a device, like nvidia.com/gpu";
        return Err(FieldError::quoting(field, &resource, problem));
    }
    if !classes.insert(devices.device_class_name.clone()) {
        let field = format!("spec.devices[{index}].deviceClassName");
        return Err(FieldError::quoting(field, &devices.device_class_name, "is used twice"));
    }
    Ok(())
}

pub(crate) fn check_label_keys(field: &str, keys: &[String]) -> Result<(), FieldError> {
    match keys.iter().find(|key| !is_qualified_name(key)) {
        Some(key) => {
            let problem = "is not the key of a label, like topology.kubernetes.io/zone";
            Err(FieldError::quoting(field, key, problem))
        }
        None => Ok(()),
    }
}

pub(super) fn check_tolerations(field: &str, all: &[Toleration]) -> Result<(), FieldError> {
    all.iter().enumerate().try_for_each(|(index, one)| check_toleration(field, index, one))
}

/// By the API server's rules for pods, or it would refuse every release.
fn check_toleration(field: &str, index: usize, toleration: &Toleration) -> Result<(), FieldError> {
    let Toleration { key, operator, value, effect, toleration_seconds } = toleration;
    let [key, operator, value, effect] =
        [key, operator, value, effect].map(|text| text.as_deref().unwrap_or_default());
    let (name, problem) = if !["", "Equal", "Exists"].contains(&operator) {
        ("operator", "must be Equal or Exists")
    } else if key.is_empty() && operator != "Exists" {
        ("operator", "must be Exists if there is no key")
    } else if !key.is_empty() && !is_qualified_name(key) {
        ("key", "is not the key of a taint, like nvidia.com/gpu")
    } else if !value.is_empty() && (operator == "Exists" || !is_label_value(value)) {
        ("value", "must be a label's value, or empty with the operator Exists")
    } else if !["", "NoSchedule", "PreferNoSchedule", "NoExecute"].contains(&effect) {
        ("effect", "must be NoSchedule, PreferNoSchedule or NoExecute")
    } else if toleration_seconds.is_some() && effect != "NoExecute" {
        ("tolerationSeconds", "needs the effect NoExecute")
    } else {
        return Ok(());
    };
    Err(FieldError::new(format!("{field}[{index}].{name}"), problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invalid_entry_takes_nothing_else_with_it() {
        let hour = "start: 2027-01-01T00:00:00Z, end: 2027-01-01T01:00:00Z";
        let spec: QueueSpec = serde_saphyr::from_str(&format!(
            "{{placement: Nodes, leadTime: 9s, devices: [{{driver: a, deviceClassName: a, resource: gpu}}, \
             {{driver: b, deviceClassName: b, resource: x.io/gpu}}], \
             tolerations: [{{key: gpu, operator: Exists}}, {{operator: exists}}], maintenance: [\
             {{name: typo, {hour}, nodeSelector: {{matchExpressions: [{{key: a, operator: in}}]}}}}, \
             {{name: firmware, {hour}, nodeNames: [n1]}}]}}"
        ))
        .unwrap();
        let (pool, errors) = ParsedPool::parse(&spec);
        assert_eq!(errors.len(), 3, "{errors:?}");
        assert_eq!((pool.names_nodes, pool.lead_time, pool.devices.len()), (true, Some(9), 1));
        assert_eq!(pool.tolerations.as_deref(), Some(&spec.tolerations.unwrap()[..1]));
        assert_eq!(Vec::from_iter(pool.maintenance().map(|(name, _)| name)), ["firmware"]);
    }
}
