//! Reads query strings. Pages and the API take the same ones.

use axum::extract::FromRequestParts;
use axum::http::Uri;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded;
use utoipa::IntoParams;

use super::problem::Problem;
use crate::domain::history::Paging;

const DEFAULT_LIMIT: u32 = 50;
const MAX_LIMIT: u32 = 500;

/// A form sends its empty fields too, and they ask for nothing.
pub fn pairs(uri: &Uri) -> impl Iterator<Item = (String, String)> {
    let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    pairs.into_owned().filter(|(_, value)| !value.trim().is_empty())
}

fn parse<T: DeserializeOwned>(uri: &Uri) -> Result<T, Problem> {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs(uri)).finish();
    let fields = serde_html_form::Deserializer::from_bytes(query.as_bytes());
    serde_path_to_error::deserialize(fields).map_err(|error| Problem::invalid(format!("in the query, {error}")))
}

pub struct Params<T>(pub T);

impl<T: DeserializeOwned + IntoParams, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        // A misspelt filter would give a program a wrong answer. Links to pages pick up stray keys on their way.
        if parts.uri.path().starts_with("/api/") {
            let known: Vec<String> = T::into_params(|| None).into_iter().map(|one| one.name).collect();
            let is_known = |key: &String| known.contains(key) || matches!(key.as_str(), "limit" | "offset");
            if let Some((key, _)) = pairs(&parts.uri).find(|(key, _)| !is_known(key)) {
                return Err(Problem::invalid(format!("{key:?} is no parameter here; use {}", known.join(", "))));
            }
        }
        parse(&parts.uri).map(Self)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageParams {
    /// The size of a page.
    #[param(minimum = 1, maximum = 500, default = 50)]
    limit: Option<u32>,
    /// The `next_offset` of the page before.
    offset: Option<u32>,
}

impl<S: Sync> FromRequestParts<S> for Paging {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let PageParams { limit, offset } = parse(&parts.uri)?;
        match limit.unwrap_or(DEFAULT_LIMIT) {
            limit @ 1..=MAX_LIMIT => Ok(Self { limit, offset: offset.unwrap_or(0) }),
            _ => Err(Problem::invalid(format!("limit must be from 1 to {MAX_LIMIT}; use offset for the rest"))),
        }
    }
}

/// Cuts a whole list down to one page, and gives the offset of the next.
pub fn keep_page<T>(rows: &mut Vec<T>, paging: Paging) -> Option<u32> {
    rows.drain(..rows.len().min(paging.offset as usize));
    paging.cut(rows)
}
