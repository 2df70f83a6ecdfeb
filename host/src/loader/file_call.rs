//! The file calls that a tool makes between its jobs.

use std::ffi::{OsStr, OsString};

use anyhow::{Result, bail};
use mrhost_abi::{self as abi, Str};
use mrhost_common::config::Configuration;
use mrhost_storage::{self as storage, StagedOutput};

/// A file operation that a tool requests on a path.
#[allow(missing_docs)]
pub enum FileCall<'a> {
    Exists,
    List,
    Read,
    Write(&'a [u8]),
    Delete,
    RenameTo(OsString),
    CheckOutput,
}

impl<'a> FileCall<'a> {
    /// `rest` follows the path among the request's arguments.
    pub(super) fn new(request: abi::Request, rest: &[Str<'a>]) -> Result<Self> {
        Ok(match (request, rest) {
            (abi::FILE_EXISTS, []) => Self::Exists,
            (abi::FILE_LIST, []) => Self::List,
            (abi::FILE_READ, []) => Self::Read,
            (abi::FILE_WRITE, [contents]) => Self::Write(contents.get()),
            (abi::FILE_DELETE, []) => Self::Delete,
            (abi::FILE_RENAME, [to]) => Self::RenameTo(to.to_os_string()),
            (abi::CHECK_OUTPUT, []) => Self::CheckOutput,
            _ => bail!("request {request} with {} arguments is not supported", rest.len() + 1),
        })
    }

    /// Performs the operation on `path`, and returns the reply items.
    pub fn perform(self, config: &Configuration, path: &OsStr) -> Result<Vec<Vec<u8>>> {
        let encode_bool = |value: bool| Vec::from_iter(value.then(Vec::new));
        match self {
            Self::Exists => storage::exists(config, path).map(encode_bool),
            Self::Delete => storage::delete(config, path).map(encode_bool),
            Self::Read => Ok(vec![storage::read(config, path)?]),
            Self::Write(contents) => storage::write(config, path, contents).map(|()| vec![]),
            Self::RenameTo(to) => storage::rename(config, path, &to).map(|()| vec![]),
            // Dropping an uncommitted output deletes everything that it created.
            Self::CheckOutput => StagedOutput::begin(config, path, Vec::new()).map(|_| vec![]),
            Self::List => {
                let items = storage::list(config, path)?.into_iter().flat_map(|entry| {
                    let len = if entry.is_directory { "/".into() } else { entry.len.to_string() };
                    [entry.path.into_os_string().into_encoded_bytes(), len.into()]
                });
                Ok(items.collect())
            }
        }
    }
}
