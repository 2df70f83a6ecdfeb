//! A client of one HDFS, shared by all locations with the same settings.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use anyhow::{Context, Result};
use hadoop_native::security::user::User;
use hdfs_native::HdfsError;
use hdfs_native::sync::{Client, ClientBuilder};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::{AUTHENTICATION, HOME_DIRECTORY_PREFIX, MAX_FAILOVER_ATTEMPTS};
use mrhost_common::diagnostics::quote_path;
use parking_lot::Mutex;

const DEFAULT_PORT: u16 = 8020;

type Properties = BTreeMap<String, String>;

#[derive(Debug)]
pub(super) struct Connection {
    pub client: Client,
    /// Such as `hdfs://namenode:8020`.
    pub root_uri: String,
    pub user_name: String,
    pub home_directory: String,
}

impl Connection {
    pub fn get_or_open(config: &Configuration, root_uri: &str) -> Result<Arc<Self>> {
        static CONNECTIONS: Mutex<BTreeMap<(String, Properties), Arc<Connection>>> =
            Mutex::new(BTreeMap::new());
        let properties = collect_properties(config)?;
        let key = (add_default_port(root_uri, &properties), properties);
        let mut connections = CONNECTIONS.lock();
        if let Some(connection) = connections.get(&key) {
            return Ok(Arc::clone(connection));
        }
        let connection = Self::open(&key.0, &key.1)
            .with_context(|| format!("cannot reach {}", quote_path(&key.0)))?;
        Ok(Arc::clone(connections.entry(key).or_insert(connection.into())))
    }

    fn open(root_uri: &str, properties: &Properties) -> io::Result<Self> {
        // A running job waits minutes for a NameNode, but one that is down now is reported now.
        let mut probe_properties = properties.clone();
        let failover_count =
            get_name_nodes(root_uri, properties).map_or(0, |names| names.matches(',').count());
        for (key, value) in [
            (MAX_FAILOVER_ATTEMPTS.name(), failover_count),
            ("ipc.client.connect.timeout", 5000),
            ("ipc.client.rpc-timeout.ms", 10_000),
        ] {
            probe_properties.insert(key.into(), value.to_string());
        }
        create_client(root_uri, &probe_properties)?.get_file_info("/").map_err(to_io_error)?;

        let property = |key: &str| properties.get(key).map(|value| value.trim());
        let is_secure = property(AUTHENTICATION.name()).is_some_and(|method| method != "simple");
        let user = User::get_user_info(None, is_secure);
        let user = user.effective_user.or(user.real_user).unwrap_or_default();
        let home_directory =
            format!("{}/{user}", property(HOME_DIRECTORY_PREFIX.name()).unwrap_or("/user"));
        Ok(Self {
            client: create_client(root_uri, properties)?,
            root_uri: root_uri.into(),
            user_name: user,
            home_directory,
        })
    }
}

fn collect_properties(config: &Configuration) -> Result<Properties> {
    let is_client_key = |key: &&str| {
        ["dfs.", "fs.", "hadoop.", "ipc."].iter().any(|prefix| key.starts_with(prefix))
    };
    let keys = config.keys().filter(is_client_key);
    keys.map(|key| Ok((key.to_owned(), config.get(key)?.unwrap_or_default()))).collect()
}

/// The members of a highly available name service.
fn get_name_nodes<'a>(root_uri: &str, properties: &'a Properties) -> Option<&'a String> {
    properties.get(&format!("dfs.ha.namenodes.{}", root_uri.strip_prefix("hdfs://")?))
}

/// `hdfs_native` treats any host without a port as a name service.
fn add_default_port(root_uri: &str, properties: &Properties) -> String {
    let has_port = root_uri.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    match root_uri.starts_with("hdfs:")
        && !has_port
        && get_name_nodes(root_uri, properties).is_none()
    {
        true => format!("{root_uri}:{DEFAULT_PORT}"),
        false => root_uri.to_owned(),
    }
}

fn create_client(root_uri: &str, properties: &Properties) -> io::Result<Client> {
    // `properties` already has the site files, with their includes and encodings.
    let builder = ClientBuilder::new().with_config_dir("/dev/null").with_config(properties);
    builder.with_url(root_uri).build().map_err(to_io_error)
}

/// Converts `error`, without the Java stack trace in a NameNode's message.
pub(super) fn to_io_error(error: HdfsError) -> io::Error {
    let (kind, message) = match error {
        HdfsError::IOError(error) => return error,
        HdfsError::FileNotFound(_) => return ErrorKind::NotFound.into(),
        HdfsError::AlreadyExists(_) => return ErrorKind::AlreadyExists.into(),
        HdfsError::PermissionDenied(message) => (ErrorKind::PermissionDenied, message),
        HdfsError::RPCError(_, message) | HdfsError::FatalRPCError(_, message) => {
            (ErrorKind::Other, message)
        }
        other => (ErrorKind::Other, other.to_string()),
    };
    io::Error::new(kind, message.lines().next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_service_gets_no_default_port() {
        let properties = Properties::from([("dfs.ha.namenodes.prod".into(), "a,b".into())]);
        for (root_uri, expected) in [
            ("hdfs://prod", "hdfs://prod"),
            ("hdfs://master", "hdfs://master:8020"),
            ("hdfs://master:9000", "hdfs://master:9000"),
            ("hdfs://[::1]", "hdfs://[::1]:8020"),
        ] {
            assert_eq!(add_default_port(root_uri, &properties), expected);
        }
    }
}
