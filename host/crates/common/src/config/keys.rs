//! Every key that mrhost reads, declared once. `docs/keys.md` is generated from these sections.

use super::{ByteSize, Key, deprecated_keys};

/// Related keys, as the manual groups them.
pub struct Section {
    /// In Markdown.
    pub title: &'static str,
    /// Each key's name, and its purpose in Markdown.
    pub keys: &'static [(&'static str, &'static str)],
}

macro_rules! declare_keys {
    ($($title:literal { $(#[doc = $purpose:literal] $constant:ident: $type:ty = $name:literal;)* })*) => {
        $($(
            #[doc = $purpose]
            pub const $constant: Key<$type> = Key::new($name);
        )*)*

        /// All of the keys.
        pub const SECTIONS: &[Section] =
            &[$(Section { title: $title, keys: &[$(($name, $purpose.trim_ascii())),*] }),*];
    };
}

declare_keys! {
    "[The job](configuration.md#memory-and-threads)" {
        /// The runner: `local` or `yarn`
        RUNNER: String = "mapreduce.framework.name";
        /// The job's name in messages and on the cluster
        JOB_NAME: String = "mapreduce.job.name";
        /// The YARN queue
        QUEUE_NAME: String = "mapreduce.job.queuename";
        /// The number of reducers and of output files
        REDUCER_COUNT: u32 = "mapreduce.job.reduces";
        /// The memory budget for records
        MEMORY: ByteSize = "mrhost.memory";
        /// The number of threads
        THREAD_COUNT: usize = "mrhost.threads";
        /// The directory for spills and temporary data
        TEMP_DIRECTORY: String = "mrhost.tmp.dir";
        /// The maximum size of each map buffer, in MiB
        SORT_BUFFER_MB: usize = "mapreduce.task.io.sort.mb";
        /// The maximum number of runs in one merge
        MERGE_FACTOR: usize = "mapreduce.task.io.sort.factor";
    }
    "[Paths](paths.md)" {
        /// The file system of paths that have no scheme
        DEFAULT_FILE_SYSTEM: String = "fs.defaultFS";
        /// Whether to read subdirectories
        INPUT_RECURSIVE: bool = "mapreduce.input.fileinputformat.input.dir.recursive";
        /// Whether to skip subdirectories
        IGNORE_SUBDIRECTORIES: bool =
            "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs";
        /// The prefix of output files' names
        OUTPUT_BASENAME: String = "mapreduce.output.basename";
        /// Whether to write `_SUCCESS`
        MARK_SUCCESS: bool = "mapreduce.fileoutputcommitter.marksuccessfuljobs";
        /// Side files
        CACHE_FILES: String = "mapreduce.job.cache.files";
        /// Archives
        CACHE_ARCHIVES: String = "mapreduce.job.cache.archives";
        /// The side files of `-files`
        OPTION_FILES: String = "tmpfiles";
        /// The archives of `-archives`
        OPTION_ARCHIVES: String = "tmparchives";
    }
    "[Input](formats.md)" {
        /// The input format
        INPUT_FORMAT: String = "mapreduce.job.inputformat.class";
        /// The size of a local file's splits
        LOCAL_BLOCK_SIZE: ByteSize = "fs.local.block.size";
        /// The minimum size of a split
        MIN_SPLIT_SIZE: ByteSize = "mapreduce.input.fileinputformat.split.minsize";
        /// The maximum size of a split
        MAX_SPLIT_SIZE: ByteSize = "mapreduce.input.fileinputformat.split.maxsize";
        /// The text that ends a record
        RECORD_DELIMITER: String = "textinputformat.record.delimiter";
        /// The length from which lines are skipped
        MAX_LINE_LENGTH: ByteSize = "mapreduce.input.linerecordreader.line.maxlength";
        /// The text that ends a line's key
        KEY_VALUE_SEPARATOR: String = "mapreduce.input.keyvaluelinerecordreader.key.value.separator";
        /// The number of lines in a task of `NLineInputFormat`
        LINES_PER_SPLIT: u64 = "mapreduce.input.lineinputformat.linespermap";
        /// The length of a fixed-length record
        FIXED_RECORD_LENGTH: usize = "fixedlengthinputformat.record.length";
        /// The encoding of input text, such as `gbk`
        INPUT_ENCODING: String = "mrhost.input.encoding";
        /// Whether to identify files by their content
        DETECT_FILE_TYPE: bool = "mrhost.input.detect.type";
        /// The maximum size of a record
        MAX_RECORD_SIZE: ByteSize = "mrhost.input.max.record.size";
        /// The size of a read
        READ_SIZE: ByteSize = "mrhost.input.read.size";
    }
    "[Reading tables](tables.md)" {
        /// The format of all files: `csv`, `jsonl` or `parquet`
        TABLE_FORMAT: String = "mrhost.table.format";
        /// The columns that the row's fields take
        TABLE_COLUMNS: String = "mrhost.table.columns";
        /// Whether a column that a file lacks is `None`
        MISSING_COLUMNS_ARE_NULL: bool = "mrhost.table.missing.columns.null";
        /// A bound on a column's values
        TABLE_FILTER: String = "mrhost.table.filter.{name}";
        /// The order of day and month in `01/02/2024`: `dmy` or `mdy`
        DATE_ORDER: String = "mrhost.table.date.order";
        /// The decimal separator of numbers whose digits may be grouped: `.` or `,`
        DECIMAL_SEPARATOR: String = "mrhost.table.decimal.separator";
        /// Whether a text file is divided at guessed row boundaries
        SPLIT_TEXT_TABLES: bool = "mrhost.table.split";
    }
    "[Bad rows](bad-rows.md)" {
        /// The directory that receives a table's bad rows
        BAD_ROW_OUTPUT: String = "mrhost.table.bad.output";
        /// The number of bad rows that one job may skip
        BAD_ROW_LIMIT: u64 = "mrhost.table.bad.limit";
    }
    "[CSV](csv.md)" {
        /// The columns that `CsvInputFormat` reads
        CSV_COLUMNS: String = "mrhost.csv.columns";
        /// Whether a file has a header
        CSV_HEADER: bool = "mrhost.csv.header";
        /// The number of lines above the header
        CSV_SKIPPED_LINE_COUNT: u64 = "mrhost.csv.skip.lines";
        /// The text between cells
        CSV_SEPARATOR: String = "mrhost.csv.separator";
        /// Whether `"` encloses cells
        CSV_QUOTES: bool = "mrhost.csv.quotes";
        /// The character that makes the next one literal
        CSV_ESCAPE: String = "mrhost.csv.escape";
        /// The text that starts a comment line
        CSV_COMMENT: String = "mrhost.csv.comment";
        /// One more spelling of a null
        CSV_NULL: String = "mrhost.csv.null";
    }
    "[Output](formats.md#output)" {
        /// The output format
        OUTPUT_FORMAT: String = "mapreduce.job.outputformat.class";
        /// The format within `LazyOutputFormat`
        LAZY_OUTPUT_FORMAT: String = "mapreduce.output.lazyoutputformat.outputformat";
        /// The format of a named output
        NAMED_OUTPUT_FORMAT: String = "mapreduce.multipleoutputs.namedOutput.{name}.format";
        /// The text between key and value
        OUTPUT_SEPARATOR: String = "mapreduce.output.textoutputformat.separator";
        /// The encoding of output text
        OUTPUT_ENCODING: String = "mrhost.output.encoding";
        /// Whether to compress the output
        COMPRESS_OUTPUT: bool = "mapreduce.output.fileoutputformat.compress";
        /// The class of the output's codec
        OUTPUT_CODEC: String = "mapreduce.output.fileoutputformat.compress.codec";
        /// Whether a SequenceFile compresses records or blocks
        SEQUENCE_COMPRESSION_TYPE: String = "mapreduce.output.fileoutputformat.compress.type";
        /// The size of a SequenceFile's blocks
        SEQUENCE_BLOCK_SIZE: usize = "io.seqfile.compress.blocksize";
        /// Whether a SequenceFile stores every type in mrhost's encoding
        SEQUENCE_NATIVE: bool = "mrhost.sequence.native";
    }
    "[Writing tables](table-output.md)" {
        /// The names of the main output's columns
        OUTPUT_COLUMNS: String = "mrhost.output.columns";
        /// The columns that [partition](partitions.md#writing) the main output
        PARTITION_COLUMNS: String = "mrhost.output.partition.columns";
        /// The limit on the number of partitions
        MAX_PARTITION_COUNT: usize = "mrhost.output.partition.max";
        /// The character between the cells of CSV output
        CSV_OUTPUT_SEPARATOR: String = "mrhost.csv.output.separator";
        /// `standard` or `spreadsheet`
        CSV_OUTPUT_DIALECT: String = "mrhost.csv.output.dialect";
        /// The codec of Parquet output
        PARQUET_COMPRESSION: String = "parquet.compression";
        /// The size of a row group's records
        PARQUET_ROW_GROUP_SIZE: ByteSize = "parquet.block.size";
    }
    "[Safety](reliability.md)" {
        /// `--overwrite`
        OVERWRITE: bool = "mrhost.output.overwrite";
        /// Whether `--overwrite` replaces all of a partitioned output
        OVERWRITE_ALL: bool = "mrhost.output.overwrite.all";
        /// `--check`
        CHECK: bool = "mrhost.check";
        /// Patterns of more keys whose values are secret
        SENSITIVE_KEYS: String = "hadoop.security.sensitive-config-keys";
    }
    "[Progress and reports](reports.md)" {
        /// The milliseconds between progress lines
        PROGRESS_INTERVAL_MS: u64 = "mapreduce.client.progressmonitor.pollinterval";
        /// The path of the JSON report of `--report`
        JSON_REPORT: String = "mrhost.report.json";
        /// The path of the HTML report of `--report`
        HTML_REPORT: String = "mrhost.report.html";
    }
    "[The cluster](cluster.md)" {
        /// A build of the library for the nodes
        NODE_LIBRARY: String = "mapreduce.job.jar";
        /// A build of mrhost for the nodes
        NODE_HOST: String = "mrhost.yarn.host";
        /// The maximum input of one map container
        BUNDLE_SIZE: ByteSize = "mrhost.yarn.bundle.size";
        /// A map container's memory
        MAP_MEMORY_MB: u64 = "mapreduce.map.memory.mb";
        /// A reduce container's memory
        REDUCE_MEMORY_MB: u64 = "mapreduce.reduce.memory.mb";
        /// A map container's threads
        MAP_CORE_COUNT: usize = "mapreduce.map.cpu.vcores";
        /// A reduce container's threads
        REDUCE_CORE_COUNT: usize = "mapreduce.reduce.cpu.vcores";
        /// The keys that Hadoop's pages hide, to which mrhost adds the secrets
        REDACTED_KEYS: String = "mapreduce.job.redacted-properties";
        /// The ResourceManager, as `-jt` gives it
        RESOURCE_MANAGER_ADDRESS: String = "yarn.resourcemanager.address";
        /// The directory for temporary data on HDFS
        CLUSTER_STAGING_DIRECTORY: String = "yarn.app.mapreduce.am.staging-dir";
    }
    "[The HDFS client](cluster.md#hdfs), which gets all keys under `dfs.`, `fs.`, `hadoop.` and `ipc.`" {
        /// `simple` or `kerberos`
        AUTHENTICATION: String = "hadoop.security.authentication";
        /// The parent of users' home directories
        HOME_DIRECTORY_PREFIX: String = "dfs.user.home.dir.prefix";
        /// The maximum number of failovers between NameNodes
        MAX_FAILOVER_ATTEMPTS: usize = "dfs.client.failover.max.attempts";
    }
    "Java classes, which a library cannot run, so that a job that would use one is refused" {
        /// The mapper
        MAPPER_CLASS: String = "mapreduce.job.map.class";
        /// The combiner
        COMBINER_CLASS: String = "mapreduce.job.combine.class";
        /// The reducer
        REDUCER_CLASS: String = "mapreduce.job.reduce.class";
        /// The partitioner
        PARTITIONER_CLASS: String = "mapreduce.job.partitioner.class";
        /// The filter of input paths
        PATH_FILTER_CLASS: String = "mapreduce.input.pathFilter.class";
        /// The sort comparator
        SORT_COMPARATOR_CLASS: String = "mapreduce.job.output.key.comparator.class";
        /// The grouping comparator
        GROUP_COMPARATOR_CLASS: String = "mapreduce.job.output.group.comparator.class";
        /// The input format in Hadoop's old API
        OLD_INPUT_FORMAT_CLASS: String = "mapred.input.format.class";
        /// The output format in the old API
        OLD_OUTPUT_FORMAT_CLASS: String = "mapred.output.format.class";
        /// The mapper in the old API
        OLD_MAPPER_CLASS: String = "mapred.mapper.class";
        /// The combiner in the old API
        OLD_COMBINER_CLASS: String = "mapred.combiner.class";
        /// The reducer in the old API
        OLD_REDUCER_CLASS: String = "mapred.reducer.class";
        /// The partitioner in the old API
        OLD_PARTITIONER_CLASS: String = "mapred.partitioner.class";
    }
}

/// The names of all keys, and then their deprecated names.
pub fn list_known_keys() -> impl Iterator<Item = &'static str> {
    let list_names = || SECTIONS.iter().flat_map(|section| section.keys).map(|&(name, _)| name);
    let deprecated = deprecated_keys::SUCCESSORS.iter();
    let deprecated =
        deprecated.filter(move |(_, current)| list_names().any(|name| name == *current));
    list_names().chain(deprecated.map(|&(name, _)| name))
}
