#include "heap/json.h"

#include "export/json_writer.h"

static void write_signed(struct json *json, const char *key, uint64_t number)
{
    if (number)
        json_known(json, key, (int64_t)number);
    else
        json_number(json, key, 0);
}

static void write_flag(struct json *json, const char *key, bool flag)
{
    json_literal(json, key, flag ? "true" : "false");
}

static void write_amount(struct json *json, struct amount amount)
{
    write_signed(json, "objects", amount.objects);
    write_signed(json, "bytes", amount.bytes);
    write_signed(json, "young_objects", amount.young_objects);
    write_signed(json, "young_bytes", amount.young_bytes);
}

/* Opens an item of a list, which the caller closes. */
static void open_item(struct json *json, const char *key, const char *name, struct amount amount)
{
    json_open(json, NULL, '{');
    json_text(json, key, name);
    write_amount(json, amount);
}

static void write_chains(struct json *json, const struct holder *holder)
{
    json_open(json, "chains", '[');
    vec_for_each (chain, &holder->chains) {
        open_item(json, "chain", chain->text, chain->amount);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_holders(struct json *json, const holder_list *holders)
{
    json_open(json, "holders", '[');
    vec_for_each (holder, holders) {
        open_item(json, "path", holder->path, holder->amount);
        if (holder->chains.count)
            write_chains(json, holder);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_class(struct json *json, const struct census_class *class, bool has_holders)
{
    json_break(json);
    open_item(json, "name", class->name, class->amount);
    write_holders(json, &class->holders);
    if (class->other_holders) {
        json_open(json, "other_holders", '{');
        json_number(json, "count", class->other_holders);
        write_amount(json, class->other_held);
        json_close(json, '}');
    }
    if (has_holders) {
        json_open(json, "unknown_holder", '{');
        write_amount(json, class->unknown.amount);
        write_chains(json, &class->unknown);
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void write_class_growth(struct json *json, const struct class_growth *class)
{
    json_break(json);
    open_item(json, "name", class->name, class->change);
    write_signed(json, "live_objects", (uint64_t) class->live_objects);
    write_signed(json, "live_bytes", (uint64_t) class->live_bytes);
    json_open(json, "holders", '[');
    vec_for_each (holder, &class->holders) {
        open_item(json, "path", holder->path, holder->change);
        json_text(json, "chain", holder->chain);
        write_flag(json, "at_most", holder->is_at_most);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_growth(struct json *json, const struct growth *growth)
{
    json_open(json, "growth", '{');
    json_known(json, "earlier_pid", (int64_t)growth->earlier->pid);
    json_known(json, "earlier_unix_ns", (int64_t)growth->earlier->unix_ns);
    write_amount(json, growth->change);
    json_open(json, "classes", '[');
    vec_for_each (class, &growth->classes)
        write_class_growth(json, class);
    json_close(json, ']');
    json_close(json, '}');
}

void census_write_json(const struct census *census, const struct growth *growth, FILE *out)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "version", CENSUS_JSON_VERSION);
    json_number(&json, "pid", census->pid);
    json_text(&json, "ruby", census->ruby);
    json_number(&json, "unix_ns", census->unix_ns);
    json_number(&json, "gc_runs", census->gc_runs);
    json_number(&json, "major_gc_runs", census->major_gc_runs);
    json_number(&json, "major_gc_runs_during", census->major_gc_runs_during);
    write_flag(&json, "compacted_during", census->was_compacted);
    json_number(&json, "slots", census->slots);
    json_number(&json, "slot_bytes", census->slot_bytes);
    json_number(&json, "garbage_objects", census->garbage);
    write_amount(&json, census->total);
    json_open(&json, "gaps", '{');
    for (enum census_gap gap = 0; gap < GAP_COUNT; gap++)
        json_number(&json, census_gap_key(gap), census->gaps[gap]);
    json_close(&json, '}');
    write_flag(&json, "has_holders", census->has_holders);
    write_holders(&json, &census->holders);
    json_open(&json, "classes", '[');
    vec_for_each (class, &census->classes)
        write_class(&json, class, census->has_holders);
    json_close(&json, ']');
    if (growth)
        write_growth(&json, growth);
    json_close(&json, '}');
    fputc('\n', out);
}
