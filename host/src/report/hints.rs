//! Hints about likely user errors that Hadoop would silently ignore.

use std::fmt::Display;

use mrhost_common::config::{self, Configuration};
use mrhost_common::diagnostics::escape_line;

/// Logs a hint.
pub fn log_hint(text: impl Display) {
    log::info!("hint: {text}");
}

/// Returns the candidate that `word` is most likely a misspelling of.
pub fn find_closest_match<T: AsRef<str>>(
    word: &str,
    candidates: impl IntoIterator<Item = T>,
) -> Option<T> {
    let normalize = |text: &str| text.to_lowercase().replace(['.', '-', '_'], "");
    let (word, max_distance) = (normalize(word), (word.len() / 4).min(2));
    let add_distance = |candidate: T| {
        (strsim::damerau_levenshtein(&word, &normalize(candidate.as_ref())), candidate)
    };
    let closest = candidates.into_iter().map(add_distance).min_by_key(|(distance, _)| *distance);
    closest.filter(|(distance, _)| *distance <= max_distance).map(|(_, candidate)| candidate)
}

fn suggest_known_key(key: &str) -> Option<&'static str> {
    find_closest_match(key, config::list_known_keys()).filter(|known| *known != key)
}

/// Logs the `-D` keys that are close to a known key. Call it before the tool runs.
pub fn log_misspelled_keys(config: &Configuration) {
    for key in config.list_unread_keys() {
        if let Some(suggestion) = suggest_known_key(key) {
            log_hint(format_args!(
                "-D{} is not a known key; did you mean {suggestion}?",
                escape_line(key)
            ));
        }
    }
}

/// Logs the other `-D` keys that nothing read. A failed tool may have stopped before reading them,
/// so then only those are logged that are close to a key that it looked up and did not find.
pub fn log_unread_keys(config: &Configuration, has_succeeded: bool) {
    let missing_keys = config.list_missing_keys();
    for key in config.list_unread_keys().filter(|key| suggest_known_key(key).is_none()) {
        let message = format!("nothing read -D{}", escape_line(key));
        let library_keys = missing_keys
            .iter()
            .filter(|missing| !config::list_known_keys().any(|known| known == *missing));
        match find_closest_match(key, library_keys) {
            Some(suggestion) => {
                log_hint(format_args!("{message}; did you mean {}?", escape_line(suggestion)))
            }
            None if has_succeeded => log_hint(message),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_gets_the_closest_known_key() {
        for (key, suggestion) in [
            ("mapreduce.job.reducers", "mapreduce.job.reduces"),
            ("mapreduce.job.queue.name", "mapreduce.job.queuename"),
            ("fs.defaultfs", "fs.defaultFS"),
            ("mrhost.memroy", "mrhost.memory"),
            ("mapred.reduce.task", "mapred.reduce.tasks"),
        ] {
            assert_eq!(suggest_known_key(key), Some(suggestion));
        }
    }

    #[test]
    fn other_hadoop_keys_get_no_suggestion() {
        for key in ["mapreduce.job.maps", "mapreduce.job.tags", "mapreduce.map.memory.mb", "k"] {
            assert_eq!(suggest_known_key(key), None, "{key}");
        }
        assert!(config::list_known_keys().all(|key| suggest_known_key(key).is_none()));
    }
}
