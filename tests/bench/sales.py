"""The table workloads' input: seeded sales as CSV or JSON Lines, which have the same first rows."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from synthetic import (
    RECORDS_PER_BLOCK,
    Field,
    Numbers,
    format_decimal,
    generate_chinese_vocabulary,
    generate_vocabulary,
    join_fields,
    sample_zipf,
)
from workloads import SALES_COLUMNS

CITY_COUNT = 400
CUSTOMER_COUNT = 1_000_000
CATEGORIES = "books clothing electronics furniture garden grocery health sports toys 家电 茶叶 文具"
DAY_COUNT = 731
SECONDS_PER_DAY = 86_400
JSON_STRING_TYPES = ("VARCHAR", "DATE", "TIMESTAMP")


def generate_csv() -> Iterator[bytes]:
    yield ",".join(SALES_COLUMNS).encode() + b"\n"
    for cells, needs_quotes in generate_cells(null=b"", escaped_quote=b'""'):
        quote = repeat_where(b'"', needs_quotes)
        cells["comment"] = np.hstack([quote, cells["comment"], quote])
        fields = [field for name in SALES_COLUMNS for field in (cells[name], b",")]
        yield join_fields(*fields[:-1], b"\n")


def generate_json_lines() -> Iterator[bytes]:
    for cells, _ in generate_cells(null=b"null", escaped_quote=b'\\"'):
        fields: list[Field | bytes] = []
        for name, column_type in SALES_COLUMNS.items():
            quote = '"' if column_type in JSON_STRING_TYPES else ""
            fields += [f'"{name}":{quote}'.encode(), cells[name], f"{quote},".encode()]
        yield join_fields(b"{", *fields[:-1], b'"}\n')


def generate_cells(
    null: bytes, escaped_quote: bytes
) -> Iterator[tuple[dict[str, Field], NDArray[np.bool]]]:
    """Yields a block's cells by column, and which of its comments contain a comma."""
    random, count = np.random.default_rng(list(b"sales")), RECORDS_PER_BLOCK
    words, cities = generate_vocabulary(random), generate_cities(random)
    categories = to_field(CATEGORIES.split())
    days = to_field([str(np.datetime64("2023-01-01") + day) for day in range(DAY_COUNT + 7)])
    times = to_field(
        [f" {s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in range(SECONDS_PER_DAY)]
    )
    cents = to_field([f".{cent:02}" for cent in range(100)])
    # Sums of eighths are exact, so every engine gets the same float in any order of addition.
    weights = to_field([null.decode(), *(str(eighths / 8) for eighths in range(1, 800))])
    for start in itertools.count(10**7, count):
        day = random.integers(0, DAY_COUNT, count)
        shipping_day = days[day + random.integers(1, 8, count)]
        price = random.lognormal(8, 1.2, count).astype(np.int64) + 1
        weight = random.integers(1, len(weights), count) * (random.random(count) >= 0.1)
        has_comma = random.random(count) < 1 / 3
        cells = {
            "order_id": format_decimal(np.arange(start, start + count)),
            "customer": prepend(b"user", random.integers(0, CUSTOMER_COUNT, count)),
            "order_date": days[day],
            "shipped_at": np.hstack([shipping_day, times[random.integers(0, len(times), count)]]),
            "city": cities[sample_zipf(random, CITY_COUNT, count)],
            "category": categories[random.integers(0, len(categories), count)],
            "quantity": format_decimal(random.integers(1, 13, count)),
            "price": np.hstack([format_decimal(price // 100), cents[price % 100]]),
            "weight": weights[weight],
            "comment": generate_comments(random, words, has_comma, escaped_quote),
        }
        yield cells, has_comma


def generate_cities(random: Generator) -> Field:
    """Names of which every fourth is Chinese."""
    english = generate_vocabulary(random)[10_000 : 10_000 + CITY_COUNT]
    chinese = generate_chinese_vocabulary(random)[:CITY_COUNT]
    names = [decode_row(row).title() for row in english]
    names[1::4] = [decode_row(row)[:3] + "市" for row in chinese[1::4]]
    return to_field(names)


def generate_comments(
    random: Generator, words: Field, has_comma: NDArray[np.bool], escaped_quote: bytes
) -> Field:
    """Two to five words. One in ten of the comments with a comma also has a word in quotes."""
    count = len(has_comma)
    first, second, *others = (words[sample_zipf(random, len(words), count)] for _ in range(5))
    quote = repeat_where(escaped_quote, has_comma & (random.random(count) < 0.1))
    space = np.full((count, 1), ord(" "), np.uint8)
    fields = [first, repeat_where(b",", has_comma), space, quote, second, quote]
    fields += [np.hstack([space, word]) * (random.random((count, 1)) < 0.6) for word in others]
    return np.hstack(fields)


def to_field(texts: list[str]) -> Field:
    return np.array([text.encode() for text in texts]).view(np.uint8).reshape(len(texts), -1)


def decode_row(row: Field) -> str:
    return row.tobytes().rstrip(b"\0").decode()


def prepend(prefix: bytes, numbers: Numbers) -> Field:
    return np.hstack([repeat_where(prefix, np.full(len(numbers), True)), format_decimal(numbers)])


def repeat_where(text: bytes, condition: NDArray[np.bool]) -> Field:
    return np.frombuffer(text, np.uint8) * condition[:, None]
