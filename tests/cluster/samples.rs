//! Seeded input generators.

use fastrand::Rng;

const WORDS: [&str; 10] =
    ["apple", "Apple", "fig", "pear", "quince", "what", "when", "where", "北京", "数据"];

fn generate_lines(
    seed: u64,
    line_count: usize,
    generate_line: impl Fn(&mut Rng, usize) -> String,
) -> String {
    let mut rng = Rng::with_seed(seed);
    (0..line_count).map(|index| generate_line(&mut rng, index) + "\n").collect()
}

fn generate_word(rng: &mut Rng) -> String {
    format!("{}{}", rng.choice(WORDS).unwrap(), rng.u8(..20))
}

/// Lines of a few of 200 words.
pub fn generate_prose(seed: u64, line_count: usize) -> String {
    generate_lines(seed, line_count, |rng, _| {
        Vec::from_iter((0..rng.u8(1..8)).map(|_| generate_word(rng))).join(" ")
    })
}

/// `word<TAB>number`, with numbers up to 100.
pub fn generate_scores(seed: u64, line_count: usize) -> String {
    generate_lines(seed, line_count, |rng, _| format!("{}\t{}", generate_word(rng), rng.u8(..=100)))
}

/// `word<TAB>seed-line`, so that each value identifies its file and line.
pub fn generate_numbered_lines(seed: u64, line_count: usize) -> String {
    generate_lines(seed, line_count, |rng, index| format!("{}\t{seed}-{index}", generate_word(rng)))
}

/// Two integers.
pub fn generate_pairs(seed: u64, line_count: usize) -> String {
    generate_lines(seed, line_count, |rng, _| format!("{} {}", rng.i8(..), rng.i32(..)))
}
