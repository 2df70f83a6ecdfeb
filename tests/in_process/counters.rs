//! A counter that outlives the instance that created it.

use std::sync::Arc;

use mrhost_plugin_api::prelude::*;

use crate::host;

pub struct CountInShared(Arc<Counter>);

impl Create for CountInShared {
    fn create(task: &Task) -> Result<Self> {
        let load = || {
            task.count("test", "LOADS", 1);
            Ok(task.counter("test", "LINES"))
        };
        task.shared("counter", load).map(Self)
    }
}

impl Mapper for CountInShared {
    type In = ((), Bytes);
    type Out = (Bytes, ());

    fn map(&mut self, _: (), line: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        self.0.add(1);
        out.emit(line, ())
    }
}

fn create_inputs() -> Vec<Vec<u8>> {
    vec![String::from_iter((0..1000).map(|index| format!("{index}\n"))).into(); 5]
}

#[test]
fn a_shared_counter_counts_once_and_not_in_the_sampling_run() {
    for (thread_count, reducer_count) in [(1, 1), (3, 1), (1, 3), (3, 3)] {
        let settings = [
            format!("mrhost.threads={thread_count}"),
            format!("mapreduce.job.reduces={reducer_count}"),
        ];
        let output = host::run_job(
            |driver, input, output| {
                driver.read_lines(input).map::<CountInShared>().total_order().write(output)
            },
            &create_inputs(),
            &settings,
        );
        assert_eq!(["LINES", "LOADS"].map(|name| output.get_user_counter("test", name)), [5000, 1]);
    }
}
