//! Maps the value of `mapreduce.framework.name` to a runner.

use anyhow::{Result, bail};
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::RUNNER;

use super::JobRunner;
use super::local::LocalRunner;

pub(crate) const LOCAL_RUNNER_NAME: &str = "local";
pub(crate) const YARN_RUNNER_NAME: &str = "yarn";

/// Returns the runner that `config` names.
pub(crate) fn select_runner(config: &Configuration) -> Result<&'static dyn JobRunner> {
    match config.get_value(RUNNER)?.unwrap_or_default().trim() {
        LOCAL_RUNNER_NAME => Ok(&LocalRunner),
        #[cfg(feature = "yarn")]
        YARN_RUNNER_NAME => Ok(&super::yarn::YarnRunner),
        #[cfg(not(feature = "yarn"))]
        YARN_RUNNER_NAME => bail!(
            "{RUNNER} is \"yarn\", but mrhost was compiled without the Cargo feature `yarn`; \
             enable that feature, or pass `-jt local`"
        ),
        name => bail!("{RUNNER} is {name:?}; it must be local or yarn"),
    }
}
