//! Removes the partition columns from an encoded key or value.

use anyhow::Result;
use mrhost_abi::batch::append_short;
use mrhost_abi::data::Decoder;
use mrhost_common::record::{Datum, Fields, Span, Type};

use super::{OutputColumn, strip_desc};

/// Divides a key or a value into its partition columns and the rest.
pub(super) struct Projection {
    /// The columns up to the last one that is not simply copied.
    steps: Vec<Step>,
    pub remaining_type: Type,
}

struct Step {
    column: OutputColumn,
    fixed_width: Option<usize>,
    action: Action,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Remove,
    Copy,
    /// The column becomes the last, where text has no terminator and no escapes.
    MoveToLastPosition,
}

impl Projection {
    /// `columns` are those of `original_type`, each with whether it is a partition column.
    pub fn new(original_type: &Type, columns: &[(&OutputColumn, bool)]) -> Self {
        if columns.iter().all(|(_, is_removed)| !is_removed) {
            return Self { steps: Vec::new(), remaining_type: original_type.clone() };
        }
        let last_index = columns.iter().rposition(|(_, is_removed)| !is_removed);
        let mut steps =
            Vec::from_iter(columns.iter().enumerate().map(|(index, &(column, is_removed))| {
                let fixed_width = column.column_type.fixed_width();
                let action = if is_removed {
                    Action::Remove
                } else if Some(index) == last_index && !column.is_last && fixed_width.is_none() {
                    Action::MoveToLastPosition
                } else {
                    Action::Copy
                };
                Step { column: column.clone(), fixed_width, action }
            }));
        while steps.pop_if(|step| step.action == Action::Copy).is_some() {}

        let remaining = columns.iter().filter(|(_, is_removed)| !is_removed);
        let fields = Fields::with_names(
            remaining.map(|(column, _)| (column.name.clone(), column.column_type.clone())),
        );
        let remaining_type = match &*fields {
            [] => Type::Unit,
            // A SequenceFile has Hadoop's classes for scalars only.
            [only] if !matches!(strip_desc(only).0, Type::Tuple(_)) => only.clone(),
            _ => Type::Tuple(fields),
        };
        Self { steps, remaining_type }
    }

    /// Appends the partition columns' encodings to `removed`, and returns the others in `target_heap`.
    #[inline(always)]
    pub fn project(
        &self,
        (datum, source_heap): (&Datum, &[u8]),
        removed: &mut Vec<u8>,
        target_heap: &mut Vec<u8>,
        scratch: &mut Vec<u8>,
    ) -> Result<Datum> {
        if self.steps.is_empty() {
            return Ok(Span::copy(datum, source_heap, target_heap));
        }
        let (start, mut rest) = (target_heap.len(), datum.get(source_heap));
        for step in &self.steps {
            let encoded = step.split_off_column(&mut rest, scratch)?;
            match step.action {
                Action::Remove => append_short(removed, encoded),
                Action::Copy => append_short(target_heap, encoded),
                Action::MoveToLastPosition => append_in_last_position(
                    &step.column.column_type,
                    encoded,
                    scratch,
                    target_heap,
                )?,
            }
        }
        append_short(target_heap, rest);
        Ok(Datum::on_heap(start, target_heap.len() - start))
    }

    /// The encoding of the partition column `name` in the encoded key or value `rest`.
    pub fn find_column<'a>(&self, name: &str, mut rest: &'a [u8]) -> Result<&'a [u8]> {
        for step in &self.steps {
            let encoded = step.split_off_column(&mut rest, &mut Vec::new())?;
            if step.column.name == name {
                return Ok(encoded);
            }
        }
        unreachable!("each partition column has a step")
    }
}

impl Step {
    #[inline(always)]
    fn split_off_column<'a>(&self, rest: &mut &'a [u8], scratch: &mut Vec<u8>) -> Result<&'a [u8]> {
        let len = match self.fixed_width {
            Some(width) => width,
            None if self.column.is_last => rest.len(),
            None => measure_value(&self.column.column_type, rest, scratch)?,
        };
        rest.split_off(..len).ok_or_else(Decoder::malformed)
    }
}

/// The length of the value at the start of `encoded`, which is not in last position.
#[inline(always)]
fn measure_value(value_type: &Type, encoded: &[u8], scratch: &mut Vec<u8>) -> Result<usize> {
    let mut input = Decoder::new(encoded, scratch);
    value_type.walk(&mut input, false, &mut ())?;
    Ok(encoded.len() - input.rest().len())
}

/// Appends the form that the value `encoded` has in last position.
fn append_in_last_position(
    value_type: &Type,
    mut encoded: &[u8],
    scratch: &mut Vec<u8>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let fields = match (value_type, encoded) {
        (Type::Text | Type::Blob, _) => {
            append_short(out, Decoder::new(encoded, scratch).bytes(false)?);
            return Ok(());
        }
        (Type::Option(inner), [tag @ 1, rest @ ..]) => {
            out.push(*tag);
            return append_in_last_position(inner, rest, scratch, out);
        }
        (Type::Enum(variants), [tag, rest @ ..]) => {
            out.push(*tag);
            let (_, fields) = variants.get(usize::from(*tag)).ok_or_else(Decoder::malformed)?;
            return append_in_last_position(fields, rest, scratch, out);
        }
        (Type::Tuple(fields), _) => &**fields,
        _ => &[],
    };
    let Some((last_field, leading_fields)) = fields.split_last() else {
        append_short(out, encoded);
        return Ok(());
    };
    for field in leading_fields {
        let (field_bytes, rest) = encoded.split_at(measure_value(field, encoded, scratch)?);
        append_short(out, field_bytes);
        encoded = rest;
    }
    append_in_last_position(last_field, encoded, scratch, out)
}
