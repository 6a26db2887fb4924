//! A parent's attribute that shows what sibling resources manage.

use planwatch::domain::analysis::Recall;
use serde_json::{Value, json};

use crate::generated::with;
use crate::plan::{Plan, assert_findings, lines, tracking};

pub const GROUP: &str = "aws_security_group.web";
const OPENED: [&str; 1] = ["drift high aws_security_group.web keep ingress"];

pub fn group(ingress: &[Value]) -> Value {
    json!({"id": "sg-1", "ingress": ingress})
}

/// A rule as its group shows it.
pub fn shown(port: u16, cidrs: &[&str]) -> Value {
    json!({"protocol": "tcp", "from_port": port, "to_port": port, "cidr_blocks": cidrs, "description": "", "self": false})
}

fn rule(port: u16, cidr: &str) -> Value {
    json!({"security_group_id": "sg-1", "ip_protocol": "tcp", "from_port": port, "to_port": port, "cidr_ipv4": cidr})
}

impl Plan {
    pub fn of_group(stored: &[Value], refreshed: &[Value]) -> Self {
        let plan = Self::empty().kept(GROUP, group(refreshed));
        if stored == refreshed { plan } else { plan.drifted(GROUP, group(stored), group(refreshed)) }
    }

    pub fn managing(self, port: u16, cidr: &str) -> Self {
        self.kept(&format!("aws_vpc_security_group_ingress_rule.r[\"{port} {cidr}\"]"), rule(port, cidr))
    }
}

#[test]
fn each_address_of_a_merged_rule_needs_its_own_sibling() {
    let plan = Plan::of_group(&[], &[shown(443, &["10.0.0.0/8", "0.0.0.0/0"])]).managing(443, "10.0.0.0/8");
    assert_findings(&plan, &OPENED);
    assert_findings(&plan.managing(443, "0.0.0.0/0"), &[]);
}

#[test]
fn a_rule_of_another_group_direction_or_port_explains_nothing() {
    let plan = Plan::of_group(&[], &[shown(22, &["0.0.0.0/0"])]);
    let elsewhere = with(&rule(22, "0.0.0.0/0"), json!({"security_group_id": "sg-2"}));
    assert_findings(&plan.clone().kept("aws_vpc_security_group_ingress_rule.a", elsewhere), &OPENED);
    assert_findings(&plan.clone().kept("aws_vpc_security_group_egress_rule.a", rule(22, "0.0.0.0/0")), &OPENED);
    assert_findings(&plan.managing(23, "0.0.0.0/0"), &OPENED);
}

#[test]
fn a_rule_that_is_only_planned_explains_nothing() {
    let plan = Plan::of_group(&[], &[shown(22, &["0.0.0.0/0"])]);
    let plan = plan.planned("aws_vpc_security_group_ingress_rule.a", &["create"], Value::Null, rule(22, "0.0.0.0/0"));
    assert_eq!(lines(&plan.analyze())[0], OPENED[0]);
}

#[test]
fn the_two_sides_may_spell_a_rule_differently() {
    let everything = json!({"protocol": "-1", "from_port": 0, "to_port": 0, "self": true, "security_groups": []});
    let sibling = json!({"security_group_id": "sg-1", "ip_protocol": "all", "from_port": -1, "to_port": -1,
                         "referenced_security_group_id": "sg-1"});
    assert_findings(&Plan::of_group(&[], &[everything]).kept("aws_vpc_security_group_ingress_rule.a", sibling), &[]);
}

#[test]
fn a_managed_rule_deleted_by_hand_is_told_once_on_the_rule() {
    let address = "aws_vpc_security_group_ingress_rule.a";
    let plan =
        Plan::of_group(&[shown(443, &["10.0.0.0/8"])], &[]).drifted(address, rule(443, "10.0.0.0/8"), Value::Null);
    assert_findings(&plan, &["drift high aws_vpc_security_group_ingress_rule.a keep"]);
}

#[test]
fn a_removed_rule_is_remembered_for_as_long_as_the_state_shows_it() {
    let https = [shown(443, &["10.0.0.0/8"])];
    let mut recall = Recall::default();
    let mut run = |plan: &Plan| {
        let analysis = plan.analyze_with(&tracking(recall.clone()));
        recall.siblings.clone_from(&analysis.inventory.siblings);
        (lines(&analysis).len(), recall.siblings.len())
    };
    let removed = Plan::of_group(&https, &[]);
    let mut errored = Plan::empty();
    errored.0["errored"] = json!(true);
    assert_eq!(run(&Plan::of_group(&[], &https).managing(443, "10.0.0.0/8")), (0, 1));
    assert_eq!([run(&removed), run(&removed), run(&errored), run(&removed)], [(0, 1); 4]);
    assert_eq!(run(&Plan::of_group(&[], &https)), (1, 0), "the same rule, now added by hand");
    assert_eq!(run(&removed), (1, 0), "nothing is known to have managed it");
}

#[test]
fn a_sibling_that_managed_a_whole_attribute_excuses_one_value_after_it() {
    let bucket = |policy: &str| json!({"id": "b", "policy": policy});
    let drift = |stored, refreshed| Plan::empty().drifted("aws_s3_bucket.b", bucket(stored), bucket(refreshed));
    let managed = drift("", "ours").kept("aws_s3_bucket_policy.b", json!({"bucket": "b"}));
    let mut recall = Recall::default();
    let counts = [managed, drift("ours", ""), drift("ours", ""), drift("ours", "public")].map(|plan| {
        let analysis = plan.analyze_with(&tracking(recall.clone()));
        recall.siblings = analysis.inventory.siblings;
        analysis.findings.len()
    });
    assert_eq!(counts, [0, 0, 0, 1]);
}

#[test]
fn inline_rules_that_would_remove_a_managed_rule_are_an_update() {
    let https = [shown(443, &["10.0.0.0/8"])];
    let plan =
        Plan::empty().drifted(GROUP, group(&[]), group(&https)).planned(GROUP, &["update"], group(&https), group(&[]));
    assert_findings(&plan.managing(443, "10.0.0.0/8"), &["update low aws_security_group.web ingress"]);
}
