//! Enough of Thrift's compact protocol to check sizes before the `parquet` crate allocates by them.

/// Parquet's own structures are a few levels deep.
const MAX_SKIP_DEPTH: usize = 16;

const TYPE_I32: u8 = 5;
const TYPE_LIST: u8 = 9;

/// The unread bytes. Each method returns `None` if they are malformed.
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl Cursor<'_> {
    pub fn read_bytes(&mut self, len: u64) -> Option<&[u8]> {
        self.0.split_off(..usize::try_from(len).ok()?)
    }

    fn read_byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn read_varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.read_byte()?;
            value |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// Reads a signed integer that must not be negative.
    fn read_size(&mut self) -> Option<u64> {
        self.read_varint().filter(|zigzag| zigzag % 2 == 0).map(|zigzag| zigzag / 2)
    }

    /// Skips to the value of `field`, an ID and a type, in a struct whose previous field is `id`.
    /// Returns `false` after the struct's end.
    fn find_field(&mut self, field: Option<(u64, u8)>, mut id: u64, depth: usize) -> Option<bool> {
        loop {
            let header = self.read_byte()?;
            id = match (header >> 4, header & 0xF) {
                (_, 0) => return Some(false),
                (0, _) => self.read_size()?,
                (delta, _) => id + u64::from(delta),
            };
            match (field, header & 0xF) {
                (Some((expected_id, expected_type)), value_type) if id == expected_id => {
                    return (value_type == expected_type).then_some(true);
                }
                // A field's header holds its Boolean value.
                (_, 1 | 2) => {}
                (_, value_type) => self.skip_value(value_type, depth)?,
            }
        }
    }

    /// The item type and the length.
    fn read_list_header(&mut self) -> Option<(u8, u64)> {
        let header = self.read_byte()?;
        Some((
            header & 0xF,
            if header >> 4 == 0xF { self.read_varint()? } else { (header >> 4).into() },
        ))
    }

    fn skip_value(&mut self, value_type: u8, depth: usize) -> Option<()> {
        match value_type {
            _ if depth > MAX_SKIP_DEPTH => None,
            1..=3 => self.read_byte().map(drop),
            4..=6 => self.read_varint().map(drop),
            7 => self.read_bytes(8).map(drop),
            8 => self.read_varint().and_then(|len| self.read_bytes(len).map(drop)),
            9 | 10 => {
                let (item_type, len) = self.read_list_header()?;
                (0..len).try_for_each(|_| self.skip_value(item_type, depth + 1))
            }
            12 => self.find_field(None, 0, depth + 1).map(drop),
            _ => None,
        }
    }
}

/// The length after decompression of the page whose header starts with `header`.
pub(super) fn parse_page_len(header: &[u8]) -> Option<u64> {
    let mut cursor = Cursor(header);
    cursor.find_field(Some((2, TYPE_I32)), 0, 0)?.then(|| cursor.read_size())?
}

/// The greatest number of groups around an element of the schema in `footer`.
pub(super) fn measure_schema_depth(footer: &[u8]) -> Option<usize> {
    const CHILD_COUNT_ID: u64 = 5;
    let mut cursor = Cursor(footer);
    let (_, element_count) =
        cursor.find_field(Some((2, TYPE_LIST)), 0, 0)?.then(|| cursor.read_list_header())??;
    // For each open group, the number of children that have not started.
    let (mut pending_counts, mut max_depth) = (Vec::<u64>::new(), 0);
    for _ in 0..element_count {
        while pending_counts.pop_if(|count| *count == 0).is_some() {}
        max_depth = max_depth.max(pending_counts.len());
        if let Some(count) = pending_counts.last_mut() {
            *count -= 1;
        }
        if cursor.find_field(Some((CHILD_COUNT_ID, TYPE_I32)), 0, 0)? {
            pending_counts.push(cursor.read_size()?);
            cursor.find_field(None, CHILD_COUNT_ID, 0)?;
        }
    }
    Some(max_depth)
}
