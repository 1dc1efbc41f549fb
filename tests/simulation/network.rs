//! What becomes of each request on its way to the store and back.

use std::{collections::BTreeMap, convert::Infallible, future::pending, time::Duration};

use axum::{body::Body, extract::Query, response::Response};
use bytes::Bytes;
use http::{Method, Request, StatusCode};
use serde_json::{Value, json};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, sleep_until, timeout_at},
};

use crate::{
    faults::{Flaw, ReplicaFault},
    store::{Key, LEASE_NAMESPACE},
    world::{SharedWorld, World},
};

/// Several terms of leadership. A request whose sender fails may be held longer still.
const LONGEST_HOLD: u64 = 70;
const WITHOUT_CRDS: [&str; 5] = ["admissionchecks", "jobsets", "pytorchjobs", "mpijobs", "rayjobs"];

pub fn client(world: SharedWorld, replica: usize) -> kube::Client {
    let service = tower::service_fn(move |request| {
        let (reply, response) = oneshot::channel();
        // A task of its own, for a request outlives its sender.
        tokio::spawn(deliver(world.clone(), replica, request, reply));
        async {
            match response.await {
                Ok(response) => Ok::<_, Infallible>(response),
                Err(_) => pending().await,
            }
        }
    });
    kube::Client::new(service, LEASE_NAMESPACE)
}

struct Call {
    replica: usize,
    method: Method,
    key: Key,
    subresource: String,
    parameters: BTreeMap<String, String>,
    body: Value,
}

impl Call {
    async fn read(replica: usize, request: Request<kube::client::Body>) -> Self {
        let (head, body) = request.into_parts();
        let (key, subresource) = Key::at(head.uri.path());
        Self {
            replica,
            key,
            subresource: subresource.into(),
            parameters: Query::try_from_uri(&head.uri).unwrap().0,
            method: head.method,
            body: serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default(),
        }
    }

    fn number(&self, parameter: &str) -> Option<usize> {
        Some(self.parameters.get(parameter)?.parse().unwrap())
    }

    fn selector(&self) -> Option<&str> {
        self.parameters.get("labelSelector").map(String::as_str)
    }

    fn selected_name(&self) -> Option<&str> {
        self.parameters.get("fieldSelector")?.strip_prefix("metadata.name=")
    }

    fn replaces_a_reservation_status(&self) -> bool {
        self.key.plural == "reservations" && self.method == Method::PUT
    }
}

/// Where there is an error, the sender gets that for an answer. Otherwise it gets none.
#[derive(Clone, Copy)]
enum Delivery {
    Prompt,
    /// It arrives late. A gateway may give up on it first.
    Held {
        delay: Duration,
        gateway_gives_up: bool,
    },
    Dropped {
        error: Option<StatusCode>,
    },
    ReplyLost {
        error: Option<StatusCode>,
    },
}

fn draw_delivery(world: &mut World, call: &Call) -> Delivery {
    let about = format_args!("replica{} {} {:?}", call.replica, call.method, call.key);
    let now = Instant::now();
    if now < world.down_until.max(world.replicas[call.replica].cut_off_until) {
        let error = world.rng.bool().then_some(StatusCode::SERVICE_UNAVAILABLE);
        return Delivery::Dropped { error };
    }
    if let Some(&until) = world.held_until.get(&call.key)
        && call.method == Method::PUT
        && now < until
    {
        let left = until - now;
        let delay = left + Duration::from_secs(1).saturating_sub(left / 100);
        return Delivery::Held { delay, gateway_gives_up: false };
    }
    let rates = world.rates;
    let sender_fails =
        call.body["status"]["booking"].is_object() && world.chance(rates.held_past_its_sender);
    if sender_fails {
        let fault = (ReplicaFault::draw(&mut world.rng), world.rng.u32(..3));
        world.replicas[call.replica].next_fault = Some(fault);
    }
    // A Lease that fails as often would leave nobody leading.
    if call.key.plural == "leases" && world.chance(70) {
        return Delivery::Prompt;
    }
    if sender_fails || world.chance(rates.held) {
        world.record_fault("requests held", about);
        let mut delay = world.up_to(LONGEST_HOLD);
        if sender_fails {
            delay += Duration::from_secs(world.rng.u64(..30));
            // Or a successor's own answer would nearly always void it.
            world.held_until.insert(call.key.clone(), now + delay);
        }
        world.quiet_at = world.quiet_at.max(now + delay);
        Delivery::Held { delay, gateway_gives_up: world.rng.bool() }
    } else if world.chance(rates.lost) {
        let error = world.chance(70).then_some(StatusCode::INTERNAL_SERVER_ERROR);
        if world.rng.bool() {
            world.record_fault("requests dropped", about);
            Delivery::Dropped { error }
        } else {
            world.record_fault("replies lost", about);
            Delivery::ReplyLost { error }
        }
    } else if world.chance(rates.refused) {
        world.record_fault("requests refused", about);
        let error = world.rng.choice([StatusCode::TOO_MANY_REQUESTS, StatusCode::FORBIDDEN]);
        Delivery::Dropped { error }
    } else {
        Delivery::Prompt
    }
}

async fn deliver(
    world: SharedWorld,
    replica: usize,
    request: Request<kube::client::Body>,
    reply: oneshot::Sender<Response>,
) {
    let call = Call::read(replica, request).await;
    let mut reply = Some(reply);
    // Only the first answer counts, and the sender may be gone.
    let mut answer = |response| {
        if let Some(reply) = reply.take() {
            let _ = reply.send(response);
        }
    };
    if call.key.plural == "events" {
        answer(respond(&call.body));
        world.lock().store.events.push(call.body);
        return;
    }
    let (delivery, flaw, [there, back]) = {
        let mut world = world.lock();
        if call.replaces_a_reservation_status() {
            world.store.note_sent(&call.key, &call.body);
        }
        let latencies = [(); 2].map(|()| Duration::from_millis(world.rng.u64(1..30)));
        (draw_delivery(&mut world, &call), world.flaw, latencies)
    };

    sleep(there).await;
    match delivery {
        Delivery::Dropped { error: Some(code) } => return answer(refuse(code)),
        Delivery::Dropped { error: None } => return,
        Delivery::Held { delay, gateway_gives_up } => {
            if call.replaces_a_reservation_status() && flaw == Some(Flaw::FreeOnRead) {
                answer(refuse(StatusCode::UNPROCESSABLE_ENTITY));
            } else if gateway_gives_up {
                answer(refuse(StatusCode::GATEWAY_TIMEOUT));
            }
            sleep(delay).await;
        }
        Delivery::Prompt | Delivery::ReplyLost { .. } => {}
    }
    let is_late = matches!(delivery, Delivery::Held { .. }) && call.replaces_a_reservation_status();
    let response = serve(&world, call);
    if is_late && response.status().is_success() {
        world.lock().record_fault("held writes that landed", format_args!("replica{replica}"));
    }
    sleep(back).await;
    match delivery {
        Delivery::ReplyLost { error: Some(code) } => answer(refuse(code)),
        Delivery::ReplyLost { error: None } => {}
        _ => answer(response),
    }
}

fn serve(shared: &SharedWorld, call: Call) -> Response {
    if WITHOUT_CRDS.contains(&&*call.key.plural) {
        return refuse(StatusCode::NOT_FOUND);
    }
    if call.parameters.contains_key("watch") {
        return Watch::respond(shared.clone(), &call);
    }
    let mut world = shared.lock();
    if call.method == Method::GET && call.key.name.is_empty() {
        return respond(&page(&mut world, &call));
    }
    if world.flaw == Some(Flaw::NoFence)
        && call.method == Method::PATCH
        && call.body["status"]["voidedVersion"].is_string()
    {
        return refuse(StatusCode::CONFLICT);
    }
    match world.store.serve(&call.method, call.key, &call.subresource, call.body) {
        Ok(object) => respond(&object),
        Err(StatusCode::TOO_MANY_REQUESTS) => refuse_for_a_budget(),
        Err(code) => refuse(code),
    }
}

/// A page of a list, whose later pages come from the same instant.
fn page(world: &mut World, call: &Call) -> Value {
    let is_wanted = |object: &&Value| {
        let (namespace, metadata) = (&call.key.namespace, &object["metadata"]);
        (namespace.is_empty() || metadata["namespace"] == *namespace)
            && call.selected_name().is_none_or(|name| metadata["name"] == name)
            && call.selector().is_none_or(|selector| selects(selector, &metadata["labels"]))
    };
    let (version, mut items) = match call.number("continue") {
        Some(token) => world.lists[token].clone(),
        None => {
            let items = world.store.list(&call.key.plural).filter(is_wanted).cloned();
            (world.store.log.len(), items.collect())
        }
    };
    let mut metadata = json!({"resourceVersion": version.to_string()});
    let length = world.rng.usize(4..24);
    // A list that sets no limit comes whole.
    if items.len() > length && call.parameters.contains_key("limit") {
        metadata["continue"] = json!(world.lists.len().to_string());
        world.lists.push((version, items.split_off(length)));
    }
    json!({"metadata": metadata, "items": items})
}

fn selects(selector: &str, labels: &Value) -> bool {
    selector.split(',').all(|label| match label.split_once('=') {
        Some((key, value)) => labels[key] == value,
        None => labels[label].is_string(),
    })
}

fn respond(object: &Value) -> Response {
    Response::new(object.to_string().into())
}

fn refuse(code: StatusCode) -> Response {
    let body = failure(code, code.canonical_reason().unwrap());
    Response::builder().status(code).body(body.to_string().into()).unwrap()
}

fn refuse_for_a_budget() -> Response {
    let code = StatusCode::TOO_MANY_REQUESTS;
    let mut body =
        failure(code, "Cannot evict pod as it would violate the pod's disruption budget.");
    let cause = json!({"reason": "DisruptionBudget", "message": "It allows no disruption."});
    body["details"] = json!({"causes": [cause]});
    Response::builder().status(code).body(body.to_string().into()).unwrap()
}

fn failure(code: StatusCode, message: &str) -> Value {
    let reason = code.canonical_reason().unwrap().replace(' ', "");
    json!({"kind": "Status", "status": "Failure", "code": code.as_u16(), "reason": reason, "message": message})
}

/// One watch, which lags and breaks by itself.
struct Watch {
    world: SharedWorld,
    replica: usize,
    plural: String,
    /// An object that loses its label is not reported as deleted.
    selector: Option<String>,
    /// The last version that it has dealt with.
    seen: usize,
    until: Instant,
    has_expired: bool,
}

impl Watch {
    fn respond(world: SharedWorld, call: &Call) -> Response {
        let seconds = call.number("timeoutSeconds").unwrap() as u64;
        let watch = Self {
            world,
            replica: call.replica,
            plural: call.key.plural.clone(),
            selector: call.selector().map(Into::into),
            seen: call.number("resourceVersion").unwrap(),
            until: Instant::now() + Duration::from_secs(seconds),
            has_expired: false,
        };
        let events = futures::stream::unfold(watch, async |mut watch| {
            Some((Ok::<_, Infallible>(watch.next().await?), watch))
        });
        Response::new(Body::from_stream(events))
    }

    async fn next(&mut self) -> Option<Bytes> {
        let event = self.next_stored().await?;
        let resume = self.draw_delay();
        if resume > Instant::now() {
            sleep_until(resume).await;
        }
        if self.has_expired {
            // Whatever came and went in the meantime is never reported.
            let gone = failure(StatusCode::GONE, "too old resource version");
            return Some(format!("{}\n", json!({"type": "ERROR", "object": gone})).into());
        }
        Some(event)
    }

    async fn next_stored(&mut self) -> Option<Bytes> {
        let written = self.world.lock().store.watch(&self.plural);
        while !self.has_expired && Instant::now() < self.until {
            for revision in &self.world.lock().store.log[self.seen..] {
                self.seen += 1;
                let is_selected = |selector| selects(selector, &revision.labels);
                if revision.plural == self.plural
                    && self.selector.as_deref().is_none_or(is_selected)
                {
                    return Some(revision.event.clone());
                }
            }
            let _ = timeout_at(self.until, written.notified()).await;
        }
        None
    }

    /// When the next event may be sent.
    fn draw_delay(&mut self) -> Instant {
        let mut world = self.world.lock();
        let rates = world.rates;
        self.has_expired = world.chance(rates.relist);
        let mut resume = world.down_until.max(world.replicas[self.replica].cut_off_until);
        resume = world.stalled_until.get(&self.plural).map_or(resume, |until| resume.max(*until));
        if self.has_expired || world.chance(rates.lag) {
            let what = if self.has_expired { "relists" } else { "watches lagging" };
            world.record_fault(what, format_args!("replica{} {}", self.replica, self.plural));
            resume = resume.max(Instant::now() + world.up_to(25));
            world.quiet_at = world.quiet_at.max(resume);
        }
        resume
    }
}
