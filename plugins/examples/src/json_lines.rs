//! Bytes sent to each user, from lines such as `{"user": "li", "bytes": 512}`: a struct as a row.

use mrhost_plugin_api::prelude::*;

pub fn run(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    let requests = driver.read_table(inputs).set_for_input("mrhost.table.format", "jsonl");
    requests.map::<ByUser>().aggregate::<Sum>().write(output)
}

#[derive(Data)]
pub struct Request<'a> {
    bytes: u64,
    user: &'a str,
}

#[derive(Default)]
pub struct ByUser;

impl StatelessMapper for ByUser {
    type In = ((), Request<'static>);
    type Out = (Text, u64);

    fn map(&self, _: (), request: Request, out: &mut Emitter<Self::Out>) -> Result {
        out.emit(request.user, request.bytes)
    }
}
