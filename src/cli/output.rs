//! Writes results to stdout.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, to_value};

use crate::domain::news::RunNews;

/// For commands whose result is not a list that a spreadsheet could want.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "table", alias = "terminal")]
    Text,
    Json,
}

/// Colour is stripped unless stdout is a terminal and `NO_COLOR` is unset.
pub fn print(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut stdout = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer_pretty(&mut stdout, value)?;
    stdout.write_all(b"\n")?;
    stdout.flush()
}

/// A run that has just ended, in the shape that `runs` prints, with its `events` and `findings`.
pub fn run_json(news: &RunNews, findings: &impl Serialize) -> serde_json::Result<Value> {
    let mut run = to_value(&news.run)?;
    run["events"] = to_value(&news.events)?;
    run["findings"] = to_value(findings)?;
    Ok(run)
}
