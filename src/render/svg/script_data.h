// What script.js needs to zoom and to search, as JSON. Its types are declared there.
#pragma once

#include "base/buffer.h"
#include "render/svg/page.h"

void script_data_print(struct buffer *buffer, const struct svg_page *page);
