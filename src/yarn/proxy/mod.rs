//! Fetches a page from an application's master by way of YARN's web proxy.
//!
//! Masters turn away callers other than that proxy, so their own address is never dialled. Both
//! sides are strangers: headers pass only if they are on a list, and so do paths.

mod page;
mod path;

pub(crate) use page::fetch;
pub(super) use path::PatternError;
pub(crate) use path::{AllowedPaths, ProxyPath};
