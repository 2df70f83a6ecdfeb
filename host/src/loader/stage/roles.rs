//! Converts a [`PluginStage`] to the engine's trait for its role.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use mrhost_abi as abi;
use mrhost_engine::{
    Combiner, CombinerStage, Comparator, ComparatorStage, JobContext, Operator, OperatorStage,
    Partitioner, PartitionerStage,
};

use super::{PluginInstance, PluginStage};

/// Each conversion panics if the stage was resolved for another role.
impl PluginStage {
    /// Converts an input format, a mapper or a reducer.
    pub fn into_operator(self) -> Arc<dyn OperatorStage> {
        self.into_adapter(&[abi::INPUT_FORMAT, abi::MAPPER, abi::REDUCER])
    }

    /// Converts a combiner.
    pub fn into_combiner(self) -> Arc<dyn CombinerStage> {
        self.into_adapter(&[abi::COMBINER])
    }

    /// Converts a combiner, for the pass that reduces each key's partial totals to its final total.
    pub fn into_final_combiner(self) -> Arc<dyn OperatorStage> {
        Self { is_final: true, ..self }.into_combiner()
    }

    /// Converts a partitioner.
    pub fn into_partitioner(self) -> Arc<dyn PartitionerStage> {
        self.into_adapter(&[abi::PARTITIONER])
    }

    /// Converts a comparator.
    pub fn into_comparator(self) -> Arc<dyn ComparatorStage> {
        self.into_adapter(&[abi::COMPARATOR])
    }

    fn into_adapter(self, expected_roles: &[abi::Role]) -> Arc<RoleAdapter> {
        assert!(expected_roles.contains(&self.role), "{self} is used in another role");
        Arc::new(RoleAdapter(self))
    }
}

/// Implements every role's trait. It is private, so only the conversions above select one.
struct RoleAdapter(PluginStage);

impl fmt::Display for RoleAdapter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl OperatorStage for RoleAdapter {
    fn is_stateless(&self) -> bool {
        self.0.table.flags & abi::STATELESS != 0
    }

    fn format_record(&self, key: &[u8], value: &[u8]) -> Option<String> {
        Some(self.0.format_record(key, value))
    }

    fn create_operator(&self, job_context: &Arc<JobContext>) -> Result<Box<dyn Operator>> {
        Ok(Box::new(PluginInstance::create(&self.0, job_context)?))
    }
}

impl CombinerStage for RoleAdapter {
    fn get_slot_count(&self) -> Option<usize> {
        let table = &self.0.table;
        table.accumulate.map(|_| table.slot_count).or(table.fold.map(|_| 1))
    }

    fn create_combiner(&self, job_context: &Arc<JobContext>) -> Result<Box<dyn Combiner>> {
        Ok(Box::new(PluginInstance::create(&self.0, job_context)?))
    }
}

impl PartitionerStage for RoleAdapter {
    fn create_partitioner(&self, job_context: &Arc<JobContext>) -> Result<Box<dyn Partitioner>> {
        Ok(Box::new(PluginInstance::create(&self.0, job_context)?))
    }
}

impl ComparatorStage for RoleAdapter {
    fn create_comparator(&self, job_context: &Arc<JobContext>) -> Result<Box<dyn Comparator>> {
        Ok(Box::new(PluginInstance::create(&self.0, job_context)?))
    }
}
