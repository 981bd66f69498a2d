#include "analysis/charges.h"

#include <string.h>

#include "base/compare.h"
#include "base/keyed.h"
#include "hash.h"

#define MAIN_CHARGES 3
#define MAIN_CHARGE_MIN_PERCENT 2

struct charger {
    struct own_lines *own_lines;
    charged_lines lines;
    struct map line_index; /* each leads to 1 + an index */
    struct map part_index;
};

const char *charged_callee(struct own_line own)
{
    if (own.line)
        return own.callee ? own.callee->name : NULL;
    return own.leaf ? own.leaf->owner : MARKER_NO_RUBY;
}

static void add_to(struct charge *charge, const struct profile *profile, const struct row *row)
{
    amount_add(&charge->amount, &row->amount);
    charge->waits += state_is_blocking(row->state) ? row->waits : 0;
    charge->shares[share_of(profile, row->context, row->state)] += row->amount.value;
}

static void charge_row(struct charger *charger, const struct row *row)
{
    if (!row->amount.value && !row->waits) /* it has only the metrics beside the view's */
        return;
    const struct profile *profile = charger->own_lines->view->profile;
    struct own_line own = own_line_of(charger->own_lines, row->stack);
    uint64_t key = (uintptr_t)own.line;
    struct charged_line *line = vec_keyed(&charger->lines, &charger->line_index, key,
                                          (struct charged_line){.sum.line = own.line});
    add_to(&line->sum, profile, row);

    struct charge part = {.line = own.line,
                          .callee = charged_callee(own),
                          .query = work_value(profile, row->context, WORK_QUERY)};
    const char *name = part.query ?: part.callee ?: "";
    key = hash_bytes(hash_mix(key, part.query != NULL), name, strlen(name));
    add_to(vec_keyed(&line->parts, &charger->part_index, key, part), profile, row);
}

static int compare_charges(const void *first, const void *second)
{
    const struct charge *a = first, *b = second;
    return compare_numbers(b->amount.value, a->amount.value)
               ?: compare_numbers((uintptr_t)a->line, (uintptr_t)b->line)
               ?: strcmp(a->query ?: a->callee ?: "", b->query ?: b->callee ?: "");
}

static int compare_lines(const void *first, const void *second)
{
    return compare_charges(&((const struct charged_line *)first)->sum,
                           &((const struct charged_line *)second)->sum);
}

static charged_lines finish(struct charger *charger)
{
    map_deinit(&charger->line_index);
    map_deinit(&charger->part_index);
    vec_for_each (line, &charger->lines)
        vec_sort(&line->parts, compare_charges);
    vec_sort(&charger->lines, compare_lines);
    return charger->lines;
}

charged_lines charge_view(struct own_lines *lines)
{
    struct charger charger = {.own_lines = lines};
    vec_for_each (row, &lines->view->rows)
        charge_row(&charger, row);
    vec_for_each (row, &lines->view->wait_rows)
        charge_row(&charger, row);
    return finish(&charger);
}

charged_lines charge_rows(struct own_lines *lines, const row_list *rows)
{
    struct charger charger = {.own_lines = lines};
    vec_for_each (row, rows)
        charge_row(&charger, *row);
    return finish(&charger);
}

void charged_lines_deinit(charged_lines *charged)
{
    vec_for_each (line, charged)
        vec_deinit(&line->parts);
    vec_deinit(charged);
}

charge_list charged_parts(const charged_lines *charged)
{
    charge_list parts = {0};
    vec_for_each (line, charged)
        vec_for_each (part, &line->parts)
            vec_push(&parts, *part);
    vec_sort(&parts, compare_charges);
    return parts;
}

charge_list main_charges(struct own_lines *lines, const struct work_group *group)
{
    CLEANUP(charged_lines_deinit) charged_lines charged = charge_rows(lines, &group->rows);
    charge_list parts = charged_parts(&charged);
    size_t count = 0;
    while (count < parts.count && count < MAIN_CHARGES && parts.items[count].amount.value &&
           parts.items[count].amount.value >= group->amount.value / 100 * MAIN_CHARGE_MIN_PERCENT)
        count++;
    parts.count = count;
    return parts;
}
