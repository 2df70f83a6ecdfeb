//! `CsvOutputFormat`.

use anyhow::{Result, bail};
use mrhost_abi::data::Decoder;
use mrhost_abi::scan::find_byte_mask;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{CSV_OUTPUT_DIALECT, CSV_OUTPUT_SEPARATOR};
use mrhost_common::executor::Executor;
use mrhost_common::record::{Type, format_excerpt};
use wide::u8x16;

use crate::OutputFormat;
use crate::encoding::{OutputEncoding, UTF8_BOM};
use crate::json::write_cell_text;
use crate::separator::get_separator;
use crate::table::{OutputColumn, PlainSyntax, RowPrinter, TextTableOutput};
use crate::text::TextFiles;

/// What a reader or a spreadsheet may take for the separator, if it has to guess.
const COMMON_SEPARATORS: [u8; 5] = *b",;\t|\x01";
/// The characters that start a formula. Spreadsheets in East Asia accept the full-width forms.
const FORMULA_PREFIXES: [&str; 8] = ["=", "+", "-", "@", "＝", "＋", "－", "＠"];

/// Creates the format that writes a header, and then each record as a row.
pub(crate) fn create_csv_output(
    config: &Configuration,
    columns: Vec<OutputColumn>,
    executor: &Executor,
) -> Result<Box<dyn OutputFormat>> {
    let separator = get_output_separator(config)?;
    let files = TextFiles::new(config, if separator == b'\t' { ".tsv" } else { ".csv" }, executor)?;
    let dialect = config.get_value(CSV_OUTPUT_DIALECT)?.unwrap_or_default();
    let is_for_spreadsheet = match dialect.trim().to_ascii_lowercase().as_str() {
        "" | "standard" => false,
        "spreadsheet" => true,
        _ => bail!(
            "invalid value {dialect:?} for {CSV_OUTPUT_DIALECT}: expected standard or spreadsheet"
        ),
    };
    let has_bom = is_for_spreadsheet && files.encoding.is_none_or(OutputEncoding::is_utf8);
    let printer = CsvPrinter::new(separator, is_for_spreadsheet, has_bom, &columns);
    Ok(Box::new(TextTableOutput::new(printer, columns, files)?))
}

fn get_output_separator(config: &Configuration) -> Result<u8> {
    match get_separator(config, CSV_OUTPUT_SEPARATOR)?.as_deref() {
        None => Ok(b','),
        Some(b"tab") => Ok(b'\t'),
        Some(&[byte])
            if byte.is_ascii()
                && !byte.is_ascii_alphanumeric()
                && !b"\"\\.-\r\n\0".contains(&byte) =>
        {
            Ok(byte)
        }
        Some(other) => bail!(
            "invalid value {} for {CSV_OUTPUT_SEPARATOR}: expected `tab` or one ASCII character, \
             other than a letter, a digit, a quote, a backslash, `.`, `-`, NUL or a line end",
            format_excerpt(other)
        ),
    }
}

struct CsvPrinter {
    separator: u8,
    /// `separator` in every lane.
    separators: u8x16,
    is_for_spreadsheet: bool,
    has_one_column: bool,
    /// For each byte, whether text that starts with it needs no check but for special bytes.
    is_plain_start: [bool; 256],
    /// The row whose cells are the names of the columns, which resembles a repeated header.
    names_row: Vec<u8>,
    /// What replaces it. A quoted first cell tells the reader that the row is data.
    marked_names_row: Vec<u8>,
    header: Vec<u8>,
}

impl CsvPrinter {
    fn new(
        separator: u8,
        is_for_spreadsheet: bool,
        has_bom: bool,
        columns: &[OutputColumn],
    ) -> Self {
        let mut printer = Self {
            separator,
            separators: u8x16::splat(separator),
            is_for_spreadsheet,
            has_one_column: columns.len() == 1,
            is_plain_start: std::array::from_fn(|byte| {
                ![b' ', b'\\', b'#', UTF8_BOM[0]].contains(&(byte as u8))
            }),
            names_row: Vec::new(),
            marked_names_row: Vec::new(),
            header: if has_bom { UTF8_BOM.into() } else { Vec::new() },
        };
        // A reader identifies the format and the separator by the header.
        let header_row = printer.format_names(columns, |index, name| {
            contains_any(name.as_bytes(), COMMON_SEPARATORS)
                || name.trim() != name
                || (index == 0 && (name.starts_with(['{', '[']) || name.starts_with("sep=")))
        });
        printer.header.extend_from_slice(&header_row);
        printer.header.extend_from_slice(printer.get_row_end());
        printer.names_row = printer.format_names(columns, |_, _| false);
        printer.marked_names_row = printer.format_names(columns, |index, _| index == 0);
        printer
    }

    fn format_names(
        &self,
        columns: &[OutputColumn],
        forces_quotes: impl Fn(usize, &str) -> bool,
    ) -> Vec<u8> {
        let mut row = Vec::new();
        for (index, OutputColumn { name, .. }) in columns.iter().enumerate() {
            row.extend(self.format_prefix(index, name));
            let start = row.len();
            row.extend_from_slice(name.as_bytes());
            self.escape_cell(index, start, forces_quotes(index, name), &mut row);
        }
        row
    }

    /// Makes the text at `out[start..]` a cell of the column at `index`.
    fn escape_cell(&self, index: usize, start: usize, forces_quotes: bool, out: &mut Vec<u8>) {
        let text = &out[start..];
        let needs_apostrophe = self.is_for_spreadsheet && is_formula(text);
        let needs_quotes = forces_quotes
            || contains_any(text, [self.separator, b'"', b'\r', b'\n'])
            || text.trim_ascii().is_empty()
            || text.trim_ascii() == b"\\N"
            || (index == 0 && (text.starts_with(b"#") || text.starts_with(UTF8_BOM)))
            || (self.is_for_spreadsheet && contains_any(text, COMMON_SEPARATORS));
        if needs_apostrophe {
            out.insert(start, b'\'');
        }
        if needs_quotes || needs_apostrophe {
            quote_tail(start, out);
        }
    }
}

impl PlainSyntax for CsvPrinter {
    const QUOTES_STRINGS: bool = false;

    fn get_null_text(&self) -> &'static [u8] {
        // An empty cell would be a blank line, which readers skip. A spreadsheet would show `\N`.
        if self.has_one_column && !self.is_for_spreadsheet { b"\\N" } else { b"" }
    }

    fn allows_plain_type(&self, cell_type: &Type) -> bool {
        match cell_type {
            // A date before year 0 starts with a minus sign, as a formula may.
            Type::Text | Type::Date => !self.is_for_spreadsheet,
            Type::Timestamp => !self.is_for_spreadsheet && !b" :".contains(&self.separator),
            // As in `1e+16`.
            Type::F64 => self.separator != b'+',
            _ => true,
        }
    }

    #[inline(always)]
    fn match_special_bytes(&self, window: u8x16) -> u8x16 {
        let is_control = window.min(u8x16::splat(b'\r')).simd_eq(window);
        is_control | window.simd_eq(u8x16::splat(b'"'))
    }

    #[inline(always)]
    fn match_quoted_bytes(&self, window: u8x16) -> u8x16 {
        window.simd_eq(self.separators)
    }

    #[inline(always)]
    fn allows_plain_text(&self, first_byte: u8, len: usize) -> bool {
        self.is_plain_start[usize::from(first_byte)] & (len > 0)
    }
}

impl RowPrinter for CsvPrinter {
    fn get_header(&self) -> &[u8] {
        &self.header
    }

    fn format_prefix(&self, index: usize, _: &str) -> Vec<u8> {
        Vec::from_iter((index > 0).then_some(self.separator))
    }

    fn get_row_end(&self) -> &'static [u8] {
        if self.is_for_spreadsheet { b"\r\n" } else { b"\n" }
    }

    fn write_cell(
        &self,
        index: usize,
        column: &OutputColumn,
        input: &mut Decoder,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let start = out.len();
        if !write_cell_text(&column.column_type, input, column.is_last, out)? {
            out.extend_from_slice(self.get_null_text());
            return Ok(());
        }
        self.escape_cell(index, start, false, out);
        Ok(())
    }

    #[inline(always)]
    fn get_replacement(&self, row: &[u8]) -> Option<&[u8]> {
        (row == self.names_row).then_some(&self.marked_names_row)
    }

    fn check_rows(&self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

#[inline(always)]
fn contains_any<const N: usize>(text: &[u8], set: [u8; N]) -> bool {
    text.chunks(64).any(|block| find_byte_mask(block, set) != 0)
}

/// Encloses `out[start..]` in quotes, and doubles the quotes within it.
fn quote_tail(start: usize, out: &mut Vec<u8>) {
    let mut end = out.len();
    let mut shift = 1 + memchr::memchr_iter(b'"', &out[start..]).count();
    out.resize(end + shift + 1, b'"');
    // From the end, so that each byte moves once.
    while shift > 1 {
        let quote_index =
            start + memchr::memrchr(b'"', &out[start..end]).expect("a quote was counted");
        out.copy_within(quote_index..end, quote_index + shift);
        (end, shift) = (quote_index, shift - 1);
        out[end + shift] = b'"';
    }
    out.copy_within(start..end, start + 1);
    out[start] = b'"';
}

/// Whether a spreadsheet may evaluate `text`, other than as a negative number.
fn is_formula(text: &[u8]) -> bool {
    let is_negative_number = matches!(text, [b'-', b'0'..=b'9' | b'.', ..])
        && fast_float2::parse::<f64, _>(text).is_ok();
    let visible = text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let visible = visible
        .trim_start_matches(|character: char| character.is_whitespace() || character.is_control());
    matches!(text, [b'\t' | b'\r' | b'\n', ..])
        || (!is_negative_number
            && FORMULA_PREFIXES.iter().any(|prefix| visible.starts_with(prefix)))
}

#[cfg(test)]
mod tests {
    use mrhost_abi::data::{Blob, Data};
    use mrhost_common::config::keys::{COMPRESS_OUTPUT, OUTPUT_COLUMNS, OUTPUT_ENCODING};

    use super::*;
    use crate::testing::{Job, encode_utf16, get_error_message, write_values};

    fn create_job(value: &str) -> Job {
        Job::new("CsvOutputFormat", "unit", value)
    }

    fn write_text<T: Data>(job: Job, values: &[T]) -> String {
        String::from_utf8(write_values(&job, values).unwrap()).unwrap()
    }

    #[test]
    fn a_file_has_a_header_even_without_records() {
        let job = Job::new("mrhost.CsvOutputFormat", "text", "u64");
        assert_eq!(job.write(&[]).unwrap(), b"key,value\n");
        assert_eq!(job.write(&[(b"word", &7u64.to_be_bytes())]).unwrap(), b"key,value\nword,7\n");
    }

    #[test]
    fn only_ambiguous_text_is_quoted() {
        let long = "longer than one window of bytes";
        for (text, expected) in [
            (" a;b\t\\ ", " a;b\t\\ "),
            (long, long),
            (&format!("{long},"), &format!("\"{long},\"")),
            ("\"5\"\" disk\"", "\"\"\"5\"\"\"\" disk\"\"\""),
            ("a\rb", "\"a\rb\""),
            ("", "\"\""),
            ("  ", "\"  \""),
            ("\\N", "\"\\N\""),
        ] {
            let written = write_text(create_job("(a:text,b:text)"), &[(text, text)]);
            assert_eq!(written, format!("a,b\n{expected},{expected}\n"));
        }
        let written = write_text(create_job("(a:text,b:text)"), &[("#1", "#2"), ("\u{feff}", "x")]);
        assert_eq!(written, "a,b\n\"#1\",#2\n\"\u{feff}\",x\n");
    }

    #[test]
    fn none_differs_from_empty_text() {
        let job = create_job("(a:option<text>,b:option<i32>)");
        assert_eq!(write_text(job, &[(None, None), (Some(""), Some(-1))]), "a,b\n,\n\"\",-1\n");
        assert_eq!(write_text(create_job("option<text>"), &[None, Some("")]), "value\n\\N\n\"\"\n");
        let error =
            get_error_message(write_values(&create_job("option<option<u8>>"), &[Some(None::<u8>)]));
        assert!(error.contains("column \"value\"") && error.contains("Some(None)"), "{error}");
    }

    #[test]
    fn nested_values_are_json_and_blobs_are_raw() {
        let job = create_job("(a:list<text>,b:blob,c:enum{A(),B(u8)},d:f64,e:f32)");
        let row = (vec!["x", "y"], Blob(b"\xff"), (1u8, 2u8), f64::NEG_INFINITY, 0.1f32);
        let expected =
            b"a,b,c,d,e\n\"[\"\"x\"\",\"\"y\"\"]\",\xff,\"{\"\"B\"\":[2]}\",-Infinity,0.1\n";
        assert_eq!(write_values(&job, &[row]).unwrap(), expected);
    }

    #[test]
    fn the_spreadsheet_dialect_keeps_formulas_as_text() {
        let create = |value| create_job(value).set(CSV_OUTPUT_DIALECT.name(), "spreadsheet");
        for text in ["=1+1", "+x", "-x", "-1+1", "-inf", "@x", "\tx", "\rx", "  =1", "＝1"] {
            let job = create("(text,i64,f64)").set(OUTPUT_COLUMNS.name(), "=a,b,c");
            let expected = format!("\u{feff}\"'=a\",b,c\r\n\"'{text}\",-1,-1.5\r\n");
            assert_eq!(write_text(job, &[(text, -1i64, -1.5)]), expected);
        }
        let written = write_text(create("text"), &["-1.5", "a;=1", "a-b"]);
        assert_eq!(written, "\u{feff}value\r\n-1.5\r\n\"a;=1\"\r\na-b\r\n");
    }

    #[test]
    fn the_header_is_encoded_and_compressed_with_the_rows() {
        let create = || create_job("(\"北\":text)").set(CSV_OUTPUT_DIALECT.name(), "spreadsheet");
        let write = |encoding| {
            write_values(&create().set(OUTPUT_ENCODING.name(), encoding), &["京"]).unwrap()
        };
        assert_eq!(write("gbk"), b"\xb1\xb1\r\n\xbe\xa9\r\n");
        assert_eq!(write("utf-8"), "\u{feff}北\r\n京\r\n".as_bytes());
        assert_eq!(write("utf-16le"), encode_utf16("\u{feff}北\r\n京\r\n", u16::to_le_bytes));
        let compressed =
            write_values(&create().set(COMPRESS_OUTPUT.name(), "true"), &["京"]).unwrap();
        let lines =
            Job::new("TextInputFormat", "unit", "text").read_as("a.csv.deflate", compressed);
        assert_eq!(lines.unwrap(), ["=北", "=京"]);
    }

    #[test]
    fn invalid_settings_are_rejected() {
        for (key, value) in [
            (CSV_OUTPUT_SEPARATOR, "."),
            (CSV_OUTPUT_SEPARATOR, "||"),
            (CSV_OUTPUT_DIALECT, "excel"),
        ] {
            let error = get_error_message(create_job("text").set(key.name(), value).write(&[]));
            assert!(error.contains(key.name()), "{error}");
        }
    }
}
