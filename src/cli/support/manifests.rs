//! Reading Kubernetes objects from files, as `kubectl apply -f` would.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use serde_json::Value;

use super::output::eprint_line;

/// An object with an `apiVersion` and a `kind`, and no nulls in its maps.
pub(crate) struct Manifest {
    /// Where it came from, for messages.
    pub source: String,
    pub object: Value,
}

/// Each of `paths` is a file, a directory of them, or `-` for standard input.
pub(crate) fn read(paths: &[PathBuf]) -> anyhow::Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for path in paths {
        for file in files(path).with_context(|| format!("cannot read {}", path.display()))? {
            let source = if file == Path::new("-") {
                "standard input".into()
            } else {
                file.display().to_string()
            };
            let text = text(&file).with_context(|| format!("cannot read {source}"))?;
            let documents =
                documents(&text).with_context(|| format!("{source} is not valid YAML or JSON"))?;
            // It may be an export that failed, and a check that read it would pass for no reason.
            if documents.iter().all(Value::is_null) {
                eprint_line(&format!("warning: {source} is empty"));
            }
            for (index, document) in
                documents.into_iter().filter(|document| !document.is_null()).enumerate()
            {
                flatten(document, &source, &mut manifests)
                    .with_context(|| format!("{source}: document {}", index + 1))?;
            }
        }
    }
    Ok(manifests)
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end == *known))
    });
    files.sort();
    Ok(files)
}

/// UTF-8, or whatever a byte-order mark says.
fn text(file: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    match file == Path::new("-") {
        true => io::stdin().read_to_end(&mut bytes)?,
        false => fs::File::open(file)?.read_to_end(&mut bytes)?,
    };
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn documents(text: &str) -> anyhow::Result<Vec<Value>> {
    // JSON is YAML too, but its own parser is faster, and reads one object after another.
    if text.trim_start().starts_with('{')
        && let Ok(documents) = serde_json::Deserializer::from_str(text).into_iter().collect()
    {
        return Ok(documents);
    }
    // The default budget is smaller than the dump of a large cluster. Aliases stay limited.
    let options = serde_saphyr::options! { budget: serde_saphyr::budget! {
        max_events: usize::MAX,
        max_nodes: usize::MAX,
        max_documents: usize::MAX,
        max_aliases: usize::MAX,
        max_anchors: usize::MAX,
        max_merge_keys: usize::MAX,
        max_total_scalar_bytes: usize::MAX,
        enforce_alias_anchor_ratio: false,
    }};
    serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| anyhow::anyhow!("{error}"))
}

fn flatten(mut object: Value, source: &str, manifests: &mut Vec<Manifest>) -> anyhow::Result<()> {
    if !object.is_object() {
        bail!("is not a Kubernetes object, which is a map with apiVersion and kind");
    }
    let Some(kind) = object["kind"].as_str().map(str::to_owned) else { bail!("kind is missing") };
    if !object["apiVersion"].is_string() {
        bail!("apiVersion is missing");
    }
    let Some(item_kind) = kind.strip_suffix("List").filter(|_| object.get("items").is_some())
    else {
        drop_nulls(&mut object);
        manifests.push(Manifest { source: source.into(), object });
        return Ok(());
    };
    let items: Option<Vec<Value>> =
        serde_json::from_value(object["items"].take()).context("items must be a list")?;
    for (index, mut item) in items.into_iter().flatten().enumerate() {
        // The API server leaves them out of the items of a typed list.
        if let Some(fields) = item.as_object_mut().filter(|_| !item_kind.is_empty()) {
            fields.entry("kind").or_insert(item_kind.into());
            fields.entry("apiVersion").or_insert(object["apiVersion"].clone());
        }
        flatten(item, source, manifests).with_context(|| format!("items[{index}]"))?;
    }
    Ok(())
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
