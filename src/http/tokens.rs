//! Who holds which token, and the sessions that a login makes from one.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{anyhow, ensure};
use hmac::{Hmac, KeyInit, Mac};
use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::app::home::generated_secret;
use crate::config::Config;
use crate::config::http::{ADMIN, Access};

pub const SESSION_LENGTH: SignedDuration = SignedDuration::from_hours(14 * 24);
const GENERATED_FILE: &str = "http-token";

/// The holder of one token.
pub struct Caller {
    pub name: String,
    pub access: Access,
    workspaces: Vec<String>,
    /// Digests all have one length, so comparing them tells nothing about the token's.
    digest: [u8; 32],
}

impl Caller {
    fn new(name: &str, access: Access, workspaces: &[String], token: &SecretString) -> Self {
        let digest = Sha256::digest(token.expose_secret().trim()).into();
        Self { name: name.to_owned(), access, workspaces: workspaces.to_vec(), digest }
    }

    pub fn may_upload(&self, workspace: &str) -> bool {
        self.access == Access::Full || self.workspaces.iter().any(|name| name == workspace)
    }

    /// Signed with the token, so that every replica accepts it and a change of token ends it.
    pub fn session(&self, ends: Timestamp) -> String {
        let ends = ends.as_second();
        let mac = Hmac::<Sha256>::new_from_slice(&self.digest).expect("HMAC takes a key of any length");
        format!("{ends}.{}", hex::encode(mac.chain_update(format!("session {ends}")).finalize().into_bytes()))
    }
}

pub struct Keyring(Vec<Arc<Caller>>);

impl Keyring {
    /// A token that cannot be used is left out, with the reason.
    fn read(config: &Config) -> (Self, Vec<anyhow::Error>) {
        let http = &config.http;
        let main = match &http.token {
            Some(secret) => secret.reveal(),
            None => generated_secret(&config.data_dir, GENERATED_FILE),
        };
        let named = http.tokens.iter().map(|(name, t)| (name.as_str(), t.access, &t.workspaces[..], t.secret.reveal()));
        let (mut keyring, mut faults) = (Self(Vec::new()), Vec::new());
        for (name, access, workspaces, token) in [(ADMIN, Access::Full, &[][..], main)].into_iter().chain(named) {
            let added = token.and_then(|token| {
                ensure!(!token.expose_secret().trim().is_empty(), "the token of {name} in [http] is empty; set it");
                keyring.add(Caller::new(name, access, workspaces, &token))
            });
            faults.extend(added.err());
        }
        (keyring, faults)
    }

    fn add(&mut self, caller: Caller) -> anyhow::Result<()> {
        // Neither is kept, or the holder of the weaker token would get the other's rights.
        if let Some(twin) = self.0.extract_if(.., |other| other.digest == caller.digest).next() {
            return Err(anyhow!("{} and {} in [http] have the same token; give each its own", twin.name, caller.name));
        }
        self.0.push(Arc::new(caller));
        Ok(())
    }

    pub fn by_token(&self, token: &str) -> Option<Arc<Caller>> {
        let digest = Sha256::digest(token.trim());
        self.0.iter().find(|caller| caller.digest.ct_eq(&digest[..]).into()).cloned()
    }

    pub fn by_session(&self, session: &str, now: Timestamp) -> Option<Arc<Caller>> {
        let ends = Timestamp::from_second(session.split_once('.')?.0.parse().ok()?).ok().filter(|ends| *ends > now)?;
        self.0.iter().find(|caller| caller.session(ends).as_bytes().ct_eq(session.as_bytes()).into()).cloned()
    }
}

/// The keyring of the configuration in force.
pub struct Tokens(Mutex<(Arc<Config>, Arc<Keyring>)>);

impl Tokens {
    pub fn open(config: Arc<Config>) -> anyhow::Result<Self> {
        let (keyring, faults) = Keyring::read(&config);
        if let Some(fault) = faults.into_iter().next() {
            return Err(fault);
        }
        if config.http.token.is_none() {
            let file = config.data_dir.join(GENERATED_FILE);
            tracing::info!("the token for the pages and the API is in {}", file.display());
        }
        Ok(Self(Mutex::new((config, Arc::new(keyring)))))
    }

    pub fn keyring(&self, config: Arc<Config>) -> Arc<Keyring> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !Arc::ptr_eq(&held.0, &config) {
            let (keyring, faults) = Keyring::read(&config);
            for fault in faults {
                tracing::error!("a token is out of use until the next reload: {fault:#}");
            }
            *held = (config, Arc::new(keyring));
        }
        held.1.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keyring(token: &str) -> Keyring {
        Keyring(vec![Arc::new(Caller::new("ops", Access::Read, &[], &token.into()))])
    }

    #[test]
    fn a_session_ends_at_its_time_and_with_its_token() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let session = keyring("one").by_token(" one\n").unwrap().session(at(100));
        assert!(keyring("one").by_session(&session, at(99)).is_some());
        assert!(keyring("one").by_session(&session, at(100)).is_none());
        assert!(keyring("one").by_session(&session.replacen("100", "900", 1), at(99)).is_none());
        assert!(keyring("two").by_session(&session, at(99)).is_none());
    }

    #[test]
    fn a_token_given_twice_opens_nothing() {
        let mut keyring = keyring("one");
        assert!(keyring.add(Caller::new("ci", Access::Full, &[], &"one".into())).is_err());
        assert!(keyring.by_token("one").is_none());
    }
}
