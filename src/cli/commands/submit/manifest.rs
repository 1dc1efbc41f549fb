//! From a file to the workload that is created.

use std::{path::Path, sync::Arc};

use anyhow::{Context, bail, ensure};
use kube::{ResourceExt, core::DynamicObject};

use crate::{
    api::Lenient,
    cli::support::output::warn,
    simulate::read_objects,
    workload::{BOOK_LABEL, Kind, Kinds, PROMISE_ANNOTATION, Workload},
};

/// The one workload in `file`, suspended.
pub(super) fn read(file: &Path, kinds: &Kinds) -> anyhow::Result<(Arc<Kind>, DynamicObject)> {
    let source = file.display();
    let mut value = match <[_; 1]>::try_from(read_objects(file, warn)?) {
        Ok([value]) => value,
        Err(objects) if objects.is_empty() => bail!("{source} holds no workload"),
        Err(objects) => bail!(
            "{source} holds {} objects; submit one workload, and apply the rest with kubectl",
            objects.len()
        ),
    };
    let text = |field: &str| value[field].as_str().unwrap_or_default();
    let (api_version, name) = (text("apiVersion"), text("kind"));
    ensure!(
        name != "CronJob",
        "{source}: a CronJob is not booked, but its Jobs are; put the label {BOOK_LABEL} on its \
         jobTemplate, and apply it with kubectl"
    );
    let kind = kinds.find(api_version, name).with_context(|| {
        format!(
            "{source}: {api_version} {name} is none of the kinds {}; for one that your admin has \
             added, pass --workload-kinds",
            kinds.names()
        )
    })?;
    let known = &kind.api_version;
    ensure!(api_version == known, "{source}: apiVersion must be {known} for a {name}");
    kind.set_suspended(&mut value, true);
    let object = Lenient::<DynamicObject>::from_value(value).into_result();
    let mut object = object.with_context(|| source.to_string())?;
    // In a copy of an earlier run, it would pass for the answer.
    if let Some(annotations) = &mut object.metadata.annotations {
        annotations.remove(PROMISE_ANNOTATION);
    }
    Ok((kind.clone(), object))
}

/// Finds what the operator would refuse whatever the cluster holds, before anything is created.
pub(super) fn check(kind: &Arc<Kind>, object: &DynamicObject) -> anyhow::Result<()> {
    let queue = object.labels().get(BOOK_LABEL);
    ensure!(queue.is_some_and(|name| !name.is_empty()), "name a queue with -q");
    let has_name = object.metadata.name.is_some() || object.metadata.generate_name.is_some();
    ensure!(has_name, "the {} needs a metadata.name or a metadata.generateName", kind.kind);
    let Workload { options, pod_groups, .. } = Workload::read(kind, object);
    options?;
    ensure!(!pod_groups?.is_empty(), "the {} has no pods to book", kind.kind);
    Ok(())
}
