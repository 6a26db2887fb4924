//! `[http]`: where the web server listens, who may use it, and the links that lead to it.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::Secret;
use crate::domain::run::RunId;

const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 7420);
const DEFAULT_MAX_PLAN_MB: u32 = 2048;

/// The name under which the main token acts.
pub const ADMIN: &str = "admin";

/// The web pages, API and metrics of `planwatch serve`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawHttp {
    /// Whether to listen at all. On by default.
    enabled: Option<bool>,
    /// An IP address and port; 127.0.0.1:7420 by default.
    listen: Option<String>,
    /// Where people reach the pages, with any sub-path. Alerts and reports link there.
    public_url: Option<String>,
    /// The token that may do everything. Generated into data_dir when left out.
    token: Option<String>,
    token_env: Option<String>,
    token_file: Option<PathBuf>,
    /// Further tokens, by the name that their acknowledgements record.
    #[serde(default)]
    tokens: BTreeMap<String, RawToken>,
    /// The largest plan that may be uploaded, in MiB, after decompression; 2048 by default.
    max_plan_mb: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RawToken {
    /// `read` by default.
    #[serde(default)]
    access: Access,
    /// The workspaces that an `upload` token may send plans for.
    #[serde(default)]
    workspaces: Vec<String>,
    token: Option<String>,
    token_env: Option<String>,
    token_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Pages, queries and metrics.
    #[default]
    Read,
    /// Plans for the named workspaces, and nothing else.
    Upload,
    /// Everything.
    Full,
}

#[derive(Clone, Debug)]
pub struct Http {
    pub enabled: bool,
    pub listen: SocketAddr,
    pub public_url: Option<Url>,
    pub token: Option<Secret>,
    pub tokens: BTreeMap<String, Token>,
    pub max_plan_mb: u32,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub secret: Secret,
    pub access: Access,
    pub workspaces: Vec<String>,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            enabled: true,
            listen: DEFAULT_LISTEN,
            public_url: None,
            token: None,
            tokens: BTreeMap::new(),
            max_plan_mb: DEFAULT_MAX_PLAN_MB,
        }
    }
}

impl RawHttp {
    /// A relative `token_file` starts at `base`.
    pub fn validate(self, base: &Path) -> anyhow::Result<Http> {
        ensure!(self.max_plan_mb != Some(0), "http.max_plan_mb is 0; give the largest plan to accept, in MiB");
        let named = |(name, raw): (String, RawToken)| Ok((name.clone(), raw.validate(&name, base)?));
        Ok(Http {
            enabled: self.enabled.unwrap_or(true),
            listen: self.listen.as_deref().map_or(Ok(DEFAULT_LISTEN), listen_address)?,
            public_url: self.public_url.as_deref().map(public_url).transpose()?,
            token: Secret::choose("http.token", self.token, self.token_env, self.token_file, base)?,
            tokens: self.tokens.into_iter().map(named).collect::<anyhow::Result<_>>()?,
            max_plan_mb: self.max_plan_mb.unwrap_or(DEFAULT_MAX_PLAN_MB),
        })
    }
}

impl RawToken {
    fn validate(self, name: &str, base: &Path) -> anyhow::Result<Token> {
        let key = format!("http.tokens.{name}");
        ensure!(name != ADMIN, "{key} takes the name of the main token, http.token; choose another");
        match (self.access, self.workspaces.is_empty()) {
            (Access::Upload, true) => bail!("{key} may upload for no workspace; list them in {key}.workspaces"),
            (Access::Read | Access::Full, false) => {
                bail!("{key}.workspaces limits only uploads; set access = \"upload\", or remove the list")
            }
            _ => {}
        }
        let secret = Secret::choose(&format!("{key}.token"), self.token, self.token_env, self.token_file, base)?
            .with_context(|| format!("{key} has no secret; set token_env, token_file or token"))?;
        Ok(Token { secret, access: self.access, workspaces: self.workspaces })
    }
}

fn listen_address(text: &str) -> anyhow::Result<SocketAddr> {
    text.trim().to_lowercase().replace("localhost:", "127.0.0.1:").parse().ok().with_context(|| {
        format!(
            "http.listen is {text:?}; give an IP address and a port, such as \"127.0.0.1:7420\" or \"0.0.0.0:7420\""
        )
    })
}

fn public_url(text: &str) -> anyhow::Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
    };
    Url::parse(text).ok().filter(is_plain).context(
        "http.public_url must look like \"https://ops.example.com/planwatch\", with no password, query or fragment",
    )
}

impl Http {
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.token.iter().chain(self.tokens.values().map(|token| &token.secret))
    }

    /// `None` without a `public_url`. A process that serves nothing may still link to one that does.
    pub fn link(&self, page: Page<'_>) -> Option<String> {
        Some(format!("{}{}", self.public_url.as_ref()?.as_str().trim_end_matches('/'), page.path()))
    }

    /// The sub-path of `public_url`, such as `/planwatch`; empty at the root.
    pub fn base_path(&self) -> &str {
        self.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }
}

/// A page that alerts and reports link to.
#[derive(Clone, Copy, Debug)]
pub enum Page<'a> {
    Fleet,
    Finding(&'a str),
    Workspace(&'a str),
    Run(RunId),
    Reports,
    Report(i64),
    Deliveries,
}

impl Page<'_> {
    pub fn path(self) -> String {
        // A form writes a space as a plus, which a path would keep.
        let segment =
            |text: &str| String::from_iter(url::form_urlencoded::byte_serialize(text.as_bytes())).replace('+', "%20");
        match self {
            Self::Fleet => "/".to_owned(),
            Self::Finding(id) => format!("/findings/{}", segment(id)),
            Self::Workspace(name) => format!("/workspaces/{}", segment(name)),
            Self::Run(id) => format!("/runs/{id}"),
            Self::Reports => "/reports".to_owned(),
            Self::Report(id) => format!("/reports/{id}"),
            Self::Deliveries => "/deliveries".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> anyhow::Result<Http> {
        toml::from_str::<RawHttp>(text)?.validate(Path::new("/etc"))
    }

    #[test]
    fn listens_on_loopback_and_links_nowhere_by_default() {
        let http = load("").unwrap();
        assert_eq!(http.listen.to_string(), "127.0.0.1:7420");
        assert_eq!(http.link(Page::Fleet), None);
    }

    #[test]
    fn links_keep_the_sub_path_and_encode_names() {
        for url in ["https://ops.example.com/pw", "https://ops.example.com/pw/"] {
            let http = load(&format!("public_url = {url:?}")).unwrap();
            assert_eq!(http.base_path(), "/pw");
            assert_eq!(
                http.link(Page::Workspace("a b/+")).unwrap(),
                "https://ops.example.com/pw/workspaces/a%20b%2F%2B"
            );
        }
    }

    #[test]
    fn a_bad_setting_is_refused_by_its_key() {
        for (text, key) in [
            ("listen = '7420'", "http.listen"),
            ("public_url = 'ops.example.com'", "http.public_url"),
            ("public_url = 'https://me:hunter2@example.com'", "http.public_url"),
            ("tokens.ci = { access = 'upload', token = 'x' }", "http.tokens.ci.workspaces"),
            ("tokens.ci = { workspaces = ['a'], token = 'x' }", "http.tokens.ci.workspaces"),
            ("tokens.ci = {}", "http.tokens.ci has no secret"),
            ("tokens.admin = { token = 'x' }", "http.tokens.admin"),
        ] {
            let error = load(text).unwrap_err().to_string();
            assert!(error.contains(key) && !error.contains("hunter2"), "{text}: {error}");
        }
    }
}
