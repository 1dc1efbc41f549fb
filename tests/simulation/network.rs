//! What becomes of each request on its way to the store and back.

use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use axum::{body::Body, response::Response};
use bytes::Bytes;
use http::{Method, Request, StatusCode};
use serde_json::{Value, json};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, sleep_until},
};

use crate::{
    replica::{Machine, Mishap},
    store::Key,
    world::{Sabotage, Shared, World},
};

/// The longest that a request is held: several terms of leadership.
const LONGEST_HOLD: u64 = 70;

pub fn client(world: Shared, machine: Arc<Machine>) -> kube::Client {
    let service = tower::service_fn(move |request| {
        let (reply, response) = oneshot::channel();
        // A task of its own, for a request outlives its sender.
        tokio::spawn(carry(world.clone(), machine.clone(), request, reply));
        async {
            match response.await {
                Ok(response) => Ok::<_, Infallible>(response),
                Err(_) => pending().await,
            }
        }
    });
    kube::Client::new(service, "laycan-system")
}

enum Fate {
    Delivered,
    /// It arrives late. A gateway may give up on it first.
    Held {
        delay: Duration,
        gives_up: bool,
    },
    /// It never arrives. There is an error for an answer, or silence.
    Dropped(Option<StatusCode>),
    ReplyLost(Option<StatusCode>),
}

impl World {
    fn fate(&mut self, machine: &Machine, method: &Method, key: &Key, body: &Value) -> Fate {
        let about = format_args!("{} {method} {key:?}", machine.name);
        if Instant::now() < self.down_until.max(machine.cut_off_until()) {
            return Fate::Dropped(self.rng.bool().then_some(StatusCode::SERVICE_UNAVAILABLE));
        }
        let jam =
            self.jams.get(key).filter(|until| method == Method::PUT && Instant::now() < **until);
        if let Some(left) = jam.map(|until| *until - Instant::now()) {
            let delay = left + Duration::from_secs(1).saturating_sub(left / 100);
            return Fate::Held { delay, gives_up: false };
        }
        let weather = self.weather;
        let ambush = body["status"]["booking"].is_object() && self.chance(weather.ambush);
        if ambush {
            let mishap = Mishap::draw(self);
            machine.befall(mishap, self.rng.u32(..3));
        }
        // A Lease that fails as often would leave nobody leading.
        if key.plural == "leases" && self.chance(70) {
            return Fate::Delivered;
        }
        if ambush || self.chance(weather.held) {
            self.fault("requests held", about);
            let delay = self.up_to(LONGEST_HOLD)
                + Duration::from_secs(if ambush { self.rng.u64(..30) } else { 0 });
            self.quiet_at = self.quiet_at.max(Instant::now() + delay);
            if ambush {
                // Or a successor's own answer would nearly always void it.
                self.jams.insert(key.clone(), Instant::now() + delay);
            }
            Fate::Held { delay, gives_up: self.rng.bool() }
        } else if self.chance(weather.lost) {
            let error = self.chance(70).then_some(StatusCode::INTERNAL_SERVER_ERROR);
            let (what, fate) = match self.rng.bool() {
                true => ("requests dropped", Fate::Dropped(error)),
                false => ("replies lost", Fate::ReplyLost(error)),
            };
            self.fault(what, about);
            fate
        } else if self.chance(weather.refused) {
            self.fault("requests refused", about);
            Fate::Dropped(self.rng.choice([StatusCode::TOO_MANY_REQUESTS, StatusCode::FORBIDDEN]))
        } else {
            Fate::Delivered
        }
    }

    /// A page of a list, whose later pages come from the same instant.
    fn page(&mut self, plural: &str, token: Option<usize>) -> Value {
        let (version, mut items) = match token {
            Some(token) => self.lists[token].clone(),
            None => (self.store.log.len(), self.store.list(plural)),
        };
        let rest = items.split_off(self.rng.usize(4..24).min(items.len()));
        let token = (!rest.is_empty()).then(|| self.lists.len().to_string());
        self.lists.push((version, rest));
        json!({"metadata": {"resourceVersion": version.to_string(), "continue": token}, "items": items})
    }
}

fn status(code: StatusCode) -> Value {
    let reason = code.canonical_reason().unwrap().replace(' ', "");
    json!({"kind": "Status", "status": "Failure", "code": code.as_u16(), "reason": reason, "message": reason})
}

fn respond(outcome: Result<Value, StatusCode>) -> Response {
    let (code, body) =
        outcome.map_or_else(|code| (code, status(code)), |body| (StatusCode::OK, body));
    Response::builder().status(code).body(body.to_string().into()).unwrap()
}

async fn carry(
    world: Shared,
    machine: Arc<Machine>,
    request: Request<kube::client::Body>,
    reply: oneshot::Sender<Response>,
) {
    let (head, body) = request.into_parts();
    let (method, key) = (&head.method, Key::at(head.uri.path()));
    if key.plural == "events" {
        let _ = reply.send(respond(Err(StatusCode::FORBIDDEN)));
        return;
    }
    let body: Value =
        serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
    let parameter = |name: &str| {
        let mut pairs = head.uri.query()?.split('&');
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    };
    let number = |name: &str| parameter(name).map(|number| number.parse::<usize>().unwrap());
    let (fate, sabotage, [there, back]) = {
        let mut world = world.lock();
        let latencies = [(); 2].map(|()| Duration::from_millis(world.rng.u64(1..30)));
        (world.fate(&machine, method, &key, &body), world.sabotage, latencies)
    };
    let is_status = key.plural == "reservations" && method == Method::PUT;
    let mut reply = Some(reply);
    let mut answer = |response| reply.take().map(|reply| reply.send(response));

    sleep(there).await;
    match fate {
        Fate::Dropped(error) => return drop(error.map(|code| answer(respond(Err(code))))),
        Fate::Held { delay, gives_up } => {
            if is_status && sabotage == Some(Sabotage::FreeOnRead) {
                answer(respond(Err(StatusCode::UNPROCESSABLE_ENTITY)));
            } else if gives_up {
                answer(respond(Err(StatusCode::GATEWAY_TIMEOUT)));
            }
            sleep(delay).await;
        }
        Fate::Delivered | Fate::ReplyLost(_) => {}
    }
    let response = if parameter("watch").is_some() {
        let until = Instant::now() + Duration::from_secs(number("timeoutSeconds").unwrap() as u64);
        let seen = number("resourceVersion").unwrap();
        Watch { world, machine, plural: key.plural, seen, until, ended: false }.into_response()
    } else if method == Method::GET && key.name.is_empty() {
        respond(Ok(world.lock().page(&key.plural, number("continue"))))
    } else if method == Method::PATCH && sabotage == Some(Sabotage::NoFence) {
        respond(Err(StatusCode::CONFLICT))
    } else {
        let mut world = world.lock();
        let outcome = world.store.serve(method, key, body);
        if is_status && outcome.is_ok() && matches!(fate, Fate::Held { .. }) {
            world.fault("held writes that landed", &machine.name);
        }
        respond(outcome)
    };
    sleep(back).await;
    match fate {
        Fate::ReplyLost(error) => drop(error.map(|code| answer(respond(Err(code))))),
        _ => drop(answer(response)),
    }
}

/// One watch, which lags and breaks by itself.
struct Watch {
    world: Shared,
    machine: Arc<Machine>,
    plural: String,
    /// The last version that it has dealt with.
    seen: usize,
    until: Instant,
    ended: bool,
}

impl Watch {
    fn into_response(self) -> Response {
        let events = futures::stream::unfold(self, async |mut watch| {
            Some((Ok::<_, Infallible>(watch.next().await?), watch))
        });
        Response::new(Body::from_stream(events))
    }

    async fn next(&mut self) -> Option<Bytes> {
        let written = self.world.lock().store.written.clone();
        let event = loop {
            if self.ended || Instant::now() >= self.until {
                return None;
            }
            let next = self.world.lock().store.log.get(self.seen).cloned();
            match next {
                Some((plural, event)) => {
                    self.seen += 1;
                    if plural == self.plural {
                        break event;
                    }
                }
                None => drop(tokio::time::timeout_at(self.until, written.notified()).await),
            }
        };
        let (resume, expired) = {
            let mut world = self.world.lock();
            let weather = world.weather;
            let (expired, lags) = (world.chance(weather.relist), world.chance(weather.lag));
            let mut resume = world.down_until.max(self.machine.cut_off_until());
            if expired || lags {
                let what = if expired { "relists" } else { "watches lagging" };
                world.fault(what, format_args!("{} {}", self.machine.name, self.plural));
                resume = resume.max(Instant::now() + world.up_to(25));
                world.quiet_at = world.quiet_at.max(resume);
            }
            (resume, expired)
        };
        if resume > Instant::now() {
            sleep_until(resume).await;
        }
        // Whatever came and went in the meantime is never reported.
        self.ended = expired;
        Some(match expired {
            true => {
                format!("{}\n", json!({"type": "ERROR", "object": status(StatusCode::GONE)})).into()
            }
            false => event,
        })
    }
}
