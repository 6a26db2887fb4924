//! Acknowledgements and ignore rules.

use crate::fleet::{Fleet, assert_has};
use crate::plans::{self, DB, Fate, VM};

fn drift(values: &'static [(&'static str, u32)]) -> serde_json::Value {
    plans::pair(Fate::Same, Fate::Drift(values))
}

#[test]
fn a_critical_finding_is_repeated_daily_until_acknowledged_and_again_after_undo() {
    let mut fleet = Fleet::watching(&["webhook"], "");
    let plan = plans::pair(Fate::Destroy, Fate::Destroy);
    fleet.ingest("app", &plan);
    fleet.news("webhook");
    let id = fleet.id_of(DB);
    let mut at = |offset: &str, command: &[&str]| {
        fleet.travel(offset);
        fleet.project.planwatch(command).ok();
        fleet.ingest("app", &plan);
        fleet.told("webhook")
    };
    let (wait, reminder) = (["ack", "--list"], [format!("reminder: reminder {DB}")]);
    assert!(at("+20h", &wait).is_empty());
    assert_eq!(at("+25h", &wait), reminder);
    assert!(at("+26h", &wait).is_empty());
    assert_eq!(at("+50h", &wait), reminder);
    assert!(at("+51h", &["ack", &id, "--reason", "planned"]).is_empty());
    assert!(at("+200h", &wait).is_empty());
    assert_eq!(at("+201h", &["ack", &id, "--undo"]), reminder);
}

#[test]
fn an_acknowledgement_records_who_and_why_and_ends_with_its_time_or_a_change() {
    let mut fleet = Fleet::watching(&["webhook"], "");
    fleet.project.env.insert("USER".into(), "oncall".into());
    fleet.ingest("app", &drift(&[("colour", 1)]));
    fleet.news("webhook");
    let id = fleet.id_of(VM);
    fleet.project.planwatch(&["ack", &id, "--reason", "load test", "--until", "7d"]).ok();
    assert_has(&fleet.project.planwatch(&["ack", "--list"]).ok().stdout, &[&id, "oncall", "load test"]);
    assert_has(&fleet.why(VM), &["oncall", "load test"]);

    fleet.travel("+8d");
    fleet.ingest("app", &drift(&[("colour", 1)]));
    fleet.ingest("app", &drift(&[("colour", 1)]));
    assert_eq!(fleet.told("webhook"), [format!("reminder: reminder {VM} unsilenced")]);

    fleet.project.planwatch(&["ack", &id, "--reason", "again"]).ok();
    fleet.ingest("app", &drift(&[("colour", 1), ("weight", 1)]));
    assert_eq!(fleet.told("webhook"), [format!("findings: changed {VM}")]);
    assert_eq!(fleet.project.json(&["ack", "--list"])["findings"], serde_json::json!([]));
}

#[test]
fn an_acknowledged_destroy_is_no_data_loss_and_closes_its_incident() {
    let fleet = Fleet::watching(&["webhook", "pagerduty"], "");
    fleet.ingest("app", &plans::pair(Fate::Destroy, Fate::Same));
    fleet.project.planwatch(&["ack", &fleet.id_of(DB), "--reason", "retired"]).ok();
    fleet.ingest("app", &plans::plan(&[(VM, Fate::Same)]));
    assert_eq!(fleet.told("webhook")[1..], [format!("findings: resolved {DB}")]);
    assert_eq!(fleet.told("pagerduty"), ["trigger", "resolve"]);
}

#[test]
fn acknowledging_a_guard_that_is_gone_resolves_it_and_its_incident() {
    let guarded = |on: bool| {
        let mut plan = plans::clean();
        let db = ["/resource_changes/0/change/before", "/resource_changes/0/change/after"];
        for values in db.into_iter().chain(["/prior_state/values/root_module/resources/0/values"]) {
            plan.pointer_mut(values).unwrap()["deletion_protection"] = on.into();
        }
        plan
    };
    let fleet = Fleet::watching(&["slack", "pagerduty"], "[[routes]]\nchannels = ['slack', 'pagerduty']");
    fleet.ingest("app", &guarded(true));
    fleet.ingest("app", &guarded(false));
    assert_has(&fleet.one("slack"), &["1 removed guard"]);
    let acknowledged = fleet.project.json(&["ack", &fleet.id_of(DB), "--reason", "being retired", "--by", "dba"]);
    assert_eq!(acknowledged["findings"][0]["status"], "resolved");
    fleet.ingest("app", &guarded(false));
    assert_has(&fleet.one("slack"), &["Acknowledged by dba: being retired"]);
    assert_eq!(fleet.told("pagerduty"), ["trigger", "resolve"]);
}

#[test]
fn a_bad_acknowledgement_says_what_is_wrong() {
    let fleet = Fleet::watching(&[], "");
    fleet.ingest("app", &plans::pair(Fate::Destroy, Fate::Destroy));
    fleet.ingest("app", &plans::pair(Fate::Destroy, Fate::Same));
    let (open, resolved) = (fleet.id_of(DB), fleet.id_of(VM));
    for (args, expected) in [
        (&[&open[..]][..], "--reason"),
        (&[&open, "--reason", " "], "needs a reason"),
        (&[&open, "--reason", "r", "--until", "yesterday"], "already passed"),
        (&[&open, "--undo"], "is not acknowledged"),
        (&[&resolved, "--reason", "r"], "is resolved"),
        (&["nonesuch", "--reason", "r"], "there is no finding"),
    ] {
        assert_has(&fleet.project.planwatch(&[&["ack"], args].concat()).exits(1).stderr, &[expected]);
    }
}

#[test]
fn ignoring_one_path_never_hides_another() {
    let fleet = Fleet::watching(&["webhook"], "[[ignore]]\npaths = 'colour'\nreason = 'set by the painter'");
    fleet.ingest("app", &drift(&[("colour", 1)]));
    fleet.assert_silent("webhook");
    assert_has(&fleet.why(VM), &["[[ignore]]", "set by the painter"]);

    fleet.ingest("app", &drift(&[("colour", 1), ("weight", 1)]));
    assert_eq!(fleet.told("webhook"), [format!("findings: changed {VM}")]);
    fleet.ingest("app", &drift(&[("colour", 1), ("weight", 1)]));
    fleet.ingest("app", &drift(&[("colour", 2), ("weight", 1)]));
    fleet.assert_silent("webhook");
    fleet.ingest("app", &drift(&[("colour", 2), ("weight", 2)]));
    assert_eq!(fleet.told("webhook"), [format!("findings: changed {VM}")]);

    fleet.ingest("app", &plans::pair(Fate::Deleted, Fate::Drift(&[("colour", 2), ("weight", 2)])));
    assert_eq!(fleet.told("webhook"), [format!("findings: opened {DB}")]);
}

#[test]
fn a_finding_is_told_when_its_ignore_rule_expires_or_is_removed() {
    let tomorrow = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24)).strftime("%F");
    let rules = format!(
        "[[ignore]]\nworkspace = 'a*'\nkind = 'destroy'\ntype = 'aws_instance'\nreason = 'r'\nexpires = {tomorrow}\n\
         [[ignore]]\naddress = '{DB}'\nreason = 'r'"
    );
    let mut fleet = Fleet::watching(&["webhook"], &rules);
    let plan = plans::pair(Fate::Destroy, Fate::Destroy);
    fleet.ingest("app", &plan);
    fleet.assert_silent("webhook");
    assert_eq!(fleet.project.json(&["findings", "--kind", "destroy"])["findings"][0]["ignored"], "r");

    fleet.travel("+3d");
    fleet.ingest("app", &plan);
    assert_eq!(fleet.told("webhook"), [format!("reminder: reminder {VM} unsilenced")]);
    fleet.configure(&["webhook"], "[workspaces.app]");
    fleet.ingest("app", &plan);
    assert_eq!(fleet.told("webhook"), [format!("reminder: reminder {DB} unsilenced")]);
}
