//! Expansion of `${name}` in values.

use std::path::{MAIN_SEPARATOR_STR, PathBuf};
use std::{env, mem};

use anyhow::{Result, bail, ensure};

use super::Configuration;

const MAX_DEPTH: usize = 64;
const MAX_REFERENCE_COUNT: usize = 10_000;
const MAX_BYTES: usize = 1 << 20;

/// Replaces every reference in `value` whose name is known, and leaves the others as written.
pub(super) fn expand(value: &str, configuration: &Configuration) -> Result<String> {
    Expansion::new(configuration).run(value)
}

/// Returns `value` expanded, or unchanged if expansion fails, and the replaced references.
pub(super) fn trace(value: &str, configuration: &Configuration) -> (String, Vec<Reference>) {
    let mut expansion = Expansion { replaced: Some(Vec::new()), ..Expansion::new(configuration) };
    let expanded = expansion.run(value).unwrap_or_else(|_| value.to_owned());
    (expanded, expansion.replaced.unwrap_or_default())
}

/// A `${name}` and its expanded value.
pub(super) struct Reference {
    pub name: String,
    pub value: String,
}

impl Reference {
    /// The `NAME` of `${env.NAME:-default}`.
    pub fn get_variable_name(&self) -> Option<&str> {
        self.name.strip_prefix("env.")?.split([':', '-']).next()
    }
}

struct Expansion<'a> {
    configuration: &'a Configuration,
    text: String,
    /// The references being expanded, outermost first.
    stack: Vec<String>,
    reference_count: usize,
    inserted_bytes: usize,
    has_self_reference: bool,
    /// The replaced references, collected only by [`trace`].
    replaced: Option<Vec<Reference>>,
}

impl<'a> Expansion<'a> {
    fn new(configuration: &'a Configuration) -> Self {
        Self {
            configuration,
            text: String::new(),
            stack: Vec::new(),
            reference_count: 0,
            inserted_bytes: 0,
            has_self_reference: false,
            replaced: None,
        }
    }

    fn run(&mut self, value: &str) -> Result<String> {
        self.append(value)?;
        // Hadoop's rule: `a=x${a}` is no error, and a value that leads to it stays as written.
        Ok(if self.has_self_reference { value.to_owned() } else { mem::take(&mut self.text) })
    }

    /// References are matched in the output, so that `${a.${b}}` uses the value of `b`.
    fn append(&mut self, value: &str) -> Result<()> {
        for fragment in value.split_inclusive('}') {
            self.text.push_str(fragment);
            if let Some(name) = find_trailing_name(&self.text)
                && let Some(replacement) = look_up_variable(name, self.configuration)
            {
                self.replace(name.to_owned(), &replacement)?;
            }
        }
        Ok(())
    }

    fn replace(&mut self, name: String, replacement: &str) -> Result<()> {
        let reference = format!("${{{name}}}");
        self.reference_count += 1;
        self.inserted_bytes += replacement.len();
        ensure!(
            self.reference_count <= MAX_REFERENCE_COUNT,
            "the value needs over {MAX_REFERENCE_COUNT} substitutions"
        );
        ensure!(self.inserted_bytes <= MAX_BYTES, "variable expansion adds over {MAX_BYTES} bytes");
        ensure!(self.stack.len() < MAX_DEPTH, "variables are nested over {MAX_DEPTH} levels deep");
        if replacement.contains(&reference) {
            self.has_self_reference = true;
            return Ok(());
        }
        if self.stack.contains(&reference) {
            let chain = format!("{} -> {reference}", self.stack.join(" -> "));
            bail!("its variables form a loop: {}", chain.escape_debug());
        }
        let start = self.text.len() - reference.len();
        self.text.truncate(start);
        self.stack.push(reference);
        self.append(replacement)?;
        self.stack.pop();
        if let Some(replaced) = &mut self.replaced {
            // A replacement that closes an outer reference has been replaced in turn.
            let value = self.text.get(start..).unwrap_or(replacement).to_owned();
            replaced.push(Reference { name, value });
        }
        Ok(())
    }
}

/// The name in a `${name}` at the end of `text`. A name has no space, `$` or `}`.
fn find_trailing_name(text: &str) -> Option<&str> {
    let text = text.strip_suffix('}')?;
    let start = text.rfind([' ', '$', '}'])?;
    text[start..].strip_prefix("${").filter(|name| !name.is_empty())
}

fn look_up_variable(name: &str, configuration: &Configuration) -> Option<String> {
    name.strip_prefix("env.")
        .map_or_else(|| get_system_property(name), read_environment_variable)
        .or_else(|| configuration.get_unexpanded(name).map(str::to_owned))
}

/// Reads `NAME`, `NAME-default` or `NAME:-default`, as a shell does.
fn read_environment_variable(expression: &str) -> Option<String> {
    let Some((name, default)) = expression.split_once('-') else {
        return env::var(expression).ok();
    };
    let value = match name.strip_suffix(':') {
        Some(name) => env::var(name).ok().filter(|value| !value.is_empty()),
        None => env::var(name).ok(),
    };
    Some(value.unwrap_or_else(|| default.to_owned()))
}

/// The Java system properties that site files use. They hide keys of the same name.
fn get_system_property(name: &str) -> Option<String> {
    let to_string = |path: PathBuf| path.into_os_string().into_string().ok();
    match name {
        "user.name" => whoami::username().ok(),
        "user.home" => env::home_dir().and_then(to_string),
        "user.dir" => env::current_dir().ok().and_then(to_string),
        "java.io.tmpdir" => to_string(env::temp_dir()),
        "file.separator" => Some(MAIN_SEPARATOR_STR.to_owned()),
        "path.separator" => env::join_paths(["", ""]).ok()?.into_string().ok(),
        "line.separator" => Some(if cfg!(windows) { "\r\n" } else { "\n" }.to_owned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_with(value: &str, properties: &[(&str, &str)]) -> Result<String> {
        let mut configuration = Configuration::default();
        properties.iter().for_each(|&(key, value)| configuration.set(key, value));
        expand(value, &configuration)
    }

    #[test]
    fn references_chain_and_nest() {
        let properties = [("dir", "${root}/日志"), ("root", "/data"), ("which", "ir")];
        assert_eq!(expand_with("<${d${which}}>", &properties).unwrap(), "</data/日志>");
    }

    #[test]
    fn unknown_and_malformed_references_are_left_unexpanded() {
        let text = expand_with("${absent} $k ${} ${ k } ${k} ${k", &[("k", "K")]).unwrap();
        assert_eq!(text, "${absent} $k ${} ${ k } K ${k");
    }

    #[test]
    fn a_value_may_hold_many_references() {
        assert_eq!(expand_with(&"${k}".repeat(500), &[("k", "K")]).unwrap(), "K".repeat(500));
    }

    #[test]
    fn a_value_that_leads_to_a_self_reference_stays_as_written() {
        assert_eq!(expand_with("${k}${s}", &[("k", "K"), ("s", "x${s}")]).unwrap(), "${k}${s}");
    }

    #[test]
    fn a_reference_cycle_is_an_error_that_lists_the_cycle() {
        let error = expand_with("${a}", &[("a", "${b}"), ("b", "${a}")]).unwrap_err();
        assert_eq!(error.to_string(), "its variables form a loop: ${a} -> ${b} -> ${a}");
    }

    #[test]
    fn exponential_growth_is_rejected() {
        for seed in [String::new(), "x".repeat(100_000)] {
            let mut configuration = Configuration::default();
            configuration.set("k0", seed);
            for level in 0..40 {
                configuration.set(format!("k{}", level + 1), format!("${{k{level}}}").repeat(2));
            }
            assert!(format!("{:#}", configuration.get("k40").unwrap_err()).contains("over"));
        }
    }

    #[test]
    fn the_environment_and_system_properties_are_variables() {
        let text = "${env.PATH:-d}|${env.MRHOST_UNSET-d}|${env.MRHOST_UNSET}|${user.dir}";
        let (path, current_directory) = (env::var("PATH").unwrap(), env::current_dir().unwrap());
        assert_eq!(
            expand_with(text, &[("user.dir", "hidden")]).unwrap(),
            format!("{path}|d|${{env.MRHOST_UNSET}}|{}", current_directory.display())
        );
    }
}
