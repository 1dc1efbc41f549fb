//! The operator's HTTP side. Each feature builds an [`axum::Router`]; `cli` merges them and hands
//! the result to [`serve`].

mod health;
mod listener;

pub use health::health;
pub use listener::serve;
