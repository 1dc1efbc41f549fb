//! Running several endless futures in one task.

use std::convert::Infallible;

use futures::{StreamExt, future::BoxFuture, stream::FuturesUnordered};

/// Unlike `select!`, it polls only those that were woken. To poll an idle watch is costly, and a task
/// that writes is woken several times for each write.
pub(crate) async fn run_together<'a>(
    futures: impl IntoIterator<Item = BoxFuture<'a, Infallible>>,
) -> Infallible {
    FuturesUnordered::from_iter(futures).select_next_some().await
}
