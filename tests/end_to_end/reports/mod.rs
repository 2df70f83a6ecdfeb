//! Progress, the summary, hints and report files.

mod files;
mod hints;
#[cfg(target_os = "linux")]
mod page;
#[cfg(target_os = "linux")]
mod progress;
mod summary;

/// Half of the 20,000 words are `word`, and all others are distinct.
fn generate_skewed_input(word: &str) -> String {
    (0..10_000).map(|index| format!("{word} {index}\n")).collect()
}
