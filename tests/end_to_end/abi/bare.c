/* Counts short lines, on ABI 1.0 alone. -DBREAK_<TARGET>='statement' injects one fault, and with
 * -DLONGER every table ends in fields that the host does not know. */

#include "mrhost.h"

#define TEXT(literal) {(const uint8_t *)literal, sizeof(literal) - 1}

#ifdef LONGER
#define GROWN(type)        \
    struct {               \
        type table;        \
        uint64_t newer[3]; \
    }
#define NEWER \
    , { UINT64_MAX, UINT64_MAX, UINT64_MAX }
#else
#define GROWN(type) \
    struct {        \
        type table; \
    }
#define NEWER
#endif

static const MrHost *host;

static MrDatum count_of(uint32_t count) {
    return (MrDatum){{(uint64_t)count << 56, (uint64_t)8 << 56}};
}

static MrStatus map(MrContext *context, void *, uint32_t) {
    for (MrRecords in; host->next(context, &in) == MR_OK && in.records.len > 0;) {
        for (size_t at = 0; at < in.records.len; at++) {
            MrRecord record = {in.records.items[at].value, count_of(1)};
            MrRecords out = {{&record, 1}, in.heap, {nullptr, 0}, 0};
#ifdef BREAK_BATCH
            BREAK_BATCH;
#endif
            /* The status is ignored on purpose: the job must fail all the same. */
            host->emit(context, &out);
        }
    }
    return MR_OK;
}

/* It emits a batch's groups last first. */
static MrStatus reduce(MrContext *context, void *, uint32_t) {
    for (MrRecords in; host->next(context, &in) == MR_OK && in.records.len > 0;) {
        uint32_t count = 0;
        for (size_t at = in.records.len; at-- > 0;) {
            count += in.marks.items[at] % MR_STARTS_GROUP;
            if (in.marks.items[at] < MR_STARTS_GROUP) continue;
            MrRecord record = {in.records.items[at].key, count_of(count)};
            host->emit(context, &(MrRecords){{&record, 1}, in.heap, {nullptr, 0}, 0});
            count = 0;
        }
    }
    return MR_OK;
}

static MrStatus partition(MrContext *, void *, const MrRecords *batch, uint32_t reducers,
                          int64_t *partitions) {
    for (size_t at = 0; at < batch->records.len; at++) partitions[at] = reducers - 1;
#ifdef BREAK_PARTITIONS
    BREAK_PARTITIONS;
#endif
    return MR_OK;
}

static void ignore(void *, MrStr) {}

static int32_t count_lines(MrContext *context, MrStrs arguments) {
    GROWN(MrInput)
    input = {{.size = sizeof input,
              .paths = {arguments.items, 1},
              .types = {TEXT("unit"), TEXT("text")},
              .mapper = {MR_ROLE_MAPPER, TEXT("Lines")}} NEWER};
    const MrInput *inputs = &input.table;
    GROWN(MrJob)
    job = {{.size = sizeof job,
            .settings = {&(MrSetting){TEXT("mapreduce.job.reduces"), TEXT("2")}, 1},
            .inputs = {&inputs, 1},
            .partitioner = {MR_ROLE_PARTITIONER, TEXT("Last")},
            .reducer = {MR_ROLE_REDUCER, TEXT("Count")},
            .output = arguments.items[1]} NEWER};
#ifdef BREAK_JOB
    BREAK_JOB;
#endif
    return host->submit(context, &job.table, &(MrReply){nullptr, ignore}) != MR_OK;
}

static GROWN(MrTool) tool = {{sizeof tool, TEXT("count"), TEXT("<in> <out>"), count_lines} NEWER};

static GROWN(MrStage) stages[] = {
    {{.size = sizeof *stages,
      .name = TEXT("Lines"),
      .role = MR_ROLE_MAPPER,
      .flags = MR_STATELESS,
      .input = {TEXT("unit"), TEXT("text")},
      .output = {TEXT("text"), TEXT("u64")},
      .run = map} NEWER},
    {{.size = sizeof *stages,
      .name = TEXT("Count"),
      .role = MR_ROLE_REDUCER,
      .input = {TEXT("text"), TEXT("u64")},
      .run = reduce} NEWER},
    {{.size = sizeof *stages,
      .name = TEXT("Last"),
      .role = MR_ROLE_PARTITIONER,
      .input = {.key = TEXT("text")},
      .partition = partition} NEWER},
    {{.size = sizeof *stages, .name = TEXT("Future"), .role = 99} NEWER},
};

const MrLibrary *mrhost_entry(const MrHost *given) {
    static const MrTool *tools[] = {&tool.table};
    static const MrStage *listed[] = {&stages[0].table, &stages[1].table, &stages[2].table,
                                      &stages[3].table};
    static GROWN(MrLibrary)
        library = {{MR_MAJOR, MR_MINOR, sizeof library, {tools, 1}, {listed, 3}} NEWER};
#ifdef LONGER
    library.table.minor = 99;
    library.table.stages.len = 4;
#endif
    host = given;
#ifdef BREAK_TABLES
    BREAK_TABLES;
#endif
    return &library.table;
}
