// Hides the passwords and tokens in a command line, before it is stored or shown.
//
// A secret is known by its place or by its look:
//
//     --token=***  --password ***  API_KEY=***  {"secret":"***"}    after a telling name
//     https://me:***@host/?sig=***  -u me:***  mysql -p***          in a login
//     Authorization: ***  Bearer ***                                in a header
//     ghp_..., AKIA..., and other long random text                  anywhere
//     Tr0ub4dor&3, with every kind of character                     as a word of its own
//
// That can't find a password which looks like any other word. So a file that is made to be
// published gets a stricter form, which keeps only what is plainly harmless: programs, a
// subcommand, names of options, variables and files, and short numbers.
//
// Masking twice changes nothing more. The result is for people to read, and not for a shell to run.
#pragma once

#include "base/buffer.h"

#define SECRET_MASK "***"

enum masking { MASK_SECRETS, MASK_FOR_PUBLICATION };

// Adds a program's words, with spaces between them. Prefer this where the words are known, since
// only they say where a secret with a space in it ends.
void secrets_mask_words(struct buffer *out, const struct str *words, size_t count,
                        enum masking masking);

// The same, for words that end with NULL.
void secrets_mask_argv(struct buffer *out, char *const *words, enum masking masking);

// Adds text that is written as for a shell, or whose words were joined by spaces.
void secrets_mask_text(struct buffer *out, struct str text, enum masking masking);

// Returns that, with MASK_SECRETS, as a new string.
char *secrets_masked(const char *text);

// Hides a command's secrets in its output, since shells and programs repeat their arguments when
// they fail. `command` may be NULL.
void secrets_mask_echoes(struct buffer *output, const char *command);

// Adds one of two commands that are compared, for publication. What tells it from the `other` is
// the point of the comparison, so a short, plain word stays if only this command has it.
void secrets_mask_compared(struct buffer *out, struct str text, struct str other);
