//! News is told once, and nothing that matters is kept quiet.

use crate::fleet::{Fleet, assert_has};
use crate::plans::{self, DB, Fate, VM};
use crate::support::scaled;

#[test]
fn ten_standing_findings_alert_once_and_an_eleventh_leads_its_own_message() {
    let fleet = Fleet::new();
    fleet.configure(&["slack"], "[workspaces.app]");
    let drifted =
        |count| plans::many("aws_instance", 11, |n| if n < count { Fate::Drift(&[("colour", 1)]) } else { Fate::Same });
    fleet.ingest("app", &drifted(0));
    for _ in 0..scaled(12, 50) {
        fleet.ingest("app", &drifted(10));
    }
    assert_has(&fleet.one("slack"), &["10 drifted resources"]);
    fleet.ingest("app", &drifted(11));
    let text = fleet.one("slack");
    assert!(text.contains("aws_instance.n[10]") && !text.contains("aws_instance.n[0]"), "{text}");
}

#[test]
fn a_failure_between_two_runs_is_told_once_and_resolves_nothing() {
    let fleet = Fleet::watching(&["webhook", "pagerduty"], "");
    let drift = plans::pair(Fate::Same, Fate::Drift(&[("colour", 1)]));
    for plan in [&drift, &plans::errored(), &plans::errored(), &drift, &drift] {
        fleet.ingest("app", plan);
    }
    assert_eq!(fleet.told("webhook"), [&format!("findings: opened {VM}"), "failing", "recovered"]);
    fleet.assert_silent("pagerduty");
}

#[test]
fn a_flapping_finding_is_told_once_as_such_and_again_where_it_settles() {
    let mut fleet = Fleet::watching(&["webhook"], "");
    for _ in 0..6 {
        fleet.ingest("app", &plans::pair(Fate::Same, Fate::Destroy));
        fleet.ingest("app", &plans::clean());
    }
    let told = ["opened VM", "resolved VM", "reopened VM", "resolved VM", "reopened VM flapping"];
    assert_eq!(fleet.told("webhook"), told.map(|event| format!("findings: {}", event.replace("VM", VM))));
    assert_has(&fleet.why(VM), &["it is flapping"]);

    fleet.travel("+2d");
    fleet.ingest("app", &plans::clean());
    assert_eq!(fleet.told("webhook"), [format!("findings: resolved {VM} settled")]);
    fleet.ingest("app", &plans::pair(Fate::Same, Fate::Destroy));
    assert_eq!(fleet.told("webhook"), [format!("findings: reopened {VM}")]);
}

#[test]
fn flapping_does_not_hide_a_loss_of_data() {
    let fleet = Fleet::watching(&["webhook"], "");
    for _ in 0..4 {
        fleet.ingest("app", &plans::clean());
        fleet.ingest("app", &plans::pair(Fate::Destroy, Fate::Same));
    }
    fleet.ingest("app", &plans::plan(&[(VM, Fate::Same)]));
    assert_eq!(fleet.told("webhook").last().unwrap(), &format!("findings: resolved {DB} data_loss"));
}

#[test]
fn a_mass_disappearance_is_one_alert_that_no_rule_suppresses() {
    let fleet = Fleet::new();
    let ignore = "[[ignore]]\nkinds = 'drift'\nreason = 'noisy'\n[workspaces.app]";
    fleet.configure(&["slack", "pagerduty", "webhook"], ignore);
    let disks = |gone| plans::many("aws_ebs_volume", 100, |n| if n < gone { Fate::Deleted } else { Fate::Same });
    fleet.ingest("app", &disks(0));
    fleet.ingest("app", &disks(95));
    for channel in ["slack", "pagerduty", "webhook"] {
        assert_has(&fleet.one(channel), &["app: 95 resources deleted or no longer visible; check credentials"]);
    }

    fleet.ingest("app", &disks(1));
    fleet.assert_silent("pagerduty");
    fleet.ingest("app", &disks(0));
    assert_eq!(fleet.told("pagerduty"), ["resolve"]);
}
