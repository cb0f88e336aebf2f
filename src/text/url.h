// JavaScript engines name a script by its URL, but its source can be found only by its path.
#pragma once

#include "base/buffer.h"

// The path that a "file:" URL stands for, which may be put in `scratch`. Other text is returned as
// it is.
struct str url_as_path(struct str url, struct buffer *scratch);
