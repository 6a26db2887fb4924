//! Judges a type that the catalogue lacks by the words in its name.

/// The word that suggests a data store.
pub(super) fn data_word(resource_type: &str) -> Option<&'static str> {
    let last = resource_type.rsplit('_').next()?;
    ["database", "bucket", "volume", "disk"].into_iter().find(|word| *word == last)
}
