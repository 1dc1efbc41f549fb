//! `laycan queues`: the tree, and what each queue has, has booked and uses.

use std::{collections::BTreeMap, process::ExitCode};

use anyhow::Context;
use kube::{
    Api,
    api::{ApiResource, DynamicObject, ListParams},
};
use serde_json::{Value, json};

use crate::{
    api::{
        Lenient, Queue,
        condition::{OVERSUBSCRIBED, READY},
        reason::QueueReason,
    },
    cli::support::{
        connect::{KubeArgs, warn_unreadable},
        output::{Format, amount, printable, table},
        tree::{TreeRow, tree},
    },
    client::explain_api_error,
    engine::{Rounding, Unit},
};

/// Show the tree of queues, with what each is guaranteed, has booked and uses now
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan queues
  laycan queues --resource nvidia.com/gpu")]
pub(crate) struct Args {
    /// Show only these resources
    #[arg(short, long, value_name = "NAME", value_delimiter = ',')]
    resource: Vec<String>,

    /// A table, or the Queues as a List
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    kube: KubeArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let kind = ApiResource::erase::<Queue>(&());
    let api = Api::<Lenient<DynamicObject>>::all_with(args.kube.client().await?, &kind);
    let listed = api.list(&ListParams::default()).await.map_err(explain_api_error);
    let queues = readable(listed.context("cannot list Queues")?.items);
    let list = json!({"apiVersion": "v1", "kind": "List", "items": queues});
    args.output.print(&list, || report(&queues, &args.resource))?;
    Ok(ExitCode::SUCCESS)
}

/// Warns of the others.
fn readable(listed: Vec<Lenient<DynamicObject>>) -> Vec<Value> {
    let mut queues = Vec::new();
    for queue in listed {
        match queue.into_result() {
            Ok(queue) => queues.push(json!(queue)),
            Err(unreadable) => warn_unreadable("Queue", &unreadable),
        }
    }
    queues
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn report(queues: &[Value], wanted: &[String]) -> String {
    let queues: BTreeMap<_, _> = (queues.iter())
        .filter_map(|queue| Some((queue["metadata"]["name"].as_str()?, queue)))
        .collect();
    if queues.is_empty() {
        return "No Queues found.\n".into();
    }
    let parents = queues.iter();
    let parents = parents.map(|(name, queue)| (*name, queue["spec"]["parentName"].as_str()));
    let (mut rows, mut remarks) = (Vec::new(), String::new());
    for TreeRow { name, lead, below } in tree(&parents.collect()) {
        let (spec, status) = (&queues[name]["spec"], &queues[name]["status"]);
        let known = status["maximum"].as_object().or(spec["capacity"].as_object());
        let mut resources: Vec<_> = (known.into_iter().flat_map(|known| known.keys()))
            .filter(|resource| wanted.is_empty() || wanted.contains(resource))
            .map(String::as_str)
            .collect();
        if resources.is_empty() {
            resources.push("-");
        }
        let labels = std::iter::once(lead + name).chain(std::iter::repeat(below));
        for (label, resource) in labels.zip(resources) {
            let shares = [&spec["capacity"][resource], &spec["capacity"]["default"]];
            let share = shares.into_iter().find(|share| !share.is_null());
            let of = |field: &str| {
                let exact = text(&status[field][resource]);
                let parsed = Unit::of(resource).parse(&exact, Rounding::Down);
                parsed.map_or(exact, |n| amount(resource, n))
            };
            rows.push([
                label,
                resource.into(),
                text(share.unwrap_or(&Value::Null)),
                of("guaranteed"),
                of("maximum"),
                of("booked"),
                of("used"),
            ]);
        }
        remarks.extend(remarks_on(status).map(|it| printable(&format!("{name}: {it}")) + "\n"));
    }
    let header = ["QUEUE", "RESOURCE", "SHARE", "GUARANTEED", "MAX", "BOOKED", "USED"];
    let gap = if remarks.is_empty() { "" } else { "\n" };
    table(header, rows) + gap + &remarks
}

fn remarks_on(status: &Value) -> impl Iterator<Item = String> {
    let conditions = status["conditions"].as_array().into_iter().flatten();
    let remarks = conditions.filter_map(|condition| {
        let (reason, message) = (text(&condition["reason"]), text(&condition["message"]));
        match (condition["type"].as_str()?, condition["status"] == "True") {
            (READY, false) | (OVERSUBSCRIBED, true) => Some(format!("{reason}: {message}")),
            (READY, true) if reason.parse() == Ok(QueueReason::Closed) => {
                Some("closed to new bookings".into())
            }
            _ => None,
        }
    });
    let budget = &status["budget"];
    let left = budget["left"].as_object().into_iter().flatten().map(move |(resource, left)| {
        let [spent, booked] = ["spent", "booked"].map(|field| text(&budget[field][resource]));
        format!(
            "{} {resource} hours left until {}; {spent} spent, {booked} booked",
            text(left),
            text(&budget["renews"])
        )
    });
    let remarks = remarks.chain(left);
    remarks.chain((status.is_null()).then(|| "no status yet; is the operator running?".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_runs_from_the_share_to_what_is_used() {
        let status = json!({
            "guaranteed": {"cpu": "102400m"},
            "maximum": {"cpu": "256"},
            "booked": {"cpu": "64"},
            "used": {"cpu": "500m"},
        });
        let spec = json!({"capacity": {"default": "40%"}});
        let queue = json!({"metadata": {"name": "lab"}, "spec": spec, "status": status});
        let text = report(&[queue], &[]);
        let row: Vec<_> = text.split_whitespace().skip(7).collect();
        assert_eq!(row, ["lab", "cpu", "40%", "102.4", "256", "64", "0.5"]);
    }

    #[test]
    fn an_unreadable_queue_is_left_out() {
        let sound = json!({"metadata": {"name": "sound"}});
        let odd = json!({"metadata": {"name": "odd", "generation": "first"}});
        let listed = [odd, sound.clone()].map(Lenient::from_value);
        assert_eq!(readable(listed.into()), [sound]);
    }
}
