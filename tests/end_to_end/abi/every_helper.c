/* Uses every helper. It is C11 and C++17 at once. */

#include "mrhost/job.h"

/* A line is `name,rank,score`, and becomes one field of every kind. */
#define KEY "(text,desc<text>,desc<i16>,i64)"
#define VALUE "(f64,f32,bool,u8,u16,u32,i8,i32,text,text)"

static void parse(MrTask *task, MrStr offset, MrStr line) {
    MrStr name = mr_field(&line, ','), rank_text = mr_field(&line, ',');
    int64_t rank;
    double score;
    if (!mr_parse_i64(rank_text, &rank) || !mr_parse_f64(line, &score)) {
        mr_fail(task, "%.*s has no rank or no score", MR_PRINT(name));
        return;
    }
    mr_put_text(&task->key, name);
    size_t start = mr_begin_desc(&task->key);
    mr_put_text(&task->key, name);
    mr_put_i16(&task->key, (int16_t)rank);
    mr_end_desc(&task->key, start);
    mr_put_i64(&task->key, (int64_t)mr_take_u64(task, &offset));
    mr_put_f64(&task->value, score);
    mr_put_f32(&task->value, (float)-score);
    mr_put_bool(&task->value, rank < 0);
    mr_put_u8(&task->value, 200);
    mr_put_u16(&task->value, 60000);
    mr_put_u32(&task->value, 4000000000u);
    mr_put_i8(&task->value, -100);
    mr_put_i32(&task->value, (int32_t)rank);
    mr_put_text(&task->value, name);
    mr_put_text(&task->value, name);
    mr_emit(task);
}
MR_MAPPER(Parse, parse, NULL, "u64", "text", KEY, VALUE);

static void read_limit(MrTask *task) {
    task->state = malloc(sizeof(int64_t));
    *(int64_t *)task->state = mr_config_i64(task, "limit", INT64_MAX);
}

static void free_limit(MrTask *task) { free(task->state); }

static void count_task(MrTask *task) { mr_count(task, "C", "hooks", 1); }

/* Decodes all fields of a group's first values, and encodes them again. */
static void rebuild(MrTask *task, MrStr group) {
    MrStr name = mr_take_text(task, &group), value;
    for (int64_t left = *(int64_t *)task->state; left > 0 && mr_next_value(task, &value); left--) {
        MrStr key = mr_current_key(task);
        mr_take_text(task, &key);
        mr_flip(task, &key);
        if (!mr_equal(name, mr_take_text(task, &key))) mr_fail(task, "the names differ");
        mr_put_text(&task->key, name);
        mr_put_i16(&task->key, mr_take_i16(task, &key));
        mr_flip(task, &key);
        mr_put_i64(&task->key, mr_take_i64(task, &key));
#define COPY(type) mr_put_##type(&task->value, mr_take_##type(task, &value))
        COPY(f64), COPY(f32), COPY(bool), COPY(u8), COPY(u16), COPY(u32), COPY(i8), COPY(i32);
        COPY(text);
        mr_put_text(&task->value, value);
        mr_emit(task);
    }
}
static const MrHooks limited = {read_limit, free_limit, count_task, count_task, false};
MR_REDUCER(Rebuild, rebuild, &limited, KEY, VALUE, "(text,i16,i64)", VALUE);

static void join(MrTask *task, MrStr total, MrStr next) {
    mr_put_encoded(&task->value, total);
    mr_put_encoded(&task->value, next);
}
MR_COMBINER(Join, join, NULL, "text");

static void split(MrTask *task, MrStr key, MrStr line) {
    (void)key;
    mr_put_text(&task->key, mr_field(&line, ','));
    mr_put_text(&task->value, line);
    mr_emit(task);
}
MR_MAPPER(Split, split, NULL, "unit", "text", "text", "text");

static void split_number(MrTask *task, MrStr key, MrStr line) {
    (void)key;
    int64_t number;
    mr_put_text(&task->key, mr_field(&line, ','));
    if (mr_parse_i64(line, &number)) mr_put_i64(&task->value, number);
    mr_emit(task);
}
MR_MAPPER(SplitNumber, split_number, NULL, "unit", "text", "text", "i64");
MR_COMBINER(Sum, mr_sum_i64, NULL, "i64");

static int longest_first(MrTask *task, MrStr a, MrStr b) {
    (void)task;
    return (a.len < b.len) - (a.len > b.len);
}
MR_COMPARATOR(LongestFirst, longest_first, NULL, "text");

static int64_t by_sign(MrTask *task, MrStr key, MrStr value, uint32_t reducers) {
    (void)key;
    return mr_take_i64(task, &value) < 0 ? reducers - 1 : 0;
}
MR_PARTITIONER(BySign, by_sign, NULL, "text", "i64");

static int run(MrTask *task, MrStrs arguments) {
    static MrPlan plan;
    const char *job = mr_config(task, "job", "fields");
    if (strcmp(job, "fields") == 0) {
        plan.mapper = &Parse, plan.group_fields = 1, plan.reducer = &Rebuild;
    } else if (strcmp(job, "join") == 0) {
        plan.mapper = &Split, plan.sort_comparator = &LongestFirst;
        plan.combiner = plan.reducer = &Join;
    } else {
        plan.mapper = &SplitNumber, plan.partitioner = &BySign;
        plan.combiner = plan.reducer = &Sum;
    }
    return mr_inputs_and_output(&plan, arguments) ? mr_run(task, &plan) : mr_usage(task);
}
MR_TOOL(Run, run, "run", "<in>... <out>");

MR_EXPORT(&Run, &Parse, &Rebuild, &Join, &Split, &SplitNumber, &Sum, &LongestFirst, &BySign);
