//! The formats of side archives.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Zip,
    Tar,
    TarGz,
}

impl Format {
    /// The format that the extension of `path` indicates.
    pub(super) fn from_path(path: &Path) -> Option<Self> {
        let name = path.as_os_str().as_encoded_bytes().to_ascii_lowercase();
        let extensions = [
            (".zip", Self::Zip),
            (".jar", Self::Zip),
            (".tar", Self::Tar),
            (".tar.gz", Self::TarGz),
            (".tgz", Self::TarGz),
        ];
        extensions
            .into_iter()
            .find_map(|(extension, format)| name.ends_with(extension.as_bytes()).then_some(format))
    }

    #[cfg(not(feature = "archives"))]
    pub(super) fn unpack(self, _archive: &Path, _directory: &Path) -> anyhow::Result<()> {
        anyhow::bail!(mrhost_common::diagnostics::format_missing_feature("archives"))
    }
}
