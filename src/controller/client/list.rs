//! A list, a page at a time.

use std::fmt::Debug;

use futures::{Stream, TryStreamExt, stream};
use kube::{Api, api::ListParams};
use serde::de::DeserializeOwned;

const PAGE: u32 = 500;

/// Every object that `params` selects. It ends at its first error.
pub(crate) fn list<K: Clone + Debug + DeserializeOwned>(
    api: Api<K>,
    params: ListParams,
) -> impl Stream<Item = kube::Result<K>> {
    let pages = stream::try_unfold(Some(params.limit(PAGE)), move |params| {
        let api = api.clone();
        async move {
            let Some(params) = params else { return Ok::<_, kube::Error>(None) };
            let page = api.list(&params).await?;
            let token = page.metadata.continue_.filter(|token| !token.is_empty());
            let next = token.map(|token| params.continue_token(&token));
            Ok(Some((stream::iter(page.items.into_iter().map(Ok)), next)))
        }
    });
    pages.try_flatten()
}
