//! Channels: a pure renderer for each, and one sender.
