//! Counts a regex's matches, then ranks them: two chained jobs, and a descending key.

use mrhost_plugin_api::prelude::*;
use regex::bytes::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (input, output, pattern, group) = match args {
        [input, output, pattern] => (input, output, pattern, "0".as_ref()),
        [input, output, pattern, group] => (input, output, pattern, group.as_os_str()),
        _ => return usage(),
    };
    let pattern = pattern.to_str().context("the regex is not UTF-8")?;
    compile_regex(pattern)?;
    driver
        .read_lines(input)
        .set("grep.regex", pattern)
        .set("grep.group", group.display())
        .name("grep-count")
        .map::<Matches>()
        .aggregate::<Sum>()
        .then()?
        .name("grep-rank")
        .map::<ToRank>()
        .reducers(1)
        .reduce::<FromRank>()
        .write(output)
}

/// In Java, `\d`, `\s` and `\w` match only ASCII, so `\w+` does not match Chinese text.
fn compile_regex(pattern: &str) -> Result<Regex> {
    let classes = [('d', "digit"), ('s', "space"), ('w', "word")];
    let ascii = pattern.split(r"\\").map(|part| {
        classes.iter().fold(part.to_owned(), |part, (letter, class)| {
            part.replace(&format!(r"\{letter}"), &format!("[[:{class}:]]"))
                .replace(&format!(r"\{}", letter.to_ascii_uppercase()), &format!("[[:^{class}:]]"))
        })
    });
    Regex::new(&Vec::from_iter(ascii).join(r"\\")).with_context(|| format!("bad regex {pattern}"))
}

/// Whether the regex can match only ASCII, and so finds the same in bytes of any encoding.
fn is_ascii_only(regex: &Regex) -> Result<bool> {
    fn parts_are_ascii(part: &Hir) -> bool {
        match part.kind() {
            HirKind::Literal(literal) => literal.0.is_ascii(),
            HirKind::Class(Class::Unicode(class)) => class.is_ascii(),
            other => other.subs().iter().all(parts_are_ascii),
        }
    }
    let syntax_tree =
        regex_syntax::ParserBuilder::new().utf8(false).build().parse(regex.as_str())?;
    let properties = syntax_tree.properties();
    // Empty matches and word boundaries depend on where characters start.
    Ok(parts_are_ascii(&syntax_tree)
        && properties.minimum_len() != Some(0)
        && !properties.look_set().contains_word_unicode())
}

pub struct Matches {
    regex: Regex,
    group: usize,
    /// In text of another encoding, the regex would silently miss matches or truncate them.
    needs_utf8: bool,
}

impl Create for Matches {
    fn create(task: &Task) -> Result<Self> {
        let pattern = task.config().require("grep.regex")?;
        let (regex, group) =
            (compile_regex(&pattern)?, task.config().parse("grep.group")?.unwrap_or(0));
        ensure!(group < regex.captures_len(), "the regex has no group {group}");
        Ok(Self { needs_utf8: !is_ascii_only(&regex)?, regex, group })
    }
}

impl StatelessMapper for Matches {
    type In = ((), Bytes);
    type Out = (Bytes, u64);

    fn map(&self, _: (), line: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        if self.needs_utf8 {
            as_str(line)?;
        }
        // Not `find_iter`, which unlike Java skips an empty match right after another match.
        let mut offset = 0;
        while let Some(hit) =
            (offset <= line.len()).then(|| self.regex.find_at(line, offset)).flatten()
        {
            offset = hit.end() + usize::from(hit.is_empty());
            let is_inside_character = line.get(hit.start()).is_some_and(|byte| byte & 0xC0 == 0x80);
            let counted = match self.group {
                _ if is_inside_character => None,
                0 => Some(hit),
                group => self
                    .regex
                    .captures_at(line, hit.start())
                    .and_then(|captures| captures.get(group)),
            };
            if let Some(counted) = counted {
                out.emit(counted.as_bytes(), 1)?;
            }
        }
        Ok(())
    }
}

type Rank<'a> = (Desc<u64>, &'a [u8]);

#[derive(Default)]
pub struct ToRank;

impl StatelessMapper for ToRank {
    type In = (Bytes, u64);
    type Out = (Rank<'static>, ());

    fn map(&self, text: &[u8], count: u64, out: &mut Emitter<Self::Out>) -> Result {
        out.emit((Desc(count), text), ())
    }
}

#[derive(Default)]
pub struct FromRank;

impl StatelessReducer for FromRank {
    type In = (Rank<'static>, ());
    type Out = (u64, Bytes);

    fn reduce(&self, rank: Rank, _: Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let (Desc(count), text) = rank;
        out.emit(count, text)
    }
}
