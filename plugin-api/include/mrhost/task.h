/* MrTask: the context of a tool or a stage instance.
 *
 * A failure is recorded in its task. Later calls are safe, and the job fails when the callback
 * returns, so there is no status to check. */

#ifndef MRHOST_TASK_H
#define MRHOST_TASK_H

#include <stdarg.h>
#include <stdio.h>

#include "text.h"

struct MrTask;

/* Bytes being written. data.h has the functions that append fields. */
typedef struct MrWriter {
    struct MrTask *task;
    uint8_t *bytes;
    size_t len, capacity;
    /* If the last field is text, 1 more than where it starts; else 0. */
    size_t open_text;
    /* Whether its type is a lone text, and whether a field has ever followed text in it. */
    bool is_one_text, has_closed_text;
} MrWriter;

/* The head of an allocation that the author uses and does not free. */
typedef struct MrLoan {
    struct MrLoan *next;
    size_t size;
} MrLoan;

typedef struct MrTask {
    /* User data: whatever the stage's `create` hook stores. */
    void *state;
    /* The record that mr_emit will emit. */
    MrWriter key, value;
    /* For the calls of mrhost.h that have no helper. */
    const MrHost *host;
    MrContext *context;

    /* The rest is private. */
    bool has_failed, starts_group;
    const char *usage;
    /* These last until the author's function returns, the instance ends, and the record changes. */
    MrLoan *loans, *instance_loans, *record_loans;
    /* What `current` and `repeats_left` were when `record_loans` were made. */
    size_t lent_at, lent_at_repeat;
    MrRecords input;
    /* In `input`: the current record, and the first unread one. */
    size_t current, next;
    uint32_t repeats_left;
    MrWriter heap, group_key, total;
    size_t output_len;
    MrRecord output[MR_BATCH_RECORDS];
} MrTask;

/* Fails the job or the tool with a message in printf's format. The host adds the stage, the task
 * and the record. */
#ifdef __GNUC__
__attribute__((format(printf, 2, 3), cold))
#endif
MR_RARE void mr_fail(MrTask *task, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    task->host->fail(task->context, mr_str(message), task->current);
    task->has_failed = true;
}

/* Memory that is freed with `list`. NULL, with the task failed, if there is none. */
static inline void *mr_lend_(MrTask *task, MrLoan **list, size_t size) {
    MrLoan *loan = (MrLoan *)malloc(sizeof(MrLoan) + size);
    if (!loan) {
        mr_fail(task, "out of memory");
        return NULL;
    }
    loan->next = *list;
    loan->size = size;
    *list = loan;
    return loan + 1;
}

MR_INLINE void mr_free_loans_(MrLoan **list) {
    while (*list) {
        MrLoan *loan = *list;
        *list = loan->next;
        free(loan);
    }
}

/* A hook may have stored its allocations in task->state, so they must stay valid. */
static inline void mr_keep_loans_(MrTask *task) {
    while (task->loans) {
        MrLoan *loan = task->loans;
        task->loans = loan->next;
        loan->next = task->instance_loans;
        task->instance_loans = loan;
    }
}

static inline bool mr_is_within_(MrStr part, const void *whole, size_t size) {
    return (uintptr_t)part.items - (uintptr_t)whole <= size;
}

/* A buffer for a copy of `source`. A copy from the current record is freed when the next record
 * needs one, so that a group of any size takes no more memory than one of its values. */
static inline uint8_t *mr_lend_copy_(MrTask *task, MrStr source) {
    if (task->lent_at != task->current || task->lent_at_repeat != task->repeats_left) {
        mr_free_loans_(&task->record_loans);
        task->lent_at = task->current;
        task->lent_at_repeat = task->repeats_left;
    }
    MrRecordList records = task->input.records;
    bool is_of_record = mr_is_within_(source, task->input.heap.items, task->input.heap.len) ||
                        mr_is_within_(source, records.items, records.len * sizeof(MrRecord));
    for (MrLoan *loan = task->record_loans; loan && !is_of_record; loan = loan->next) {
        is_of_record = mr_is_within_(source, loan + 1, loan->size);
    }
    return (uint8_t *)mr_lend_(task, is_of_record ? &task->record_loans : &task->loans, source.len);
}

typedef struct MrAnswer {
    MrTask *task;
    char *text;
} MrAnswer;

static inline void mr_keep_answer_(void *receiver, MrStr item) {
    MrAnswer *answer = (MrAnswer *)receiver;
    answer->text = (char *)mr_lend_(answer->task, &answer->task->loans, item.len + 1);
    if (!answer->text) return;
    if (item.len > 0) memcpy(answer->text, item.items, item.len);
    answer->text[item.len] = 0;
}

/* Makes a request of mrhost.h with one argument, or with none if that is NULL. Returns the reply's
 * last item, or NULL if there is none or it failed. In a `create` or `setup` hook it lasts as long
 * as the instance, and elsewhere until your function returns. */
static inline const char *mr_ask(MrTask *task, MrRequest request, const char *argument) {
    MrStr text = mr_str(argument);
    MrStrs arguments = {&text, argument ? 1u : 0u};
    MrAnswer answer = {task, NULL};
    MrReply reply = {&answer, mr_keep_answer_};
    if (task->host->ask(task->context, request, arguments, &reply) == MR_OK) return answer.text;
    mr_fail(task, "%s", answer.text ? answer.text : "a request failed");
    return NULL;
}

/* A setting's value, which lasts as mr_ask's reply does, or `fallback` if it is not set. Read
 * it in a `create` hook, not for each record. */
static inline const char *mr_config(MrTask *task, const char *key, const char *fallback) {
    const char *value = mr_ask(task, MR_CONFIG_GET, key);
    return value ? value : fallback;
}

/* The same for a decimal integer, with any spaces around it. Any other value fails the task. */
static inline int64_t mr_config_i64(MrTask *task, const char *key, int64_t fallback) {
    const char *value = mr_config(task, key, NULL);
    int64_t number = fallback;
    if (!value) return number;
    MrWords words = mr_words(mr_str(value));
    MrStr word;
    if (mr_next_word(&words, &word) && mr_parse_i64(word, &number) &&
        !mr_next_word(&words, &word)) {
        return number;
    }
    mr_fail(task, "%s is \"%s\", which is not an integer", key, value);
    return fallback;
}

/* In a stage: adds to a counter. It takes a lock, so accumulate frequent events yourself. */
static inline void mr_count(MrTask *task, const char *group, const char *name, int64_t amount) {
    task->host->count(task->context, mr_str(group), mr_str(name), amount);
}

#endif
