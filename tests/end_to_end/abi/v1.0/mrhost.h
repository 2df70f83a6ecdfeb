// ABI 1.0 as it was released, less its comments. It must never change.

#ifndef MRHOST_H
#define MRHOST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct MrContext MrContext;

#define MR_NO_RECORD SIZE_MAX
#define MR_MAJOR 1
#define MR_MINOR 0
#define MR_MAX_INLINE 15
#define MR_STARTS_GROUP 2147483648
#define MR_STATELESS 1
#define MR_WELL_FORMED 2
#define MR_TEXT_FILES 4
#define MR_FIRST_RUN 1
#define MR_LAST_RUN 2
#define MR_PARTIAL_VALUES 4
#define MR_TOTAL_ORDER 1
#define MR_INTERMEDIATE 2
#define MR_LAZY_OUTPUT 4
#define MR_BATCH_RECORDS 512
#define MR_BATCH_HEAP (64 << 10)
typedef int32_t MrStatus;

typedef uint32_t MrRole;

typedef uint32_t MrRequest;

typedef struct {
    const uint8_t *items;
    size_t len;
} MrBytes;

typedef MrBytes MrStr;

typedef struct {
    const MrStr *items;
    size_t len;
} MrStrs;

typedef struct {
    size_t size;
    MrStr name;
    MrStr usage;
    int32_t (*run)(MrContext *context, MrStrs arguments);
} MrTool;

typedef struct {
    const MrTool *const *items;
    size_t len;
} MrTools;

typedef struct {
    MrStr key;
    MrStr value;
} MrTypes;

typedef struct {
    uint64_t words[2];
} MrDatum;

typedef struct {
    MrDatum key;
    MrDatum value;
} MrRecord;

typedef struct {
    const MrRecord *items;
    size_t len;
} MrRecordList;

typedef struct {
    const uint32_t *items;
    size_t len;
} MrMarks;

typedef struct {
    MrRecordList records;
    MrBytes heap;
    MrMarks marks;
    uint32_t continues;
} MrRecords;

typedef struct {
    size_t total;
    size_t record;
} MrFold;

typedef struct {
    const MrFold *items;
    size_t len;
} MrFolds;

typedef struct {
    size_t size;
    MrStr name;
    MrRole role;
    uint32_t flags;
    MrTypes input;
    MrTypes output;
    MrStatus (*create)(MrContext *context, void **state);
    MrStatus (*destroy)(MrContext *context, void *state);
    MrStatus (*run)(MrContext *context, void *state, uint32_t flags);
    MrStatus (*fold)(MrContext *context,
                     void *state,
                     const MrRecords *batch,
                     MrFolds steps,
                     uint8_t *totals,
                     size_t totals_len);
    MrStatus (*partition)(MrContext *context,
                          void *state,
                          const MrRecords *batch,
                          uint32_t reducers,
                          int64_t *partitions);
    MrStatus (*compare)(MrContext *context, void *state, MrStr a, MrStr b, int32_t *order);
} MrStage;

typedef struct {
    const MrStage *const *items;
    size_t len;
} MrStages;

typedef struct {
    uint32_t major;
    uint32_t minor;
    size_t size;
    MrTools tools;
    MrStages stages;
} MrLibrary;

typedef struct {
    void *receiver;
    void (*push)(void *receiver, MrStr item);
} MrReply;

typedef struct {
    MrStr key;
    MrStr value;
} MrSetting;

typedef struct {
    const MrSetting *items;
    size_t len;
} MrSettings;

typedef struct {
    MrRole role;
    MrStr name;
} MrStageName;

typedef struct {
    size_t size;
    MrStrs paths;
    uint32_t literal_paths;
    MrSettings settings;
    MrTypes types;
    MrStageName format;
    MrStageName mapper;
} MrInput;

typedef struct {
    const MrInput *const *items;
    size_t len;
} MrInputs;

typedef struct {
    size_t size;
    MrSettings settings;
    MrInputs inputs;
    MrStageName combiner;
    MrStageName partitioner;
    MrStageName sort_comparator;
    MrStageName group_comparator;
    uint32_t group_fields;
    uint32_t flags;
    MrStageName reducer;
    MrStageName output_format;
    MrStr extension;
    MrStr output;
} MrJob;

typedef struct {
    uint32_t major;
    uint32_t minor;
    size_t size;
    uint32_t (*log_level)(void);
    void (*log)(uint32_t level, MrStr target, MrStr message);
    void (*fail)(MrContext *context, MrStr message, size_t record);
    MrStatus (*ask)(MrContext *context, MrRequest request, MrStrs arguments, const MrReply *reply);
    MrStatus (*submit)(MrContext *context, const MrJob *job, const MrReply *reply);
    void (*count)(MrContext *context, MrStr group, MrStr name, int64_t amount);
    MrStatus (*next)(MrContext *context, MrRecords *batch);
    MrStatus (*emit)(MrContext *context, const MrRecords *batch);
    MrStatus (*emit_named)(MrContext *context, MrTypes types, MrStrs names, const MrRecords *batch);
} MrHost;

typedef const MrLibrary *(*MrEntry)(const MrHost *host);

#define MR_OK 0
#define MR_FAILED -1
#define MR_ROLE_MAPPER 1
#define MR_ROLE_REDUCER 2
#define MR_ROLE_COMBINER 3
#define MR_ROLE_PARTITIONER 4
#define MR_ROLE_COMPARATOR 5
#define MR_ROLE_INPUT_FORMAT 6
#define MR_ROLE_OUTPUT_FORMAT 7
#define MR_CONFIG_GET 1
#define MR_CONFIG_KEYS 2
#define MR_SIDE_FILE 3
#define MR_TASK_NUMBER 4
#define MR_INPUT_FILE 5
#define MR_TEMPORARY_PATH 6
#define MR_FILE_EXISTS 7
#define MR_FILE_LIST 8
#define MR_FILE_READ 9
#define MR_FILE_WRITE 10
#define MR_FILE_RENAME 11
#define MR_FILE_DELETE 12
#define MR_SIDE_TEXT 13
#define MR_JOB_ID 14
#define MR_CHECK_OUTPUT 15
#if defined(_WIN32)
__declspec(dllexport)
#elif defined(__GNUC__)
__attribute__((visibility("default")))
#endif
const MrLibrary *mrhost_entry(const MrHost *host);

#ifdef __cplusplus
}
#endif

#endif
