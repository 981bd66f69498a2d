#include "gate/spelling.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define OPERATOR_CHARACTERS "+-*/%&|^<>=~!@[]"

static bool is_space(uint32_t c)
{
    return c == 0xa0 || (c >= 0x2000 && c <= 0x200a) || c == 0x202f || c == 0x205f || c == 0x3000;
}

/* A soft hyphen, a zero-width space, the marks of direction, a word joiner, a byte order mark. */
static bool is_invisible(uint32_t c)
{
    return c == 0xad || c == 0x200b || c == 0x200e || c == 0x200f || c == 0x2060 || c == 0xfeff;
}

char *spelling_plain(const char *text)
{
    char *copy = xstrdup(text), *end = copy;
    while (*text) {
        uint32_t c;
        size_t length = utf8_decode(text, &c);
        if (length && is_space(c))
            *end++ = ' ';
        else if (!length || !is_invisible(c))
            end = mempcpy(end, text, length ?: 1);
        text += length ?: 1;
    }
    *end = '\0';
    return copy;
}

/* The length of the quote at one end of `text`, or 0. */
static size_t quote_length(const char *text, bool (*has)(const char *, const char *))
{
    static const char *const quotes[] = {"\"",     "'",      "`",      "\u2018", "\u2019", "\u201a",
                                         "\u201c", "\u201d", "\u201e", "\u00ab", "\u00bb"};
    for (size_t i = 0; i < ARRAY_SIZE(quotes); i++)
        if (has(text, quotes[i]))
            return strlen(quotes[i]);
    return 0;
}

/* The two need not be a pair: up to 3.3, Ruby's own backtraces have `name'. */
char *spelling_unquote(char *text)
{
    for (;;) {
        size_t opening = quote_length(text, text_starts_with);
        size_t closing = opening ? quote_length(text + opening, text_ends_with) : 0;
        if (!closing)
            return text;
        text += opening;
        text[strlen(text) - closing] = '\0';
    }
}

/* Beyond ASCII, all is a letter to Ruby. The blocks of punctuation are in no real name, though. */
static bool begins_with_letter(const char *text)
{
    uint32_t c;
    if (!utf8_decode(text, &c))
        return false;
    if (c < 0x80)
        return isalnum((int)c) || c == '_';
    return c >= 0xc0 && !(c >= 0x2000 && c <= 0x206f) && !(c >= 0x3000 && c <= 0x303f);
}

static const char *skip_punctuation(const char *text)
{
    while (*text && !begins_with_letter(text))
        text++;
    return text;
}

/* Whether `rest` adds only punctuation, arguments or a remark to `name`, and makes no other name.
 */
static bool is_decoration(const char *name, const char *rest)
{
    if (!*rest || strchr(" \t(", *rest))
        return true;
    bool is_operator = strchr(OPERATOR_CHARACTERS, name[strlen(name) - 1]);
    return !strchr(is_operator ? OPERATOR_CHARACTERS : "?!=#.", *rest) ? !*skip_punctuation(rest)
                                                                       : text_equal(rest, ".");
}

/* A leading < is no decoration, since <main> and main are two names. */
static bool is_decorated(const char *typed, const char *name)
{
    size_t length = strlen(name);
    for (const char *start = typed; length && *start; start++) {
        if (strncasecmp(start, name, length) == 0 && is_decoration(name, start + length))
            return true;
        if (*start == '<' || begins_with_letter(start))
            break;
    }
    return false;
}

/* A copy in lower case, without ASCII's punctuation. */
static char *letters_of(const char *text)
{
    char *copy = xstrdup(text), *end = copy;
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        if (*next >= 0x80 || isalnum(*next))
            *end++ = (char)tolower(*next);
    *end = '\0';
    return copy;
}

/* Post.find is similar to Post#find, and so is one that leaves out a namespace. */
enum resemblance spelling_of_method(const char *typed, const char *name)
{
    if (is_decorated(typed, name))
        return RESEMBLANCE_MISTYPED;
    AUTO_FREE char *typed_letters = letters_of(typed);
    AUTO_FREE char *letters = letters_of(name);
    return *typed_letters && text_ends_with(letters, typed_letters) ? RESEMBLANCE_SIMILAR
                                                                    : RESEMBLANCE_NONE;
}

/* Case, hyphens and underscores are easily got wrong, and seldom all that tells two gems apart. */
enum resemblance spelling_of_gem(const char *typed, const char *name)
{
    AUTO_FREE char *typed_letters = letters_of(typed);
    AUTO_FREE char *letters = letters_of(name);
    if (is_decorated(typed, name) || text_equal(typed_letters, letters))
        return RESEMBLANCE_MISTYPED;
    if (!text_starts_with(typed, name) || typed[strlen(name)] != '-')
        return RESEMBLANCE_NONE;
    /* A version has a dot, and http-2 is a gem. */
    return strchr(typed, '.') ? RESEMBLANCE_MISTYPED : RESEMBLANCE_NONE;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static bool equal_but_for_case_and_blanks(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " \t");
        b += strspn(b, " \t");
        if (!*a || !same_letter(*a, *b))
            return !*a && !*b;
    }
}

/* Punctuation after a route can make another one, as in GET /files and GET /files/(*). */
enum resemblance spelling_of_work(const char *typed, const char *name)
{
    if (equal_but_for_case_and_blanks(typed, name))
        return RESEMBLANCE_MISTYPED;
    enum resemblance resemblance = spelling_of_method(typed, name);
    return resemblance == RESEMBLANCE_MISTYPED && strstr(name, " /") ? RESEMBLANCE_SIMILAR
                                                                     : resemblance;
}

/* With so few edits, trying each is quicker than a table, and takes no memory for a long name. */
static bool is_within(const char *a, const char *b, unsigned edits) /* NOLINT(misc-no-recursion) */
{
    for (; *a && same_letter(*a, *b); a++)
        b++;
    if (!*a || !*b)
        return strnlen(*a ? a : b, edits + 1) <= edits;
    if (!edits--)
        return false;
    return is_within(a + 1, b + 1, edits) || is_within(a + 1, b, edits) ||
           is_within(a, b + 1, edits) ||
           (same_letter(a[0], b[1]) && same_letter(a[1], b[0]) && is_within(a + 2, b + 2, edits));
}

unsigned spelling_distance(const char *typed, const char *name)
{
    size_t most = strlen(typed) / 4;
    for (unsigned edits = 0; edits < SPELLING_FAR && edits <= most; edits++)
        if (is_within(typed, name, edits))
            return edits;
    return SPELLING_FAR;
}
