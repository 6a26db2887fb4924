//! The queue of news, messages, and acknowledgements.
