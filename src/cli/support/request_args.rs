//! A simple request, from flags or from the page's form, and the Reservation that it stands for.

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::time::{self, WallClock};
use crate::{
    api::{
        ParsedReservation, Quantities, Quantity, Request, ReservationSpec, TimePreference, limits,
    },
    engine::{Amount, Rounding, Unit, format_duration},
};

/// What most GPU nodes have, and so the most that a pod gets unless `--pods` says otherwise.
const GPUS_PER_POD: u32 = 8;
const USUAL_GPU: &str = "nvidia.com/gpu";

#[derive(clap::Args, Debug, Default, Deserialize)]
#[command(next_help_heading = "Request")]
#[serde(default)]
pub(crate) struct RequestArgs {
    /// The queue to book in; `laycan queues` lists them
    #[arg(short, long, value_name = "NAME")]
    pub queue: String,

    /// How many GPUs in all, of the kind that the queue has
    #[arg(long, value_name = "COUNT")]
    gpus: Option<u32>,

    /// How many CPUs in all
    #[arg(long, value_name = "AMOUNT")]
    cpu: Option<String>,

    /// How much memory in all, like 512Gi
    #[arg(long, value_name = "AMOUNT")]
    memory: Option<String>,

    /// How much of any other resource in all
    #[arg(long, value_name = "NAME=AMOUNT", value_delimiter = ',')]
    #[serde(skip)]
    resource: Vec<String>,

    /// How many equal pods share it [default: the fewest that have at most 8 GPUs each]
    #[arg(long, value_name = "COUNT")]
    pods: Option<u32>,

    /// For how long, like 12h or 3d
    #[arg(long = "for", value_name = "DURATION")]
    #[serde(rename = "for")]
    duration: String,

    /// Start exactly then: +2h, 18:00, "tomorrow 18:00", "monday 08:00", "2027-01-09 18:00" or RFC 3339
    #[arg(long, visible_alias = "start", value_name = "TIME", conflicts_with_all = ["after", "by", "latest"])]
    at: Option<String>,

    /// Start no sooner than this
    #[arg(long, visible_alias = "earliest-start", value_name = "TIME")]
    after: Option<String>,

    /// Finish by then
    #[arg(long, visible_alias = "deadline", value_name = "TIME")]
    by: Option<String>,

    /// Take the last time that fits, rather than the first
    #[arg(long, requires = "by")]
    latest: bool,

    /// Higher goes first on the waitlist
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true)]
    priority: Option<i32>,
}

impl RequestArgs {
    /// Finds a slip of the keyboard before any cluster is needed.
    pub fn check(&self, clock: &WallClock) -> anyhow::Result<()> {
        self.spec(&Quantities::new(), clock).map(drop)
    }

    /// `offered` is what the queue has.
    pub fn spec(&self, offered: &Quantities, clock: &WallClock) -> anyhow::Result<ReservationSpec> {
        let pods = self.pods.unwrap_or_else(|| {
            let gpus = self.gpus.unwrap_or(1).clamp(1, limits::COUNT * GPUS_PER_POD);
            let each = (1..=GPUS_PER_POD).rfind(|each| gpus.is_multiple_of(*each));
            gpus / each.unwrap_or(1)
        });
        ensure!((1..=limits::COUNT).contains(&pods), "--pods must be from 1 to {}", limits::COUNT);
        let mut resources = Quantities::new();
        for (flag, name, total) in self.totals(offered)? {
            let each = share(&name, &total, pods).with_context(|| format!("{flag} {total:?}"))?;
            let repeated = resources.insert(name.clone(), each).is_some();
            ensure!(!repeated, "{name} is asked for twice");
        }
        ensure!(
            !resources.is_empty(),
            "say what is needed, with --gpus, --cpu, --memory or --resource"
        );
        let duration = time::duration(self.duration.trim()).map_err(anyhow::Error::msg);
        let duration = duration.with_context(|| format!("--for {:?}", self.duration))?;
        let time = |flag, text: &Option<String>| {
            let time = text.as_ref().map(|text| clock.parse(flag, text));
            time.transpose()
        };
        let spec = ReservationSpec {
            queue_name: self.queue.clone(),
            start: time("--at", &self.at)?,
            earliest_start: time("--after", &self.after)?,
            deadline: time("--by", &self.by)?,
            time_preference: self.latest.then_some(TimePreference::Latest),
            priority: self.priority,
            requests: vec![Request {
                name: "workers".into(),
                resources,
                count: i32::try_from(pods).ok().filter(|pods| *pods > 1),
                duration: format_duration(duration),
                ..Request::default()
            }],
            ..ReservationSpec::default()
        };
        if let Some(deadline) = spec.deadline {
            let from = (spec.earliest_start).map_or(clock.now, |time| time.0.max(clock.now));
            ensure!(
                from + duration <= deadline.0,
                "--by {} is too soon: it cannot finish before {}",
                clock.show(deadline.0),
                clock.show(from + duration)
            );
        }
        ParsedReservation::parse(&spec)?;
        Ok(spec)
    }

    /// Each as its flag, its resource and its amount.
    fn totals(&self, offered: &Quantities) -> anyhow::Result<Vec<(&'static str, String, String)>> {
        let mut totals = Vec::new();
        if let Some(gpus) = self.gpus {
            let kinds: Vec<_> = offered.keys().filter(|n| n.ends_with("/gpu")).collect();
            let name = match kinds[..] {
                [] => USUAL_GPU,
                [only] => only,
                [first, second, ..] => bail!(
                    "queue {} has both {first} and {second}; choose with --resource {first}={gpus}",
                    self.queue
                ),
            };
            totals.push(("--gpus", name.to_owned(), gpus.to_string()));
        }
        for (flag, amount) in [("--cpu", &self.cpu), ("--memory", &self.memory)] {
            totals.extend(amount.clone().map(|amount| (flag, flag[2..].into(), amount)));
        }
        for pair in &self.resource {
            let (name, amount) = pair
                .split_once('=')
                .with_context(|| format!("--resource {pair:?}: expected NAME=AMOUNT"))?;
            totals.push(("--resource", name.trim().into(), amount.into()));
        }
        Ok(totals)
    }

    /// What might turn a no for `reason` into a yes.
    pub fn advice(&self, reason: &str) -> Option<&'static str> {
        (reason == "NoNodeFits" && self.pods.is_none())
            .then_some("To spread it over more and smaller pods, pass --pods.")
    }
}

/// One pod's part of `total`, rounded up.
fn share(resource: &str, total: &str, pods: u32) -> anyhow::Result<Quantity> {
    let (unit, pods) = (Unit::of(resource), Amount::from(pods));
    let total = unit.parse(total.trim(), Rounding::Up)?;
    let uneven = total % pods != 0;
    ensure!(!uneven || unit != Unit::Devices, "does not divide evenly among {pods} pods");
    Ok(Quantity(unit.format(total / pods + Amount::from(uneven))))
}

/// `2 pods of 32 cpu, 8 nvidia.com/gpu for 12h`, of a spec that a [`RequestArgs`] made.
pub(crate) fn describe(spec: &ReservationSpec) -> String {
    let describe = |request: &Request| {
        let amounts = request.resources.iter();
        let amounts: Vec<_> = amounts.map(|(name, n)| format!("{} {name}", n.0)).collect();
        let pods = request.count.map_or("1 pod".into(), |n| format!("{n} pods"));
        format!("{pods} of {} for {}", amounts.join(", "), request.duration)
    };
    spec.requests.iter().map(describe).collect()
}

/// With no name, the API server makes one up.
pub(crate) fn manifest(namespace: &str, name: Option<&str>, spec: &ReservationSpec) -> Value {
    let metadata = match name {
        Some(name) => json!({"name": name, "namespace": namespace}),
        None => json!({"generateName": format!("{}-", spec.queue_name), "namespace": namespace}),
    };
    json!({"apiVersion": "laycan.dev/v1alpha1", "kind": "Reservation", "metadata": metadata, "spec": spec})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(mut form: Value, offered: &[&str]) -> String {
        form["for"] = json!("90m");
        let wish: RequestArgs = serde_json::from_value(form).unwrap();
        let offered = offered.iter().map(|n| (n.to_string(), Quantity("1".into())));
        let spec = wish.spec(&offered.collect(), &WallClock::new(jiff::tz::TimeZone::UTC));
        spec.map_or_else(|error| format!("{error:#}"), |spec| describe(&spec))
    }

    #[test]
    fn totals_are_shared_among_pods() {
        for (form, expected) in [
            (json!({"gpus": 8}), "1 pod of 8 nvidia.com/gpu for 1h30m"),
            (json!({"gpus": 12}), "2 pods of 6 nvidia.com/gpu"),
            (json!({"gpus": 16, "memory": "1Ti"}), "2 pods of 512Gi memory, 8 nvidia"),
            (json!({"cpu": "1", "pods": 3}), "3 pods of 334m cpu"),
            (json!({"gpus": 5, "pods": 2}), "--gpus \"5\": does not divide evenly"),
            (json!({"gpus": 1, "pods": 0}), "--pods must be from 1"),
            (json!({"memory": "lots"}), "--memory \"lots\": "),
            (json!({"gpus": 1, "by": "+1h"}), "is too soon"),
            (json!({"gpus": 0}), "asks for nothing"),
            (json!({}), "say what is needed"),
        ] {
            let said = asked(form, &[]);
            assert!(said.contains(expected), "{said}");
        }
    }

    #[test]
    fn gpus_are_the_kind_that_the_queue_has() {
        let gpus = || json!({"gpus": 2});
        assert!(asked(gpus(), &["cpu", "amd.com/gpu"]).contains("2 amd.com/gpu"));
        assert!(asked(gpus(), &["amd.com/gpu", USUAL_GPU]).contains("choose with --resource"));
    }
}
