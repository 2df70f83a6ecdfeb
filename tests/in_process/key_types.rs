//! Keys are printed and partitioned as Hadoop's Writables are.

use std::marker::PhantomData;
use std::path::Path;

use mrhost_plugin_api::__export::{Listed, mappers};
use mrhost_plugin_api::prelude::*;

use crate::host::{self, Files};
use crate::model::assert_same_files;

/// A prime, so that a part's number depends on all of the hash.
const REDUCER_COUNT: i32 = 1009;

/// Keys in ascending order, each with its Writable's `toString()` and `hashCode()` in Hadoop 3.5.
pub trait Samples: Data + 'static {
    const SAMPLES: &[(Self::At<'static>, &str, i32)];
}

macro_rules! samples {
    ($($test:ident: $type:ty = $samples:expr;)*) => {$(
        impl Samples for $type {
            const SAMPLES: &[($type, &str, i32)] = &$samples;
        }

        #[test]
        fn $test() {
            assert_matches_writable::<$type>();
        }
    )*};
}

samples! {
    text_is_like_text: Text = [
        ("", "", 1),
        ("a", "a", 128),
        ("a much longer key than sixteen bytes", "a much longer key than sixteen bytes", 1724779981),
        ("hello world", "hello world", 1923188771),
        ("山东省", "山东省", -1147376408),
    ];
    blob_is_like_bytes_writable: Blob<'static> =
        [(Blob(b""), "", 1), (Blob(b"\0\x01\xff\x7f"), "00 01 ff 7f", 924578)];
    bool_is_like_boolean_writable: bool = [(false, "false", 1), (true, "true", 0)];
    i8_is_like_byte_writable: i8 = [(-7, "-7", -7)];
    i16_is_like_short_writable: i16 = [(-300, "-300", -300)];
    i32_is_like_int_writable: i32 = [
        (i32::MIN, "-2147483648", i32::MIN),
        (-1, "-1", -1),
        (0, "0", 0),
        (123456, "123456", 123456),
    ];
    i64_is_like_long_writable: i64 = [
        (i64::MIN, "-9223372036854775808", 0),
        (-1, "-1", -1),
        (5000000000, "5000000000", 705032704),
        (i64::MAX, "9223372036854775807", -1),
    ];
    u64_is_like_long_writable: u64 = [(5000000000, "5000000000", 705032704)];
    f32_is_like_float_writable: f32 = [
        (-0.0, "-0.0", i32::MIN),
        (f32::from_bits(1), "1.4E-45", 1),
        (1e-4, "1.0E-4", 953267991),
        (0.001, "0.001", 981668463),
        (0.1, "0.1", 1036831949),
        (4.0, "4.0", 1082130432),
        (1e7, "1.0E7", 1259902592),
        (f32::MAX, "3.4028235E38", 2139095039),
        (f32::NAN, "NaN", 2143289344),
    ];
    f64_is_like_double_writable: f64 = [
        (f64::NEG_INFINITY, "-Infinity", 0),
        (-123456789.125, "-1.23456789125E8", 1417674752),
        (-0.0, "-0.0", 0),
        (f64::from_bits(1), "4.9E-324", 1),
        (1e-4, "1.0E-4", -350469331),
        (0.001, "0.001", -755914244),
        (0.1, "0.1", -1717986918),
        (4.0, "4.0", 0),
        (9999999.5, "9999999.5", -268435456),
        (1e7, "1.0E7", 0),
        (f64::MAX, "1.7976931348623157E308", -1),
        (f64::NAN, "NaN", 0),
    ];
    unit_is_like_null_writable: () = [((), "", 0)];
}

/// Emits the samples in descending order.
pub struct EmitSamples<K>(PhantomData<K>);

impl<K> Default for EmitSamples<K> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<K: Samples> StatelessMapper for EmitSamples<K> {
    type In = ((), Text);
    type Out = (K, Text);

    fn map(&self, _: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        K::SAMPLES.iter().rev().try_for_each(|(key, ..)| out.emit_ref(key, &line))
    }
}

fn assert_matches_writable<K: Samples>()
where
    EmitSamples<K>: Listed<mappers>,
{
    let job = |driver: &Driver, input: &Path, output: &Path| {
        driver.read_lines(input).map::<EmitSamples<K>>().lazy_output().write(output)
    };
    // Text output leaves out a NullWritable, and the tab with it.
    let tab = if K::WIDTH == Some(0) { "" } else { "\t" };
    for reducer_count in [1, REDUCER_COUNT] {
        let mut expected = Files::new();
        for (_, text, hash) in K::SAMPLES {
            let part = format!("part-r-{:05}", (hash & i32::MAX) % reducer_count);
            expected.entry(part).or_default().extend(format!("{text}{tab}value\n").bytes());
        }
        let settings = [format!("mapreduce.job.reduces={reducer_count}")];
        assert_same_files(&host::run_job(job, &["value".into()], &settings).files, &expected);
    }
}
