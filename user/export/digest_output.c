#include "export/digest_output.h"

#include <ctype.h>
#include <string.h>

#include "analysis/runs.h"
#include "base/text.h"
#include "export/text_cells.h"

#define LISTED 10

static const char *const meanings[STATE_COUNT] = {
    [STATE_RUNNING] = "on a CPU, with the GVL",
    [STATE_NOGVL] = "on a CPU, without the GVL",
    [STATE_GC_MARK] = "GC, marking",
    [STATE_GC_SWEEP] = "GC, sweeping",
    [STATE_GC_COMPACT] = "GC, compacting",
    [STATE_GVL_WAIT] = "waiting for the GVL",
    [STATE_IO] = "waiting for I/O",
    [STATE_SLEEP] = "asleep",
    [STATE_LOCK] = "waiting for a lock, a queue or a thread",
    [STATE_CPU_WAIT] = "waiting for a CPU",
    [STATE_STOPPED] = "stopped by a signal or a debugger",
};

static const struct {
    enum share share;
    const char *title;
    const char *key;
} columns[] = {
    {SHARE_RUBY, "Ruby", "ruby"}, {SHARE_DB, "DB", "db"}, {SHARE_WAIT, "Wait", "wait"},
    {SHARE_GVL, "GVL", "gvl"},    {SHARE_GC, "GC", "gc"}, {SHARE_CPU_WAIT, "CPU wait", "cpu_wait"},
};

static const enum work_key keys[] = {WORK_ENDPOINT, WORK_JOB, WORK_TEST};

static uint64_t sum_of(const uint64_t *by_state)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < STATE_COUNT; i++)
        sum += by_state[i];
    return sum;
}

static void print_states(FILE *out, const struct digest *digest)
{
    uint64_t shown[STATE_COUNT], idle = sum_of(digest->idle_ns);
    for (size_t i = 0; i < STATE_COUNT; i++)
        shown[i] = digest->state_ns[i] - (digest->with_idle ? 0 : digest->idle_ns[i]);
    uint64_t total = sum_of(shown);
    if (!total && !idle)
        return;
    fprintf(out, "\n%14s  in all threads together", format_duration(total).text);
    if (idle)
        fprintf(out, digest->with_idle ? ", %s of it idle" : "; %s idle not shown (--idle)",
                format_duration(idle).text);
    fputc('\n', out);
    for (enum thread_state i = 0; i < STATE_COUNT; i++)
        if (shown[i])
            fprintf(out, "%14s  %5.1f%%  %-10s  %s\n", format_duration(shown[i]).text,
                    100.0 * (double)shown[i] / (double)total, state_name(i), meanings[i]);
}

static bool misses_runs(const struct digest_entry *entry)
{
    return run_summary_misses_runs(
        &(struct run_summary){.count = entry->runs, .brief = entry->brief_runs});
}

static int width_of(size_t column)
{
    size_t length = strlen(columns[column].title);
    return length > strlen("100%") ? (int)length : (int)strlen("100%");
}

static void print_heading(FILE *out, bool has_runs, const char *title)
{
    fprintf(out, "\n%14s  %s", "Total", has_runs ? "  Runs  " : "");
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        fprintf(out, "%*s ", width_of(i), columns[i].title);
    fprintf(out, " %c%s\n", toupper(*title), title + 1);
}

static void print_entry(FILE *out, bool has_runs, const struct digest_entry *entry)
{
    fprintf(out, "%14s  ", format_duration(entry->total_ns).text);
    if (has_runs)
        fprintf(out, "%6s%c ", format_count(entry->runs).text, misses_runs(entry) ? '+' : ' ');
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        uint64_t ns = entry->shares[columns[i].share];
        if (ns)
            fprintf(out, "%*.0f%% ", width_of(i) - 1, 100.0 * (double)ns / (double)entry->total_ns);
        else
            fprintf(out, "%*s ", width_of(i), "-");
    }
    fputc(' ', out);
    if (has_runs)
        text_print(out, entry->name);
    else
        text_line(out,
                  entry->name ? &(struct site){.place = entry->place, .line = entry->line} : NULL,
                  0);
    fputc('\n', out);
}

static void print_list(FILE *out, const struct digest_list *list, bool has_runs, const char *title)
{
    if (!list->entries.count)
        return;
    print_heading(out, has_runs, title);
    bool has_missed = false;
    for (size_t i = 0; i < list->entries.count && i < LISTED; i++) {
        print_entry(out, has_runs, &list->entries.items[i]);
        has_missed |= misses_runs(&list->entries.items[i]);
    }
    if (list->entries.count > LISTED)
        fprintf(out, "%14s  and %s more; --json has all\n", "",
                format_count(list->entries.count - LISTED).text);
    if (has_missed)
        fprintf(out, "%14s  + Runs shorter than a tick can be missed. Totals hold.\n", "");
}

void digest_print(FILE *out, const struct digest *digest)
{
    print_states(out, digest);
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        print_list(out, &digest->work[keys[i]], true, work_key_name(keys[i]));
    print_list(out, &digest->lines, false, "your line");
}

static void write_states(struct json *json, const char *key, const uint64_t *by_state)
{
    json_open(json, key, '{');
    for (enum thread_state i = 0; i < STATE_COUNT; i++)
        json_number(json, state_name(i), by_state[i]);
    json_close(json, '}');
}

static void write_list(struct json *json, const char *key, const struct digest_list *list,
                       bool has_runs)
{
    json_open(json, key, '[');
    vec_for_each (entry, &list->entries) {
        json_open(json, NULL, '{');
        json_text(json, has_runs ? "name" : "file", entry->name);
        if (has_runs) {
            json_number(json, "runs", entry->runs);
            json_literal(json, "misses_runs", misses_runs(entry) ? "true" : "false");
        } else {
            json_known(json, "line", entry->line);
        }
        json_number(json, "weight_ns", entry->total_ns);
        json_open(json, "shares_ns", '{');
        for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
            json_number(json, columns[i].key, entry->shares[columns[i].share]);
        json_close(json, '}');
        json_close(json, '}');
    }
    json_close(json, ']');
}

void digest_write_json(struct json *json, const struct digest *digest)
{
    write_states(json, "states_ns", digest->state_ns);
    json_number(json, "idle_ns", sum_of(digest->idle_ns));
    write_states(json, "idle_states_ns", digest->idle_ns);
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        AUTO_FREE char *plural = xasprintf("%ss", work_key_name(keys[i]));
        write_list(json, plural, &digest->work[keys[i]], true);
    }
    if (digest->with_lines)
        write_list(json, "lines", &digest->lines, false);
}
