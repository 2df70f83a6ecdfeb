//! Skips and decodes strings.

use std::borrow::Cow;

use mrhost_abi::batch::append_word;
use mrhost_abi::data::Encoder;

use super::value::{Kind, SyntaxError, Value};
use super::window::{WINDOW_LEN, Window, get_byte, get_chunk};

/// Negative for a byte that is not a hexadecimal digit.
static HEX_VALUES: [i8; 256] = {
    let (mut values, mut byte) = ([-1; 256], 0);
    while byte < values.len() {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            values[byte] = digit as i8;
        }
        byte += 1;
    }
    values
};

const INVALID_UTF8: &str = "it is not valid UTF-8";
const LONE_SURROGATE: &str = "it has a lone surrogate, which is not a character";

/// Skips the rest of a string whose content starts at `start`.
#[inline(always)]
pub(super) fn skip_string(text: &[u8], start: usize) -> Result<(Kind, usize), SyntaxError> {
    if let Some(bytes) = get_chunk(text, start) {
        let len = Window::new(bytes).find_string_delimiters().trailing_zeros() as usize;
        if bytes.get(len) == Some(&b'"') {
            return Ok((Kind::PlainString, start + len + 1));
        }
    }
    skip_any_string(text, start)
}

#[inline(never)]
fn skip_any_string(text: &[u8], mut index: usize) -> Result<(Kind, usize), SyntaxError> {
    let mut kind = Kind::PlainString;
    loop {
        index = Window::skip_until(text, index, Window::find_string_delimiters);
        while get_byte(text, index) == b'\\' {
            kind = Kind::EscapedString;
            index += match get_byte(text, index + 1) {
                b'u' if parse_code_unit(text, index).is_some() => 6,
                b'u' => {
                    let digits =
                        text[index + 2..].iter().take_while(|byte| byte.is_ascii_hexdigit());
                    return Err(SyntaxError::Unexpected(index + 2 + digits.count()));
                }
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => 2,
                _ => return Err(SyntaxError::Unexpected(index + 1)),
            };
        }
        match get_byte(text, index) {
            b'"' => return Ok((kind, index + 1)),
            ..b' ' => return Err(SyntaxError::Unexpected(index)),
            _ => {}
        }
    }
}

/// Parses a `\uXXXX` at `index`.
#[inline(always)]
fn parse_code_unit(text: &[u8], index: usize) -> Option<u32> {
    let &[b'\\', b'u', first, second, third, fourth] = get_chunk(text, index)? else { return None };
    let parse = |digit: u8| i32::from(HEX_VALUES[usize::from(digit)]);
    (parse(first) << 12 | parse(second) << 8 | parse(third) << 4 | parse(fourth)).try_into().ok()
}

/// Appends the bytes of `text` from `start` to `end`, unless they are not valid UTF-8.
#[inline(always)]
pub(super) fn append_utf8(text: &[u8], start: usize, end: usize, out: &mut Vec<u8>) -> Option<()> {
    let len = end - start;
    match get_chunk(text, start) {
        Some(bytes) if len < WINDOW_LEN && is_common_utf8(Window::new(bytes), len) => {
            // A copy of a fixed length is not a call.
            let new_len = out.len() + len;
            out.extend_from_slice(bytes);
            out.truncate(new_len);
        }
        _ => out.extend_from_slice(simdutf8::basic::from_utf8(&text[start..end]).ok()?.as_bytes()),
    }
    Some(())
}

/// Whether the first `len` bytes are characters whose first byte alone constrains the others. That
/// covers most of the Basic Multilingual Plane.
#[inline(always)]
fn is_common_utf8(window: Window, len: usize) -> bool {
    let len_mask = (1 << len) - 1;
    let non_ascii = window.find_non_ascii() & len_mask;
    if non_ascii == 0 {
        return true;
    }
    let find = |range| u64::from(window.find_in_range(range) & len_mask);
    let (continuations, three_byte_leads) =
        (find(0x80..=0xBF), find(0xE1..=0xEC) | find(0xEE..=0xEF));
    let leads = find(0xC2..=0xDF) | three_byte_leads;
    (continuations == leads << 1 | three_byte_leads << 2)
        & (continuations | leads == u64::from(non_ascii))
}

/// Appends the encoding of `value` as a `text`: a string's content, or any other value's JSON.
pub(super) fn encode_text(
    text: &[u8],
    value: Value,
    is_last: bool,
    out: &mut Vec<u8>,
) -> Result<(), &'static str> {
    let (start, quote_len) = (out.len(), usize::from(value.is_string()));
    let has_control_character = match value.kind {
        Kind::EscapedString => unescape(text, value, out)?,
        _ => append_utf8(text, value.start + quote_len, value.end - quote_len, out)
            .map(|()| false)
            .ok_or(INVALID_UTF8)?,
    };
    // Without control characters, a text's encoding is its bytes and then that of an empty text.
    let unencoded = if has_control_character { out.split_off(start) } else { Vec::new() };
    out.put_text(&unencoded, is_last);
    Ok(())
}

/// A string's content, or any other value's JSON. Only a string with escapes is checked.
#[inline]
pub(super) fn get_content(text: &[u8], value: Value) -> Result<Cow<'_, [u8]>, &'static str> {
    Ok(match value.kind {
        Kind::PlainString => text[value.start + 1..value.end - 1].into(),
        Kind::EscapedString => {
            let mut content = Vec::with_capacity(value.end - value.start + WINDOW_LEN);
            unescape(text, value, &mut content)?;
            content.into()
        }
        _ => value.get_json(text).into(),
    })
}

/// Appends the content of `string`. Returns whether it has a control character as `\u00XX`.
fn unescape(text: &[u8], string: Value, out: &mut Vec<u8>) -> Result<bool, &'static str> {
    let (mut index, mut has_control_character) = (string.start + 1, false);
    while index + 1 < string.end {
        if let Some(mut code) = parse_code_unit(text, index) {
            index += 6;
            if let 0xD800..0xDC00 = code
                && let Some(low @ 0xDC00..0xE000) = parse_code_unit(text, index)
            {
                (code, index) = (0x10000 + ((code - 0xD800) << 10 | (low - 0xDC00)), index + 6);
            }
            has_control_character |= code < 0x20;
            let mut bytes = [0; 4];
            let len = char::from_u32(code).ok_or(LONE_SURROGATE)?.encode_utf8(&mut bytes).len();
            append_word(out, u32::from_le_bytes(bytes).into(), len);
        } else if text[index] == b'\\' {
            out.push(match text[index + 1] {
                b'b' => 0x08,
                b'f' => 0x0C,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                byte => byte,
            });
            index += 2;
        } else {
            let start = index;
            index = Window::skip_until(text, start, Window::find_string_delimiters);
            append_utf8(text, start, index, out).ok_or(INVALID_UTF8)?;
        }
    }
    Ok(has_control_character)
}
