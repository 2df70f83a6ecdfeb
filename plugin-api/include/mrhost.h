// The ABI between mrhost and a job library, generated from plugin-api/abi/src/tables.
// To write a job, include mrhost/job.h, which builds on it.
//
// A library exports one function, `mrhost_entry`, which takes the `MrHost`'s functions and returns
// the `MrLibrary`'s tools and stages.
//
// - Size. A struct with a `size` only ever grows at its end, and `size` is its length in bytes.
// - Threads. A function that takes a `MrContext` may be called only inside the callback that was
//   given it, on that callback's thread.
// - Lifetime. A pointer is valid until the call that received it returns, unless its doc says
//   otherwise. The host never unloads a library.
// - Ownership. Each side copies what it keeps, and neither frees what the other allocated.
// - Nothing unwinds or jumps across the boundary.

#ifndef MRHOST_H
#define MRHOST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The host's side of one callback. It is valid on that thread until the callback returns.
typedef struct MrContext MrContext;

// For `MrHost.fail`: the failure concerns no single record.
#define MR_NO_RECORD SIZE_MAX

// A host runs only libraries of its own major version.
#define MR_MAJOR 1

// Grows when something is added.
#define MR_MINOR 1

// The longest encoding that fits inside a `MrDatum`.
#define MR_MAX_INLINE 15

// In a mark: the record is the first of its group. The other bits say how many times in a row
// the record occurs, which is at least once.
#define MR_STARTS_GROUP 2147483648

// In `MrStage.flags`: the mapper or reducer keeps no state between records or groups. One
// instance may then get many `run` calls, each for any sub-range of any task's input.
#define MR_STATELESS 1

// In `MrStage.flags`: the stage's batches are well-formed by construction, so the host need not
// validate their datums. A malformed datum may then cause an incorrect result.
#define MR_WELL_FORMED 2

// In `MrStage.flags`: the format's files are text. An input format gets them as checked UTF-8,
// without a byte-order mark. An output format emits UTF-8, with whole characters in each value.
// The host converts from and to the user's encodings.
#define MR_TEXT_FILES 4

// In the flags of `run`: this is the first call for the task or file.
#define MR_FIRST_RUN 1

// In the flags of `run`: this is the last call for the task or file.
#define MR_LAST_RUN 2

// In the flags of `run`: an emitted batch may end inside a `text` value.
#define MR_PARTIAL_VALUES 4

// Since 1.1. In the flags of `run`, for a combiner that has `MrStage.accumulate`: its output will
// be combined again, so it may emit several partial totals for a key. Without this flag it is
// given all of a key's values, and emits the one final total.
#define MR_PARTIAL_TOTALS 8

// The largest `MrStage.slot_count`.
#define MR_MAX_SLOT_COUNT 64

// In `MrJob.flags`: partition keys by sampled ranges, so that the concatenated part files are
// sorted.
#define MR_TOTAL_ORDER 1

// In `MrJob.flags`: only the next job reads the output. It is written as SequenceFiles that hold
// any type exactly, and a named output is an error, as it would be lost.
#define MR_INTERMEDIATE 2

// In `MrJob.flags`: a task with no records leaves no file.
#define MR_LAZY_OUTPUT 4

// Small enough that a batch and the cache lines that it touches stay in the L1 and L2 caches.
#define MR_BATCH_RECORDS 512

// A batch is flushed once its heap has this many bytes.
#define MR_BATCH_HEAP (64 << 10)

// `MR_OK` or `MR_FAILED`.
typedef int32_t MrStatus;

// What a stage does, which decides the callbacks that it needs.
typedef uint32_t MrRole;

// A request code for `MrHost.ask`. Each code's doc lists the arguments, then the reply.
typedef uint32_t MrRequest;

// An array and its length. The pointer may be null if the length is 0.
typedef struct {
    const uint8_t *items;
    size_t len;
} MrBytes;

// Bytes with no terminating NUL: UTF-8, except that paths and arguments on Unix are any bytes.
typedef MrBytes MrStr;

// An array and its length. The pointer may be null if the length is 0.
typedef struct {
    const MrStr *items;
    size_t len;
} MrStrs;

// A program that builds and submits jobs.
typedef struct {
    // The size of this struct.
    size_t size;
    // The name on the command line.
    MrStr name;
    // Its arguments, such as `<in>... <out>`.
    MrStr usage;
    // Runs once, on the thread that loaded the library, with the arguments that are not generic
    // options. Returns the process's exit code, from 0 to 255. With 2, the reason given to
    // `MrHost.fail` is shown as it is, as a usage line.
    int32_t (*run)(MrContext *context, MrStrs arguments);
} MrTool;

// An array and its length. The pointer may be null if the length is 0.
typedef struct {
    const MrTool *const *items;
    size_t len;
} MrTools;

// The signatures of a key and a value. An empty one means that the stage ignores that field.
// From 1.1, each may be a schema, which also has the names of fields.
typedef struct {
    // The key's signature.
    MrStr key;
    // The value's signature.
    MrStr value;
} MrTypes;

// One encoded key or value.
//
// If the last byte is at most 15, it is the length, and the encoding fills the bytes before it,
// padded with zeros. If it is 255, bytes 0 to 7 are an offset into the batch's heap and bytes 8
// to 14 a length, both little-endian.
typedef struct {
    uint64_t words[2];
} MrDatum;

// A key and a value.
typedef struct {
    // The encoded key.
    MrDatum key;
    // The encoded value.
    MrDatum value;
} MrRecord;

// An array and its length. The pointer may be null if the length is 0.
typedef struct {
    const MrRecord *items;
    size_t len;
} MrRecordList;

// An array and its length. The pointer may be null if the length is 0.
typedef struct {
    const uint32_t *items;
    size_t len;
} MrMarks;

// A batch: records, and the bytes that they refer to.
typedef struct {
    // The records, in order.
    MrRecordList records;
    // The bytes that the records' datums refer to.
    MrBytes heap;
    // For a reducer's input, one for each record: see
    // `MR_STARTS_GROUP`. Otherwise empty.
    MrMarks marks;
    // 1 or 0. In a stage's output: the last record's value continues in the next batch's first
    // record. In a reducer's input: the last group continues in the next batch.
    uint32_t continues;
} MrRecords;

// One step of `fold`.
typedef struct {
    // The offset of the encoded total in `totals`.
    size_t total;
    // The index of the record whose value is added to it.
    size_t record;
} MrFold;

// An array and its length. The pointer may be null if the length is 0.
typedef struct {
    const MrFold *items;
    size_t len;
} MrFolds;

// A unit of a job's logic. The host creates any number of instances, on any threads, and uses each
// only on the thread that created it. An output format's is the exception: any thread may make
// its next call, or destroy it, though never two at once.
typedef struct {
    // The size of this struct.
    size_t size;
    // How jobs refer to it.
    MrStr name;
    // Its role.
    MrRole role;
    // Any of `MR_STATELESS`, `MR_WELL_FORMED` and `MR_TEXT_FILES`.
    uint32_t flags;
    // The input record type.
    MrTypes input;
    // The output record type.
    MrTypes output;
    // Creates an instance and stores it in `state`, which the library owns and the host only
    // passes back. If this is null, so is `state`. If it fails, `destroy` is not called.
    MrStatus (*create)(MrContext *context, void **state);
    // Destroys an instance, even after a failure: on its thread, unless it is an output format's.
    // It is the last use of `state`. May be null.
    MrStatus (*destroy)(MrContext *context, void *state);
    // On the instance's thread, or any for an output format: takes batches from
    // `MrHost.next` until there are none, and passes all of its output to
    // `MrHost.emit` before it returns.
    MrStatus (*run)(MrContext *context, void *state, uint32_t flags);
    // On the instance's thread: performs `steps` in order, each replacing an encoded total within
    // `totals`, which the host lends for the call. May be null, and then `run` combines.
    MrStatus (*fold)(MrContext *context,
                     void *state,
                     const MrRecords *batch,
                     MrFolds steps,
                     uint8_t *totals,
                     size_t totals_len);
    // On the instance's thread: stores a partition index below `reducers` for each record in
    // `partitions`, which the host lends for the call.
    MrStatus (*partition)(MrContext *context,
                          void *state,
                          const MrRecords *batch,
                          uint32_t reducers,
                          int64_t *partitions);
    // On the instance's thread: stores in `order` a negative number, zero or a positive number if
    // the encoded key `a` is less than, equal to or greater than `b`.
    MrStatus (*compare)(MrContext *context, void *state, MrStr a, MrStr b, int32_t *order);
    // Since 1.1. Replaces `fold` for a commutative combiner whose partial total may not fit in one
    // value. Each total is `slot_count` adjacent encoded values. The first starts as the key's
    // first value; any other is empty while all of its bytes are zero. What the slots cannot hold
    // is passed to `MrHost.emit` as a residual: at most one record for each
    // step, with that step's key. Slots and residuals become ordinary values of the key, and a
    // reducer gets only their final total: see `MR_PARTIAL_TOTALS`. May be null.
    MrStatus (*accumulate)(MrContext *context,
                           void *state,
                           const MrRecords *batch,
                           MrFolds steps,
                           uint8_t *totals,
                           size_t totals_len);
    // Since 1.1. With `accumulate`, from 1 to `MR_MAX_SLOT_COUNT`.
    size_t slot_count;
} MrStage;

// An array and its length. The pointer may be null if the length is 0.
typedef struct {
    const MrStage *const *items;
    size_t len;
} MrStages;

// All that a library exports.
typedef struct {
    // The `MR_MAJOR` that it was built with.
    uint32_t major;
    // The `MR_MINOR` that it was built with.
    uint32_t minor;
    // The size of this struct.
    size_t size;
    // No two have the same name. None is null.
    MrTools tools;
    // No two have the same role and name. None is null.
    MrStages stages;
} MrLibrary;

// The callback that receives the host's reply, item by item, before its function returns.
typedef struct {
    // Passed to `push`.
    void *receiver;
    // Takes one item, on the requesting thread, and copies any bytes that it retains. It must not
    // call the host.
    void (*push)(void *receiver, MrStr item);
} MrReply;

// A configuration key and its value.
typedef struct {
    // The key.
    MrStr key;
    // The value.
    MrStr value;
} MrSetting;

// An array and its length. The pointer may be null if the length is 0.
typedef struct {
    const MrSetting *items;
    size_t len;
} MrSettings;

// Refers to one of the library's stages. All zeros refers to none.
typedef struct {
    // The stage's role.
    MrRole role;
    // The stage's name.
    MrStr name;
} MrStageName;

// Some of a job's files, and how they are read and mapped.
typedef struct {
    // The size of this struct.
    size_t size;
    // Each is a comma-separated list of paths or globs.
    MrStrs paths;
    // If not 0, each of `paths` is one path, whatever characters it has.
    uint32_t literal_paths;
    // Settings for this input alone, such as its format's class.
    MrSettings settings;
    // The records that the files are read as.
    MrTypes types;
    // An input format of the library's, in place of one of the host's.
    MrStageName format;
    // Without one, records pass unchanged.
    MrStageName mapper;
} MrInput;

// An array and its length. The pointer may be null if the length is 0.
typedef struct {
    const MrInput *const *items;
    size_t len;
} MrInputs;

// A job, as data. Any process that has the library can rebuild a task from it.
typedef struct {
    // The size of this struct.
    size_t size;
    // Applied on top of the tool's configuration.
    MrSettings settings;
    // At least one. None is null.
    MrInputs inputs;
    // A combiner, or a reducer that emits what it takes. It may run any number of times.
    MrStageName combiner;
    // Without one, keys are partitioned by Hadoop's hash.
    MrStageName partitioner;
    // Without one, keys sort by their encodings.
    MrStageName sort_comparator;
    // Adjacent keys that it finds equal are one group.
    MrStageName group_comparator;
    // If not 0, keys are tuples, partitioned and grouped by this many leading fields.
    uint32_t group_fields;
    // Any of `MR_TOTAL_ORDER`, `MR_INTERMEDIATE` and `MR_LAZY_OUTPUT`.
    uint32_t flags;
    // Without one, records pass unchanged.
    MrStageName reducer;
    // An output format of the library's, in place of one of the host's.
    MrStageName output_format;
    // The suffix of the name of each file that `output_format` writes.
    MrStr extension;
    // The directory to create.
    MrStr output;
} MrJob;

// The host's functions.
typedef struct {
    // The host's `MR_MAJOR`.
    uint32_t major;
    // The host's `MR_MINOR`.
    uint32_t minor;
    // The size of this struct.
    size_t size;
    // On any thread: the most detailed level that the user may see, from 0 for none and 1 for
    // errors up to 5 for traces.
    uint32_t (*log_level)(void);
    // On any thread: logs a message. `target` names the module that logs it.
    void (*log)(uint32_t level, MrStr target, MrStr message);
    // In any callback: reports why it is about to fail. `record` is an index into its latest
    // batch, or `MR_NO_RECORD`. Only the first message is kept.
    void (*fail)(MrContext *context, MrStr message, size_t record);
    // In any callback: makes a `MrRequest`. If it fails, the only reply is the reason.
    MrStatus (*ask)(MrContext *context, MrRequest request, MrStrs arguments, const MrReply *reply);
    // In a tool: runs a job to its end. Replies with three items for each counter: group, name and
    // decimal value. If it fails, the only reply is the reason, which the user has already seen.
    MrStatus (*submit)(MrContext *context, const MrJob *job, const MrReply *reply);
    // In a stage: adds to a counter.
    void (*count)(MrContext *context, MrStr group, MrStr name, int64_t amount);
    // In a stage's `run`: stores the next input in `batch`, which has no records at the end. Its
    // arrays are the host's, and valid until the next call of this function or until `run`
    // returns. After a failure here or in the two functions below, `run` should return at once;
    // the task fails in any case.
    MrStatus (*next)(MrContext *context, MrRecords *batch);
    // In a stage's `run` or `accumulate`: emits output. The library may reuse the arrays once
    // this returns.
    MrStatus (*emit)(MrContext *context, const MrRecords *batch);
    // In a mapper's or reducer's `run`: writes each record to the output that `names` gives for
    // it.
    MrStatus (*emit_named)(MrContext *context, MrTypes types, MrStrs names, const MrRecords *batch);
} MrHost;

// The type of `mrhost_entry`, which runs before any callback. Both tables stay valid and unchanged
// for the life of the process. A host of another major version must be left uncalled.
typedef const MrLibrary *(*MrEntry)(const MrHost *host);

// The call succeeded.
#define MR_OK 0

// The call failed. A library reports the cause with `MrHost.fail` before it returns this.
#define MR_FAILED -1

// Has `run`: takes a split's records and emits any.
#define MR_ROLE_MAPPER 1

// Has `run`: takes groups of records in key order and emits any.
#define MR_ROLE_REDUCER 2

// A reducer that keeps its key, whatever its type. Has `run`, and `fold` if values have one width.
#define MR_ROLE_COMBINER 3

// Has `partition`.
#define MR_ROLE_PARTITIONER 4

// Has `compare`.
#define MR_ROLE_COMPARATOR 5

// Has `run`: takes one file's bytes as the values of records, and emits the file's records.
#define MR_ROLE_INPUT_FORMAT 6

// Has `run`, called many times for one file: takes records, and emits the file's bytes as values.
// An instance may move from thread to thread between calls.
#define MR_ROLE_OUTPUT_FORMAT 7

// A configuration key; its expanded value, or nothing if it is not set.
#define MR_CONFIG_GET 1

// Nothing; all configuration keys, sorted.
#define MR_CONFIG_KEYS 2

// A side file's name; its local path.
#define MR_SIDE_FILE 3

// Nothing, in `run`; the task's number in decimal.
#define MR_TASK_NUMBER 4

// Nothing, in `run`; the path of the file being read, or nothing outside a map task.
#define MR_INPUT_FILE 5

// Nothing, in a tool; a path that does not exist, and that is removed when the tool ends.
#define MR_TEMPORARY_PATH 6

// A path, in a tool; one empty item if it exists.
#define MR_FILE_EXISTS 7

// A directory, in a tool; for each entry its path, then its decimal length or, for a directory,
// `/`.
#define MR_FILE_LIST 8

// A path, in a tool; the file's bytes.
#define MR_FILE_READ 9

// A path and its new bytes, in a tool; nothing.
#define MR_FILE_WRITE 10

// An old and a new path, in a tool; nothing.
#define MR_FILE_RENAME 11

// A path, in a tool; one empty item if there was something to delete.
#define MR_FILE_DELETE 12

// A side file's name; its lines, decompressed and decoded as input is, each ended by LF.
#define MR_SIDE_TEXT 13

// Nothing; in decimal, a number that no other job in this process has. A tool gets that of its
// latest job.
#define MR_JOB_ID 14

// A path, in a tool; nothing. It fails if the path would be rejected as a job's output.
#define MR_CHECK_OUTPUT 15

// Since 1.1. Nothing, in a stage; in decimal, a number that no other run in this process has. A
// job has further runs, whose output and counters are discarded, when its input is sampled or
// checked. State that instances share belongs to one run.
#define MR_RUN_ID 16

// The one function that a library exports: see `MrEntry`.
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
