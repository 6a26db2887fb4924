//! Who gets what.

use crate::fleet::{Fleet, assert_has};
use crate::plans::{self, DB, Fate, VM};

const TEAMS: &str = "
[workspaces.prod-pay]
labels = { team = 'payments' }
[workspaces.dev]
[[routes]]
workspaces = 'prod-*'
severity = 'critical'
types = 'aws_db_*'
channels = ['pagerduty', 'slack']
mention = 'S0123ABCD'
continue = true
[[routes]]
kinds = 'update'
addresses = 'aws_instance.*'
channels = 'updates'
[[routes]]
labels = { team = 'pay*' }
channels = 'pay'
[[routes]]
channels = 'rest'";
const CHANNELS: [&str; 5] = ["pagerduty", "slack", "updates:webhook", "pay:webhook", "rest:webhook"];

#[test]
fn each_team_gets_its_own_and_the_last_route_the_rest() {
    let fleet = Fleet::new();
    fleet.configure(&CHANNELS, TEAMS);
    for plan in [plans::clean(), plans::pair(Fate::Destroy, Fate::Update)] {
        fleet.ingest("prod-pay", &plan);
        fleet.ingest("dev", &plan);
    }
    assert_eq!(fleet.told("pagerduty"), ["trigger"]);
    assert_has(&fleet.one("slack"), &["prod-pay", "<!subteam^S0123ABCD>"]);
    assert_eq!(fleet.told("updates"), vec![format!("findings: opened {VM}"); 2]);
    for (channel, workspace) in [("pay", "prod-pay"), ("rest", "dev")] {
        let news = fleet.news(channel);
        assert_eq!((news.len(), news[0]["workspace"].as_str()), (1, Some(workspace)));
        assert_eq!(news[0]["events"].as_array().unwrap().len(), 1);
    }

    fleet.ingest("prod-pay", &plans::errored());
    assert_eq!(fleet.told("pay"), ["failing"]);
    ["pagerduty", "slack", "updates", "rest"].iter().for_each(|channel| fleet.assert_silent(channel));
}

#[test]
fn a_resolution_goes_to_whoever_heard_of_the_opening() {
    let channels = ["old:webhook", "new:webhook"];
    let fleet = Fleet::watching(&channels, "[[routes]]\nchannels = 'old'");
    fleet.ingest("app", &plans::pair(Fate::Same, Fate::Destroy));
    fleet.configure(&channels, "[workspaces.app]\n[[routes]]\nchannels = 'new'");
    fleet.ingest("app", &plans::clean());
    assert_eq!(fleet.told("old"), [format!("findings: opened {VM}"), format!("findings: resolved {VM}")]);
    fleet.assert_silent("new");
    assert_has(&fleet.why(VM), &["told old"]);
}

#[test]
fn a_new_channel_gets_one_summary_which_pages_nobody() {
    let fleet = Fleet::new();
    let workspaces = "[workspaces.a]\n[workspaces.b]\n[workspaces.c]";
    fleet.configure(&[], workspaces);
    let open = plans::pair(Fate::Destroy, Fate::Update);
    for (name, plan) in [("a", &open), ("b", &open), ("c", &plans::errored())] {
        fleet.ingest(name, plan);
    }
    assert_has(&fleet.why(DB), &["no channel is configured"]);
    assert_has(&fleet.why(VM), &["does not alert by default"]);

    fleet.configure(&["slack", "webhook", "pagerduty"], workspaces);
    fleet.ingest("a", &open);
    fleet.ingest("a", &open);
    assert_has(&fleet.one("slack"), &["Summary of what is open in 3 workspaces", DB, "(in a and b)", "FAILING"]);
    assert_eq!(fleet.told("webhook"), [format!("summary: open {DB}, open {DB}")]);

    fleet.ingest("a", &plans::clean());
    assert_eq!(fleet.told("webhook"), [format!("findings: resolved {DB}")]);
    fleet.assert_silent("pagerduty");
}

#[test]
fn what_a_first_scan_finds_is_labelled_and_never_pages() {
    let mut fleet = Fleet::new();
    let config = "[workspaces.app]\n[[routes]]\nseverity = 'critical'\nchannels = 'pagerduty'\n\
        [[routes]]\nchannels = 'slack'\nmention = '@here'";
    fleet.configure(&["slack", "pagerduty"], config);
    let plan = plans::pair(Fate::Destroy, Fate::Same);
    fleet.ingest("app", &plan);
    let text = fleet.one("slack");
    assert!(text.contains("already there") && !text.contains("<!here>"), "{text}");
    assert_has(&fleet.why(DB), &["not paged: a first scan found it"]);

    fleet.travel("+25h");
    fleet.ingest("app", &plan);
    assert_has(&fleet.one("slack"), &["Still open"]);
    fleet.assert_silent("pagerduty");
}

#[test]
fn a_destroyed_database_pages_again_and_closes_no_incident() {
    let fleet = Fleet::watching(&["slack", "pagerduty"], "");
    fleet.ingest("app", &plans::pair(Fate::Destroy, Fate::Same));
    fleet.news("slack");
    fleet.ingest("app", &plans::plan(&[(VM, Fate::Same)]));
    let text = fleet.one("slack");
    assert!(text.contains("1 data store destroyed") && text.contains("CRITICAL") && !text.contains('✅'), "{text}");
    let pages = fleet.news("pagerduty");
    assert!(pages.iter().all(|page| page["payload"]["severity"] == "critical"));
    assert_ne!(pages[0]["dedup_key"], pages[1]["dedup_key"]);
}
