//! Keeps users' text as text in terminals, Markdown and tables.
