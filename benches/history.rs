//! Times each question about a year of history through the real binary, start-up included.

#[path = "../tests/support/mod.rs"]
mod support;
#[path = "../tests/history/year.rs"]
mod year;

use std::process::{ExitCode, Stdio};
use std::time::Instant;

use support::Project;

const QUESTION_MS: f64 = 50.0;
const REPORT_MS: f64 = 500.0;
const DATABASE_MB: f64 = 500.0;
const REPEATS: usize = 9;

fn main() -> ExitCode {
    let project = Project::new();
    year::write(project.root(), year::Size::YEAR, jiff::Timestamp::now());
    let size = std::fs::metadata(project.path("data/planwatch.db")).unwrap().len() as f64 / 1e6;
    let mut missed = usize::from(size >= DATABASE_MB);
    println!("500 workspaces, 730,000 runs, 200,000 findings: {size:.0} MB (target {DATABASE_MB})\n");
    println!("| Command | Table, ms | JSON, ms | Target |\n|---|---|---|---|");
    for question in questions(&project) {
        let target = if question.starts_with("report") { REPORT_MS } else { QUESTION_MS };
        let [table, json] =
            ["table", "json"].map(|format| median_ms(&project, &format!("{question} --format {format}")));
        missed += usize::from(table.max(json) >= target);
        println!("| `{question}` | {table:.0} | {json:.0} | {target} |");
    }
    println!("\n{missed} targets missed");
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn questions(project: &Project) -> Vec<String> {
    let drift = &project.json(&["findings", "--kind", "drift", "--limit", "1"])["findings"][0];
    let [id, address] = ["id", "address"].map(|key| drift[key].as_str().unwrap());
    let fixed = [
        "status",
        "findings",
        "findings --at 200d",
        "findings --at 2d --label team=payments",
        "findings --status all",
        "findings --status resolved --since 30d",
        "findings --status all --since 180d --until 90d --label env=prod --kind replace --severity critical --type aws_db_*",
        "findings --status all --workspace billing-prod",
        "findings --status all --since 7d --new",
        "findings --status all --path tags.Owner",
        // These match nothing, so no page fills early.
        "findings --status all --path kms_key_id",
        "findings --status all --address *aws_vpc*",
        "findings --status all --type google_*",
        "history *aws_vpc*",
        "history module.api.aws_security_group.* --workspace billing-prod",
        "history *",
        "runs",
        "runs billing-prod",
        "runs --status failed --label team=data --until 180d",
        "show 365001",
        "diff billing-prod",
        "diff 501 729501",
        "report",
        "report --label team=payments",
    ];
    [format!("show {id}"), format!("history {address}")].into_iter().chain(fixed.map(str::to_owned)).collect()
}

fn median_ms(project: &Project, arguments: &str) -> f64 {
    let mut command = project.command(support::tools::planwatch());
    command.args(arguments.split(' ')).stdout(Stdio::null()).stderr(Stdio::null());
    let mut times = [(); REPEATS].map(|()| {
        let start = Instant::now();
        assert!(command.status().unwrap().success(), "planwatch {arguments} failed");
        start.elapsed().as_secs_f64() * 1e3
    });
    times.sort_by(f64::total_cmp);
    times[REPEATS / 2]
}
