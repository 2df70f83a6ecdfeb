/* The second half of job.h: the loops over batches that its macros compile into a library. */

#ifndef MRHOST_JOB_H
#error "include mrhost/job.h"
#endif

static const MrHost *mr_host_;

#define MR_TEXT_(literal) {(const uint8_t *)"" literal, sizeof(literal) - 1}

#define MR_TABLE_(name, role, in_key, in_value, out_key, out_value, ...) \
    {sizeof(MrStage),                                                    \
     MR_TEXT_(name),                                                     \
     role,                                                               \
     0,                                                                  \
     {MR_TEXT_(in_key), MR_TEXT_(in_value)},                             \
     {MR_TEXT_(out_key), MR_TEXT_(out_value)},                           \
     __VA_ARGS__,                                                        \
     NULL,                                                               \
     0}

#define MR_STAGE_WITH_COMBINE_(name, hooks, combine, role, in_key, in_value, out_key, out_value, \
                               ...)                                                              \
    static MrStatus name##_create_(MrContext *context, void **state) {                           \
        return mr_create_(context, state, hooks, out_key, out_value);                            \
    }                                                                                            \
    static MrStatus name##_destroy_(MrContext *context, void *state) {                           \
        return mr_destroy_(mr_enter_(context, state), hooks);                                    \
    }                                                                                            \
    static MrExport name = {{0, {NULL, 0}, {NULL, 0}, NULL},                                     \
                            MR_TABLE_(#name, role, in_key, in_value, out_key, out_value,         \
                                      name##_create_, name##_destroy_, __VA_ARGS__),             \
                            hooks,                                                               \
                            combine}

#define MR_STAGE_(name, hooks, ...) MR_STAGE_WITH_COMBINE_(name, hooks, NULL, __VA_ARGS__)

#define MR_RUN_(name, hooks, loop)                                                 \
    static MrStatus name##_run_(MrContext *context, void *state, uint32_t flags) { \
        MrTask *task = mr_enter_(context, state);                                  \
        const MrHooks *its = hooks;                                                \
        (void)flags;                                                               \
        if (its && its->setup) its->setup(task);                                   \
        mr_keep_loans_(task);                                                      \
        loop;                                                                      \
        task->current = MR_NO_RECORD;                                              \
        if (its && its->cleanup && !task->has_failed) its->cleanup(task);          \
        mr_flush_(task);                                                           \
        return mr_leave_(task);                                                    \
    }

static inline MrStatus mr_accumulate_i64_(MrContext *context, void *state, const MrRecords *batch,
                                          MrFolds steps, uint8_t *totals, size_t totals_len);

static inline const MrLibrary *mr_describe_(const MrHost *host, MrExport *const *exports,
                                            size_t count, const MrTool **tools,
                                            const MrStage **stages) {
    static MrLibrary library = {MR_MAJOR, MR_MINOR, sizeof(MrLibrary), {NULL, 0}, {NULL, 0}};
    if (mr_host_) return &library;
    mr_host_ = host;
    library.tools.items = tools;
    library.stages.items = stages;
    for (size_t at = 0; at < count; at++) {
        MrExport *item = exports[at];
        const MrHooks *hooks = item->hooks;
        bool has_task_hooks = hooks && (hooks->setup || hooks->cleanup);
        if (!hooks || (hooks->stateless && !has_task_hooks)) item->stage.flags = MR_STATELESS;
        if (item->combine == mr_sum_i64 || item->combine == mr_sum_u64) {
            /* A partial sum of u64 that overflows means that the final one does. */
            item->stage.accumulate =
                item->combine == mr_sum_i64 ? mr_accumulate_i64_ : item->stage.fold;
            item->stage.slot_count = 1;
        }
        if (item->tool.run) {
            tools[library.tools.len++] = &item->tool;
        } else {
            stages[library.stages.len++] = &item->stage;
        }
    }
    return &library;
}

MR_INLINE MrTask *mr_enter_(MrContext *context, void *state) {
    MrTask *task = (MrTask *)state;
    task->context = context;
    task->current = MR_NO_RECORD;
    task->next = task->input.records.len = task->input.heap.len = 0;
    task->input.continues = 0;
    task->has_failed = false;
    return task;
}

MR_INLINE MrStatus mr_leave_(MrTask *task) {
    mr_free_loans_(&task->loans);
    mr_free_loans_(&task->record_loans);
    return task->has_failed ? MR_FAILED : MR_OK;
}

static inline MrStatus mr_destroy_(MrTask *task, const MrHooks *hooks) {
    if (hooks && hooks->destroy) hooks->destroy(task);
    MrStatus status = mr_leave_(task);
    mr_free_loans_(&task->instance_loans);
    free(task->key.bytes);
    free(task->value.bytes);
    free(task->heap.bytes);
    free(task->group_key.bytes);
    free(task->total.bytes);
    free(task);
    return status;
}

static inline bool mr_is_one_text_(const char *signature) {
    return strcmp(signature, "text") == 0 || strcmp(signature, "blob") == 0;
}

static inline MrStatus mr_create_(MrContext *context, void **state, const MrHooks *hooks,
                                  const char *out_key, const char *out_value) {
    MrTask *task = (MrTask *)calloc(1, sizeof(MrTask));
    if (!task) {
        mr_host_->fail(context, mr_str("out of memory"), MR_NO_RECORD);
        return MR_FAILED;
    }
    task->host = mr_host_;
    task->key.task = task->value.task = task->heap.task = task;
    task->group_key.task = task->total.task = task;
    task->key.is_one_text = mr_is_one_text_(out_key);
    task->value.is_one_text = task->total.is_one_text = mr_is_one_text_(out_value);
    *state = mr_enter_(context, task);
    if (hooks && hooks->create) hooks->create(task);
    mr_keep_loans_(task);
    if (mr_leave_(task) == MR_OK) return MR_OK;
    mr_destroy_(task, hooks);
    return MR_FAILED;
}

static inline int mr_run_tool_(MrContext *context, int (*run)(MrTask *, MrStrs), MrStrs arguments,
                               const char *usage) {
    void *state;
    if (mr_create_(context, &state, NULL, "", "") != MR_OK) return 1;
    MrTask *task = (MrTask *)state;
    task->usage = usage;
    int code = run(task, arguments);
    /* The tool's output must precede the host's failure message. */
    fflush(stdout);
    return mr_destroy_(task, NULL) != MR_OK && code == 0 ? 1 : code;
}

static inline bool mr_next_batch_(MrTask *task) {
    mr_free_loans_(&task->record_loans);
    task->next = 0;
    task->current = MR_NO_RECORD;
    task->has_failed = task->has_failed || task->host->next(task->context, &task->input) != MR_OK;
    return !task->has_failed && task->input.records.len > 0;
}

/* The current record's own key. In a reducer it differs from the group's only if the job groups by
 * a part of the key, and it lasts until the next value. */
MR_INLINE MrStr mr_current_key(const MrTask *task) {
    return mr_datum_get(&task->input.records.items[task->current].key, task->input.heap);
}

MR_INLINE MrStr mr_current_value_(const MrTask *task) {
    return mr_datum_get(&task->input.records.items[task->current].value, task->input.heap);
}

MR_INLINE void mr_map_all_(MrTask *task, void (*map)(MrTask *, MrStr, MrStr)) {
    while (mr_next_batch_(task)) {
        for (size_t at = 0; at < task->input.records.len && !task->has_failed; at++) {
            task->current = at;
            map(task, mr_current_key(task), mr_current_value_(task));
            mr_free_loans_(&task->loans);
        }
    }
}

/* Takes the group's next record, with all of its repeats. */
MR_INLINE bool mr_next_run_(MrTask *task) {
    task->repeats_left = 0;
    if (task->has_failed) return false;
    if (task->next == task->input.records.len && !(task->input.continues && mr_next_batch_(task))) {
        return false;
    }
    uint32_t mark = task->input.marks.items[task->next];
    if ((mark & MR_STARTS_GROUP) && !task->starts_group) return false;
    task->starts_group = false;
    task->current = task->next++;
    task->repeats_left = mark & ~(uint32_t)MR_STARTS_GROUP;
    return true;
}

/* In a reducer: stores the group's next value, if it has one. That lasts until the next. */
MR_INLINE bool mr_next_value(MrTask *task, MrStr *value) {
    if (task->repeats_left == 0 && !mr_next_run_(task)) return false;
    task->repeats_left--;
    *value = mr_current_value_(task);
    return true;
}

/* Moves to the next group, and copies its key, which may outlast its batch. */
MR_INLINE bool mr_next_group_(MrTask *task, MrStr *key) {
    while (mr_next_run_(task)) continue;
    mr_free_loans_(&task->loans);
    if (task->next == task->input.records.len && !mr_next_batch_(task)) return false;
    if (task->has_failed) return false;
    task->starts_group = true;
    task->current = task->next;
    mr_clear_(&task->group_key);
    mr_append_(&task->group_key, mr_current_key(task));
    *key = mr_bytes(task->group_key.bytes, task->group_key.len);
    return !task->has_failed;
}

MR_INLINE void mr_reduce_all_(MrTask *task, void (*reduce)(MrTask *, MrStr)) {
    for (MrStr key; mr_next_group_(task, &key);) reduce(task, key);
}

static inline void mr_emit_i64_(MrTask *task, MrStr key, int64_t value) {
    mr_put_encoded(&task->key, key);
    mr_put_i64(&task->value, value);
    mr_emit(task);
}

/* A partial sum that would overflow is emitted, and a new one starts. A final sum wraps around, and
 * is exact if it has wrapped as often up as down. */
static inline void mr_sum_all_i64_(MrTask *task, bool is_partial) {
    for (MrStr key, value; mr_next_group_(task, &key);) {
        int64_t total = 0, carry = 0;
        while (mr_next_value(task, &value)) {
            int64_t next = mr_take_i64(task, &value);
            if (!mr_would_overflow_(total, next)) {
                total += next;
            } else if (is_partial) {
                mr_emit_i64_(task, key, total);
                total = next;
            } else {
                carry += next < 0 ? -1 : 1;
                total = (int64_t)((uint64_t)total + (uint64_t)next);
            }
        }
        if (carry != 0) mr_fail(task, "the sum does not fit in i64");
        mr_emit_i64_(task, key, total);
    }
}

static inline MrStatus mr_accumulate_i64_(MrContext *context, void *state, const MrRecords *batch,
                                          MrFolds steps, uint8_t *totals, size_t totals_len) {
    MrTask *task = mr_enter_(context, state);
    (void)totals_len;
    task->input = *batch;
    for (size_t at = 0; at < steps.len && !task->has_failed; at++) {
        uint8_t *slot = totals + steps.items[at].total;
        task->current = steps.items[at].record;
        MrStr stored = mr_bytes(slot, sizeof(int64_t)), value = mr_current_value_(task);
        int64_t total = mr_take_i64(task, &stored), next = mr_take_i64(task, &value);
        if (mr_would_overflow_(total, next)) {
            mr_emit_i64_(task, mr_current_key(task), total);
            total = 0;
        }
        mr_put_i64(&task->value, total + next);
        if (!task->has_failed) memcpy(slot, task->value.bytes, sizeof(int64_t));
        mr_clear_(&task->value);
    }
    mr_flush_(task);
    return mr_leave_(task);
}

MR_INLINE void mr_combine_all_(MrTask *task, void (*combine)(MrTask *, MrStr, MrStr),
                               uint32_t flags) {
    if (combine == mr_sum_i64) {
        mr_sum_all_i64_(task, (flags & MR_PARTIAL_TOTALS) != 0);
        return;
    }
    for (MrStr key, next; mr_next_group_(task, &key) && mr_next_value(task, &next);) {
        mr_put_encoded(&task->value, next);
        while (mr_next_value(task, &next)) {
            MrWriter total = task->value;
            task->value = task->total;
            task->total = total;
            mr_clear_(&task->value);
            combine(task, mr_bytes(total.bytes, total.len), next);
            mr_free_loans_(&task->loans);
        }
        mr_put_encoded(&task->key, key);
        mr_emit(task);
    }
}

MR_INLINE MrStatus mr_fold_(MrTask *task, void (*combine)(MrTask *, MrStr, MrStr),
                            const MrRecords *batch, MrFolds steps, uint8_t *totals) {
    task->input = *batch;
    for (size_t at = 0; at < steps.len && !task->has_failed; at++) {
        uint8_t *total = totals + steps.items[at].total;
        task->current = steps.items[at].record;
        MrStr next = mr_current_value_(task);
        combine(task, mr_bytes(total, next.len), next);
        if (task->value.len != next.len) {
            mr_fail(task, "it put %u bytes into task->value, whose type has %u",
                    (unsigned)task->value.len, (unsigned)next.len);
        } else if (next.len == sizeof(uint64_t)) {
            /* A constant length needs no call. */
            memcpy(total, task->value.bytes, sizeof(uint64_t));
        } else if (next.len > 0) {
            memcpy(total, task->value.bytes, next.len);
        }
        mr_clear_(&task->value);
    }
    return mr_leave_(task);
}

MR_INLINE MrStatus mr_partition_(MrTask *task,
                                 int64_t (*partition)(MrTask *, MrStr, MrStr, uint32_t),
                                 const MrRecords *batch, uint32_t reducers, int64_t *partitions) {
    task->input = *batch;
    for (size_t at = 0; at < batch->records.len && !task->has_failed; at++) {
        task->current = at;
        partitions[at] = partition(task, mr_current_key(task), mr_current_value_(task), reducers);
    }
    return mr_leave_(task);
}
