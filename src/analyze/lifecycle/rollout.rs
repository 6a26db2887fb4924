//! Whether a group of instances can be rolled without an outage, judged by its planned values.

use serde_json::Value;

use super::audit::{at, text};
use crate::domain::finding::Note;

/// Each possible weakness: whether the object has it, and the sentence for it.
type Weaknesses = Vec<(bool, &'static str)>;

pub(super) fn check(resource_type: &str) -> Option<fn(&Value) -> Weaknesses> {
    Some(match resource_type {
        "aws_autoscaling_group" => autoscaling_group,
        "aws_ecs_service" => ecs_service,
        "aws_lb_target_group" | "aws_alb_target_group" => target_group,
        "google_compute_instance_group_manager" | "google_compute_region_instance_group_manager" => instance_group,
        "google_compute_backend_service" | "google_compute_region_backend_service" => backend_service,
        "azurerm_linux_virtual_machine_scale_set"
        | "azurerm_windows_virtual_machine_scale_set"
        | "azurerm_orchestrated_virtual_machine_scale_set" => scale_set,
        "kubernetes_deployment" | "kubernetes_deployment_v1" => deployment,
        _ => return None,
    })
}

pub(super) fn note(weaknesses: Weaknesses) -> Option<Note> {
    let found: Vec<&str> = weaknesses.into_iter().filter_map(|(has, sentence)| has.then_some(sentence)).collect();
    (!found.is_empty()).then(|| Note::new("unsafe_rollout", found.join(" ")))
}

fn number(value: &Value, path: &str) -> Option<f64> {
    text(at(value, path))?.parse().ok()
}

fn has_some(value: &Value, path: &str) -> bool {
    at(value, path).as_array().is_some_and(|items| !items.is_empty())
}

fn autoscaling_group(group: &Value) -> Weaknesses {
    let kept = number(group, "instance_refresh.preferences.min_healthy_percentage")
        .or_else(|| number(group, "instance_maintenance_policy.min_healthy_percentage"));
    let is_balanced =
        ["target_group_arns", "load_balancers", "traffic_source"].iter().any(|path| has_some(group, path));
    vec![
        (
            has_some(group, "instance_refresh") && kept.is_none_or(|percent| percent < 100.0),
            "An instance refresh drops capacity: set min_healthy_percentage to 100 and max_healthy_percentage above it.",
        ),
        (
            is_balanced && group["health_check_type"] == "EC2",
            "An instance counts as healthy before it can serve: set health_check_type to ELB.",
        ),
    ]
}

fn ecs_service(service: &Value) -> Weaknesses {
    vec![(
        service["scheduling_strategy"] != "DAEMON"
            && number(service, "deployment_minimum_healthy_percent").is_some_and(|percent| percent < 100.0),
        "A deployment drops capacity: set deployment_minimum_healthy_percent to 100.",
    )]
}

fn target_group(group: &Value) -> Weaknesses {
    vec![(
        number(group, "deregistration_delay") == Some(0.0),
        "Targets leave without draining, which cuts requests: give deregistration_delay some seconds.",
    )]
}

fn instance_group(group: &Value) -> Weaknesses {
    let policy = at(group, "update_policy");
    let limits = ["max_unavailable_fixed", "max_unavailable_percent"].map(|path| number(policy, path));
    // With neither limit set, Google takes one instance down for each zone.
    let drops = limits == [None; 2] || limits.iter().flatten().any(|limit| *limit > 0.0);
    vec![
        (
            at(policy, "type") == "PROACTIVE" && (drops || at(policy, "replacement_method") == "RECREATE"),
            "An update drops capacity: surge with SUBSTITUTE, and set max_unavailable_fixed to 0.",
        ),
        (
            !has_some(group, "auto_healing_policies"),
            "An instance counts as ready once it boots: add auto_healing_policies with a health check.",
        ),
    ]
}

fn backend_service(service: &Value) -> Weaknesses {
    vec![(
        number(service, "connection_draining_timeout_sec") == Some(0.0),
        "Instances leave without draining, which cuts requests: give connection_draining_timeout_sec some seconds.",
    )]
}

fn scale_set(set: &Value) -> Weaknesses {
    vec![
        (
            set["upgrade_mode"] == "Automatic",
            "An upgrade can take every instance down at once: set upgrade_mode to Rolling, with a health probe.",
        ),
        (
            set["upgrade_mode"] == "Rolling"
                && at(set, "rolling_upgrade_policy.maximum_surge_instances_enabled") != true,
            "A rolling upgrade drops capacity: set maximum_surge_instances_enabled.",
        ),
    ]
}

fn deployment(deployment: &Value) -> Weaknesses {
    let (spec, pod) = (at(deployment, "spec"), at(deployment, "spec.template.spec"));
    let limit = text(at(spec, "strategy.rolling_update.max_unavailable")).unwrap_or("25%".into());
    // Kubernetes rounds a percentage down.
    let unavailable = match limit.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().unwrap_or(0.0) * number(spec, "replicas").unwrap_or(1.0) / 100.0,
        None => limit.parse().unwrap_or(0.0),
    };
    let containers = at(pod, "container").as_array();
    vec![
        (
            at(spec, "strategy.type") == "Recreate" || unavailable >= 1.0,
            "A rollout drops capacity: use RollingUpdate with max_unavailable at 0.",
        ),
        (
            containers.is_some_and(|all| !all.iter().any(|container| has_some(container, "readiness_probe"))),
            "A pod counts as ready once it starts: add a readiness_probe.",
        ),
        (
            number(pod, "termination_grace_period_seconds") == Some(0.0),
            "Pods are killed without draining: give termination_grace_period_seconds some seconds.",
        ),
    ]
}
