//! Decides whether a plan may pass.
