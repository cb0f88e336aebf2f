#include "record/process/shell.h"

#include <unistd.h>

#include "base/memory.h"
#include "io/file.h"

#define OUT_FIELD "{out}"
#define COMMAND_FIELD "{cmd}"

// Built into the shell, with no program that does the same.
static bool is_shell_word(const char *word)
{
    static const char *const words[] = {":",    ".",    "cd",     "command", "eval",  "exec",
                                        "exit", "read", "export", "set",     "umask", "ulimit",
                                        "type", "wait", "unset",  "trap"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcmp(word, words[i]))
            return true;
    return false;
}

static bool starts_with_assignment(const char *text)
{
    const char *end = text;
    while (char_is_word(*end))
        end++;
    return end > text && *end == '=' && !char_is_digit(*text);
}

// The quote that is open after `c`, or 0, given the one before it.
static char quote_after(char quote, char c)
{
    if (quote)
        return c == quote ? '\0' : quote;
    return char_is_among(c, "'\"") ? c : '\0';
}

// Returns where the word ends.
static const char *take_word(struct shell_command *command, const char *at)
{
    CLEANUP(buffer_deinit) struct buffer word = {0};
    char quote = 0;
    for (; *at && (quote || !char_is_among(*at, " \t\n;&|<>()")); at++) {
        char next_quote = quote_after(quote, *at);
        if (quote != '\'' && char_is_among(*at, quote ? "$`\\" : "$`\\*?[]{}~#!"))
            command->is_plain = false;
        if (quote != '\'' && *at == '\\' && at[1])
            buffer_add_char(&word, *++at);
        else if (next_quote == quote)
            buffer_add_char(&word, *at);
        quote = next_quote;
    }
    command->is_plain &= !quote;
    VEC_PUSH(&command->words, memory_printf("%s", buffer_c_str(&word)));
    return at;
}

// Returns where the operator or space ends.
static const char *take_operator(struct shell_command *command, const char *at)
{
    bool is_double = char_is_among(*at, "&|") && at[1] == *at;
    command->is_plain &= char_is_among(*at, " \t");
    command->goes_on_after_pipeline |=
        command->has_pipeline && (is_double || char_is_among(*at, ";\n"));
    command->has_pipeline |= *at == '|' && !is_double;
    return at + 1 + is_double;
}

void shell_command_parse(struct shell_command *command, const char *text)
{
    *command = (struct shell_command){.is_plain = true};
    while (*text) {
        if (char_is_among(*text, " \t\n;&|<>()")) {
            text = take_operator(command, text);
            continue;
        }
        if (command->assignments == command->words.len && starts_with_assignment(text))
            command->assignments++;
        text = take_word(command, text);
    }
    VEC_PUSH(&command->words, NULL);
    command->words.len--;
    const char *program = command->words.items[command->assignments];
    command->is_plain &= program && !is_shell_word(program);
}

void shell_command_deinit(struct shell_command *command)
{
    VEC_EACH (word, &command->words)
        free(*word);
    VEC_FREE(&command->words);
}

bool shell_command_needs_shell(const struct shell_command *command)
{
    return !command->is_plain || command->assignments;
}

// Before each command and at the end, this looks at how the last pipeline's commands ended, of
// which the shell itself heeds only the last. 141 is the status of SIGPIPE.
#define CHECK_PIPELINES                                                                           \
    "scorch_check() { while (($# > 1)); do (($1 == 0 || $1 == 141)) || exit $1; shift; done; }; " \
    "scorch_end() { scorch_check \"${@:2}\"; (($1 != 141)) || exit 0; }; "                        \
    "trap 'scorch_check \"${PIPESTATUS[@]}\"' DEBUG; trap 'scorch_end $? \"${PIPESTATUS[@]}\"' "  \
    "EXIT; "

// pipefail reaches into subshells too, where the traps don't. But it takes SIGPIPE for a failure,
// so it would keep `yes | head && work` from its work.
#define USE_PIPEFAIL "set -o pipefail; "

#define CHECK_STARTS "trap 'case $? in 126) exit 126;; 127) exit 127;; esac' ERR; "

static char *find_bash(void)
{
    static char *const paths[] = {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (access(paths[i], X_OK) == 0)
            return paths[i];
    return NULL;
}

static void init_call(struct shell_call *call, const char *checks, const char *text)
{
    char *bash = find_bash(), *own = (char *)text;
    if (!bash) {
        *call = (struct shell_call){{"/bin/sh", "-c", own}, {"/bin/sh", "-c", own}};
        return;
    }
    CLEANUP(shell_command_deinit) struct shell_command command = {0};
    shell_command_parse(&command, text);
    bool can_use_pipefail = command.has_pipeline && !command.goes_on_after_pipeline;
    char *script = memory_printf("%s%s%s%s", checks, can_use_pipefail ? USE_PIPEFAIL : "",
                                 command.has_pipeline ? CHECK_PIPELINES : "", text);
    // In its POSIX mode, bash reads no start-up file.
    *call = (struct shell_call){{bash, "--posix", "-c", script}, {bash, "-c", own}, script};
}

void shell_call_init(struct shell_call *call, const char *text)
{
    init_call(call, "", text);
}

void shell_call_init_wary(struct shell_call *call, const char *text)
{
    init_call(call, strpbrk(text, ";\n") ? CHECK_STARTS : "", text);
}

void shell_call_deinit(struct shell_call *call)
{
    free(call->script);
}

static void add_quoted(struct buffer *line, const char *word)
{
    buffer_add_char(line, '\'');
    for (; *word; word++)
        buffer_add(line, *word == '\'' ? STR("'\\''") : (struct str){word, 1});
    buffer_add_char(line, '\'');
}

void shell_quote_words(struct buffer *line, char *const *words)
{
    for (char *const *word = words; *word; word++) {
        const char *end = *word;
        while (char_is_word(*end) || char_is_among(*end, "./-+,:"))
            end++;
        buffer_add_text(line, word == words ? "" : " ");
        if (*end || end == *word)
            add_quoted(line, *word);
        else
            buffer_add_text(line, *word);
    }
}

struct error *template_check(const char *template)
{
    if (!strstr(template, OUT_FIELD) || !strstr(template, COMMAND_FIELD))
        return error_new("the template needs " OUT_FIELD " and " COMMAND_FIELD
                         ", as in 'austin -o " OUT_FIELD " " COMMAND_FIELD "'");
    return NULL;
}

// Within the template's own quotes too, the text is taken as it is.
static void add_literal(struct buffer *line, char quote, const char *text)
{
    buffer_add_bytes(line, &quote, quote != 0);
    add_quoted(line, text);
    buffer_add_bytes(line, &quote, quote != 0);
}

// Profilers of Python must start the interpreter itself, so variables are set around the profiler
// and a shell comes between the two only where it has to.
static void add_program(struct buffer *line, struct buffer *exports, const char *text)
{
    CLEANUP(shell_command_deinit) struct shell_command command = {0};
    shell_command_parse(&command, text);
    if (!command.is_plain) {
        CLEANUP(shell_call_deinit) struct shell_call call;
        shell_call_init(&call, text);
        shell_quote_words(line, call.words);
        return;
    }
    for (size_t i = 0; i < command.assignments; i++) {
        buffer_add_text(exports, "export ");
        add_quoted(exports, command.words.items[i]);
        buffer_add_text(exports, "; ");
    }
    shell_quote_words(line, command.words.items + command.assignments);
}

void template_fill(const char *template, const char *out, const char *command, struct buffer *line)
{
    CLEANUP(buffer_deinit) struct buffer filled = {0};
    char quote = 0;
    for (struct str rest = str_of(template); rest.len;) {
        size_t taken = 1;
        if (str_starts_with(rest, OUT_FIELD)) {
            taken = strlen(OUT_FIELD);
            add_literal(&filled, quote, out);
        } else if (str_starts_with(rest, COMMAND_FIELD)) {
            taken = strlen(COMMAND_FIELD);
            if (quote)
                add_literal(&filled, quote, command);
            else
                add_program(&filled, line, command);
        } else {
            taken += quote != '\'' && rest.ptr[0] == '\\' && rest.len > 1;
            quote = quote_after(quote, rest.ptr[0]);
            buffer_add(&filled, str_first(rest, taken));
        }
        rest = str_skip(rest, taken);
    }
    buffer_add(line, buffer_str(&filled));
}

// Such as a variable or another folder, which the command would lack on its own.
static bool sets_things_up(struct str profiler)
{
    char quote = 0;
    for (const char *at = profiler.ptr; at < str_end(profiler); at++) {
        if (!quote && char_is_among(*at, ";&|\n"))
            return true;
        quote = quote_after(quote, *at);
    }
    return starts_with_assignment(profiler.ptr);
}

bool template_runs_program(const char *template, const char *command)
{
    const char *field = strstr(template, COMMAND_FIELD);
    struct str before = str_trim(str_between(template, field));
    struct str after = str_trim(str_of(field + strlen(COMMAND_FIELD)));
    bool adds_words =
        after.len && !char_is_among(after.ptr[0], "<>|;&") && !str_starts_with(after, "2>");
    if (!before.len || sets_things_up(before) || adds_words)
        return false;
    CLEANUP(shell_command_deinit) struct shell_command parsed = {0};
    shell_command_parse(&parsed, command);
    if (!parsed.is_plain)
        return true;
    const char *name = parsed.words.items[parsed.assignments];
    if (strchr(name, '/'))
        return path_is_program(name);
    for (struct str folders = str_of(getenv("PATH") ?: ""); folders.len;) {
        struct str folder = str_take_until(&folders, ':');
        AUTO_FREE char *path = memory_printf("%.*s/%s", STR_ARGS(folder), name);
        if (path_is_program(path))
            return true;
    }
    return false;
}
