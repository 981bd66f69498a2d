#include "analysis/key.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define LABEL_PREFIX "label."

bool key_parse(const char *text, struct key *key, struct error *err)
{
    static const char *const names[] = {[KEY_PID] = "pid",
                                        [KEY_THREAD] = "thread",
                                        [KEY_STATE] = "state",
                                        [KEY_CONTAINER] = "container"};
    *key = (struct key){.name = text};
    for (enum key_kind kind = KEY_PID; kind < ARRAY_SIZE(names); kind++)
        if (strcmp(text, names[kind]) == 0)
            key->kind = kind;
    if (text_starts_with(text, LABEL_PREFIX) && text[strlen(LABEL_PREFIX)])
        key->kind = KEY_LABEL;
    return key->kind != KEY_NONE ||
           fail(err, "unknown key '%s': use pid, thread, state, container or label.KEY", text);
}

bool condition_parse(char *text, struct condition *condition, struct error *err)
{
    char *equals = strchr(text, '=');
    if (!equals)
        return fail(err, "'%s' is not KEY=VALUE, such as state=io", text);
    *condition =
        (struct condition){.value = equals + 1, .negated = equals > text && equals[-1] == '!'};
    *(condition->negated ? equals - 1 : equals) = '\0';
    if (!key_parse(text, &condition->key, err))
        return false;

    enum thread_state state;
    uint64_t pid;
    if (condition->key.kind == KEY_PID)
        return parse_number(condition->value, 1, UINT32_MAX, &pid, err);
    if (condition->key.kind != KEY_STATE || strcmp(condition->value, "gc") == 0 ||
        state_by_name(condition->value, &state))
        return true;
    return fail(err,
                "unknown state '%s': use running, nogvl, gc, gc_mark, gc_sweep, gc_compact, "
                "gvl_wait, io, sleep, lock, cpu_wait or stopped",
                condition->value);
}

static const char *spell(struct formatted *room, const char *prefix, uint64_t number)
{
    snprintf(room->text, sizeof(room->text), "%s%" PRIu64, prefix, number);
    return number ? room->text : NULL;
}

const char *thread_title(const struct profile *profile, const struct context *context,
                         struct formatted *room)
{
    if (context->thread_name)
        return profile_text(profile, context->thread_name);
    if (context->tid && context->tid == profile->processes.items[context->process].pid)
        return "main";
    return spell(room, "thread ", context->tid ?: context->thread);
}

const char *key_value(const struct key *key, const struct profile *profile, uint32_t context,
                      enum thread_state state, struct formatted *room)
{
    const struct context *who = &profile->contexts.items[context];
    const struct process *process = &profile->processes.items[who->process];
    switch (key->kind) {
    case KEY_PID:
        return spell(room, "", process->pid);
    case KEY_THREAD:
        return thread_title(profile, who, room);
    case KEY_STATE:
        return state_name(state);
    case KEY_CONTAINER:
        return process->container;
    case KEY_LABEL:
        return profile_label_value(profile, who->labels, key->name + strlen(LABEL_PREFIX));
    default:
        return NULL;
    }
}

static bool value_matches(const struct condition *condition, const struct profile *profile,
                          uint32_t context, enum thread_state state)
{
    struct formatted room;
    const char *wanted = condition->value;
    const char *value = key_value(&condition->key, profile, context, state, &room);
    if (strcmp(value ?: "", wanted) == 0)
        return true;
    switch (condition->key.kind) {
    case KEY_THREAD:
        return text_equal(spell(&room, "", profile->contexts.items[context].tid), wanted);
    case KEY_STATE:
        return state_is_gc(state) && strcmp(wanted, "gc") == 0;
    case KEY_CONTAINER:
        return value && *wanted && text_starts_with(value, wanted);
    default:
        return false;
    }
}

bool conditions_hold(const struct condition *conditions, size_t count,
                     const struct profile *profile, uint32_t context, enum thread_state state)
{
    for (const struct condition *one = conditions; count && one < conditions + count; one++) {
        bool holds = value_matches(one, profile, context, state) != one->negated;
        for (const struct condition *other = conditions; other < conditions + count; other++)
            if (!one->negated && !other->negated && strcmp(one->key.name, other->key.name) == 0)
                holds |= value_matches(other, profile, context, state);
        if (!holds)
            return false;
    }
    return true;
}
