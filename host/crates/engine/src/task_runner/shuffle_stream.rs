//! The byte streams between map and reduce tasks that run in separate processes.
//!
//! A map task writes a byte stream for each partition. A reduce task reads the streams of all map
//! tasks, concatenated in input order. Besides sorted runs, one stream of each map task carries its
//! counters, so they arrive once however often the task ran. If the job's groups must be verified
//! across partitions, one reduce task also receives the distinct keys of all partitions.

use std::collections::BTreeSet;
use std::io::{BufRead, Write};
use std::mem;

use anyhow::{Result, bail};

use super::ShuffleWriter;
use crate::grouping::{GroupVerifier, extract_keys};
use crate::runs::{Merge, Run, merge_all, read_length_prefixed, write_length_prefixed};
use crate::spool::Spiller;
use crate::{Counters, Engine, Shuffle};

const RUN_TAG: u8 = b'r';
const COUNTERS_TAG: u8 = b'c';
const KEYS_TAG: u8 = b'k';
/// The partition whose reduce task verifies the groups.
const VERIFYING_PARTITION: u32 = 0;

/// Writes the `runs` and `counters` of the map task `task_index` to the streams of their
/// partitions.
pub(super) fn write_shuffle_output(
    engine: Engine,
    shuffle: &Shuffle,
    task_index: usize,
    runs: &[Run],
    counters: &Counters,
    shuffle_writer: &mut dyn ShuffleWriter,
) -> Result<()> {
    let counter_partition = (task_index % shuffle.reducer_count as usize) as u32;
    let nonempty_partitions = runs.iter().flat_map(Run::segments).map(|segment| segment.partition);
    let verifying_partition = create_global_verifier(shuffle).map(|_| VERIFYING_PARTITION);
    for partition in BTreeSet::from_iter(
        nonempty_partitions.chain([counter_partition]).chain(verifying_partition),
    ) {
        engine.job_context.cancellation.check_cancelled_and_heartbeat()?;
        let writer = shuffle_writer.get_partition_writer(partition)?;
        for (run, segment) in
            runs.iter().filter_map(|run| Some((run, run.find_segment(partition)?)))
        {
            writer.write_all(&[RUN_TAG])?;
            run.export(segment, writer)?;
        }
        if Some(partition) == verifying_partition {
            runs.iter().try_for_each(|run| export_keys(engine, run, writer))?;
        }
        if partition == counter_partition {
            writer.write_all(&[COUNTERS_TAG])?;
            write_length_prefixed(writer, &postcard::to_vec(counters)?)?;
        }
    }
    Ok(())
}

/// Returns a verifier if the groups must be verified across partitions.
pub(super) fn create_global_verifier(shuffle: &Shuffle) -> Option<GroupVerifier<'_>> {
    GroupVerifier::new(shuffle).filter(GroupVerifier::spans_partitions)
}

fn export_keys(engine: Engine, run: &Run, writer: &mut dyn Write) -> Result<()> {
    let keys = extract_keys(engine, run, &mut Spiller::new(&engine.settings.scratch_directory))?;
    for segment in keys.segments() {
        writer.write_all(&[KEYS_TAG])?;
        writer.write_all(&segment.partition.to_le_bytes())?;
        keys.export(segment, writer)?;
    }
    Ok(())
}

/// Returns the runs of `partition`, and the runs with the keys of all partitions.
pub(super) fn read_shuffle_input(
    engine: Engine,
    shuffle: &Shuffle,
    partition: u32,
    reader: &mut dyn BufRead,
) -> Result<[Vec<Run>; 2]> {
    let [mut runs, mut key_runs] = [(); 2].map(|()| RunImporter::new(engine, shuffle));
    let mut counters = Vec::new();
    while let Some(&tag) = reader.fill_buf()?.first() {
        reader.consume(1);
        match tag {
            RUN_TAG => runs.import_run(partition, reader)?,
            KEYS_TAG => {
                let mut key_partition = [0; 4];
                reader.read_exact(&mut key_partition)?;
                key_runs.import_run(u32::from_le_bytes(key_partition), reader)?;
            }
            COUNTERS_TAG => {
                read_length_prefixed(reader, &mut counters)?;
                engine.job_context.lock_counters().merge(postcard::from_bytes(&counters)?);
            }
            _ => bail!("the shuffle input of partition {partition} has the invalid tag {tag:#04x}"),
        }
    }
    Ok([runs, key_runs].map(RunImporter::into_runs))
}

/// Keeps imported runs in input order, and merges them while they arrive: even a run on disk takes
/// some memory, and a million map tasks may each send a few.
struct RunImporter<'a> {
    engine: Engine<'a>,
    shuffle: &'a Shuffle,
    spiller: Spiller<'a>,
    merged: Vec<Run>,
    recent: Vec<Run>,
}

impl<'a> RunImporter<'a> {
    fn new(engine: Engine<'a>, shuffle: &'a Shuffle) -> Self {
        let spiller = Spiller::new(&engine.settings.scratch_directory);
        Self { engine, shuffle, spiller, merged: Vec::new(), recent: Vec::new() }
    }

    fn import_run(&mut self, partition: u32, reader: &mut dyn BufRead) -> Result<()> {
        self.recent.push(Run::import(self.engine, partition, reader, &mut self.spiller)?);
        if self.recent.len() == Merge::MAX_RUNS {
            let recent = mem::take(&mut self.recent);
            self.merged.push(merge_all(self.engine, self.shuffle, recent)?);
            // A new file, so that the old one is deleted.
            self.spiller = Spiller::new(&self.engine.settings.scratch_directory);
        }
        Ok(())
    }

    fn into_runs(mut self) -> Vec<Run> {
        self.merged.append(&mut self.recent);
        self.merged
    }
}
