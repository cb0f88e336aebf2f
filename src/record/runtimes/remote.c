#include "record/runtimes/remote.h"

#include <errno.h>
#include <sys/uio.h>

#include "record/process/proc.h"

size_t remote_read_some(struct remote *remote, uint64_t address, void *to, size_t size)
{
    if (remote->state != REMOTE_READABLE || !address || !size)
        return 0;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    struct iovec theirs = {(void *)address, size}, ours = {to, size};
    ssize_t count = process_vm_readv((pid_t)remote->pid, &ours, 1, &theirs, 1, 0);
    if (count >= 0)
        return (size_t)count;
    if (errno == ESRCH)
        remote->state = REMOTE_GONE;
    else if (errno == EPERM || errno == ENOSYS) // the second from a sandbox
        remote->state = REMOTE_REFUSED;
    return 0;
}

bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size)
{
    return remote_read_some(remote, address, to, size) == size;
}

bool remote_read_word(struct remote *remote, uint64_t address, uint64_t *word)
{
    return remote_read(remote, address, word, sizeof *word);
}

bool remote_write_byte(const struct remote *remote, uint64_t address, uint8_t byte)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    struct iovec theirs = {(void *)address, 1}, ours = {&byte, 1};
    return remote->state == REMOTE_READABLE &&
           process_vm_writev((pid_t)remote->pid, &ours, 1, &theirs, 1, 0) == 1;
}

// Yama, which Ubuntu turns on, lets a user read only the reader's own descendants at level 1, and
// nothing at all from level 2.
const char *remote_remedy(void)
{
    int64_t scope = 0;
    proc_read_number("/proc/sys/kernel/yama/ptrace_scope", &scope);
    if (scope == 1)
        return "let scorch start the program, or use sudo, or run "
               "'sudo sysctl kernel.yama.ptrace_scope=0'";
    if (scope == 2)
        return "use sudo, or run 'sudo sysctl kernel.yama.ptrace_scope=0'";
    if (scope > 2)
        return "kernel.yama.ptrace_scope must be below 3, which takes a reboot";
    return "use sudo, or in a container add the capability SYS_PTRACE";
}
