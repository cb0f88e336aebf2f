// The two steps from a sample to a stack, on a made-up x86-64 stack that has frame pointers.
#include "unit.h"

#include <unistd.h>

#include "base/memory.h"
#include "perf/walker.h"

enum { CODE = 0x10000, CODE_SIZE = 0x1000, STACK = 0x70000 };

struct process {
    struct profile profile;
    struct symbol_options symbols;
    struct module_cache modules;
    struct file_table files;
    struct task_table tasks;
    struct stack_walker walker;
    struct address_space *space;
};

static int start(void **state)
{
    struct process *process = *state = NEW(struct process, 1);
    profile_init(&process->profile, &PROFILE_NEEDS_EVERYTHING);
    module_cache_init(&process->modules, &process->profile, &process->symbols);
    files_init(&process->files, &process->modules, false);
    walker_init(&process->walker, &process->files, &process->tasks);
    process->walker.architecture = ARCH_X86_64;
    struct mmap_record code = {.pid = (uint32_t)getpid(), .path = STR("//anon"), .is_code = true};
    process->space = &tasks_get(&process->tasks, code.pid)->space;
    address_space_map(
        &process->tasks, process->space,
        (struct mapping){CODE, CODE + CODE_SIZE, 0, files_add(&process->files, &code)});
    return 0;
}

static int stop(void **state)
{
    struct process *process = *state;
    walker_deinit(&process->walker);
    tasks_deinit(&process->tasks);
    files_deinit(&process->files);
    module_cache_deinit(&process->modules);
    profile_deinit(&process->profile);
    free(process);
    return 0;
}

// Two frame records, each a saved frame pointer and a return address. The second points past the
// end of the copy.
static const uint64_t stack_copy[] = {0, STACK + 32, CODE + 0x20, 0, STACK + 64, CODE + 0x30};

static struct unwound_stack *unwind(struct process *process)
{
    static const uint64_t bp_sp_ip[] = {STACK + 8, STACK, CODE + 0x10};
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_STACK_USER,
                                   .sample_regs_user = 7 << 6};
    struct perf_sample sample = {.register_abi = PERF_SAMPLE_REGS_ABI_64,
                                 .registers = {(const char *)bp_sp_ip, sizeof bp_sp_ip},
                                 .stack = {(const char *)stack_copy, sizeof stack_copy},
                                 .is_stack_copy_full = true};
    return walker_unwind(&process->walker, &attr, &sample, process->space, NULL);
}

static void frames_say_where_they_are_in_the_stack_copy(void **state)
{
    struct process *process = *state;
    size_t stack_count = process->profile.stacks.nodes.len;
    const struct unwound_stack *stack = unwind(process);

    const uint64_t expected[][2] = {
        {CODE + 0x10, STACK}, {CODE + 0x20, STACK + 24}, {CODE + 0x30, STACK + 48}};
    assert_int_equal(stack->frames.len, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(stack->frames.items[i].address, expected[i][0]);
        assert_int_equal(stack->frames.items[i].stack_pointer, expected[i][1]);
    }
    assert_ptr_equal(stack->copy.ptr, stack_copy);
    assert_int_equal(stack->copy_address, STACK);
    assert_int_equal(stack->end, STACK_TRUNCATED);
    assert_int_equal(process->profile.stacks.nodes.len, stack_count);
}

static uint32_t location_named(struct profile *profile, struct str name)
{
    return profile_add_frame_location(profile,
                                      (struct frame){.function = profile_intern(profile, name)});
}

static void a_frame_can_be_replaced_before_interning(void **state)
{
    struct process *process = *state;
    struct profile *profile = &process->profile;
    struct unwound_stack *stack = unwind(process);
    uint32_t script = stack->frames.items[1].location = location_named(profile, STR("script"));

    uint32_t id = walker_intern(&process->walker, stack);

    const uint32_t expected[] = {stack->frames.items[0].location, script,
                                 stack->frames.items[2].location,
                                 location_named(profile, STR(MARK_TRUNCATED))};
    for (size_t i = 0; i < COUNT_OF(expected); i++, id = profile->stacks.nodes.items[id].parent)
        assert_int_equal(profile->stacks.nodes.items[id].item, expected[i]);
    assert_int_equal(id, EMPTY_STACK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(frames_say_where_they_are_in_the_stack_copy, start, stop),
        cmocka_unit_test_setup_teardown(a_frame_can_be_replaced_before_interning, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
