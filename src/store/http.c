#include "store/http.h"

#include <curl/curl.h>

#include "base/library.h"
#include "base/number.h"
#include "io/input.h"
#include "store/engine.h"

#define USER_VARIABLE STORE_VARIABLE "_USER"
#define PASSWORD_VARIABLE STORE_VARIABLE "_PASSWORD"
#define PASSWORD_FILE_VARIABLE STORE_VARIABLE "_PASSWORD_FILE"
#define CA_FILE_VARIABLE STORE_VARIABLE "_CA_FILE"
#define TIMEOUT_VARIABLE STORE_VARIABLE "_TIMEOUT"

// ClickHouse says nothing until a query is done, so silence may last as long as a large one. But
// the first request is a small one, and soon shows up a server that hangs.
enum { CONNECT_SECONDS = 10, FIRST_SILENCE_SECONDS = 10, SILENCE_SECONDS = 300, MAX_QUOTE = 300 };

// clang-format off
#define EACH_FUNCTION(X) X(init) X(setopt) X(perform) X(getinfo) X(strerror) X(cleanup)
#define AS_POINTER(name) __typeof__(curl_easy_##name) *(name);
#define AS_ROW(name) {"curl_easy_" #name, &curl.name},

static struct { EACH_FUNCTION(AS_POINTER) } curl;
static const struct library_function functions[] = {EACH_FUNCTION(AS_ROW)};
// clang-format on

struct http {
    CURL *handle;
    struct buffer password;
    long first_silence_seconds, silence_seconds;
    bool has_replied;
    char failure[CURL_ERROR_SIZE];
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static struct error *read_first_line(const char *path, struct buffer *line)
{
    CLEANUP(input_close) struct input input = {0};
    struct str text;
    TRY(input_open_path(&input, path, &default_context));
    TRY(input_head(&input, &text));
    text = str_take_until(&text, '\n');
    buffer_add(line, str_drop_last(text, str_ends_with(text, "\r")));
    return NULL;
}

static struct error *find_password(struct buffer *password)
{
    const char *text = variable(PASSWORD_VARIABLE), *path = variable(PASSWORD_FILE_VARIABLE);
    if (text && path)
        return error_new("set either " PASSWORD_VARIABLE " or " PASSWORD_FILE_VARIABLE);
    buffer_add_text(password, text ?: "");
    // The path isn't repeated, in case it is the password, put in the wrong variable.
    return path ? error_at(PASSWORD_FILE_VARIABLE, read_first_line(path, password)) : NULL;
}

static struct error *find_timeouts(struct http *http)
{
    const char *text = variable(TIMEOUT_VARIABLE);
    int64_t timeout_ns = 0;
    if (text && (!number_parse_duration(str_of(text), &timeout_ns) || timeout_ns <= 0))
        return error_new(TIMEOUT_VARIABLE ": '%s' is not a time, such as 30s", text);
    long seconds = text ? (long)MIN((timeout_ns - 1) / SECOND_NS + 1, 86400) : 0;
    http->first_silence_seconds = seconds ?: FIRST_SILENCE_SECONDS;
    http->silence_seconds = seconds ?: SILENCE_SECONDS;
    return NULL;
}

// A proxy would read all that goes by plain HTTP, the password too, and can't reach this machine's
// own servers.
static bool may_use_proxy(struct str url)
{
    struct str host = url;
    str_take_until(&host, '/');
    return str_skip(url, strlen("http")).ptr[0] != ':' && !str_starts_with(host, "/localhost:") &&
           !str_starts_with(host, "/127.") && !str_starts_with(host, "/[::1]");
}

static size_t add_to_reply(char *bytes, size_t size, size_t count, void *reply)
{
    buffer_add_bytes(reply, bytes, size * count);
    return size * count;
}

struct error *http_open(const char *url, struct http **result)
{
    struct http *http = *result = NEW(struct http, 1);
    TRY(find_password(&http->password));
    TRY(find_timeouts(http));
    TRY(library_load("libcurl.so.4", "install libcurl4, or on Fedora libcurl", functions,
                     COUNT_OF(functions)));
    CURL *handle = http->handle = curl.init();
    if (!handle)
        return error_new("can't start libcurl");
    curl.setopt(handle, CURLOPT_URL, url);
    curl.setopt(handle, CURLOPT_ERRORBUFFER, http->failure);
    curl.setopt(handle, CURLOPT_WRITEFUNCTION, add_to_reply);
    curl.setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl.setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    if (!may_use_proxy(str_of(url)))
        curl.setopt(handle, CURLOPT_PROXY, "");
    // On a connection that was used before, libcurl sends a request again if no reply comes, and
    // ClickHouse would then insert its rows twice.
    curl.setopt(handle, CURLOPT_FORBID_REUSE, 1L);
    if (variable(CA_FILE_VARIABLE))
        curl.setopt(handle, CURLOPT_CAINFO, variable(CA_FILE_VARIABLE));
    if (variable(USER_VARIABLE) || http->password.len) {
        curl.setopt(handle, CURLOPT_USERNAME, variable(USER_VARIABLE) ?: "default");
        curl.setopt(handle, CURLOPT_PASSWORD, buffer_c_str(&http->password));
    }
    return NULL;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    if (http->handle)
        curl.cleanup(http->handle);
    buffer_deinit(&http->password);
    free(http);
}

// A server, or a proxy before it, may repeat the password, or the header that holds it.
static struct error *quote_refusal(struct http *http, long status, struct str reply)
{
    CLEANUP(buffer_deinit) struct buffer quote = {0};
    for (reply = str_trim(reply); reply.len && quote.len < MAX_QUOTE;) {
        struct str secret = {reply.ptr, 0};
        if (http->password.len && str_starts_with(reply, buffer_c_str(&http->password)))
            secret.len = http->password.len;
        else if (str_starts_with(reply, "Basic "))
            secret.len = reply.len;
        // Which shard is down is told only on a later line.
        size_t blanks = secret.len ? 0 : reply.len - str_trim_start(reply).len;
        buffer_add(&quote, secret.len ? STR("***") : blanks ? STR(" ") : str_first(reply, 1));
        reply = str_skip(reply, secret.len ?: blanks ?: 1);
    }
    bool is_about_login = status == 401 || status == 403;
    return error_new("the server answered %ld: %s%s", status, buffer_c_str(&quote),
                     is_about_login ? "; see " USER_VARIABLE " and " PASSWORD_VARIABLE : "");
}

struct error *http_post(struct http *http, struct str body, struct buffer *reply)
{
    reply->len = 0;
    *http->failure = '\0';
    curl.setopt(http->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.len);
    curl.setopt(http->handle, CURLOPT_POSTFIELDS, body.ptr);
    curl.setopt(http->handle, CURLOPT_WRITEDATA, reply);
    long patience = http->has_replied ? http->silence_seconds : http->first_silence_seconds;
    curl.setopt(http->handle, CURLOPT_LOW_SPEED_TIME, patience);
    CURLcode code = curl.perform(http->handle);
    if (code == CURLE_OPERATION_TIMEDOUT && strstr(http->failure, "too slow"))
        return error_new("the server has been silent for %ld s; " TIMEOUT_VARIABLE
                         " sets how long to wait",
                         patience);
    if (code)
        return error_new("%s%s", *http->failure ? http->failure : curl.strerror(code),
                         code == CURLE_PEER_FAILED_VERIFICATION ? "; " CA_FILE_VARIABLE
                                                                  " names the certificates to trust"
                                                                : "");
    http->has_replied = true;
    long status = 0;
    curl.getinfo(http->handle, CURLINFO_RESPONSE_CODE, &status);
    return status == 200 ? NULL : quote_refusal(http, status, buffer_str(reply));
}
