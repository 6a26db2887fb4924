//! A request that could not be served, and the status that says why.

use axum::Extension;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::alerts::AckError;
use crate::app::scan::RequestError;
use crate::domain::history::QueryError;

/// Why a request was refused or failed.
#[derive(Clone, Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{error}")]
pub struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    /// The cause and the next step.
    pub error: String,
}

impl Problem {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into() }
    }

    pub fn invalid(error: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn not_found(error: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, error)
    }

    pub fn no_token() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "this needs a valid token; send it as \"Authorization: Bearer TOKEN\"")
    }

    /// From the plain text with which the framework refuses a request.
    pub async fn from_rejection(status: StatusCode, body: Body) -> Self {
        let text = axum::body::to_bytes(body, 4096).await.unwrap_or_default();
        match status {
            StatusCode::NOT_FOUND => Self::new(status, "there is nothing at this address"),
            StatusCode::METHOD_NOT_ALLOWED => Self::new(status, "this address does not take that method"),
            _ if text.is_empty() => Self::new(status, status.to_string()),
            _ => Self::new(status, String::from_utf8_lossy(&text)),
        }
    }
}

/// The envelope writes the body, since it knows whether a person or a program asked.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!("a web request failed: {error:#}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "planwatch could not answer; its log says why")
    }
}

impl From<QueryError> for Problem {
    fn from(error: QueryError) -> Self {
        match error {
            QueryError::NotFound(why) => Self::not_found(why),
            QueryError::Invalid(why) => Self::invalid(why),
            QueryError::Other(error) => error.into(),
        }
    }
}

impl From<AckError> for Problem {
    fn from(error: AckError) -> Self {
        let status = match error {
            AckError::NotFound(_) => StatusCode::NOT_FOUND,
            AckError::NotOpen(_) | AckError::NotAcknowledged(_) => StatusCode::CONFLICT,
            AckError::Invalid(_) => StatusCode::BAD_REQUEST,
            AckError::Other(error) => return error.into(),
        };
        Self::new(status, error.to_string())
    }
}

impl From<RequestError> for Problem {
    fn from(error: RequestError) -> Self {
        let status = match error {
            RequestError::UnknownWorkspace(_) => StatusCode::NOT_FOUND,
            RequestError::Disabled(_) | RequestError::NoSource(_) => StatusCode::CONFLICT,
            RequestError::Other(error) => return error.into(),
        };
        Self::new(status, error.to_string())
    }
}
