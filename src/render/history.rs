//! Answers about the past as tables, CSV and Markdown.
