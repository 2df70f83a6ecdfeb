/* The two word counts of plugins/wordcount, in C. From the repository's root:
 *
 *     cc -std=c23 -O2 -shared -fPIC -Iplugin-api/include -o libwordcount_c.so \
 *         plugins/wordcount-c/wordcount.c
 */

#include "mrhost/job.h"

static void split_line(MrTask *task, MrStr, MrStr line) {
    MrWords words = mr_words(line);
    for (MrStr word; mr_next_word(&words, &word);) {
        mr_put_text(&task->key, word);
        mr_put_u64(&task->value, 1);
        mr_emit(task);
    }
}
MR_MAPPER(Words, split_line, nullptr, "unit", "text", "text", "u64");

MR_COMBINER(Sum, mr_sum_u64, nullptr, "u64");

/* Counts UTF-16 units, as Java's length() does. */
static int64_t place_by_length(MrTask *, MrStr word, MrStr, uint32_t) {
    size_t units = 0;
    for (size_t at = 0; at < word.len; at++) {
        bool starts_character = (word.items[at] & 0xC0) != 0x80;
        units += word.items[at] >= 0xF0 ? 2 : starts_character;
    }
    return units >= 5 ? 0 : 1;
}
MR_PARTITIONER(LongWordsFirst, place_by_length, nullptr, "text", "");

static int count_words(MrTask *task, MrStrs arguments) {
    MrPlan plan = {.mapper = &Words, .combiner = &Sum, .reducer = &Sum};
    return mr_inputs_and_output(&plan, arguments) ? mr_run(task, &plan) : mr_usage(task);
}
MR_TOOL(WordCount, count_words, "wordcount", "<in>... <out>");

static int count_words_by_length(MrTask *task, MrStrs arguments) {
    MrPlan plan = {
        .mapper = &Words,
        .combiner = &Sum,
        .partitioner = &LongWordsFirst,
        .reducer = &Sum,
        .settings = {{"mapreduce.job.reduces", "2"}},
    };
    return mr_inputs_and_output(&plan, arguments) ? mr_run(task, &plan) : mr_usage(task);
}
MR_TOOL(WordCountByLength, count_words_by_length, "wordcount-by-length", "<in>... <out>");

MR_EXPORT(&WordCount, &WordCountByLength, &Words, &Sum, &LongWordsFirst);
