// Escapes text for XML.
//
// Names come from profiles and may hold any bytes, and a single bad one makes a browser refuse a
// whole SVG. These functions always give well-formed XML. Invalid UTF-8 becomes U+FFFD. Control
// characters are written like "\x1b", since XML can't hold most of them even as references.
#pragma once

#include "base/buffer.h"
#include "base/str.h"

void xml_add_text(struct buffer *buffer, struct str text);

// Like xml_add_text, but line breaks stay line breaks.
void xml_add_lines(struct buffer *buffer, struct str text);

// Adds ` key="value"`. The key must be a valid name.
void xml_add_attribute(struct buffer *buffer, struct str key, struct str value);

// Adds ` key="1.25"`, for a number that is given in hundredths.
void xml_add_hundredths(struct buffer *buffer, const char *key, long hundredths);

// A comment can't hold "--", so a space comes between such dashes.
void xml_add_comment(struct buffer *buffer, struct str text);

// Copies markup, with character references for all that isn't ASCII.
void xml_add_as_ascii(struct buffer *buffer, struct str markup);
