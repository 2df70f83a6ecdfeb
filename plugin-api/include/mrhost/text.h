/* Splitting and parsing text. An MrStr borrows its bytes and has no terminating NUL. */

#ifndef MRHOST_TEXT_H
#define MRHOST_TEXT_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "../mrhost.h"

/* MR_INLINE is for the per-record path, and MR_RARE for cold code that must stay out of line. */
#ifdef __GNUC__
#define MR_INLINE static inline __attribute__((always_inline))
#define MR_RARE static __attribute__((noinline, unused))
#else
#define MR_INLINE static inline
#define MR_RARE static inline
#endif

/* For printf and mr_fail: "%.*s", MR_PRINT(text). */
#define MR_PRINT(text) (int)(text).len, (const char *)(text).items

static inline MrStr mr_bytes(const void *bytes, size_t len) {
    MrStr text = {(const uint8_t *)bytes, len};
    return text;
}

/* Borrows a C string. NULL is empty. */
static inline MrStr mr_str(const char *text) { return mr_bytes(text, text ? strlen(text) : 0); }

static inline bool mr_equal(MrStr a, MrStr b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.items, b.items, a.len) == 0);
}

/* Removes `len` bytes, which it must have, from the start of `rest`, and returns them. */
static inline MrStr mr_cut(MrStr *rest, size_t len) {
    MrStr head = mr_bytes(rest->items, len);
    if (len > 0) *rest = mr_bytes(rest->items + len, rest->len - len);
    return head;
}

/* Returns `rest` up to its first `separator`, or all of it, and leaves what follows. */
static inline MrStr mr_field(MrStr *rest, char separator) {
    const void *found = rest->len > 0 ? memchr(rest->items, separator, rest->len) : NULL;
    if (!found) return mr_cut(rest, rest->len);
    MrStr field = mr_cut(rest, (size_t)((const uint8_t *)found - rest->items));
    mr_cut(rest, 1);
    return field;
}

/* Reads all of `text` as a decimal integer. False if it is not an integer, or is out of range. */
static inline bool mr_parse_i64(MrStr text, int64_t *number) {
    bool is_negative = text.len > 0 && text.items[0] == '-';
    mr_cut(&text, is_negative || (text.len > 0 && text.items[0] == '+'));
    uint64_t magnitude = 0, most = (uint64_t)INT64_MAX + is_negative;
    for (size_t at = 0; at < text.len; at++) {
        unsigned digit = (unsigned)text.items[at] - '0';
        if (digit > 9 || magnitude > (most - digit) / 10) return false;
        magnitude = magnitude * 10 + digit;
    }
    *number = (int64_t)(is_negative ? 0 - magnitude : magnitude);
    return text.len > 0;
}

/* Reads all of `text` as strtod does. False if it is not a number, or has more than 127 bytes. */
static inline bool mr_parse_f64(MrStr text, double *number) {
    char copy[128], *end;
    if (text.len == 0 || text.len >= sizeof copy) return false;
    memcpy(copy, text.items, text.len);
    copy[text.len] = 0;
    *number = strtod(copy, &end);
    return end == copy + text.len;
}

/* A position among the words of a text. */
typedef struct MrWords {
    MrStr text;
    size_t scanned;
    /* A bit for each start or end of a word that is left in the 64 bytes before `scanned`. */
    uint64_t edges;
    /* 1 if the byte before `scanned` is part of a word. */
    uint64_t in_word;
} MrWords;

/* The words of `text` as Java's StringTokenizer finds them: runs of anything but space, tab, CR,
 * LF and form feed. */
static inline MrWords mr_words(MrStr text) {
    MrWords words = {text, 0, 0, 0};
    return words;
}

/* A bit for each of 64 bytes from `from` on, set where the byte is part of a word. */
static inline uint64_t mr_word_bytes_(MrStr text, size_t from) {
    size_t len = text.len - from < 64 ? text.len - from : 64;
    uint64_t spaces = 0;
#ifdef __SSE2__
    if (len >= 16) {
        for (size_t window = 0; window < 64; window += 16) {
            /* Windows past the end slide back and overlap, which avoids a branch on the length. */
            size_t at = window < len - 16 ? window : len - 16;
            __m128i bytes =
                _mm_loadu_si128((const __m128i *)(const void *)(text.items + from + at));
            /* CR and form feed differ in one bit. */
            __m128i found =
                _mm_cmpeq_epi8(_mm_or_si128(bytes, _mm_set1_epi8(1)), _mm_set1_epi8('\r'));
            found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(' ')));
            found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\t')));
            found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')));
            spaces |= (uint64_t)_mm_movemask_epi8(found) << at;
        }
        return ~spaces & UINT64_MAX >> (64 - len);
    }
#endif
    for (size_t at = 0; at < len; at++) {
        uint8_t byte = text.items[from + at];
        bool is_space = (byte == ' ') | (byte == '\t') | (byte == '\n') | ((byte | 1) == '\r');
        spaces |= (uint64_t)is_space << at;
    }
    return ~spaces & UINT64_MAX >> (64 - len);
}

/* Where the next word starts or ends, or else the text's length. */
MR_INLINE size_t mr_next_edge_(MrWords *words) {
    while (words->edges == 0) {
        if (words->scanned >= words->text.len) return words->text.len;
        uint64_t word_bytes = mr_word_bytes_(words->text, words->scanned);
        words->edges = word_bytes ^ (word_bytes << 1 | words->in_word);
        words->in_word = word_bytes >> 63;
        words->scanned += 64;
    }
#ifdef __GNUC__
    size_t bit = (size_t)__builtin_ctzll(words->edges);
#else
    size_t bit = 0;
    while (!(words->edges >> bit & 1)) bit++;
#endif
    words->edges &= words->edges - 1;
    return words->scanned - 64 + bit;
}

/* Stores the next word, if there is one. */
MR_INLINE bool mr_next_word(MrWords *words, MrStr *word) {
    size_t start = mr_next_edge_(words);
    if (start == words->text.len) return false;
    *word = mr_bytes(words->text.items + start, mr_next_edge_(words) - start);
    return true;
}

#endif
