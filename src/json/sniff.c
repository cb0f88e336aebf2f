#include "json/sniff.h"

#include "json/lexer.h"

// No format is recognised by a longer key, and it would be matched again for each key below it.
enum { MAX_KEY_LENGTH = 256 };

struct sniffer {
    struct json_reader json;
    struct buffer path;
    bool (*accepts)(void *arg, struct str path);
    void *arg;
};

static void sniffer_deinit(struct sniffer *sniffer)
{
    json_reader_deinit(&sniffer->json);
    buffer_deinit(&sniffer->path);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_SNIFF_DEPTH
static bool find_accepted_key(struct sniffer *sniffer)
{
    struct json_reader *json = &sniffer->json;
    struct buffer *path = &sniffer->path;
    enum json_type type = json_depth(json) < JSON_SNIFF_DEPTH ? json_peek(json) : JSON_NONE;
    size_t start = path->len;
    if (type == JSON_ARRAY) {
        buffer_add_text(path, "[]");
        JSON_EACH_ITEM (json)
            if (find_accepted_key(sniffer))
                return true;
    } else if (type == JSON_OBJECT) {
        JSON_EACH_KEY (json, key) {
            if (key.len > MAX_KEY_LENGTH)
                continue;
            path->len = start;
            buffer_add_text(path, json_depth(json) > 1 ? "." : "");
            buffer_add(path, key);
            if (sniffer->accepts(sniffer->arg, buffer_str(path)) || find_accepted_key(sniffer))
                return true;
        }
    }
    path->len = start;
    return false;
}

enum json_sniff_result json_sniff(struct str head, bool (*accepts)(void *arg, struct str path),
                                  void *arg)
{
    head = str_trim_start(head);
    if (!str_starts_with(head, "{") && !str_starts_with(head, "["))
        return JSON_SNIFF_NOT_JSON;
    CLEANUP(sniffer_deinit) struct sniffer sniffer = {.accepts = accepts, .arg = arg};
    struct json_reader *json = &sniffer.json;
    json_reader_init_text(json, head);
    if (find_accepted_key(&sniffer))
        return JSON_SNIFF_FOUND;
    if (json->failed)
        return json_is_cut(json) ? JSON_SNIFF_WANTS_MORE : JSON_SNIFF_NOT_JSON;
    // JSON Lines go on with another object, and folded text such as "[1];f 2" with anything else.
    char next = json_next_char(json);
    return !next || next == '{' ? JSON_SNIFF_UNKNOWN : JSON_SNIFF_NOT_JSON;
}

bool json_path_matches(struct str path, const char *pattern)
{
    size_t at = 0;
    for (; *pattern; pattern++) {
        if (*pattern == '*')
            while (at < path.len && path.ptr[at] != '.' && path.ptr[at] != '[')
                at++;
        else if (at == path.len || path.ptr[at++] != *pattern)
            return false;
    }
    return at == path.len;
}
