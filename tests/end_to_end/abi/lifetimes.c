/* Relies on the lifetimes of the helpers' allocations, and counts the live ones. */

#include <stdlib.h>

static thread_local long held;

static void *counted_malloc(size_t size) { return held++, malloc(size); }

static void counted_free(void *block) { held -= block != nullptr, free(block); }

#define malloc counted_malloc
#define free counted_free
#include "mrhost/job.h"

static void keep_tag(MrTask *task) { task->state = (void *)mr_config(task, "tag", "none"); }

/* Makes each line `name,number` a key, in descending order. */
static void parse(MrTask *task, MrStr, MrStr line) {
    mr_put_text(&task->key, mr_field(&line, ','));
    mr_append_format(&task->key, "\1%s", (const char *)task->state);
    size_t start = mr_begin_desc(&task->key);
    mr_put_text(&task->key, line);
    mr_end_desc(&task->key, start);
    mr_emit(task);
}
static const MrHooks in_create = {.create = keep_tag};
MR_MAPPER(Parse, parse, &in_create, "unit", "text", "(text,desc<text>)", "unit");

/* Emits `name tag minimum`. The name is a copy that is made in the loop, and used after it. */
static void emit_minimum(MrTask *task, MrStr group) {
    long at_start = held;
    MrStr name = {};
    char last[32] = "";
    for (MrStr value; mr_next_value(task, &value);) {
        if (!name.items) name = mr_take_text(task, &group);
        MrStr key = mr_current_key(task);
        mr_take_text(task, &key);
        mr_flip(task, &key);
        MrStr number = mr_take_text(task, &key);
        snprintf(last, sizeof last, "%.*s", MR_PRINT(number));
        mr_flip(task, &key);
        if (held - at_start > 8) mr_fail(task, "memory is held for earlier values");
    }
    mr_append_text(&task->key, mr_field(&name, 1));
    mr_put_text(&task->value, name);
    mr_append_text(&task->value, mr_str(" "));
    mr_append_format(&task->value, "%s %s", (const char *)task->state, last);
    mr_emit(task);
}
static const MrHooks in_setup = {.setup = keep_tag};
MR_REDUCER(Minimum, emit_minimum, &in_setup, "(text,desc<text>)", "unit", "text", "text");

static void put_twice(MrTask *task, MrStr, MrStr line) {
    mr_put_text(&task->value, line);
    mr_put_text(&task->value, line);
    mr_emit(task);
}
MR_MAPPER(PutTwice, put_twice, nullptr, "unit", "text", "unit", "text");

/* The second job has no stage, and the third only a reducer. */
static int chain(MrTask *task, MrStrs arguments) {
    MrPlan first = {.mapper = &Parse}, second = {},
           third = {.group_fields = 1, .reducer = &Minimum};
    if (!mr_inputs_and_output(&first, arguments)) return mr_usage(task);
    third.output = first.output;
    return mr_then(task, &first, &second) || mr_then(task, &second, &third) || mr_run(task, &third);
}
MR_TOOL(Chain, chain, "chain", "<in>... <out>");

static int twice(MrTask *task, MrStrs arguments) {
    MrPlan plan = {.mapper = &PutTwice};
    return mr_inputs_and_output(&plan, arguments) ? mr_run(task, &plan) : mr_usage(task);
}
MR_TOOL(Twice, twice, "twice", "<in>... <out>");

MR_EXPORT(&Chain, &Twice, &Parse, &Minimum, &PutTwice);
