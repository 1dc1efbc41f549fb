//! `laycan book`: create a Reservation, and wait for the verdict.

use std::process::ExitCode;

use anyhow::Context;
use kube::{Api, ResourceExt, api::PostParams};

use crate::{
    api::{Lenient, Phase, Queue, Reservation, Stored, input::simple_request},
    cli::support::{
        connect::KubeArgs,
        output::{self, Format, Tone, exit_code},
        request_args::RequestArgs,
        time::ZoneArgs,
        wait::{Answer, WaitArgs},
    },
    client::{explain_api_error, is_forbidden, no_such_queue},
    model::pod::RESERVATION_LABEL,
};

/// Create a Reservation, and wait for the verdict
///
/// Exits with 0 if it is booked, and with 3 if not. One that is waitlisted stays, and is booked
/// when room comes free.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan book train -q research --gpus 16 --for 12h --by 'monday 08:00'
  laycan book demo -q serving --gpus 4 --cpu 16 --memory 128Gi --for 2h --at 'tomorrow 14:00'
  laycan book train -q research --gpus 16 --for 12h --dry-run > train.yaml")]
pub(crate) struct Args {
    /// The Reservation's name, which pods then carry as a label [default: one is made up]
    name: Option<String>,

    /// Print the Reservation, and create nothing
    #[arg(long)]
    dry_run: bool,

    /// A sentence, or the Reservation
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    zone: ZoneArgs,

    #[command(flatten)]
    request: RequestArgs,

    #[command(flatten)]
    kube: KubeArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let clock = args.zone.clock();
    let request = args.request.to_request();
    request.check(&clock)?;
    let client = args.kube.client().await?;
    let queue = &request.queue;
    let offered = match Api::<Stored<Queue>>::all(client.clone()).get_opt(queue).await {
        Err(error) if is_forbidden(&error) => Default::default(),
        found => {
            let found = found.map_err(explain_api_error)?;
            let found = found.with_context(|| no_such_queue(queue))?;
            found.status.unwrap_or_default().maximum
        }
    };
    let spec = request.spec(&offered, &clock)?;
    let namespace = client.default_namespace();
    let manifest = simple_request::manifest(namespace, args.name.as_deref(), &spec);
    if args.dry_run {
        let yaml = output::yaml(&manifest)?;
        args.output.print(&manifest, || yaml)?;
        return Ok(ExitCode::SUCCESS);
    }

    let api = Api::<Lenient<Reservation>>::default_namespaced(client.clone());
    let params = PostParams { field_manager: Some("laycan-cli".into()), ..PostParams::default() };
    let created = api.create(&params, &serde_json::from_value(manifest)?).await;
    let decided =
        args.wait.decided(&api, created.map_err(explain_api_error)?.into_result()?).await?;
    let (name, answer) = (decided.name_any(), Answer::of(&decided, &clock));
    args.output.print(&decided, || {
        let phase = answer.status.phase.unwrap_or(Phase::Waitlisted);
        let (tone, fate) = match phase {
            _ if answer.granted => (Tone::Good, ""),
            Phase::Waitlisted => (Tone::Warning, "It is booked if room comes free. "),
            _ => (Tone::Bad, ""),
        };
        let mut text = format!(
            "{}: {namespace}/{name}, {}\n",
            tone.paint(&phase.to_string()),
            simple_request::describe(&spec)
        );
        if answer.granted {
            text += &format!("It is {}\n", answer.message);
            text += &format!("Label its pods {RESERVATION_LABEL}={name}\n");
        } else {
            text += &format!("{}: {}\n", answer.reason, answer.message);
            text.extend(args.request.advice(&answer.reason).map(|it| format!("{it}\n")));
            text += &format!("{fate}To withdraw it: kubectl delete lcr {name} -n {namespace}\n");
        }
        text
    })?;
    Ok(exit_code(answer.granted))
}
