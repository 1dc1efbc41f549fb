//! `laycan simulate` takes a file as `kubectl apply` and the API server take it.

use std::{collections::BTreeMap, fs, process::Stdio};

use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::harness::*;

/// An entry of `agreement.yaml`, which explains its fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Group {
    about: String,
    manifest: String,
    accepted: Vec<String>,
    refused: Vec<String>,
    only_simulate_accepts: Vec<String>,
}

struct Case {
    title: String,
    manifest: String,
    kubectl_accepts: bool,
    simulate_accepts: bool,
}

fn cases() -> Vec<Case> {
    let table = fs::read_to_string(repo("tests/e2e/local/agreement.yaml")).unwrap();
    let mut cases = Vec::new();
    for group in serde_saphyr::from_str::<Vec<Group>>(&table).unwrap() {
        for (values, kubectl_accepts, simulate_accepts) in [
            (&group.accepted, true, true),
            (&group.refused, false, false),
            (&group.only_simulate_accepts, false, true),
        ] {
            for value in values {
                let name = format!("case-{}", cases.len());
                cases.push(Case {
                    title: format!("{}: {value:?}", group.about),
                    manifest: group.manifest.replace("VALUE", value).replace("NAME", &name),
                    kubectl_accepts,
                    simulate_accepts,
                });
            }
        }
    }
    cases
}

async fn simulate(manifest: &str) -> Result<String, String> {
    let mut command = Command::new(LAYCAN);
    command.args(["simulate", "-f", "-", "-o", "json"]).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(manifest.as_bytes()).await.unwrap();
    let output = child.wait_with_output().await;
    assert!(matches!(output.as_ref().unwrap().status.code(), Some(0 | 1)), "{manifest}");
    printed(output)
}

/// What the author decided of each Queue and Reservation, by name.
fn stored(printed: &str) -> BTreeMap<String, Value> {
    let printed: Value = serde_json::from_str(printed).unwrap();
    let objects = printed["items"].as_array().cloned().unwrap_or_else(|| vec![printed]);
    let mut stored = BTreeMap::new();
    for object in objects.iter().filter(|object| object["kind"] != "YarnCluster") {
        let metadata = &object["metadata"];
        let map = |field: &str| metadata[field].as_object().cloned().unwrap_or_default();
        let mut annotations = map("annotations");
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        let essence = json!([metadata["namespace"], map("labels"), annotations, object["spec"]]);
        stored.insert(name_of(object).to_owned(), essence);
    }
    stored
}

async fn disagreement(cluster: &Cluster, case: &Case) -> Option<String> {
    let applied = cluster.try_kubectl(&["apply", "-f", "-", "-o", "json"], &case.manifest).await;
    let applied = applied.map(|printed| stored(&printed));
    let simulated = simulate(&case.manifest).await.map(|printed| stored(&printed));
    let same_values = match (&applied, &simulated) {
        (Ok(applied), Ok(simulated)) => applied == simulated,
        _ => true,
    };
    if applied.is_ok() == case.kubectl_accepts
        && simulated.is_ok() == case.simulate_accepts
        && same_values
    {
        return None;
    }
    Some(format!("{}\n  kubectl:  {applied:?}\n  simulate: {simulated:?}", case.title))
}

#[tokio::test]
async fn awkward_manifests_get_the_same_answer_and_the_same_values() {
    let (cluster, cases) = (Cluster::local().await, cases());
    assert!(cases.len() > 200);
    let outcomes = stream::iter(&cases).map(|case| disagreement(&cluster, case)).buffered(4);
    let found: Vec<_> = outcomes.collect::<Vec<_>>().await.into_iter().flatten().collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}
