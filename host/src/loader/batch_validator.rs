//! Validates the batches that a stage emits, since the engine trusts their layout and types.

use anyhow::{Context, Result, bail, ensure};
use mrhost_abi as abi;
use mrhost_abi::data::Decoder;
use mrhost_common::record::{Batch, Datum, PairType, Type, format_excerpt};

/// Validates the output of one stage instance.
pub struct BatchValidator {
    stage: String,
    key: DatumSchema,
    value: DatumSchema,
    /// The last batch ended inside a value.
    is_continued: bool,
}

/// The expected encoding of a key or a value.
struct DatumSchema {
    /// `None` if any bytes are valid.
    declared: Option<Type>,
    width: Option<usize>,
}

impl BatchValidator {
    /// `None` if the stage declares `WELL_FORMED`.
    pub(super) fn new(table: &abi::Stage, stage: String) -> Option<Self> {
        let shape = |signature: abi::Str| DatumSchema::new(signature.to_text().parse().ok());
        let (key, value) = (shape(table.output.key), shape(table.output.value));
        (table.flags & abi::WELL_FORMED == 0).then_some(Self {
            stage,
            key,
            value,
            is_continued: false,
        })
    }

    /// Validates a batch of the main output.
    pub(super) fn validate_main(&mut self, batch: Batch) -> Result<()> {
        let is_continued = std::mem::replace(&mut self.is_continued, batch.continues);
        ensure!(
            !batch.continues || self.value.declared.is_none(),
            "{} emitted a part of a value that is not text",
            self.stage
        );
        // The continuation of a value has no key.
        let (rest, records) = batch.records.split_at(is_continued.into());
        let any = DatumSchema::new(None);
        self.validate(&any, &any, Batch { records: rest, ..batch })?;
        self.validate(&self.key, &self.value, Batch { records, ..batch })
    }

    /// Validates a batch for named outputs.
    pub(super) fn validate_named(&self, types: &PairType, batch: Batch) -> Result<()> {
        let [key, value] =
            [&types.key, &types.value].map(|declared| DatumSchema::new(Some(declared.clone())));
        self.validate(&key, &value, batch)
    }

    /// Fails if the last batch of a `run` ended inside a value.
    pub(super) fn finish(&mut self) -> Result<()> {
        ensure!(!self.is_continued, "{} left its last value unfinished", self.stage);
        Ok(())
    }

    fn validate(&self, key: &DatumSchema, value: &DatumSchema, batch: Batch) -> Result<()> {
        let describe_error = |part| move || format!("{} emitted a bad {part}", self.stage);
        let records = batch.records.iter();
        key.validate(records.clone().map(|record| &record.key), batch.heap)
            .with_context(describe_error("key"))?;
        value
            .validate(records.map(|record| &record.value), batch.heap)
            .with_context(describe_error("value"))
    }
}

impl DatumSchema {
    fn new(declared: Option<Type>) -> Self {
        let declared = declared.filter(|declared| !matches!(declared, Type::Text | Type::Blob));
        Self { width: declared.as_ref().and_then(Type::fixed_width), declared }
    }

    fn validate<'a>(&self, datums: impl Iterator<Item = &'a Datum>, heap: &[u8]) -> Result<()> {
        let mut scratch = Vec::new();
        for datum in datums {
            let Some(len) = datum.checked_len(heap.len()) else {
                bail!(
                    "its datum has an invalid length or padding, or points outside the batch's heap"
                )
            };
            let Some(declared) = self.declared.as_ref().filter(|_| self.width != Some(len)) else {
                continue;
            };
            let mut input = Decoder::new(datum.get(heap), &mut scratch);
            ensure!(
                declared.walk(&mut input, true, &mut ()).is_ok() && input.rest().is_empty(),
                "its {len} bytes, {}, are not an encoding of {declared}",
                format_excerpt(datum.get(heap))
            );
        }
        Ok(())
    }
}
