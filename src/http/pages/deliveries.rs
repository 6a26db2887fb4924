//! Channels, and the messages sent to them.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Redirect;

use super::{Rendered, Visit, render};
use crate::app::alerts;
use crate::config::http::Page;
use crate::domain::alert::{ChannelStatus, DeliveryState};
use crate::domain::history::Paging;
use crate::http::Web;
use crate::http::problem::Problem;
use crate::http::query::Params;
use crate::http::questions::{self, DeliveryList, DeliveryParams};
use crate::render::words;

#[derive(Template)]
#[template(path = "deliveries.html")]
struct DeliveriesPage {
    v: Visit,
    channels: Vec<ChannelStatus>,
    list: DeliveryList,
    paging: Paging,
}

impl DeliveriesPage {
    fn channel_names(&self) -> Vec<&str> {
        self.channels.iter().map(|channel| channel.name.as_str()).collect()
    }
}

pub async fn list(
    State(web): State<Arc<Web>>,
    v: Visit,
    Params(filters): Params<DeliveryParams>,
    paging: Paging,
) -> Rendered {
    let channels = alerts::channel_status(&web.app).await?;
    render(DeliveriesPage { v, channels, list: filters.ask(&web.app, paging).await?, paging })
}

pub async fn retry(State(web): State<Arc<Web>>, v: Visit, Path(id): Path<String>) -> Result<Redirect, Problem> {
    questions::retry_delivery(&web.app, &id, v.now).await?;
    Ok(v.redirect(Page::Deliveries))
}
