#include "import/document.h"

#include <malloc.h>
#include <math.h>

#include "base/text.h"
#include "hash.h"
#include "import/foreign.h"
#include "profile/limits.h"

#define UTF8_MAX_SIZE 4
#define ESCAPE_SIZE 5 /* \\xNN */

/* Jansson's allocator is one for the whole program, which reads one document at a time. */
static size_t memory_used;
static bool memory_ran_out;

static void *allocate(size_t size)
{
    if (memory_used + size > DOCUMENT_MAX_MEMORY) {
        memory_ran_out = true;
        return NULL;
    }
    void *memory = xmalloc(size);
    memory_used += malloc_usable_size(memory) + sizeof(size_t);
    return memory;
}

static void release(void *memory)
{
    memory_used -= memory ? malloc_usable_size(memory) + sizeof(size_t) : 0;
    free(memory);
}

void document_init(struct document *document, struct profile *profile, struct error *err)
{
    *document = (struct document){.profile = profile, .err = err};
    memory_ran_out = false;
    json_set_alloc_funcs(allocate, release);
}

void document_deinit(struct document *document)
{
    json_decref(document->root);
    json_set_alloc_funcs(malloc, free);
    map_deinit(&document->processes);
}

static size_t skip_spaces(const uint8_t *bytes, size_t size, size_t at)
{
    while (at < size && bytes[at] && strchr(" \t\r\n", bytes[at]))
        at++;
    return at;
}

/* A collapsed stack may begin with a brace too, as in {closure}. */
bool looks_like_json(const uint8_t *bytes, size_t size)
{
    size_t at = skip_spaces(bytes, size, foreign_mark_size(bytes, size));
    if (at == size || bytes[at] != '{')
        return false;
    at = skip_spaces(bytes, size, at + 1);
    return at < size &&
           (bytes[at] == '"' || (bytes[at] == '}' && skip_spaces(bytes, size, at + 1) == size));
}

/* Jansson takes only UTF-8, and a method's name may be any bytes. */
static size_t give_valid_text(void *buffer, size_t room, void *source)
{
    struct input *input = source;
    size_t size = input_fill(input, room + UTF8_MAX_SIZE), taken = 0, given = 0;
    const uint8_t *from = input_data(input);
    char *to = buffer;
    while (taken < size && given + ESCAPE_SIZE < room) {
        if (from[taken] < 0x80) {
            to[given++] = (char)from[taken++];
            continue;
        }
        char character[UTF8_MAX_SIZE + 1] = {0};
        uint32_t codepoint;
        memcpy(character, from + taken,
               size - taken < UTF8_MAX_SIZE ? size - taken : UTF8_MAX_SIZE);
        size_t length = utf8_decode(character, &codepoint);
        if (length)
            memcpy(to + given, character, length);
        else
            snprintf(to + given, ESCAPE_SIZE + 1, "\\\\x%02X", from[taken]);
        given += length ?: ESCAPE_SIZE;
        taken += length ?: 1;
    }
    input_skip(input, taken);
    return given;
}

bool document_parse_json(struct document *document, struct input *input)
{
    json_error_t problem;
    size_t size = input_fill(input, strlen(BYTE_ORDER_MARK));
    input_skip(input, foreign_mark_size(input_data(input), size));
    document->root = json_load_callback(give_valid_text, input, JSON_ALLOW_NUL, &problem);
    if (memory_ran_out)
        return document_fail_for_memory(document);
    if (document->root)
        return true;
    document->failed = true;
    if (json_error_code(&problem) == json_error_premature_end_of_input)
        return fail(document->err, "its JSON is cut off");
    return fail(document->err, "its JSON is malformed at line %d, column %d: %s", problem.line,
                problem.column, problem.text);
}

bool document_fail_for_memory(struct document *document)
{
    document->failed = true;
    return fail(document->err,
                "it needs more than the limit of %llu GiB of memory. Profile for a shorter time, "
                "or at a lower rate",
                DOCUMENT_MAX_MEMORY >> 30);
}

bool document_fail(struct document *document, const char *what)
{
    if (!document->failed)
        fail(document->err, "\"%s\" is missing, or holds a value that cannot be right", what);
    document->failed = true;
    return false;
}

bool document_is_sound(struct document *document)
{
    document->failed = document->failed || !foreign_check_size(document->profile, document->err);
    return !document->failed;
}

static json_t *member_of_type(struct document *document, const json_t *object, const char *key,
                              json_type type)
{
    json_t *value = json_object_get(object, key);
    if (value && json_typeof(value) == type)
        return value;
    document_fail(document, key);
    return NULL;
}

json_t *document_array(struct document *document, const json_t *object, const char *key)
{
    return member_of_type(document, object, key, JSON_ARRAY);
}

json_t *document_object(struct document *document, const json_t *object, const char *key)
{
    return member_of_type(document, object, key, JSON_OBJECT);
}

uint64_t document_scaled(struct document *document, const json_t *value, uint64_t scale,
                         const char *what)
{
    double scaled = json_number_value(value) * (double)scale;
    if (!json_is_number(value) || !(scaled >= 0 && scaled < (double)PROFILE_MAX_AMOUNT))
        return document_fail(document, what);
    return json_is_integer(value) ? (uint64_t)json_integer_value(value) * scale
                                  : (uint64_t)llround(scaled);
}

uint64_t document_count(struct document *document, const json_t *value, const char *what)
{
    uint64_t count = document_scaled(document, value, 1, what);
    if (count >= FOREIGN_COUNT_LIMIT ||
        (json_is_real(value) && json_real_value(value) != (double)count))
        return document_fail(document, what);
    return count;
}

json_t *document_item(struct document *document, const json_t *array, const json_t *index,
                      const char *what)
{
    json_t *item = json_array_get(array, document_count(document, index, what));
    if (!item)
        document_fail(document, what);
    return item;
}

uint32_t document_id(struct document *document, const id_list *ids, const json_t *index,
                     const char *what)
{
    uint64_t at = document_count(document, index, what);
    return at < ids->count ? ids->items[at] : document_fail(document, what);
}

static uint32_t string_of(struct document *document, const json_t *value)
{
    size_t size = json_string_length(value);
    return size ? profile_bytes(document->profile, json_string_value(value), size) : 0;
}

const char *document_text(struct document *document, const json_t *value)
{
    uint32_t string = string_of(document, value);
    return profile_text(document->profile, string);
}

uint32_t document_scalar(struct document *document, const json_t *value)
{
    char text[32];
    if (json_is_integer(value))
        snprintf(text, sizeof(text), "%lld", json_integer_value(value));
    else if (json_is_real(value))
        snprintf(text, sizeof(text), "%.15g", json_real_value(value));
    else if (json_is_boolean(value))
        snprintf(text, sizeof(text), "%s", json_is_true(value) ? "true" : "false");
    else
        return string_of(document, value);
    return profile_string(document->profile, text);
}

uint64_t document_number(const json_t *value)
{
    if (json_is_string(value))
        return strtoull(json_string_value(value), NULL, 10);
    double number = json_number_value(value);
    if (!(number > 0 && number < (double)PROFILE_MAX_AMOUNT))
        return 0;
    return json_is_integer(value) ? (uint64_t)json_integer_value(value) : (uint64_t)number;
}

int32_t document_line(const json_t *value)
{
    double line = json_number_value(value);
    return fabs(line) <= UINT32_MAX ? foreign_line((int64_t)line) : 0;
}

uint32_t document_process(struct document *document, uint64_t pid, const char *title)
{
    if (pid > UINT32_MAX)
        pid = 0;
    if (!pid && !title)
        return 0;
    uint64_t key = hash_pair(pid, profile_string(document->profile, title));
    if (!map_get_number(&document->processes, key))
        map_put_number(
            &document->processes, key,
            profile_add_process(document->profile,
                                &(struct process){.pid = (uint32_t)pid, .title = title}));
    return (uint32_t)map_get_number(&document->processes, key);
}
