// Words the captions under a flame graph.
//
// A picture is often passed on without the command that made it. So it says itself how to read it,
// how frames were merged, and what is not drawn.
#pragma once

#include "base/buffer.h"
#include "render/svg/page.h"

// Adds plain text, with a line for each paragraph.
void captions_print(struct buffer *text, const struct svg_page *page);

// The title of a page that was given none.
const char *captions_default_title(const struct svg_page *page);
