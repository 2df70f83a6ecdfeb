//! PageRank over lines `page target target...`: a loop of jobs that a counter ends.
//!
//! Ranks start at 1, and a page with no links distributes no rank.

use mrhost_plugin_api::prelude::*;

const DAMPING: f64 = 0.85;
/// A page whose rank changes by less than this has converged.
const TOLERANCE: f64 = 1e-6;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    // Reject an existing output directory now, not after all iterations.
    driver.check_output(output)?;
    let mut pages = driver.read_lines(inputs).map::<Links>().reduce::<Start>().then()?;
    loop {
        let iteration;
        (pages, iteration) = pages.map::<Share>().reduce::<Gather>().then_with_counters()?;
        if iteration.counter("pagerank", "UNSETTLED") == 0 {
            return pages.map::<RankAlone>().write(output);
        }
    }
}

#[derive(Clone, Data)]
pub struct Page {
    rank: f64,
    targets: Vec<String>,
}

#[derive(Clone, Data)]
pub enum Message {
    Old(Page),
    Share(f64),
}

#[derive(Default)]
pub struct Links;

impl StatelessMapper for Links {
    type In = ((), Text);
    type Out = (Text, Option<String>);

    fn map(&self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        let Some(page) = words(line).next() else { return Ok(()) };
        words(line).skip(1).try_for_each(|target| out.emit(page, Some(target.into())))?;
        words(line).try_for_each(|name| out.emit(name, None))
    }
}

#[derive(Default)]
pub struct Start;

impl StatelessReducer for Start {
    type In = (Text, Option<String>);
    type Out = (Text, Page);

    fn reduce(
        &self,
        name: &str,
        targets: Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result {
        out.emit(name, Page { rank: 1.0, targets: targets.into_iter().flatten().collect() })
    }
}

#[derive(Default)]
pub struct Share;

impl StatelessMapper for Share {
    type In = (Text, Page);
    type Out = (Text, Message);

    fn map(&self, name: &str, page: Page, out: &mut Emitter<Self::Out>) -> Result {
        let share = page.rank / page.targets.len() as f64;
        page.targets.iter().try_for_each(|target| out.emit(target, Message::Share(share)))?;
        out.emit(name, Message::Old(page))
    }
}

pub struct Gather {
    unconverged_pages: Counter,
}

impl Create for Gather {
    fn create(task: &Task) -> Result<Self> {
        Ok(Self { unconverged_pages: task.counter("pagerank", "UNSETTLED") })
    }
}

impl StatelessReducer for Gather {
    type In = (Text, Message);
    type Out = (Text, Page);

    fn reduce(
        &self,
        name: &str,
        messages: Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result {
        let (mut old, mut rank) = (None, 1.0 - DAMPING);
        for message in messages {
            match message {
                Message::Old(page) => old = Some(page),
                Message::Share(share) => rank += DAMPING * share,
            }
        }
        let old = old.context("every target is a page")?;
        if (rank - old.rank).abs() >= TOLERANCE {
            self.unconverged_pages.add(1);
        }
        out.emit(name, Page { rank, ..old })
    }
}

#[derive(Default)]
pub struct RankAlone;

impl StatelessMapper for RankAlone {
    type In = (Text, Page);
    type Out = (Text, f64);

    fn map(&self, name: &str, page: Page, out: &mut Emitter<Self::Out>) -> Result {
        out.emit(name, page.rank)
    }
}
