//! Masking of registered secrets in messages and reports.
//!
//! A secret such as `input` or `1000` also occurs in mrhost's own words and numbers. Masking it
//! there would corrupt the message and reveal the secret, so the rule depends on who wrote the
//! text.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use parking_lot::RwLock;

/// The replacement for a secret, as in Hadoop.
pub const REDACTED: &str = "<redacted>";
/// A shorter secret is masked only as a whole word, since it is part of many others.
const MIN_SUBSTRING_LEN: usize = 4;
/// Longer words and phrases do not occur in a message by chance.
const MAX_AMBIGUOUS_LEN: usize = 20;

static SECRETS: RwLock<Secrets> = RwLock::new(Secrets(BTreeSet::new()));

/// Masks `secret` from now on.
pub fn register(secret: &str) {
    SECRETS.write().insert(secret);
}

/// Every registered secret, for another process to register.
pub fn list_secrets() -> Vec<String> {
    SECRETS.read().0.iter().cloned().collect()
}

/// Masks text that mrhost did not write, such as a library's error or a record's key.
pub fn mask_external_text(text: impl Display) -> String {
    let text = text.to_string();
    SECRETS.read().mask(&text, |_, _| true)
}

/// Masks a setting's value. One that shares a few characters with a secret stays, as `1` does.
pub fn mask_setting(value: &str) -> String {
    SECRETS.read().mask(value, |secret, _| secret.len() >= MIN_SUBSTRING_LEN)
}

/// Masks a message of mrhost's, in which paths and values are quoted and external text is masked.
pub fn mask_message(text: impl Display) -> String {
    let text = text.to_string();
    SECRETS.read().mask_message(&text)
}

/// Masks the name of a library's counter or counter group, which is usually a constant.
pub fn mask_counter_name(name: &str) -> String {
    SECRETS.read().mask(name, |secret, _| secret == name || !is_ambiguous(secret))
}

/// The greatest length up to `len` that splits no secret in `bytes`, since a part is not masked.
pub fn truncate_outside_secrets(bytes: &[u8], len: usize) -> usize {
    SECRETS.read().truncate_outside(bytes, len)
}

#[derive(Default)]
struct Secrets(BTreeSet<String>);

impl Secrets {
    fn insert(&mut self, secret: &str) {
        let secret = secret.trim();
        // A flag such as `use.token=true` is no secret, and neither is a placeholder such as `-`.
        let is_flag = secret.to_ascii_lowercase().parse::<bool>().is_ok();
        let is_placeholder =
            secret.len() < MIN_SUBSTRING_LEN && !secret.contains(char::is_alphanumeric);
        if !is_flag && !is_placeholder {
            self.0
                .extend([secret.to_owned(), secret.escape_debug().to_string().replace("\\'", "'")]);
        }
    }

    fn truncate_outside(&self, bytes: &[u8], len: usize) -> usize {
        let find_start = |secret: &String| {
            let mut starts = (len + 1).saturating_sub(secret.len())..len;
            starts.find(|&start| bytes[start..].starts_with(secret.as_bytes()))
        };
        self.0.iter().filter_map(find_start).min().unwrap_or(len)
    }

    fn mask_message(&self, text: &str) -> String {
        self.mask(text, |secret, offset| !is_ambiguous(secret) || is_quoted(text, offset))
    }

    /// Replaces each occurrence that `filter` accepts, given its secret and its offset.
    fn mask(&self, text: &str, filter: impl Fn(&str, usize) -> bool) -> String {
        let mut ranges = Vec::new();
        for secret in &self.0 {
            ranges
                .extend(find_occurrences(text, secret).filter(|range| filter(secret, range.start)));
        }
        // Text may be masked twice, and the marker must survive a secret such as `acted`.
        let markers = text.match_indices(REDACTED);
        ranges.extend(markers.map(|(start, _)| start..start + REDACTED.len()));
        ranges.sort_by_key(|range| range.start);

        let (mut masked, mut end) = (String::with_capacity(text.len()), 0);
        for range in ranges {
            if range.start >= end {
                masked.extend([&text[end..range.start], REDACTED]);
            }
            end = end.max(range.end);
        }
        masked + &text[end..]
    }
}

/// Whether `secret` could be one of a message's own words or numbers.
fn is_ambiguous(secret: &str) -> bool {
    let is_words = secret.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
    let is_number = secret.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
    secret.len() < MIN_SUBSTRING_LEN || secret.len() <= MAX_AMBIGUOUS_LEN && (is_words || is_number)
}

/// Whether `offset` is inside backticks or double quotes on its line.
fn is_quoted(text: &str, offset: usize) -> bool {
    let mut characters = text[..offset].rsplit('\n').next().unwrap_or_default().chars();
    let mut open_quote = None;
    while let Some(character) = characters.next() {
        match (open_quote, character) {
            (None, '`' | '"') => open_quote = Some(character),
            (Some('"'), '\\') => _ = characters.next(),
            (Some(quote), _) if quote == character => open_quote = None,
            _ => {}
        }
    }
    open_quote.is_some()
}

fn find_occurrences<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = Range<usize>> {
    let occurrences = text.char_indices().filter_map(move |(start, _)| {
        let rest = &text[start..];
        let after = rest
            .strip_prefix(secret)
            .map(str::as_bytes)
            .or_else(|| secret.bytes().try_fold(rest.as_bytes(), strip_encoded_byte))?;
        Some(start..text.ceil_char_boundary(text.len() - after.len()))
    });
    occurrences.filter(move |range| {
        secret.len() >= MIN_SUBSTRING_LEN
            || !text[..range.start].ends_with(|c: char| c.is_ascii_alphanumeric())
                && !text[range.end..].starts_with(|c: char| c.is_ascii_alphanumeric())
    })
}

/// Strips `byte` in any of its forms, since encoders differ in which bytes they escape.
fn strip_encoded_byte(text: &[u8], byte: u8) -> Option<&[u8]> {
    let decode = |digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    match text {
        [b'%', _, _, rest @ ..] if decode(&text[1..3]) == Some(byte) => Some(rest),
        [b'\\', escaped, rest @ ..] if *escaped == byte && byte.is_ascii_punctuation() => {
            Some(rest)
        }
        [b'+', rest @ ..] if byte == b' ' => Some(rest),
        [first, rest @ ..] if *first == byte => Some(rest),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_secrets(values: &[&str]) -> Secrets {
        let mut secrets = Secrets::default();
        values.iter().for_each(|value| secrets.insert(value));
        secrets
    }

    fn mask_all(values: &[&str], text: &str) -> String {
        create_secrets(values).mask(text, |_, _| true)
    }

    #[test]
    fn truncation_keeps_a_secret_whole_or_drops_it() {
        let secrets = create_secrets(&["hunter2"]);
        let lens = [2, 3, 8, 9].map(|len| secrets.truncate_outside(b"a hunter2 b", len));
        assert_eq!(lens, [2, 2, 2, 9]);
    }

    #[test]
    fn a_secret_is_masked_in_each_encoding() {
        for text in ["p@s/s \"é'", "p%40s%2Fs%20%22%C3%A9%27", "p@s%2fs+%22é'", r#"p@s\/s \"é\'"#]
        {
            assert_eq!(mask_all(&["p@s/s \"é'"], &format!("<{text}>")), "<<redacted>>", "{text}");
        }
        assert_eq!(mask_all(&["a\tb%25"], "a\\tb%25 a\tb%25"), "<redacted> <redacted>");
    }

    #[test]
    fn overlapping_secrets_leave_no_remainder_and_the_marker_survives() {
        assert_eq!(mask_all(&["abcd", "cdef"], "abcdef!"), "<redacted>!");
        assert_eq!(mask_all(&["acted"], "<redacted> acted"), "<redacted> <redacted>");
    }

    #[test]
    fn a_short_secret_is_masked_as_a_whole_word() {
        assert_eq!(mask_all(&["pin", "-", "TRUE"], "spin pin - TRUE"), "spin <redacted> - TRUE");
    }

    #[test]
    fn a_message_keeps_its_own_words_and_numbers() {
        let secrets = create_secrets(&["input", "1000", "s3cr3t"]);
        assert_eq!(
            secrets.mask_message("input `a/input`, input records=1000, k=\"\\\"1000\" s3cr3t"),
            "input `a/<redacted>`, input records=1000, k=\"\\\"<redacted>\" <redacted>"
        );
    }
}
