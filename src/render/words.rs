//! The plain words for a finding, shared by every format and channel.
