/* The helpers of mrhost/table.h, in C11. */

#include "mrhost/job.h"

#define EVENT "(at:timestamp,amount:decimal<2>)"
#define DAY "(date:date,year:i32,month:i32,day:i32,at:timestamp)"
#define AMOUNT "(amount:decimal<2>)"

static void split_time(MrTask *task, MrStr key, MrStr row) {
    (void)key;
    int64_t time = mr_take_timestamp(task, &row);
    MrYmd ymd = mr_date_to_ymd(mr_timestamp_to_date(time));
    mr_put_date(&task->key, mr_date_from_ymd(ymd.year, ymd.month, ymd.day));
    mr_put_i32(&task->key, ymd.year);
    mr_put_i32(&task->key, ymd.month);
    mr_put_i32(&task->key, ymd.day);
    mr_put_timestamp(&task->key, time);
    mr_put_i128(&task->value, mr_take_i128(task, &row));
    mr_emit(task);
}
MR_MAPPER(SplitTime, split_time, NULL, "unit", EVENT, DAY, AMOUNT);

MR_COMBINER(Add, mr_sum_decimal, NULL, AMOUNT);

/* Chains a second job with no stages, so that the names must pass through a SequenceFile. */
static int run(MrTask *task, MrStrs arguments) {
    const char *formats[] = {MR_CSV_OUTPUT, MR_JSON_LINES_OUTPUT, MR_PARQUET_OUTPUT};
    MrPlan first = {.input_format = MR_TABLE_INPUT, .mapper = &SplitTime, .combiner = &Add};
    MrPlan next = {.output_format = formats[mr_config_i64(task, "format.index", 0)]};
    if (!mr_inputs_and_output(&first, arguments)) return mr_usage(task);
    next.output = first.output;
    return mr_then(task, &first, &next) || mr_run(task, &next);
}
MR_TOOL(Run, run, "run", "<in>... <out>");

MR_EXPORT(&Run, &SplitTime, &Add);
