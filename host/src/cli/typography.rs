//! Detection of options that a word processor, a web page or an input method has rewritten.
//!
//! Such an option would reach the tool as a path, or set a key that nothing reads.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, bail};

/// Unicode's `Dash` property without the ASCII hyphen, then the characters that look the same.
const DASHES: &str = "\u{58A}\u{5BE}\u{1400}\u{1806}\u{2010}\u{2011}\u{2012}\u{2013}\u{2014}\u{2015}\
    \u{2053}\u{207B}\u{208B}\u{2212}\u{2E17}\u{2E1A}\u{2E3A}\u{2E3B}\u{2E40}\u{2E5D}\u{301C}\u{3030}\
    \u{30A0}\u{FE31}\u{FE32}\u{FE58}\u{FE63}\u{FF0D}\u{10D6E}\u{10EAD}\
    \u{AD}\u{2D7}\u{2043}\u{2500}\u{2796}\u{30FC}\u{FF70}";
const QUOTES: &str = "‘’‚‛“”„‟«»‹›「」『』＂＇′″";
const ZERO_WIDTH: &str = "\u{200B}\u{200C}\u{200D}\u{200E}\u{200F}\u{2060}\u{FEFF}";
/// The offset of a full-width form from its ASCII character.
const FULL_WIDTH_OFFSET: u32 = 0xFEE0;

/// If `character` is typographic, returns its ASCII replacement, if any, and its description.
fn find_replacement(character: char) -> Option<(Option<char>, &'static str)> {
    match character {
        _ if character.is_ascii() => None,
        _ if DASHES.contains(character) => Some((Some('-'), "a typographic dash")),
        _ if QUOTES.contains(character) => Some((None, "a typographic quote")),
        _ if ZERO_WIDTH.contains(character) => Some((None, "a zero-width character")),
        _ if character.is_whitespace() => Some((Some(' '), "a typographic space")),
        '！'..='～' => {
            let ascii = char::from_u32(u32::from(character) - FULL_WIDTH_OFFSET);
            Some((ascii, "a full-width character"))
        }
        _ => None,
    }
}

fn to_ascii(text: &str) -> String {
    let replace =
        |character| find_replacement(character).map_or(Some(character), |(ascii, _)| ascii);
    text.chars().filter_map(replace).collect()
}

/// Fails if `text` has a typographic character before its first `=`. The value is never shown.
pub(super) fn validate_option_name(text: &str) -> Result<()> {
    let name = text.split('=').next().unwrap_or_default();
    let describe = |character| Some((character, find_replacement(character)?.1));
    // Within a Japanese key, the prolonged sound mark is a letter.
    let letters =
        name.char_indices().filter(|&(index, letter)| index == 0 || !"ーｰ".contains(letter));
    let Some((character, description)) = letters.map(|(_, letter)| letter).find_map(describe)
    else {
        return Ok(());
    };
    let ascii = to_ascii(text);
    bail!(
        "the option {:?} has {description}, {character:?} (U+{:04X}); retype it in ASCII",
        ascii.trim_start().split(['=', ':', ' ']).next().unwrap_or_default(),
        u32::from(character)
    )
}

/// Fails if `argument` names no file and is a rewritten option. `is_option` gets the ASCII form,
/// without its leading dashes.
pub(super) fn reject_rewritten_option(
    argument: &OsStr,
    is_option: impl Fn(&str) -> bool,
) -> Result<()> {
    let Some(text) = argument.to_str().filter(|text| !text.is_ascii()) else { return Ok(()) };
    let ascii = to_ascii(text);
    let option_body = ascii.trim_start().strip_prefix('-').map(|rest| rest.trim_start_matches('-'));
    if option_body.is_some_and(is_option) && !Path::new(argument).exists() {
        validate_option_name(text)?;
    }
    Ok(())
}
