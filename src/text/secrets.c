#include "text/secrets.h"

#include <ctype.h>
#include <strings.h>

#include "base/memory.h"

enum {
    MAX_NESTING = 4,      // of commands that are quoted within commands
    MAX_NAME = 64,        // of an option or variable; only the end of a longer one is looked at
    MAX_COUNT_DIGITS = 3, // "--pass 2" and "--key 1" are no secrets
    MIN_TOKEN = 16,       // with a known prefix
    MIN_RANDOM = 20,      // without one
    MIN_HEX_KEY = 32,     // 128 bits
    MAX_PUBLIC_NUMBER = 10,
    MAX_SUBCOMMAND = 10,
    MAX_EXTENSION = 6,
    MAX_DIFFERENCE = 24,
};

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_name_char(char c)
{
    return char_is_word(c) || c == '-' || c == '.';
}

static bool is_base64_char(char c)
{
    return char_is_word(c) || char_is_among(c, "-+/");
}

static bool is_path_char(char c)
{
    return is_name_char(c) || char_is_among(c, "/+~*") || (c & 0x80);
}

// The start of `text`, for as long as its characters pass the test.
static struct str run_of(struct str text, bool (*test)(char))
{
    size_t len = 0;
    while (len < text.len && test(text.ptr[len]))
        len++;
    return str_first(text, len);
}

static bool is_all(struct str text, bool (*test)(char))
{
    return text.len && run_of(text, test).len == text.len;
}

static struct str up_to_any(struct str text, const char *ends)
{
    size_t len = 0;
    while (len < text.len && !char_is_among(text.ptr[len], ends))
        len++;
    return str_first(text, len);
}

static bool has_any(struct str text, const char *set)
{
    return up_to_any(text, set).len < text.len;
}

// ---- What a name says of its value.

// Puts the name in lower case, with a space on either side of each part: "apiKey" and "API_KEY"
// both give " api key ".
static void spell_out(struct str name, char spelled[2 * MAX_NAME + 3])
{
    name = str_skip(name, name.len - MIN(name.len, (size_t)MAX_NAME));
    char *end = spelled;
    *end++ = ' ';
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        bool is_letter = is_lower(c) || is_upper(c);
        if (end[-1] != ' ' && (!is_letter || (is_upper(c) && is_lower(name.ptr[i - 1]))))
            *end++ = ' ';
        if (is_letter)
            *end++ = (char)tolower(c);
    }
    if (end[-1] != ' ')
        *end++ = ' ';
    *end = '\0';
}

static bool name_tells_of_secret(struct str name)
{
    static const char *const telling[] = {
        "password", "passwd",  "passphrase",    "passcode", "secret",  "credential", "token ",
        "key ",     "pass ",   "passin ",       "passout ", "pwd ",    " pw ",       " pin ",
        "auth ",    " creds ", "authorization", "cookie",   " bearer", " jwt ",      " otp ",
        " pat ",    " sig ",   "signature ",    " session", " salt ",  "webhook",    " dsn "};
    static const char *const harmless_ends[] = {" file ", " path ",  " dir ",  " size ", " length ",
                                                " bits ", " count ", " type ", " stdin "};
    char spelled[2 * MAX_NAME + 3];
    spell_out(name, spelled);
    if (str_starts_with(str_of(spelled), " no "))
        return false;
    for (size_t i = 0; i < COUNT_OF(harmless_ends); i++)
        if (str_ends_with(str_of(spelled), harmless_ends[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        if (strstr(spelled, telling[i]))
            return true;
    return false;
}

// Whether the option takes USER:PASSWORD, as in curl, HTTPie and ApacheBench.
static bool option_takes_login(struct str option)
{
    return str_list_has(STR("-u,-U,-a,-A,--user,--proxy-user,--login"), option);
}

// The letter of the option by which this program takes a password, or 0.
static char password_letter_of(struct str word)
{
    static const struct {
        const char *prefix;
        char letter;
    } programs[] = {{"mysql", 'p'},   {"mariadb", 'p'}, {"mongo", 'p'},     {"sshpass", 'p'},
                    {"7z", 'p'},      {"unrar", 'p'},   {"login", 'p'},     {"redis-", 'a'},
                    {"valkey-", 'a'}, {"ldap", 'w'},    {"sqlcmd", 'P'},    {"zip", 'P'},
                    {"unzip", 'P'},   {"openssl", 'k'}, {"mosquitto", 'P'}, {"ipmitool", 'P'}};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (str_starts_with(str_base_name(word), programs[i].prefix))
            return programs[i].letter;
    return 0;
}

// ---- What a value looks like.

static bool is_small_count(struct str value)
{
    return value.len <= MAX_COUNT_DIGITS && is_all(value, char_is_digit);
}

static bool starts_like_path(struct str text)
{
    return str_starts_with_any(text, (const char *const[]){"/", "./", "../", "~/", NULL});
}

// For what follows -p in any program, which is more often a port, a path or "-pthread".
static bool looks_like_password(struct str value)
{
    enum { MIN_PASSWORD = 6 };
    bool has_letter = false, has_other = false;
    for (size_t i = 0; i < value.len; i++) {
        has_letter |= is_lower(value.ptr[i]) || is_upper(value.ptr[i]);
        has_other |= !is_lower(value.ptr[i]) && !char_is_among(value.ptr[i], "-_.");
    }
    return value.len >= MIN_PASSWORD && has_letter && has_other && !has_any(value, "/=");
}

// For a word with no hint before it. Passwords are often made to hold every kind of character, and
// names, paths, addresses and patterns seldom do.
static bool meets_password_rules(struct str word)
{
    enum { MIN_PASSWORD = 8 };
    bool has_lower = false, has_upper = false, has_digit = false;
    for (size_t i = 0; i < word.len; i++) {
        has_lower |= is_lower(word.ptr[i]);
        has_upper |= is_upper(word.ptr[i]);
        has_digit |= char_is_digit(word.ptr[i]);
    }
    return word.len >= MIN_PASSWORD && has_lower && has_upper && has_digit &&
           has_any(word, "!@#$%&") && !has_any(word, "/=.:([{|\\ \t\n") &&
           !str_starts_with(word, "$");
}

static bool has_token_prefix(struct str text)
{
    static const char *const prefixes[] = {
        "ghp_",  "gho_",  "ghs_",    "ghu_",  "ghr_",   "github_pat_", "glpat-",   "glrt-",
        "xoxb-", "xoxp-", "xoxa-",   "xapp-", "sk-",    "sk_live_",    "sk_test_", "rk_live_",
        "AKIA",  "ASIA",  "AIza",    "ya29.", "eyJ",    "npm_",        "pypi-",    "hf_",
        "hvs.",  "SG.",   "dop_v1_", "dckr_", "whsec_", NULL};
    return str_starts_with_any(text, prefixes);
}

// Random text changes between small letters, capitals and digits at four places in ten or more.
// Names do so at fewer than two, if a capital that starts a word is counted once.
static bool looks_random(struct str text)
{
    if (text.len < MIN_RANDOM)
        return false;
    size_t changes = 0;
    for (size_t i = 1; i < text.len; i++) {
        char before = text.ptr[i - 1], c = text.ptr[i];
        if (isalnum((unsigned char)before) && isalnum((unsigned char)c))
            changes +=
                char_is_digit(before) != char_is_digit(c) || (is_lower(before) && is_upper(c));
    }
    return 4 * changes >= text.len || (text.len >= MIN_HEX_KEY && is_all(text, char_is_hex));
}

// ---- Secrets within one word.

// What the words so far say of the next.
enum expectation { EXPECT_ANYTHING, EXPECT_SECRET, EXPECT_LOGIN, EXPECT_PORT_OR_PASSWORD };

struct masker {
    enum masking masking;
    struct str other; // the command that this one is compared with; may be empty
    unsigned nesting;
    enum expectation next;
    char password_letter;
    bool is_script_next; // after the -c of a shell
    unsigned place;      // of the next word in its command; the program's is 0
    struct buffer *echo; // other text, which loses each secret that is found; may be NULL
};

// Adds text that has no telling name before it. Folders are often named by a hash, so in a path
// only known kinds of token count.
static void add_unnamed(struct buffer *out, struct str text, bool is_path)
{
    while (text.len) {
        struct str run = run_of(text, is_base64_char), part = up_to_any(run, "/");
        size_t hidden = 0;
        if (has_token_prefix(text) && run_of(text, is_name_char).len >= MIN_TOKEN)
            hidden = run_of(text, is_name_char).len;
        else if (!is_path && !str_starts_with(run, "//") && looks_random(run))
            hidden = run.len;
        if (hidden || part.len == run.len) {
            size_t taken = hidden ?: MAX(run.len, (size_t)1);
            buffer_add(out, hidden ? STR(SECRET_MASK) : str_first(text, taken));
            text = str_skip(text, taken);
            continue;
        }
        for (text = str_skip(text, run.len); run.len;) {
            bool has_slash = str_find_char(run, '/');
            part = str_take_until(&run, '/');
            bool is_token = has_token_prefix(part) && part.len >= MIN_TOKEN;
            buffer_add(out, is_token || (!is_path && looks_random(part)) ? STR(SECRET_MASK) : part);
            buffer_add_text(out, has_slash ? "/" : "");
        }
    }
}

// `rest` follows a telling name. Returns its value, as in NAME=VALUE, NAME: VALUE and
// "NAME":"VALUE", or a NULL pointer if it has none. A value that is `whole` ends with the word.
static struct str value_after_name(struct str rest, bool is_whole)
{
    while (rest.len && char_is_among(rest.ptr[0], "\\\"'"))
        rest = str_skip(rest, 1);
    if (!rest.len || !char_is_among(rest.ptr[0], "=:") || str_starts_with(rest, "::"))
        return (struct str){0};
    rest = str_trim_start(str_skip(rest, 1));
    if (is_whole || !rest.len)
        return rest;
    if (!char_is_among(rest.ptr[0], "\"'"))
        return up_to_any(rest, "&;");
    size_t len = 1;
    while (len < rest.len && (rest.ptr[len] != rest.ptr[0] || rest.ptr[len - 1] == '\\'))
        len++;
    return (struct str){rest.ptr + 1, len - 1};
}

// `rest` follows a name, and reaches to the word's last "@". Returns the password of
// USER:PASSWORD@HOST, or the token of https://TOKEN@HOST, or a NULL pointer.
static struct str password_before_host(struct str name, struct str rest)
{
    if (str_starts_with(rest, "://")) {
        rest = str_skip(rest, strlen("://"));
        if (str_starts_with(name, "http") && !has_any(rest, ":/"))
            return rest;
        rest = str_skip(rest, up_to_any(rest, ":/").len);
    }
    if (!str_starts_with(rest, ":"))
        return (struct str){0};
    rest = str_skip(rest, 1);
    struct str port = run_of(rest, char_is_digit);
    bool is_port = port.len && str_starts_with(str_skip(rest, port.len), "/");
    return is_port ? (struct str){0} : rest;
}

static void add_word_parts(struct masker *masker, struct buffer *out, struct str word)
{
    const char *at_sign = str_find_last_char(word, '@'), *done = word.ptr;
    const char *equals = str_find_char(word, '=');
    bool is_path = starts_like_path(equals ? str_between(equals + 1, str_end(word)) : word);
    for (struct str rest = word; rest.len;) {
        struct str name = run_of(rest, is_name_char), secret = {0};
        rest = str_skip(rest, MAX(name.len, (size_t)1));
        if (name.len && name_tells_of_secret(name))
            secret = value_after_name(rest, name.ptr == word.ptr);
        if (secret.ptr == str_end(word) && word.ptr[word.len - 1] == ':')
            masker->next = EXPECT_SECRET;
        if (name.len && !secret.ptr && at_sign && at_sign > rest.ptr)
            secret = password_before_host(name, str_between(rest.ptr, at_sign));
        if (!secret.len || is_small_count(secret))
            continue;
        add_unnamed(out, str_between(done, secret.ptr), is_path);
        buffer_add_text(out, SECRET_MASK);
        done = str_end(secret);
        rest = str_between(done, str_end(word));
    }
    add_unnamed(out, str_between(done, str_end(word)), is_path);
}

// ---- Secrets that the words before them give away.

static bool is_scheme(struct str word)
{
    static const char *const schemes[] = {"bearer", "basic", "token", "digest", "apikey"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (word.len == strlen(schemes[i]) && !strncasecmp(word.ptr, schemes[i], word.len))
            return true;
    return false;
}

static size_t login_start(struct str word, size_t from)
{
    struct str login = str_skip(word, from);
    const char *colon = str_find_char(login, ':') ?: str_find_char(login, '%'); // as in Samba
    bool is_url = colon && str_starts_with(str_between(colon, str_end(word)), "://");
    return colon && !is_url ? (size_t)(colon + 1 - word.ptr) : word.len;
}

static size_t option_secret_start(struct masker *masker, struct str word)
{
    struct str name = up_to_any(word, "="), letter = str_first(word, 2), rest = str_skip(word, 2);
    bool takes_password = masker->password_letter && word.ptr[1] == masker->password_letter;
    bool is_bare = is_all(word, is_name_char);
    if (takes_password && rest.len)
        return letter.len;
    if (word.ptr[1] == 'p' && looks_like_password(rest)) {
        if (is_bare && is_lower(rest.ptr[0]) && name_tells_of_secret(word)) // "-proxyPassword"
            masker->next = EXPECT_SECRET;
        return letter.len;
    }
    if (takes_password || (is_bare && name_tells_of_secret(word)))
        masker->next = EXPECT_SECRET;
    else if (option_takes_login(word))
        masker->next = EXPECT_LOGIN;
    else if (str_is(word, "-p"))
        masker->next = EXPECT_PORT_OR_PASSWORD;
    else if (option_takes_login(name) || str_is(letter, "-u"))
        return login_start(word, letter.len);
    return word.len;
}

// Returns where a secret starts that takes the rest of the word, or else the word's length.
static size_t secret_start(struct masker *masker, struct str word)
{
    enum expectation expected = masker->next;
    masker->next = EXPECT_ANYTHING;
    if (expected == EXPECT_SECRET && !str_starts_with(word, "--") && !is_small_count(word)) {
        // A header that lost its quotes goes on: "Basic dXNlcg==", "a=1; b=2".
        if (is_scheme(word) || str_ends_with(word, ";"))
            masker->next = EXPECT_SECRET;
        return 0;
    }
    if (str_starts_with(word, "-----BEGIN"))
        return 0;
    if (word.len > 1 && word.ptr[0] == '-')
        return option_secret_start(masker, word);
    if (expected == EXPECT_LOGIN)
        return login_start(word, 0);
    if ((expected == EXPECT_PORT_OR_PASSWORD && looks_like_password(word)) ||
        meets_password_rules(word))
        return 0;
    if (str_is(word, "Bearer") || str_is(word, "password") || str_is(word, "AUTH") ||
        (has_any(word, "_") && is_all(word, char_is_word) && masker->place > 1 &&
         name_tells_of_secret(word))) // as in "configure set secret_key VALUE"
        masker->next = EXPECT_SECRET;
    masker->password_letter = password_letter_of(word) ?: masker->password_letter;
    return word.len;
}

// ---- What may be published.

static bool is_number_char(char c)
{
    return char_is_digit(c) || char_is_among(c, ".,-");
}

// With perhaps a unit, as in "64k" and "10ms".
static bool is_short_number(struct str value)
{
    size_t digits = run_of(value, is_number_char).len;
    return digits && digits <= MAX_PUBLIC_NUMBER && value.len <= digits + 2;
}

static bool is_extension_char(char c)
{
    return is_lower(c) || c == '2' || c == '3' || c == '4';
}

static bool is_file_name(struct str value)
{
    const char *dot = str_find_last_char(value, '.');
    struct str extension = dot ? str_between(dot + 1, str_end(value)) : STR("");
    return is_all(value, is_path_char) &&
           (starts_like_path(value) ||
            (extension.len <= MAX_EXTENSION && is_all(extension, is_extension_char)));
}

static bool is_operator_char(char c)
{
    return char_is_among(c, ";&|<>()");
}

static bool is_difference(const struct masker *masker, struct str value)
{
    if (!masker->other.len || value.len > MAX_DIFFERENCE || !is_all(value, is_path_char))
        return false;
    // A value that the other command has anywhere may be a secret that the two share.
    return !memmem(masker->other.ptr, masker->other.len, value.ptr, value.len);
}

// How much of a word is the name of an option or a variable, with its "=".
static size_t name_length(struct str word)
{
    enum { MAX_LETTERS = 4 }; // as in "-xzvf" and "-O2"; more may be a letter and its value
    struct str name = run_of(word, is_name_char);
    if (name.len && str_starts_with(str_skip(word, name.len), "="))
        return name.len + 1;
    if (!str_starts_with(word, "-"))
        return 0;
    if (str_starts_with(word, "--") || name.len <= 1 + MAX_LETTERS)
        return name.len;
    return 2;
}

// `word` has lost the secrets that could be found.
static void add_public_part(struct masker *masker, struct buffer *out, struct str word)
{
    size_t named = name_length(word);
    struct str value = str_skip(word, named);
    bool is_public = !value.len || is_short_number(value) || is_file_name(value) ||
                     is_all(value, is_operator_char) || is_difference(masker, value);
    if (!named && masker->place == 0)
        is_public |= is_all(value, is_path_char);
    if (!named && masker->place == 1)
        is_public |= value.len <= MAX_SUBCOMMAND && is_all(value, is_lower);
    buffer_add(out, str_first(word, named));
    buffer_add(out, is_public ? value : STR(SECRET_MASK));
}

// ---- Words and text.

static void add_text(struct masker *masker, struct buffer *out, struct str text);

// A word with spaces is a command or a header of its own, unless it is all one secret.
static void add_spaced_word(const struct masker *masker, struct buffer *out, struct str word)
{
    struct str name = run_of(word, is_name_char);
    struct str value = name_tells_of_secret(name) ? value_after_name(str_skip(word, name.len), true)
                                                  : (struct str){0};
    bool is_script = masker->is_script_next;
    if (masker->nesting == MAX_NESTING) {
        buffer_add_text(out, SECRET_MASK);
    } else if (value.len && !is_script) {
        buffer_add(out, str_between(word.ptr, value.ptr));
        buffer_add_text(out, SECRET_MASK);
    } else {
        struct masker inner = {masker->masking, masker->other, masker->nesting + 1,
                               .place = is_script ? 0 : 2, .echo = masker->echo};
        add_text(&inner, out, word);
    }
}

static void add_word(struct masker *masker, struct buffer *out, struct str word)
{
    CLEANUP(buffer_deinit) struct buffer masked = {0};
    size_t start = secret_start(masker, word);
    bool is_spaced = start == word.len && has_any(word, " \t\n");
    if (is_spaced)
        add_spaced_word(masker, &masked, word);
    else
        add_word_parts(masker, &masked, str_first(word, start));
    buffer_add_text(&masked, start < word.len ? SECRET_MASK : "");
    if (masker->masking == MASK_FOR_PUBLICATION && !is_spaced)
        add_public_part(masker, out, buffer_str(&masked));
    else
        buffer_add(out, buffer_str(&masked));

    masker->is_script_next = str_is(word, "-c") || str_is(word, "-lc") || str_is(word, "-ec");
    if (str_is(word, "&&") || str_is(word, "||") || str_is(word, "|") || str_ends_with(word, ";"))
        masker->place = 0;
    else if (masker->place || !str_find_char(word, '='))
        masker->place++;
}

// Removes and returns a word as it was written, and gives it without its quotes too.
static struct str take_quoted_word(struct str *rest, struct buffer *word)
{
    char quote = 0;
    size_t len = 0;
    for (; len < rest->len && (quote || !char_is_space(rest->ptr[len])); len++) {
        char c = rest->ptr[len];
        if (c == '\\' && quote != '\'' && len + 1 < rest->len)
            buffer_add_char(word, rest->ptr[++len]);
        else if (quote ? c == quote : char_is_among(c, "'\""))
            quote = quote ? '\0' : c;
        else
            buffer_add_char(word, c);
    }
    struct str written = str_first(*rest, len);
    *rest = str_skip(*rest, len);
    return written;
}

// Hides the part of `word` that `masked` lacks, wherever `text` holds it.
static void hide_echoes(struct buffer *text, struct str word, struct str masked)
{
    enum { MIN_ECHO = 4 }; // a shorter secret is part of too many other words
    size_t same = str_common_prefix(word, masked);
    struct str secret = str_skip(word, same);
    for (masked = str_skip(masked, same);
         secret.len && masked.len && secret.ptr[secret.len - 1] == masked.ptr[masked.len - 1];
         masked.len--)
        secret.len--;
    secret.len -= str_ends_with(secret, ";"); // which may be the shell's
    if (secret.len < MIN_ECHO || !text->len)
        return;
    struct buffer hidden = {0};
    struct str rest = buffer_str(text);
    for (const char *at; (at = memmem(rest.ptr, rest.len, secret.ptr, secret.len));) {
        buffer_add(&hidden, str_between(rest.ptr, at));
        buffer_add_text(&hidden, SECRET_MASK);
        rest = str_between(at + secret.len, str_end(rest));
    }
    buffer_add(&hidden, rest);
    buffer_deinit(text);
    *text = hidden;
}

static void add_text(struct masker *masker, struct buffer *out, struct str text)
{
    CLEANUP(buffer_deinit) struct buffer word = {0};
    CLEANUP(buffer_deinit) struct buffer masked = {0};
    while (text.len) {
        struct str space = run_of(text, char_is_space);
        buffer_add(out, space);
        text = str_skip(text, space.len);
        word.len = masked.len = 0;
        struct str written = take_quoted_word(&text, &word);
        add_word(masker, &masked, buffer_str(&word));
        if (str_equal(buffer_str(&masked), buffer_str(&word))) {
            buffer_add(out, written);
            continue;
        }
        if (masker->echo)
            hide_echoes(masker->echo, buffer_str(&word), buffer_str(&masked));
        const char *quote = has_any(buffer_str(&masked), " \t\n\"") ? "'" : "";
        buffer_printf(out, "%s%s%s", quote, buffer_c_str(&masked), quote);
    }
}

void secrets_mask_words(struct buffer *out, const struct str *words, size_t count,
                        enum masking masking)
{
    struct masker masker = {masking};
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, i ? " " : "");
        add_word(&masker, out, words[i]);
    }
}

void secrets_mask_argv(struct buffer *out, char *const *words, enum masking masking)
{
    struct masker masker = {masking};
    for (char *const *word = words; *word; word++) {
        buffer_add_text(out, word == words ? "" : " ");
        add_word(&masker, out, str_of(*word));
    }
}

void secrets_mask_text(struct buffer *out, struct str text, enum masking masking)
{
    add_text(&(struct masker){masking}, out, text);
}

char *secrets_masked(const char *text)
{
    CLEANUP(buffer_deinit) struct buffer masked = {0};
    secrets_mask_text(&masked, str_of(text), MASK_SECRETS);
    return memory_printf("%s", buffer_c_str(&masked));
}

void secrets_mask_echoes(struct buffer *output, const char *command)
{
    CLEANUP(buffer_deinit) struct buffer unused = {0};
    add_text(&(struct masker){MASK_SECRETS, .echo = output}, &unused, str_of(command ?: ""));
}

void secrets_mask_compared(struct buffer *out, struct str text, struct str other)
{
    size_t start = out->len;
    add_text(&(struct masker){MASK_FOR_PUBLICATION, other}, out, text);
    CLEANUP(buffer_deinit) struct buffer masked_other = {0};
    add_text(&(struct masker){MASK_FOR_PUBLICATION, text}, &masked_other, other);
    if (!str_equal(text, other) &&
        str_equal(str_skip(buffer_str(out), start), buffer_str(&masked_other)))
        buffer_add_text(out, " # differs in what is hidden");
}
