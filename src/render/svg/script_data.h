// Writes the data that an SVG's script needs to zoom and to search.
//
// The boxes alone are not enough: their widths are rounded, and a search must also count the boxes
// that were too narrow to draw. The data is JSON, and script.js declares its types.
#pragma once

#include "base/buffer.h"
#include "render/svg/page.h"

void script_data_print(struct buffer *buffer, const struct svg_page *page);
