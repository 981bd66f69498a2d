#include "export/text_waits.h"

#include <string.h>

#include "base/text.h"
#include "export/text_cells.h"
#include "export/text_repeats.h"

static const char *wait_name(enum thread_state state)
{
    static const char *const names[STATE_COUNT] = {
        [STATE_GVL_WAIT] = "the GVL", [STATE_IO] = "I/O",         [STATE_SLEEP] = "sleep",
        [STATE_LOCK] = "a lock",      [STATE_CPU_WAIT] = "a CPU",
    };
    return names[state] ?: state_name(state);
}

static void print_after(FILE *out, const char *words, const char *text)
{
    if (!text)
        return;
    fputs(words, out);
    text_print(out, text);
}

static void print_holder(FILE *out, const struct view *view, const char *words,
                         struct holder_share holder, const struct wait_group *group)
{
    if (!holder.name)
        return;
    print_after(out, words, text_path(view, holder.name));
    if (holder.total_ns < group->total_ns)
        fprintf(out, " (%.0f%%)", 100.0 * (double)holder.total_ns / (double)group->total_ns);
}

void text_awaited(FILE *out, const struct view *view, const struct wait_group *group)
{
    if (group->query)
        text_excerpt(out, group->query);
    else if (group->child)
        print_after(out, "the child process ", group->child);
    else
        fputs(wait_name(group->state), out);
    if (group->query && group->state != STATE_IO)
        fprintf(out, " (%s)", wait_name(group->state));
    print_after(out, group->query ? "  at " : " with ", group->peer);
    print_holder(out, view, ", held by ", main_holder(group, false), group);
    print_holder(out, view, " in ", main_holder(group, true), group);
}

static void print_group(FILE *out, const struct view *view, const struct wait_group *group,
                        size_t width)
{
    AUTO_FREE char *count =
        xasprintf("%s%s", group->is_estimate ? "~" : "", format_count(group->count).text);
    fprintf(out, "%9s  %8s  %8s  %8s  ", count, format_duration(group->total_ns).text,
            format_duration(group->median_ns).text, format_duration(group->longest_ns).text);
    text_line(out, group->line, width);
    text_awaited(out, view, group);
    if (view->selection->by.kind != KEY_NONE) {
        print_after(out, "  [", view->selection->by.name);
        print_after(out, "=", group->by_value ?: "(none)");
        putc(']', out);
    }
    putc('\n', out);
}

/* Those that the code asked for, or the others. Returns whether it showed an estimate. */
static bool print_table(FILE *out, const struct view *view, const wait_groups *groups,
                        bool blocking, size_t limit)
{
    VEC(const struct wait_group *) shown = {0};
    size_t count = 0, width = strlen("Line");
    vec_for_each (group, groups) {
        if (state_is_blocking(group->state) != blocking || count++ >= limit)
            continue;
        vec_push(&shown, group);
        width = text_widen_for_line(width, group->line);
    }
    if (count) {
        fprintf(out, "%9s  %8s  %8s  %8s  ", "Waits", "Total", "Median", "Longest");
        text_padded(out, "Line", width);
        fputs(blocking ? "Waiting for\n" : "Ready to run, but for\n", out);
    }
    bool has_estimates = false;
    vec_for_each (group, &shown) {
        print_group(out, view, *group, width);
        has_estimates |= (*group)->is_estimate;
    }
    text_left_out(out, count - shown.count);
    vec_deinit(&shown);
    return has_estimates;
}

/* On a threaded server nearly every line waits for the GVL, which would bury the other waits. */
static void print_groups(FILE *out, const struct view *view, const wait_groups *groups,
                         size_t limit)
{
    size_t blocking = 0;
    vec_for_each (group, groups)
        blocking += state_is_blocking(group->state);
    bool has_estimates = print_table(out, view, groups, true, limit);
    if (blocking && blocking < groups->count)
        putc('\n', out);
    has_estimates |= print_table(out, view, groups, false, limit);
    if (has_estimates)
        fputs("~ Estimated from a fair share of the waits, which may not include the longest.\n",
              out);
}

void text_wait_table(FILE *out, const struct view *view, size_t limit)
{
    view = view_whole(view);
    CLEANUP(own_lines_deinit) struct own_lines lines;
    own_lines_init(&lines, view);
    CLEANUP(wait_groups_deinit) wait_groups groups = wait_groups_of(&lines);
    if (groups.count)
        print_groups(out, view, &groups, limit);
    else if (view->waits_metric != METRIC_TIME)
        fputs("No waits.\n", out);
    else
        fputs("This profile has no waits. 'rbpf record -m wall' counts them.\n", out);
    CLEANUP(runs_deinit) struct runs runs;
    runs_init(&runs, view);
    text_repeats(out, &lines, &runs, limit);
}
