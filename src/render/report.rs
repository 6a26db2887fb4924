//! The periodic report in each format.
