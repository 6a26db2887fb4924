//! Who is told what: routes, ignore rules and the decision to send.

mod rules;
mod selector;

pub use rules::{ChannelKind, IgnoreRule, RouteRule, Rules};
pub use selector::{Labels, Patterns, Selector};
