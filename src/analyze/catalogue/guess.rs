//! Judges a type that the catalogue lacks by the words in its name.

/// A name says what the thing is in its last word: a `bucket` holds data, a `bucket_policy` does not.
const STORES: &str = "archive backup bucket cache collection database datalake dataset datastore db disk filesystem \
    index keyspace keystore lake ledger logstore queue registry repository secret snapshot storage store stream table \
    topic vault volume warehouse";

/// Products that store data, and whatever runs one.
const ENGINES: &str = "cassandra clickhouse cockroach couchbase elasticsearch etcd influxdb kafka mariadb mongo \
    mongodb mssql mysql neo4j nfs opensearch postgres postgresql rabbitmq rdb rds redis sql sqlserver valkey";

/// Last words that say nothing without an earlier one.
const HOSTS: &str = "account cluster container domain instance namespace pool server service share";

/// Last words that mean a store only after one of some others.
const PAIRS: [(&str, &str); 4] =
    [("key", "crypto encryption kms master vault"), ("system", "db file"), ("group", "log"), ("claim", "volume")];

/// Words that make the rest of a name a pointer to a store, or another sense of the word.
const NOT_STORES: &str = "association attachment client endpoint integration link linked oauth output policy route \
    routing sink source trust webhook";

/// The word that suggests a data store.
pub(super) fn data_word(resource_type: &str) -> Option<&'static str> {
    let is_version = |word: &str| word.strip_prefix('v').is_some_and(|rest| rest.parse::<u8>().is_ok());
    let words: Vec<&str> = resource_type.split('_').filter(|word| !is_version(word)).collect();
    let (last, earlier) = words.split_last()?;
    let earlier_of = |list| earlier.iter().rev().find_map(|word| find(list, word));
    if earlier_of(NOT_STORES).is_some() {
        return None;
    }
    if find(HOSTS, last).is_some() {
        return earlier_of(STORES).or_else(|| earlier_of(ENGINES));
    }
    match PAIRS.iter().find(|(word, _)| word == last) {
        Some((_, after)) => earlier_of(after),
        None => find(STORES, last).or_else(|| find(ENGINES, last)),
    }
}

fn find(list: &'static str, word: &str) -> Option<&'static str> {
    list.split(' ').find(|known| *known == word)
}
