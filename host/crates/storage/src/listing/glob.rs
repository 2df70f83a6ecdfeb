//! Hadoop's patterns: comma lists, braces, and wildcards within one name.
//!
//! `globset` is unsuitable: its `?` and `[...]` match a byte, a third of a Chinese character.

use std::ops::RangeInclusive;
use std::path::is_separator;

use anyhow::{Context, Result, ensure};

/// The maximum number of paths to which the braces of one pattern expand.
const MAX_ALTERNATIVES: usize = 10_000;
/// Each pair of braces costs a copy of the pattern, and thousands of pairs would take minutes.
const MAX_COPIED_BYTES: usize = 32 << 20;

/// On Windows a backslash separates names instead.
const BACKSLASH_ESCAPES: bool = !cfg!(windows);

/// Splits `list` at the commas outside braces.
pub fn split_list(list: &[u8]) -> Vec<&[u8]> {
    let (mut items, mut start) = (Vec::new(), 0);
    for syntax_byte in scan_syntax_bytes(list)
        .filter(|syntax_byte| syntax_byte.byte == b',' && syntax_byte.depth == 0)
    {
        items.push(&list[start..syntax_byte.offset]);
        start = syntax_byte.offset + 1;
    }
    items.push(&list[start..]);
    items
}

/// Expands the braces of `pattern` into groups of patterns without braces.
///
/// A path that several patterns of one group match counts once. As in Hadoop, braces that contain a
/// slash act as a comma list does: each of their alternatives makes a group of its own.
pub(super) fn expand_braces(pattern: &[u8]) -> Result<Vec<Vec<Vec<u8>>>> {
    let (mut remaining_count, mut copied_len) = (MAX_ALTERNATIVES, 0);
    let mut groups = Vec::new();
    for path in expand(pattern, has_separator, remaining_count, &mut copied_len)? {
        let group = expand(&path, |_| true, remaining_count, &mut copied_len)?;
        remaining_count -= group.len();
        groups.push(group);
    }
    Ok(groups)
}

fn has_separator(text: &[u8]) -> bool {
    text.iter().any(|&byte| is_separator(byte.into()))
}

fn expand(
    pattern: &[u8],
    filter: fn(&[u8]) -> bool,
    remaining_count: usize,
    copied_len: &mut usize,
) -> Result<Vec<Vec<u8>>> {
    let (mut pending, mut expanded_patterns) = (vec![pattern.to_vec()], Vec::new());
    while let Some(pattern) = pending.pop() {
        let braces = find_outer_braces(&pattern)?;
        match braces.into_iter().find(|&(open, close)| filter(&pattern[open..close])) {
            None => expanded_patterns.push(pattern),
            Some((open, close)) => {
                for alternative in split_list(&pattern[open + 1..close]).into_iter().rev() {
                    *copied_len += open + alternative.len() + pattern.len() - close;
                    ensure!(
                        *copied_len <= MAX_COPIED_BYTES,
                        "it has too many braces for its length"
                    );
                    pending.push([&pattern[..open], alternative, &pattern[close + 1..]].concat());
                }
            }
        }
        ensure!(
            pending.len() + expanded_patterns.len() <= remaining_count,
            "its braces expand to more than {MAX_ALTERNATIVES} paths"
        );
    }
    Ok(expanded_patterns)
}

/// Returns the offsets of each outermost `{` and its `}`.
fn find_outer_braces(pattern: &[u8]) -> Result<Vec<(usize, usize)>> {
    let (mut pairs, mut open) = (Vec::new(), None);
    for syntax_byte in scan_syntax_bytes(pattern).filter(|syntax_byte| syntax_byte.depth == 0) {
        match syntax_byte.byte {
            b'{' => open = Some(syntax_byte.offset),
            b'}' => pairs.extend(open.take().map(|open| (open, syntax_byte.offset))),
            _ => {}
        }
    }
    ensure!(open.is_none(), "a `{{` is never closed");
    Ok(pairs)
}

/// A byte that is neither escaped nor in a class, and its nesting depth in braces.
struct SyntaxByte {
    offset: usize,
    byte: u8,
    depth: usize,
}

fn scan_syntax_bytes(pattern: &[u8]) -> impl Iterator<Item = SyntaxByte> {
    let (mut escaped, mut in_class, mut depth) = (false, false, 0_usize);
    pattern.iter().enumerate().filter_map(move |(offset, &byte)| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if BACKSLASH_ESCAPES => escaped = true,
            b'[' | b']' => in_class = byte == b'[',
            _ if in_class => {}
            _ => {
                depth = depth.saturating_sub(usize::from(byte == b'}'));
                let syntax_byte = SyntaxByte { offset, byte, depth };
                depth += usize::from(byte == b'{');
                return Some(syntax_byte);
            }
        }
        None
    })
}

/// One character of a name. Names need not be UTF-8.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum NameChar {
    Char(char),
    InvalidByte(u8),
}

fn decode_chars(name: &[u8]) -> Vec<NameChar> {
    let mut name_chars = Vec::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        name_chars.extend(chunk.valid().chars().map(NameChar::Char));
        name_chars.extend(chunk.invalid().iter().copied().map(NameChar::InvalidByte));
    }
    name_chars
}

enum Token {
    Literal(NameChar),
    Class { negated: bool, ranges: Vec<RangeInclusive<NameChar>> },
    Star,
}

impl Token {
    fn accepts(&self, name_char: NameChar, ignores_case: bool) -> bool {
        let cases = match name_char {
            NameChar::Char(c) if ignores_case => [c.to_lowercase().next(), c.to_uppercase().next()]
                .map(|case| NameChar::Char(case.unwrap_or(c))),
            _ => [name_char; 2],
        };
        match self {
            Token::Literal(literal) => cases.contains(literal),
            Token::Class { negated, ranges } => {
                ranges.iter().any(|range| cases.iter().any(|case| range.contains(case))) != *negated
            }
            Token::Star => true,
        }
    }
}

/// The pattern for one name of a path, after brace expansion.
pub(super) struct NamePattern {
    source: Vec<u8>,
    tokens: Vec<Token>,
}

/// One `/`-separated part of a pattern.
pub(super) enum Segment {
    Name(NamePattern),
    /// `**`: any number of directories, including none.
    AnyDepth,
}

/// Parses the names of a pattern's path. The last segment is never [`Segment::AnyDepth`].
pub(super) fn parse_segments<'a>(names: impl Iterator<Item = &'a [u8]>) -> Result<Vec<Segment>> {
    let mut segments = Vec::new();
    for name in names {
        let is_recursive = name.starts_with(b"**");
        if is_recursive && !matches!(segments.last(), Some(Segment::AnyDepth)) {
            segments.push(Segment::AnyDepth);
        }
        if name != b"**" {
            // As in Java's and gsutil's globs, `**.log` stands for `**/*.log`.
            segments.push(Segment::Name(NamePattern::parse(&name[usize::from(is_recursive)..])?));
        }
    }
    if let Some(Segment::AnyDepth) = segments.last() {
        segments.push(Segment::Name(NamePattern::parse(b"*")?));
    }
    Ok(segments)
}

/// Whether `text` has a character that is special in a list or a pattern.
pub(super) fn has_special_characters(text: &[u8]) -> bool {
    text.iter().any(|byte| b"*?[{,".contains(byte) || BACKSLASH_ESCAPES && *byte == b'\\')
}

impl NamePattern {
    fn parse(pattern: &[u8]) -> Result<Self> {
        let name_chars = decode_chars(pattern);
        let (mut rest, mut tokens) = (name_chars.as_slice(), Vec::new());
        while !rest.is_empty() {
            tokens.push(if skip_char(&mut rest, '*') {
                ensure!(!skip_char(&mut rest, '*'), "`**` must start a name, as in `logs/**/*.gz`");
                Token::Star
            } else if skip_char(&mut rest, '?') {
                Token::Class { negated: true, ranges: Vec::new() }
            } else if skip_char(&mut rest, '[') {
                parse_class(&mut rest)?
            } else {
                Token::Literal(parse_char(&mut rest).context("a `\\` escapes nothing")?)
            });
        }
        Ok(Self { source: pattern.into(), tokens })
    }

    /// The pattern's source text.
    pub(super) fn source(&self) -> &[u8] {
        &self.source
    }

    /// The one name that matches, if the pattern has no wildcard.
    pub(super) fn to_literal(&self) -> Option<Vec<u8>> {
        let mut name = Vec::new();
        for token in &self.tokens {
            match token {
                Token::Literal(NameChar::Char(c)) => {
                    name.extend(c.encode_utf8(&mut [0; 4]).bytes())
                }
                Token::Literal(NameChar::InvalidByte(byte)) => name.push(*byte),
                _ => return None,
            }
        }
        Some(name)
    }

    pub(super) fn starts_with_wildcard(&self) -> bool {
        !matches!(self.tokens.first(), Some(Token::Literal(_)))
    }

    pub(super) fn matches(&self, name: &[u8], ignores_case: bool) -> bool {
        let name_chars = decode_chars(name);
        let (mut tokens, mut name) = (self.tokens.as_slice(), name_chars.as_slice());
        // Only the latest star backtracks, so no pattern takes exponential time.
        let mut after_star: Option<(&[Token], &[NameChar])> = None;
        loop {
            (tokens, name) = match (tokens, name, after_star) {
                ([], [], _) => return true,
                ([Token::Star, tokens @ ..], _, _) => *after_star.insert((tokens, name)),
                ([token, tokens @ ..], [name_char, name @ ..], _)
                    if token.accepts(*name_char, ignores_case) =>
                {
                    (tokens, name)
                }
                (_, _, Some((tokens, [_, name @ ..]))) => *after_star.insert((tokens, name)),
                _ => return false,
            };
        }
    }
}

fn skip_char(rest: &mut &[NameChar], c: char) -> bool {
    rest.strip_prefix(&[NameChar::Char(c)]).map(|after| *rest = after).is_some()
}

fn parse_char(rest: &mut &[NameChar]) -> Option<NameChar> {
    if BACKSLASH_ESCAPES {
        skip_char(rest, '\\');
    }
    rest.split_off_first().copied()
}

/// Reads what follows a `[`. A `]` that comes first and a `-` that comes last are members.
fn parse_class(rest: &mut &[NameChar]) -> Result<Token> {
    const UNCLOSED: &str = "a `[` is never closed";
    let negated = skip_char(rest, '^') || skip_char(rest, '!');
    let mut ranges = Vec::new();
    while ranges.is_empty() || !skip_char(rest, ']') {
        let low = parse_char(rest).context(UNCLOSED)?;
        let is_range = rest.get(1) != Some(&NameChar::Char(']')) && skip_char(rest, '-');
        let high = if is_range { parse_char(rest).context(UNCLOSED)? } else { low };
        ensure!(low <= high, "a range in `[...]` runs backwards");
        ranges.push(low..=high);
    }
    Ok(Token::Class { negated, ranges })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::format_error;

    fn matches(pattern: &str, name: &str) -> bool {
        NamePattern::parse(pattern.as_bytes()).unwrap().matches(name.as_bytes(), false)
    }

    fn format_expansion(pattern: &str) -> String {
        let groups = expand_braces(pattern.as_bytes()).unwrap();
        let groups: Vec<_> = groups.iter().map(|group| group.join(&b' ')).collect();
        String::from_utf8(groups.join(&b'|')).unwrap()
    }

    #[test]
    fn wildcards_match_whole_characters() {
        for (pattern, matching, other) in [
            ("*.txt", ".txt.txt", "a.txt~"),
            ("a*b*c", "abcb\nc", "abcb"),
            ("?京", "北京", "京"),
            ("[北南]京", "南京", "东京"),
            ("d[1-3x]", "d2", "d4"),
            ("[^a]", "b", "a"),
            ("[!a]", "!", "a"),
            ("[]a-]", "-", "b"),
            ("a[[]1]", "a[1]", "a1"),
            ("a.(b)+", "a.(b)+", "axb"),
        ] {
            assert!(matches(pattern, matching) && !matches(pattern, other), "{pattern}");
        }
    }

    #[test]
    fn letter_case_is_ignored_only_on_request() {
        let pattern = NamePattern::parse("[a-c]é*.txt".as_bytes()).unwrap();
        assert!(pattern.matches("BÉ1.TXT".as_bytes(), true));
        assert!(!pattern.matches("BÉ1.TXT".as_bytes(), false));
    }

    #[test]
    fn many_stars_fail_quickly() {
        assert!(!matches(&("*a".repeat(100) + "b"), &"a".repeat(250)));
    }

    #[test]
    #[cfg(unix)]
    fn a_backslash_escapes_any_character() {
        assert_eq!(NamePattern::parse(br"a\[1\]\*").unwrap().to_literal().unwrap(), b"a[1]*");
        assert_eq!(split_list(br"a\,b,\{c,d"), [br"a\,b".as_slice(), br"\{c", b"d"]);
    }

    #[test]
    fn commas_in_braces_and_classes_do_not_end_a_path() {
        assert_eq!(split_list(b"a,{b,{c,d}},[,]"), [b"a".as_slice(), b"{b,{c,d}}", b"[,]"]);
    }

    #[test]
    fn braces_nest_and_may_contain_slashes_or_nothing() {
        assert_eq!(format_expansion("{a,b{1,2}}{,x}}"), "a} ax} b1} b1x} b2} b2x}");
        assert_eq!(format_expansion("in/{a{1,2},sub/c}"), "in/a1 in/a2|in/sub/c");
    }

    #[test]
    fn malformed_patterns_are_rejected_with_the_reason() {
        assert!(format_error(NamePattern::parse(b"[abc")).contains("`[` is never closed"));
        assert!(format_error(NamePattern::parse(b"[z-a]")).contains("backwards"));
        assert!(format_error(expand_braces(b"{a,{b}")).contains("`{` is never closed"));
        assert!(format_error(expand_braces(&b"{a,b}".repeat(60))).contains("more than 10000"));
        assert!(format_error(expand_braces(&b"{a}".repeat(40_000))).contains("too many braces"));
    }
}
