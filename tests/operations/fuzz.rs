//! Seeded mutations of good input. Our own parsers may refuse it, but never panic, hang or quote it.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use planwatch::analyze::{Options, Tracking, analyze};
use planwatch::config::Config;
use planwatch::domain::digest::DigestKey;
use planwatch::domain::time;
use planwatch::source::modules::read_lifecycle;

use crate::fleet::Dice;
use crate::support::{CANARY, Project, scaled, tools};

const PIECES: [&str; 24] = [
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    ".",
    "null",
    "true",
    "-",
    "0",
    "1e999",
    "99999999999999999999",
    "\\u",
    "\\ud800",
    "é",
    "\n",
    " ",
    "${",
    "\0",
    "=",
    "#",
];

fn mutate(dice: &mut Dice, sample: &[u8]) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..=dice.below(3) {
        let start = dice.below(bytes.len() + 1);
        let end = (start + dice.below(12)).min(bytes.len());
        let piece = match dice.below(5) {
            0 => Vec::new(),
            1 => vec![dice.below(256) as u8],
            2 => sample[dice.below(sample.len())..].iter().take(dice.below(80)).copied().collect(),
            _ => PIECES[dice.below(PIECES.len())].into(),
        };
        bytes.splice(start..if dice.below(2) == 0 { start } else { end }, piece);
    }
    bytes
}

#[test]
fn the_plan_reader() {
    let cases = std::fs::read_dir(tools::checkout().join("tests/fixtures/plans")).unwrap();
    let mut plans: Vec<_> =
        cases.filter_map(|case| std::fs::read(case.unwrap().path().join("plan.json")).ok()).collect();
    plans.sort();
    let tracking = Tracking { key: DigestKey::new(b"fuzz"), recall: Default::default() };
    let options = Options { tracking: Some(tracking), list_noise: true, ..Options::default() };
    let (mut dice, mut accepted) = (Dice::new(), 0);
    for round in 0..scaled(2000, 500_000) {
        let plan = mutate(&mut dice, &plans[round % plans.len()]);
        match analyze(plan.as_slice(), &options) {
            Ok(_) => accepted += 1,
            Err(error) => assert!(!error.to_string().contains(CANARY), "round {round}"),
        }
    }
    assert!(accepted > 0, "no mutation got past the syntax");
}

#[test]
fn times_and_lengths() {
    let samples = [
        "2027-01-05 09:00",
        "2027-01-05T09:00:00+01:00",
        "7d",
        "1h30m",
        "yesterday",
        "tuesday 9:00",
        "5 Jan 2027",
        "01/05/2027",
    ];
    let (mut dice, zone) = (Dice::new(), TimeZone::get("America/New_York").unwrap());
    let now: Timestamp = "2027-03-14T07:30:00Z".parse().unwrap();
    for round in 0..scaled(20_000, 2_000_000) {
        let text = String::from_utf8_lossy(&mutate(&mut dice, samples[round % samples.len()].as_bytes())).into_owned();
        let refusals = [
            time::parse_past(&text, now, &zone).err().map(|error| error.to_string()),
            time::parse_future(&text, now, &zone).err().map(|error| error.to_string()),
            time::parse_duration(&text).err().map(|error| error.to_string()),
        ];
        assert!(refusals.iter().flatten().all(|why| !why.is_empty()), "{text:?}");
    }
}

#[test]
fn the_configuration_and_the_lifecycle_reader() {
    let config = format!(
        "timezone = 'Europe/London'\nlease = '60s'\n[defaults]\nschedule = '0 */6 * * TUE'\n[workspaces.a]\npath = 'a'\n\
         labels = {{ team = 'x' }}\n[channels.ops]\ntype = 'slack'\nurl = 'https://example.com/{CANARY}'\n\
         [[ignore]]\naddress = 'a.b[\"*\"]'\npath = 'tags.x'\nreason = 'known'\n"
    );
    let module = "module \"m\" {\n source = \"./\"\n}\nresource \"aws_db_instance\" \"a\" {\n tags = { a = \"${b}\" }\n lifecycle {\n \
        prevent_destroy = true\n ignore_changes = [tags[\"a\"], x[0].y] # ops\n replace_triggered_by = [a.b[0].c]\n }\n}\n";
    let plan = std::fs::read(tools::checkout().join("tests/fixtures/plans/aws-database-replaced/plan.json")).unwrap();
    let (project, mut dice) = (Project::new(), Dice::new());
    Config::load(&project.write("planwatch.toml", &config)).unwrap();
    for _ in 0..scaled(300, 30_000) {
        let _ = Config::load(&project.write("planwatch.toml", mutate(&mut dice, config.as_bytes())));
        project.write("main.tf", mutate(&mut dice, module.replace("\"a\" {", "\"billing\" {").as_bytes()));
        let options = Options { lifecycle: Some(read_lifecycle(project.root())), ..Options::default() };
        let analysis = analyze(plan.as_slice(), &options).unwrap();
        assert!(analysis.findings[0].loses_data(), "no state of the source hides the replacement");
    }
}
