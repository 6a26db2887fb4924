//! Open findings by day, as stacked bars.

use jiff::Timestamp;

use crate::app::{App, history};
use crate::domain::finding::Severity;
use crate::domain::history::{Scope, TrendPoint};
use crate::http::problem::Problem;

const DAYS: u8 = 30;

pub struct Chart {
    /// The top of the scale; a finding is one unit high, and a day one unit wide.
    pub top: u32,
    /// Oldest first.
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub day: String,
    pub total: u32,
    /// Each with its distance from the foot of the bar to its own top, and its height.
    pub parts: Vec<(Severity, u32, u32)>,
}

impl Chart {
    pub async fn load(app: &App, scope: &Scope, now: Timestamp) -> Result<Self, Problem> {
        let zone = &app.config().timezone;
        let bar = |point: TrendPoint| {
            let (mut total, mut parts) = (0, Vec::new());
            for (severity, count) in point.open.worst_first().into_iter().filter(|(_, count)| *count > 0) {
                total += count;
                parts.push((severity, total, count));
            }
            Bar { day: zone.to_datetime(point.at).strftime("%-d %b").to_string(), total, parts }
        };
        let bars: Vec<Bar> = history::trend(app, scope, DAYS, 1, now).await?.into_iter().map(bar).collect();
        let highest = bars.iter().map(|bar| bar.total).max().unwrap_or(0).max(4);
        Ok(Self { top: highest.next_multiple_of(10u32.pow(highest.ilog10()).div_ceil(2)), bars })
    }
}
