// Keeps the library out of the program's environment, and hands it on to the programs that it runs.
//
// The library's path leads through scorch's own descriptors, and is of use only while scorch runs,
// and only to the same user. Left in the environment, it would make the dynamic loader complain
// later, and would be lost on a child that is given another environment. So it is taken out at the
// start, and added to each exec that can use it.

#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/preload.h"
#include "preload/program.h"

#define VARIABLE "LD_PRELOAD="
#define SHELL "/bin/sh"

// scorch may be killed between a check of its path and the exec, so where it can, an exec carries
// the library in a descriptor. The path is spelled as no program would, since dlopen goes by names.
#define HELD_FD 251
#define HELD_PATH "/proc/self/./fd/251"

enum { MAX_ARGUMENT_SIZE = 128 << 10 }; // the kernel's

// clang-format off
#define REAL_FUNCTIONS(X) \
    X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen)
#define DECLARE(name) __typeof__(name) *name;
#define FIND(name) real.name = preload_find_next(#name);
static struct { REAL_FUNCTIONS(DECLARE) } real;
// clang-format on

static void find_real_functions(void)
{
    if (!real.popen) {
        REAL_FUNCTIONS(FIND)
    }
}

// ---- The environment. Shells have their own getenv and setenv, which are not ready at the start.

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

// The last entry that starts so, which is the one that the dynamic loader heeds; or NULL.
static char *const *find_entry(char *const *entries, const char *start)
{
    char *const *found = NULL;
    for (; entries && *entries; entries++)
        if (starts_with(*entries, start))
            found = entries;
    return found;
}

static const char *find_value(char *const *entries, const char *start)
{
    char *const *entry = find_entry(entries, start);
    return entry ? *entry + strlen(start) : NULL;
}

// Some runtimes find the entries by their place after argv, and the auxiliary vector by its place
// after them. So the list keeps its end, and the place that it gives up repeats its neighbour.
static void remove_entry(char **entry)
{
    memmove(environ + 1, environ, (size_t)(entry - environ) * sizeof *environ);
    environ[0] = environ[1] ?: "";
    environ++;
}

// Returns the length of this library's path at the start of a value of LD_PRELOAD, or 0.
static size_t take_own_path(const char *value)
{
    if (starts_with(value, HELD_PATH) && file_is(HELD_FD, "", preload_settings.library)) {
        KERNEL_CALL(close, HELD_FD);
        return strlen(HELD_PATH);
    }
    const char *path = preload_settings.library_path;
    return starts_with(value, path) ? strlen(path) : 0;
}

__attribute__((constructor)) static void leave_environment(void)
{
    find_real_functions();
    char **entry = (char **)find_entry(environ, VARIABLE);
    if (!entry)
        return;
    char *value = *entry + strlen(VARIABLE), *rest = value + take_own_path(value);
    if (rest == value)
        return;
    if (!*rest) {
        remove_entry(entry);
    } else if (*rest == ':') {
        size_t length = strlen(++rest);
        memmove(value, rest, length + 1);
        memset(value + length, 0, (size_t)(rest - value));
    }
}

// ---- Running a program.

static bool would_load(const char *path, char *const *environment)
{
    const struct preload_settings *settings = &preload_settings;
    // A process that has just changed its user may still have rights that the exec takes away.
    return preload_channel() && KERNEL_CALL(getuid, 0) == settings->user &&
           KERNEL_CALL(geteuid, 0) == settings->user && KERNEL_CALL(getgid, 0) == settings->group &&
           KERNEL_CALL(getegid, 0) == settings->group &&
           !find_entry(environment, "LD_TRACE_LOADED_OBJECTS=") &&
           program_kind_of(path, settings) == PROGRAM_LOADS &&
           file_is(AT_FDCWD, settings->library_path, settings->library);
}

// One call of any function that runs a program.
struct launch {
    const char *name;
    bool is_searched;
    char *const *arguments, *const *environment;
    int (*call)(const struct launch *launch);
    int fd;
    bool is_spawn;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

// Its buffer is off the stack again before the call, as a thread's may be small.
__attribute__((noinline)) static bool is_handed_on(const struct launch *launch)
{
    char path[PATH_MAX];
    if (!launch->is_searched)
        return would_load(launch->name, launch->environment);
    return program_find(launch->name, find_value(environ, "PATH="), path) &&
           would_load(path, launch->environment);
}

static bool hold_library(void)
{
    long fd = KERNEL_CALL(openat, AT_FDCWD, preload_settings.library_path, O_RDONLY | O_CLOEXEC);
    long copy = fd < 0 ? fd : KERNEL_CALL(fcntl, fd, F_DUPFD, HELD_FD);
    KERNEL_CALL(close, fd);
    if (copy != HELD_FD)
        KERNEL_CALL(close, copy);
    return copy == HELD_FD;
}

static int run_with_library(struct launch launch, const char *path)
{
    char *const *old = launch.environment, *const *theirs = find_entry(old, VARIABLE);
    const char *others = theirs ? *theirs + strlen(VARIABLE) : "";
    char *entry = alloca(sizeof VARIABLE + sizeof preload_settings.library_path + strlen(others));
    char *end = stpcpy(stpcpy(entry, VARIABLE), path);
    if (theirs)
        stpcpy(stpcpy(end, ":"), others);

    size_t count = 0;
    while (old && old[count])
        count++;
    char **entries = alloca((count + 2) * sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = old[i];
    entries[count] = entries[count + 1] = NULL;
    entries[theirs ? (size_t)(theirs - old) : count] = entry;
    launch.environment = entries;
    return launch.call(&launch);
}

static int run(struct launch launch)
{
    find_real_functions();
    if (!launch.name || !is_handed_on(&launch))
        return launch.call(&launch);
    // A spawn's actions may close any descriptor, and its caller goes on using them.
    if (launch.is_spawn || !hold_library())
        return run_with_library(launch, preload_settings.library_path);
    int result = run_with_library(launch, HELD_PATH);
    KERNEL_CALL(close, HELD_FD);
    return result;
}

static int call_exec(const struct launch *launch)
{
    return (launch->is_searched ? real.execvpe : real.execve)(launch->name, launch->arguments,
                                                              launch->environment);
}

static int call_fexecve(const struct launch *launch)
{
    return real.fexecve(launch->fd, launch->arguments, launch->environment);
}

static int call_spawn(const struct launch *launch)
{
    return (launch->is_searched ? real.posix_spawnp : real.posix_spawn)(
        launch->pid, launch->name, launch->actions, launch->attributes, launch->arguments,
        launch->environment);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return run((struct launch){path, false, arguments, environment, call_exec});
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return run((struct launch){path, false, arguments, environ, call_exec});
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return run((struct launch){name, true, arguments, environment, call_exec});
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
    return run((struct launch){name, true, arguments, environ, call_exec});
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    char path[32] = "/proc/self/fd/", *digit = path + strlen(path);
    for (int rest = fd; rest >= 10; rest /= 10)
        digit++;
    for (int rest = fd; *digit != '/'; rest /= 10)
        *digit-- = (char)('0' + rest % 10);
    return run((struct launch){path, false, arguments, environment, call_fexecve, fd});
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[],
                         char *const environment[])
{
    return run((struct launch){path, false, arguments, environment, call_spawn, .is_spawn = true,
                               pid, actions, attributes});
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[],
                          char *const environment[])
{
    return run((struct launch){name, true, arguments, environment, call_spawn, .is_spawn = true,
                               pid, actions, attributes});
}

// With `has_environment`, that follows the list.
static int run_list(struct launch launch, bool has_environment, const char *first, va_list rest)
{
    va_list copy;
    va_copy(copy, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(copy, char *))
        count++;
    va_end(copy);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    launch.arguments = arguments;
    launch.environment = has_environment ? va_arg(rest, char **) : environ;
    launch.call = call_exec;
    return run(launch);
}

#define EXEC_WITH_LIST(function, is_searched, has_environment)                                   \
    EXPORTED int function(const char *name, const char *first, ...)                              \
    {                                                                                            \
        va_list rest;                                                                            \
        va_start(rest, first);                                                                   \
        int result = run_list((struct launch){name, is_searched}, has_environment, first, rest); \
        va_end(rest);                                                                            \
        return result;                                                                           \
    }

EXEC_WITH_LIST(execl, false, false)
EXEC_WITH_LIST(execle, false, true)
EXEC_WITH_LIST(execlp, true, false)

// ---- Running a shell. The C library does that by no function that can be wrapped, so the command
// is put inside one that starts the shell again, with the library.

#define BEFORE_PATH VARIABLE
#define AFTER_PATH "\"${LD_PRELOAD+:$LD_PRELOAD}\" exec " SHELL " -c '"
#define QUOTED_QUOTE "'\\''"
#define AFTER_COMMAND "' sh"

// Returns the room that the longer command needs, or 0 if the command is to stay as it is.
static size_t measure_command(const char *command)
{
    find_real_functions();
    if (!command || !would_load(SHELL, environ))
        return 0;
    size_t size =
        sizeof(BEFORE_PATH AFTER_PATH AFTER_COMMAND) + sizeof preload_settings.library_path;
    for (; *command; command++)
        size += *command == '\'' ? strlen(QUOTED_QUOTE) : 1;
    return size < MAX_ARGUMENT_SIZE ? size : 0;
}

static const char *wrap_command(const char *command, char *room)
{
    char *end =
        stpcpy(stpcpy(stpcpy(room, BEFORE_PATH), preload_settings.library_path), AFTER_PATH);
    for (; *command; command++)
        end = stpcpy(end, *command == '\'' ? QUOTED_QUOTE : (char[]){*command, '\0'});
    stpcpy(end, AFTER_COMMAND);
    return room;
}

EXPORTED int system(const char *command)
{
    size_t size = measure_command(command);
    char *room = alloca(size + 1);
    return real.system(size ? wrap_command(command, room) : command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    size_t size = measure_command(command);
    char *room = alloca(size + 1);
    return real.popen(size ? wrap_command(command, room) : command, mode);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
