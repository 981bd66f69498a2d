#include "context/place.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define MAX_ARGUMENT 255

uint64_t place_name_hash(const char *name, size_t length)
{
    __u64 end[NAME_HASH_BYTES / 8] = {0};
    size_t kept = length < NAME_HASH_BYTES ? length : NAME_HASH_BYTES;
    memcpy(end, name + length - kept, kept);
    return name_hash(end, length);
}

struct step place_step(enum step_kind kind, const char *name, size_t length)
{
    return (struct step){.name = short_name_hash(place_name_hash(name, length)), .kind = kind};
}

struct parser {
    const char *rest;
    step_list *steps;
    struct error *err;
};

static bool accept(struct parser *parser, const char *word)
{
    bool is_there = text_starts_with(parser->rest, word);
    parser->rest += is_there ? strlen(word) : 0;
    return is_there;
}

static bool expected(const struct parser *parser, const char *what)
{
    return *parser->rest ? fail(parser->err, "expected %s at '%s'", what, parser->rest)
                         : fail(parser->err, "expected %s at the end", what);
}

static size_t identifier_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

static bool take_name(struct parser *parser, enum step_kind kind, size_t length, const char *what)
{
    if (!length)
        return expected(parser, what);
    if (length > PLACE_MAX_NAME)
        return fail(parser->err, "a name may have at most %d bytes", PLACE_MAX_NAME);
    vec_push(parser->steps, place_step(kind, parser->rest, length));
    parser->rest += length;
    return true;
}

static bool take_index(struct parser *parser, enum step_kind kind, unsigned first, unsigned last)
{
    char *end;
    unsigned long number = strtoul(parser->rest, &end, 10);
    if (!isdigit((unsigned char)*parser->rest) || number < first || number > last)
        return fail(parser->err, "expected a number from %u to %u at '%s'", first, last,
                    parser->rest);
    vec_push(parser->steps, (struct step){.kind = kind, .number = (__u16)(number - first)});
    parser->rest = end;
    return true;
}

/* What is between brackets. */
static bool take_subscript(struct parser *parser)
{
    bool is_symbol = accept(parser, ":");
    const char *quote = accept(parser, "\"") ? "\"" : accept(parser, "'") ? "'" : NULL;
    if (quote)
        return take_name(parser, STEP_KEY, strcspn(parser->rest, quote), "a key") &&
               (accept(parser, quote) || expected(parser, "a closing quote"));
    if (is_symbol)
        return take_name(parser, STEP_KEY, strcspn(parser->rest, "]"), "a key");
    return isdigit((unsigned char)*parser->rest) ? take_index(parser, STEP_ITEM, 0, UINT16_MAX)
                                                 : expected(parser, ":key, \"key\" or an index");
}

static bool take_step(struct parser *parser)
{
    if (accept(parser, "["))
        return take_subscript(parser) && (accept(parser, "]") || expected(parser, "]"));
    if (text_starts_with(parser->rest, ".@")) {
        size_t length = identifier_length(++parser->rest + 1);
        return take_name(parser, STEP_IVAR, length ? length + 1 : 0, "an instance variable");
    }
    if (identifier_length(parser->rest + 1) != strlen("class") || !accept(parser, ".class"))
        return expected(parser, ".@ivar, [:key], [0] or .class, as rbpf calls no method,");
    vec_push(parser->steps, (struct step){.kind = STEP_CLASS});
    return true;
}

static bool take_frame_root(struct parser *parser)
{
    size_t length = identifier_length(parser->rest);
    if (accept(parser, "$"))
        return take_index(parser, STEP_ARGUMENT, 1, MAX_ARGUMENT);
    bool is_ivar = *parser->rest == '@';
    if (!is_ivar && (length != strlen("self") || !accept(parser, "self")))
        return take_name(parser, STEP_LOCAL, length, "self, a variable or $1");
    vec_push(parser->steps, (struct step){.kind = STEP_SELF});
    length = is_ivar ? identifier_length(parser->rest + 1) : 0;
    return !is_ivar ||
           take_name(parser, STEP_IVAR, length ? length + 1 : 0, "an instance variable");
}

/* A key may have dots of its own, as in `rack.request`. */
static bool take_fiber_root(struct parser *parser)
{
    const char *key = parser->rest;
    size_t length = 0;
    while (key[length] && key[length] != '[' && !text_starts_with(key + length, ".@") &&
           !(text_starts_with(key + length, ".class") &&
             identifier_length(key + length + 1) == strlen("class")))
        length++;
    return take_name(parser, STEP_FIBER_LOCAL, *key == ':' ? 0 : length, "a key without a colon");
}

bool place_parse(const char *text, bool in_frame, step_list *steps, struct error *err)
{
    struct parser parser = {text, steps, err};
    size_t first = steps->count;
    if (!(in_frame ? take_frame_root(&parser) : take_fiber_root(&parser)))
        return false;
    while (*parser.rest)
        if (!take_step(&parser))
            return false;
    return steps->count - first <= PLACE_MAX_STEPS ||
           fail(err, "a place may have at most %d steps", PLACE_MAX_STEPS);
}
