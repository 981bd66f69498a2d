#include "context/rules.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "context/drivers.h"
#include "context/place.h"
#include "context_values.h"

#define MAX_NAME_LENGTH 255
#define MAX_PATH_LENGTH 1023

/* Each label has a slot. Slots are read in order, and a long query must not crowd out the rest. */
enum {
    SLOT_OF_REQUIRE = MAX_LABELS,
    SLOT_OF_QUERY,
};

/* A rule, before it has its place among the others. */
struct draft {
    struct rule rule;
    struct rule_meaning meaning;
    step_list steps;
};

typedef VEC(struct draft) draft_list;

static void meaning_deinit(struct rule_meaning *meaning)
{
    for (size_t i = 0; i < ARRAY_SIZE(meaning->texts); i++)
        free(meaning->texts[i]);
}

static void drafts_deinit(draft_list *drafts)
{
    vec_for_each (draft, drafts) {
        meaning_deinit(&draft->meaning);
        vec_deinit(&draft->steps);
    }
    vec_deinit(drafts);
}

static struct draft *add_draft(draft_list *drafts, enum rule_purpose purpose, size_t max_length)
{
    vec_push(drafts, (struct draft){.rule = {.max_length = (__u16)max_length},
                                    .meaning = {.purpose = purpose}});
    return &drafts->items[drafts->count - 1];
}

/* Of "Shop::Worker#perform" or "Shop::Worker.perform", the part before the method; or zero. */
static size_t owner_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] & 0x80 || text[length] == '_' ||
           text[length] == ':')
        length++;
    bool is_method = text[length] == '#' || (text[length] == '.' && text[length + 1] != '@');
    return is_method && !islower((unsigned char)*text) ? length : 0;
}

static void set_method(struct rule *rule, const char *text, size_t length)
{
    size_t owner = owner_length(text);
    rule->owner = place_name_hash(text, owner) + (text[owner] == '.');
    rule->method = place_name_hash(text + owner + 1, length - owner - 1);
}

/* Takes places with bars between them, of which the first that has a value is sent. */
static bool add_part(struct draft *draft, char *places, struct error *err)
{
    step_list *steps = &draft->steps;
    size_t first = steps->count;
    while (places) {
        if (!place_parse(strsep(&places, "|"), true, steps, err))
            return false;
        vec_push(steps, (struct step){.kind = STEP_SEND});
    }
    for (size_t i = first; i < steps->count; i++)
        if (steps->items[i].kind == STEP_SEND)
            steps->items[i].number = (__u16)(steps->count - i - 1);
    return true;
}

static bool add_value(struct draft *draft, const char *template, struct error *err)
{
    struct rule_meaning *meaning = &draft->meaning;
    AUTO_FREE char *copy = xstrdup(template);
    char *rest = copy;
    meaning->texts[0] = xstrdup(strsep(&rest, "{"));
    while (rest) {
        char *places = strsep(&rest, "}");
        if (!rest || meaning->part_count == MAX_VALUE_PARTS)
            return fail(err, "a value has up to %d places, each in braces", MAX_VALUE_PARTS);
        meaning->texts[++meaning->part_count] = xstrdup(strsep(&rest, "{"));
        if (!add_part(draft, places, err))
            return false;
    }
    return true;
}

static bool add_run(struct draft *draft, const char *places, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(places);
    for (char *rest = copy; rest;) {
        if (!place_parse(strsep(&rest, ","), true, &draft->steps, err))
            return false;
        vec_push(&draft->steps, (struct step){.kind = STEP_IDENTIFY});
    }
    return true;
}

static bool draft_marker(draft_list *drafts, const struct framework_marker *marker,
                         struct error *err)
{
    bool has_runs = work_key_has_runs(marker->key), is_query = marker->key == WORK_QUERY;
    struct draft *draft = add_draft(drafts, RULE_FRAMEWORK,
                                    has_runs   ? MAX_NAME_LENGTH
                                    : is_query ? VALUE_TEXT_SIZE - 1
                                               : MAX_PATH_LENGTH);
    draft->meaning.marker = marker;
    draft->rule.slot = has_runs ? SLOT_OF_RUNS : is_query ? SLOT_OF_QUERY : SLOT_OF_REQUIRE;
    set_method(&draft->rule, marker->method, strlen(marker->method));
    AUTO_FREE char *dialect = marker->dialect ? xstrdup(marker->dialect) : NULL;
    return (add_value(draft, marker->value, err) && (!dialect || add_part(draft, dialect, err)) &&
            (!has_runs || add_run(draft, marker->run, err))) ||
           fail_within(err, "the marker %s", marker->method);
}

static bool draft_frameworks(draft_list *drafts, struct error *err)
{
    struct draft *file = add_draft(drafts, RULE_FILE, 0);
    file->rule.slot = SLOT_OF_REQUIRE;
    file->rule.method = place_name_hash("<top (required)>", strlen("<top (required)>"));
    for (size_t i = 0; i < framework_marker_count; i++)
        if (!draft_marker(drafts, &framework_markers[i], err))
            return false;
    return true;
}

static void draft_drivers(draft_list *drafts)
{
    for (size_t i = 0; i < driver_method_count; i++) {
        struct rule *rule = &add_draft(drafts, RULE_DRIVER, 0)->rule;
        set_method(rule, driver_methods[i].method, strlen(driver_methods[i].method));
        rule->slot = SLOT_OF_DRIVERS;
        rule->call = driver_methods[i].call;
    }
}

static bool is_key(const char *key, size_t length)
{
    return length && length <= PLACE_MAX_NAME && *key != ':' && strcspn(key, "=,") >= length;
}

bool label_check_key(const char *key, struct error *err)
{
    return is_key(key, strlen(key)) ||
           fail(err,
                "a key has 1 to %d bytes, such as tenant for Thread.current[:tenant]; not '%s'",
                PLACE_MAX_NAME, key);
}

static void set_key(struct draft *draft, const char *key)
{
    vec_push(&draft->steps, place_step(STEP_FIBER_LOCAL, key, strlen(key)));
    vec_push(&draft->steps, (struct step){.kind = STEP_SEND});
}

static bool set_place(struct draft *draft, const char *text, struct error *err)
{
    size_t owner = owner_length(text);
    const char *colon = owner ? strchr(text + owner, ':') : NULL;
    if (owner && (!colon || colon == text + owner + 1))
        return fail(err, "a frame is written as in Worker#perform:self.@account_id");
    if (colon)
        set_method(&draft->rule, text, (size_t)(colon - text));
    if (!place_parse(colon ? colon + 1 : text, colon, &draft->steps, err))
        return false;
    vec_push(&draft->steps, (struct step){.kind = STEP_SEND});
    return true;
}

static bool draft_label(draft_list *drafts, const char *text, struct error *err)
{
    struct draft *draft = add_draft(drafts, RULE_LABEL, MAX_LABEL_LENGTH);
    const char *equals = strchr(text, '=');
    if (!equals) {
        set_key(draft, text);
        return label_check_key(text, err);
    }
    if (!is_key(text, (size_t)(equals - text)))
        return fail(err, "'%s' needs a name of 1 to %d bytes before its =", text, PLACE_MAX_NAME);
    return set_place(draft, equals + 1, err) || fail_within(err, "'%s'", text);
}

bool label_check(const char *text, struct error *err)
{
    CLEANUP(drafts_deinit) draft_list drafts = {0};
    return draft_label(&drafts, text, err);
}

/* A label may be given several places, by several flags. */
static size_t label_index(struct rule_set *set, const char *text)
{
    AUTO_FREE char *name = xstrndup(text, strcspn(text, "="));
    for (size_t i = 0; i < set->label_count; i++)
        if (text_equal(set->label_names[i], name))
            return i;
    set->label_names[set->label_count] = STEAL(name);
    return set->label_count++;
}

static bool draft_all(struct rule_set *set, draft_list *drafts, const struct label_options *options,
                      struct error *err)
{
    if (options->when)
        set_key(add_draft(drafts, RULE_WHEN, 0), options->when);
    for (size_t i = 0; i < options->count; i++) {
        if (!draft_label(drafts, options->keys[i], err))
            return false;
        struct draft *draft = &drafts->items[drafts->count - 1];
        draft->rule.slot = draft->meaning.label = label_index(set, options->keys[i]);
    }
    if (options->with_drivers)
        draft_drivers(drafts);
    return options->no_context || draft_frameworks(drafts, err);
}

static bool add_rule(struct rule_set *set, struct draft *draft, struct error *err)
{
    struct context_rules *rules = &set->rules;
    const struct rule *last = rules->count ? &rules->rules[rules->count - 1] : &(struct rule){0};
    size_t first_step = last->first_step + last->step_count;
    if (rules->count == MAX_RULES || draft->steps.count > MAX_RULE_STEPS ||
        first_step + draft->steps.count > MAX_STEPS)
        return fail(err, "the labels and markers have too many steps");
    for (size_t i = 0; i < draft->steps.count; i++)
        rules->steps[first_step + i] = draft->steps.items[i];
    draft->rule.first_step = (__u16)first_step;
    draft->rule.step_count = (__u8)draft->steps.count;
    set->meanings[rules->count] = draft->meaning;
    rules->rules[rules->count++] = draft->rule;
    rules->fiber_count += !draft->rule.method;
    if (draft->meaning.purpose == RULE_WHEN)
        rules->required = rules->count;
    if (draft->meaning.purpose == RULE_FILE)
        rules->file_rule = rules->count;
    draft->meaning = (struct rule_meaning){0};
    return true;
}

/* It puts the rules that have no method first, and those of one method together. */
static int compare_drafts(const void *left, const void *right)
{
    const struct rule *a = left, *b = right;
    if (a->method != b->method)
        return a->method < b->method ? -1 : 1;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    return a->first_step - b->first_step;
}

static bool compile(struct rule_set *set, const struct label_options *options, struct error *err)
{
    CLEANUP(drafts_deinit) draft_list drafts = {0};
    if (!draft_all(set, &drafts, options, err))
        return false;
    /* Until a rule has its steps, this keeps its place among equals. */
    vec_for_each (draft, &drafts)
        draft->rule.first_step = (__u16)(draft - drafts.items);
    if (drafts.count)
        qsort(drafts.items, drafts.count, sizeof(struct draft), compare_drafts);
    vec_for_each (draft, &drafts)
        if (!add_rule(set, draft, err))
            return false;
    return true;
}

struct rule_set *rule_set_create(const struct label_options *options, struct error *err)
{
    struct rule_set *set = xcalloc(1, sizeof(*set));
    if (compile(set, options, err))
        return set;
    rule_set_destroy(set);
    return NULL;
}

void rule_set_destroy(struct rule_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->rules.count; i++)
        meaning_deinit(&set->meanings[i]);
    for (size_t i = 0; i < set->label_count; i++)
        free(set->label_names[i]);
    free(set);
}
