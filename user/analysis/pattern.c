#include "analysis/pattern.h"

#include <regex.h>
#include <string.h>

enum reading {
    WHOLE_NAME,
    PART_OF_NAME,
    NAME_EXPRESSION,
    PART_OF_PATH,
    PATH_EXPRESSION,
    PART_OF_SHOWN_NAME,
    READING_COUNT,
};

static bool matches(const struct site *site, enum reading reading, const char *pattern,
                    const regex_t *expression)
{
    if (reading == PART_OF_SHOWN_NAME)
        return strstr(site->name, pattern) != NULL;
    const char *path = site->kind == FRAME_RUBY ? site->file : site->library;
    const char *text = reading < PART_OF_PATH ? site->exact_name : path;
    if (!text)
        return false;
    if (reading == WHOLE_NAME)
        return strcmp(text, pattern) == 0 || strcmp(site->name, pattern) == 0;
    if (reading == PART_OF_NAME || reading == PART_OF_PATH)
        return strstr(text, pattern) != NULL;
    return expression && regexec(expression, text, 0, NULL, 0) == 0;
}

bool pattern_match(const struct sites *sites, const char *pattern, bool prefer_whole, bool *matched,
                   struct error *err)
{
    regex_t expression;
    int status = regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB);
    bool found = false;
    for (enum reading reading = prefer_whole ? WHOLE_NAME : PART_OF_NAME;
         reading < READING_COUNT && !found; reading++) {
        for (size_t id = 1; id < sites->no_ruby; id++)
            if (matches(&sites->all.items[id], reading, pattern, status ? NULL : &expression))
                found = matched[id] = true;
    }
    if (status == 0)
        regfree(&expression);
    if (found || status == 0)
        return true;
    char reason[256];
    regerror(status, &expression, reason, sizeof(reason));
    return fail(err, "no name or path contains '%s', and it is not a regular expression: %s",
                pattern, reason);
}
