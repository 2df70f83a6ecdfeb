//! An inner join: two inputs with a mapper each, and an enum in the key, which sorts one side
//! first.

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let [left, right, output] = args else { return usage() };
    let left = driver.read_key_values(left).map::<Left>();
    let right = driver.read_key_values(right).map::<Right>();
    left.and(right).group_by_first(1).reduce::<Product>().write(output)
}

#[derive(Data)]
pub enum Side<'a> {
    Left(&'a [u8]),
    Right(&'a [u8]),
}

type Tagged<'a> = (&'a [u8], Side<'a>);

#[derive(Default)]
pub struct Left;

impl StatelessMapper for Left {
    type In = (Bytes, Bytes);
    type Out = (Tagged<'static>, ());

    fn map(&self, key: &[u8], value: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        out.emit((key, Side::Left(value)), ())
    }
}

#[derive(Default)]
pub struct Right;

impl StatelessMapper for Right {
    type In = (Bytes, Bytes);
    type Out = (Tagged<'static>, ());

    fn map(&self, key: &[u8], value: &[u8], out: &mut Emitter<Self::Out>) -> Result {
        out.emit((key, Side::Right(value)), ())
    }
}

#[derive(Default)]
pub struct Product;

impl StatelessReducer for Product {
    type In = (Tagged<'static>, ());
    type Out = (Bytes, (Bytes, Bytes));

    fn reduce(
        &self,
        first: Tagged,
        sides: Values<Self::In>,
        out: &mut Emitter<Self::Out>,
    ) -> Result {
        let (key, _) = first;
        let (mut lefts, mut buffered_rights) = (Vec::<Vec<u8>>::new(), Vec::new());
        // Pairs are ordered by left value, so only the first one's pairs can be streamed.
        let mut first_left_count = 0;
        sides.for_each_with_key(|(_, side), ()| {
            match side {
                Side::Left(left) => {
                    lefts.push(left.to_vec());
                    first_left_count += usize::from(left == lefts[0]);
                }
                Side::Right(right) => {
                    lefts[..first_left_count]
                        .iter()
                        .try_for_each(|left| out.emit(key, (left, right)))?;
                    if first_left_count < lefts.len() {
                        buffered_rights.push(right.to_vec());
                    }
                }
            }
            Ok(())
        })?;
        for equal_lefts in lefts[first_left_count..].chunk_by(|a, b| a == b) {
            for right in &buffered_rights {
                equal_lefts.iter().try_for_each(|left| out.emit(key, (left, right)))?;
            }
        }
        Ok(())
    }
}
