//! Keyed digests, which stand in for values so that runs can be compared without keeping any.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Digest(pub u64);

/// Kept outside the database, so that a copy of the database cannot be used to guess values.
#[derive(Clone)]
pub struct DigestKey(Hmac<Sha256>);

impl DigestKey {
    pub fn new(secret: &[u8]) -> Self {
        Self(Hmac::new_from_slice(secret).expect("HMAC takes a key of any length"))
    }

    pub fn digest(&self, value: &[u8]) -> Digest {
        let tag = self.0.clone().chain_update(value).finalize().into_bytes();
        Digest(u64::from_be_bytes(std::array::from_fn(|i| tag[i])))
    }

    /// Tells two keys apart without revealing either.
    pub fn fingerprint(&self) -> Digest {
        self.digest(b"planwatch key fingerprint")
    }
}
