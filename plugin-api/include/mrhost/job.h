/* Jobs in C11 or C++17, without touching batches. Include this header alone.
 *
 * Write each stage as a function, declare it with the macro for its role, and list the stages and
 * tools in MR_EXPORT, all in one source file. Functions are given encoded keys and values, which
 * last until they return; data.h decodes those and encodes new ones. No exception may leave a
 * function. Names that end in _ are private. */

#ifndef MRHOST_JOB_H
#define MRHOST_JOB_H

#include "data.h"
#include "table.h"

/* A stage's optional callbacks. Any hook may be NULL, and so may a pointer to all of them. */
typedef struct MrHooks {
    /* Start and end an instance, which one thread uses. They cannot emit. `destroy` runs even after
     * a failure, that of `create` included. */
    void (*create)(MrTask *task);
    void (*destroy)(MrTask *task);
    /* Run before and after the records of a mapper's or reducer's task, and can emit. */
    void (*setup)(MrTask *task);
    void (*cleanup)(MrTask *task);
    /* The mapper or reducer keeps no state between records or groups, so all cores can share one
     * task, unless it has `setup` or `cleanup`. One with no hooks at all is stateless too. */
    bool stateless;
} MrHooks;

/* A tool or a stage, as the macros below declare it. */
typedef struct MrExport {
    MrTool tool;
    MrStage stage;
    const MrHooks *hooks;
    /* A combiner's function. */
    void (*combine)(MrTask *task, MrStr total, MrStr next);
} MrExport;

/* Declares `name` from a function `void map(MrTask *, MrStr key, MrStr value)` and four signatures.
 * An input key of "unit" ignores the input's key, whatever its type. */
#define MR_MAPPER(name, map, hooks, in_key, in_value, out_key, out_value)                     \
    MR_RUN_(name, hooks, mr_map_all_(task, map))                                              \
    MR_STAGE_(name, hooks, MR_ROLE_MAPPER, in_key, in_value, out_key, out_value, name##_run_, \
              NULL, NULL, NULL)

/* From `void reduce(MrTask *, MrStr key)`, which takes its values in a loop:
 * `for (MrStr value; mr_next_value(task, &value);)`. mr_current_key(task) is each one's own key. */
#define MR_REDUCER(name, reduce, hooks, in_key, in_value, out_key, out_value)                  \
    MR_RUN_(name, hooks, mr_reduce_all_(task, reduce))                                         \
    MR_STAGE_(name, hooks, MR_ROLE_REDUCER, in_key, in_value, out_key, out_value, name##_run_, \
              NULL, NULL, NULL)

/* From `void combine(MrTask *, MrStr total, MrStr next)`, which puts their sum into task->value. It
 * must be associative. A combiner can be a job's reducer too. */
#define MR_COMBINER(name, combine, hooks, value)                                          \
    MR_RUN_(name, hooks, mr_combine_all_(task, combine, flags))                           \
    static MrStatus name##_fold_(MrContext *context, void *state, const MrRecords *batch, \
                                 MrFolds steps, uint8_t *totals, size_t totals_len) {     \
        (void)totals_len;                                                                 \
        return mr_fold_(mr_enter_(context, state), combine, batch, steps, totals);        \
    }                                                                                     \
    MR_STAGE_WITH_COMBINE_(name, hooks, combine, MR_ROLE_COMBINER, "", value, "", value,  \
                           name##_run_, name##_fold_, NULL, NULL)

/* From `int64_t partition(MrTask *, MrStr key, MrStr value, uint32_t reducers)`, which returns a
 * partition index below `reducers`. With "" as the value's signature it must ignore the value, and
 * is called only once for many records. With one reducer it is never called. */
#define MR_PARTITIONER(name, partition, hooks, key, value)                                         \
    static MrStatus name##_partition_(MrContext *context, void *state, const MrRecords *batch,     \
                                      uint32_t reducers, int64_t *partitions) {                    \
        return mr_partition_(mr_enter_(context, state), partition, batch, reducers, partitions);   \
    }                                                                                              \
    MR_STAGE_(name, hooks, MR_ROLE_PARTITIONER, key, value, "", "", NULL, NULL, name##_partition_, \
              NULL)

/* From `int compare(MrTask *, MrStr a, MrStr b)`, which orders two keys as strcmp would. */
#define MR_COMPARATOR(name, compare, hooks, key)                                       \
    static MrStatus name##_compare_(MrContext *context, void *state, MrStr a, MrStr b, \
                                    int32_t *order) {                                  \
        MrTask *task = mr_enter_(context, state);                                      \
        *order = compare(task, a, b);                                                  \
        return mr_leave_(task);                                                        \
    }                                                                                  \
    MR_STAGE_(name, hooks, MR_ROLE_COMPARATOR, key, "", "", "", NULL, NULL, NULL, name##_compare_)

/* From `int run(MrTask *, MrStrs arguments)`, which returns the exit code. `command` is its name on
 * the command line. */
#define MR_TOOL(name, run, command, usage)                                                        \
    static int32_t name##_run_(MrContext *context, MrStrs arguments) {                            \
        return mr_run_tool_(context, run, arguments, command " " usage);                          \
    }                                                                                             \
    static MrExport name = {{sizeof(MrTool), MR_TEXT_(command), MR_TEXT_(usage), name##_run_},    \
                            MR_TABLE_("", 0, "", "", "", "", NULL, NULL, NULL, NULL, NULL, NULL), \
                            NULL,                                                                 \
                            NULL}

/* Defines the library's entry point from the addresses of its tools and stages. */
#define MR_EXPORT(...)                                                \
    static MrExport *const mr_exports_[] = {__VA_ARGS__};             \
    const MrLibrary *mrhost_entry(const MrHost *host) {               \
        enum { count = sizeof mr_exports_ / sizeof *mr_exports_ };    \
        static const MrTool *tools[count];                            \
        static const MrStage *stages[count];                          \
        return mr_describe_(host, mr_exports_, count, tools, stages); \
    }                                                                 \
    struct MrSemicolon_

/* A job with one input. A step whose field is zero is omitted, and records pass through it
 * unchanged. */
typedef struct MrPlan {
    /* Each is a comma-separated list of paths or globs; with `literal_paths`, each is one path. */
    MrStrs inputs;
    bool literal_paths;
    /* The class of the input's format, such as "SequenceFileInputFormat" or MR_TABLE_INPUT. It
     * overrides the user's setting. */
    const char *input_format;
    /* The signatures that a job with no mapper reads, by default "u64" and "text". */
    const char *input_key, *input_value;
    const MrExport *mapper, *combiner, *partitioner, *sort_comparator, *group_comparator;
    /* These two are as in MrJob. */
    uint32_t group_fields, flags;
    const MrExport *reducer;
    /* The directory to create. */
    MrStr output;
    /* Keys with their values, which override the user's. */
    const char *settings[32][2];
    /* The class of the output's format, such as MR_CSV_OUTPUT. It overrides the user's setting. */
    const char *output_format;
} MrPlan;

/* Ends a tool with its usage line: `return mr_usage(task);`. */
static inline int mr_usage(MrTask *task) {
    mr_fail(task, "Usage: %s", task->usage);
    return 2;
}

/* Sets the plan's paths from the arguments `<in>... <out>`. False if there are too few. */
static inline bool mr_inputs_and_output(MrPlan *plan, MrStrs arguments) {
    if (arguments.len < 2) return false;
    plan->inputs.items = arguments.items;
    plan->inputs.len = arguments.len - 1;
    plan->output = arguments.items[arguments.len - 1];
    return true;
}

static inline MrStageName mr_name_(const MrExport *stage) {
    MrStageName name = {stage ? stage->stage.role : 0, stage ? stage->stage.name : mr_str(NULL)};
    return name;
}

static inline void mr_ignore_(void *receiver, MrStr item) { (void)receiver, (void)item; }

static inline MrTypes mr_input_types_(const MrPlan *plan) {
    MrTypes stated = {mr_str(plan->input_key ? plan->input_key : "u64"),
                      mr_str(plan->input_value ? plan->input_value : "text")};
    return plan->mapper ? plan->mapper->stage.input : stated;
}

/* The output types of `stage` for input `types`. Without a stage, `types`. */
static inline MrTypes mr_types_after_(const MrExport *stage, MrTypes types) {
    if (stage && stage->stage.output.key.len > 0) types.key = stage->stage.output.key;
    if (stage && stage->stage.output.value.len > 0) types.value = stage->stage.output.value;
    return types;
}

/* In a tool: runs a job. Returns 0, or 1 after the host has reported a failure. */
static inline int mr_run(MrTask *task, const MrPlan *plan) {
    enum { max_count = sizeof plan->settings / sizeof *plan->settings };
    MrSetting settings[max_count + 1];
    size_t count = 0;
    for (; count < max_count && plan->settings[count][0]; count++) {
        settings[count].key = mr_str(plan->settings[count][0]);
        settings[count].value = mr_str(plan->settings[count][1]);
    }
    if (plan->output_format) {
        settings[count].key = mr_str("mapreduce.job.outputformat.class");
        settings[count++].value = mr_str(plan->output_format);
    }
    MrSetting format = {mr_str("mapreduce.job.inputformat.class"), mr_str(plan->input_format)};
    MrInput input = {sizeof input,          plan->inputs,
                     plan->literal_paths,   {&format, plan->input_format ? 1u : 0u},
                     mr_input_types_(plan), mr_name_(NULL),
                     mr_name_(plan->mapper)};
    const MrInput *inputs = &input;
    MrJob job = {sizeof job,
                 {settings, count},
                 {&inputs, 1},
                 mr_name_(plan->combiner),
                 mr_name_(plan->partitioner),
                 mr_name_(plan->sort_comparator),
                 mr_name_(plan->group_comparator),
                 plan->group_fields,
                 plan->flags,
                 mr_name_(plan->reducer),
                 mr_name_(NULL),
                 mr_str(NULL),
                 plan->output};
    MrReply reply = {NULL, mr_ignore_};
    return task->has_failed || task->host->submit(task->context, &job, &reply) != MR_OK;
}

/* In a tool: runs `first` into a temporary directory, and makes that the input of `next`, which may
 * be the same plan. Returns the same as mr_run. */
static inline int mr_then(MrTask *task, const MrPlan *first, MrPlan *next) {
    MrStr *between = (MrStr *)mr_lend_(task, &task->loans, sizeof(MrStr));
    if (!between) return 1;
    *between = mr_str(mr_ask(task, MR_TEMPORARY_PATH, NULL));
    MrPlan plan = *first;
    plan.flags |= MR_INTERMEDIATE;
    plan.output = *between;
    MrTypes mapped = mr_types_after_(plan.mapper, mr_input_types_(&plan));
    MrTypes written = mr_types_after_(plan.reducer, mapped);
    next->inputs.items = between;
    next->inputs.len = 1;
    next->literal_paths = true;
    next->input_format = "SequenceFileInputFormat";
    /* Every signature here began as a C string. */
    next->input_key = (const char *)written.key.items;
    next->input_value = (const char *)written.value.items;
    return mr_run(task, &plan);
}

/* Combiners that add numbers. Given to MR_COMBINER, they fail the job only if a key's final sum
 * does not fit, and a reducer gets that sum as the key's only value. A direct call is one checked
 * addition. */
MR_INLINE void mr_sum_u64(MrTask *task, MrStr total, MrStr next) {
    uint64_t a = mr_take_u64(task, &total), b = mr_take_u64(task, &next);
    if (a + b < a) mr_fail(task, "the sum does not fit in u64");
    mr_put_u64(&task->value, a + b);
}

MR_INLINE bool mr_would_overflow_(int64_t a, int64_t b) {
    return b < 0 ? a < INT64_MIN - b : a > INT64_MAX - b;
}

MR_INLINE void mr_sum_i64(MrTask *task, MrStr total, MrStr next) {
    int64_t a = mr_take_i64(task, &total), b = mr_take_i64(task, &next);
    if (mr_would_overflow_(a, b)) {
        mr_fail(task, "the sum does not fit in i64");
    } else {
        mr_put_i64(&task->value, a + b);
    }
}

#include "loops.h"

#endif
