//! The table workloads, on the columns of `tests/bench/sales.py`.

use mrhost_plugin_api::prelude::*;

const START_DATE: Date = Date::new(2023, 4, 1);
const MIN_QUANTITY: i32 = 9;

pub fn summarize(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let (inputs, output) = inputs_and_output(args)?;
    driver.read_table(inputs).map::<RecentOrders>().aggregate::<MergeSummaries>().write(output)
}

pub fn filter(driver: &Driver, args: &[OsString]) -> Result<Finished> {
    let [input, output, format] = args else { return usage() };
    let job = driver.read_table(input).map::<LargeSales>().reducers(0);
    match format.to_str() {
        Some("csv") => job.write_csv(output),
        Some("jsonl") => job.write_json_lines(output),
        Some("parquet") => job.write_parquet(output),
        _ => usage(),
    }
}

#[derive(Data)]
pub struct Order<'a> {
    order_id: i64,
    order_date: Date,
    shipped_at: Timestamp,
    city: &'a str,
    category: &'a str,
    quantity: i32,
    price: Decimal<2>,
    weight: Option<f64>,
}

#[derive(Clone, Data)]
pub struct Summary {
    order_count: u64,
    quantity: i64,
    price: Decimal<2>,
    weight: f64,
    first_order_id: i64,
    last_shipped_at: Timestamp,
}

#[derive(Default)]
pub struct RecentOrders;

impl StatelessMapper for RecentOrders {
    type In = ((), Order<'static>);
    type Out = ((Text, Text), Summary);

    fn map(&self, _: (), order: Order, out: &mut Emitter<Self::Out>) -> Result {
        if order.order_date < START_DATE {
            return Ok(());
        }
        let summary = Summary {
            order_count: 1,
            quantity: order.quantity.into(),
            price: order.price,
            weight: order.weight.unwrap_or(0.0),
            first_order_id: order.order_id,
            last_shipped_at: order.shipped_at,
        };
        out.emit((order.city, order.category), summary)
    }
}

#[derive(Default)]
pub struct MergeSummaries;

impl Combiner for MergeSummaries {
    type Value = Summary;

    fn combine(&self, total: &mut Summary, next: Summary) -> Result {
        total.order_count += next.order_count;
        total.quantity += next.quantity;
        total.price += next.price;
        // The weights are multiples of an eighth, so this sum is exact.
        total.weight += next.weight;
        total.first_order_id = total.first_order_id.min(next.first_order_id);
        total.last_shipped_at = total.last_shipped_at.max(next.last_shipped_at);
        Ok(())
    }
}

#[derive(Data)]
pub struct Sale<'a> {
    order_id: i64,
    customer: &'a str,
    order_date: Date,
    shipped_at: Timestamp,
    city: &'a str,
    category: &'a str,
    quantity: i32,
    price: Decimal<2>,
    weight: Option<f64>,
    comment: &'a str,
}

#[derive(Default)]
pub struct LargeSales;

impl StatelessMapper for LargeSales {
    type In = ((), Sale<'static>);
    type Out = ((), Sale<'static>);

    fn map(&self, _: (), sale: Sale, out: &mut Emitter<Self::Out>) -> Result {
        if sale.quantity >= MIN_QUANTITY { out.emit((), sale) } else { Ok(()) }
    }
}
