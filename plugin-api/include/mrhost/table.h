/* The formats of tables, and their dates, timestamps and decimals. job.h includes this header.
 *
 * A row's type is a schema, such as "(city:text,day:date,price:option<decimal<2>>)". Its fields are
 * put and taken in that order, as in data.h. */

#ifndef MRHOST_TABLE_H
#define MRHOST_TABLE_H

#include "data.h"

/* For MrPlan.input_format: CSV, TSV, JSON Lines and Parquet files, with a key of "unit". */
#define MR_TABLE_INPUT "mrhost.TableInputFormat"

/* For MrPlan.output_format. */
#define MR_CSV_OUTPUT "mrhost.CsvOutputFormat"
#define MR_JSON_LINES_OUTPUT "mrhost.JsonLinesOutputFormat"
#define MR_PARQUET_OUTPUT "mrhost.ParquetOutputFormat"

#define MR_MICROS_PER_DAY INT64_C(86400000000)

/* mr_put_date and mr_take_date: the days since 1970-01-01. */
MR_INTEGER_(date, int32_t, MR_SIGN_(32))
/* mr_put_timestamp and mr_take_timestamp: the microseconds since 1970-01-01 00:00:00. */
MR_INTEGER_(timestamp, int64_t, MR_SIGN_(64))

/* A day of the proleptic Gregorian calendar. `month` and `day` count from 1. */
typedef struct MrYmd {
    int32_t year, month, day;
} MrYmd;

/* Rounds down, for a positive `divisor`. */
MR_INLINE int64_t mr_floor_divide_(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

/* The date of a valid year, month and day. */
MR_INLINE int32_t mr_date_from_ymd(int32_t year, int32_t month, int32_t day) {
    /* A year that starts in March ends with its leap day. */
    int64_t march_year = (int64_t)year - (month < 3), march_month = (month + 9) % 12;
    int64_t leap_day_count = mr_floor_divide_(march_year, 4) - mr_floor_divide_(march_year, 100) +
                             mr_floor_divide_(march_year, 400);
    return (int32_t)(365 * march_year + leap_day_count + (153 * march_month + 2) / 5 + day -
                     719469);
}

MR_INLINE MrYmd mr_date_to_ymd(int32_t date) {
    /* In quarter days, the lengths of a century and of a year are integers. */
    int64_t quarter_days = 4 * ((int64_t)date + 719468) + 3;
    int32_t century = (int32_t)mr_floor_divide_(quarter_days, 146097);
    int32_t in_century = (int32_t)(quarter_days - (int64_t)century * 146097) | 3;
    int32_t day_of_year = in_century % 1461 / 4, march_month = (5 * day_of_year + 2) / 153;
    MrYmd ymd = {100 * century + in_century / 1461 + (march_month >= 10),
                 (march_month + 2) % 12 + 1, day_of_year - (153 * march_month + 2) / 5 + 1};
    return ymd;
}

/* The date that contains `timestamp`. */
MR_INLINE int32_t mr_timestamp_to_date(int64_t timestamp) {
    return (int32_t)mr_floor_divide_(timestamp, MR_MICROS_PER_DAY);
}

/* The integer high * 2^64 + low: an "i128", or all 38 digits of a decimal. */
typedef struct MrI128 {
    int64_t high;
    uint64_t low;
} MrI128;

MR_INLINE void mr_put_i128(MrWriter *out, MrI128 number) {
    mr_put_i64(out, number.high);
    mr_put_u64(out, number.low);
}

MR_INLINE MrI128 mr_take_i128(MrTask *task, MrStr *rest) {
    MrI128 number;
    number.high = mr_take_i64(task, rest);
    number.low = mr_take_u64(task, rest);
    return number;
}

/* `units` are the decimal's digits without the point: 1999 is 19.99 in a "decimal<2>". */
MR_INLINE void mr_put_decimal(MrWriter *out, int64_t units) {
    MrI128 number = {units < 0 ? -1 : 0, (uint64_t)units};
    mr_put_i128(out, number);
}

/* Returns a decimal's units, and fails the job if they need mr_take_i128. */
MR_INLINE int64_t mr_take_decimal(MrTask *task, MrStr *rest) {
    MrI128 number = mr_take_i128(task, rest);
    if (number.high == -(int64_t)(number.low >> 63)) return (int64_t)number.low;
    mr_fail(task, "a decimal's units do not fit in int64_t; take it with mr_take_i128");
    return 0;
}

/* Whether the number's magnitude is below 10^38. */
MR_INLINE bool mr_is_decimal_(MrI128 number) {
    const uint64_t limit_high = 0x4B3B4CA85A86C47A, limit_low = 0x098A224000000000;
    bool is_negative = number.high < 0;
    uint64_t low = is_negative ? 0 - number.low : number.low;
    uint64_t high = is_negative ? ~(uint64_t)number.high + (low == 0) : (uint64_t)number.high;
    return high < limit_high || (high == limit_high && low < limit_low);
}

/* A combiner that adds decimals of one scale. It fails the job if any partial sum has over 38
 * digits, which no sum of values from mr_put_decimal reaches. */
MR_INLINE void mr_sum_decimal(MrTask *task, MrStr total, MrStr next) {
    MrI128 left = mr_take_i128(task, &total), right = mr_take_i128(task, &next), sum;
    sum.low = left.low + right.low;
    sum.high = (int64_t)((uint64_t)left.high + (uint64_t)right.high + (sum.low < left.low));
    /* A sum of two decimals that wraps around has 39 digits too. */
    if (!mr_is_decimal_(sum)) mr_fail(task, "the sum does not fit in a decimal of 38 digits");
    mr_put_i128(&task->value, sum);
}

#endif
