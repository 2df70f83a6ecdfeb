//! Random inputs, and random job settings to run on them.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::host::{self, BuildJob, JobResult};

/// One line of input, which is written as `position<TAB>value<TAB>key`.
pub struct Record {
    pub position: usize,
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

impl Record {
    pub fn to_line(&self) -> Vec<u8> {
        let position = format!("{:07}\t", self.position);
        [position.as_bytes(), &self.value, b"\t", &self.key, b"\n"].concat()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum KeyDistribution {
    AllEqual,
    AllDistinct,
    Short,
    /// Around the 15 bytes that a record holds inline.
    Medium,
    Long,
    SharedPrefix,
    PrefixesOfEachOther,
    /// Distinct at first, so that the engine stops hashing, and then few.
    DistinctThenFew,
    /// High cardinality, so that repeats are far apart. Some are too long to be inline.
    Many,
}

#[derive(Clone, Copy, Debug)]
pub enum ValueDistribution {
    /// The engine stores a run of equal values once.
    AllEqual,
    Runs,
    Distinct,
    /// From empty to several times the inline size, and a few far larger than a block.
    MixedSizes,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub seed: u64,
    pub record_count: usize,
    pub keys: KeyDistribution,
    pub values: ValueDistribution,
    pub file_count: usize,
    pub split_size: usize,
    pub reducer_count: usize,
    pub thread_count: usize,
    pub memory: &'static str,
    pub sort_factor: usize,
}

/// The bytes that an encoding escapes, two cases of a letter, and some that are negative in Java.
const ALPHABET: &[u8] = b"\0\0\x01\x02aAb\x80\xff";

impl Case {
    /// Enough records for several batches, sub-splits and spills.
    pub const TYPICAL: Self = Self {
        seed: 0,
        record_count: 20_000,
        keys: KeyDistribution::Short,
        values: ValueDistribution::Distinct,
        file_count: 2,
        split_size: 1 << 30,
        reducer_count: 2,
        thread_count: 2,
        memory: "64k",
        sort_factor: 10,
    };

    pub fn generate_records(&self) -> Vec<Record> {
        let rng = &mut Rng::with_seed(self.seed);
        let record = |position| Record {
            position,
            key: self.generate_key(position, rng),
            value: self.generate_value(position, rng),
        };
        (0..self.record_count).map(record).collect()
    }

    pub fn run_job(&self, build: BuildJob) -> JobResult {
        let mut rng = Rng::with_seed(self.seed);
        let file_boundaries =
            Vec::from_iter((1..self.file_count).map(|_| rng.usize(..=self.record_count)));
        let mut inputs = vec![Vec::new(); self.file_count];
        for record in self.generate_records() {
            let file = file_boundaries.iter().filter(|&&end| end <= record.position).count();
            inputs[file].extend(record.to_line());
        }
        let settings = [
            format!("mapreduce.input.fileinputformat.split.maxsize={}", self.split_size),
            format!("mapreduce.job.reduces={}", self.reducer_count),
            format!("mapreduce.task.io.sort.factor={}", self.sort_factor),
            format!("mrhost.memory={}", self.memory),
            format!("mrhost.threads={}", self.thread_count),
        ];
        host::run_job(build, &inputs, &settings)
    }

    fn generate_key(&self, position: usize, rng: &mut Rng) -> Vec<u8> {
        let padded = |len, rng: &mut Rng| [vec![b'a'; len], generate_letters(3, rng)].concat();
        match self.keys {
            KeyDistribution::AllEqual => vec![b'a'; self.seed as usize % 32],
            KeyDistribution::DistinctThenFew if position > self.record_count * 3 / 4 => {
                generate_letters(2, rng)
            }
            KeyDistribution::AllDistinct | KeyDistribution::DistinctThenFew => {
                [generate_letters(4, rng), position.to_string().into()].concat()
            }
            KeyDistribution::Many => {
                let number = rng.usize(..self.record_count);
                number.to_string().repeat(1 + number % 3).into()
            }
            KeyDistribution::Short => generate_letters(3, rng),
            KeyDistribution::Medium => padded(rng.usize(5..18), rng),
            KeyDistribution::Long => generate_letters(300, &mut Rng::with_seed(rng.u64(..500))),
            KeyDistribution::SharedPrefix => padded(20 + self.seed as usize % 280, rng),
            KeyDistribution::PrefixesOfEachOther => {
                vec![ALPHABET[self.seed as usize % 9]; rng.usize(..70)]
            }
        }
    }

    fn generate_value(&self, position: usize, rng: &mut Rng) -> Vec<u8> {
        match self.values {
            ValueDistribution::AllEqual => b"1".into(),
            ValueDistribution::Runs => {
                (position / 700).to_string().repeat(1 + position / 700 % 20).into()
            }
            ValueDistribution::Distinct => position.to_string().into(),
            ValueDistribution::MixedSizes if rng.usize(..3000) == 0 => {
                vec![b'v'; rng.usize(..100_000)]
            }
            ValueDistribution::MixedSizes => generate_letters(50, rng),
        }
    }
}

fn generate_letters(max_len: usize, rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(..=max_len)).map(|_| ALPHABET[rng.usize(..ALPHABET.len())]).collect()
}

prop_compose! {
    fn generate_cases()(
        seed in any::<u64>().no_shrink(),
        record_count in prop_oneof![1 => 0..20usize, 7 => 500..12_000usize],
        keys in select(&[
            KeyDistribution::AllEqual,
            KeyDistribution::AllDistinct,
            KeyDistribution::Short,
            KeyDistribution::Medium,
            KeyDistribution::Long,
            KeyDistribution::SharedPrefix,
            KeyDistribution::PrefixesOfEachOther,
            KeyDistribution::DistinctThenFew,
        ]),
        values in select(&[ValueDistribution::AllEqual, ValueDistribution::Runs, ValueDistribution::Distinct, ValueDistribution::MixedSizes]),
        file_count in 1..5usize,
        split_size in prop_oneof![Just(1 << 30), 10_000..200_000usize],
        reducer_count in select(&[1, 1, 2, 3, 7]),
        thread_count in select(&[1, 2, 3, 8]),
        memory in select(&["256m", "2m", "300k", "64k"]),
        sort_factor in select(&[100, 3, 2]),
    ) -> Case {
        Case { seed, record_count, keys, values, file_count, split_size, reducer_count, thread_count, memory, sort_factor }
    }
}

pub fn create_proptest_config(seed: u64, case_count: u32) -> ProptestConfig {
    ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..ProptestConfig::default()
    }
}

/// Tests use different seeds, so that together they cover more cases.
pub fn for_random_cases(seed: u64, assert_property: impl Fn(Case)) {
    proptest!(create_proptest_config(seed, 24), |(case in generate_cases())| assert_property(case));
}
