#include "record/runtimes/runtime.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "symbols/elf/symbol_table.h"

uint64_t runtime_find_symbol(const struct runtime_mapping *mapping, const char *name)
{
    if (!mapping->binary)
        return 0;
    const struct elf_file *file = binary_file(mapping->binary);
    uint64_t address, mapped_address;
    if (elf_file_was_overwritten(file) || !elf_find_symbol(file, str_of(name), &address) ||
        !elf_code_address(file, mapping->record->offset, &mapped_address))
        return 0;
    return address - mapped_address + mapping->record->start;
}

bool runtime_read_variable(const struct elf_file *file, const char *name, size_t offset, void *into,
                           size_t size)
{
    uint64_t address;
    if (!elf_find_symbol(file, str_of(name), &address))
        return false;
    address += offset;
    memset(into, 0, size); // zeros take no room in the file
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t at = segment.p_offset + address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
            at < file->size && file->size - at >= size)
            memcpy(into, file->image + at, size);
    }
    return true;
}

struct elf_file *runtime_open_mapped(const struct mmap_record *mapping)
{
    AUTO_FREE char *path =
        memory_printf("/proc/%" PRIu32 "/root%.*s", mapping->pid, STR_ARGS(mapping->path));
    return elf_file_open(path);
}

struct unwound_frame runtime_frame(struct runtime_host *host, struct frame frame)
{
    return (struct unwound_frame){.location = profile_add_frame_location(host->profile, frame)};
}

struct unwound_frame runtime_doubt(struct runtime_host *host)
{
    return runtime_frame(host, (struct frame){profile_intern(host->profile, STR(MARK_DOUBTFUL))});
}

// The same code may be machinery in one sample and all that there is to see in another, so the mark
// goes on a copy of its location.
static uint32_t add_twin(struct runtime_host *host, uint32_t location, enum frame_flag flag)
{
    struct profile *profile = host->profile;
    struct frame_list frames = profile_frames(profile, decoder_frames_now(host->decoder, location));
    size_t count = MAX(frames.len, 1);
    AUTO_FREE struct frame *marked = NEW(struct frame, count);
    for (size_t i = 0; i < count; i++) {
        marked[i] = frames.len ? frames.items[i] : (struct frame){.flags = FRAME_SYMBOL};
        marked[i].flags |= flag;
    }
    struct location twin = profile->code.locations.items[location];
    twin.frames = profile_add_frames(profile, marked, count);
    twin.address = flag == FRAME_MACHINERY ? NO_ADDRESS : twin.address;
    return profile_add_location(profile, twin);
}

static void mark_frame(struct runtime_host *host, struct unwound_frame *frame, enum frame_flag flag,
                       id_list *twins)
{
    if (frame->location >= twins->len)
        VEC_RESIZE(twins, (size_t)frame->location + 1, 0);
    uint32_t *twin = &twins->items[frame->location];
    if (!*twin)
        *twin = add_twin(host, frame->location, flag);
    frame->location = *twin;
}

void runtime_fold(struct runtime_host *host, struct unwound_frame *frame)
{
    mark_frame(host, frame, FRAME_MACHINERY, &host->folded);
}

void runtime_mark_as_library(struct runtime_host *host, struct unwound_frame *frame)
{
    mark_frame(host, frame, FRAME_LIBRARY, &host->marked);
}

void runtime_note(struct runtime_host *host, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t count = intern_count(&host->notes);
    intern_add(&host->notes, str_of(text));
    if (intern_count(&host->notes) > count)
        warnings_add(host->warnings, WARNING_NOTE, "%s", text);
}

void runtime_note_refusal(struct runtime_host *host, const struct remote *remote,
                          const char *language)
{
    if (remote->state == REMOTE_REFUSED)
        runtime_note(host,
                     "%s frames are missing, as this user may not read the program's memory; %s",
                     language, remote_remedy());
}
