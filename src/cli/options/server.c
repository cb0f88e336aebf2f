#include "cli/options/server.h"

static struct error *set_command(const struct option_spec *spec, void *field, const char *text)
{
    if (!str_trim(str_of(text)).len)
        return error_new("the command is empty");
    return option_set_text(spec, field, text);
}

#define FIELD(name) offsetof(struct server_options, name)

static const struct option_spec server_options[] = {
    {"load", "COMMAND", set_command, FIELD(load),
     "the commands are servers: start one, record it while this runs, and stop it"},
    {"ready", "COMMAND", set_command, FIELD(ready),
     "first repeat this until it succeeds (default: wait until the server is idle)"},
    {"ready-timeout", "T", option_set_duration, FIELD(ready_timeout_ns),
     "fail if the server is not ready after T (default 20s)"},
    {0},
};

const struct option_group server_option_group = {"Servers", server_options};

struct error *server_options_check(const struct experiment_plan *plan)
{
    const struct server_options *server = &plan->runner.server;
    if (!server->load && (server->ready || server->ready_timeout_ns))
        return error_new("--ready%s is for a server, which needs a --load to run against it",
                         server->ready ? "" : "-timeout");
    if (server->load && plan->runner.profiler)
        return error_new("--load needs scorch's own recorder, as a --profiler would record the "
                         "server's start too");
    return NULL;
}
