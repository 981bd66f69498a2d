#include "gate/budget.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "gate/spelling.h"
#include "gate/stable_names.h"

#define BLANKS " \t\f\v"

const char *budget_kind_name(enum budget_kind kind)
{
    static const char *const names[BUDGET_KIND_COUNT] = {"total", "method", "gem", "state"};
    return names[kind];
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* A # within a word is part of a method's name. */
static void cut_comment(char *line)
{
    for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || strchr(BLANKS, mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}

static bool parse_limit(struct budget *budget, const char *text, struct error *err)
{
    uint64_t ns;
    budget->is_share = text_ends_with(text, "%");
    if (budget->is_share && budget->kind == BUDGET_TOTAL)
        return fail(err, "the total is always 100%%. Give it a time, such as 2s");
    if (budget->is_share)
        return parse_percent(text, 100, &budget->limit, err);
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

static bool check_name(enum budget_kind kind, const char *name, struct error *err)
{
    if (holds_limit(name))
        return fail(err,
                    "there are two limits. Give each budget a line, and begin a comment with #");
    if (enclosing_method(name) != name)
        return fail(err, "a block counts towards its method, so name that: '%.200s'",
                    enclosing_method(name));
    if (kind == BUDGET_TOTAL)
        return !*name || fail(err, "'total' takes no name, as in 'total < 2s'");
    if (!*name)
        return fail(err, "say which %s", budget_kind_name(kind));
    AUTO_FREE char *text = xasprintf("state=%s", name);
    struct condition unused;
    return kind != BUDGET_STATE || condition_parse(text, &unused, err);
}

/* The last < is the sign, since a method may be named <main> or Set#<<. */
static bool parse_line(struct budget *budget, char *line, struct error *err)
{
    char *sign = strrchr(line, '<');
    size_t length = strcspn(line, BLANKS "<");
    for (; budget->kind < BUDGET_KIND_COUNT; budget->kind++) {
        const char *word = budget_kind_name(budget->kind);
        if (length == strlen(word) && text_starts_with(line, word))
            break;
    }
    if (!sign || budget->kind == BUDGET_KIND_COUNT)
        return fail(err,
                    "'%.200s' is no budget. Write 'method NAME', 'gem NAME', 'state NAME' or "
                    "'total', then '<' and a limit, as in 'state gc < 15%%'",
                    line);
    *sign = '\0';
    char *name = trim(spelling_unquote(trim(line + length)));
    if (!check_name(budget->kind, name, err) || !parse_limit(budget, trim(sign + 1), err))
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
        cut_comment(line);
        line = trim(line);
        if (!*line)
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
