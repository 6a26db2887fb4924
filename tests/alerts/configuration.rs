//! Bad settings fail by name, before anything runs, and echo no secret.

use crate::fleet::{URL_SECRET, assert_has};
use crate::support::Project;

const SLACK: &str = "[channels.ops]\ntype = 'slack'\nurl = 'http://127.0.0.1:1/s3cr3tT0ken'\n";
const MAIL: &str = "[channels.ops]\ntype = 'email'\nhost = 'localhost'\nfrom = 'pw@example.com'\n";

#[test]
fn each_mistake_is_named_with_its_fix() {
    let hook = SLACK.replace("slack", "webhook");
    let route = |body: &str| format!("{SLACK}[[routes]]\n{body}");
    let cases = [
        (SLACK.replace("http://", ""), "channels.ops.url is not a URL"),
        (SLACK.replace("http://", "ftp://"), "channels.ops.url is not a URL"),
        (SLACK.replace("s3", "a b/s3"), "channels.ops.url has a space"),
        ("[channels.ops]\ntype = 'slack'\nurl_env = 'SLACK_URL'".to_owned(), "channels.ops.url_env names SLACK_URL"),
        ("[channels.ops]\ntype = 'slack'".to_owned(), "channels.ops needs url, url_env or url_file"),
        ("[channels.ops]\ntype = 'pagerduty'".to_owned(), "channels.ops needs routing_key"),
        (SLACK.replace("slack", "slak"), "slack, webhook, teams, pagerduty, email"),
        (format!("{SLACK}secret = 's3cr3tT0ken'"), "channels.ops.secret means nothing to a channel of type slack"),
        (format!("{SLACK}ca_file = 'planwatch.toml'"), "holds no certificate"),
        (format!("{hook}secret = 's3cr3tT0ken'"), "channels.ops.secret must be whsec_"),
        (format!("{hook}headers = {{ X-A = \"s3cr3tT0ken\\nX-B: b\" }}"), "channels.ops.headers.X-A has a line break"),
        (format!("{MAIL}to = 'a@example.com, b@example.com'"), "channels.ops.to has"),
        (format!("{MAIL}to = 'a@example.com'\ntls = 'none'\nusername = 'u'\npassword = 's3cr3tT0ken'"), "in the clear"),
        ("[alerts]\nheartbeat_url = 's3cr3tT0ken'".to_owned(), "alerts.heartbeat_url is not a URL"),
        ("[alerts]\nremind_every = 'daily'".to_owned(), "alerts.remind_every"),
        (route("workspaces = 'prod-*'\nchannels = 'ops'"), "the last of [[routes]] must match everything"),
        (route("channels = 'opps'"), "did you mean \"ops\""),
        (route("channels = 'ops'\n[[routes]]\nchannels = 'ops'"), "number 1 matches everything and hides"),
        (route("kinds = 'replaced'\nchannels = 'ops'"), "\"replaced\" is not one of"),
        (route("channels = 'ops'\nmention = '<b> x'"), "is not a Slack id"),
        ("[[ignore]]\npaths = 'tags'".to_owned(), "[[ignore]] number 1: it needs a reason"),
        ("[[ignore]]\nreason = 'r'".to_owned(), "it would silence everything"),
        ("[[ignore]]\nreason = 'r'\npaths = []".to_owned(), "paths is an empty list"),
        ("[[ignore]]\nreason = 'r'\npaths = 'tags'\nexpires = '7d'".to_owned(), "would move each time"),
        ("[[ignore]]\nreason = 'r'\npaths = 'tags'\nexpires = '01/05/2027'".to_owned(), "ambiguous"),
    ];
    let project = Project::new();
    for (config, expected) in cases {
        project.write("planwatch.toml", format!("[workspaces.app]\n{config}"));
        for command in ["check", "scan"] {
            let ran = project.planwatch(&[command]).exits(1);
            let output = ran.stdout + &ran.stderr;
            assert_has(&output, &[expected]);
            assert!(!output.contains(URL_SECRET), "{output}");
        }
    }
}

#[test]
fn the_daemon_does_not_start_with_an_unset_secret() {
    let project = Project::new();
    project.write("planwatch.toml", "[workspaces.app]\n[channels.ops]\ntype = 'slack'\nurl_env = 'SLACK_URL'");
    let mut daemon = project.serve();
    assert_eq!(daemon.wait().code(), Some(1));
    assert_has(&daemon.log(), &["SLACK_URL"]);
}
