#include "record/runtimes/hotspot/frames.h"

enum {
    WORD = sizeof(uint64_t),
    // How far below its frame pointer an interpreted frame keeps things (frame_x86.hpp).
    SLOT_CALLER_SP = 1 * WORD,
    SLOT_METHOD = 3 * WORD,
    SLOT_BYTECODE = 8 * WORD,
    SLOT_LAST_FIXED = 9 * WORD,
    MAX_ARGUMENTS_SIZE = 1 << 16,
    // DWARF's numbers for the registers that the interpreter and its adapters use.
    RAX = 0,
    RBX = 3,
    R13 = 13,
    FRAMES_TO_CONFIRM = 4,
    YOUNG_FRAMES = 4,        // the innermost, where a class that was just loaded first shows
    MAX_SEARCH = 512 * WORD, // stubs that save all vector registers take nearly this much
};

// The registers that matter in a frame.
struct place {
    uint64_t pc, sp, fp;
};

enum step { STEP_MOVED, STEP_LEFT_JAVA, STEP_RAN_OFF_COPY, STEP_FAILED };

static bool peek(const struct java_walk *walk, uint64_t address, uint64_t *value)
{
    return unwind_peek(walk->unwinder, address, value);
}

static bool find_site(const struct java_walk *walk, uint64_t pc, bool is_after_call,
                      struct java_frame *frame)
{
    bool is_in_doubt;
    if (!code_find(walk->code, walk->vm, pc, is_after_call, walk->time_ns, &frame->site,
                   &is_in_doubt))
        return false;
    if (frame->site.kind == SITE_METHOD)
        frame->kind = is_in_doubt ? JAVA_DOUBTFUL : JAVA_COMPILED;
    else
        frame->kind = frame->site.kind == SITE_RETURN_BARRIER ? JAVA_PARKED : JAVA_STUB;
    return true;
}

// The caller of a frame that ends at `end`, with its return address and its saved frame pointer.
static enum step leave_frame(const struct java_walk *walk, uint64_t end, bool has_saved_fp,
                             struct place *at)
{
    at->sp = end;
    return peek(walk, end - WORD, &at->pc) &&
                   (!has_saved_fp || peek(walk, end - WORD - WORD, &at->fp))
               ? STEP_MOVED
               : STEP_RAN_OFF_COPY;
}

static bool is_near_above(uint64_t address, uint64_t base, uint64_t distance)
{
    return address % WORD == 0 && address - base <= distance;
}

// ---- Frames that are whole.

// A running frame has its place in the bytecode in a register, and stores it before each call.
static enum step step_interpreted(const struct java_walk *walk, struct place *at,
                                  uint64_t running_bytecode, struct java_frame *frame)
{
    uint64_t fp = at->fp, method, bytecode, caller_sp;
    if (!is_near_above(fp - SLOT_LAST_FIXED, at->sp, MAX_ARGUMENTS_SIZE))
        return STEP_FAILED;
    if (!peek(walk, fp - SLOT_METHOD, &method) || !peek(walk, fp - SLOT_BYTECODE, &bytecode) ||
        !peek(walk, fp - SLOT_CALLER_SP, &caller_sp))
        return STEP_RAN_OFF_COPY;
    if (!is_near_above(caller_sp, fp + WORD + WORD, MAX_ARGUMENTS_SIZE))
        return STEP_FAILED;
    bool is_in_doubt;
    uint32_t id = methods_find(&walk->code->methods, walk->vm, method, walk->time_ns, &is_in_doubt);
    frame->kind = id == NO_ID || is_in_doubt ? JAVA_DOUBTFUL : JAVA_INTERPRETED;
    if (frame->kind == JAVA_INTERPRETED) {
        const struct java_method *known = &walk->code->methods.list.items[id];
        uint64_t index = running_bytecode - known->bytecode;
        index = index < known->bytecode_size ? index : bytecode - known->bytecode;
        uint32_t line =
            index < known->bytecode_size ? method_line(known, walk->vm, (uint32_t)index) : 0;
        frame->scope = (struct scope){id, line, NO_ID};
    }
    enum step step = leave_frame(walk, fp + WORD + WORD, true, at);
    at->sp = caller_sp; // a compiled caller's frame was stretched, for the arguments
    return step;
}

static enum step step_to_native(const struct java_walk *walk, struct place *at)
{
    if (!is_near_above(at->fp, at->sp, MAX_ARGUMENTS_SIZE))
        return STEP_FAILED;
    return leave_frame(walk, at->fp + WORD + WORD, true, at) == STEP_MOVED ? STEP_LEFT_JAVA
                                                                           : STEP_RAN_OFF_COPY;
}

// Describes the frame at a return address, and moves to its caller by the usual rule.
static enum step step_from_call(const struct java_walk *walk, struct place *at,
                                struct java_frame *frame)
{
    *frame = (struct java_frame){JAVA_STUB, at->pc, at->sp};
    if (at->pc == walk->vm->call_stub_return) {
        frame->site.stub_name = STR("call_stub");
        return step_to_native(walk, at);
    }
    if (vm_is_in_interpreter(walk->vm, at->pc)) {
        frame->site.stub_name = STR("Interpreter");
        return step_interpreted(walk, at, 0, frame);
    }
    if (!find_site(walk, at->pc, true, frame)) {
        frame->kind = JAVA_DOUBTFUL;
        return STEP_FAILED;
    }
    struct code_site site = frame->site;
    uint64_t original;
    if (site.is_deoptimized && peek(walk, at->sp + site.original_pc_offset, &original))
        find_site(walk, original, true, frame);
    if (site.kind == SITE_UPCALL)
        return step_to_native(walk, at);
    if (!site.frame_size || !site.is_return_address)
        return STEP_FAILED;
    return leave_frame(walk, at->sp + site.frame_size, true, at);
}

// ---- Frames that may not be.

static bool is_return_address(const struct java_walk *walk, uint64_t pc)
{
    struct java_frame frame;
    return pc == walk->vm->call_stub_return || vm_is_in_interpreter(walk->vm, pc) ||
           (find_site(walk, pc, true, &frame) && frame.site.is_return_address);
}

// Whether the next few frames follow from this one.
static bool leads_on(const struct java_walk *walk, struct place at)
{
    for (int i = 0; i < FRAMES_TO_CONFIRM; i++) {
        if (!is_return_address(walk, at.pc))
            return false;
        struct java_frame frame;
        enum step step = step_from_call(walk, &at, &frame);
        if (step != STEP_MOVED)
            return step != STEP_FAILED || frame.kind == JAVA_PARKED;
    }
    return true;
}

static bool try_place(const struct java_walk *walk, struct place caller, struct place *at)
{
    if (caller.sp < at->sp || !leads_on(walk, caller))
        return false;
    *at = caller;
    return true;
}

static bool try_frame_end(const struct java_walk *walk, uint64_t end, bool has_saved_fp,
                          struct place *at)
{
    struct place caller = *at;
    return end > at->sp && leave_frame(walk, end, has_saved_fp, &caller) == STEP_MOVED &&
           try_place(walk, caller, at);
}

// A stub has no frame, or one with a frame pointer, or has pushed some registers.
static bool search_for_caller(const struct java_walk *walk, uint32_t least_size, struct place *at)
{
    if (!least_size && try_frame_end(walk, at->sp + WORD, false, at))
        return true;
    if (!least_size && is_near_above(at->fp, at->sp, MAX_SEARCH)) {
        // The pointer may instead be that of an interpreted frame further out.
        struct place outer = *at;
        struct java_frame frame;
        bool is_interpreted = step_interpreted(walk, &outer, 0, &frame) == STEP_MOVED &&
                              frame.kind == JAVA_INTERPRETED;
        if (!is_interpreted && try_frame_end(walk, at->fp + WORD + WORD, true, at))
            return true;
    }
    for (uint64_t size = least_size + WORD; size <= least_size + MAX_SEARCH; size += WORD)
        if ((size > WORD && try_frame_end(walk, at->sp + size, true, at)) ||
            try_frame_end(walk, at->sp + size, false, at))
            return true;
    return false;
}

// While the interpreter enters or leaves a method, and in the adapters between it and compiled
// code, the return address and the caller's stack pointer pass through registers.
static bool try_registers(const struct java_walk *walk, struct place *at)
{
    const uint64_t *registers = walk->unwinder->registers;
    uint64_t top = 0, saved_fp = 0, saved_pc = 0, saved_sp = 0;
    peek(walk, at->sp, &top);
    bool has_record = is_near_above(at->fp, at->sp, SLOT_LAST_FIXED) &&
                      peek(walk, at->fp, &saved_fp) && peek(walk, at->fp + WORD, &saved_pc);
    peek(walk, at->fp - SLOT_CALLER_SP, &saved_sp);
    const struct place places[] = {
        {has_record ? saved_pc : 0, saved_sp ?: registers[R13], saved_fp},
        {top, registers[R13], at->fp},
        {registers[RAX], registers[R13], at->fp},
        {top, registers[RBX], at->fp},
        {registers[R13], registers[RBX], at->fp},
        {registers[RAX], at->sp, at->fp},
    };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (is_near_above(places[i].sp, at->sp, MAX_ARGUMENTS_SIZE) &&
            try_place(walk, places[i], at))
            return true;
    return false;
}

// Until a method's frame is built, the frame pointer is still its caller's. If the caller is
// compiled it may be that of a frame further out, and compiled frames then lie in between.
static bool hides_compiled_frames(const struct java_walk *walk, const struct place *at)
{
    uint64_t word;
    for (uint64_t slot = at->sp; slot < at->fp - SLOT_LAST_FIXED && peek(walk, slot, &word);
         slot += WORD)
        if (!vm_is_in_interpreter(walk->vm, word) && is_return_address(walk, word))
            return true;
    return false;
}

static enum step step_from_interrupt(const struct java_walk *walk, struct place *at,
                                     struct java_frame *frame)
{
    *frame = (struct java_frame){JAVA_STUB, at->pc, at->sp, {.stub_name = STR("Interpreter")}};
    struct place caller = *at;
    if (vm_is_in_interpreter(walk->vm, at->pc)) {
        struct java_frame whole = *frame;
        if (step_interpreted(walk, &caller, walk->unwinder->registers[R13], &whole) == STEP_MOVED &&
            !hides_compiled_frames(walk, at) && try_place(walk, caller, at)) {
            *frame = whole;
            return STEP_MOVED;
        }
    } else if (!find_site(walk, at->pc, false, frame)) {
        frame->kind = JAVA_DOUBTFUL;
    } else if (frame->site.kind == SITE_HELPER) {
        return leave_frame(walk, at->sp + WORD, false, at) == STEP_MOVED ? STEP_LEFT_JAVA
                                                                         : STEP_RAN_OFF_COPY;
    } else if (frame->site.frame_size) {
        const struct code_site *site = &frame->site;
        if (leave_frame(walk, at->sp + site->frame_size, site->has_saved_fp, &caller) != STEP_MOVED)
            return STEP_RAN_OFF_COPY;
        if (try_place(walk, caller, at))
            return STEP_MOVED;
    }
    return frame->kind == JAVA_STUB && try_registers(walk, at) ? STEP_MOVED : STEP_FAILED;
}

static enum step step_carefully(const struct java_walk *walk, struct place *at, bool is_after_call,
                                struct java_frame *frame)
{
    struct place caller = *at;
    enum step step = is_after_call ? step_from_call(walk, &caller, frame)
                                   : step_from_interrupt(walk, &caller, frame);
    bool is_in_vain = step == STEP_MOVED && !vm_heap_of(walk->vm, caller.pc);
    if (step != STEP_FAILED && !is_in_vain) {
        *at = caller;
        return step;
    }
    // A method pushes more than its frame only around a call to a stub or to the VM.
    uint32_t least_size =
        frame->kind == JAVA_COMPILED && is_after_call ? frame->site.frame_size : 0;
    return search_for_caller(walk, least_size, at) ? STEP_MOVED : STEP_FAILED;
}

enum stack_end frames_unwind(const struct java_walk *walk, java_frame_list *frames)
{
    struct unwinder *unwinder = walk->unwinder;
    uint64_t *registers = unwinder->registers;
    struct place at = {unwinder->pc, registers[X86_STACK_POINTER], registers[X86_FRAME_POINTER]};
    enum step step = STEP_MOVED;
    // Only the first step can leave the stack pointer where it is, so the walk ends.
    for (bool is_after_call = unwinder->is_after_call; step == STEP_MOVED; is_after_call = true) {
        struct java_frame frame;
        step = step_carefully(walk, &at, is_after_call, &frame);
        VEC_PUSH(frames, frame);
    }
    if (step != STEP_LEFT_JAVA)
        return step == STEP_RAN_OFF_COPY ? STACK_TRUNCATED : STACK_BROKEN;
    unwinder->pc = at.pc;
    unwinder->is_after_call = true;
    registers[X86_STACK_POINTER] = at.sp;
    registers[X86_FRAME_POINTER] = at.fp;
    return STACK_COMPLETE;
}

void frames_read_ahead(const struct java_walk *walk)
{
    const struct unwinder *unwinder = walk->unwinder;
    struct java_frame frame;
    if (!vm_is_in_interpreter(walk->vm, unwinder->pc))
        find_site(walk, unwinder->pc, false, &frame);
    is_return_address(walk, unwinder->registers[RAX]);
    for (size_t i = 0, count = 0; i < unwinder->stack.len / WORD; i++) {
        uint64_t word = word_at(unwinder->stack, i), method, caller_sp;
        uint64_t fp = unwinder->stack_address + i * WORD - WORD;
        if (!vm_heap_of(walk->vm, word) || !is_return_address(walk, word) ||
            !peek(walk, fp - SLOT_METHOD, &method) ||
            !peek(walk, fp - SLOT_CALLER_SP, &caller_sp) ||
            !is_near_above(caller_sp, fp + WORD + WORD, MAX_ARGUMENTS_SIZE))
            continue;
        bool is_in_doubt;
        if (count++ < YOUNG_FRAMES)
            methods_refresh(&walk->code->methods, walk->vm, method, walk->time_ns);
        else
            methods_find(&walk->code->methods, walk->vm, method, walk->time_ns, &is_in_doubt);
    }
}
