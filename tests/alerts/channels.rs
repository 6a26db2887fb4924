//! What every channel must do, and what is particular to each.

use serde_json::Value;

use crate::fleet::{Fleet, URL_SECRET, assert_has};
use crate::plans::{self, DB, Fate, VM};
use crate::services::{ROUTING_KEY, words};
use crate::smtp;
use crate::support::{CANARY, wait_until};

const HTTP: [&str; 4] = ["slack", "teams", "pagerduty", "webhook"];
const ODD: &str = "aws_db_instance.odd[\"<!channel> @here *b* `c` <b>&\nBcc: x@example.com {{TIME(0)}}\"]";

/// All five channels, and what each has been sent since the last look.
struct Everyone {
    fleet: Fleet,
    mails_read: usize,
    _smtp: crate::support::Background,
}

impl Everyone {
    fn new(rest: &str) -> Self {
        let fleet = Fleet::new();
        smtp::private_ca(&fleet.project);
        let (_smtp, port) = smtp::start(&fleet.project, "starttls");
        let http = "[http]\nenabled = false\npublic_url = 'https://pw.example.com'";
        fleet.configure(&HTTP, &format!("{rest}\n{http}\n[workspaces.app]\n{}", smtp::channel(port, "starttls")));
        fleet.ingest("app", &plans::clean());
        Self { fleet, mails_read: 0, _smtp }
    }

    fn news(&mut self) -> Vec<(&'static str, Vec<Value>)> {
        let mails = smtp::received(&self.fleet.project).split_off(self.mails_read);
        self.mails_read += mails.len();
        HTTP.iter().map(|name| (*name, self.fleet.news(name))).chain([("email", mails)]).collect()
    }
}

#[test]
fn every_channel_tells_what_why_and_what_to_do_once_then_the_end_of_it() {
    let mut all = Everyone::new("");
    for _ in 0..2 {
        all.fleet.ingest("app", &plans::pair(Fate::Destroy, Fate::Drift(&[("colour", 1)])));
    }
    let id = all.fleet.id_of(DB);
    for (channel, news) in all.news() {
        assert_eq!(news.len(), 1, "{channel}");
        let text = words(&news[0]);
        assert_has(&text, &["app", DB, &id, "0123456789ab", "https://pw.example.com/"]);
        if channel != "webhook" {
            assert_has(
                &text,
                &["will be destroyed, with its data", "Next: Back it up", &format!("planwatch ack {id}")],
            );
        }
        assert!(text.find(VM).is_none_or(|place| text.find(DB) < Some(place)), "{channel} is not worst first");
        assert_eq!(text.contains(VM), channel != "pagerduty", "{channel}");
        assert!(!text.contains(CANARY), "{channel}");
    }

    all.fleet.ingest("app", &plans::clean());
    for (channel, news) in all.news() {
        assert_eq!(news.len(), 1, "{channel}");
        assert_has(&words(&news[0]), &[if channel == "pagerduty" { "resolve" } else { "withdrawn" }]);
    }
    let pages = all.fleet.requests("pagerduty");
    assert_eq!(pages[0].json()["dedup_key"], pages[1].json()["dedup_key"]);
    for secret in [URL_SECRET, ROUTING_KEY, "hunter2", CANARY] {
        assert_eq!(all.fleet.project.files_containing("data", secret), Vec::<std::path::PathBuf>::new());
    }
}

#[test]
fn every_channel_takes_a_marked_sample_and_keeps_odd_addresses_as_text() {
    let mut all = Everyone::new("");
    for channel in HTTP.iter().chain(&["email"]) {
        assert_eq!(all.fleet.project.json(&["notify", "test", channel])["delivered"], true);
    }
    for (channel, news) in all.news() {
        assert_eq!(news.len(), if channel == "pagerduty" { 2 } else { 1 });
        assert_has(&words(&news[0]), &["test of the channel"]);
    }

    all.fleet.ingest("app", &plans::plan(&[(ODD, Fate::Destroy), (DB, Fate::Same), (VM, Fate::Same)]));
    for (channel, news) in all.news() {
        let (body, text) = (&news[0], words(&news[0]));
        if channel == "webhook" {
            assert_eq!(body["events"][0]["finding"]["address"], ODD);
            continue;
        }
        assert!(text.contains("\\nBcc") && !text.contains("\nBcc"), "{channel}: {text}");
        match channel {
            "slack" => {
                assert_has(&text, &["&lt;!channel&gt; @here *b* ˋcˋ &lt;b&gt;&amp;"]);
                assert!(!text.contains("<!") && !body["text"].as_str().unwrap().contains('*'), "{text}");
                assert_eq!(body["blocks"][1]["text"]["verbatim"], true);
            }
            "teams" => assert!(!text.contains("{{TIME")),
            "email" => {
                assert!(!words(&body["text/html"]).contains("<!channel>") && body["headers"]["Bcc"].is_null());
                assert_eq!(body["to"], serde_json::json!(["ops@example.com", "dba@example.com"]));
                assert_has(&words(&body["text/plain"]), &["<!channel>"]);
            }
            _ => {}
        }
    }
}

#[test]
fn five_thousand_findings_fit_every_service_and_a_webhook_gets_them_all() {
    let mut all = Everyone::new("");
    let long = "é&<".repeat(40);
    let mut resources: Vec<_> = (0..4999).map(|n| (format!("aws_instance.n[\"{long}{n}\"]"), Fate::Destroy)).collect();
    resources.extend([(DB.to_owned(), Fate::Destroy), (VM.to_owned(), Fate::Same)]);
    all.fleet.ingest("app", &plans::plan(&resources));
    for (channel, news) in all.news() {
        if channel == "webhook" {
            let events: Vec<&Value> = news.iter().flat_map(|page| page["events"].as_array().unwrap()).collect();
            assert_eq!((events.len(), events[0]["finding"]["address"].as_str()), (5000, Some(DB)));
            assert!(news.iter().zip(1..).all(|(page, number)| page["page"] == number && page["pages"] == news.len()));
            continue;
        }
        assert_eq!(news.len(), 1, "{channel}");
        let text = words(match channel {
            "slack" => &news[0]["blocks"],
            "email" => &news[0]["text/plain"],
            _ => &news[0],
        });
        assert_has(&text, &[DB]);
        if channel != "pagerduty" {
            let shown = text.matches("will be destroyed").count();
            assert!(shown > 3 && text.find(DB) < text.find("aws_instance.n"), "{channel}: {text}");
            assert_has(&text, &[&format!("and {} more", 5000 - shown)]);
        }
    }
}

#[test]
fn the_report_reaches_every_channel_but_the_pager() {
    let mut all = Everyone::new("[reports.often]\nschedule = '*/2 * * * * *'");
    all.fleet.ingest("app", &plans::many("aws_db_instance", 300, |_| Fate::Destroy));
    all.news();
    let daemon = all.fleet.project.serve();
    let sent = |channel| all.fleet.requests(channel).iter().any(|request| request.body.contains("planwatch report"));
    wait_until("the report is sent", || {
        let mailed = smtp::received(&all.fleet.project).len() > all.mails_read;
        mailed
            && sent("slack")
            && sent("teams")
            && all.fleet.requests("webhook").last().unwrap().json()["type"] == "report"
    });
    drop(daemon);
    for (channel, news) in all.news() {
        match channel {
            "pagerduty" => assert!(news.is_empty()),
            "webhook" => assert!(news[0]["report"]["verdict"].is_string()),
            _ => assert_has(&words(&news[0]), &["Would lose data on the next apply", "aws_db_instance.n["]),
        }
    }
}

#[test]
fn the_signature_verifies_with_the_reference_library_under_each_key() {
    let keys = ["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSx", "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="];
    let mut fleet = Fleet::watching(&["webhook"], "");
    fleet.project.env.extend([("KEYS".into(), keys.join(" ")), ("AUTH".into(), "Bearer abc".into())]);
    let more = "secret_env = 'KEYS'\nheaders = { X-Team = 'db' }\nheaders_env = { Authorization = 'AUTH' }\n";
    fleet.project.write("planwatch.toml", fleet.project.read("planwatch.toml") + more);
    fleet.ingest("app", &plans::plan(&[("aws_instance.web[\"é\"]", Fate::Destroy), (DB, Fate::Same)]));

    let request = &fleet.requests("webhook")[0];
    let header = |name: &str| request.headers[name].to_str().unwrap();
    assert_eq!((header("x-team"), header("authorization")), ("db", "Bearer abc"));
    assert_eq!(request.json()["id"], header("webhook-id"));
    let verify = "import sys, standardwebhooks\n\
        headers = dict(zip(['webhook-id', 'webhook-timestamp', 'webhook-signature'], sys.argv[2:5]))\n\
        for key in sys.argv[5:]: print(standardwebhooks.Webhook(key).verify(sys.argv[1], headers)['type'])";
    let signed = ["webhook-id", "webhook-timestamp", "webhook-signature"].map(header);
    let args = [&["-c", verify, &request.body], &signed[..], &keys].concat();
    assert_eq!(fleet.project.run_in("", "python3", &args).stdout, "findings\nfindings\n");
}

#[test]
fn mail_over_implicit_tls_needs_the_right_login_and_a_trusted_certificate() {
    let project = crate::support::Project::new();
    smtp::private_ca(&project);
    let (_server, port) = smtp::start(&project, "tls");
    let test = |config: String| {
        project.write("planwatch.toml", config);
        project.planwatch(&["notify", "test", "email"])
    };
    let good = smtp::channel(port, "tls");
    assert_has(&test(good.replace("hunter2", "wrong")).exits(1).stderr, &["SMTP 535", "login"]);
    assert_has(&test(good.replace("ca_file = 'ca.pem'", "")).exits(1).stderr, &["certificate"]);
    assert_has(&test(good).ok().stdout, &["SMTP 250"]);
    assert_eq!(smtp::received(&project).len(), 1);
}

#[test]
fn https_trusts_a_private_ca_only_when_told_to() {
    let project = crate::support::Project::new();
    smtp::private_ca(&project);
    let (_server, port) = smtp::start(&project, "https");
    let channel = format!("[channels.hook]\ntype = 'webhook'\nurl = 'https://localhost:{port}/{URL_SECRET}'\n");
    project.write("planwatch.toml", &channel);
    let error = project.planwatch(&["notify", "test", "hook"]).exits(1).stderr;
    assert!(error.contains("certificate") && !error.contains(URL_SECRET), "{error}");
    project.write("planwatch.toml", channel + "ca_file = 'ca.pem'");
    project.planwatch(&["notify", "test", "hook"]).ok();
    assert_eq!(smtp::received(&project)[0]["type"], "test");
}

#[test]
fn a_proxy_comes_from_the_environment_or_the_channel() {
    let (mut fleet, proxy) = (Fleet::watching(&["slack"], ""), crate::support::Receiver::start());
    fleet.project.env.insert("HTTP_PROXY".into(), proxy.url(""));
    fleet.project.planwatch(&["notify", "test", "slack"]).ok();
    fleet.project.env.remove("HTTP_PROXY");
    fleet
        .project
        .write("planwatch.toml", fleet.project.read("planwatch.toml") + &format!("proxy = '{}'", proxy.url("")));
    fleet.project.planwatch(&["notify", "test", "slack"]).ok();
    let asked: Vec<String> = proxy.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(asked, vec![fleet.receiver.url(&format!("/slack/slack/{URL_SECRET}")); 2]);
    fleet.assert_silent("slack");
}
