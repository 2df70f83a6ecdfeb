//! The stages that most of the jobs share.

use std::path::Path;

use mrhost_plugin_api::prelude::*;
use mrhost_plugin_api::step::Mapped;

/// A record's key and value.
pub type Pair = (Bytes, Bytes);

/// The key and the value of what follows a line's position.
pub fn split_key_and_value(rest: &[u8]) -> Result<(&[u8], &[u8])> {
    let (value, key) = split_once(rest, b'\t').context("the line has no key field")?;
    Ok((key, value))
}

pub fn read_and_parse<'a>(driver: &'a Driver, input: &Path) -> Job<'a, Pair, Mapped> {
    driver.read_key_values(input).map::<Parse>()
}

/// The job that `model::join_values` describes.
pub fn run_join(driver: &Driver, input: &Path, output: &Path) -> Result<Finished> {
    read_and_parse(driver, input).reduce::<Join>().write(output)
}

#[derive(Default)]
pub struct Parse;

impl StatelessMapper for Parse {
    type In = Pair;
    type Out = Pair;

    fn map(&self, _: &[u8], rest: &[u8], out: &mut Emitter<Pair>) -> Result {
        let (key, value) = split_key_and_value(rest)?;
        out.emit(key, value)
    }
}

#[derive(Default)]
pub struct Join;

impl StatelessReducer for Join {
    type In = Pair;
    type Out = Pair;

    fn reduce(&self, key: &[u8], values: Values<Pair>, out: &mut Emitter<Pair>) -> Result {
        emit_joined(key, values, out)
    }
}

pub fn emit_joined<K: Data>(
    key: &[u8],
    values: Values<(K, Bytes)>,
    out: &mut Emitter<Pair>,
) -> Result {
    out.emit_text(key, |list| {
        let mut separator = "";
        values.for_each(|value| {
            list.push(std::mem::replace(&mut separator, ","))?;
            list.push(value)
        })
    })
}
