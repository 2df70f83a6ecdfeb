//! Finds the values of named fields in objects.
//!
//! The objects of one file usually repeat their keys, order and spacing. So the scanner learns each
//! *gap*, the text between two values such as `, "city": `, and which gaps follow it. A predicted gap
//! costs one comparison. The results do not depend on what has been learned.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::masks::{Lookahead, MaskSource};
use super::string::{get_content, skip_string};
use super::syntax::{measure_short_value, scan_value, skip_byte, skip_whitespace};
use super::value::{MAX_DEPTH, SyntaxError, Value};
use super::window::{Pattern, WINDOW_LEN, Window, get_byte, get_chunk};
use crate::table::normalize_name;

/// Learning starts again at this size, which bounds the memory if keys do not repeat.
const MAX_LEARNED_BYTES: usize = 1 << 20;
/// The index of the gap that precedes every object's first, and that matches no text.
const START: usize = 0;
/// The bytes that the fast loop needs for a gap and a value.
const STEP_LEN: usize = WINDOW_LEN + size_of::<Lookahead>();

pub(super) struct ObjectScanner {
    names: NameIndex,
    /// One for each distinct name.
    slots: Vec<Slot>,
    /// Identifies the latest object, so that the slots need no clearing.
    object_count: u64,
    gaps: Vec<Gap>,
    gap_indices: HashMap<Box<[u8]>, u32>,
    learned_bytes: usize,
}

/// The value for one name.
#[derive(Clone, Copy, Default)]
struct Slot {
    value: Value,
    object_count: u64,
    is_exact: bool,
    is_duplicate: bool,
}

/// The text from the start of an object or the end of a value, to the next value or the object's end.
struct Gap {
    /// Matches no text if the gap is too long.
    pattern: Pattern,
    bytes: Box<[u8]>,
    target: Target,
    /// The indices of the latest two distinct gaps that followed.
    successors: [u32; 2],
}

/// What follows a gap.
#[derive(Clone, Copy)]
enum Target {
    Field { slot_index: u32, is_exact: bool },
    UnreadValue,
    End,
}

impl ObjectScanner {
    /// Returns a scanner, and the index of each name's slot.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> (Self, Vec<usize>) {
        let mut index = NameIndex::default();
        let slot_indices = names.into_iter().map(|name| index.insert(name) as usize).collect();
        let scanner = Self {
            slots: vec![Slot::default(); index.exact.len()],
            names: index,
            object_count: 0,
            gaps: vec![Gap::new(&[], Target::End)],
            gap_indices: HashMap::default(),
            learned_bytes: 0,
        };
        (scanner, slot_indices)
    }

    /// Checks the syntax of the object at `index`, fills the slots, and returns the object's end.
    #[inline(always)]
    pub fn scan(
        &mut self,
        text: &[u8],
        mut index: usize,
        masks: &mut impl MaskSource,
    ) -> Result<usize, SyntaxError> {
        self.object_count += 1;
        let (object_count, mut gap_index) = (self.object_count, START);
        loop {
            let (gaps, slots) = (&self.gaps[..], &mut self.slots[..]);
            let mut gap = &gaps[gap_index];
            let covered_range = masks.get_covered_range(text);
            let covered_text = &text[covered_range.clone()];
            let mut offset = index.wrapping_sub(covered_range.start);
            while let Some(bytes) = get_chunk::<STEP_LEN>(covered_text, offset) {
                let window = Window::load_padded(bytes, 0);
                let previous_gap = gap;
                let mut predicted_index = previous_gap.successors[0] as usize;
                gap = &gaps[predicted_index];
                if !gap.pattern.matches(window) {
                    predicted_index = previous_gap.successors[1] as usize;
                    gap = &gaps[predicted_index];
                    if !gap.pattern.matches(window) {
                        break;
                    }
                }
                // The remainder only shows the compiler that the window is in bounds.
                let gap_len = gap.bytes.len() % WINDOW_LEN;
                (gap_index, offset) = (predicted_index, offset + gap_len);
                let start = covered_range.start + offset;
                if let Target::End = gap.target {
                    return Ok(start);
                }
                let lookahead = get_chunk(bytes, gap_len).expect("the gap is within a window");
                let (kind, len) = match measure_short_value(lookahead, masks, offset) {
                    Some(kind_and_len) => kind_and_len,
                    None => {
                        let value = scan_value(text, start, MAX_DEPTH - 1)?;
                        gap.target.store_value(value, object_count, slots);
                        offset = value.end - covered_range.start;
                        continue;
                    }
                };
                gap.target.store_value(
                    Value { kind, start, end: start + len },
                    object_count,
                    slots,
                );
                offset += len;
            }
            index = covered_range.start.wrapping_add(offset);
            if masks.advance(text, index, STEP_LEN) {
                continue;
            }
            gap_index = self.find_gap(text, index, gap_index)?;
            let Gap { ref bytes, target, .. } = self.gaps[gap_index];
            if let Target::End = target {
                return Ok(index + bytes.len());
            }
            let value = scan_value(text, index + bytes.len(), MAX_DEPTH - 1)?;
            index = value.end;
            target.store_value(value, object_count, &mut self.slots);
        }
    }

    /// The value that the latest object has for a slot, if exactly one key is the best match.
    #[inline(always)]
    pub fn get_value(&self, slot_index: usize) -> Option<Value> {
        let slot = &self.slots[slot_index];
        (slot.object_count == self.object_count && !slot.is_duplicate).then_some(slot.value)
    }

    /// Whether the latest object has any key for a slot.
    #[inline(always)]
    pub fn has_key(&self, slot_index: usize) -> bool {
        self.slots[slot_index].object_count == self.object_count
    }

    /// Returns the index of the gap at `start`, where no pattern matches.
    #[inline(never)]
    fn find_gap(
        &mut self,
        text: &[u8],
        start: usize,
        previous_index: usize,
    ) -> Result<usize, SyntaxError> {
        let (predicted_index, rest) =
            (self.gaps[previous_index].successors[0] as usize, &text[start..]);
        let predicted = &self.gaps[predicted_index].bytes;
        let is_untested = predicted.len() >= WINDOW_LEN || rest.len() < STEP_LEN;
        if is_untested && predicted_index != START && rest.starts_with(predicted) {
            return Ok(predicted_index);
        }
        self.learn_gap(text, start, previous_index)
    }

    /// Parses the gap at `start`, and returns its index.
    fn learn_gap(
        &mut self,
        text: &[u8],
        start: usize,
        mut previous_index: usize,
    ) -> Result<usize, SyntaxError> {
        let (key, end) = parse_gap(text, start, previous_index == START)?;
        let bytes = &text[start..end];
        let gap_index = match self.gap_indices.get(bytes) {
            Some(&gap_index) => gap_index,
            None => {
                if self.learned_bytes > MAX_LEARNED_BYTES {
                    previous_index = self.forget_gaps(previous_index);
                }
                let target = key.map_or(Target::End, |key| self.names.find_target(text, key));
                let gap_index = self.gaps.len() as u32;
                self.gaps.push(Gap::new(bytes, target));
                self.gap_indices.insert(bytes.into(), gap_index);
                self.learned_bytes += 2 * (size_of::<Gap>() + bytes.len());
                gap_index
            }
        };
        if let Some(Gap { successors, .. }) = self.gaps.get_mut(previous_index)
            && successors[0] != gap_index
        {
            *successors = [gap_index, successors[0]];
        }
        Ok(gap_index as usize)
    }

    /// Returns the new value for `gap_index`, which is out of bounds unless it is [`START`].
    #[cold]
    fn forget_gaps(&mut self, gap_index: usize) -> usize {
        self.gaps = vec![Gap::new(&[], Target::End)];
        self.gap_indices.clear();
        self.learned_bytes = 0;
        if gap_index == START { START } else { usize::MAX }
    }
}

/// Returns the key in the gap at `start`, unless the object ends there, and the gap's end.
#[inline(always)]
fn parse_gap(
    text: &[u8],
    start: usize,
    is_first: bool,
) -> Result<(Option<Value>, usize), SyntaxError> {
    let mut index =
        skip_whitespace(text, if is_first { skip_byte(text, start, b'{')? } else { start });
    if get_byte(text, index) == b'}' {
        return Ok((None, index + 1));
    }
    if !is_first {
        index = skip_byte(text, index, b',')?;
    }
    let content_start = skip_byte(text, index, b'"')?;
    let (kind, end) = skip_string(text, content_start)?;
    let key = Value { kind, start: content_start - 1, end };
    Ok((Some(key), skip_whitespace(text, skip_byte(text, end, b':')?)))
}

impl Gap {
    fn new(bytes: &[u8], target: Target) -> Self {
        Self {
            pattern: Pattern::new(bytes),
            bytes: bytes.into(),
            target,
            successors: [START as u32; 2],
        }
    }
}

impl Target {
    #[inline(always)]
    fn store_value(self, value: Value, object_count: u64, slots: &mut [Slot]) {
        let Self::Field { slot_index, is_exact } = self else { return };
        let slot = &mut slots[slot_index as usize];
        if slot.object_count != object_count || is_exact && !slot.is_exact {
            *slot = Slot { value, object_count, is_exact, is_duplicate: false };
        } else {
            slot.is_duplicate |= is_exact == slot.is_exact;
        }
    }
}

/// Maps keys to the indices of slots.
#[derive(Default)]
struct NameIndex {
    exact: HashMap<Box<[u8]>, u32>,
    /// `None` if several names have that form. They then match only exactly.
    normalized: HashMap<String, Option<u32>>,
}

impl NameIndex {
    fn insert(&mut self, name: &str) -> u32 {
        let slot_index = self.exact.len() as u32;
        match self.exact.entry(name.as_bytes().into()) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let normalized = self.normalized.entry(normalize_name(name.as_bytes()));
                normalized
                    .and_modify(|other_index| *other_index = None)
                    .or_insert(Some(slot_index));
                *entry.insert(slot_index)
            }
        }
    }

    fn find_target(&self, text: &[u8], key: Value) -> Target {
        let Ok(name) = get_content(text, key) else { return Target::UnreadValue };
        if let Some(&slot_index) = self.exact.get(&*name) {
            return Target::Field { slot_index, is_exact: true };
        }
        match self.normalized.get(&normalize_name(&name)) {
            Some(&Some(slot_index)) => Target::Field { slot_index, is_exact: false },
            _ => Target::UnreadValue,
        }
    }
}
