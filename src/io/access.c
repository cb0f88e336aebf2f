#include "io/access.h"

#include <unistd.h>

static mode_t creation_mask;

// The mask can only be read by setting it, which is safe only while there is one thread.
__attribute__((constructor)) static void read_creation_mask(void)
{
    creation_mask = umask(0);
    umask(creation_mask);
}

mode_t access_denied_by(const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_mode & S_IROTH)
        return 0;
    return status->st_mode & S_IRGRP && status->st_gid == getegid() ? S_IRWXO : ACCESS_OF_OTHERS;
}

bool access_is_private(const struct stat *status)
{
    return access_denied_by(status) & (S_IRGRP | S_IROTH) & ~creation_mask;
}

void access_deny(int fd, mode_t denied)
{
    struct stat status;
    if (denied && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & denied)
        fchmod(fd, status.st_mode & ACCESSPERMS & ~denied);
}
