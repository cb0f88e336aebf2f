#include "record/preload/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/kernel_clock.h"
#include "base/str.h"

extern const char preload_for_allocations[], preload_for_locks[], preload_for_both[];
extern const size_t preload_for_allocations_size, preload_for_locks_size, preload_for_both_size;

enum { FIXED_SIZE = F_SEAL_GROW | F_SEAL_SHRINK };

// /proc may be of another namespace than scorch's, and then knows it by another id.
static bool name_file(int fd, char *path, size_t room, struct file_identity *identity)
{
    char self[16] = "";
    struct stat status;
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || fstat(fd, &status) < 0)
        return false;
    (void)snprintf(path, room, "/proc/%s/fd/%d", self, fd);
    *identity = (struct file_identity){status.st_dev, status.st_ino};
    return true;
}

static bool find_loader(struct file_identity *identity)
{
    void *loader = dlopen(LD_SO, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *map;
    struct stat status;
    if (!loader || dlinfo(loader, RTLD_DI_LINKMAP, &map) < 0 || stat(map->l_name, &status) < 0)
        return false;
    *identity = (struct file_identity){status.st_dev, status.st_ino};
    return true;
}

static bool open_channel(struct preload_library *library)
{
    struct preload_settings *settings = &library->settings;
    int fd = library->channel_fd = memfd_create("scorch-channel", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, sizeof *library->channel) < 0 ||
        fcntl(fd, F_ADD_SEALS, FIXED_SIZE | F_SEAL_SEAL) < 0)
        return false;
    void *memory = mmap(NULL, sizeof *library->channel, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    library->channel = memory == MAP_FAILED ? NULL : memory;
    return library->channel &&
           name_file(fd, settings->channel_path, sizeof settings->channel_path, &settings->channel);
}

static struct str choose_image(uint32_t features)
{
    if (features == PRELOAD_ALLOCATIONS)
        return (struct str){preload_for_allocations, preload_for_allocations_size};
    if (features == PRELOAD_LOCKS)
        return (struct str){preload_for_locks, preload_for_locks_size};
    return (struct str){preload_for_both, preload_for_both_size};
}

static bool open_image(struct preload_library *library, struct str image)
{
    struct preload_settings *settings = &library->settings;
    int fd = library->library_fd = memfd_create("scorch-preload", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    const char *place = memmem(image.ptr, image.len, settings->mark, sizeof settings->mark);
    return fd >= 0 &&
           name_file(fd, settings->library_path, sizeof settings->library_path,
                     &settings->library) &&
           write(fd, image.ptr, image.len) == (ssize_t)image.len &&
           pwrite(fd, settings, sizeof *settings, place - image.ptr) == sizeof *settings &&
           fcntl(fd, F_ADD_SEALS, FIXED_SIZE | F_SEAL_WRITE | F_SEAL_SEAL) == 0;
}

struct error *preload_library_open(struct preload_library *library, uint32_t features,
                                   bool reads_python)
{
    library->settings = (struct preload_settings){.mark = PRELOAD_SETTINGS_MARK,
                                                  .clock_offset_ns = kernel_clock_shift_ns(),
                                                  .user = getuid(),
                                                  .group = getgid(),
                                                  .reads_python = reads_python};
    if (!find_loader(&library->settings.loader) || !open_channel(library) ||
        !open_image(library, choose_image(features)))
        return error_from_errno("can't set up the library to preload");
    return NULL;
}

void preload_library_close(struct preload_library *library)
{
    if (library->channel)
        munmap(library->channel, sizeof *library->channel);
    if (library->channel_fd > 0)
        close(library->channel_fd);
    if (library->library_fd > 0)
        close(library->library_fd);
    *library = (struct preload_library){0};
}
