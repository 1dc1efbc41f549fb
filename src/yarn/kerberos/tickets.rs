//! Keeping tickets until they run out, and making tokens from them.

use std::{collections::HashMap, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use tokio::{sync::Mutex, time::Instant};

use super::{
    KerberosError,
    identity::{Identity, Proof},
    kdc,
    messages::{self, Ticket},
};

/// A ticket this near its end is replaced, in case the clocks differ.
const RENEW_BEFORE: SignedDuration = SignedDuration::from_mins(5);
/// So that a burst of lookups with a bad key is not a burst of failed sign-ins.
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// The tickets of one identity.
#[derive(Default)]
pub(in crate::yarn) struct Tickets(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    granting: Option<Ticket>,
    by_host: HashMap<String, Ticket>,
    failures: HashMap<String, (Instant, KerberosError)>,
}

impl Tickets {
    /// A token for one request's `Authorization: Negotiate`.
    pub async fn negotiate(
        &self,
        identity: &Identity,
        host: &str,
    ) -> Result<String, KerberosError> {
        let mut cache = self.0.lock().await;
        if let Some((at, why)) = cache.failures.get(host)
            && at.elapsed() < RETRY_AFTER
        {
            return Err(why.clone());
        }
        let ticket = match cache.ticket_for(identity, host).await {
            Ok(ticket) => ticket,
            Err(error) => {
                cache.failures.insert(host.to_owned(), (Instant::now(), error.clone()));
                return Err(error);
            }
        };
        let token = messages::spnego(&identity.client, &ticket).map_err(KerberosError::Token)?;
        Ok(BASE64_STANDARD.encode(token))
    }

    /// For a ticket that was turned down: the service's key may have changed.
    pub async fn forget(&self, host: &str) {
        self.0.lock().await.by_host.remove(host);
    }
}

impl Cache {
    async fn ticket_for(
        &mut self,
        identity: &Identity,
        host: &str,
    ) -> Result<Ticket, KerberosError> {
        let lasts = |ticket: &Ticket| Timestamp::now().duration_until(ticket.end) > RENEW_BEFORE;
        if let Some(ticket) = self.by_host.get(host).filter(|ticket| lasts(ticket)) {
            return Ok(ticket.clone());
        }
        let Identity { client, kdcs, .. } = identity;
        // Taken, so that one which the KDC no longer honours is not tried again.
        let granting = match (&identity.proof, self.granting.take().filter(lasts)) {
            (Proof::GrantingTicket(ticket), _) => Ticket::clone(ticket),
            (Proof::Keys(_), Some(ticket)) => ticket,
            (Proof::Keys(keys), None) => kdc::sign_in(kdcs, client, keys)
                .await
                .map_err(|cause| KerberosError::SignIn { client: client.clone(), cause })?,
        };
        let service = identity.service(host);
        let ticket = kdc::service_ticket(kdcs, client, &granting, &service)
            .await
            .map_err(|cause| KerberosError::NoTicket { service, cause })?;
        self.granting = Some(granting);
        self.by_host.insert(host.to_owned(), ticket.clone());
        Ok(ticket)
    }
}
