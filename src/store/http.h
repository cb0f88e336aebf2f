// POST requests to one server, through libcurl.
//
// The user and password come from the environment, and no error holds the password. Certificates
// are always verified, and redirections are never followed.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct http;

// Makes no connection yet. `*http` is to be closed, after an error too.
MUST_CHECK struct error *http_open(const char *url, struct http **http);
void http_close(struct http *http); // may be NULL

// Replaces `reply`. Any status but 200 is an error, which quotes the start of the reply.
MUST_CHECK struct error *http_post(struct http *http, struct str body, struct buffer *reply);
