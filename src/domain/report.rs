//! The periodic report.
