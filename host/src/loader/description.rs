//! The output of `mrhost inspect`.

use std::fmt;

use mrhost_abi as abi;
use mrhost_common::diagnostics::escape_line;
use mrhost_common::record::Type;
use serde::Serialize;

use super::Library;
use super::stage::get_role_name;

/// A library's ABI version, tools and stages. It displays as a human-readable list.
#[derive(Serialize)]
pub struct Description {
    abi: Version,
    tools: Vec<Tool>,
    stages: Vec<Stage>,
}

#[derive(Serialize)]
struct Version {
    major: u32,
    minor: u32,
}

#[derive(Serialize)]
struct Tool {
    name: String,
    usage: String,
}

#[derive(Serialize)]
struct Stage {
    role: &'static str,
    name: String,
    stateless: bool,
    input: Types,
    output: Types,
}

/// Type signatures. `None` means that the stage accepts any type.
#[derive(Serialize)]
struct Types {
    key: Option<String>,
    value: Option<String>,
}

impl Library {
    /// Runs none of its tools or stages.
    pub fn describe(&self) -> Description {
        let tools = self.tools().iter().map(|tool| Tool { name: tool.name(), usage: tool.usage() });
        let stages = self.stages.iter().map(|table| Stage {
            role: get_role_name(table.role),
            name: table.name.to_text(),
            stateless: table.flags & abi::STATELESS != 0
                && matches!(table.role, abi::MAPPER | abi::REDUCER),
            input: table.input.into(),
            output: table.output.into(),
        });
        let abi = Version { major: abi::MAJOR, minor: self.minor };
        Description { abi, tools: tools.collect(), stages: stages.collect() }
    }
}

impl From<abi::Types<'_>> for Types {
    fn from(types: abi::Types) -> Self {
        let signature = |schema: abi::Str| {
            let schema = Some(schema.to_text()).filter(|schema| !schema.is_empty())?;
            Some(schema.parse().map_or(schema, |declared: Type| declared.to_string()))
        };
        Self { key: signature(types.key), value: signature(types.value) }
    }
}

impl Types {
    fn format(&self) -> Option<String> {
        let [key, value] =
            [&self.key, &self.value].map(|signature| signature.as_deref().unwrap_or("_"));
        (self.key.is_some() || self.value.is_some()).then(|| format!("({key}, {value})"))
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "ABI {}.{}\nTools:", self.abi.major, self.abi.minor)?;
        for Tool { name, usage } in &self.tools {
            writeln!(f, "  {}", escape_line(format!("{name} {usage}").trim_end()))?;
        }
        writeln!(f, "Stages:")?;
        for Stage { role, name, stateless, input, output } in &self.stages {
            let types = Vec::from_iter([input, output].into_iter().filter_map(Types::format));
            let stateless = if *stateless { ", stateless" } else { "" };
            let types = if types.is_empty() { "(_, _)".into() } else { types.join(" -> ") };
            let line = format!("{role} {name}: {types}{stateless}");
            writeln!(f, "  {}", escape_line(line))?;
        }
        Ok(())
    }
}
