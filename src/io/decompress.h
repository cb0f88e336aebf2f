// Streams that undo gzip and zstd.
#pragma once

#include "base/context.h"
#include "io/stream.h"

// If `head`, the first bytes of `source`, starts compressed data, returns a stream of what that
// holds, which then owns `source`. Otherwise returns NULL.
struct stream *decompress_stream_new(struct stream *source, struct str head,
                                     const struct limits *limits);
