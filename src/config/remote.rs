//! A git repository's address, kept apart from its credentials so that it can be shown.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use url::Url;

use super::Secret;
use super::values::resolve;

#[derive(Clone, Debug)]
pub struct Remote {
    /// Holds no credential.
    pub url: String,
    /// From an HTTP URL, where it is often the token itself.
    pub user: Option<Secret>,
    pub token: Option<Secret>,
    pub ssh_key: Option<PathBuf>,
}

impl Remote {
    pub(super) fn new(
        key: &str,
        url: &str,
        token: Option<Secret>,
        ssh_key: Option<PathBuf>,
        base: &Path,
    ) -> anyhow::Result<Self> {
        let url = url.trim();
        let is_module_address = url.starts_with("git::") || url.contains("?ref=") || url.contains(".git//");
        ensure!(
            !is_module_address,
            "{key} is a module address; give the plain URL, with the subfolder in path and the branch in ref"
        );
        ensure!(
            !url.starts_with('-') && !url.contains(char::is_control),
            "{key} is not a repository's URL; give what `git clone` takes"
        );
        let mut remote = Self { url: url.to_owned(), user: None, token, ssh_key };
        if url.to_ascii_lowercase().starts_with("http") && url.contains("://") {
            let mut parsed = Url::parse(url).map_err(|why| anyhow!("{key} is not a URL ({why}); correct it"))?;
            let secret =
                |text: &str| Secret::inline(key, &percent_encoding::percent_decode_str(text).decode_utf8_lossy());
            remote.user = Some(parsed.username()).filter(|user| !user.is_empty()).map(secret);
            remote.token = remote.token.or(parsed.password().map(secret));
            // Neither can fail on a URL that has a host.
            let _ = (parsed.set_username(""), parsed.set_password(None));
            remote.url = parsed.into();
        } else if url
            .rsplit("://")
            .next()
            .and_then(|rest| rest.split('/').next()?.rsplit_once('@'))
            .is_some_and(|(login, _)| login.contains(':'))
        {
            bail!("{key} holds a password; start it with https://, or use git_token_env or ssh_key_file");
        } else if !url.split('/').next().is_some_and(|first| first.contains(':')) {
            remote.url = resolve(base, Path::new(url)).to_string_lossy().into_owned();
        }
        Ok(remote)
    }

    /// The scheme, host and port of an HTTP URL: the only place that the token may go.
    pub fn origin(&self) -> Option<String> {
        origin(&self.url)
    }

    pub(super) fn is_same_host(one: &str, other: &str) -> bool {
        origin(one) == origin(other)
    }

    /// The folder that `git clone` would make.
    pub fn name(&self) -> String {
        let path = self.url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
        super::safe_name(path.rsplit(['/', ':']).next().unwrap_or_default())
    }
}

fn origin(url: &str) -> Option<String> {
    Some(Url::parse(url).ok()?.origin()).filter(url::Origin::is_tuple).map(|origin| origin.ascii_serialization())
}
