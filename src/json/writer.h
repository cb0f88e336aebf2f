// Writes compact JSON into a buffer, one value at a time.
//
// The writer adds commas and escapes. Each function takes the value's key, which is NULL inside an
// array and at the top level.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/number.h"

struct json_writer {
    struct buffer *out;
    unsigned depth; // a newline follows when it returns to 0
    bool needs_comma;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

// Invalid UTF-8 becomes U+FFFD. '<' is escaped too, so the result can stand inside HTML or XML.
void json_put_str(struct json_writer *json, const char *key, struct str text);
void json_put_text(struct json_writer *json, const char *key, const char *text);
void json_put_integer(struct json_writer *json, const char *key, int64_t number);
void json_put_float(struct json_writer *json, const char *key, double number); // null if not finite
void json_put_value(struct json_writer *json, const char *key, union value value, bool is_float);
void json_put_bool(struct json_writer *json, const char *key, bool truth);
void json_put_null(struct json_writer *json, const char *key);
void json_put_literal(struct json_writer *json, const char *key, const char *valid_json);
