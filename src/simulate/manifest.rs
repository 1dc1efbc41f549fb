//! Reading Kubernetes objects from files, as `kubectl apply -f` would.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::yaml;
use crate::api::{json, text::decode_text};

const STANDARD_INPUT: &str = "-";

/// An object with an `apiVersion` and a `kind`, and no nulls in its maps.
pub(super) struct Manifest {
    /// Where it came from, for messages.
    pub source: String,
    pub object: Value,
    pub is_list_item: bool,
}

pub(super) fn read(paths: &[PathBuf], warn: fn(&str)) -> anyhow::Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for path in paths {
        for file in files(path).with_context(|| format!("cannot read {}", path.display()))? {
            read_file(&file, warn, &mut manifests)?;
        }
    }
    Ok(manifests)
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let file = entry?.path();
        if file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json") {
            files.push(file);
        }
    }
    files.sort();
    Ok(files)
}

fn read_file(file: &Path, warn: fn(&str), manifests: &mut Vec<Manifest>) -> anyhow::Result<()> {
    let source =
        if file == STANDARD_INPUT { "standard input".into() } else { file.display().to_string() };
    let text = read_text(file).with_context(|| format!("cannot read {source}"))?;
    let mut documents = match json_documents(&text) {
        Some(documents) => documents,
        None => yaml::documents(&text, &|message| warn(&format!("{source}: {message}")))
            .with_context(|| format!("{source} is not valid YAML or JSON"))?,
    };
    documents.retain(|document| !document.is_null());
    // It may be an export that failed, and a check that read it would pass for no reason.
    if documents.is_empty() {
        warn(&format!("{source} is empty"));
    }
    for (index, document) in documents.into_iter().enumerate() {
        flatten(document, &source, manifests)
            .with_context(|| format!("{source}: document {}", index + 1))?;
    }
    Ok(())
}

fn read_text(file: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    if file == STANDARD_INPUT {
        io::stdin().read_to_end(&mut bytes)?;
    } else {
        bytes = fs::read(file)?;
    }
    Ok(decode_text(&bytes)?)
}

/// JSON is YAML too, but its own parser is faster, and reads one object after another.
fn json_documents(text: &str) -> Option<Vec<Value>> {
    #[derive(Deserialize)]
    struct Document(#[serde(deserialize_with = "json::pruned")] Value);

    let documents = serde_json::Deserializer::from_str(text).into_iter::<Document>();
    documents.map(|document| Some(document.ok()?.0)).collect()
}

/// Adds `object`, or if it is a list, its items.
fn flatten(mut object: Value, source: &str, manifests: &mut Vec<Manifest>) -> anyhow::Result<()> {
    ensure!(
        object.is_object(),
        "is not a Kubernetes object, which is a map with apiVersion and kind"
    );
    let kind = object["kind"].as_str().context("kind is missing")?.to_owned();
    ensure!(object["apiVersion"].is_string(), "apiVersion is missing");
    let (Some(item_kind), Some(items)) = (kind.strip_suffix("List"), object.get_mut("items"))
    else {
        normalize(&mut object);
        manifests.push(Manifest { source: source.into(), object, is_list_item: false });
        return Ok(());
    };
    let items = match items.take() {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        _ => bail!("items must be a list"),
    };
    let first = manifests.len();
    for (index, mut item) in items.into_iter().enumerate() {
        // The API server leaves them out of the items of a typed list.
        if let Some(fields) = item.as_object_mut()
            && !item_kind.is_empty()
        {
            fields.entry("kind").or_insert(item_kind.into());
            fields.entry("apiVersion").or_insert(object["apiVersion"].clone());
        }
        flatten(item, source, manifests).with_context(|| format!("items[{index}]"))?;
    }
    for item in &mut manifests[first..] {
        item.is_list_item = true;
    }
    Ok(())
}

/// What becomes of a value on its way to the API server: a null field is dropped, and `2.0` is `2`.
fn normalize(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            for field in fields.values_mut() {
                normalize(field);
            }
        }
        Value::Array(items) => {
            for item in items {
                normalize(item);
            }
        }
        Value::Number(number) if number.is_f64() => {
            if let Some(float) = number.as_f64()
                && let Ok(whole) = float.to_string().parse::<i64>()
            {
                *value = whole.into();
            }
        }
        _ => {}
    }
}
