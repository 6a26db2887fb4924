//! Compares a run with the ones before it.
