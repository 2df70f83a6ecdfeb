//! Compressed files and blocks: decompression never panics, and compression round-trips.

#![no_main]

use std::io::{self, Cursor, Read};

use mrhost_common::executor::Executor;
use mrhost_formats::codec::{BlockCompressor, Codec, Decompressor};
use mrhost_fuzz::select_option;

const MAX_OUTPUT_BYTES: usize = 1 << 20;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, bytes @ ..] = input else { return };
    let codec = select_option(*choice, &Codec::ALL);
    if let Ok(reader) =
        codec.create_reader(Box::new(Cursor::new(bytes.to_vec())), &Executor::default())
    {
        _ = io::copy(&mut reader.take(MAX_OUTPUT_BYTES as u64), &mut io::sink());
    }
    let (mut decompressor, mut output_buffer) = (Decompressor::new(codec).unwrap(), Vec::new());
    _ = decompressor.decompress(bytes, &mut output_buffer, |len| len < MAX_OUTPUT_BYTES);

    // mrhost implements the block framing of these two codecs.
    if matches!(codec, Codec::Snappy | Codec::Lz4) {
        let mut compressed = Vec::new();
        BlockCompressor::new(codec).unwrap().compress(bytes, &mut compressed).unwrap();
        let len = decompressor.decompress(&compressed, &mut output_buffer, |_| true).unwrap();
        assert_eq!(&output_buffer[..len], bytes);
    }
});
