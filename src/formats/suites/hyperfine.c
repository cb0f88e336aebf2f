// hyperfine's --export-json, which has the seconds of each run of each command.
//
// Where a file has one command, its measure is named "time", so that it can be compared with
// another command's. Several commands are matched by their names.

#include "formats/suites/suite.h"
#include "text/secrets.h"

// With --ignore-failure, a run that failed early would pass for a fast one.
static void check_exit_codes(struct json_reader *json)
{
    CLEANUP(value_series_deinit) value_series codes = {0};
    JSON_EACH_ITEM (json)
        VEC_PUSH(&codes, json_take_null(json) ? -1 : json_read_float(json));
    VEC_EACH (code, &codes)
        if (*code != codes.items[0])
            json_fail(json, "some runs of a command failed, so its times can't be compared");
}

static void read_result(struct json_reader *json, struct scores *scores)
{
    CLEANUP(buffer_deinit) struct buffer command = {0};
    CLEANUP(value_series_deinit) value_series times = {0};
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "command"))
            secrets_mask_text(&command, json_read_string(json), MASK_SECRETS);
        else if (str_is(key, "times"))
            json_read_series(json, &times);
        else if (str_is(key, "exit_codes"))
            check_exit_codes(json);
    }
    // Two commands may differ only in a secret, and their times must not be pooled.
    for (size_t length = command.len, copy = 2; scores_find(scores, buffer_str(&command)); copy++) {
        command.len = length;
        buffer_printf(&command, " #%zu", copy);
    }
    VEC_EACH (time, &times)
        scores_add(scores, benchmark_time(buffer_str(&command), STR("")), *time * 1e9);
}

static void read_json(struct json_reader *json, struct scores *scores)
{
    CLEANUP(scores_deinit) struct scores commands = {0};
    JSON_EACH_KEY (json, key)
        if (str_is(key, "results"))
            JSON_EACH_ITEM (json)
                read_result(json, &commands);
    VEC_EACH (command, &commands.list) {
        struct measure_kind kind = command->kind;
        kind.is_command = commands.list.len > 1;
        kind.name = kind.is_command ? kind.name : STR("time");
        VEC_EACH (time_ns, &command->repeats)
            scores_add(scores, kind, *time_ns);
    }
}

const struct suite suite_hyperfine = {.json_path = "results[].command", .read_json = read_json};
