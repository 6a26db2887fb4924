//! What a provider says about itself, and the part of that which one workspace needs.

use std::collections::HashSet;

use anyhow::{Context, ensure};
use bytes::Bytes;

use super::process::{Process, Protocol};
use super::wire::{Reply, Status, empty_call, field, fields};

pub(super) const GET_IDENTITIES: &str = "GetResourceIdentitySchemas";

/// Field numbers of an answer, the same in protocols 5 and 6.
struct Layout {
    maps_by_type: &'static [u32],
    diagnostics: u32,
}

/// The maps are resources, data sources, ephemeral resources, list resources and actions.
const SCHEMA: Layout = Layout { maps_by_type: &[2, 3, 8, 9, 11], diagnostics: 4 };
const IDENTITIES: Layout = Layout { maps_by_type: &[1], diagnostics: 2 };
const CAPABILITIES: u32 = 6;
const CAPABILITY_SCHEMA_OPTIONAL: u32 = 2;
const MAP_KEY: u32 = 1;
const SEVERITY: u32 = 1;
const SEVERITY_ERROR: &[u8] = &[1];
const TRUE: &[u8] = &[1];

#[derive(Debug, PartialEq)]
pub(super) struct Schemas {
    pub protocol: Protocol,
    pub schema: Bytes,
    /// `None` from a provider older than resource identities.
    pub identities: Option<Bytes>,
}

/// The relay's own answers for one provider in one workspace.
pub(super) struct Trimmed {
    pub protocol: Protocol,
    pub schema: Reply,
    pub identities: Reply,
    /// Whether a process works without first being asked for its schema.
    pub schema_optional: bool,
}

impl Schemas {
    pub async fn ask(process: &Process) -> anyhow::Result<Self> {
        let protocol = process.protocol;
        let ask = async |method| process.call(empty_call(&protocol.path(method))?).await?.into_message();
        let schema = ask(protocol.get_schema()).await?.context("the provider has no schema")?;
        let identities = ask(GET_IDENTITIES).await?;
        SCHEMA.refuse_errors(&schema)?;
        IDENTITIES.refuse_errors(identities.as_deref().unwrap_or_default())?;
        Ok(Self { protocol, schema, identities })
    }

    pub fn trim(&self, types: &HashSet<String>) -> anyhow::Result<Trimmed> {
        let capabilities = field(&self.schema, CAPABILITIES)?.unwrap_or_default();
        Ok(Trimmed {
            protocol: self.protocol,
            schema: Reply::message(&SCHEMA.trim(&self.schema, types)?),
            identities: match &self.identities {
                Some(identities) => Reply::message(&IDENTITIES.trim(identities, types)?),
                None => Reply::status(Status::Unimplemented),
            },
            schema_optional: field(capabilities, CAPABILITY_SCHEMA_OPTIONAL)? == Some(TRUE),
        })
    }
}

impl Layout {
    /// A type goes whole, with no empty stand-in, so that a plan which needs it after all fails loudly.
    fn trim(&self, answer: &[u8], types: &HashSet<String>) -> anyhow::Result<Vec<u8>> {
        let mut kept = Vec::new();
        for entry in fields(answer)? {
            if !self.maps_by_type.contains(&entry.number)
                || types.contains(str::from_utf8(field(entry.value, MAP_KEY)?.unwrap_or_default())?)
            {
                kept.extend_from_slice(entry.encoded);
            }
        }
        Ok(kept)
    }

    fn refuse_errors(&self, answer: &[u8]) -> anyhow::Result<()> {
        for diagnostic in fields(answer)?.iter().filter(|field| field.number == self.diagnostics) {
            ensure!(field(diagnostic.value, SEVERITY)? != Some(SEVERITY_ERROR), "the provider's schema has an error");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::wire::put_field;
    use super::*;

    fn answer(entries: &[(u32, &str)]) -> Vec<u8> {
        let mut answer = Vec::new();
        for (number, name) in entries {
            let mut entry = Vec::new();
            put_field(&mut entry, MAP_KEY, name.as_bytes());
            put_field(&mut entry, 2, b"its schema");
            put_field(&mut answer, *number, &entry);
        }
        answer
    }

    #[test]
    fn unused_types_go_and_functions_and_unknown_fields_stay() {
        let whole = answer(&[(2, "a_used"), (2, "a_other"), (3, "a_used"), (7, "parse"), (8, "a_other"), (99, "new")]);
        let trimmed = SCHEMA.trim(&whole, &HashSet::from(["a_used".to_owned()])).unwrap();
        assert_eq!(trimmed, answer(&[(2, "a_used"), (3, "a_used"), (7, "parse"), (99, "new")]));
    }

    #[test]
    fn an_error_is_refused_and_a_warning_is_not() {
        let with_severity = |severity| {
            let mut answer = Vec::new();
            put_field(&mut answer, SCHEMA.diagnostics, &[0x08, severity]);
            SCHEMA.refuse_errors(&answer)
        };
        assert!(with_severity(1).is_err());
        assert!(with_severity(2).is_ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_bytes_are_refused_or_shortened(bytes: Vec<u8>) {
            if let Ok(trimmed) = SCHEMA.trim(&bytes, &HashSet::new()) {
                prop_assert!(trimmed.len() <= bytes.len());
            }
        }
    }
}
