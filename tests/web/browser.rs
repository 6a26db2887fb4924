//! A person's way through the pages, in real Chromium.

use std::net::TcpStream;

use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::fixture;
use crate::site::{ADMIN, HTTP, Site};
use crate::support::{Background, Project, free_port, tools, wait_until};

const ENTER: char = '\u{e007}';

struct Browser {
    client: Client,
    runtime: Runtime,
    _driver: Background,
}

impl Browser {
    fn start(project: &Project) -> Self {
        let port = free_port();
        let driver = Background::start(project.command(tools::find("chromedriver")).arg(format!("--port={port}")));
        wait_until("chromedriver listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let profile = format!("--user-data-dir={}", project.path("profile").display());
        let mut args =
            vec!["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", &profile];
        args.extend(["--disable-background-networking", "--disable-component-update", "--window-size=1280,900"]);
        args.extend(["--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({"binary": tools::find("chromium"), "args": args});
        let runtime = Runtime::new().unwrap();
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities([("goog:chromeOptions".to_owned(), options)].into_iter().collect());
        let client = runtime.block_on(builder.connect(&format!("http://127.0.0.1:{port}"))).unwrap();
        Self { client, runtime, _driver: driver }
    }

    fn open(&self, url: &str) {
        self.runtime.block_on(self.client.goto(url)).unwrap();
    }

    /// Null while a page is being left.
    fn eval(&self, expression: &str) -> Value {
        self.runtime.block_on(self.client.execute(&format!("return {expression}"), Vec::new())).unwrap_or_default()
    }

    #[track_caller]
    fn until(&self, condition: &str) {
        wait_until(condition, || {
            self.eval(&format!("document.readyState == 'complete' && Boolean({condition})")) == true
        });
    }

    #[track_caller]
    fn until_shown(&self, text: &str) {
        self.until(&format!("document.querySelector('main').innerText.includes({})", json!(text)));
    }

    fn click(&self, text: &str) {
        let xpath = format!("//*[self::a or self::button or self::option][normalize-space()='{text}']");
        self.runtime.block_on(async { self.client.find(Locator::XPath(&xpath)).await?.click().await }).unwrap();
    }

    fn press(&self, selector: &str, keys: &str) {
        self.runtime.block_on(async { self.client.find(Locator::Css(selector)).await?.send_keys(keys).await }).unwrap();
    }

    fn texts(&self, selector: &str) -> Vec<String> {
        serde_json::from_value(
            self.eval(&format!("[...document.querySelectorAll('{selector}')].map(one => one.innerText)")),
        )
        .unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(self.client.clone().close());
    }
}

/// `app` is planned by real Terraform, which waits while a file `hold` exists.
fn project() -> Project {
    let project = Project::new();
    project.write("app/main.tf", "resource \"terraform_data\" \"server\" {\n  triggers_replace = \"one\"\n}\n");
    project.apply("terraform", "app");
    let wait = format!("while [ -e {} ]; do sleep 0.1; done\nexec terraform \"$@\"", project.path("hold").display());
    let binary = project.write_script("engine", &wait);
    let app = format!("path = 'app'\nengine = 'terraform'\nbinary = '{}'\nschedule = '0 0 29 2 *'", binary.display());
    let http = format!("{HTTP}public_url = 'https://ops.example.com/pw'");
    project.write("planwatch.toml", format!("[workspaces.app]\n{app}\n[workspaces.odd]\n[workspaces.db]\n{http}"));
    project
}

#[test]
fn a_person_logs_in_filters_acknowledges_and_scans() {
    let site = Site::start(project());
    site.upload("db", &fixture("aws-database-replaced"));
    let odd = site.upload("odd", &fixture("odd-keys"));
    let browser = Browser::start(&site.project);

    browser.open(&site.url("/pw/findings?workspace=odd"));
    browser.press("[name=token]", &format!("{ADMIN}{ENTER}"));
    browser.until_shown("Download CSV");
    assert_eq!(browser.eval("document.cookie"), "");
    let mut shown = browser.texts("td.main > a");
    shown.sort();
    let addresses =
        Vec::from_iter(odd["findings"].as_array().unwrap().iter().map(|one| one["address"].as_str().unwrap()));
    assert!(addresses.contains(&r#"terraform_data.k["<b>x</b>"]"#));
    assert_eq!(shown, addresses);
    assert_eq!(browser.texts("td b"), [""; 0]);

    let id = filter_and_acknowledge(&browser, &site);
    scan_now(&browser, &site);

    browser.runtime.block_on(browser.client.set_window_size(380, 800)).unwrap();
    for path in ["", "findings", &format!("findings/{id}"), "workspaces/odd", "runs", "runs/2", "history?address=*"] {
        browser.open(&site.url(&format!("/pw/{path}")));
        assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true, "{path} is too wide");
        assert_eq!(
            browser.eval("getComputedStyle(document.querySelector('main')).display"),
            "grid",
            "{path} has no style"
        );
        assert_eq!(browser.eval("performance.getEntriesByType('resource').length"), 0, "{path} fetches something");
    }
    browser.click("Log out");
    browser.until_shown("Log in");
}

fn filter_and_acknowledge(browser: &Browser, site: &Site) -> String {
    browser.click("Clear");
    browser.until("location.search == ''");
    browser.click("critical");
    browser.press("main", "/");
    browser.press(":focus", &format!("aws_db_*{ENTER}"));
    browser.until("location.search.includes('address=aws_db_*') && location.search.includes('severity=critical')");
    let [address] = &browser.texts("td.main > a")[..] else { panic!("not one finding") };

    browser.click(address);
    browser.until_shown("will be destroyed with its data");
    browser.press("[name=reason]", "<i>migrating</i>");
    browser.press("[name=until]", "7d");
    browser.click("Acknowledge");
    browser.until_shown("<i>migrating</i>");
    let id = site.first_finding("severity=critical");
    assert_eq!(site.project.json(&["show", &id])["acknowledged"]["by"], "admin");
    browser.click("Undo");
    browser.until("document.querySelector('[name=reason]')");
    id
}

fn scan_now(browser: &Browser, site: &Site) {
    wait_until("the first scan is over", || site.api("workspaces/app")["health"] == "ok");
    site.project.edit("app/main.tf", "one", "two");
    let hold = site.project.write("hold", "");
    browser.click("Fleet");
    browser.until_shown("worst first");
    browser.click("app");
    browser.until_shown("Nothing is open");
    browser.click("Scan now");
    browser.until_shown("Scanning.");
    std::fs::remove_file(hold).unwrap();
    browser.until_shown("terraform_data.server");
    browser.until("!document.querySelector('progress')");
}
