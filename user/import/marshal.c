/* The format is described in Ruby's doc/marshal.rdoc. */
#include "import/marshal.h"

#include <math.h>

#include "base/reader.h"

#define MARSHAL_MAGIC "\x04\x08"
#define FLOAT_MAX_SIZE 64

/* What a link can lead to. */
struct entry {
    json_t *value;     /* NULL while it is still being read */
    uint64_t expanded; /* its bytes, with links spelt out */
    unsigned height;   /* how many levels it has */
};

typedef VEC(struct entry) entry_list;

struct parser {
    struct document *document;
    struct reader bytes;
    entry_list objects;
    entry_list symbols;
    uint64_t linked;  /* the bytes that the links so far stand for */
    unsigned depth;   /* of the value in hand */
    unsigned deepest; /* within the object in hand */
};

static void entry_list_deinit(entry_list *entries)
{
    vec_for_each (entry, entries)
        json_decref(entry->value);
    vec_deinit(entries);
}

static void parser_deinit(struct parser *parser)
{
    entry_list_deinit(&parser->objects);
    entry_list_deinit(&parser->symbols);
}

static bool has_failed(const struct parser *parser)
{
    return parser->document->failed || parser->bytes.failed;
}

static json_t *malformed(struct parser *parser)
{
    parser->bytes.failed = true;
    return NULL;
}

static json_t *past_limit(struct parser *parser, const char *what, unsigned limit, const char *unit)
{
    if (!has_failed(parser))
        fail(parser->document->err, "its Marshal data %s more than the limit of %u %s", what, limit,
             unit);
    parser->document->failed = true;
    return NULL;
}

/* Takes what Jansson has returned. */
static json_t *made(struct parser *parser, json_t *value)
{
    if (!value && !has_failed(parser))
        document_fail_for_memory(parser->document);
    return value;
}

/* The first byte is a small number, or else how many bytes follow, with the number's sign. */
static int64_t read_long(struct parser *parser)
{
    int first = (int)reader_uint(&parser->bytes, 1);
    first -= first > INT8_MAX ? UINT8_MAX + 1 : 0;
    if (abs(first) > 4)
        return first > 0 ? first - 5 : first + 5;
    int64_t number = first ? (int64_t)reader_uint(&parser->bytes, (size_t)abs(first)) : 0;
    return first < 0 ? number - (1LL << 8 * -first) : number;
}

/* Every byte or item that it counts takes a byte at least. */
static size_t read_length(struct parser *parser)
{
    int64_t length = read_long(parser);
    if (length >= 0 && (uint64_t)length <= reader_left(&parser->bytes))
        return (size_t)length;
    malformed(parser);
    return 0;
}

static struct reader read_bytes(struct parser *parser)
{
    return reader_part(&parser->bytes, read_length(parser));
}

static json_t *read_string(struct parser *parser)
{
    struct reader text = read_bytes(parser);
    return made(parser, json_stringn_nocheck(text.size ? (const char *)text.data : "", text.size));
}

static json_t *read_float(struct parser *parser)
{
    struct reader text = read_bytes(parser);
    char digits[FLOAT_MAX_SIZE] = {0};
    if (text.data && text.size < sizeof(digits))
        memcpy(digits, text.data, text.size);
    double number = strtod(digits, NULL);
    return *digits && isfinite(number) ? made(parser, json_real(number)) : json_null();
}

static json_t *read_bignum(struct parser *parser)
{
    bool is_negative = reader_uint(&parser->bytes, 1) == '-';
    struct reader digits = reader_part(&parser->bytes, 2 * read_length(parser));
    if (!digits.size || digits.size > sizeof(uint64_t))
        return json_null();
    uint64_t bits = reader_uint(&digits, digits.size);
    if (is_negative && bits > INT64_MAX)
        return json_null();
    return made(parser, json_integer((json_int_t)(is_negative ? -bits : bits)));
}

static json_t *read_value(struct parser *parser);

static void skip_values(struct parser *parser, size_t count)
{
    for (; count && !has_failed(parser); count--)
        json_decref(read_value(parser));
}

static void skip_pairs(struct parser *parser)
{
    skip_values(parser, 2 * read_length(parser));
}

static json_t *read_array(struct parser *parser)
{
    json_t *array = made(parser, json_array());
    for (size_t count = read_length(parser); count && !has_failed(parser); count--)
        if (json_array_append_new(array, read_value(parser)) != 0)
            made(parser, NULL);
    return array;
}

static void read_member(struct parser *parser, json_t *object)
{
    json_auto_t *key = read_value(parser);
    json_auto_t *value = read_value(parser);
    char digits[24];
    const char *text = json_string_value(key);
    if (json_is_integer(key)) {
        snprintf(digits, sizeof(digits), "%lld", json_integer_value(key));
        text = digits;
    }
    if (text && json_object_set_nocheck(object, text, value) != 0)
        made(parser, NULL);
}

static json_t *read_hash(struct parser *parser, bool has_default)
{
    json_t *object = made(parser, json_object());
    for (size_t count = read_length(parser); count && !has_failed(parser); count--)
        read_member(parser, object);
    skip_values(parser, has_default);
    return object;
}

static json_t *read_content(struct parser *parser, int type)
{
    switch (type) {
    case '"':
    case ':':
        return read_string(parser);
    case 'f':
        return read_float(parser);
    case 'l':
        return read_bignum(parser);
    case '[':
        return read_array(parser);
    case '{':
    case '}':
        return read_hash(parser, type == '}');
    case '/': /* a Regexp and its options */
        read_bytes(parser);
        reader_uint(&parser->bytes, 1);
        return json_null();
    case 'c': /* the name of a class or a module */
    case 'm':
    case 'M':
        read_bytes(parser);
        return json_null();
    case 'o': /* an object or a Struct: its class and its fields */
    case 'S':
        skip_values(parser, 1);
        skip_pairs(parser);
        return json_null();
    case 'U': /* a class, and what marshal_dump or _dump_data gave */
    case 'd':
        skip_values(parser, 2);
        return json_null();
    default:
        return malformed(parser);
    }
}

static uint64_t expanded_position(const struct parser *parser)
{
    return parser->bytes.position + parser->linked;
}

/* Objects and symbols are each numbered in the order in which they begin. */
static json_t *read_numbered(struct parser *parser, entry_list *entries, int type)
{
    size_t index = entries->count;
    uint64_t start = expanded_position(parser);
    unsigned deepest = parser->deepest;
    vec_push(entries, (struct entry){0});
    parser->deepest = parser->depth;
    json_t *value = read_content(parser, type);
    entries->items[index] = (struct entry){json_incref(value), expanded_position(parser) - start,
                                           parser->deepest - parser->depth};
    parser->deepest = deepest > parser->deepest ? deepest : parser->deepest;
    return value;
}

static bool reach_depth(struct parser *parser, unsigned depth)
{
    parser->deepest = depth > parser->deepest ? depth : parser->deepest;
    return depth <= MARSHAL_MAX_DEPTH || past_limit(parser, "nests", MARSHAL_MAX_DEPTH, "levels");
}

/* A link to what holds it would make a cycle, and gives null. */
static json_t *read_link(struct parser *parser, const entry_list *entries)
{
    uint64_t index = (uint64_t)read_long(parser);
    if (index >= entries->count)
        return malformed(parser);
    const struct entry *entry = &entries->items[index];
    parser->linked += entry->expanded;
    if (parser->linked > MARSHAL_FREE_EXPANSION + (uint64_t)MARSHAL_MAX_RATIO * parser->bytes.size)
        return past_limit(parser, "expands through its links", MARSHAL_MAX_RATIO, "times");
    if (!reach_depth(parser, parser->depth + entry->height))
        return NULL;
    return entry->value ? json_incref(entry->value) : json_null();
}

/* What _dump gave, as for a Time. It alone is numbered after its instance variables. */
static json_t *read_dumped(struct parser *parser, bool has_variables)
{
    skip_values(parser, 1);
    read_bytes(parser);
    if (has_variables)
        skip_pairs(parser);
    vec_push(&parser->objects, (struct entry){0});
    return json_null();
}

/* A String's encoding is such a variable. Text is kept as the bytes that came. */
static json_t *read_with_variables(struct parser *parser)
{
    struct reader ahead = parser->bytes;
    if (reader_uint(&ahead, 1) == 'u') {
        parser->bytes = ahead;
        return read_dumped(parser, true);
    }
    json_t *value = read_value(parser);
    skip_pairs(parser);
    return value;
}

static json_t *read_typed(struct parser *parser, int type)
{
    switch (type) {
    case '0':
        return json_null();
    case 'T':
    case 'F':
        return json_boolean(type == 'T');
    case 'i':
        return made(parser, json_integer(read_long(parser)));
    case ':':
        return read_numbered(parser, &parser->symbols, type);
    case ';':
        return read_link(parser, &parser->symbols);
    case '@':
        return read_link(parser, &parser->objects);
    case 'I':
        return read_with_variables(parser);
    case 'u':
        return read_dumped(parser, false);
    case 'e': /* a module that extends the value, or its subclass of a core class */
    case 'C':
        skip_values(parser, 1);
        return read_value(parser);
    default:
        return read_numbered(parser, &parser->objects, type);
    }
}

/* The caller owns the result, which after a failure is NULL or incomplete. */
static json_t *read_value(struct parser *parser)
{
    if (has_failed(parser) || !reach_depth(parser, parser->depth + 1))
        return NULL;
    parser->depth++;
    json_t *value = read_typed(parser, (int)reader_uint(&parser->bytes, 1));
    parser->depth--;
    return value;
}

bool looks_like_marshal(const uint8_t *bytes, size_t size)
{
    return size >= 2 && memcmp(bytes, MARSHAL_MAGIC, 2) == 0;
}

bool marshal_parse(struct document *document, struct input *input)
{
    size_t size = input_fill(input, MARSHAL_MAX_SIZE + 1);
    if (size > MARSHAL_MAX_SIZE)
        return fail(document->err, "it is larger than the limit of %u GiB for Marshal data",
                    MARSHAL_MAX_SIZE >> 30);
    CLEANUP(parser_deinit)
    struct parser parser = {.document = document, .bytes = reader_of(input_data(input), size)};
    reader_part(&parser.bytes, strlen(MARSHAL_MAGIC));
    document->root = read_value(&parser);
    if (document->failed)
        return false;
    if (parser.bytes.failed)
        return fail(document->err, "its Marshal data is malformed or cut off near byte %zu",
                    parser.bytes.position);
    /* `stackprof --dump` ends with a line feed. */
    size_t left = reader_left(&parser.bytes);
    return left <= strlen("\r\n") ||
           fail(document->err,
                "%zu bytes follow its Marshal data. Give each profile a file of its own", left);
}
