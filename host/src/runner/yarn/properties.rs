//! The configuration that Hadoop gets, on top of its own defaults and site files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{
    JOB_NAME, MARK_SUCCESS, MERGE_FACTOR, REDACTED_KEYS, REDUCER_COUNT, RUNNER,
};
use mrhost_common::redaction;

/// These apply unless the user or the site sets the key.
const DEFAULTS: [(&str, &str); 3] = [
    // The client may be on Windows.
    ("mapreduce.app-submission.cross-platform", "true"),
    // Hadoop's default limit allows only about 100,000 splits.
    ("mapreduce.job.split.metainfo.maxsize", "-1"),
    // Chunks are few and cheap to compare, so extra merge passes would gain nothing.
    (MERGE_FACTOR.name(), "100"),
];

/// mrhost's commit protocol relies on these values.
const OVERRIDES: [(&str, &str); 5] = [
    ("mapreduce.fileoutputcommitter.algorithm.version", "1"),
    ("mapreduce.fileoutputcommitter.cleanup.skipped", "false"),
    (MARK_SUCCESS.name(), "false"),
    // With any failure allowed, a job could succeed without some of its records.
    ("mapreduce.map.failures.maxpercent", "0"),
    ("mapreduce.reduce.failures.maxpercent", "0"),
];

/// The prefixes of the keys that Hadoop itself may need.
const HADOOP_KEY_PREFIXES: [&str; 10] =
    ["dfs.", "fs.", "hadoop.", "io.", "ipc.", "mapred.", "mapreduce.", "net.", "ssl.", "yarn."];

pub(super) fn build_hadoop_properties(
    config: &Configuration,
    site_files: &[PathBuf],
    job_name: &str,
    reducer_count: u32,
) -> Result<BTreeMap<String, String>> {
    let to_owned_pair = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
    let mut properties = BTreeMap::from_iter(DEFAULTS.map(to_owned_pair));
    let (built_in, site) = (Configuration::load(&[])?, Configuration::load(site_files)?);
    let mut secret_keys = config.find_secret_keys()?;
    // For example, a value that is referenced only by a secret in an input's settings.
    let has_secret = |value: &str| redaction::mask_setting(value) != value;
    secret_keys
        .extend(config.keys().filter(|key| config.get_unexpanded(key).is_some_and(has_secret)));
    let withheld_keys = find_withheld_keys(config, &secret_keys);
    for key in config.keys().filter(|key| !withheld_keys.contains(key)) {
        // Hadoop expands values itself, some of them only on the nodes.
        let Some(value) = config.get_unexpanded(key) else { continue };
        // `hadoop` may load further site files, which mrhost's defaults must not override.
        let is_default =
            [&built_in, &site].iter().all(|base| base.get_unexpanded(key) == Some(value));
        // A value that XML cannot hold, such as a `\x01` separator, reaches the tasks in the job
        // descriptor.
        if !is_default && is_xml_text(key) && is_xml_text(value) {
            properties.insert(key.into(), value.into());
        }
    }
    let redacted_keys = config.get_unexpanded(REDACTED_KEYS).into_iter().chain(secret_keys);
    let redacted_keys = Vec::from_iter(redacted_keys.filter(|key| is_xml_text(key)));
    properties.insert(REDACTED_KEYS.to_string(), redacted_keys.join(","));
    properties.extend(OVERRIDES.map(to_owned_pair));
    let name = job_name.replace(|c| !is_xml_char(c), " ");
    let reducer_count = reducer_count.to_string();
    let job_properties =
        [(RUNNER.name(), "yarn"), (JOB_NAME.name(), &name), (REDUCER_COUNT.name(), &reducer_count)];
    properties.extend(job_properties.map(to_owned_pair));
    Ok(properties)
}

/// Returns the secret keys that Hadoop does not need. Other users can read a job's properties, and
/// the tasks get these secrets from the job descriptor.
fn find_withheld_keys<'a>(
    config: &'a Configuration,
    secret_keys: &BTreeSet<&'a str>,
) -> BTreeSet<&'a str> {
    let is_hadoop_key =
        |key: &&str| HADOOP_KEY_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
    // Hadoop gets the job's name expanded and masked.
    let keys = config.keys().filter(is_hadoop_key).filter(|key| *key != JOB_NAME.name());
    secret_keys - &config.find_referenced_keys(keys)
}

fn is_xml_text(text: &str) -> bool {
    text.chars().all(is_xml_char)
}

fn is_xml_char(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hadoop_gets_only_the_secrets_that_it_needs_and_is_told_to_hide_them() {
        let mut config = Configuration::default();
        for (key, value) in [
            ("db.password", "a"),
            ("fs.s3a.secret.key", "${vault}"),
            ("vault", "b"),
            (JOB_NAME.name(), "${db.password}"),
            (REDACTED_KEYS.name(), "pin"),
        ] {
            config.set(key, value);
        }
        let properties = build_hadoop_properties(&config, &[], "job", 1).unwrap();
        let is_sent =
            ["db.password", "fs.s3a.secret.key", "vault"].map(|key| properties.contains_key(key));
        assert_eq!(is_sent, [false, true, true]);
        assert_eq!(properties[REDACTED_KEYS.name()], "pin,db.password,fs.s3a.secret.key,vault");
    }
}
