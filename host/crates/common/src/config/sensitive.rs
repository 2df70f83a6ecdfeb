//! Which names denote secrets, and which parts of a value are secrets.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use regex_lite::{Regex, RegexBuilder};

use super::{Configuration, is_key_character};
use crate::config::keys::SENSITIVE_KEYS;

/// All that Hadoop's default list matches, and the other usual names.
const BUILT_IN_PATTERNS: [&str; 5] = [
    r"(secret|passw(or)?d|passphrase|pwd|credentials?|token|authorization|signature|(^|[._-])(pass|auth|sig))$",
    r"(api|access|account|encryption|private|secret)[._-]?key([._-]?id)?$",
    r"oauth.*(secret|password|token)|\.sas\.",
    r"fs\.s3a.*(encryption\.(algorithm|context)|(encryption|secret|session)\.key|session\.token)",
    r"fs\.(azure\.account\.key|(azure|adl)\.oauth2|gs\.(encryption|proxy|auth))",
];
/// In an environment variable's name these count anywhere, as in `DB_PASSWORD_PROD`.
const SENSITIVE_WORDS: [&str; 5] = ["SECRET", "PASSWORD", "PASSWD", "PASS", "TOKEN"];

/// In a key's name these count anywhere, as in `db.password.prod`.
const SENSITIVE_KEY_WORDS: [&str; 4] = ["password", "passwd", "passphrase", "secret"];
/// The last words of keys that describe a secret and do not hold it, such as `password.length`.
const METADATA_WORDS: [&str; 12] = [
    "algorithm",
    "class",
    "column",
    "dir",
    "enabled",
    "field",
    "file",
    "length",
    "name",
    "path",
    "provider",
    "size",
];

/// Login patterns. The only capture group is the password, or a token used as the user name.
const LOGIN_PATTERNS: [&str; 8] = [
    // `scheme://user:password@host`. Digits before a slash are a port.
    r"://[^/:\s]*:(\d*[^\d/\s][^\s/]*|\d+|\d*[^\d/\s][^\s@,]*)@",
    // The same, with a space in the password.
    r"://[^/:\s]*:(\d*[^\d/@\s][^/@\n]* [^/@\n]*)@",
    r"(?:https?|rediss?)://([^/:@\s]+)@",
    r"jdbc:oracle:\w+:[^/@\s]+/(\S+)@",
    // Oracle's `user/password@host:port/service`. In a file name, `@2x.png` is not a host.
    r"(?:^|\s)[A-Za-z]\w*/([^/\s]+)@(?://)?(?:[A-Za-z][\w.-]*|[\d.]{7,})(?:[:/\s]|$)",
    // A login with no scheme, as in the data source names of MySQL's drivers.
    r"^[^:/\s]+:([^/\s]\S*)@[\w.-]+(?:[:/(]|$)",
    r"Bearer (\S+)",
    r"--(?:password|secret|token) +(\S+)",
];

/// The compiled patterns for the names of secrets.
pub(super) struct SensitiveNames(Vec<Regex>);

impl SensitiveNames {
    /// The site's patterns extend the built-in ones, since they cover only that site's keys.
    pub fn get(config: &Configuration) -> Result<Arc<Self>> {
        static CACHE: Mutex<BTreeMap<String, Arc<SensitiveNames>>> = Mutex::new(BTreeMap::new());
        let list = config.get_value(SENSITIVE_KEYS)?.unwrap_or_default();
        let mut cache = CACHE.lock();
        if let Some(names) = cache.get(&list) {
            return Ok(Arc::clone(names));
        }
        let site_patterns =
            list.split([',', '\n']).map(str::trim).filter(|pattern| !pattern.is_empty());
        let compile = |pattern| {
            let regex = RegexBuilder::new(pattern).case_insensitive(true).build();
            regex.with_context(|| format!("invalid pattern {pattern:?} in {SENSITIVE_KEYS}"))
        };
        let names =
            Self(site_patterns.chain(BUILT_IN_PATTERNS).map(compile).collect::<Result<_>>()?);
        Ok(Arc::clone(cache.entry(list).or_insert(names.into())))
    }

    pub fn matches_key(&self, key: &str) -> bool {
        let lowercase_key = key.to_ascii_lowercase();
        let mut words = lowercase_key.split(|character: char| !character.is_ascii_alphabetic());
        let is_metadata = METADATA_WORDS.iter().any(|word| lowercase_key.ends_with(word));
        let has_word =
            words.any(|word| SENSITIVE_KEY_WORDS.iter().any(|known| word.ends_with(known)));
        has_word && !is_metadata
            || key.ends_with("Pass")
            || self.0.iter().any(|pattern| pattern.is_match(key))
    }

    pub fn matches_variable(&self, name: &str) -> bool {
        let name = name.to_ascii_uppercase();
        let is_directory = ["PWD", "OLDPWD"].contains(&&*name);
        let has_word = name.split('_').any(|word| SENSITIVE_WORDS.contains(&word));
        !is_directory && (has_word || name.ends_with("_KEY") || self.matches_key(&name))
    }

    /// The secrets inside `value`, such as the password in a database's URL.
    pub fn find_embedded_secrets<'a>(&self, value: &'a str) -> Vec<&'a str> {
        let assignments = find_assignments(value).filter(|(name, _)| self.matches_key(name));
        assignments
            .flat_map(|(_, rest)| list_value_candidates(rest))
            .chain(find_logins(value))
            .collect()
    }
}

/// Each name in `url?a=1&b=2` or `{"a": 1, "b": 2}`, with the text after its sign.
fn find_assignments(value: &str) -> impl Iterator<Item = (&str, &str)> {
    value.match_indices(['=', ':']).filter_map(|(offset, _)| {
        let text = value[..offset].trim_end_matches([' ', '"', '\'']);
        let before = text.trim_end_matches(is_key_character);
        // In `$PWD:lib` and `${env.PWD:-.}`, the name is only read.
        let is_reference = before.ends_with('$') || before.ends_with("${");
        (!is_reference).then(|| (&text[before.len()..], value[offset + 1..].trim_start()))
    })
}

/// The possible values at the start of `text`, one for each set of delimiters.
fn list_value_candidates(text: &str) -> Vec<&str> {
    let (text, delimiters): (_, &[&str]) = match text.split_at_checked(1) {
        Some(("\"", rest)) => (rest, &["\""]),
        Some(("'", rest)) => (rest, &["'"]),
        Some(("{", rest)) => (rest, &["}"]),
        _ => (text, &["&\n", ";\n", ",\n", " \n", "&;, \n\"'})"]),
    };
    let text =
        ["Bearer ", "Basic "].iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
    delimiters
        .iter()
        .filter_map(|set| text.split(|character| set.contains(character)).next())
        .collect()
}

fn find_logins(value: &str) -> Vec<&str> {
    static PATTERNS: LazyLock<[Regex; LOGIN_PATTERNS.len()]> = LazyLock::new(|| {
        LOGIN_PATTERNS.map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    // Most jobs have no such value, and need not compile the patterns.
    if !["@", "Bearer ", "--"].iter().any(|marker| value.contains(marker)) {
        return Vec::new();
    }
    let logins = PATTERNS.iter().flat_map(|pattern| pattern.captures_iter(value));
    logins.filter_map(|login| Some(login.get(1)?.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_password_is_found_in_each_syntax() {
        let names = SensitiveNames::get(&Configuration::default()).unwrap();
        for (value, password) in [
            ("postgres://me:pw@db/sales", "pw"),
            ("postgres://me:p@w:1@db/a@b", "p@w:1"),
            ("s3a://id:a/b+c@bucket/in", "a/b+c"),
            ("redis://:1234@cache:6379", "1234"),
            ("https://ghp_1@example.com/a", "ghp_1"),
            ("jdbc:oracle:thin:scott/tiger@db:1521:x", "tiger"),
            ("scott/pw@db", "pw"),
            ("sqlplus scott/p@w@//10.0.0.1:1521/sales", "p@w"),
            ("postgres://me:p w 2@db/sales", "p w 2"),
            ("me:pw@tcp(db:3306)/sales", "pw"),
            ("jdbc:mysql://db/a?password=p;w&ssl=1", "p;w"),
            ("Server=db;Pwd={p;w};Database=a", "p;w"),
            ("host=db password='p w' port=1", "p w"),
            (r#"{"token": "pw", "a": 1}"#, "pw"),
            ("Authorization: Bearer pw", "pw"),
            ("me:pw@db:5432/sales", "pw"),
            ("redis://pw@cache", "pw"),
            ("https://example.com/a?X-Amz-Signature=pw", "pw"),
            ("mysql --password pw sales", "pw"),
        ] {
            assert!(names.find_embedded_secrets(value).contains(&password), "{value}");
        }
    }

    #[test]
    fn a_path_or_an_address_with_an_at_sign_has_no_password() {
        let names = SensitiveNames::get(&Configuration::default()).unwrap();
        for value in ["img/logo@2x.png", "/mail/me@host", "a/b/c@d", "http://db:80 or me@host"] {
            assert_eq!(names.find_embedded_secrets(value), [""; 0], "{value}");
        }
    }

    #[test]
    fn a_secret_word_counts_anywhere_in_a_key_unless_it_is_described() {
        let names = SensitiveNames::get(&Configuration::default()).unwrap();
        for key in ["db.password.prod", "db.password2", "dbPass", "client.secret.value"] {
            assert!(names.matches_key(key), "{key}");
        }
        for key in ["db.password.file", "password.minLength", "secretary", "bypass"] {
            assert!(!names.matches_key(key), "{key}");
        }
    }

    #[test]
    fn variables_have_their_own_usual_names() {
        let names = SensitiveNames::get(&Configuration::default()).unwrap();
        for name in ["PGPASSWORD", "DB_PASSWORD_PROD", "SECRET_KEY_BASE", "STRIPE_KEY", "MYSQL_PWD"]
        {
            assert!(names.matches_variable(name), "{name}");
        }
        for name in ["PWD", "HOME", "TOKENIZER", "DATABASE_URL"] {
            assert!(!names.matches_variable(name), "{name}");
        }
    }
}
