//! A library's stages, bound to a job.

mod instance;
mod roles;

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mrhost_abi as abi;
use mrhost_common::config::Configuration;
use mrhost_common::record::{PairType, Type, format_excerpt};
use mrhost_common::worker_state::{EntryKind, StateEntry};

pub(super) use self::instance::PluginInstance;
use super::Environment;

/// A stage, bound to one job's configuration.
#[derive(Clone)]
pub struct PluginStage {
    table: abi::Stage,
    /// The role in this job. A reducer may serve as the combiner, and vice versa.
    role: abi::Role,
    /// Whether, as a combiner, it receives all of each key's values.
    is_final: bool,
    environment: Arc<Environment>,
    state_entry: Arc<StateEntry>,
}

impl PluginStage {
    pub(super) fn new(table: abi::Stage, role: abi::Role, environment: Arc<Environment>) -> Self {
        let table = abi::Stage {
            accumulate: table.accumulate.filter(|_| table.role == abi::COMBINER),
            ..table
        };
        let state_entry =
            StateEntry::from_text(EntryKind::Stage, format_label(&table, role)).into();
        Self { table, role, is_final: false, environment, state_entry }
    }

    /// Checks that the stage accepts `input_types`, and returns its output types.
    pub fn resolve_output_types(&self, input_types: &PairType) -> Result<PairType> {
        let resolve_types = |types: abi::Types| -> Result<PairType> {
            let parse = |signature: abi::Str, input_types: &Type| match signature.get() {
                [] => Ok(input_types.clone()),
                _ => signature
                    .to_text()
                    .parse()
                    .with_context(|| format!("{self} has an invalid type signature")),
            };
            Ok(PairType {
                key: parse(types.key, &input_types.key)?,
                value: parse(types.value, &input_types.value)?,
            })
        };
        let declared_input = resolve_types(self.table.input)?;
        ensure!(
            declared_input == *input_types,
            "{self} takes {declared_input}, but the job gives it {input_types}"
        );
        resolve_types(self.table.output)
    }

    pub(super) fn role(&self) -> abi::Role {
        self.role
    }

    /// Whether it is a combiner that may leave a key's total in several values.
    pub fn has_partial_totals(&self) -> bool {
        self.table.accumulate.is_some()
    }

    /// The role that its library declares.
    pub fn declared_role(&self) -> abi::Role {
        self.table.role
    }

    /// Whether it reads values as well as keys.
    pub fn reads_values(&self) -> bool {
        !self.table.input.value.get().is_empty()
    }

    /// Whether it is a format whose files are text.
    pub fn has_text_files(&self) -> bool {
        self.table.flags & abi::TEXT_FILES != 0
    }

    pub(super) fn config(&self) -> &Configuration {
        &self.environment.config
    }

    /// Formats an encoded input record for an error message.
    pub(super) fn format_record(&self, key: &[u8], value: &[u8]) -> String {
        let types = self.table.input;
        format!("key {}, value {}", format_datum(types.key, key), format_datum(types.value, value))
    }
}

/// Rejects a stage that no job could use. A stage whose role is newer than this host is ignored.
pub(super) fn validate_table(table: &abi::Stage) -> Result<()> {
    let stage = format_label(table, table.role);
    ensure!(table.role != 0, "its {stage} has no role");
    let has_callback = match table.role {
        abi::PARTITIONER => table.partition.is_some(),
        abi::COMPARATOR => table.compare.is_some(),
        ..=abi::OUTPUT_FORMAT => table.run.is_some(),
        _ => return Ok(()),
    };
    ensure!(has_callback, "its {stage} lacks the callback for its role");
    let (slot_count, max) = (table.slot_count, abi::MAX_SLOT_COUNT as usize);
    ensure!(
        table.role != abi::COMBINER
            || table.accumulate.is_none()
            || (1..=max).contains(&slot_count),
        "its {stage} has a slot_count of {slot_count}; expected 1 to {max}"
    );
    Ok(())
}

fn format_label(table: &abi::Stage, role: abi::Role) -> String {
    format!("{} `{}`", get_role_name(role), table.name.to_text())
}

pub(super) fn get_role_name(role: abi::Role) -> &'static str {
    match role {
        abi::MAPPER => "mapper",
        abi::REDUCER => "reducer",
        abi::COMBINER => "combiner",
        abi::PARTITIONER => "partitioner",
        abi::COMPARATOR => "comparator",
        abi::INPUT_FORMAT => "input format",
        abi::OUTPUT_FORMAT => "output format",
        _ => "stage",
    }
}

impl fmt::Display for PluginStage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format_label(&self.table, self.role))
    }
}

/// Formats `encoded` for an error message, as the type that `signature` declares if that is valid.
fn format_datum(signature: abi::Str, encoded: &[u8]) -> String {
    signature
        .to_text()
        .parse()
        .map_or_else(|_| format_excerpt(encoded), |declared: Type| declared.format_excerpt(encoded))
}
