//! The report as one HTML file, with no script and nothing to fetch.

use askama::Template;

use super::outline::{TREND, outline, zone};
use crate::domain::finding::Severity;
use crate::domain::report::{Outline, Report};

/// The chart's baseline and its tallest bar, in pixels from its top.
const BASELINE: f64 = 150.0;
const TALLEST: f64 = 128.0;

#[derive(Template)]
#[template(path = "report/report.html")]
struct Page<'a> {
    outline: Outline,
    link: Option<&'a str>,
    /// A figure, its name, and whether it is bad news.
    tiles: [(String, &'static str, bool); 4],
    bars: Vec<Bar>,
}

/// Across, it is placed in per cent, so that the chart fits any width while its text keeps its size.
struct Bar {
    left: f64,
    width: f64,
    top: f64,
    total: u32,
    date: String,
    /// From the bottom up: severity, count, top and height.
    parts: Vec<(Severity, u32, f64, f64)>,
}

pub fn html(report: &Report) -> String {
    let facts = &report.sections;
    let (totals, unchecked) = (&facts.totals, facts.unchecked.count);
    let tiles = [
        (facts.data_loss.count.to_string(), "would lose data", facts.data_loss.count > 0),
        (facts.new.count.to_string(), "new", false),
        (facts.still_open.count.to_string(), "still open", false),
        (format!("{} of {}", totals.workspaces - unchecked, totals.workspaces), "workspaces checked", unchecked > 0),
    ];
    Page { outline: outline(report), link: report.link.as_deref(), tiles, bars: bars(report) }.to_string()
}

fn bars(report: &Report) -> Vec<Bar> {
    let (trend, zone) = (&report.sections.trend, zone(report));
    let scale = TALLEST / f64::from(trend.iter().map(|point| point.open.total()).max().unwrap_or(0).max(1));
    let slot = 100.0 / trend.len() as f64;
    let mut bars = Vec::new();
    for (place, point) in trend.iter().enumerate() {
        let mut top = BASELINE;
        let part = |(severity, count): (Severity, u32)| {
            let height = f64::from(count) * scale;
            top -= height;
            (severity, count, top, height)
        };
        let parts = point.open.worst_first().into_iter().filter(|(_, count)| *count > 0).map(part).collect();
        let date = zone.to_datetime(point.at).strftime("%-d %b").to_string();
        bars.push(Bar {
            left: slot * (place as f64 + 0.2),
            width: slot * 0.6,
            top,
            total: point.open.total(),
            date,
            parts,
        });
    }
    bars
}
