//! Resolves a job's specification to what the engine runs, and checks that its stages' types match.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use mrhost_abi as abi;
use mrhost_common::config::keys::{
    COMBINER_CLASS, GROUP_COMPARATOR_CLASS, INPUT_FORMAT, MAPPER_CLASS, OLD_COMBINER_CLASS,
    OLD_INPUT_FORMAT_CLASS, OLD_MAPPER_CLASS, OLD_OUTPUT_FORMAT_CLASS, OLD_PARTITIONER_CLASS,
    OLD_REDUCER_CLASS, OUTPUT_FORMAT, PARTITIONER_CLASS, PATH_FILTER_CLASS, REDUCER_CLASS,
    REDUCER_COUNT, SORT_COMPARATOR_CLASS,
};
use mrhost_common::executor::Executor;
use mrhost_common::record::{PairType, Type};
use mrhost_engine::{Identity, Input, Job, OperatorStage, Partitioning, Shuffle};
use mrhost_formats as format;
use mrhost_storage as storage;

use super::with_settings;
use crate::loader::{Environment, InputSpec, JobSpec, Library, PluginStage, StageName};
use crate::report::hints::log_hint;

const MAX_REDUCER_COUNT: u32 = 1_000_000;

#[derive(Clone, Copy)]
pub(super) struct Resolver<'a> {
    pub library: &'a Library,
    pub spec: &'a JobSpec,
    pub environment: &'a Arc<Environment>,
    pub executor: &'a Executor,
}

impl<'a> Resolver<'a> {
    pub fn new(
        library: &'a Library,
        spec: &'a JobSpec,
        environment: &'a Arc<Environment>,
        executor: &'a Executor,
    ) -> Self {
        Self { library, spec, environment, executor }
    }

    /// Returns the job and the types of its output.
    pub fn resolve_job(&self) -> Result<(Job, PairType)> {
        self.reject_java_classes()?;
        let reducer_count = self.environment.config.get_value(REDUCER_COUNT)?.unwrap_or(1);
        ensure!(
            reducer_count <= MAX_REDUCER_COUNT,
            "invalid value {reducer_count} for {REDUCER_COUNT}: \
             expected an integer of at most {MAX_REDUCER_COUNT}"
        );
        let (mut inputs, mut map_output_types) = (Vec::new(), None);
        for spec in &self.spec.inputs {
            let (input, types) = self.resolve_input(spec)?;
            let first_types = map_output_types.get_or_insert_with(|| types.clone());
            ensure!(
                *first_types == types,
                "one input is mapped to {first_types}, and another to {types}"
            );
            inputs.push(input);
        }
        let map_output_types = map_output_types.context("the job has no input")?;
        if reducer_count == 0 {
            return Ok((Job { inputs, shuffle: None }, map_output_types));
        }
        let (shuffle, output_types) = self.resolve_shuffle(reducer_count, map_output_types)?;
        Ok((Job { inputs, shuffle: Some(shuffle) }, output_types))
    }

    pub fn resolve_stage(
        &self,
        name: &Option<StageName>,
        roles: &[abi::Role],
    ) -> Result<Option<PluginStage>> {
        name.as_ref().map(|name| self.library.find_stage(name, roles, self.environment)).transpose()
    }

    /// Returns the named stage, or the identity if `name` is `None`, and its output types.
    fn resolve_or_identity(
        &self,
        name: &Option<StageName>,
        roles: &[abi::Role],
        input_types: &PairType,
    ) -> Result<(Arc<dyn OperatorStage>, PairType)> {
        Ok(match self.resolve_stage(name, roles)? {
            Some(stage) => {
                (stage.clone().into_operator(), stage.resolve_output_types(input_types)?)
            }
            None => (Arc::new(Identity), input_types.clone()),
        })
    }

    /// Resolves a stage whose input and output types must both be `types`.
    fn resolve_type_preserving_stage(
        &self,
        name: &Option<StageName>,
        roles: &[abi::Role],
        types: &PairType,
    ) -> Result<Option<PluginStage>> {
        let stage = self.resolve_stage(name, roles)?;
        if let Some(stage) = &stage {
            let emitted_types = stage.resolve_output_types(types)?;
            ensure!(
                emitted_types == *types,
                "{stage} emits {emitted_types}, where the job needs {types}"
            );
        }
        Ok(stage)
    }

    fn resolve_input(&self, spec: &InputSpec) -> Result<(Input, PairType)> {
        let config = with_settings(&self.environment.config, &spec.settings);
        let environment = Arc::new(self.environment.with_config(config));
        let (resolver, config) =
            (Resolver { environment: &environment, ..*self }, &environment.config);
        let parser = resolver.resolve_type_preserving_stage(
            &spec.format,
            &[abi::INPUT_FORMAT],
            &spec.types,
        )?;
        let format = match &parser {
            Some(parser) => {
                format::create_chunk_input(config, parser.has_text_files(), self.executor)?
            }
            None => format::create_input_format(config, None, &spec.types, self.executor)?,
        };
        let (mapper, map_output_types) =
            resolver.resolve_or_identity(&spec.mapper, &[abi::MAPPER], &spec.types)?;
        let files = match &spec.stdin {
            Some(stdin) => storage::list_inputs_with_stdin(config, &spec.paths, stdin)?,
            None if spec.literal_paths => storage::list_paths(config, &spec.paths)?,
            None => storage::list_inputs(config, &spec.paths)?,
        };
        let skips_bad_rows = mrhost_engine::get_bad_row_limit(&self.environment.config)?.is_some();
        Ok((
            Input {
                files,
                format,
                parser: parser.map(PluginStage::into_operator),
                mapper,
                skips_bad_rows,
            },
            map_output_types,
        ))
    }

    fn resolve_shuffle(&self, reducer_count: u32, types: PairType) -> Result<(Shuffle, PairType)> {
        let spec = self.spec;
        let (reducer_roles, combiner_roles) =
            ([abi::REDUCER, abi::COMBINER], [abi::COMBINER, abi::REDUCER]);
        let partitioning = match (
            self.resolve_type_preserving_stage(&spec.partitioner, &[abi::PARTITIONER], &types)?,
            spec.total_order,
        ) {
            (Some(stage), true) => bail!("the job has both a total order and {stage}"),
            (Some(stage), false) if stage.reads_values() => {
                Partitioning::ByRecord(stage.into_partitioner())
            }
            (Some(stage), false) => Partitioning::ByKey(stage.into_partitioner()),
            (None, true) => Partitioning::TotalOrder,
            (None, false) => Partitioning::Hash,
        };
        if let (Partitioning::ByKey(stage) | Partitioning::ByRecord(stage), 1) =
            (&partitioning, reducer_count)
        {
            log_hint(format_args!(
                "{stage} is not called, as the job has one reducer; set mapreduce.job.reduces"
            ));
        }
        let resolve_comparator = |name| {
            self.resolve_type_preserving_stage(name, &[abi::COMPARATOR], &types)
                .map(|stage| stage.map(PluginStage::into_comparator))
        };
        // If each key is its own group, a combiner can also serve as the reducer.
        let groups_by_whole_key = spec.sort_comparator.is_none()
            && spec.group_comparator.is_none()
            && spec.group_fields == 0;
        let reducer_name = if spec.reducer.is_none() && groups_by_whole_key {
            &spec.combiner
        } else {
            &spec.reducer
        };
        let (reducer, output_types) =
            self.resolve_or_identity(reducer_name, &reducer_roles, &types)?;
        let combiner =
            self.resolve_type_preserving_stage(&spec.combiner, &combiner_roles, &types)?;
        // Partial totals depend on the thread count and the memory budget, so they must reach
        // neither the output nor a reducer that would round them.
        let final_combiner = combiner.clone().filter(|combiner| {
            combiner.declared_role() == abi::COMBINER
                && *reducer_name != spec.combiner
                && (combiner.has_partial_totals() || spec.reducer.is_none())
        });
        let shuffle = Shuffle {
            reducer_count,
            combiner: combiner.map(PluginStage::into_combiner),
            final_combiner: final_combiner.map(PluginStage::into_final_combiner),
            partitioning,
            sort_comparator: resolve_comparator(&spec.sort_comparator)?,
            group_comparator: resolve_comparator(&spec.group_comparator)?,
            group_fields: get_group_field_types(&types.key, spec.group_fields)?,
            reducer,
            types,
        };
        Ok((shuffle, output_types))
    }

    /// If a job omits a stage, Hadoop uses the class that one of these keys names. Ignoring the key
    /// would silently change the result.
    fn reject_java_classes(&self) -> Result<()> {
        for (old_key, new_key) in [
            (OLD_INPUT_FORMAT_CLASS.name(), INPUT_FORMAT.name()),
            (OLD_OUTPUT_FORMAT_CLASS.name(), OUTPUT_FORMAT.name()),
        ] {
            let is_set = self.environment.config.get_unexpanded(old_key).is_some();
            ensure!(!is_set, "{old_key} is for Hadoop's old API; set {new_key} instead");
        }
        let spec = self.spec;
        let has_mappers = spec.inputs.iter().all(|input| input.mapper.is_some());
        let has_partitioning =
            spec.partitioner.is_some() || spec.total_order || spec.group_fields > 0;
        for (key, is_overridden, default) in [
            (MAPPER_CLASS.name(), has_mappers, "Mapper"),
            (REDUCER_CLASS.name(), spec.reducer.is_some(), "Reducer"),
            (COMBINER_CLASS.name(), spec.combiner.is_some(), "Reducer"),
            (PARTITIONER_CLASS.name(), has_partitioning, "HashPartitioner"),
            (SORT_COMPARATOR_CLASS.name(), spec.sort_comparator.is_some(), "Text$Comparator"),
            (GROUP_COMPARATOR_CLASS.name(), spec.group_comparator.is_some(), "Text$Comparator"),
            (OLD_MAPPER_CLASS.name(), has_mappers, "IdentityMapper"),
            (OLD_REDUCER_CLASS.name(), spec.reducer.is_some(), "IdentityReducer"),
            (OLD_COMBINER_CLASS.name(), spec.combiner.is_some(), "IdentityReducer"),
            (OLD_PARTITIONER_CLASS.name(), has_partitioning, "HashPartitioner"),
            (PATH_FILTER_CLASS.name(), false, ""),
        ] {
            if let Some(class) = self.environment.config.get(key)?.filter(|_| !is_overridden) {
                // A class with the same simple name in another package may behave differently.
                let hadoop_class = class.trim().strip_prefix("org.apache.hadoop.");
                let is_default =
                    hadoop_class.is_some_and(|name| name.rsplit('.').next() == Some(default));
                ensure!(
                    is_default || class.trim().is_empty(),
                    "{key} is {class:?}, but mrhost runs no Java classes; \
                     build it into the job library"
                );
            }
        }
        Ok(())
    }
}

/// Returns the types of the first `field_count` fields of `key`, unless that is none or all.
fn get_group_field_types(key: &Type, field_count: usize) -> Result<Option<Vec<Type>>> {
    let fields = key.as_fields();
    ensure!(
        field_count <= fields.len(),
        "the job groups by {field_count} fields, but its key is {key}"
    );
    Ok((1..fields.len()).contains(&field_count).then(|| fields[..field_count].to_vec()))
}
