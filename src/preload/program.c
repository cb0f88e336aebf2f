#include "preload/program.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/kernel.h"

#ifdef __aarch64__
enum { OWN_MACHINE = EM_AARCH64 };
#else
enum { OWN_MACHINE = EM_X86_64 };
#endif

enum { MAX_INTERPRETERS = 5, HEAD_SIZE = 256 }; // as in the kernel

bool file_is(long folder, const char *path, struct file_identity identity)
{
    struct stat status = {0};
    return !KERNEL_CALL(newfstatat, folder, path, &status, AT_EMPTY_PATH) &&
           status.st_dev == identity.device && status.st_ino == identity.inode;
}

static bool read_status(const char *path, struct stat *status)
{
    return !KERNEL_CALL(newfstatat, AT_FDCWD, path, status, 0) && S_ISREG(status->st_mode);
}

static bool gives_privilege(const char *path, const struct stat *status,
                            const struct preload_settings *settings)
{
    return ((status->st_mode & S_ISUID) && status->st_uid != settings->user) ||
           ((status->st_mode & S_ISGID) && status->st_gid != settings->group) ||
           (settings->user && KERNEL_CALL(getxattr, path, "security.capability") > 0);
}

static enum program_kind kind_of_elf(long fd, const Elf64_Ehdr *header,
                                     const struct preload_settings *settings)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != OWN_MACHINE)
        return PROGRAM_FOREIGN;
    Elf64_Phdr segment = {0};
    for (size_t i = 0; i < header->e_phnum && segment.p_type != PT_INTERP; i++)
        KERNEL_CALL(pread64, fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
    if (segment.p_type != PT_INTERP)
        return PROGRAM_STATIC;
    char loader[HEAD_SIZE] = "";
    KERNEL_CALL(pread64, fd, loader, sizeof loader - 1, segment.p_offset);
    return file_is(AT_FDCWD, loader, settings->loader) ? PROGRAM_LOADS : PROGRAM_FOREIGN;
}

enum program_kind program_kind_of(const char *path, const struct preload_settings *settings)
{
    union {
        Elf64_Ehdr elf;
        char text[HEAD_SIZE + 1];
    } head = {0};
    for (int depth = 0; depth <= MAX_INTERPRETERS; depth++) {
        struct stat status = {0};
        if (!read_status(path, &status))
            break;
        bool is_privileged = gives_privilege(path, &status, settings);
        long fd = KERNEL_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return is_privileged ? PROGRAM_PRIVILEGED : PROGRAM_UNREADABLE;
        long size = KERNEL_CALL(read, fd, head.text, HEAD_SIZE);
        head.text[size > 0 ? size : 0] = '\0';
        bool is_elf = !strncmp(head.text, ELFMAG, SELFMAG);
        enum program_kind kind = is_elf ? kind_of_elf(fd, &head.elf, settings) : PROGRAM_LOADS;
        KERNEL_CALL(close, fd);
        if (is_elf)
            return is_privileged ? PROGRAM_PRIVILEGED : kind;
        path = "/bin/sh"; // which gets a script that names no interpreter
        if (!strncmp(head.text, "#!", 2)) {
            char *name = head.text + 2 + strspn(head.text + 2, " \t");
            name[strcspn(name, " \t\n")] = '\0';
            path = name;
        }
    }
    return PROGRAM_UNREADABLE;
}

bool program_find(const char *name, const char *folders, char path[PATH_MAX])
{
    size_t name_size = strlen(name) + 1;
    for (const char *folder = strchr(name, '/') ? "" : folders ?: "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + 1 + name_size <= PATH_MAX) {
            memcpy(path, folder, length);
            path[length] = '/';
            memcpy(path + length + (length > 0), name, name_size);
            struct stat status = {0};
            if (read_status(path, &status) && !KERNEL_CALL(faccessat, AT_FDCWD, path, X_OK))
                return true;
        }
        folder += length;
        if (!*folder)
            return false;
    }
}
