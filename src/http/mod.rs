//! Web pages, the API and metrics.
