// Gecko profiles keep allocations among their markers.
#pragma once

#include "formats/firefox/file.h"

// Reads a thread's "markers", and adds the allocations to its tables.
void firefox_read_markers(struct firefox_thread *thread, struct json_reader *json);
