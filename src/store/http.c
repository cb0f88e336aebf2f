#include "store/http.h"

#include <curl/curl.h>

#include "base/library.h"
#include "io/input.h"
#include "store/engine.h"

#define USER_VARIABLE STORE_VARIABLE "_USER"
#define PASSWORD_VARIABLE STORE_VARIABLE "_PASSWORD"
#define PASSWORD_FILE_VARIABLE STORE_VARIABLE "_PASSWORD_FILE"
#define CA_FILE_VARIABLE STORE_VARIABLE "_CA_FILE"

// ClickHouse says nothing until a query is done, so silence may last as long as a large one.
enum { CONNECT_SECONDS = 10, SILENCE_SECONDS = 300, MAX_QUOTE = 300 };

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

static size_t add_to_reply(char *bytes, size_t size, size_t count, void *reply)
{
    buffer_add_bytes(reply, bytes, size * count);
    return size * count;
}

struct error *http_open(const char *url, struct http **result)
{
    struct http *http = *result = NEW(struct http, 1);
    TRY(find_password(&http->password));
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
    curl.setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_SECONDS);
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
    for (reply = str_trim(reply); reply.len && reply.ptr[0] != '\n' && quote.len < MAX_QUOTE;) {
        struct str secret = {reply.ptr, 0};
        if (http->password.len && str_starts_with(reply, buffer_c_str(&http->password)))
            secret.len = http->password.len;
        else if (str_starts_with(reply, "Basic "))
            secret.len = reply.len;
        buffer_add(&quote, secret.len ? STR("***") : str_first(reply, 1));
        reply = str_skip(reply, secret.len ?: 1);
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
    CURLcode code = curl.perform(http->handle);
    if (code)
        return error_new("%s%s", *http->failure ? http->failure : curl.strerror(code),
                         code == CURLE_PEER_FAILED_VERIFICATION ? "; " CA_FILE_VARIABLE
                                                                  " names the certificates to trust"
                                                                : "");
    long status = 0;
    curl.getinfo(http->handle, CURLINFO_RESPONSE_CODE, &status);
    return status == 200 ? NULL : quote_refusal(http, status, buffer_str(reply));
}
