#include "session/losses.h"

#include "base/text.h"
#include "base/units.h"
#include "export/reasons.h"

static void add_reason(struct counters *sum, const struct reason *more)
{
    vec_for_each (reason, &sum->reasons) {
        if (text_equal(reason->name, more->name)) {
            reason->count += more->count;
            return;
        }
    }
    vec_push(&sum->reasons, (struct reason){xstrdup(more->name), more->count});
}

void losses_add(struct counters *sum, const struct counters *more)
{
    sum->taken += more->taken;
    sum->samples += more->samples;
    sum->lost += more->lost;
    sum->truncated += more->truncated;
    sum->unresolved += more->unresolved;
    vec_for_each (reason, &more->reasons)
        if (reason->count)
            add_reason(sum, reason);
}

void losses_deinit(struct counters *sum)
{
    vec_for_each (reason, &sum->reasons)
        free(reason->name);
    vec_deinit(&sum->reasons);
}

/* Adds "12 lost" or the like to a list with commas, unless the count is zero. */
static void list_count(char **list, uint64_t count, const char *what)
{
    if (!count)
        return;
    AUTO_FREE char *before = *list;
    *list =
        xasprintf("%s%s%s %s", before ?: "", before ? ", " : "", format_count(count).text, what);
}

char *losses_describe(const struct counters *counters, bool shows_stacks)
{
    AUTO_FREE char *kinds = NULL;
    list_count(&kinds, counters->lost, "lost");
    if (shows_stacks) {
        list_count(&kinds, counters->truncated, "truncated");
        list_count(&kinds, counters->unresolved, "unresolved");
    }
    if (!kinds)
        return NULL;
    char *text = xasprintf("the figures are incomplete: of %s samples, %s.",
                           format_count(counters->taken).text, kinds);
    vec_for_each (reason, &counters->reasons) {
        if (!reason_matters(reason, counters->taken) ||
            (!shows_stacks && reason_is_about_frames(reason)))
            continue;
        AUTO_FREE char *before = text;
        AUTO_FREE char *sentence = reason_sentence(reason);
        text = xasprintf("%s %s", before, sentence);
    }
    return text;
}
