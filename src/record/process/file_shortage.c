#include "record/process/file_shortage.h"

#include <fcntl.h>
#include <unistd.h>

enum { SPARE_FILES = 4 };

struct error *file_shortage_add_remedy(struct error *err)
{
    if (!err || !is_file_shortage(err->code))
        return err;
    struct error *longer = error_new(err->kind, "%s; " FILE_SHORTAGE_REMEDY, err->message);
    error_free(err);
    return longer;
}

void file_shortage_foresee(struct warnings *warnings)
{
    int spares[SPARE_FILES], count = 0;
    while (count < SPARE_FILES && (spares[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    if (count < SPARE_FILES)
        warnings_add(warnings, WARNING_LOSS,
                     "too many open files, so names and system metrics may be "
                     "missing; " FILE_SHORTAGE_REMEDY);
    while (count)
        close(spares[--count]);
}
