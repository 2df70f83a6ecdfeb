//! Why a well-formed value does not fit its type.

use std::fmt;

use mrhost_common::record::format_excerpt;

use super::value::Value;

pub(super) type ValueResult = Result<(), Box<ValueError>>;

pub(super) struct ValueError {
    /// Such as `.items[2].price`. It grows at the front as the error is returned.
    path: String,
    /// The rest of a sentence whose subject is the value.
    predicate: String,
}

impl ValueError {
    #[cold]
    pub fn new(predicate: impl Into<String>) -> Box<Self> {
        Box::new(Self { path: String::new(), predicate: predicate.into() })
    }

    #[cold]
    pub fn new_invalid(text: &[u8], value: Value, cause: impl fmt::Display) -> Box<Self> {
        let quote_len = usize::from(value.is_string());
        let excerpt = format_excerpt(&text[value.start + quote_len..value.end - quote_len]);
        Self::new(format!("has invalid value {excerpt}: {cause}"))
    }

    #[cold]
    pub fn add_name(mut self: Box<Self>, name: &[u8]) -> Box<Self> {
        self.path.insert_str(0, &format!(".{}", String::from_utf8_lossy(name)));
        self
    }

    #[cold]
    pub fn add_index(mut self: Box<Self>, index: usize) -> Box<Self> {
        self.path.insert_str(0, &format!("[{index}]"));
        self
    }
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.path.strip_prefix('.').unwrap_or(&self.path) {
            _ if self.path.is_empty() => write!(f, "the JSON {}", self.predicate),
            path => write!(f, "field {} {}", format_excerpt(path.as_bytes()), self.predicate),
        }
    }
}
