//! News that is hard to bring about through the binary, from the decision to the message.

use jiff::Timestamp;
use planwatch::config::Config;
use planwatch::domain::alert::{Evidence, Health, Incidents, Labels, Ledger, Queued, Teller};
use planwatch::domain::news::RunNews;
use planwatch::domain::run::{Route, Run, Trigger};
use planwatch::notify;

use crate::fleet::{Fleet, assert_has};
use crate::plans::{self, Fate};

/// The bodies for Slack and for a webhook.
fn bodies(fleet: &Fleet, speak: impl FnOnce(&mut Teller)) -> Vec<String> {
    let (config, labels) = (Config::load(&fleet.project.path("planwatch.toml")).unwrap(), Labels::new());
    let rules = &config.alerts.rules;
    let mut teller = Teller::new(rules, "app", &labels, Ledger::default(), Timestamp::UNIX_EPOCH);
    speak(&mut teller);
    let drafts = teller.finish().1.notices.into_iter().flat_map(|((channel, _), notice)| {
        notify::compose(&config, rules.channels[&channel], &vec![&Queued { id: 1, notice }], &mut Incidents::new())
    });
    drafts.map(|draft| draft.body).collect()
}

#[test]
fn news_that_no_ordinary_plan_confirmed_says_so() {
    let fleet = Fleet::watching(&["slack", "webhook"], "");
    fleet.ingest("app", &plans::pair(Fate::Same, Fate::Destroy));
    assert!(!fleet.one("slack").contains("Unconfirmed"));
    let events = serde_json::from_value(fleet.news("webhook")[0]["events"].clone()).unwrap();
    let run =
        Run { route: Some(Route::Unconfirmed), ..Run::started(7, "app", Trigger::Schedule, Timestamp::UNIX_EPOCH) };
    let news = RunNews { run, first_run: false, events, health: None };
    let bodies = bodies(&fleet, |teller| teller.run(&news, &Evidence::new()));
    assert_has(&bodies[0], &["Unconfirmed"]);
    assert_has(&bodies[1], &["\"unconfirmed\":true"]);
}

#[test]
fn a_workspace_that_left_its_repository_is_no_good_news() {
    let bodies = bodies(&Fleet::watching(&["slack", "webhook"], ""), |teller| teller.health(Health::Removed, false));
    assert_has(&bodies[0], &["🔶 app: removed", "no longer watched"]);
    assert_has(&bodies[1], &["\"type\":\"removed\""]);
}
