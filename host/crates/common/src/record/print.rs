//! Keys and values as text, in the format of Hadoop's `toString`.

use std::io::Write;

use anyhow::Result;
use mrhost_abi::batch::append_short;
use mrhost_abi::data::{Date, Decoder, Timestamp, append_decimal};
use mrhost_abi::digits::append_integer;

use super::Type;
use super::float::append_float;
use super::types::Visitor;
use crate::redaction;

impl Type {
    /// Appends the text of an encoded value. Tabs separate fields, and commas a list's items.
    #[inline(always)]
    pub fn print(&self, encoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (fields, mut scratch) = (self.as_fields(), Vec::new());
        Self::walk_fields(fields, &mut Decoder::new(encoded, &mut scratch), true, &mut Printer(out))
    }

    /// Formats an encoded value for a message. See [`format_excerpt`].
    pub fn format_excerpt(&self, encoded: &[u8]) -> String {
        let mut text = Vec::new();
        format_excerpt(if self.print(encoded, &mut text).is_ok() { &text } else { encoded })
    }
}

/// Formats user data for a message: quoted, truncated, and with control characters escaped.
pub fn format_excerpt(bytes: &[u8]) -> String {
    const MAX_EXCERPT_BYTES: usize = 120;
    let mut end = bytes.len().min(MAX_EXCERPT_BYTES);
    while end > MAX_EXCERPT_BYTES - 3 && bytes.get(end).is_some_and(|byte| byte & 0xC0 == 0x80) {
        end -= 1;
    }
    let end = redaction::truncate_outside_secrets(bytes, end);
    let chunks = bytes[..end].utf8_chunks();
    let text: String = chunks
        .map(|chunk| format!("{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii()))
        .collect();
    format!("\"{text}\"{}", if end < bytes.len() { "..." } else { "" })
}

struct Printer<'a>(&'a mut Vec<u8>);

impl Visitor for Printer<'_> {
    #[inline(always)]
    fn visit_text(&mut self, text: &[u8]) {
        append_short(self.0, text);
    }

    fn visit_blob(&mut self, bytes: &[u8]) {
        for (index, byte) in bytes.iter().enumerate() {
            let separator = if index == 0 { "" } else { " " };
            write!(self.0, "{separator}{byte:02x}").expect("writing to a Vec cannot fail");
        }
    }

    fn visit_bool(&mut self, value: bool) {
        self.visit_text(if value { b"true" } else { b"false" });
    }

    #[inline(always)]
    fn visit_signed(&mut self, number: i64) {
        append_integer(self.0, number < 0, number.unsigned_abs().into());
    }

    #[inline(always)]
    fn visit_unsigned(&mut self, number: u64) {
        append_integer(self.0, false, number.into());
    }

    fn visit_int128(&mut self, is_negative: bool, magnitude: u128) {
        append_integer(self.0, is_negative, magnitude);
    }

    fn visit_f32(&mut self, number: f32) {
        append_float(self.0, number);
    }

    fn visit_f64(&mut self, number: f64) {
        append_float(self.0, number);
    }

    fn visit_date(&mut self, date: Date) {
        date.append_to(self.0);
    }

    fn visit_timestamp(&mut self, timestamp: Timestamp) {
        timestamp.append_to(self.0);
    }

    fn visit_decimal(&mut self, units: i128, scale: u8) {
        append_decimal(self.0, units, scale);
    }

    fn visit_field_separator(&mut self) {
        self.0.push(b'\t');
    }

    fn visit_item_separator(&mut self) {
        self.0.push(b',');
    }
}
