//! The style, script and logo. They travel inside each page, so the login page needs no open route.

use std::sync::LazyLock;

use axum::http::HeaderValue;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

pub const STYLE: &str = include_str!("assets/style.css");
pub const SCRIPT: &str = include_str!("assets/script.js");
pub const LOGO: &str = include_str!("assets/logo.svg");

pub static POLICY: LazyLock<HeaderValue> = LazyLock::new(|| {
    let [style, script] = [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let rules = [
        "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'",
        &format!("style-src 'sha256-{style}'; script-src 'sha256-{script}'"),
        // The icon.
        "img-src data:",
        // A page that follows a run fetches itself.
        "connect-src 'self'",
    ];
    rules.join("; ").parse().expect("the policy is ASCII")
});
