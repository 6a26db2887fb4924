//! Reading and keeping the history.
