//! Who is told what: routes, ignore rules and the decision to send.

mod delivery;
mod group;
mod ledger;
mod notice;
mod rules;
mod selector;
mod teller;
mod telling;

pub use delivery::{ChannelStatus, Delivery, DeliveryFilter, DeliveryState, Draft, Incidents, backoff, next_in_turn};
pub use group::{Bulletin, Queued, bulletins};
pub use ledger::Ledger;
pub use notice::{Happening, Health, Item, Mass, Notice, Remark, RunMark, Topic};
pub use rules::{ChannelKind, IgnoreRule, RouteRule, Rules};
pub use selector::{Labels, Patterns, Selector};
pub use teller::{Evidence, Outbox, Teller};
pub use telling::{Silence, Telling, Verdict};
