//! What [`export!`](crate::export) expands to. Nothing here is for direct use.

#![allow(missing_docs, non_camel_case_types)]

use super::adapters::{Adapter, CombinerAsReducer, KeyPartitioner};
use super::ffi::StageTableBuilder;
pub use super::ffi::{Exported, enter, link, run_tool};
use crate::abi::{self, Slice};
use crate::data::{Data, Pair};
use crate::host::describe_type;
use crate::{
    Combiner, Comparator, InputFormat, Mapper, OutputFormat, Partitioner, RecordPartitioner,
    Reducer,
};

/// Declares a library's tools and stages. Use it once, at the crate's root.
///
/// Each tool has a name, a usage line and a function `fn(&Driver, &[OsString]) -> Result<T>`, where
/// `T` is an [`Outcome`](crate::Outcome). Stages follow under `mappers`, `reducers`, `combiners`,
/// `partitioners`, `record_partitioners`, `comparators`, `input_formats` and `output_formats`. They
/// are listed so that another process can create them by name.
///
/// The [crate's front page](crate) has an example.
#[macro_export]
macro_rules! export {
    (
        tools: [$($name:literal $usage:literal => $tool:path),+ $(,)?]
        $(, $role:ident: [$($stage:ty),* $(,)?])* $(,)?
    ) => {
        $($(
            impl $crate::__export::Listed<$crate::__export::$role> for $stage {
                const NAME: &'static str = stringify!($stage);
            }
        )*)*

        /// This library, for a host in the same program.
        pub fn mrhost_library() -> &'static $crate::Exported {
            static LIBRARY: ::std::sync::OnceLock<$crate::Exported> = ::std::sync::OnceLock::new();
            LIBRARY.get_or_init(|| {
                let mut exports = $crate::__export::Exports::default();
                $({
                    unsafe extern "C" fn mrhost_run_tool(
                        context: *mut $crate::abi::Context,
                        arguments: $crate::abi::Slice<$crate::abi::Str>,
                    ) -> i32 {
                        let (usage, tool) = (concat!($name, " ", $usage), $tool);
                        // SAFETY: the context is this callback's.
                        unsafe { $crate::__export::run_tool(context, arguments, usage, tool) }
                    }
                    exports.tool($name, $usage, mrhost_run_tool);
                })+
                $($(exports.stage::<$crate::__export::$role, $stage>();)*)*
                exports.finish()
            })
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn mrhost_entry(host: *const $crate::abi::Host) -> *const $crate::abi::Library {
            // SAFETY: only a host calls this.
            unsafe { $crate::__export::enter(mrhost_library, host) }
        }
    };
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not listed under `{L}` in `export!`",
    note = "add `{L}: [{Self}]` to `export!`, so that a task can create it by name"
)]
pub trait Listed<L> {
    const NAME: &'static str;
}

/// One of the lists in `export!`, which can hold stages of type `S`.
#[diagnostic::on_unimplemented(
    message = "`{S}` is listed under `{Self}` in `export!`, but is not such a stage",
    note = "list each stage under the name of the trait that it implements"
)]
pub trait List<S> {
    const ROLE: abi::Role;

    fn describe() -> abi::Stage;
}

pub struct mappers;
pub struct reducers;
pub struct combiners;
pub struct partitioners;
pub struct record_partitioners;
pub struct comparators;
pub struct input_formats;
pub struct output_formats;

fn leak_schema<T: Data>() -> abi::Str<'static> {
    (&*describe_type::<T>().leak()).into()
}

fn describe_types<P: Pair>() -> abi::Types<'static> {
    abi::Types { key: leak_schema::<P::Key>(), value: leak_schema::<P::Value>() }
}

fn describe_key_types<K: Data>() -> [abi::Types<'static>; 2] {
    [abi::Types { key: leak_schema::<K>(), ..Default::default() }, Default::default()]
}

pub(crate) fn describe_combiner_types<V: Data>() -> [abi::Types<'static>; 2] {
    [abi::Types { value: leak_schema::<V>(), ..Default::default() }; 2]
}

fn select_flag(condition: bool, flag: u32) -> u32 {
    if condition { flag } else { 0 }
}

macro_rules! impl_lists {
    ($($list:ident: $stage:ident: $bound:ident as $role:ident, $adapter:ident<$inner:ty>,
       $flags:expr, $types:expr, $($callback:ident)+;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$stage: $bound> List<$stage> for $list {
            const ROLE: abi::Role = abi::$role;

            fn describe() -> abi::Stage {
                StageTableBuilder::<Adapter<{ abi::$adapter }, $inner>>::new(abi::$role, $flags, $types)
                    $(.$callback())+
                    .finish()
            }
        }
    )*};
}

impl_lists! {
    mappers: M: Mapper as MAPPER, MAPPER<M>,
        select_flag(M::STATELESS, abi::STATELESS), [describe_types::<M::In>(), describe_types::<M::Out>()], with_run;
    reducers: R: Reducer as REDUCER, REDUCER<R>,
        select_flag(R::STATELESS, abi::STATELESS), [describe_types::<R::In>(), describe_types::<R::Out>()], with_run;
    combiners: C: Combiner as COMBINER, REDUCER<CombinerAsReducer<C>>,
        abi::STATELESS, describe_combiner_types::<C::Value>(), with_run with_fold;
    partitioners: P: Partitioner as PARTITIONER, PARTITIONER<KeyPartitioner<P>>,
        0, describe_key_types::<P::Key>(), with_partition;
    record_partitioners: P: RecordPartitioner as PARTITIONER, PARTITIONER<P>,
        0, [describe_types::<P::In>(), Default::default()], with_partition;
    comparators: C: Comparator as COMPARATOR, COMPARATOR<C>,
        0, describe_key_types::<C::Key>(), with_compare;
    input_formats: F: InputFormat as INPUT_FORMAT, INPUT_FORMAT<F>,
        select_flag(F::IS_TEXT, abi::TEXT_FILES), [Default::default(), describe_types::<F::Out>()], with_run;
    output_formats: F: OutputFormat as OUTPUT_FORMAT, OUTPUT_FORMAT<F>,
        select_flag(F::IS_TEXT, abi::TEXT_FILES), [describe_types::<F::In>(), Default::default()], with_run;
}

/// How a job refers to stage `S` of list `L`.
pub(crate) fn get_stage_name<L: List<S>, S: Listed<L>>() -> abi::StageName<'static> {
    abi::StageName { role: L::ROLE, name: S::NAME.into() }
}

/// The library's descriptor, being built.
#[derive(Default)]
pub struct Exports {
    tools: Vec<abi::Tool>,
    stages: Vec<abi::Stage>,
}

impl Exports {
    pub fn tool(
        &mut self,
        name: &'static str,
        usage: &'static str,
        run: unsafe extern "C" fn(*mut abi::Context, Slice<abi::Str>) -> i32,
    ) {
        let (name, usage) = (name.into(), usage.into());
        self.tools.push(abi::Tool { size: size_of::<abi::Tool>(), name, usage, run: Some(run) });
    }

    pub fn stage<L: List<S>, S: Listed<L>>(&mut self) {
        self.add_stage(S::NAME, L::describe());
    }

    pub(crate) fn add_stage(&mut self, name: &'static str, stage: abi::Stage) {
        self.stages.push(abi::Stage { name: name.into(), ..stage });
    }

    pub fn finish(mut self) -> Exported {
        super::sum::export_all(&mut self);
        Exported::new(self.tools, self.stages)
    }
}
