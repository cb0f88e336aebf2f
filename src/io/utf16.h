// A stream that turns UTF-16, as Windows tools write it, into UTF-8.
#pragma once

#include "io/stream.h"

// If `head`, the first bytes of `source`, looks like UTF-16 in either byte order, returns a stream
// of the same text in UTF-8, which then owns `source`. Otherwise returns NULL.
struct stream *utf16_stream_new(struct stream *source, struct str head);
