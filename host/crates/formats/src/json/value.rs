//! The results of scanning a value.

/// The most arrays and objects that may be open at once, including the row.
pub(super) const MAX_DEPTH: u32 = u128::BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SyntaxError {
    /// The index of the first invalid byte, which is the text's length if it ends too early.
    Unexpected(usize),
    TooDeep,
}

/// It fills a word, so that copying a [`Value`] involves no padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(usize)]
pub(super) enum Kind {
    #[default]
    Null,
    Bool,
    Number,
    /// A string without escapes.
    PlainString,
    EscapedString,
    Array,
    Object,
}

/// The range of a well-formed value in a text.
#[derive(Clone, Copy, Default)]
pub(super) struct Value {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

impl Value {
    #[inline(always)]
    pub fn get_json(self, text: &[u8]) -> &[u8] {
        &text[self.start..self.end]
    }

    #[inline(always)]
    pub fn is_string(self) -> bool {
        matches!(self.kind, Kind::PlainString | Kind::EscapedString)
    }
}

impl SyntaxError {
    /// Whether more text could make the value well-formed.
    pub fn is_incomplete(self, text: &[u8]) -> bool {
        self == Self::Unexpected(text.len())
    }

    /// The error message for the value that starts at `start`.
    #[cold]
    pub fn describe(self, text: &[u8], start: usize) -> String {
        let Self::Unexpected(index) = self else {
            return format!("the nesting depth of arrays and objects exceeds {MAX_DEPTH}");
        };
        let Some(&byte) = text.get(index) else {
            return "invalid JSON: the text ends inside a value".into();
        };
        let unexpected = match byte {
            b'\r' | b'\n' => "line end".into(),
            _ if byte.is_ascii_graphic() => format!("`{}`", char::from(byte)),
            _ => format!("byte {byte:#04x}"),
        };
        match memchr::memchr_iter(b'\n', &text[start..index]).count() {
            0 => format!("invalid JSON: unexpected {unexpected} after {} bytes", index - start),
            line_count => format!(
                "invalid JSON: the value is not closed on its first line, \
                 and its line {} has an unexpected {unexpected}",
                line_count + 1
            ),
        }
    }
}
