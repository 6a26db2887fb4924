//! Who was told of a finding and when, or the named reason why not.

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::Happening;

named_enum! {
    pub enum Verdict {
        Told, Queued, Refused, Expired, QuietKind, NoChannel, Ignored, Acknowledged, Flapping, FirstScan, OpeningUntold,
    }
}

/// An event that was not sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Silence {
    pub finding: String,
    pub event: Happening,
    pub verdict: Verdict,
    pub detail: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Telling {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub event: Happening,
    pub channel: Option<String>,
    pub verdict: Verdict,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub delivered_at: Option<Timestamp>,
    /// The verdict in words.
    pub text: String,
}

impl Verdict {
    /// `detail` is a rule's or a person's reason, or the last error of a delivery.
    pub fn explain(self, channel: &str, detail: Option<&str>) -> String {
        let text = match self {
            Self::Told => format!("told {channel}"),
            Self::Queued => format!("queued for {channel}"),
            Self::Refused => format!("refused by {channel}, and `planwatch notify retry` sends it again"),
            Self::Expired => format!("never reached {channel}, and the retries ran out"),
            Self::QuietKind => "not told: it does not alert by default, and no route asks for it".to_owned(),
            Self::NoChannel => "not told: no channel is configured or routed for it".to_owned(),
            Self::Ignored => "not told: an [[ignore]] rule silences it".to_owned(),
            Self::Acknowledged => "not repeated: it was acknowledged".to_owned(),
            Self::Flapping => "not told: it is flapping, which was told once".to_owned(),
            Self::FirstScan => "not paged: a first scan found it".to_owned(),
            Self::OpeningUntold => "not told: nobody had heard that it was open".to_owned(),
        };
        match detail {
            Some(detail) => format!("{text} ({detail})"),
            None => text,
        }
    }
}
