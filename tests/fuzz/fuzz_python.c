// CPython's threads, frames and code objects. The first byte picks a version, and the rest are
// edits. Without edits, a snapshot must have the right names and lines.
#include "fake_memory.h"
#include "record/runtimes/python/build.c" // NOLINT(bugprone-suspicious-include): for its layouts
#include "record/runtimes/python/match.h"

enum { TID = 7, DEPTH = 3, OBJECT_ROOM = 256, CODE_SIZE = 16, INSTRUCTION = 10, SNAPSHOTS = 4 };
enum { FIRST_LINE = 20, LINE = FIRST_LINE + 3 };

static const struct python_layout *layout;

static uint64_t new_object(uint64_t size)
{
    uint64_t object = fake_new(OBJECT_ROOM);
    fake_set(object + (layout->header_growth ? 12 : 0), 4, 1); // its references
    fake_set_word(object + layout->header_growth + 16, size);
    return object;
}

static uint64_t new_string(struct str units, unsigned width)
{
    enum { COMPACT = 1 << 5, ASCII = 1 << 6 };
    uint64_t string = new_object(units.len / width);
    uint64_t state = COMPACT | width << 2 | (width == 1 ? ASCII : 0);
    fake_set(string + layout->header_growth + 32, 4, state << layout->string_state_shift);
    fake_set_bytes(string + (width == 1 ? layout->ascii_text : layout->other_text), units);
    return string;
}

static uint64_t new_bytes(struct str content)
{
    uint64_t bytes = new_object(content.len);
    fake_set_bytes(bytes + layout->header_growth + 32, content);
    return bytes;
}

static uint64_t new_code(unsigned minor, uint64_t type)
{
    uint64_t code = new_object(CODE_SIZE / 2);
    fake_set_word(code + layout->header_growth + 8, type);
    fake_set_word(code + layout->name, new_string(STR("work"), 1));
    fake_set_word(code + layout->file, new_string(STR("\xac\x20\xff\xdc"), 2));
    fake_set(code + layout->first_line, 4, FIRST_LINE);
    struct str lines = minor == 10 ? STR("\x08\x01\x08\x02") : STR("\xdb\x01\x01\xeb\x04");
    fake_set_word(code + layout->line_table, new_bytes(lines));
    if (minor == 10)
        fake_set_word(code + layout->bytecode, new_object(CODE_SIZE));
    if (layout->copies) {
        uint64_t list = fake_new(3 * sizeof list);
        fake_set_word(code + layout->copies, list);
        fake_set_word(list + 2 * sizeof list, code + layout->bytecode);
    }
    return code;
}

static uint64_t new_frame(unsigned minor, uint64_t code, uint64_t caller)
{
    uint64_t frame = fake_new(OBJECT_ROOM);
    fake_set_word(frame + layout->code, code);
    fake_set_word(frame + layout->previous, caller);
    fake_set_word(frame + layout->instruction,
                  minor == 10 ? INSTRUCTION / 2 : code + layout->bytecode + INSTRUCTION);
    fake_set(frame + (layout->state ?: layout->owner), 1, 0);
    if (layout->stack_top)
        fake_set(frame + layout->stack_top, 4, 0);
    if (layout->is_entry)
        fake_set(frame + layout->is_entry, 1, !caller);
    if (layout->copy_index)
        fake_set(frame + layout->copy_index, 4, !caller);
    return frame;
}

static uint64_t new_thread(unsigned minor)
{
    uint64_t thread = fake_new(OBJECT_ROOM), type = fake_new(OBJECT_ROOM), frame = 0, cframe = 0;
    fake_set_word(type + layout->header_growth + 24, fake_text("code"));
    if (minor >= 12) { // the mark of a call from C
        frame = fake_new(OBJECT_ROOM);
        fake_set_word(frame + layout->previous, 0);
        fake_set(frame + layout->owner, 1, 3);
    }
    for (int i = 0; i < DEPTH; i++)
        frame = new_frame(minor, new_code(minor, type), frame);
    for (int i = 0; layout->cframe && i <= DEPTH; i++) {
        uint64_t outer = cframe;
        cframe = fake_new(32);
        fake_set_word(cframe + layout->cframe_previous, outer);
    }
    if (layout->cframe)
        fake_set_word(thread + layout->cframe, cframe);
    fake_set_word(layout->thread_frame ? thread + layout->thread_frame
                                       : cframe + layout->cframe_frame,
                  frame);
    fake_set_word(thread + 8, 0); // the next thread
    fake_set_word(thread + layout->pthread, 1);
    if (layout->tid)
        fake_set_word(thread + layout->tid, TID);
    return thread;
}

static struct python_build new_process(size_t choice)
{
    size_t row = choice % (COUNT_OF(layouts) + COUNT_OF(free_threaded_layouts));
    size_t free_row = row - COUNT_OF(layouts);
    struct python_build build =
        row < COUNT_OF(layouts) ? (struct python_build){OLDEST_MINOR + (unsigned)row, layouts[row]}
                                : (struct python_build){OLDEST_FREE_THREADED + (unsigned)free_row,
                                                        free_threaded_layouts[free_row]};
    build.layout.first_thread = build.layout.first_thread ?: 8;
    layout = &build.layout;
    uint64_t runtime = fake_new(OBJECT_ROOM), interpreter = fake_new(OBJECT_ROOM);
    fake_set_word(runtime + layout->first_interpreter, interpreter);
    fake_set_word(interpreter + layout->next_interpreter, 0);
    fake_set_word(interpreter + layout->first_thread, new_thread(build.minor));
    layout = NULL;
    return build;
}

static void check_snapshot(const struct snapshot *snapshot)
{
    REQUIRE(fake.is_edited || (snapshot && snapshot->count == DEPTH));
    for (size_t i = 0; snapshot && i < snapshot->count; i++) {
        const struct python_frame *frame = &snapshot->frames[i];
        const struct python_function *function = frame->code.function;
        uint32_t line = python_function_line(function, frame->offset);
        REQUIRE(frame->offset < frame->code.end - frame->code.start);
        REQUIRE(fake.is_edited || (str_is(function->name, "work") &&
                                   str_is(function->file, "\xe2\x82\xac\xff") && line == LINE));
    }
}

// For a sample that was where the snapshot says.
static void check_match(const struct trail *trail, const struct snapshot *snapshot)
{
    const struct python_frame *frame = &snapshot->frames[snapshot->count - 1];
    struct evaluation evaluation = {frame->anchor, frame->anchor + 1};
    struct evidence evidence = {snapshot->time_ns,
                                {&evaluation, 1},
                                evaluation.high,
                                {frame->code.start + frame->offset},
                                REGISTER_COUNT};
    struct match match = trail_match(trail, &evidence, &(struct place_votes){0});
    REQUIRE(!match.count || match.count <= match.snapshot->count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    fake_reset((struct str){(const char *)data + 1, size - 1});
    struct python_build build = new_process(*data);
    CLEANUP(function_table_deinit) struct function_table functions = {0};
    CLEANUP(snapshot_reader_deinit) struct snapshot_reader reader = {0};
    snapshot_reader_init(&reader, TID, &build, FAKE_START, &functions);
    struct trail trail = {TID};
    for (uint64_t i = 0; i < SNAPSHOTS; i++) {
        struct snapshot *snapshot =
            snapshot_take(&reader, &(struct sighting){TID, TID, i, FAKE_START});
        check_snapshot(snapshot);
        if (snapshot)
            VEC_PUSH(&trail.snapshots, snapshot);
    }
    VEC_EACH (snapshot, &trail.snapshots)
        check_match(&trail, *snapshot);
    VEC_EACH (snapshot, &trail.snapshots)
        free(*snapshot);
    VEC_FREE(&trail.snapshots);
    return 0;
}
