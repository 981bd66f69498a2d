#include "naming/work.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "context/sql.h"

static bool is_text(const struct context_value *value)
{
    return value->kind == VALUE_TEXT || value->kind == VALUE_CUT_TEXT;
}

static char *query_text(const struct finding *finding)
{
    const struct context_value *sql = finding->parts[0];
    bool has_class = finding->part_count > 1 && is_text(finding->parts[1]);
    AUTO_FREE char *class = has_class ? value_text(finding->parts[1]) : NULL;
    return sql_without_literals(value_bytes(sql), sql->length, sql->kind == VALUE_CUT_TEXT,
                                class ? sql_dialect_of_class(class) : SQL_ANY);
}

static char *joined_text(const struct finding *finding)
{
    const struct rule_meaning *meaning = finding->meaning;
    char *text = xstrdup(meaning->texts[0]);
    for (size_t i = 0; i < meaning->part_count; i++) {
        AUTO_FREE char *before = text;
        AUTO_FREE char *part = value_text(finding->parts[i]);
        text = xasprintf("%s%s%s", before, part, meaning->texts[i + 1]);
    }
    return text;
}

static void drop_prefix(char *text, const char *prefix)
{
    if (text_starts_with(text, prefix))
        memmove(text, text + strlen(prefix), strlen(text) - strlen(prefix) + 1);
}

enum work_outcome work_text(const struct finding *finding, char **text)
{
    const struct framework_marker *marker = finding->meaning->marker;
    if (finding->part_count < finding->meaning->part_count)
        return WORK_UNREADABLE;
    for (size_t i = 0; i < finding->meaning->part_count; i++) {
        const struct context_value *part = finding->parts[i];
        if (part->kind == VALUE_UNSET && marker->is_set_late)
            return WORK_NOT_MARKED;
        if (!is_text(part) && (part->kind != VALUE_INTEGER || !work_key_has_runs(marker->key)))
            return WORK_UNREADABLE;
    }
    AUTO_FREE char *found = marker->key == WORK_QUERY ? query_text(finding) : joined_text(finding);
    if (marker->key == WORK_TEST)
        drop_prefix(found, "./");
    if (!*found || (marker->key == WORK_JOB && framework_is_job_wrapper(found)))
        return WORK_NOT_MARKED;
    *text = STEAL(found);
    return WORK_FOUND;
}

bool work_is_relative(const struct framework_marker *marker)
{
    return marker->key == WORK_REQUIRE && text_ends_with(marker->method, "require_relative");
}

/* Where the last folder of `path` begins, if `..` can undo it; or else `length`. */
static size_t without_last_folder(const char *path, size_t length)
{
    const char *slash = length ? memrchr(path, '/', length - 1) : NULL;
    size_t start = slash ? (size_t)(slash - path) + 1 : 0;
    return length <= 1 || text_starts_with(path + start, "../") ? length : start;
}

char *work_resolve(const char *caller, const char *path)
{
    int folder = *path == '/' ? 0 : (int)(basename(caller) - caller);
    char *joined = xasprintf("%.*s%s", folder, caller, path);
    size_t length = 0;
    for (const char *rest = joined; *rest;) {
        size_t size = strcspn(rest, "/");
        size += rest[size] == '/';
        size_t kept = text_starts_with(rest, "../") ? without_last_folder(joined, length) : length;
        if (kept == length && !text_starts_with(rest, "./")) {
            memmove(joined + length, rest, size);
            kept += size;
        }
        length = kept;
        rest += size;
    }
    joined[length] = '\0';
    return joined;
}
