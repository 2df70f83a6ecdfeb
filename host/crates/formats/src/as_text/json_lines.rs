//! Prints JSON Lines with the columns of the file's directories.

use super::directory_columns::DirectoryCell;
use super::{LinePrinter, append_line};
use crate::json::write_string;

/// Adds members to each line that is an object.
pub(super) struct JsonLines {
    /// Each has a comma before it.
    members: Vec<u8>,
}

impl JsonLines {
    pub fn new(cells: &[DirectoryCell], column_names: &[String]) -> Self {
        let mut members = Vec::new();
        for cell in cells.iter().filter(|cell| cell.is_absent_from(column_names)) {
            members.push(b',');
            write_string(cell.name.as_bytes(), &mut members);
            members.push(b':');
            match cell.value.as_deref() {
                Some(text) if !cell.is_json_literal => write_string(text.as_bytes(), &mut members),
                literal => members.extend(literal.unwrap_or("null").bytes()),
            }
        }
        Self { members }
    }
}

impl LinePrinter for JsonLines {
    fn print_line(&mut self, line: &[u8], out: &mut Vec<u8>) -> bool {
        match line.trim_ascii_end() {
            // An indented object is nested in another value.
            object @ [b'{', content @ .., b'}'] if !self.members.is_empty() => {
                let (start, end) = line.split_at(object.len() - 1);
                let comma_len = usize::from(content.trim_ascii().is_empty());
                append_line(&[start, &self.members[comma_len..], end], out);
            }
            _ => append_line(&[line], out),
        }
        !line.trim_ascii().is_empty()
    }
}
