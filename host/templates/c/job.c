#include "mrhost/job.h"

static void split_line(MrTask *task, MrStr, MrStr line) {
    MrWords words = mr_words(line);
    for (MrStr word; mr_next_word(&words, &word);) {
        mr_put_text(&task->key, word);
        mr_put_u64(&task->value, 1);
        mr_emit(task);
    }
}
/* A name, the function, its hooks, then the types of the key and value that it takes and emits. */
MR_MAPPER(Tokenize, split_line, nullptr, "unit", "text", "text", "u64");

static void add_counts(MrTask *task, MrStr word) {
    uint64_t total = 0;
    for (MrStr count; mr_next_value(task, &count);) total += mr_take_u64(task, &count);
    mr_put_text(&task->key, word);
    mr_put_u64(&task->value, total);
    mr_emit(task);
}
MR_REDUCER(Total, add_counts, nullptr, "text", "u64", "text", "u64");

static int count_words(MrTask *task, MrStrs arguments) {
    MrPlan plan = {.mapper = &Tokenize, .reducer = &Total};
    return mr_inputs_and_output(&plan, arguments) ? mr_run(task, &plan) : mr_usage(task);
}
MR_TOOL(WordCount, count_words, "wordcount", "<in>... <out>");

/* Every tool and every stage must be listed here. */
MR_EXPORT(&WordCount, &Tokenize, &Total);
