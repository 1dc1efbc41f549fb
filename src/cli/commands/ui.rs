//! `laycan ui`: the calendar page.

use std::{net::SocketAddr, process::ExitCode, sync::Arc};

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{
    cli::support::{calendar_args::CalendarArgs, listen, output},
    server,
};

const USUAL_ADDRESS: &str = "127.0.0.1:8642";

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
    calendar: CalendarArgs,
}

fn loopback_address(text: &str) -> Result<SocketAddr, &'static str> {
    Some(listen::address(text)?).filter(|address| address.ip().is_loopback()).ok_or(
        "the page reads with your credentials and has no login, so it listens only on loopback",
    )
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let calendar = Arc::new(args.calendar.connect().await?);
    let listener = match args.listen {
        Some(address) => listen::bind(address).await?,
        None => match TcpListener::bind(USUAL_ADDRESS).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind("127.0.0.1:0").await?,
        },
    };
    let address = listener.local_addr()?;
    output::print(&format!("The calendar is at http://{address}/ until you press Ctrl-C.\n"))?;
    let page = server::page(calendar.clone());
    tokio::select! {
        () = server::serve(listener, page, None, CancellationToken::new()) => {}
        () = calendar.follow() => {}
    }
    Ok(ExitCode::SUCCESS)
}
