#include "analysis/digest.h"

#include <string.h>

#include "analysis/charges.h"
#include "analysis/runs.h"
#include "base/compare.h"
#include "base/text.h"

static void list_deinit(struct digest_list *list)
{
    vec_for_each (entry, &list->entries) {
        free(entry->name);
        free(entry->place);
    }
    vec_deinit(&list->entries);
    map_deinit(&list->index);
}

void digest_deinit(struct digest *digest)
{
    for (size_t key = 0; key < DIGEST_WORK_KEYS; key++)
        list_deinit(&digest->work[key]);
    list_deinit(&digest->lines);
    map_deinit(&digest->last_runs);
}

static uint64_t key_of(const char *name, int32_t line)
{
    return name ? hash_bytes((uint32_t)line, name, strlen(name)) : 0;
}

static struct digest_entry *entry_of(struct digest_list *list, const char *name, int32_t line)
{
    if (list->entries.count >= DIGEST_MAX_ENTRIES &&
        !map_get_number(&list->index, key_of(name, line))) {
        name = DIGEST_OTHER;
        line = 0;
    }
    uint64_t key = key_of(name, line);
    if (!map_get_number(&list->index, key)) {
        vec_push(&list->entries,
                 (struct digest_entry){.name = name ? xstrdup(name) : NULL, .line = line});
        map_put_number(&list->index, key, list->entries.count);
    }
    return &list->entries.items[map_get_number(&list->index, key) - 1];
}

static void add_shares(struct digest_entry *entry, const uint64_t *shares)
{
    for (enum share share = 0; share < SHARE_COUNT; share++) {
        entry->shares[share] += shares[share];
        entry->total_ns += shares[share];
    }
}

static void add_work(struct digest *digest, const struct view *view, const struct runs *runs,
                     enum work_key key)
{
    CLEANUP(work_groups_deinit) work_groups groups = work_groups_of(view, key);
    vec_for_each (group, &groups) {
        if (!group->value)
            continue;
        struct digest_entry *entry = entry_of(&digest->work[key], group->value, 0);
        add_shares(entry, group->shares);
        entry->brief_runs += runs_summary(runs, key, group->value).brief;
    }
}

static void count_runs(struct digest *digest, const struct runs *runs)
{
    struct map seen = {0};
    vec_for_each (run, &runs->all) {
        map_put_number(&seen, run->run->identity, true);
        if (run->key < DIGEST_WORK_KEYS && run->value &&
            !map_get_number(&digest->last_runs, run->run->identity))
            entry_of(&digest->work[run->key], run->value, 0)->runs++;
    }
    map_deinit(&digest->last_runs);
    digest->last_runs = seen;
}

static void add_lines(struct digest *digest, const struct view *view)
{
    row_list rows = {0};
    vec_for_each (row, &view->rows)
        if (!row->is_idle || digest->with_idle)
            vec_push(&rows, row);
    CLEANUP(own_lines_deinit) struct own_lines lines;
    own_lines_init(&lines, view);
    CLEANUP(charged_lines_deinit) charged_lines charged = charge_rows(&lines, &rows);
    vec_deinit(&rows);
    vec_for_each (line, &charged) {
        const struct site *site = line->sum.line ?: &(struct site){0};
        struct digest_entry *entry = entry_of(&digest->lines, site->file, site->line);
        if (!entry->place && entry->name)
            entry->place = xstrdup(
                text_equal(entry->name, site->file) && site->place ? site->place : entry->name);
        add_shares(entry, line->sum.shares);
    }
}

void digest_add(struct digest *digest, const struct profile *profile)
{
    static const struct selection everything = {.for_people = true, .with_idle = true};
    CLEANUP(view_deinit) struct view view;
    struct error no_patterns; /* which alone could fail */
    view_init(&view, profile, &everything, &no_patterns);
    vec_for_each (row, &view.rows) {
        digest->state_ns[row->state] += row->amount.weight;
        digest->idle_ns[row->state] += row->is_idle ? row->amount.weight : 0;
    }
    CLEANUP(runs_deinit) struct runs runs;
    runs_init(&runs, &view);
    for (enum work_key key = 0; key < DIGEST_WORK_KEYS; key++)
        add_work(digest, &view, &runs, key);
    count_runs(digest, &runs);
    if (digest->with_lines)
        add_lines(digest, &view);
}

static int compare_entries(const void *left, const void *right)
{
    const struct digest_entry *a = left, *b = right;
    return compare_numbers(b->total_ns, a->total_ns) ?: strcmp(a->name ?: "", b->name ?: "")
           ?: compare_numbers((uint32_t)a->line, (uint32_t)b->line);
}

void digest_rank(struct digest *digest)
{
    for (size_t key = 0; key < DIGEST_WORK_KEYS; key++)
        vec_sort(&digest->work[key].entries, compare_entries);
    vec_sort(&digest->lines.entries, compare_entries);
}
