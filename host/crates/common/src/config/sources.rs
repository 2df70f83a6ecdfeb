//! Loading a configuration: the defaults, then XML files.

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Configuration, deprecated_keys, xml};
use crate::config::keys::{
    COMPRESS_OUTPUT, DEFAULT_FILE_SYSTEM, LINES_PER_SPLIT, MIN_SPLIT_SIZE, OUTPUT_CODEC,
    QUEUE_NAME, REDUCER_COUNT, RUNNER, SEQUENCE_COMPRESSION_TYPE,
};
use crate::diagnostics::quote_path;

/// Hadoop's defaults for the keys that tools read. A key whose value is chosen automatically when
/// unset, such as `mapreduce.task.io.sort.mb`, must not be listed.
pub(super) const DEFAULTS: [(&str, &str); 10] = [
    (DEFAULT_FILE_SYSTEM.name(), "file:///"),
    ("hadoop.tmp.dir", "/tmp/hadoop-${user.name}"),
    (RUNNER.name(), "local"),
    (MIN_SPLIT_SIZE.name(), "0"),
    (LINES_PER_SPLIT.name(), "1"),
    (QUEUE_NAME.name(), "default"),
    (REDUCER_COUNT.name(), "1"),
    (COMPRESS_OUTPUT.name(), "false"),
    (OUTPUT_CODEC.name(), "org.apache.hadoop.io.compress.DefaultCodec"),
    (SEQUENCE_COMPRESSION_TYPE.name(), "RECORD"),
];

/// In the order in which a MapReduce client loads them.
const SITE_FILES: [&str; 4] =
    ["core-site.xml", "mapred-site.xml", "yarn-site.xml", "hdfs-site.xml"];

impl Configuration {
    /// The defaults, overlaid with each XML file in turn. No file can change what an earlier
    /// property marked `final`, though [`set`](Self::set) can.
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        let mut configuration = Self { files: files.into(), ..Self::default() };
        for (key, value) in DEFAULTS {
            configuration.set(key, value);
        }
        let mut final_key_files = HashMap::new();
        for file in files {
            for property in xml::read(file)? {
                let key = deprecated_keys::resolve_name(&property.name);
                match (property.value, final_key_files.get(key)) {
                    (Some(value), None) => {
                        configuration.set(key, value);
                        configuration.file_keys.insert(key.into());
                    }
                    (Some(value), Some(final_file))
                        if configuration.get_unexpanded(key) != Some(&value) =>
                    {
                        let (file, final_file) = (quote_path(file), quote_path(final_file));
                        log::warn!("ignoring {key:?} in {file}: it is final in {final_file}");
                    }
                    _ => {}
                }
                if property.is_final {
                    final_key_files.entry(key.to_owned()).or_insert(file);
                }
            }
        }
        Ok(configuration)
    }
}

/// The site files that the `hadoop` command would read in this environment.
pub fn find_site_files() -> Result<Vec<PathBuf>> {
    let get_variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    list_site_files(get_variable("HADOOP_CONF_DIR"), get_variable("HADOOP_HOME"))
}

fn list_site_files(
    conf_directory: Option<OsString>,
    home: Option<OsString>,
) -> Result<Vec<PathBuf>> {
    let directory = match (conf_directory.map(PathBuf::from), home.map(PathBuf::from)) {
        (Some(directory), _) => {
            // Ignoring it would run a job locally that was configured for a cluster.
            ensure!(
                directory.is_dir(),
                "HADOOP_CONF_DIR is {}, which is not a directory",
                quote_path(&directory)
            );
            directory
        }
        (None, Some(home)) => home.join("etc").join("hadoop"),
        (None, None) => return Ok(Vec::new()),
    };
    // A file that cannot be checked is kept, so that reading it reports the reason.
    let files = SITE_FILES.iter().map(|name| directory.join(name));
    Ok(files.filter(|file| file.try_exists().unwrap_or(true)).collect())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn load_site_files(core: &str, mapred: &str) -> Configuration {
        let home = tempfile::tempdir().unwrap();
        let directory = home.path().join("etc/hadoop");
        fs::create_dir_all(&directory).unwrap();
        for (name, body) in [("core-site.xml", core), ("mapred-site.xml", mapred)] {
            fs::write(directory.join(name), format!("<configuration>{body}</configuration>"))
                .unwrap();
        }
        Configuration::load(&list_site_files(None, Some(home.path().into())).unwrap()).unwrap()
    }

    #[test]
    fn later_site_files_win_unless_the_key_is_final() {
        let configuration = load_site_files(
            r#"<property name="open" value="core"/>
               <property name="mapred.reduce.tasks" value="3" final="true"/>
               <property name="locked" final="true"/>"#,
            r#"<property name="open" value="mapred"/>
               <property name="mapreduce.job.reduces" value="4"/>
               <property name="locked" value="mapred"/>"#,
        );
        let get_value = |key| configuration.get(key).unwrap();
        assert_eq!(get_value("open").unwrap(), "mapred");
        assert_eq!(get_value("mapreduce.job.reduces").unwrap(), "3");
        assert_eq!(get_value("locked"), None);
        assert_eq!(get_value("mapreduce.job.queuename").unwrap(), "default");
    }

    #[test]
    fn a_missing_conf_dir_is_an_error_but_a_home_without_one_is_not() {
        let error = list_site_files(Some("absent".into()), None).unwrap_err();
        assert_eq!(error.to_string(), "HADOOP_CONF_DIR is `absent`, which is not a directory");
        assert!(list_site_files(None, Some("absent".into())).unwrap().is_empty());
    }
}
