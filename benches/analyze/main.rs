//! Times `planwatch analyze` against `jq` listing the same replacements. An argument picks cases by name.

#[path = "../../tests/analyzer/generated.rs"]
mod generated;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::fs::File;
use std::process::Stdio;
use std::time::Instant;

use generated::{AWS, Recipe, TINY, peak_megabytes};
use support::{Project, tools};

const MB: usize = 1_000_000;

const LIST_REPLACEMENTS: &str =
    ".resource_changes[] | select(.change.replace_paths) | {address, paths: .change.replace_paths}";
const OURS_IN_COMMON: &str = r#"[.findings[] | select(.kind == "replace") | [.address, .paths]] | sort"#;
const THEIRS_IN_COMMON: &str = r#"[., inputs | [.address, (.paths | map(join(".")))]] | sort"#;

struct Case {
    name: &'static str,
    recipe: Recipe,
    bytes: usize,
    rounds: usize,
    target: &'static str,
}

const CASES: [Case; 5] = [
    Case { name: "ordinary", recipe: AWS, bytes: 500 * MB, rounds: 3, target: "10x, 200 MB" },
    Case { name: "all replaced", recipe: all(AWS), bytes: 500 * MB, rounds: 3, target: "3x, 300 MB" },
    Case { name: "small", recipe: all(AWS), bytes: 50_000, rounds: 200, target: "1x" },
    Case { name: "tiny resources", recipe: TINY, bytes: 500 * MB, rounds: 3, target: "10x, 200 MB" },
    Case { name: "tiny, all replaced", recipe: all(TINY), bytes: 500 * MB, rounds: 3, target: "3x, 300 MB" },
];

const fn all(recipe: Recipe) -> Recipe {
    Recipe { troubled_every: 1, ..recipe }
}

/// A program that reads `plan.json`, by name or from a pipe, and writes to a file.
struct Contender {
    words: Vec<String>,
    piped: bool,
    output: &'static str,
}

impl Contender {
    fn new(words: &[&str], piped: bool, output: &'static str) -> Self {
        let input = if piped { "-" } else { "plan.json" };
        Self { words: words.iter().chain([&input]).map(|word| (*word).to_owned()).collect(), piped, output }
    }

    fn seconds(&self, project: &Project) -> f64 {
        let mut command = project.command(&self.words[0]);
        command.args(&self.words[1..]).stdout(File::create(project.path(self.output)).unwrap());
        let start = Instant::now();
        let mut cat =
            self.piped.then(|| project.command("cat").arg("plan.json").stdout(Stdio::piped()).spawn().unwrap());
        if let Some(cat) = &mut cat {
            command.stdin(cat.stdout.take().unwrap());
        }
        assert!(command.status().unwrap().success(), "{} failed", self.words[0]);
        let seconds = start.elapsed().as_secs_f64();
        assert!(cat.is_none_or(|mut cat| cat.wait().unwrap().success()));
        seconds
    }

    fn megabytes(&self, project: &Project) -> u64 {
        let feed = if self.piped { "cat plan.json |" } else { "" };
        peak_megabytes(project, &format!("{feed} '{}' >/dev/null", self.words.join("' '")))
    }
}

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let project = Project::new();
    let [planwatch, jq] = [tools::planwatch(), tools::find("jq")].map(|path| path.display().to_string());
    println!("Against {}; the best of several rounds each.\n", project.run_in("", &jq, &["--version"]).stdout.trim());
    println!("| Plan | Size | Replaced | From | planwatch | jq | Ratio | Peak memory | jq's | Target |");
    println!("|---|---|---|---|---|---|---|---|---|---|");
    for Case { name, recipe, bytes, rounds, target } in CASES.iter().filter(|case| case.name.contains(&wanted)) {
        let replaced = recipe.write(&project.path("plan.json"), *bytes);
        let size = project.path("plan.json").metadata().unwrap().len() as f64 / MB as f64;
        for (from, piped) in [("file", false), ("pipe", true)] {
            let pair = [
                Contender::new(&[&planwatch, "analyze", "--format", "json"], piped, "ours.json"),
                Contender::new(&[&jq, "-c", LIST_REPLACEMENTS], piped, "theirs.json"),
            ];
            let times = (0..*rounds).map(|_| pair.each_ref().map(|one| one.seconds(&project)));
            let [ours, theirs] = times.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])]).unwrap();
            check_agreement(&project, replaced);
            let [our_memory, their_memory] = pair.each_ref().map(|one| one.megabytes(&project));
            println!(
                "| {name} | {size:.2} MB | {replaced} | {from} | {ours:.4} s | {theirs:.4} s | {:.1}x \
                 | {our_memory} MB | {their_memory} MB | {target} |",
                theirs / ours
            );
        }
    }
}

fn check_agreement(project: &Project, replaced: usize) {
    let [ours, theirs] = [(OURS_IN_COMMON, "ours.json"), (THEIRS_IN_COMMON, "theirs.json")]
        .map(|(filter, file)| project.run_in("", "jq", &["-c", filter, file]).json());
    assert!(ours == theirs, "planwatch and jq list different replacements");
    assert_eq!(ours.as_array().unwrap().len(), replaced);
}
