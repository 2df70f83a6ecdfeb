//! Parses configured separators and delimiters, which may contain backslash escapes.

use anyhow::{Result, ensure};
use mrhost_common::config::{Configuration, Key};

/// The bytes of the separator under `key`, if that is set.
pub(super) fn get_separator(config: &Configuration, key: Key<String>) -> Result<Option<Vec<u8>>> {
    let Some(value) = config.get_value(key)? else { return Ok(None) };
    let quoted = value.strip_prefix(['‘', '“']).and_then(|rest| rest.strip_suffix(['’', '”']));
    ensure!(
        quoted.is_none_or(str::is_empty),
        "invalid value {value:?} for {key}: the shell does not remove typographic quotes; use '"
    );
    Ok(Some(unescape(&value)))
}

/// A backslash that starts no escape is literal, so `\` and `\|` are valid separators.
fn unescape(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((literal, escape)) = text.split_once('\\') {
        let (value, len) = parse_escape(escape).unwrap_or((b"\\".into(), 0));
        bytes.extend([literal.as_bytes(), &value].concat());
        text = &escape[len..];
    }
    bytes.extend(text.as_bytes());
    bytes
}

/// The bytes of the escape that follows a backslash, and its length.
fn parse_escape(escape: &str) -> Option<(Vec<u8>, usize)> {
    let parse_hex = |digit_count: usize| {
        let digits = escape.get(1..=digit_count)?;
        digits.chars().try_fold(0, |number, digit| Some(16 * number + digit.to_digit(16)?))
    };
    Some(match escape.bytes().next()? {
        b't' => (b"\t".into(), 1),
        b'n' => (b"\n".into(), 1),
        b'r' => (b"\r".into(), 1),
        b'\\' => (b"\\".into(), 1),
        b'x' => [2, 1].into_iter().find_map(|len| Some((vec![parse_hex(len)? as u8], 1 + len)))?,
        b'u' => (char::from_u32(parse_hex(4)?)?.to_string().into(), 5),
        _ => {
            let len =
                escape.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            (vec![u8::from_str_radix(&escape[..len], 8).ok()?], len)
        }
    })
}

#[cfg(test)]
mod tests {
    use mrhost_common::config::keys;

    use super::*;

    #[test]
    fn a_separator_in_typographic_quotes_is_rejected() {
        let (key, mut config) = (keys::OUTPUT_SEPARATOR, Configuration::default());
        config.set(key, "‘,’");
        assert!(get_separator(&config, key).unwrap_err().to_string().contains("typographic"));
        config.set(key, "“");
        assert_eq!(get_separator(&config, key).unwrap().unwrap(), "“".as_bytes());
    }

    #[test]
    fn octal_hex_and_unicode_escapes_are_decoded() {
        for escape in [r"\001", r"\1", r"\x01", r"\x1", r"\u0001", "\x01"] {
            assert_eq!(unescape(escape), b"\x01", "{escape}");
        }
        assert_eq!(unescape(r"<\r\n\t\0\u3001\376>"), b"<\r\n\t\0\xe3\x80\x81\xfe>");
    }

    #[test]
    fn any_other_backslash_is_literal() {
        for text in [r"\", r"\|", r"a\N", r"\x+1", r"\ud800", r"\400", r"\u北京"] {
            assert_eq!(unescape(text), text.as_bytes());
        }
        assert_eq!(unescape(r"\\t"), br"\t");
    }
}
