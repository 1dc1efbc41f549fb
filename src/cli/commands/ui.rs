//! `laycan ui`: the calendar page.

use std::{net::SocketAddr, process::ExitCode, sync::Arc};

use clap::error::ErrorKind;
use tokio::net::TcpListener;

use crate::{
    cli::support::{
        calendar_args::CalendarArgs, connect::warn_unreadable, listen, output,
        signals::shutdown_on_signal, time::now,
    },
    page::{self, Login, Sessions},
    server,
};

const USUAL_ADDRESS: &str = "127.0.0.1:8642";

/// Serve the calendar to your browser, to look and to book
///
/// It acts as your kubeconfig, for whoever has the link that it prints, and listens only on this machine.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan ui
  laycan ui --context prod --listen 127.0.0.1:9000")]
pub(crate) struct Args {
    /// A loopback address and a port [default: 127.0.0.1:8642, or else a port that is free]
    #[arg(long, value_name = "ADDR", value_parser = listen::address)]
    listen: Option<SocketAddr>,
    /// Serve many people, on any address, and act as the bearer token that a login proxy adds to each request
    #[arg(long, requires = "listen")]
    behind_proxy: bool,
    #[command(flatten)]
    calendar: CalendarArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    if !args.behind_proxy && args.listen.is_some_and(|address| !address.ip().is_loopback()) {
        let message =
            "--listen: the page acts with your credentials, so it listens only on loopback\n";
        clap::Error::raw(ErrorKind::ValueValidation, message).exit();
    }
    let config = args.calendar.kube.config().await?;
    let sessions = Arc::new(Sessions::new(config, args.calendar.operator(), now, warn_unreadable));
    let login = if args.behind_proxy {
        Login::ViewersToken
    } else {
        // So that a kubeconfig that does not work is told here, and not in the browser.
        sessions.open(None, None).await?;
        Login::with_new_secret()?
    };
    let listener = match args.listen {
        Some(address) => listen::bind(address).await?,
        None => match TcpListener::bind(USUAL_ADDRESS).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind("127.0.0.1:0").await?,
        },
    };
    let (address, shutdown) = (listener.local_addr()?, shutdown_on_signal()?);
    output::print(&match &login {
        Login::Secret(secret) => format!(
            "The calendar is at http://{address}/#secret={secret} until you press Ctrl-C.\nWhoever has that link acts as you.\n"
        ),
        Login::ViewersToken => format!("Point the login proxy at http://{address}/\n"),
    })?;
    tokio::select! {
        () = server::serve(listener, page::routes(sessions.clone(), login), None, shutdown) => {}
        () = sessions.close_idle() => {}
    }
    Ok(ExitCode::SUCCESS)
}
