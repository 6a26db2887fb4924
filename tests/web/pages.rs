use std::collections::BTreeSet;

use crate::site::{HTTP, Site};
use crate::support::{Project, stand_in, wait_until};
use crate::{fixture, site};

fn links(html: &str) -> impl Iterator<Item = String> {
    let targets = html.split("<a ").skip(1).filter_map(|tag| Some(tag.split_once("href=\"")?.1.split_once('"')?.0));
    targets.filter(|target| !target.starts_with('#')).map(|target| target.replace("&amp;", "&").replace("&#38;", "&"))
}

#[test]
fn every_link_stays_below_the_sub_path_and_leads_to_a_page() {
    let site = site("public_url = 'https://ops.example.com/pw/'\n[reports.often]\nschedule = '*/2 * * * * *'\n");
    site.upload("ci", &stand_in::plan(&["a", "b"]));
    site.upload("ci", &stand_in::plan(&["b", "c"]));
    site.upload("other", &fixture("odd-keys"));
    site.upload("other", &fixture("prevent-destroy"));
    wait_until("a report is sent", || site.get("/reports/1").status == 200);

    let (mut seen, mut waiting) =
        (BTreeSet::new(), vec!["/pw".to_owned(), "/pw/findings?limit=5".to_owned(), "/pw/reports/1".to_owned()]);
    while let Some(path) = waiting.pop() {
        assert!(path.starts_with("/pw"), "{path}");
        // Reports keep coming.
        if (path.starts_with("/pw/reports/") && !path.starts_with("/pw/reports/1")) || !seen.insert(path.clone()) {
            continue;
        }
        let page = site.get(&path);
        assert_eq!(page.status, 200, "{path}: {}", page.shown());
        if page.header("content-disposition").is_empty() {
            assert!(!page.text.contains("<b>x</b>"), "{path}");
            waiting.extend(links(&page.text));
        }
    }
    for kind in
        ["workspaces/", "findings/", "findings.csv", "offset=", "runs/", "diff?", "history?", "download", "deliveries"]
    {
        assert!(seen.iter().any(|path| path.contains(kind)), "no link to {kind}");
    }
    // As from a proxy that strips the sub-path.
    site.get("/findings").is(200).says("href=\"/pw/findings/");
    assert_eq!(site.api("openapi.json")["servers"][0]["url"], "/pw");
}

#[test]
fn a_failing_or_unchecked_workspace_never_looks_clean() {
    let project = Project::new();
    project.write("planwatch.toml", format!("[workspaces.a-clean]\n[workspaces.new]\n[workspaces.partial]\n{HTTP}"));
    let site = Site::start(project);
    let mut plan = stand_in::plan(&[]);
    site.upload("a-clean", &plan);
    plan["errored"] = true.into();
    let run = site.upload("partial", &plan)["id"].clone();

    let fleet = site.get("/");
    let rows: Vec<&str> = fleet.shown().split("<tr>").skip(2).collect();
    for (row, words) in rows.iter().zip([
        [">partial<", ">failing<", "Not known"],
        [">new<", ">unchecked<", "Not known"],
        [">a-clean<", ">checked<", "None"],
    ]) {
        assert!(words.iter().all(|word| row.contains(word)), "{words:?} in {row}");
    }
    assert_eq!(rows.len(), 3);
    for path in ["/workspaces/partial", "/workspaces/new", &format!("/runs/{run}")] {
        site.get(path).is(200).says("Not known");
    }
    site.get("/findings").says("This may be incomplete");
    for narrowed in ["/?health=failing", "/?q=PART"] {
        assert!(!site.get(narrowed).says(">partial</a>").shown().contains("a-clean"));
    }
}

#[test]
fn the_fleet_counts_and_charts_only_the_chosen_label() {
    let site = site("");
    site.upload("ci", &stand_in::plan(&["a", "b"]));
    site.upload("other", &stand_in::plan(&["a"]));
    site.get("/").says("<b>3</b><span>High").says("Now: 3");
    let team = site.get("/?label=team%3Dpayments").says("<b>2</b><span>High").says("Now: 2");
    assert!(!team.shown().contains("/workspaces/other"));
}

#[test]
fn findings_are_shown_as_of_a_time_and_downloaded_with_the_same_filters() {
    let site = site("");
    let then = site.upload("ci", &stand_in::plan(&["a"]))["finished_at"].as_str().unwrap().to_owned();
    site.upload("ci", &stand_in::plan(&["b"]));
    site.upload("other", &stand_in::plan(&["c"]));
    let page = site.get(&format!("/findings?at={then}&kind=&utm_source=mail")).is(200).says("terraform_data.a");
    assert!(!page.shown().contains("terraform_data.b"));

    let page = site.get("/findings?status=all&label=team%3Dpayments&limit=1");
    let csv = site.get(&links(&page.text).find(|link| link.contains(".csv")).unwrap()).is(200);
    let printed =
        site.project.planwatch(&["findings", "--status", "all", "--label", "team=payments", "--format", "csv"]);
    assert_eq!((csv.text.lines().count(), &csv.text), (3, &printed.ok().stdout));
    let (csv, printed) = (site.get("/findings.csv").is(200), site.project.planwatch(&["findings", "--format", "csv"]));
    assert_eq!((csv.text.lines().count(), &csv.text), (3, &printed.ok().stdout));
}

#[test]
fn a_long_download_has_every_row_in_order_with_what_silences_it() {
    let site = site("[[ignore]]\naddresses = 'terraform_data.n1*'\nreason = 'the ones'\n");
    let mut plan = stand_in::plan(&["a"]);
    let numbered = |number| {
        let mut destroy = plan["resource_changes"][0].clone();
        destroy["name"] = format!("n{number}").into();
        destroy["address"] = format!("terraform_data.n{number}").into();
        destroy
    };
    plan["resource_changes"] = (0..2000).map(numbered).collect();
    site.upload("ci", &plan);
    site.post(&format!("/findings/{}/ack", site.first_finding("")), "reason=moving+house").is(303);

    let csv = site.get("/findings.csv").is(200).text;
    let rows_with = |text: &str| csv.lines().filter(|row| row.contains(text)).count();
    assert_eq!([",open,", "the ones", "moving house"].map(rows_with), [2000, 1111, 1]);
    assert!(csv == site.project.planwatch(&["findings", "--limit", "all", "--format", "csv"]).ok().stdout);
}

#[test]
fn a_mistake_is_told_beside_the_form_and_what_was_typed_stays() {
    let site = site("");
    site.upload("ci", &stand_in::plan(&["a"]));
    site.get("/findings?at=01/05/2027&address=%22%3E%3Ci%3E")
        .is(400)
        .says("ambiguous")
        .says("value=\"&#34;&#62;&#60;i&#62;\"");
    site.get("/runs?workspace=othr").is(404).says("did you mean other").says("value=\"othr\"");
    let ack = format!("/findings/{}/ack", site.first_finding(""));
    site.post(&ack, "reason=moving+house&until=soon").is(400).says("is not a time").says("value=\"moving house\"");
    site.get("/nowhere").is(404).says("Go to the fleet");
}

#[test]
fn empty_pages_say_what_to_do() {
    let site = site("");
    for (path, advice) in [
        ("/workspaces/ci", "planwatch ingest ci"),
        ("/runs", "Scan now"),
        ("/history", "Give an address"),
        ("/reports", "planwatch report"),
        ("/deliveries", "[channels.NAME]"),
    ] {
        site.get(path).is(200).says(advice);
    }
}
