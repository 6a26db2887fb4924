//! What the fault, replica and fuzz tests share.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Receiver;

/// The same numbers for the same `SEED`.
pub struct Dice(u64);

impl Dice {
    pub fn new() -> Self {
        let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
        eprintln!("SEED={seed}");
        Self(seed << 32)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) as usize % limit
    }
}

/// The bodies that arrived, in order, each once. A repeat must carry the id and the body of the first.
pub fn messages(receiver: &Receiver) -> Vec<Value> {
    let mut by_id = BTreeMap::new();
    let mut messages = Vec::new();
    for request in receiver.requests() {
        let id = request.headers["webhook-id"].to_str().unwrap().to_owned();
        let (body, accepted) = by_id.entry(id).or_insert((request.body.clone(), false));
        assert_eq!(*body, request.body, "one id stands for two messages");
        if request.status < 300 && !std::mem::replace(accepted, true) {
            messages.push(request.json());
        }
    }
    messages
}

/// By workspace, each event that was told, as `opened terraform_data.a`.
pub fn events_told(receiver: &Receiver) -> BTreeMap<String, Vec<String>> {
    let mut told: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for message in messages(receiver).iter().filter(|message| message["type"] == "findings") {
        for event in message["events"].as_array().unwrap() {
            let [workspace, what, address] =
                [&event["finding"]["workspace"], &event["event"], &event["finding"]["address"]]
                    .map(|text| text.as_str().unwrap());
            told.entry(workspace.to_owned()).or_default().push(format!("{what} {address}"));
        }
    }
    told
}
