//! The two exchanges with a KDC, over TCP.

use std::{io, time::Duration};

use futures::future::select_ok;
use picky_krb::constants::key_usages::{AS_REP_ENC, TGS_REP_ENC_SESSION_KEY};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, lookup_host},
    time::{sleep, timeout},
};

use super::{
    Principal,
    messages::{self, Key, Ticket},
};
use crate::{
    net::crypto,
    yarn::{
        endpoint::dialable,
        error::{Miss, excerpt},
    },
};

const PORT: u16 = 88;
const TIMEOUT: Duration = Duration::from_secs(2);
/// How long a KDC has to itself before the next is asked as well.
const HEAD_START: Duration = Duration::from_millis(300);
/// Active Directory's largest tickets are under 64 KiB.
const MAX_REPLY_BYTES: u32 = 256 << 10;

pub(super) async fn sign_in(
    kdcs: &[String],
    client: &Principal,
    keys: &[Key],
) -> Result<Ticket, Miss> {
    exchange(kdcs, |nonce| messages::as_request(client, keys, nonce), keys, AS_REP_ENC).await
}

pub(super) async fn service_ticket(
    kdcs: &[String],
    client: &Principal,
    granting: &Ticket,
    service: &Principal,
) -> Result<Ticket, Miss> {
    if service.realm != client.realm {
        return Err(Miss::Unauthenticated(format!("it is outside the realm of {client}")));
    }
    let request = |nonce| messages::tgs_request(client, granting, service, nonce);
    let keys = std::slice::from_ref(&granting.session_key);
    exchange(kdcs, request, keys, TGS_REP_ENC_SESSION_KEY).await
}

/// A KDC that cannot be reached has refused nothing, so its silence is an ordinary failure.
async fn exchange(
    kdcs: &[String],
    request: impl FnOnce(u32) -> Result<Vec<u8>, String>,
    keys: &[Key],
    usage: i32,
) -> Result<Ticket, Miss> {
    let nonce = nonce().map_err(Miss::Failed)?;
    let request = request(nonce).map_err(Miss::Unauthenticated)?;
    let reply = ask_any(kdcs, &request).await.map_err(Miss::Failed)?;
    messages::read_reply(&reply, keys, usage, nonce).map_err(Miss::Unauthenticated)
}

/// 31 bits, since some KDCs read it as signed.
fn nonce() -> Result<u32, String> {
    let mut bytes = [0; 4];
    let random = crypto().secure_random;
    random.fill(&mut bytes).map_err(|_| "no random numbers")?;
    Ok(u32::from_be_bytes(bytes) >> 1)
}

async fn ask_any(kdcs: &[String], request: &[u8]) -> Result<Vec<u8>, String> {
    if kdcs.is_empty() {
        return Err("no KDC is given".to_owned());
    }
    let attempts = kdcs.iter().zip(0..).map(|(kdc, place)| {
        Box::pin(async move {
            sleep(HEAD_START * place).await;
            let reply = timeout(TIMEOUT, ask(kdc, request)).await;
            (reply.unwrap_or_else(|late| Err(late.into())))
                .map_err(|error| format!("KDC {}: {error}", excerpt(kdc)))
        })
    });
    Ok(select_ok(attempts).await?.0)
}

async fn ask(kdc: &str, request: &[u8]) -> io::Result<Vec<u8>> {
    let address = if kdc.contains(':') && !kdc.ends_with(']') {
        kdc.to_owned()
    } else {
        format!("{kdc}:{PORT}")
    };
    let addresses = dialable(lookup_host(address).await?)?;
    let mut stream = TcpStream::connect(addresses.as_slice()).await?;
    let length = u32::try_from(request.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_be_bytes(), request].concat()).await?;
    let length = stream.read_u32().await?;
    if length > MAX_REPLY_BYTES {
        return Err(io::Error::other("its reply is not Kerberos"));
    }
    let mut reply = vec![0; length as usize];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}
