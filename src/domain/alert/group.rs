//! Gathers queued notices with one cause into one message.

use std::collections::HashMap;

use super::{Health, Item, Notice, Topic};

/// Two workspaces with like news may be chance.
const MANY: usize = 3;

#[derive(Clone, Debug)]
pub struct Queued {
    pub id: i64,
    pub notice: Notice,
}

/// Notices of different workspaces that are told together. Never empty.
pub type Bulletin<'a> = Vec<&'a Queued>;

impl Notice {
    /// Notices with the same cause may share a message.
    pub fn cause(&self) -> String {
        let health = self.health.as_ref().filter(|health| self.items.is_empty() || **health != Health::Recovered);
        match (self.topic, health, self.items.first()) {
            (Topic::Findings, Some(Health::Failing { failure }), _) => format!("failing {}", failure.category),
            (Topic::Findings, Some(health), _) => <&str>::from(health).to_owned(),
            (Topic::Findings, _, _) if self.is_first_run() => "first run".to_owned(),
            (Topic::Findings, _, _) if self.mass.is_some() => "mass disappearance".to_owned(),
            (Topic::Findings, _, Some(worst)) => shape(worst),
            (topic, _, _) => topic.to_string(),
        }
    }

    /// Whether, once its cause has been told for many workspaces, it only adds a name to the list.
    pub fn can_wait(&self) -> bool {
        self.is_first_run() || (self.topic == Topic::Findings && self.items.is_empty())
    }
}

/// What a module release has in common wherever the module is called.
fn shape(item: &Item) -> String {
    let finding = &item.finding.finding;
    let cause = item.finding.cause.as_ref().filter(|_| finding.has_note("provider_upgrade") && !item.is_over());
    match cause.and_then(|cause| cause.upgrades.first()) {
        Some(upgrade) => format!("upgrade {} {}", upgrade.name, upgrade.to),
        None => format!("{} {} {} {:?}", item.event, finding.kind, finding.resource_type, finding.paths),
    }
}

/// Keeps each workspace's notices in their order.
pub fn bulletins(queue: &[Queued]) -> Vec<Bulletin<'_>> {
    let causes: Vec<String> = queue.iter().map(|queued| queued.notice.cause()).collect();
    let mut sharers: HashMap<&str, usize> = HashMap::new();
    causes.iter().for_each(|cause| *sharers.entry(cause).or_default() += 1);

    let mut bulletins: Vec<Bulletin> = Vec::new();
    let (mut by_cause, mut by_workspace) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    for (queued, cause) in queue.iter().zip(&causes) {
        let Notice { workspace, topic, .. } = &queued.notice;
        let shared = *topic != Topic::Findings || sharers[cause.as_str()] >= MANY;
        let open = by_cause.get(cause).filter(|index| shared && by_workspace.get(workspace) < Some(*index));
        let index = open.copied().unwrap_or_else(|| {
            bulletins.push(Vec::new());
            bulletins.len() - 1
        });
        bulletins[index].push(queued);
        by_cause.insert(cause, index);
        by_workspace.insert(workspace, index);
    }
    bulletins
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn nothing_is_lost_and_each_workspace_keeps_its_order(news in prop::collection::vec((0..5u8, 0..3usize), 0..40)) {
            let healths = [Health::Recovered, Health::Removed, Health::Stale { last_checked: None }];
            let queue: Vec<Queued> = news.iter().zip(0..).map(|((workspace, health), id)| {
                let notice = Notice::new(&workspace.to_string(), Topic::Findings, Timestamp::UNIX_EPOCH);
                Queued { id, notice: Notice { health: Some(healths[*health].clone()), ..notice } }
            }).collect();
            let grouped = bulletins(&queue);
            for bulletin in &grouped {
                prop_assert!(bulletin.iter().all(|queued| queued.notice.health == bulletin[0].notice.health));
            }
            let by_workspace = |mut notices: Vec<&Queued>| {
                notices.sort_by_key(|queued| queued.notice.workspace.clone());
                notices.iter().map(|queued| queued.id).collect::<Vec<_>>()
            };
            prop_assert_eq!(by_workspace(grouped.concat()), by_workspace(queue.iter().collect()));
        }
    }
}
