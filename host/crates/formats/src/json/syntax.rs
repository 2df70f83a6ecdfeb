//! Checks the syntax of values, and finds their ends.
//!
//! The grammar is RFC 8259's, with Python's `NaN`, `Infinity` and `-Infinity`. The encoding of a
//! string is checked only if it is read.

use super::masks::{Lookahead, MaskSource};
use super::string::skip_string;
use super::value::{Kind, MAX_DEPTH, SyntaxError, Value};
use super::window::{Window, get_byte, get_chunk};

impl Value {
    /// The items of an array, or the keys and the values of an object in turn.
    pub fn iter_children(self, text: &[u8]) -> impl Iterator<Item = Value> {
        let mut separator_index = self.start;
        std::iter::from_fn(move || {
            let index = skip_whitespace(text, separator_index + 1);
            if index + 1 >= self.end {
                return None;
            }
            let child = scan_value(text, index, MAX_DEPTH).expect("the parent is well-formed");
            separator_index = skip_whitespace(text, child.end);
            Some(child)
        })
    }

    /// The keys and the values of an object.
    pub fn iter_members(self, text: &[u8]) -> impl Iterator<Item = (Value, Value)> {
        let mut children = self.iter_children(text);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }
}

#[inline(always)]
pub(super) fn skip_whitespace(text: &[u8], mut index: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = text.get(index) {
        index += 1;
    }
    index
}

/// Skips `expected`, and any whitespace before it.
#[inline(always)]
pub(super) fn skip_byte(text: &[u8], index: usize, expected: u8) -> Result<usize, SyntaxError> {
    if get_byte(text, index) == expected {
        return Ok(index + 1);
    }
    let index = skip_whitespace(text, index);
    if get_byte(text, index) == expected {
        Ok(index + 1)
    } else {
        Err(SyntaxError::Unexpected(index))
    }
}

/// Scans the value after any whitespace at `start`, in which `max_depth` containers may be open.
#[inline(never)]
pub(super) fn scan_value(text: &[u8], start: usize, max_depth: u32) -> Result<Value, SyntaxError> {
    let start = skip_whitespace(text, start);
    let (kind, end) = match get_byte(text, start) {
        b'"' => skip_string(text, start + 1)?,
        b'-' | b'0'..=b'9' => (Kind::Number, skip_number(text, start)?),
        b'{' => (Kind::Object, skip_container(text, start, max_depth)?),
        b'[' => (Kind::Array, skip_container(text, start, max_depth)?),
        _ => skip_word(text, start)?,
    };
    Ok(Value { kind, start, end })
}

/// The kind and the length of a usual scalar. `None` only means that [`scan_value`] is needed.
#[inline(always)]
pub(super) fn measure_short_value(
    bytes: &Lookahead,
    masks: &impl MaskSource,
    offset: usize,
) -> Option<(Kind, usize)> {
    if bytes[0] == b'"' {
        let delimiters = masks.find_string_delimiters(offset, bytes);
        let end = (delimiters & (delimiters - 1)).trailing_zeros() as usize;
        return (*bytes.get(end)? == b'"').then_some((Kind::PlainString, end + 1));
    }
    if bytes[0] <= b'9' {
        return Some((
            Kind::Number,
            measure_short_number(bytes, masks.find_non_digits(offset, bytes))?,
        ));
    }
    measure_keyword(bytes.first_chunk()?)
}

#[inline(always)]
fn measure_keyword(bytes: &[u8; 8]) -> Option<(Kind, usize)> {
    let word = u64::from_le_bytes(*bytes);
    if word as u32 == u32::from_le_bytes(*b"null") {
        return Some((Kind::Null, 4));
    }
    // One branch for both, as a column of them is unpredictable.
    let is_false = word << 24 == u64::from_le_bytes(*b"\0\0\0false");
    (is_false | (word as u32 == u32::from_le_bytes(*b"true")))
        .then_some((Kind::Bool, 4 + usize::from(is_false)))
}

/// Skips a value that starts with a letter.
#[inline(always)]
fn skip_word(text: &[u8], start: usize) -> Result<(Kind, usize), SyntaxError> {
    if let Some((kind, len)) = get_chunk(text, start).and_then(measure_keyword) {
        return Ok((kind, start + len));
    }
    let (kind, literal): (_, &[u8]) = match get_byte(text, start) {
        b'n' => (Kind::Null, b"null"),
        b't' => (Kind::Bool, b"true"),
        b'f' => (Kind::Bool, b"false"),
        b'N' => (Kind::Number, b"NaN"),
        _ => (Kind::Number, b"Infinity"),
    };
    Ok((kind, skip_literal(text, start, literal)?))
}

#[inline(never)]
fn skip_literal(text: &[u8], start: usize, literal: &[u8]) -> Result<usize, SyntaxError> {
    let len = text[start..]
        .iter()
        .zip(literal)
        .take_while(|(actual, expected)| actual == expected)
        .count();
    if len == literal.len() { Ok(start + len) } else { Err(SyntaxError::Unexpected(start + len)) }
}

#[inline(always)]
fn skip_number(text: &[u8], start: usize) -> Result<usize, SyntaxError> {
    let measure = |bytes| measure_short_number(bytes, Window::new(bytes).find_non_digits().into());
    match get_chunk(text, start).and_then(measure) {
        Some(len) => Ok(start + len),
        None => skip_any_number(text, start),
    }
}

/// The length of a well-formed number that has no exponent and ends inside `bytes`.
#[inline(always)]
fn measure_short_number<const N: usize>(bytes: &[u8; N], non_digits: u64) -> Option<usize> {
    let sign_len = usize::from(bytes[0] == b'-');
    let non_digits = non_digits & !(sign_len as u64);
    let mut end = non_digits.trailing_zeros() as usize;
    let max_integer_len = if bytes[sign_len] == b'0' { 1 } else { bytes.len() };
    if end.wrapping_sub(sign_len + 1) >= max_integer_len {
        return None;
    }
    if *bytes.get(end)? == b'.' {
        let point_index = end;
        end = (non_digits & (non_digits - 1)).trailing_zeros() as usize;
        if end == point_index + 1 {
            return None;
        }
    }
    (bytes.get(end)? | 0x20 != b'e').then_some(end)
}

#[inline(never)]
fn skip_any_number(text: &[u8], start: usize) -> Result<usize, SyntaxError> {
    let skip_digits = |start: usize| {
        let end = Window::skip_until(text, start, Window::find_non_digits);
        if end > start { Ok(end) } else { Err(SyntaxError::Unexpected(start)) }
    };
    let mut index = start + usize::from(text[start] == b'-');
    index = match get_byte(text, index) {
        b'I' => return skip_literal(text, index, b"Infinity"),
        b'0' => index + 1,
        _ => skip_digits(index)?,
    };
    if get_byte(text, index) == b'.' {
        index = skip_digits(index + 1)?;
    }
    if matches!(get_byte(text, index), b'e' | b'E') {
        index =
            skip_digits(index + 1 + usize::from(matches!(get_byte(text, index + 1), b'+' | b'-')))?;
    }
    Ok(index)
}

/// Skips the array or the object that starts at `index`, without recursion.
#[inline(never)]
fn skip_container(text: &[u8], mut index: usize, max_depth: u32) -> Result<usize, SyntaxError> {
    // One bit for each open container, the innermost lowest, which is set for an object.
    let (mut object_bits, mut depth) = (0u128, 0);
    loop {
        index = skip_whitespace(text, index);
        index = match get_byte(text, index) {
            b'"' => skip_string(text, index + 1)?.1,
            b'-' | b'0'..=b'9' => skip_number(text, index)?,
            b'{' | b'[' if depth == max_depth => return Err(SyntaxError::TooDeep),
            bracket @ (b'{' | b'[') => {
                let is_object = bracket == b'{';
                (object_bits, depth) = (object_bits << 1 | u128::from(is_object), depth + 1);
                index = skip_whitespace(text, index + 1);
                if get_byte(text, index) != if is_object { b'}' } else { b']' } {
                    index = if is_object { skip_key(text, index)? } else { index };
                    continue;
                }
                index
            }
            _ => skip_word(text, index)?.1,
        };
        loop {
            let is_object = object_bits & 1 == 1;
            match get_byte(text, index) {
                b',' => {
                    index = if is_object { skip_key(text, index + 1)? } else { index + 1 };
                    break;
                }
                byte if byte == if is_object { b'}' } else { b']' } => {
                    (object_bits, depth) = (object_bits >> 1, depth - 1);
                    if depth == 0 {
                        return Ok(index + 1);
                    }
                }
                b' ' | b'\t' | b'\r' | b'\n' => {}
                _ => return Err(SyntaxError::Unexpected(index)),
            }
            index += 1;
        }
    }
}

/// Skips a key and its colon.
#[inline(always)]
fn skip_key(text: &[u8], index: usize) -> Result<usize, SyntaxError> {
    let (_, end) = skip_string(text, skip_byte(text, index, b'"')?)?;
    skip_byte(text, end, b':')
}
