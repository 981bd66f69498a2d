#include "gate/budget.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "gate/budget_count.h"
#include "gate/spelling.h"
#include "gate/stable_names.h"

#define BLANKS " \t\f\v"

const char *budget_kind_name(enum budget_kind kind)
{
    static const char *const names[BUDGET_KIND_COUNT] = {"total",    "method", "gem", "state",
                                                         "endpoint", "job",    "test"};
    return names[kind];
}

const char *budget_measure_name(enum budget_measure measure)
{
    static const char *const names[BUDGET_MEASURE_COUNT] = {"time", "objects", METRIC_NAME_WAITS,
                                                            METRIC_NAME_QUERIES};
    return names[measure];
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* A # within a word is part of a method's name. */
static void cut_comment(const char *line, char *from)
{
    for (char *mark = from; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || strchr(BLANKS, mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}

static bool parse_limit(struct budget *budget, const char *text, struct error *err)
{
    uint64_t ns;
    if (*text == '=')
        return fail(err, "the sign is '<', and not '<='");
    budget->is_share = text_ends_with(text, "%");
    if (budget->is_share && budget->kind == BUDGET_TOTAL)
        return fail(err, "the total is always 100%%. Give it %s",
                    budget->measure == BUDGET_OF_TIME ? "a time, such as 2s"
                                                      : "a count, such as 50");
    if (budget->is_share)
        return parse_percent(text, 100, &budget->limit, err);
    if (budget->measure != BUDGET_OF_TIME)
        return budget_parse_count(text, &budget->limit, err);
    if (!*text || !isalpha((unsigned char)text[strlen(text) - 1]))
        return fail(err, "the limit '%s' needs a unit, as in 15%% or 200ms", text);
    if (!parse_formatted_duration(text, &ns, err))
        return false;
    budget->limit = (double)ns;
    return true;
}

/* Such as the "< 5%" of a second budget or of a remark. In a C++ name, a > would follow. */
static bool holds_limit(const char *name)
{
    for (const char *sign = name; (sign = strchr(sign, '<')); sign++)
        if (isdigit((unsigned char)sign[1 + strspn(sign + 1, BLANKS)]) && !strchr(sign, '>'))
            return true;
    return false;
}

static bool check_name(const struct budget *budget, const char *name, bool is_literal,
                       struct error *err)
{
    enum budget_kind kind = budget->kind;
    if (!is_literal && holds_limit(name))
        return fail(err,
                    "there are two limits. Give each budget a line, and begin a comment with #");
    if (!budget_is_of_work(budget) && enclosing_method(name) != name)
        return fail(err, "a block counts towards its method, so name that: '%.200s'",
                    enclosing_method(name));
    if (kind == BUDGET_TOTAL && budget->measure != BUDGET_OF_TIME)
        return !*name ||
               fail(err,
                    "say what '%.200s' is: put endpoint, job, test, method, gem or state before it",
                    name);
    if (kind == BUDGET_TOTAL)
        return !*name || fail(err, "'total' takes no name, as in 'total < 2s'");
    if (!*name)
        return fail(err, "say which %s", budget_kind_name(kind));
    AUTO_FREE char *text = xasprintf("state=%s", name);
    struct condition unused;
    return kind != BUDGET_STATE || condition_parse(text, &unused, err);
}

/* Moves past `word` and the blanks after it, if the text begins with that. */
static bool take_word(char **text, const char *word)
{
    size_t length = strcspn(*text, BLANKS "<");
    if (length != strlen(word) || strncasecmp(*text, word, length) != 0)
        return false;
    *text += length + strspn(*text + length, BLANKS);
    return true;
}

/* A measure, a kind, or both. Returns whether there is either. */
static bool take_keywords(struct budget *budget, char **text)
{
    for (enum budget_measure measure = BUDGET_OF_OBJECTS;
         measure < BUDGET_MEASURE_COUNT && !budget->measure; measure++)
        if (take_word(text, budget_measure_name(measure)))
            budget->measure = measure;
    for (enum budget_kind kind = 0; kind < BUDGET_KIND_COUNT; kind++) {
        if (take_word(text, budget_kind_name(kind))) {
            budget->kind = kind;
            return true;
        }
    }
    return budget->measure != BUDGET_OF_TIME;
}

/* A test's name is prose, as in "calls #save if size < 5", and quotes keep all of it. 0 if none. */
static size_t literal_length(const char *name)
{
    if (!*name || !strchr("\"'`", *name))
        return 0;
    for (const char *end = name; (end = strchr(end + 1, *name));)
        if (end[1 + strspn(end + 1, BLANKS)] == '<')
            return (size_t)(end + 1 - name);
    return 0;
}

/* The last < is the sign, since a method may be named <main> or Set#<<. */
static bool parse_line(struct budget *budget, char *line, struct error *err)
{
    char *rest = line;
    bool has_keywords = take_keywords(budget, &rest);
    size_t literal = budget_is_of_work(budget) ? literal_length(rest) : 0;
    cut_comment(line, rest + literal);
    char *sign = strrchr(rest, '<');
    if (!sign || !has_keywords)
        return fail(err,
                    "'%.200s' is no budget. Write method, gem, state, endpoint, job or test and a "
                    "name, or total, objects, waits or queries; then '<' and a limit, as in "
                    "'state gc < 15%%'",
                    trim(line));
    *sign = '\0';
    rest = trim(rest);
    bool is_literal = literal && strlen(rest) == literal;
    char *name = trim(spelling_unquote(rest));
    if (!check_name(budget, name, is_literal, err) || !parse_limit(budget, trim(sign + 1), err))
        return false;
    budget->name = xstrdup(name);
    return true;
}

/* Cuts off the first line, which ends with LF, CR LF or CR. */
static char *take_line(char **rest)
{
    char *end = *rest + strcspn(*rest, "\r\n");
    bool is_pair = text_starts_with(end, "\r\n");
    char *line = strsep(rest, "\r\n");
    if (is_pair)
        ++*rest;
    return line;
}

bool budgets_parse(budget_list *budgets, const char *text, const char *path, struct error *err)
{
    AUTO_FREE char *copy = spelling_plain(text);
    size_t before = budgets->count;
    unsigned number = 0;
    for (char *rest = copy; rest;) {
        char *line = take_line(&rest);
        struct budget budget = {.line = ++number};
        line = trim(line);
        if (!*line || *line == '#')
            continue;
        if (!parse_line(&budget, line, err))
            return fail_within(err, "%s:%u", path, number);
        vec_push(budgets, budget);
    }
    return budgets->count > before ||
           fail(err, "%s holds no budget. Add a line such as 'state gc < 15%%'", path);
}

bool budgets_read(budget_list *budgets, const char *path, struct error *err)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *text = xcalloc(BUDGET_MAX_FILE_SIZE + 2, 1);
    size_t size = file ? fread(text, 1, BUDGET_MAX_FILE_SIZE + 1, file) : 0;
    if (!file || ferror(file))
        return fail_errno(err, "cannot read %s", path);
    if (size > BUDGET_MAX_FILE_SIZE || strlen(text) != size)
        return fail(err, "%s is no budget file: it must be UTF-8 text, of at most 1 MB", path);
    return budgets_parse(budgets, text, path, err);
}

void budgets_deinit(budget_list *budgets)
{
    vec_for_each (budget, budgets) {
        free(budget->name);
        free(budget->similar_name);
    }
    vec_deinit(budgets);
}

void budgets_require_seen(budget_list *budgets)
{
    vec_for_each (budget, budgets)
        budget->must_be_seen = true;
}

size_t budgets_count(const budget_list *budgets, enum verdict verdict)
{
    size_t count = 0;
    vec_for_each (budget, budgets)
        count += budget->verdict == verdict;
    return count;
}
