//! Keeping secrets out of messages and reports.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use percent_encoding::percent_decode_str;

use super::sensitive::SensitiveNames;
use super::variables::{self, Reference};
use super::{Configuration, deprecated_keys, list_known_keys, sources};
use crate::redaction::{self, REDACTED};

/// The placeholder in reports for a value from an XML file, which the user may not have seen.
const FILE_VALUE_PLACEHOLDER: &str = "<from a file>";

/// The secrets of a configuration.
#[derive(Default)]
struct Secrets<'a> {
    /// The keys whose values are secrets, contain one, or are parts of one.
    keys: BTreeSet<&'a str>,
    values: Vec<String>,
}

impl Configuration {
    fn find_secrets(&self) -> Result<Secrets<'_>> {
        let (names, untracked) = (SensitiveNames::get(self)?, self.clone_untracked());
        let mut secrets = Secrets::default();
        for (key, raw_value) in &self.properties {
            let (expanded, references) = variables::trace(raw_value, &untracked);
            let is_sensitive_key = names.matches_key(key);
            let mut values = Vec::new();
            for reference in &references {
                let is_secret = match reference.get_variable_name() {
                    Some(name) => is_sensitive_key || names.matches_variable(name),
                    None => is_sensitive_key && self.find_key(reference).is_some(),
                };
                values.extend(is_secret.then_some(reference.value.as_str()));
                // Covers a password that precedes a reference cycle, which prevents the full
                // expansion.
                values.extend(names.find_embedded_secrets(&reference.value));
            }
            let embedded = names.find_embedded_secrets(&expanded);
            if is_sensitive_key || !embedded.is_empty() {
                values.extend(embedded.into_iter().chain([expanded.as_str()]));
                secrets
                    .keys
                    .extend(references.iter().filter_map(|reference| self.find_key(reference)));
            }
            if !values.is_empty() {
                secrets.keys.insert(key);
                secrets.values.extend(values.into_iter().map(str::to_owned));
            }
        }
        Ok(secrets)
    }

    fn find_key(&self, reference: &Reference) -> Option<&str> {
        let entry = self.properties.get_key_value(deprecated_keys::resolve_name(&reference.name));
        entry.map(|(key, _)| key.as_str())
    }

    /// The keys whose values are secrets, hold one, or are parts of one.
    pub fn find_secret_keys(&self) -> Result<BTreeSet<&str>> {
        Ok(self.find_secrets()?.keys)
    }

    /// Those of `keys` that have a value, and the keys that these values refer to.
    pub fn find_referenced_keys<'a>(
        &'a self,
        keys: impl Iterator<Item = &'a str>,
    ) -> BTreeSet<&'a str> {
        let (untracked, mut referenced_keys) = (self.clone_untracked(), BTreeSet::new());
        for (key, value) in keys.filter_map(|key| self.properties.get_key_value(key)) {
            let (_, references) = variables::trace(value, &untracked);
            referenced_keys
                .extend(references.iter().filter_map(|reference| self.find_key(reference)));
            referenced_keys.insert(key.as_str());
        }
        referenced_keys
    }

    /// Registers the configuration's secrets, so that all later messages mask them.
    pub fn register_secrets(&self) -> Result<()> {
        self.find_secrets()?.values.iter().for_each(|secret| register_with_decodings(secret));
        Ok(())
    }

    /// Registers the secrets inside `text`, such as the password of a URL in a tool's arguments.
    pub fn register_embedded_secrets(&self, text: &str) -> Result<()> {
        SensitiveNames::get(self)?
            .find_embedded_secrets(text)
            .into_iter()
            .for_each(register_with_decodings);
        Ok(())
    }

    /// Returns `value`, or [`REDACTED`] if it is or contains a secret, registered or not.
    pub(super) fn redact_value<'a>(&self, key: &str, value: &'a str) -> &'a str {
        let is_public = SensitiveNames::get(self).is_ok_and(|names| {
            !names.matches_key(key) && names.find_embedded_secrets(value).is_empty()
        });
        if is_public { value } else { REDACTED }
    }

    /// Every key, with its unexpanded value or a placeholder if the value may be secret.
    ///
    /// No pattern matches all secrets, and secrets are usually stored in files. So values from
    /// files are included only for the keys that mrhost reads.
    pub fn redact_settings(&self) -> BTreeMap<String, String> {
        let secrets = self.find_secret_keys();
        let redact = |key: &str, value: &str| {
            if !secrets.as_ref().is_ok_and(|secrets| !secrets.contains(key)) {
                REDACTED.into()
            } else if self.file_keys.contains(key) && !list_known_keys().any(|known| known == key) {
                FILE_VALUE_PLACEHOLDER.into()
            } else if sources::DEFAULTS.contains(&(key, value)) {
                value.into()
            } else {
                redaction::mask_setting(value)
            }
        };
        self.properties.iter().map(|(key, value)| (key.clone(), redact(key, value))).collect()
    }
}

/// Also registers the percent-decoded forms, which a library that parses a URL would print.
fn register_with_decodings(secret: &str) {
    for form in [secret, &secret.replace('+', " ")] {
        redaction::register(&percent_decode_str(form).decode_utf8_lossy());
    }
    redaction::register(secret);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Key;
    use crate::config::keys::SENSITIVE_KEYS;

    #[test]
    fn the_usual_names_of_secrets_are_sensitive() {
        let config = Configuration::default();
        for key in [
            "db.password",
            "my.secret",
            "DB_PASSWORD",
            "a.oauth2.refresh.token",
            "fs.s3a.secret.key",
            "fs.s3a.bucket.logs.session.token",
            "fs.azure.account.key.mine.example",
            "fs.gs.auth.client.id",
            "server.ssl.keystore.pass",
            "fs.s3a.server-side-encryption.key",
            "fs.s3n.awsSecretAccessKey",
            "fs.cosn.userinfo.secretKey",
            "fs.azure.sas.fixed.token",
            "hadoop.zk.auth",
            "api.key",
            "db.passwd",
        ] {
            assert_eq!(config.redact_value(key, "1"), REDACTED, "{key}");
        }
        for key in ["password.length", "fs.s3a.endpoint", "join.key", "bypass"]
            .into_iter()
            .chain(list_known_keys())
        {
            assert_eq!(config.redact_value(key, "1"), "1", "{key}");
        }
    }

    #[test]
    fn a_value_may_hold_a_secret_whatever_its_key() {
        let config = Configuration::default();
        for value in [
            "LANG=C,AWS_SECRET_ACCESS_KEY=x",
            "jdbc:mysql://db/sales?user=me&password=x",
            "-Xmx1g -Djavax.net.ssl.trustStorePassword=x",
            r#"{"token": "x"}"#,
            "postgres://me:x@db/sales",
        ] {
            assert_eq!(config.redact_value("k", value), REDACTED, "{value}");
        }
        for value in ["hdfs://nn:8020/a@b", "abfs://data@account/in", "day=1/password", "$PWD:b"] {
            assert_eq!(config.redact_value("k", value), value);
        }
    }

    #[test]
    fn a_secret_is_traced_through_nested_references_and_variables() {
        let mut config = Configuration::default();
        for (key, value) in [
            ("db.password", "${vault.${stage}}!"),
            ("vault.prod", "nested"),
            ("stage", "prod"),
            ("url", "postgres://${login}@db"),
            ("login", "me:assembled"),
            ("header", "a ${env.MRHOST_UNSET_TOKEN:-default}"),
            ("directory", "${env.PWD:-.}/${env.PATH}"),
        ] {
            config.set(key, value);
        }
        let Secrets { keys, values } = config.find_secrets().unwrap();
        let expected = ["db.password", "header", "login", "stage", "url", "vault.prod"];
        assert_eq!(Vec::from_iter(keys), expected);
        for value in ["nested", "assembled", "default"] {
            assert!(values.contains(&value.into()), "{value}");
        }
    }

    #[test]
    fn a_list_adds_to_the_usual_names() {
        let mut config = Configuration::default();
        config.set(SENSITIVE_KEYS.name(), "\n  ^pin$\n  join.key, code$");
        config.set("pin", "12x");
        let error = config.get_value(Key::<u32>::new("pin")).unwrap_err().to_string();
        assert!(error.contains("pin") && !error.contains("12x"), "{error}");
        assert_eq!(config.redact_value("a.code", "1"), REDACTED);
        assert_eq!(config.redact_value("db.password", "1"), REDACTED);

        config.set(SENSITIVE_KEYS.name(), "(");
        assert!(config.register_secrets().is_err());
    }
}
