//! Contract tests for every codec.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use mrhost_common::executor::Executor;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// An in-memory file that remains readable after its writer is dropped.
#[derive(Clone, Default)]
struct SharedBuffer(Arc<Mutex<Vec<u8>>>);

impl Write for SharedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn compress(codec: Codec, uncompressed: &[u8], thread_count: usize, write_size: usize) -> Vec<u8> {
    let file = SharedBuffer::default();
    let mut compressor =
        codec.create_writer(Box::new(file.clone()), &Executor::new(thread_count)).unwrap();
    for part in uncompressed.chunks(write_size) {
        compressor.write_all(part).unwrap();
        compressor.flush().unwrap();
    }
    compressor.finish().unwrap();
    file.0.lock().unwrap().clone()
}

fn compress_serially(codec: Codec, uncompressed: &[u8]) -> Vec<u8> {
    compress(codec, uncompressed, 1, usize::MAX)
}

fn decompress(codec: Codec, compressed: &[u8], thread_count: usize) -> Result<Vec<u8>> {
    let mut uncompressed = Vec::new();
    codec
        .create_reader(Box::new(Cursor::new(compressed.to_vec())), &Executor::new(thread_count))?
        .read_to_end(&mut uncompressed)?;
    Ok(uncompressed)
}

fn get_decompression_error(codec: Codec, compressed: &[u8]) -> String {
    decompress(codec, compressed, 2).map(|uncompressed| uncompressed.len()).unwrap_err().to_string()
}

fn generate_text(len: usize) -> Vec<u8> {
    let lines = (0u64..).flat_map(|n| format!("行 {:>30}\n", n * n % 9973).into_bytes());
    lines.take(len).collect()
}

fn compress_lz4_frame(uncompressed: &[u8]) -> Vec<u8> {
    let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
    encoder.write_all(uncompressed).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_suffix_chooses_the_codec_in_any_letter_case() {
    assert_eq!(Codec::for_path(Path::new("in/日志.txt.GZ")), Some(Codec::Gzip));
    for path in ["a.gz.txt", "a.gz/b", "gz", "a.tgz"] {
        assert_eq!(Codec::for_path(Path::new(path)), None, "{path}");
    }
}

#[test]
fn output_is_compressed_only_on_request_and_by_a_known_codec() {
    let mut configuration = Configuration::default();
    configuration.set(COMPRESS_OUTPUT, "true");
    assert_eq!(Codec::for_output(&configuration).unwrap(), Some(Codec::Deflate));
    for codec in Codec::ALL {
        configuration.set(OUTPUT_CODEC, codec.get_class_name());
        assert_eq!(Codec::for_output(&configuration).unwrap(), Some(codec));
    }
    configuration.set(OUTPUT_CODEC, "com.example.NoSuchCodec");
    let message = format!("{:#}", Codec::for_output(&configuration).unwrap_err());
    assert!(message.contains("NoSuchCodec") && message.contains("GzipCodec"), "{message}");
    configuration.set(COMPRESS_OUTPUT, "false");
    assert_eq!(Codec::for_output(&configuration).unwrap(), None);
}

#[test]
fn output_is_independent_of_thread_count_and_write_size() {
    let uncompressed = generate_text((2 << 20) + 5);
    for codec in Codec::ALL {
        let compressed = compress_serially(codec, &uncompressed);
        assert!(compressed == compress(codec, &uncompressed, 3, 1021), "{codec:?}");
        assert!(compressed.len() < uncompressed.len() / 2, "{codec:?}");
        assert!(decompress(codec, &compressed, 2).unwrap() == uncompressed, "{codec:?}");
    }
}

#[test]
fn a_read_ahead_error_propagates_to_the_reader() {
    let compressed = compress_serially(Codec::Zstd, &generate_text(3 << 20));
    assert!(
        get_decompression_error(Codec::Zstd, &compressed[..compressed.len() - 1])
            .contains("truncated")
    );
}

#[test]
fn a_large_deflate_file_is_one_zlib_stream() {
    let uncompressed = generate_text(600_000);
    let mut output_buffer = vec![0; uncompressed.len()];
    let compressed = compress_serially(Codec::Deflate, &uncompressed);
    assert!(
        zlib_rs::decompress_slice(&mut output_buffer, &compressed, Default::default()).0
            == uncompressed
    );
}

#[test]
fn concatenated_streams_are_all_read() {
    for codec in Codec::ALL {
        let compressed =
            ["one\ntw", "", "o\n"].map(|part| compress_serially(codec, part.as_bytes())).concat();
        assert_eq!(decompress(codec, &compressed, 1).unwrap(), b"one\ntwo\n", "{codec:?}");
    }
}

#[test]
fn truncation_at_any_offset_is_an_error() {
    let files = Codec::ALL.map(|codec| (codec, compress_serially(codec, &generate_text(300))));
    for (codec, compressed) in
        files.into_iter().chain([(Codec::Lz4, compress_lz4_frame(&generate_text(300)))])
    {
        for len in 1..compressed.len() {
            let message = get_decompression_error(codec, &compressed[..len]);
            assert!(message.contains("truncated"), "{codec:?} at {len}: {message}");
        }
    }
}

#[test]
fn uncompressed_text_is_rejected_alone_or_after_a_stream() {
    for codec in Codec::ALL {
        for prefix in [Vec::new(), compress_serially(codec, b"a\n")] {
            let message =
                get_decompression_error(codec, &[&prefix[..], b"just some words\n"].concat());
            assert!(message.contains("in another format"), "{codec:?}: {message}");
        }
    }
}

#[test]
fn a_zstd_window_over_the_limit_is_named() {
    let frame = b"\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00z";
    assert!(get_decompression_error(Codec::Zstd, frame).contains("window over the limit"));
}

#[test]
fn an_empty_file_and_trailing_zeros_decompress_to_nothing() {
    for codec in Codec::ALL {
        assert_eq!(decompress(codec, &[], 1).unwrap(), b"", "{codec:?}");
        let padded = [compress_serially(codec, b"a\n"), vec![0; 512]].concat();
        assert_eq!(decompress(codec, &padded, 1).unwrap(), b"a\n", "{codec:?}");
    }
    let stream = compress_serially(Codec::Bzip2, b"a\n");
    assert!(
        get_decompression_error(Codec::Bzip2, &[&stream[..], &[0], &stream].concat())
            .contains("zeros")
    );
}

#[test]
fn a_block_may_have_several_chunks() {
    let chunks =
        [b"one ", b"two\n"].map(|part| compress_serially(Codec::Lz4, part)[4..].to_vec()).concat();
    let block = |len: u8| [&[0, 0, 0, len], &chunks[..]].concat();
    assert_eq!(decompress(Codec::Lz4, &block(8), 1).unwrap(), b"one two\n");
    assert!(get_decompression_error(Codec::Lz4, &block(7)).contains("damaged"));
    assert!(get_decompression_error(Codec::Lz4, &block(9)).contains("truncated"));
}

#[test]
fn the_frame_formats_of_snappy_and_lz4_are_read_too() {
    let compressed =
        [compress_lz4_frame(b"one "), compress_lz4_frame(b""), compress_lz4_frame(b"two")].concat();
    assert_eq!(decompress(Codec::Lz4, &compressed, 1).unwrap(), b"one two");
    let mut compressed = Vec::new();
    snap::read::FrameEncoder::new(&b"one two"[..]).read_to_end(&mut compressed).unwrap();
    assert_eq!(decompress(Codec::Snappy, &compressed, 1).unwrap(), b"one two");
    assert!(
        get_decompression_error(Codec::Snappy, &compressed[..compressed.len() - 1])
            .contains("truncated")
    );
}

#[test]
fn a_full_disk_fails_the_writer() {
    for thread_count in [1, 2] {
        let full_file = Box::new(Cursor::new([0; 100]));
        let mut compressor =
            Codec::Gzip.create_writer(full_file, &Executor::new(thread_count)).unwrap();
        assert!(
            compressor.write_all(&generate_text(600_000)).is_err() || compressor.finish().is_err()
        );
    }
}

#[test]
fn decompression_stops_at_the_size_limit() {
    for codec in Codec::ALL {
        let compressed = compress_serially(codec, &[7; 90_000]);
        let (mut decompressor, mut output_buffer) = (Decompressor::new(codec).unwrap(), Vec::new());
        assert!(
            decompressor.decompress(&compressed, &mut output_buffer, |len| len <= 5000).unwrap()
                > 5000
        );
        assert!(output_buffer.len() < 10_000);
        assert_eq!(
            decompressor.decompress(&compressed, &mut output_buffer, |_| true).unwrap(),
            90_000
        );
    }
}

fn any_codec() -> impl Strategy<Value = Codec> {
    prop::sample::select(&Codec::ALL)
}

fn any_bytes() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![prop::collection::vec(0..3u8, 0..900), prop::collection::vec(0..=255u8, 0..200)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_reused_block_compressor_matches_the_file_writer(
        codec in any_codec(),
        values in prop::collection::vec(any_bytes(), 1..4),
    ) {
        let (mut compressor, mut decompressor) = (BlockCompressor::new(codec)?, Decompressor::new(codec)?);
        let mut output_buffer = Vec::new();
        for uncompressed in values {
            let mut compressed = Vec::new();
            compressor.compress(&uncompressed, &mut compressed)?;
            prop_assert_eq!(&compressed, &compress_serially(codec, &uncompressed));
            let len = decompressor.decompress(&compressed, &mut output_buffer, |_| true)?;
            prop_assert_eq!(&output_buffer[..len], uncompressed);
        }
    }

    #[test]
    fn codecs_with_a_checksum_detect_a_corrupt_byte(
        codec in any_codec(),
        uncompressed in any_bytes(),
        index: prop::sample::Index,
        xor_mask in 1..=255u8,
    ) {
        let mut compressed = compress_serially(codec, &uncompressed);
        *index.get_mut(&mut compressed) ^= xor_mask;
        match (codec, decompress(codec, &compressed, 1)) {
            (_, Err(error)) => prop_assert!(error.to_string().contains(" data is "), "{error}"),
            (Codec::Snappy | Codec::Lz4, Ok(read)) => {
                prop_assert_eq!(read.len(), uncompressed.len())
            }
            (_, Ok(read)) => prop_assert_eq!(read, uncompressed),
        }
    }
}
