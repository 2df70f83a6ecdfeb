"""Seeded input generators. Each yields an infinite sequence of blocks of whole lines.

A field is a matrix with a row of bytes for each record. Zero bytes pad the rows and are dropped
when the fields are joined, so records of any length are made without a loop in Python.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Field = NDArray[np.uint8]
Numbers = NDArray[np.int64]

RECORDS_PER_BLOCK = 50_000
VOCABULARY_SIZE = 500_000
MAX_WORD_LENGTH = 23
URL_PREFIX = b"https://www.example.com/catalog/products/"
ALPHANUMERIC = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
# Each letter about as often as in English.
ENGLISH = (
    b"aaaaaaaabbcccddddeeeeeeeeeeeeffgghhhhhhiiiiiiijkllllmmm"
    b"nnnnnnnooooooooppqrrrrrrsssssstttttttttuuuvwwxyyz"
)


def generate_prose(
    random: Generator, generate_words: Callable[[Generator], Field]
) -> Iterator[bytes]:
    """Lines of 5 to 15 words, drawn by Zipf's law."""
    words = generate_words(random)
    while True:
        line_ends = random.integers(5, 16, RECORDS_PER_BLOCK // 10).cumsum()
        separators = np.full((line_ends[-1], 1), ord(" "), np.uint8)
        separators[line_ends - 1] = ord("\n")
        yield join_fields(words[sample_zipf(random, len(words), len(separators))], separators)


def generate_fixed_length_lines(random: Generator) -> Iterator[bytes]:
    """Random lines of 100 bytes."""
    while True:
        yield join_fields(generate_text(random, ALPHANUMERIC, 99, 99), b"\n")


def generate_numbered_lines(random: Generator, step: int) -> Iterator[bytes]:
    """Lines of 100 bytes that start with a number, which rises or falls by `step`."""
    for start in itertools.count(0, RECORDS_PER_BLOCK):
        numbers = 5 * 10**9 + step * np.arange(start, start + RECORDS_PER_BLOCK)
        yield join_fields(
            format_decimal(numbers), b"\t", generate_text(random, ALPHANUMERIC, 88, 88), b"\n"
        )


def generate_long_lines(random: Generator) -> Iterator[bytes]:
    """Lines of 1,000 bytes with one of 100 prefixes, which then differ in the last 20 bytes."""
    prefixes = generate_letters(random, ALPHANUMERIC, np.full(100, 979))
    while True:
        start = prefixes[random.integers(0, len(prefixes), RECORDS_PER_BLOCK)]
        yield join_fields(start, generate_text(random, ALPHANUMERIC, 20, 20), b"\n")


def generate_huge_values(random: Generator) -> Iterator[bytes]:
    """`key<TAB>text`, with 1 MB of text."""
    while True:
        yield join_fields(
            format_decimal(random.integers(0, 100, 4)),
            b"\t",
            generate_letters(random, ALPHANUMERIC, np.full(4, 10**6)),
            b"\n",
        )


def generate_urls(random: Generator) -> Iterator[bytes]:
    """URLs that share 41 bytes, and whose next two parts often repeat too."""
    words = generate_vocabulary(random)
    while True:
        section = words[sample_zipf(random, 1000, RECORDS_PER_BLOCK)]
        page = words[sample_zipf(random, len(words), RECORDS_PER_BLOCK)]
        item = format_decimal(random.integers(0, 10**9, RECORDS_PER_BLOCK))
        yield join_fields(URL_PREFIX, section, b"/", page, b"?id=", item, b"\n")


def generate_measurements(random: Generator, key_count: int) -> Iterator[bytes]:
    """`key<TAB>integer`, with all keys equally likely."""
    while True:
        key = format_decimal(random.integers(0, key_count, RECORDS_PER_BLOCK))
        value = format_decimal(random.integers(-(10**6), 10**6, RECORDS_PER_BLOCK))
        yield join_fields(b"user", key, b"\t", value, b"\n")


def generate_number_pairs(random: Generator) -> Iterator[bytes]:
    """Two 32-bit integers, the first drawn from a million by Zipf's law."""
    first_values = random.permutation(10**6)
    while True:
        first = first_values[sample_zipf(random, len(first_values), RECORDS_PER_BLOCK)]
        second = random.integers(-(2**31), 2**31, RECORDS_PER_BLOCK)
        yield join_fields(format_decimal(first), b" ", format_decimal(second), b"\n")


def generate_single_key_pairs(random: Generator) -> Iterator[bytes]:
    """Two integers, of which the first is always 7 and the second is unique."""
    for start in itertools.count(int(random.integers(10**6)), RECORDS_PER_BLOCK):
        scattered = np.arange(start, start + RECORDS_PER_BLOCK) * 48_271 % (2**31 - 1)
        yield join_fields(b"7 ", format_decimal(scattered), b"\n")


def generate_profiles(random: Generator, key_count: int) -> Iterator[bytes]:
    """`key<TAB>text`, cycling through a permutation of the keys."""
    prime = 2**31 - 1
    for start in itertools.count(0, RECORDS_PER_BLOCK):
        yield generate_keyed_text(
            random, np.arange(start, start + RECORDS_PER_BLOCK) * prime % key_count
        )


def generate_events(random: Generator, key_count: int) -> Iterator[bytes]:
    """`key<TAB>text`, with all keys equally likely."""
    while True:
        yield generate_keyed_text(random, random.integers(0, key_count, RECORDS_PER_BLOCK))


def generate_keyed_text(random: Generator, keys: Numbers) -> bytes:
    return join_fields(
        b"user", format_decimal(keys), b"\t", generate_text(random, ALPHANUMERIC, 20, 56), b"\n"
    )


def generate_vocabulary(random: Generator) -> Field:
    """Distinct words by rank. As in English, common words are short: 5 letters in running text."""
    ranks = np.arange(1, 2 * VOCABULARY_SIZE)
    lengths = 1 + random.poisson(1 + 1.2 * np.log10(ranks))
    words = generate_letters(random, ENGLISH, lengths.clip(max=MAX_WORD_LENGTH))
    _, first_seen = np.unique(words.view(f"S{words.shape[1]}"), return_index=True)
    return words[np.sort(first_seen)[:VOCABULARY_SIZE]]


def generate_chinese_vocabulary(random: Generator) -> Field:
    """Words of 1 to 6 of 3,500 Han characters, in UTF-8."""
    codes = 0x4E00 + sample_zipf(random, 3500, VOCABULARY_SIZE * 6).reshape(-1, 6, 1)
    encoded = codes >> np.array([12, 6, 0]) & 0x3F | np.array([0xE0, 0x80, 0x80])
    lengths = 1 + random.poisson(1.3, VOCABULARY_SIZE)
    encoded *= (np.arange(6) < lengths[:, None])[:, :, None]
    words: Field = encoded.reshape(-1, 18).astype(np.uint8)
    return words


def sample_zipf(random: Generator, rank_count: int, count: int) -> Numbers:
    """Numbers below `rank_count`. A uniform logarithm gives a frequency of 1 / rank."""
    return ((rank_count + 1.0) ** random.random(count)).astype(np.int64) - 1


def generate_text(random: Generator, alphabet: bytes, min_length: int, max_length: int) -> Field:
    return generate_letters(
        random, alphabet, random.integers(min_length, max_length + 1, RECORDS_PER_BLOCK)
    )


def generate_letters(random: Generator, alphabet: bytes, lengths: Numbers) -> Field:
    width = lengths.max()
    choices = random.integers(0, len(alphabet), (len(lengths), width), np.uint16)
    field: Field = np.frombuffer(alphabet, np.uint8).take(choices)
    field *= np.arange(width) < lengths[:, None]
    return field


def format_decimal(numbers: Numbers) -> Field:
    quotients = np.abs(numbers)
    digits: list[Field] = []
    while not digits or quotients.any():
        is_significant = quotients > 0 if digits else True
        quotients, digit = np.divmod(quotients, 10)
        digits.append((digit.astype(np.uint8) + np.uint8(ord("0"))) * is_significant)
    sign = (numbers < 0) * np.uint8(ord("-"))
    return np.column_stack([sign, *reversed(digits)])


def join_fields(*fields: Field | bytes) -> bytes:
    """Concatenates the records. A `bytes` field is repeated in every record."""
    record_count = next(len(field) for field in fields if not isinstance(field, bytes))
    columns = [
        np.tile(np.frombuffer(field, np.uint8), (record_count, 1))
        if isinstance(field, bytes)
        else field
        for field in fields
    ]
    return np.hstack(columns).tobytes().translate(None, b"\0")
