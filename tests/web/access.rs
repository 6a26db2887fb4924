use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::site;
use crate::site::{ADMIN, Reply, Site};
use crate::support::{Project, stand_in, wait_until};

const TOKENS: &str = "[http.tokens.wallboard]\ntoken = 'read-token'\n\
    [http.tokens.pipeline]\naccess = 'upload'\nworkspaces = ['ci']\ntoken = 'upload-token'\n\
    [http.tokens.oncall]\naccess = 'full'\ntoken = 'oncall-token'\n";
const SESSION_ROUTES: [&str; 2] = ["/login", "/logout"];
const HEALTH_ROUTES: [&str; 2] = ["/healthz", "/readyz"];

/// Each method and path, from the OpenAPI document and the routers' source, so that a new route is walked too.
fn routes(site: &Site, finding: &str) -> Vec<(String, String)> {
    let mut routes = Vec::new();
    for (path, methods) in site.api("openapi.json")["paths"].as_object().unwrap() {
        routes.extend(methods.as_object().unwrap().keys().map(|method| (method.to_uppercase(), path.clone())));
    }
    for source in site.project.files(concat!(env!("CARGO_MANIFEST_DIR"), "/src/http")).into_values() {
        for call in String::from_utf8(source).unwrap().split(".route(\"").skip(1) {
            let (path, handler) = call.split_once("\", ").unwrap();
            routes.push((handler.split_once('(').unwrap().0.to_uppercase(), path.to_owned()));
        }
    }
    assert!(routes.len() > 35, "{routes:?}");
    let fill = |path: String| {
        path.replace("findings/{id}", &format!("findings/{finding}")).replace("{id}", "1").replace("{name}", "ci")
    };
    routes.into_iter().map(|(method, path)| (method, fill(path))).collect()
}

fn log_in(site: &Site, path: &str, token: &str) -> Reply {
    let form = "application/x-www-form-urlencoded";
    site.send("POST", path, |request| request.header("content-type", form).body(format!("token={token}")))
}

fn session(reply: &Reply) -> &str {
    reply.header("set-cookie").split(';').next().unwrap()
}

#[test]
fn every_route_but_health_needs_a_token_that_allows_it() {
    let site = site(TOKENS);
    site.upload("ci", &stand_in::plan(&["a"]));
    let before = (site.api("findings"), site.api("runs"));
    let mut routes = routes(&site, &site.first_finding(""));
    routes.extend(["/nowhere", "/api/v1/nowhere"].map(|path| ("GET".to_owned(), path.to_owned())));
    for (method, path) in routes.iter().filter(|(_, path)| path != "/logout") {
        let with = |token: &str| site.send(method, path, |request| request.bearer_auth(token));
        let nobody = site.send(method, path, |request| request);
        if HEALTH_ROUTES.contains(&path.as_str()) {
            assert_eq!(nobody.is(200).text, r#"{"status":"ok"}"#);
            continue;
        }
        for refused in [nobody, with("wrong"), with(&ADMIN[..5])] {
            assert_eq!(refused.status, 401, "{method} {path}");
            assert!(
                refused.header("www-authenticate").starts_with("Bearer") && !refused.text.contains("terraform_data")
            );
        }
        if !SESSION_ROUTES.contains(&path.as_str()) {
            assert_eq!(with("read-token").status == 403, method != "GET", "{method} {path}");
            assert_eq!(with("upload-token").status == 403, !path.ends_with("/plans"), "{method} {path}");
        }
    }
    assert_eq!((site.api("findings"), site.api("runs")), before);
}

#[test]
fn named_tokens_upload_only_their_workspaces_and_sign_acknowledgements() {
    let site = site(TOKENS);
    let upload = |workspace: &str| {
        let path = format!("/api/v1/workspaces/{workspace}/plans");
        site.send("POST", &path, |request| request.bearer_auth("upload-token").json(&stand_in::plan(&["a"])))
    };
    upload("ci").is(201);
    upload("other").is(403).says("may not upload for other");
    log_in(&site, "/login", "upload-token").is(401);

    let id = site.first_finding("");
    let word = serde_json::json!({"reason": "planned", "until": "7d"});
    site.send("POST", &format!("/api/v1/findings/{id}/ack"), |request| request.bearer_auth("oncall-token").json(&word))
        .is(200);
    assert_eq!(site.project.json(&["show", &id])["acknowledged"]["by"], "oncall");
    let page = site.send("GET", &format!("/findings/{id}"), |request| request.bearer_auth("read-token"));
    assert!(!page.is(200).says("By oncall").shown().contains("<form"));
}

#[test]
fn a_login_gives_a_guarded_cookie_and_leads_only_to_our_own_pages() {
    let site = site("");
    site.send("GET", "/findings?kind=drift", |request| request).is(401).says("/login?next=%2Ffindings%3Fkind%3Ddrift");
    assert_eq!(log_in(&site, "/login", "wrong").is(401).says("cannot log in").header("set-cookie"), "");
    let reply = log_in(&site, "/login?next=%2Fruns", ADMIN).is(303);
    let cookie = reply.header("set-cookie");
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax") && !cookie.contains(ADMIN), "{cookie}");
    assert_eq!(reply.header("location"), "/runs");
    site.send("GET", "/runs", |request| request.header("cookie", format!("a=é; {}", session(&reply)).into_bytes()))
        .is(200);
    for elsewhere in ["//example.com", "/%5Cexample.com", "/%09/example.com", "https://example.com"] {
        assert_eq!(log_in(&site, &format!("/login?next={elsewhere}"), ADMIN).header("location"), "/");
    }
    assert!(site.post("/logout", "").is(303).header("set-cookie").contains("Max-Age=0"));
}

#[test]
fn writes_from_other_sites_are_refused() {
    let site = site("public_url = 'https://ops.example.com/pw'\n");
    let login = log_in(&site, "/login", ADMIN);
    let own = site.url("");
    // Past the guards, a scan of a workspace with no source is a conflict.
    for (header, value, status) in [
        ("sec-fetch-site", "cross-site", 403),
        ("sec-fetch-site", "same-site", 403),
        ("origin", "https://example.com", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "same-origin", 409),
        ("origin", "https://ops.example.com", 409),
        ("origin", &own, 409),
    ] {
        site.send("POST", "/workspaces/ci/scan", |request| {
            request.header("cookie", session(&login)).header(header, value)
        })
        .is(status);
    }
    site.send("POST", "/login", |request| request.header("origin", "https://example.com")).is(403);
    let policy = site.get("/").header("content-security-policy").to_owned();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
}

#[test]
fn a_token_is_generated_for_the_owner_and_a_reload_replaces_it() {
    let project = Project::new();
    let config = "data_dir = 'data'\n[workspaces.ci]\n[http]\nlisten = '127.0.0.1:0'\n";
    project.write("planwatch.toml", config);
    let site = Site::start(project);
    let file = site.project.path("data/http-token");
    let token = site.project.read("data/http-token").trim().to_owned();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(site.daemon.log().contains(file.to_str().unwrap()) && !site.daemon.log().contains(&token));
    let login = log_in(&site, "/login", &token).is(303);

    site.project.write("planwatch.toml", format!("{config}token = '{ADMIN}'"));
    site.daemon.signal(Signal::HUP);
    wait_until("the new token works", || site.get("/").status == 200);
    site.send("GET", "/", |request| request.bearer_auth(&token)).is(401);
    site.send("GET", "/", |request| request.header("cookie", session(&login))).is(401);
}

#[test]
fn a_taken_port_or_an_unusable_token_stops_the_start_unless_the_server_is_off() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let project = Project::new();
    let configure = |http: &str| project.write("planwatch.toml", format!("[workspaces.ci]\n[http]\n{http}"));
    for (http, why) in [
        (format!("listen = '{address}'"), "already in use"),
        ("listen = '127.0.0.1:0'\ntoken_env = 'UNSET_TOKEN'".to_owned(), "UNSET_TOKEN"),
        ("listen = '127.0.0.1:0'\ntoken = ''".to_owned(), "empty"),
        ("listen = '127.0.0.1:0'\ntoken = 'x'\ntokens.ci.token = 'x'".to_owned(), "the same token"),
    ] {
        configure(&http);
        let ran = project.planwatch(&["serve"]).exits(1);
        assert!(ran.stderr.contains(why), "{ran:?}");
    }
    configure(&format!("listen = '{address}'\nenabled = false"));
    let mut daemon = project.serve();
    wait_until("the daemon has started", || daemon.log().contains("started"));
    assert!(daemon.stop(Signal::TERM).success());
}
