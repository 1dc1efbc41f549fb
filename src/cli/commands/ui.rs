//! `laycan ui`: the calendar page, and the data that it asks for.

use std::{net::SocketAddr, process::ExitCode, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Query as UrlQuery, State},
    routing::get,
};
use jiff::tz::TimeZone;
use kube::{Api, api::ListParams};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{net::TcpListener, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    api::{Queue, Stored, Timestamp},
    cli::support::{
        calendar_client::{CalendarArgs, CalendarClient},
        connect::explain_api_error,
        listen, output,
        request_args::{self, RequestArgs},
        time::{self, WallClock},
    },
    engine::{DAY, NEVER, Span},
    planner::{Fit, Query},
    server::{self, HttpReason, Refusal},
};

const USUAL_ADDRESS: &str = "127.0.0.1:8642";
const HISTORY: i64 = 7 * DAY;
const HEARTBEAT: Duration = Duration::from_secs(5);

/// Serve the calendar to your browser
///
/// It shows what your kubeconfig may read, changes nothing, and listens only on this machine.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan ui
  laycan ui --context prod --listen 127.0.0.1:9000")]
pub(crate) struct Args {
    /// A loopback address and a port [default: 127.0.0.1:8642, or else a port that is free]
    #[arg(long, value_name = "ADDR", value_parser = loopback_address)]
    listen: Option<SocketAddr>,

    #[command(flatten)]
    survey: CalendarArgs,
}

fn loopback_address(text: &str) -> Result<SocketAddr, &'static str> {
    Some(listen::address(text)?).filter(|address| address.ip().is_loopback()).ok_or(
        "the page reads with your credentials and has no login, so it listens only on loopback",
    )
}

struct UiState {
    survey: CalendarClient,
    /// Why what the page shows may be out of date.
    trouble: Mutex<Option<String>>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let desk = Arc::new(UiState {
        survey: CalendarClient::connect(&args.survey).await?,
        trouble: Mutex::default(),
    });
    let listener = match args.listen {
        Some(address) => listen::bind(address).await?,
        None => match TcpListener::bind(USUAL_ADDRESS).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind("127.0.0.1:0").await?,
        },
    };
    let address = listener.local_addr()?;
    output::print(&format!("The calendar is at http://{address}/ until you press Ctrl-C.\n"))?;
    let data = Router::new()
        .route("/state", get(state))
        .route("/load", get(load))
        .route("/fit", get(fit))
        .with_state(desk.clone());
    tokio::select! {
        () = server::serve(listener, server::page(data), None, CancellationToken::new()) => {}
        () = desk.survey.follow() => {}
        () = keep_in_touch(&desk) => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// A watch that has lost its connection, or its credentials, is as quiet as a quiet cluster.
async fn keep_in_touch(desk: &UiState) {
    let queues = Api::<Stored<Queue>>::all(desk.survey.client.clone());
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        let answer = timeout(2 * HEARTBEAT, queues.list(&ListParams::default().limit(1))).await;
        *desk.trouble.lock() = match answer {
            Ok(answer) => answer.err().map(|error| explain_api_error(error).to_string()),
            Err(_) => Some("no answer from the API server".into()),
        };
    }
}

#[derive(Deserialize)]
struct Known {
    revision: Option<u64>,
}

/// The calendar is left out if the page already has this revision of it.
async fn state(State(desk): State<Arc<UiState>>, UrlQuery(known): UrlQuery<Known>) -> Json<Value> {
    let (survey, revision) = (&desk.survey, desk.survey.revision());
    let calendar = (known.revision != Some(revision)).then(|| {
        let (planner, span) = (survey.planner(), Span::new(time::now() - HISTORY, NEVER));
        json!({"queues": planner.queue_listings(), "bookings": planner.listings(span, None)})
    });
    let mut state = json!({
        "revision": revision,
        "namespace": survey.namespace(),
        "allNamespaces": survey.all_namespaces,
        "asksTheOperator": survey.asks_the_operator(),
        "trouble": *desk.trouble.lock(),
    });
    state["calendar"] = calendar.unwrap_or_default();
    Json(state)
}

#[derive(Deserialize)]
struct Chosen {
    queue: String,
}

async fn load(
    State(desk): State<Arc<UiState>>,
    UrlQuery(Chosen { queue }): UrlQuery<Chosen>,
) -> Reply {
    let question = Query::Load { queue, from: Some(Timestamp(time::now() - HISTORY)), until: None };
    reply(desk.survey.ask(question).await)
}

#[derive(Deserialize)]
struct Form {
    /// A [`RequestArgs`], as JSON.
    wish: String,
    zone: String,
}

async fn fit(State(desk): State<Arc<UiState>>, UrlQuery(form): UrlQuery<Form>) -> Reply {
    let answer = async {
        let (survey, wish) = (&desk.survey, &mut serde_json::Deserializer::from_str(&form.wish));
        let wish: RequestArgs = serde_path_to_error::deserialize(wish)?;
        let clock = WallClock::new(time::zone(&form.zone).unwrap_or_else(|_| TimeZone::system()));
        let spec = wish.spec(&survey.offered(&wish.queue)?, &clock)?;
        let manifest = request_args::manifest(survey.namespace(), Some("my-booking"), &spec);
        let subject = request_args::describe(&spec);
        let question = Query::Fit { namespace: survey.namespace().into(), spec: spec.into() };
        let fit: Fit = survey.ask(question).await?;
        Ok(json!({"subject": subject, "fit": fit, "yaml": output::yaml(&manifest)?}))
    };
    reply(answer.await)
}

type Reply = Result<Json<Value>, Refusal>;

fn reply(answer: anyhow::Result<Value>) -> Reply {
    answer.map(Json).map_err(|error| Refusal::new(HttpReason::NoAnswer, format!("{error:#}")))
}
