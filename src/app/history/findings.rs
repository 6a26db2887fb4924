//! Findings: a listing, one in full, and all that a resource has had.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{Answer, QueryError, Selection, suggest};
use crate::app::{App, alerts};
use crate::domain::history::{
    FindingDetail, FindingFilter, FindingList, FindingQuery, History, ListedFinding, Paging, Place, ResourceHistory,
    Scope, TimelineEvent, When, Window, patterns, summarise,
};
use crate::domain::run::RunId;

/// Fewer characters than this are too likely a slip to be taken as the start of an id.
const SHORTEST_ID: usize = 4;

pub async fn findings(app: &App, query: &FindingQuery, paging: Paging, now: Timestamp) -> Answer<FindingList> {
    let filter = query.check(now, &app.config().timezone)?;
    let selection = Selection::load(app, &query.scope, now).await?;
    let mut findings = app.store.search_findings(&filter, selection.names(), paging, now).await?;
    let next_offset = paging.cut(&mut findings);
    findings.iter_mut().for_each(|finding| selection.mark_ignored(finding));
    let shows = |name: &str| findings.iter().any(|one| one.stored.workspace == name);
    let caveats = selection.caveats(app, filter.when.window(now), shows).await?;
    let at = if let When::At(time) = filter.when { Some(time) } else { None };
    Ok(FindingList { findings, at, next_offset, caveats })
}

/// For a file that shows neither causes nor caveats. Each finding is written to a part of it as it is read, so that
/// thousands are never held at once. If over `most` match, one more than that is written.
pub async fn export_findings<Part: Default + Send>(
    app: &App,
    query: &FindingQuery,
    most: u32,
    now: Timestamp,
    write: fn(&mut Part, &ListedFinding) -> anyhow::Result<()>,
) -> Answer<Vec<Part>> {
    let filter = FindingFilter { brief: true, ..query.check(now, &app.config().timezone)? };
    let needs_labels = !query.scope.is_everything() || !app.config().alerts.rules.ignore.is_empty();
    let selection = if needs_labels { Some(Selection::load(app, &query.scope, now).await?) } else { None };
    let add = |part: &mut Part, mut finding| {
        if let Some(selection) = &selection {
            selection.mark_ignored(&mut finding);
        }
        write(part, &finding)
    };
    let names = selection.as_ref().and_then(Selection::names);
    Ok(app.store.gather_findings(&filter, names, Paging::first(most), now, add).await?)
}

/// `id` may be in any letter case, or only the start of one.
pub async fn finding(app: &App, id: &str, now: Timestamp) -> Answer<FindingDetail> {
    let mut finding = find_finding(app, id, now).await?;
    let selection = Selection::load(app, &Scope::of(&finding.stored.workspace), now).await?;
    selection.mark_ignored(&mut finding);
    let stored = &finding.stored;
    let events = app.store.events_of_finding(&stored.id).await?;
    // The last plan that had it.
    let ended = events.last().filter(|last| last.outcome.is_some()).and_then(|last| last.run);
    let plans = app.store.last_two_plans(&stored.workspace, ended.map_or(RunId::MAX, |run| run - 1)).await?;
    let commit = plans.first().and_then(|run| run.commit.as_deref());
    Ok(FindingDetail {
        events,
        told: alerts::tellings(app, &stored.id).await?,
        values_command: alerts::values_command(&selection.config, stored, commit),
        caveats: selection.caveats(app, Window::at(now), |_| true).await?,
        finding,
    })
}

pub async fn find_finding(app: &App, id: &str, now: Timestamp) -> Answer<ListedFinding> {
    let wanted: String = id.trim().to_lowercase().chars().filter(|c| !c.is_control()).take(64).collect();
    let mut found = app.store.findings_by_id(&wanted, now).await?;
    found.retain(|one| one.stored.id == wanted || wanted.len() >= SHORTEST_ID);
    if found.len() > 1 {
        let ids: Vec<&str> = found.iter().map(|one| one.stored.id.as_str()).collect();
        return Err(QueryError::Invalid(format!("{id:?} starts several ids ({}); give more of it", ids.join(", "))));
    }
    if let Some(finding) = found.pop() {
        return Ok(finding);
    }
    let likely = app.store.likely_finding_ids(&wanted).await?;
    let hint = suggest(&wanted, likely.iter().map(String::as_str), "`planwatch findings --status all` lists them");
    Err(QueryError::NotFound(format!("there is no finding {id:?}; {hint}")))
}

/// A page of the resources whose address, now or before a move, matches `address` or lies inside it.
pub async fn resource_history(
    app: &App,
    address: &str,
    scope: &Scope,
    paging: Paging,
    now: Timestamp,
) -> Answer<History> {
    let pattern = patterns("address", [address].into_iter())?.remove(0);
    let mut selection = Selection::load(app, scope, now).await?;
    let mut places = app.store.places(&pattern, selection.names(), paging).await?;
    let next_offset = paging.cut(&mut places);
    let workspaces: BTreeSet<&str> = places.iter().map(|place| place.workspace.as_str()).collect();
    let aliases = app.store.aliases(&Vec::from_iter(workspaces.iter().copied())).await?;
    let all_places: Vec<&Place> = places.iter().flat_map(|place| aliases.of(place)).collect();

    let mut timelines = BTreeMap::<Place, Vec<TimelineEvent>>::new();
    for event in app.store.events_at(&all_places).await? {
        let place = Place { address: event.address.clone(), workspace: event.workspace.clone() };
        timelines.entry(aliases.latest(&place).clone()).or_default().push(event);
    }
    let since = timelines.values().flatten().map(|event| event.at).min().unwrap_or(now);
    let resource = |(place, events): (Place, Vec<TimelineEvent>)| ResourceHistory {
        former_addresses: aliases
            .of(&place)
            .iter()
            .filter(|one| **one != place)
            .map(|one| one.address.clone())
            .collect(),
        summary: summarise(&events, now),
        workspace: place.workspace,
        address: place.address,
        events,
    };
    let resources: Vec<_> = timelines.into_iter().map(resource).collect();
    if !resources.is_empty() {
        selection.narrow(|record| workspaces.contains(record.name.as_str()));
    }
    let caveats = selection.caveats(app, Window { since, until: now }, |name| workspaces.contains(name)).await?;
    Ok(History { resources, next_offset, caveats })
}
