#include "src/report/input/skim.h"

#include <string.h>

#include "src/base/error.h"

#define DEEPEST 64
/* Roughly what jansson allocates, and what drawing a page then adds. */
#define SCALAR_BYTES 64
#define CONTAINER_BYTES 512
#define TEXT_FACTOR 4

#define MOST_NOTED 4

/* Where the chosen members of one object stand in the text. */
struct members {
    const struct skim_key *keys;
    int depth;
    size_t count;
    struct {
        const char *start;
        size_t length;
    } spans[MOST_NOTED];
};

struct parser {
    const char *at; /* the NUL at the end fits no rule, so it stops every loop over bytes */
    const char *end;
    size_t room;
    bool too_much;
    int depth;
    struct members *noting; /* or NULL */
};

static const struct skim_key everything = {0};

static bool take_room(struct parser *parser, size_t bytes)
{
    parser->too_much = bytes > parser->room;
    parser->room -= MIN(bytes, parser->room);
    return !parser->too_much;
}

static inline char next_token(struct parser *parser)
{
    const char *at = parser->at;
    while (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')
        at++;
    parser->at = at;
    return *at;
}

/* The length of the escape or the character beyond ASCII at AT, or 0 if it is neither. */
static int special_length(const char *at)
{
    if (*at != '\\')
        return (guchar)*at >= 0x80 && g_utf8_get_char_validated(at, -1) <= 0x10ffff
                   ? (int)(g_utf8_next_char(at) - at)
                   : 0;
    if (at[1] != 'u')
        return at[1] && strchr("\"\\/bfnrt", at[1]) ? 2 : 0;
    for (int i = 2; i < 6; i++)
        if (!g_ascii_isxdigit(at[i]))
            return 0;
    return 6;
}

/* Whether none of eight bytes is a quote, a backslash, a control character or beyond ASCII. Each of those
 * leaves the top bit of its byte set in one of the terms. Half of a report is its timeline's long strings. */
static inline bool are_plain(const char *at)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return !((word | (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) &
             ones * 0x80);
}

static inline bool pass_string(struct parser *parser)
{
    for (const char *at = parser->at + 1;;) {
        while (parser->end - at >= 8 && are_plain(at))
            at += 8;
        while ((signed char)*at >= ' ' && *at != '"' && *at != '\\')
            at++;
        if (*at == '"') {
            parser->at = at + 1;
            return true;
        }
        int length = special_length(at);
        if (length == 0)
            return false;
        at += length;
    }
}

static inline bool pass_digits(struct parser *parser)
{
    const char *start = parser->at;
    const char *at = start;
    while (*at >= '0' && *at <= '9')
        at++;
    parser->at = at;
    return at > start;
}

static inline bool pass_char(struct parser *parser, char wanted)
{
    bool found = *parser->at == wanted;
    parser->at += found;
    return found;
}

static bool pass_number(struct parser *parser)
{
    pass_char(parser, '-');
    if ((!pass_char(parser, '0') && !pass_digits(parser)) || (pass_char(parser, '.') && !pass_digits(parser)))
        return false;
    if (!pass_char(parser, 'e') && !pass_char(parser, 'E'))
        return true;
    if (!pass_char(parser, '+'))
        pass_char(parser, '-');
    return pass_digits(parser);
}

static inline bool pass_word(struct parser *parser, const char *word)
{
    while (*word && pass_char(parser, *word))
        word++;
    return !*word;
}

static inline bool pass_scalar(struct parser *parser)
{
    switch (*parser->at) {
    case '"':
        return pass_string(parser);
    case 'n':
        return pass_word(parser, "null");
    case 't':
        return pass_word(parser, "true");
    case 'f':
        return pass_word(parser, "false");
    default:
        return pass_number(parser);
    }
}

/* The scalar that was just passed, from START. NULL for one that jansson refuses, such as 1e999. */
static json_t *decode(struct parser *parser, const char *start)
{
    size_t length = (size_t)(parser->at - start);
    if (!take_room(parser, SCALAR_BYTES + TEXT_FACTOR * length))
        return NULL;
    if (*start == '"' && !memchr(start, '\\', length))
        return json_stringn_nocheck(start + 1, length - 2);
    if (*start == 'n')
        return json_null();
    if (*start == 't' || *start == 'f')
        return json_boolean(*start == 't');
    return json_loadb(start, length, JSON_DECODE_ANY, NULL);
}

static const struct skim_key *find_key(const struct skim_key *keys, const char *name, size_t length)
{
    for (const struct skim_key *key = keys; key->name; key++)
        if (*key->name == *name && strncmp(key->name, name, length) == 0 && !key->name[length])
            return key;
    return NULL;
}

static void note_member(struct parser *parser, const char *start, size_t name_length)
{
    struct members *members = parser->noting;
    if (!members || parser->depth != members->depth || !find_key(members->keys, start + 1, name_length))
        return;
    if (members->count < MOST_NOTED) {
        members->spans[members->count].start = start;
        members->spans[members->count].length = (size_t)(parser->at - start);
    }
    members->count++;
}

static bool are_same(const struct members *left, const struct members *right)
{
    bool same = left->keys == right->keys && left->count == right->count && left->count <= MOST_NOTED;
    for (size_t i = 0; same && i < left->count; i++)
        same = left->spans[i].length == right->spans[i].length &&
               memcmp(left->spans[i].start, right->spans[i].start, left->spans[i].length) == 0;
    return same;
}

static bool read_value(struct parser *parser, const struct skim_key *choice, json_t **value);

static bool read_member(struct parser *parser, const struct skim_key *choice, json_t *object)
{
    const char *start = parser->at;
    if (*start != '"' || !pass_string(parser))
        return false;
    size_t length = (size_t)(parser->at - start) - 2;
    const struct skim_key *key = !choice        ? NULL
                                 : choice->keys ? find_key(choice->keys, start + 1, length)
                                                : &everything;
    g_autoptr(json_t) name = key == &everything ? decode(parser, start) : NULL;
    json_t *value = NULL;
    if ((key == &everything && !name) || next_token(parser) != ':')
        return false;
    parser->at++;
    if (!read_value(parser, key, &value))
        return false;
    note_member(parser, start, length);
    if (key)
        json_object_set_new_nocheck(object, name ? json_string_value(name) : key->name, value);
    return true;
}

/* Passes the next item if its chosen members are those of PREVIOUS, and makes them the previous ones. */
static bool pass_repeat(struct parser *parser, const struct skim_key *keys, struct members *previous)
{
    struct members members = {.keys = *parser->at == '{' ? keys : NULL, .depth = parser->depth + 1};
    struct parser trial = *parser;
    json_t *nothing = NULL;
    trial.noting = &members;
    bool repeats = members.keys && read_value(&trial, NULL, &nothing) && are_same(&members, previous);
    *previous = members;
    if (repeats)
        parser->at = trial.at;
    return repeats;
}

static bool read_item(struct parser *parser, const struct skim_key *choice, json_t *array,
                      struct members *previous)
{
    json_t *value = NULL;
    bool wanted = choice && !(choice->first_only && json_array_size(array) > 0);
    if (wanted && choice->often_repeats && pass_repeat(parser, choice->keys, previous))
        return take_room(parser, SCALAR_BYTES) &&
               json_array_append(array, json_array_get(array, json_array_size(array) - 1)) == 0;
    if (!read_value(parser, wanted ? choice : NULL, &value))
        return false;
    if (wanted)
        json_array_append_new(array, value);
    return true;
}

static bool read_container(struct parser *parser, const struct skim_key *choice, json_t **value)
{
    char closer = *parser->at++ == '{' ? '}' : ']';
    if (++parser->depth > DEEPEST || (choice && !take_room(parser, CONTAINER_BYTES)))
        return false;
    g_autoptr(json_t) container = !choice ? NULL : closer == '}' ? json_object() : json_array();
    struct members previous = {0};
    for (bool more = next_token(parser) != closer; more;) {
        next_token(parser);
        if (!(closer == '}' ? read_member(parser, choice, container)
                            : read_item(parser, choice, container, &previous)))
            return false;
        next_token(parser);
        more = pass_char(parser, ',');
    }
    if (!pass_char(parser, closer))
        return false;
    parser->depth--;
    *value = g_steal_pointer(&container);
    return true;
}

/* Without a CHOICE the value is only checked, and *VALUE is NULL. */
static bool read_value(struct parser *parser, const struct skim_key *choice, json_t **value)
{
    char first = next_token(parser);
    const char *start = parser->at;
    if (first == '{' || first == '[')
        return read_container(parser, choice, value);
    return pass_scalar(parser) && (!choice || (*value = decode(parser, start)));
}

json_t *skim_json(const char *text, size_t size, const struct skim_key *keys, size_t most_bytes,
                  GError **error)
{
    struct parser parser = {text, text + size, most_bytes, false, 0, NULL};
    g_autoptr(json_t) value = NULL;
    if (read_value(&parser, &(struct skim_key){.keys = keys}, &value) && !next_token(&parser) &&
        parser.at == parser.end)
        return g_steal_pointer(&value);
    size_t line = 1;
    for (const char *at = text; at < parser.at; at++)
        line += *at == '\n';
    if (parser.too_much)
        error_set(error, "it holds too many values");
    else if (parser.depth > DEEPEST)
        error_set(error, "its JSON is nested more than %d deep", DEEPEST);
    else
        error_set(error, "bad JSON in line %zu", line);
    return NULL;
}
