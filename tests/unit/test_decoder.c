// The decoder as a recorder uses it, with this process standing in for the recorded one.
#include "unit.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "perf/decoder.h"
#include "symbols/elf/file.h"

enum { CODE = 0x10000000, CODE_SIZE = 0x10000000 };

struct recording {
    struct profile profile;
    struct symbol_options symbols;
    struct decoder *decoder;
    uint64_t now_ns;
    size_t named_count;    // of locations, at the last call of newly_named
    struct buffer changes; // that were reported, with their times
};

static void note_change(void *arg, enum thread_change change, const struct record_origin *origin,
                        uint32_t labels)
{
    buffer_printf(&((struct recording *)arg)->changes, "%d@%d ", change, (int)origin->time_ns);
}

static int start(void **state)
{
    struct recording *recording = *state = NEW(struct recording, 1);
    profile_init(&recording->profile, &PROFILE_NEEDS_EVERYTHING);
    struct decoder_options options = {&recording->symbols, .is_live = true,
                                      .observer = {recording, .on_thread = note_change}};
    recording->decoder = decoder_new(&recording->profile, &options);
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .sample_type =
                                       PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                   .sample_id_all = 1};
    events_add(decoder_events(recording->decoder), (struct str){(char *)&attr, sizeof attr});
    return 0;
}

static int stop(void **state)
{
    struct recording *recording = *state;
    assert_true(profile_is_valid(&recording->profile));
    decoder_free(recording->decoder);
    profile_deinit(&recording->profile);
    buffer_deinit(&recording->changes);
    free(recording);
    return 0;
}

static uint64_t own_ids(void)
{
    return (uint64_t)getpid() << 32 | (uint64_t)getpid();
}

// Both samples and other records end in the ids and the time.
static void add(struct recording *recording, uint32_t type, uint16_t misc, const void *body,
                size_t size)
{
    uint64_t origin[] = {own_ids(), ++recording->now_ns};
    struct perf_event_header header = {type, misc | PERF_RECORD_MISC_USER,
                                       (uint16_t)(sizeof header + size + sizeof origin)};
    CLEANUP(buffer_deinit) struct buffer record = {0};
    buffer_add_bytes(&record, &header, sizeof header);
    buffer_add_bytes(&record, body, size);
    buffer_add_bytes(&record, origin, sizeof origin);
    decoder_add_record(recording->decoder, buffer_str(&record), false);
}

static void add_mapping(struct recording *recording, const char *path)
{
    struct {
        uint64_t ids, start, size, offset, device, inode, generation, protection;
        char path[64];
    } body = {own_ids(), CODE, CODE_SIZE, .protection = PROT_EXEC};
    struct stat status;
    if (stat(path, &status) == 0) // the kernel gives this, or else a build id
        body.inode = status.st_ino;
    snprintf(body.path, sizeof body.path, "%s", path);
    add(recording, PERF_RECORD_MMAP2, 0, &body, sizeof body);
}

static void add_sample(struct recording *recording, uint64_t offset)
{
    add(recording, PERF_RECORD_SAMPLE, 0, &(uint64_t){CODE + offset}, sizeof offset);
}

// The name of the one location that a second's resolving gives frames to, or "" if there is none.
static const char *newly_named(struct recording *recording)
{
    decoder_flush(recording->decoder);
    decoder_resolve(recording->decoder);
    const struct profile *profile = &recording->profile;
    size_t count = 0;
    VEC_EACH (location, &profile->code.locations)
        count += location->frames != 0;
    if (count == recording->named_count)
        return "";
    assert_int_equal(count, ++recording->named_count);
    uint32_t frames = VEC_LAST(&profile->code.locations).frames;
    return profile_string(profile, profile_frames(profile, frames).items[0].function).ptr;
}

static void a_binary_is_read_when_it_is_mapped(void **state)
{
    struct elf_file *self = elf_file_open("/proc/self/exe");
    char path[] = "/tmp/scorch-test-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, self->image, self->size), self->size);
    uint64_t image = getauxval(AT_PHDR) - self->header.e_phoff;
    elf_file_free(self);

    // A file that is newer than its mapping would be taken for another build.
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    ((struct recording *)*state)->now_ns =
        (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    add_mapping(*state, path);
    assert_int_equal(ftruncate(fd, 0) | close(fd) | unlink(path), 0);
    add_sample(*state, (uintptr_t)add_mapping - image);
    assert_string_equal(newly_named(*state), "add_mapping");
    add_sample(*state, (uintptr_t)add_mapping - image);
    add_sample(*state, (uintptr_t)newly_named - image);
    assert_string_equal(newly_named(*state), "newly_named");
}

static void jit_code_is_named_once_its_line_is_written(void **state)
{
    AUTO_FREE char *path = memory_printf("/tmp/perf-%d.map", getpid());
    unlink(path);
    add_mapping(*state, "//anon");
    add_sample(*state, 8);
    assert_string_equal(newly_named(*state), "");

    FILE *map = fopen(path, "wx");
    assert_non_null(map);
    fprintf(map, "%x 10 half of", CODE);
    fflush(map);
    assert_string_equal(newly_named(*state), "");
    unlink(path);
    fputs(" a line\n", map);
    fclose(map);
    assert_string_equal(newly_named(*state), "half of a line");
}

static void switches_are_reported_in_order_of_time(void **state)
{
    struct recording *recording = *state;
    recording->now_ns = 10;
    add(recording, PERF_RECORD_SWITCH, 0, NULL, 0);
    add(recording, PERF_RECORD_SWITCH,
        PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, NULL, 0);
    decoder_end_round(recording->decoder);
    recording->now_ns = 4;
    add(recording, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, NULL, 0);
    decoder_flush(recording->decoder);
    AUTO_FREE char *expected =
        memory_printf("%d@5 %d@11 %d@12 ", THREAD_BLOCKED, THREAD_SWITCHED_IN, THREAD_PREEMPTED);
    assert_string_equal(buffer_c_str(&recording->changes), expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_binary_is_read_when_it_is_mapped, start, stop),
        cmocka_unit_test_setup_teardown(jit_code_is_named_once_its_line_is_written, start, stop),
        cmocka_unit_test_setup_teardown(switches_are_reported_in_order_of_time, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
