// Stands in for the memory of another process, which runs on while it is read.
//
// A fuzzer lays out sound structures here, and its input is a list of *edits* to their members.
// Each waits for some number of reads, so a structure can change between two looks at it. Random
// bytes would hardly ever make one pointer lead to the next.
#pragma once

#include <errno.h>
#include <sys/uio.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "fuzz.h"

#define FAKE_START UINT64_C(0x7f0000000000)

enum { FAKE_SIZE = 16 << 12, MAX_MEMBERS = 1024, MAX_EDITS = 24 };

struct edit {
    uint8_t wait, kind;
    uint16_t member;
    int32_t operand;
};

static struct {
    char bytes[FAKE_SIZE];
    size_t used;
    struct member {
        uint64_t address;
        size_t size;
    } members[MAX_MEMBERS];
    size_t member_count;
    struct cursor edits;
    unsigned waited;
    bool is_edited;
} fake;

static inline void fake_reset(struct str edits)
{
    memset(&fake, 0, sizeof fake);
    fake.edits = cursor_of(str_first(edits, MIN(edits.len, MAX_EDITS * sizeof(struct edit))));
}

static inline char *fake_at(uint64_t address)
{
    return fake.bytes + (address - FAKE_START);
}

static inline uint64_t fake_new(size_t size)
{
    uint64_t address = FAKE_START + fake.used;
    fake.used += (size + 15) / 16 * 16;
    REQUIRE(fake.used <= FAKE_SIZE);
    return address;
}

static inline uint64_t fake_get(uint64_t address, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, fake_at(address), size);
    return value;
}

// Only what is set like this can be edited.
static inline void fake_set(uint64_t address, size_t size, uint64_t value)
{
    REQUIRE(fake.member_count < MAX_MEMBERS);
    fake.members[fake.member_count++] = (struct member){address, size};
    memcpy(fake_at(address), &value, size);
}

static inline void fake_set_word(uint64_t address, uint64_t value)
{
    fake_set(address, sizeof value, value);
}

static inline void fake_set_bytes(uint64_t address, struct str bytes)
{
    for (struct cursor in = cursor_of(bytes); cursor_left(&in); address += 2) {
        size_t size = MIN(cursor_left(&in), (size_t)2);
        fake_set(address, size, cursor_little_endian(&in, (unsigned)size));
    }
}

static inline uint64_t fake_text(const char *text)
{
    uint64_t address = fake_new(strlen(text) + 1);
    memcpy(fake_at(address), text, strlen(text) + 1);
    return address;
}

// The first kind changes nothing, so a seed can be all zeros.
static inline void fake_apply(struct edit edit)
{
    struct member target = fake.members[edit.member % fake.member_count];
    struct member other = fake.members[(uint32_t)edit.operand % fake.member_count];
    uint64_t old = fake_get(target.address, target.size), operand = (uint64_t)edit.operand;
    uint64_t values[] = {old,
                         0,
                         operand,
                         old + (uint64_t)(int8_t)operand,
                         old + 8 * (uint64_t)(int8_t)operand,
                         old ^ UINT64_C(1) << operand % 64,
                         fake_get(other.address, other.size),
                         other.address};
    uint64_t value = values[edit.kind % COUNT_OF(values)];
    fake.is_edited |= value != old;
    memcpy(fake_at(target.address), &value, target.size);
}

// Lets the process run for a moment. Half of all edits wait for nothing.
static inline void fake_run(void)
{
    for (struct edit edit; cursor_left(&fake.edits) >= sizeof edit; fake.waited = 0) {
        memcpy(&edit, fake.edits.at, sizeof edit);
        if (edit.wait > INT8_MAX + fake.waited++)
            return;
        cursor_take(&fake.edits, sizeof edit);
        fake_apply(edit);
    }
}

// These two take the place of the C library's, so no real process is touched.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ssize_t process_vm_readv(pid_t pid, const struct iovec *ours, unsigned long our_count,
                         const struct iovec *theirs, unsigned long their_count, unsigned long flags)
{
    fake_run();
    uint64_t offset = (uintptr_t)theirs->iov_base - FAKE_START;
    errno = EFAULT;
    if (offset >= FAKE_SIZE)
        return -1;
    size_t size = MIN(ours->iov_len, FAKE_SIZE - offset);
    memcpy(ours->iov_base, fake.bytes + offset, size);
    return (ssize_t)size;
}

ssize_t process_vm_writev(pid_t pid, const struct iovec *ours, unsigned long our_count,
                          const struct iovec *theirs, unsigned long their_count,
                          unsigned long flags)
{
    uint64_t offset = (uintptr_t)theirs->iov_base - FAKE_START;
    errno = EFAULT;
    if (offset > FAKE_SIZE - ours->iov_len)
        return -1;
    memcpy(fake.bytes + offset, ours->iov_base, ours->iov_len);
    return (ssize_t)ours->iov_len;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
