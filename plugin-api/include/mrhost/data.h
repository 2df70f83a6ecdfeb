/* Writing and reading the fields of keys and values.
 *
 * Put or take a key's or value's fields in the order of its signature, such as "(text,i64)". Text
 * that is the last field needs no taking: it is what is left. */

#ifndef MRHOST_DATA_H
#define MRHOST_DATA_H

#include "task.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "these helpers are for little-endian processors"
#endif

#define MR_SIGN_(bits) ((uint64_t)1 << ((bits) - 1))
/* A writer's spare capacity in bytes, so that short data is copied as two whole words. */
#define MR_SLACK_ 16

MR_INLINE uint64_t mr_swap_(uint64_t word) {
    word = (word & 0x00FF00FF00FF00FF) << 8 | (word >> 8 & 0x00FF00FF00FF00FF);
    word = (word & 0x0000FFFF0000FFFF) << 16 | (word >> 16 & 0x0000FFFF0000FFFF);
    return word << 32 | word >> 32;
}

MR_RARE bool mr_grow_(MrWriter *out, size_t more) {
    size_t capacity = 2 * (out->len + more + MR_SLACK_);
    uint8_t *bytes = (uint8_t *)realloc(out->bytes, capacity);
    if (!bytes) {
        mr_fail(out->task, "out of memory");
        return false;
    }
    memset(bytes + out->capacity, 0, capacity - out->capacity);
    out->bytes = bytes;
    out->capacity = capacity;
    return true;
}

MR_INLINE bool mr_reserve_(MrWriter *out, size_t more) {
    return out->len + more + MR_SLACK_ <= out->capacity || mr_grow_(out, more);
}

MR_INLINE void mr_clear_(MrWriter *out) { out->len = out->open_text = 0; }

MR_INLINE void mr_append_(MrWriter *out, MrStr bytes) {
    if (!mr_reserve_(out, bytes.len)) return;
    MrStr input = out->task->input.heap;
    uintptr_t offset = (uintptr_t)bytes.items - (uintptr_t)input.items;
    uint8_t *end = out->bytes + out->len;
    out->len += bytes.len;
    /* Inside the input it is safe to load past the text's end, which needs no call. */
    if (bytes.len <= MR_SLACK_ && offset < input.len && input.len - offset >= MR_SLACK_) {
        memcpy(end, input.items + offset, MR_SLACK_);
    } else if (bytes.len > 0) {
        memcpy(end, bytes.items, bytes.len);
    }
}

/* Text is stored as it is until another field follows. Then it is escaped and terminated. */
MR_RARE void mr_close_text_(MrWriter *out) {
    size_t start = out->open_text - 1, from = out->len, more = 1;
    out->open_text = 0;
    out->has_closed_text = true;
    for (size_t at = start; at < from; at++) more += out->bytes[at] <= 1;
    if (!mr_reserve_(out, more)) return;
    out->len += more;
    size_t to = out->len - 1;
    out->bytes[to] = 0;
    while (to > from) {
        uint8_t byte = out->bytes[--from];
        out->bytes[--to] = (uint8_t)(byte <= 1 ? byte + 1 : byte);
        if (byte <= 1) out->bytes[--to] = 1;
    }
}

/* Starts a "text" or "blob" field. Each call starts another. */
MR_INLINE void mr_put_text(MrWriter *out, MrStr text) {
    if (out->open_text) mr_close_text_(out);
    out->open_text = out->len + 1;
    mr_append_(out, text);
}

/* Adds to the text that was put last, or starts a field if something else was. */
MR_INLINE void mr_append_text(MrWriter *out, MrStr text) {
    if (!out->open_text) out->open_text = out->len + 1;
    mr_append_(out, text);
}

/* The same with text in printf's format. */
#ifdef __GNUC__
__attribute__((format(printf, 2, 3)))
#endif
MR_RARE void mr_append_format(MrWriter *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int len = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (len < 0) mr_fail(out->task, "the format \"%s\" cannot be printed", format);
    if (len < 0 || !mr_reserve_(out, (size_t)len)) return;
    if (!out->open_text) out->open_text = out->len + 1;
    va_start(arguments, format);
    vsnprintf((char *)out->bytes + out->len, (size_t)len + 1, format, arguments);
    va_end(arguments);
    out->len += (size_t)len;
}

/* Appends a whole key or value as a callback was given it. Nothing may follow. */
MR_INLINE void mr_put_encoded(MrWriter *out, MrStr encoded) {
    if (out->open_text) mr_close_text_(out);
    mr_append_(out, encoded);
}

/* Takes a "text" or "blob" field that is not the last. It lasts as long as `rest`, or until your
 * function returns if that is sooner. */
static inline MrStr mr_take_text(MrTask *task, MrStr *rest) {
    size_t whole = rest->len;
    MrStr text = mr_field(rest, 0);
    if (text.len == whole) mr_fail(task, "no text field ends here; the last field needs no taking");
    if (text.len == 0 || !memchr(text.items, 1, text.len)) return text;
    uint8_t *plain = mr_lend_copy_(task, text);
    size_t len = 0;
    for (size_t at = 0; plain && at < text.len; at++) {
        bool is_escape = text.items[at] == 1 && at + 1 < text.len;
        plain[len++] = (uint8_t)(is_escape ? text.items[++at] - 1 : text.items[at]);
    }
    return mr_bytes(plain, len);
}

MR_INLINE void mr_put_bits_(MrWriter *out, uint64_t bits, size_t width) {
    if (out->open_text) mr_close_text_(out);
    if (!mr_reserve_(out, width)) return;
    uint64_t word = mr_swap_(bits << (64 - 8 * width));
    uint8_t *end = out->bytes + out->len;
    out->len += width;
    memcpy(end, &word, sizeof word);
}

MR_INLINE uint64_t mr_take_bits_(MrTask *task, MrStr *rest, size_t width) {
    uint64_t word = 0;
    if (rest->len >= width) {
        memcpy(&word, mr_cut(rest, width).items, width);
    } else {
        mr_fail(task, "a field was taken past the end of a key or value");
    }
    return mr_swap_(word) >> (64 - 8 * width);
}

/* Defines mr_put_u64(writer, number), mr_take_u64(task, &rest) and their like. */
#define MR_INTEGER_(name, type, flipped)                                    \
    MR_INLINE void mr_put_##name(MrWriter *out, type number) {              \
        mr_put_bits_(out, (uint64_t)number ^ (flipped), sizeof(type));      \
    }                                                                       \
    MR_INLINE type mr_take_##name(MrTask *task, MrStr *rest) {              \
        return (type)(mr_take_bits_(task, rest, sizeof(type)) ^ (flipped)); \
    }
MR_INTEGER_(bool, bool, 0)
MR_INTEGER_(u8, uint8_t, 0)
MR_INTEGER_(u16, uint16_t, 0)
MR_INTEGER_(u32, uint32_t, 0)
MR_INTEGER_(u64, uint64_t, 0)
MR_INTEGER_(i8, int8_t, MR_SIGN_(8))
MR_INTEGER_(i16, int16_t, MR_SIGN_(16))
MR_INTEGER_(i32, int32_t, MR_SIGN_(32))
MR_INTEGER_(i64, int64_t, MR_SIGN_(64))

#define MR_FLOAT_(name, type, bits_type, quiet_nan)                          \
    MR_INLINE void mr_put_##name(MrWriter *out, type number) {               \
        bits_type bits = (quiet_nan), sign = MR_SIGN_(8 * sizeof(type));     \
        if (number == number) memcpy(&bits, &number, sizeof bits);           \
        mr_put_bits_(out, bits & sign ? ~bits : bits | sign, sizeof(type));  \
    }                                                                        \
    MR_INLINE type mr_take_##name(MrTask *task, MrStr *rest) {               \
        bits_type bits = (bits_type)mr_take_bits_(task, rest, sizeof(type)); \
        bits_type sign = MR_SIGN_(8 * sizeof(type));                         \
        type number;                                                         \
        bits = bits & sign ? bits ^ sign : ~bits;                            \
        memcpy(&number, &bits, sizeof number);                               \
        return number;                                                       \
    }
MR_FLOAT_(f32, float, uint32_t, 0x7FC00000)
MR_FLOAT_(f64, double, uint64_t, 0x7FF8000000000000)

/* Starts a "desc<T>" field. Put the T, then pass the result to mr_end_desc. */
static inline size_t mr_begin_desc(MrWriter *out) {
    if (out->open_text) mr_close_text_(out);
    return out->len;
}

static inline void mr_end_desc(MrWriter *out, size_t start) {
    if (out->open_text) mr_close_text_(out);
    for (size_t at = start; at < out->len; at++) out->bytes[at] ^= 0xFF;
}

/* Flips `rest`, so that a "desc<T>" at its start can be taken as a T that is not the last field.
 * Flip it again for the fields after that. The copy lasts as long as what `rest` was, or until your
 * function returns if that is sooner. */
static inline void mr_flip(MrTask *task, MrStr *rest) {
    uint8_t *flipped = mr_lend_copy_(task, *rest);
    for (size_t at = 0; flipped && at < rest->len; at++) flipped[at] = rest->items[at] ^ 0xFF;
    *rest = mr_bytes(flipped, flipped ? rest->len : 0);
}

/* The encoding that one of a batch's datums holds or refers to. */
MR_INLINE MrStr mr_datum_get(const MrDatum *datum, MrStr heap) {
    uint64_t tag = datum->words[1] >> 56;
    if (tag <= MR_MAX_INLINE) return mr_bytes(datum->words, (size_t)tag);
    return mr_bytes(heap.items + datum->words[0], (size_t)(datum->words[1] << 8 >> 8));
}

/* Empties `from` into a datum, and into the task's heap if it does not fit there. */
MR_INLINE void mr_datum_move_(MrTask *task, MrWriter *from, MrDatum *datum) {
    static const uint8_t ones_then_zeros[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                255, 255, 255, 255, 255, 255, 255, 255};
    size_t len = from->len;
    uint64_t low = 0, high = 0, mask[2];
    if (len > MR_MAX_INLINE) {
        low = task->heap.len;
        high = len | (uint64_t)0xFF << 56;
        mr_append_(&task->heap, mr_bytes(from->bytes, len));
    } else if (len > 0) {
        memcpy(mask, ones_then_zeros + 16 - len, sizeof mask);
        memcpy(&low, from->bytes, sizeof low);
        memcpy(&high, from->bytes + 8, sizeof high);
        low &= mask[0];
        high = (high & mask[1]) | (uint64_t)len << 56;
    }
    datum->words[0] = low;
    datum->words[1] = high;
    mr_clear_(from);
}

/* Any bytes are a lone text, so the host cannot see that one has a second field. */
static inline void mr_check_fields_(const MrWriter *out) {
    if (!out->is_one_text || !out->has_closed_text) return;
    mr_fail(out->task, "it put several fields into one text; join text with mr_append_text");
}

MR_RARE void mr_flush_(MrTask *task) {
    size_t current = task->current;
    task->current = MR_NO_RECORD;
    mr_check_fields_(&task->key);
    mr_check_fields_(&task->value);
    mr_check_fields_(&task->total);
    task->current = current;
    MrRecords batch = {
        {task->output, task->output_len}, {task->heap.bytes, task->heap.len}, {NULL, 0}, 0};
    task->has_failed = task->has_failed || task->host->emit(task->context, &batch) != MR_OK;
    task->output_len = task->heap.len = 0;
}

/* In a mapper or reducer: emits what was put into task->key and task->value, and empties both. */
MR_INLINE void mr_emit(MrTask *task) {
    MrRecord *record = &task->output[task->output_len++];
    mr_datum_move_(task, &task->key, &record->key);
    mr_datum_move_(task, &task->value, &record->value);
    if (task->output_len == MR_BATCH_RECORDS || task->heap.len >= MR_BATCH_HEAP) mr_flush_(task);
}

#endif
