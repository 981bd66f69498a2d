#include "analysis/key.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

enum work_key work_key_by_name(const char *name)
{
    enum work_key work = 0;
    while (work < WORK_KEY_COUNT && strcmp(name, work_key_name(work)) != 0)
        work++;
    return work;
}

enum work_key key_work(const struct key *key)
{
    return key->kind == KEY_WORK ? work_key_by_name(key->name) : WORK_KEY_COUNT;
}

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
    if (text_starts_with(text, KEY_LABEL_PREFIX) && text[strlen(KEY_LABEL_PREFIX)])
        key->kind = KEY_LABEL;
    if (work_key_by_name(text) < WORK_KEY_COUNT)
        key->kind = KEY_WORK;
    return key->kind != KEY_NONE || fail(err, "unknown key '%s': use " KEY_NAMES, text);
}

static bool check_run_id(const char *text, struct error *err)
{
    size_t length = strspn(text, "0123456789abcdefABCDEF");
    return (!text[length] && length <= 2 * sizeof(uint64_t)) ||
           fail(err, "'%s' is not the id of a run: 'rbpf report --slowest' lists them", text);
}

bool condition_parse(char *text, struct condition *condition, struct error *err)
{
    char *equals = strchr(text, '=');
    if (!equals)
        return fail(err, "'%s' is not KEY=VALUE, such as state=io", text);
    *condition =
        (struct condition){.value = equals + 1, .negated = equals > text && equals[-1] == '!'};
    *(condition->negated ? equals - 1 : equals) = '\0';
    if (strcmp(text, "run") == 0) {
        condition->key = (struct key){.kind = KEY_RUN, .name = text};
        return check_run_id(condition->value, err);
    }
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

static const char *value_in(const struct key *key, const struct profile *profile,
                            const struct context *who, enum thread_state state,
                            struct formatted *room)
{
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
        return profile_label_value(profile, who->labels, key->name + strlen(KEY_LABEL_PREFIX));
    case KEY_WORK:
        return profile_label_value(profile, who->work, key->name);
    default:
        return NULL;
    }
}

const char *key_value(const struct key *key, const struct profile *profile, uint32_t context,
                      enum thread_state state, struct formatted *room)
{
    return value_in(key, profile, &profile->contexts.items[context], state, room);
}

struct formatted run_id(const struct run *run)
{
    struct formatted id;
    snprintf(id.text, sizeof(id.text), "%0*" PRIx64, RUN_IDENTITY_BITS / 4, run->identity);
    return id;
}

static bool run_matches(const char *id, const struct profile *profile, uint32_t run)
{
    if (!*id)
        return !run;
    uint64_t identity = strtoull(id, NULL, 16);
    while (run && profile->runs.items[run].identity != identity)
        run = profile->runs.items[run].parent;
    return run != 0;
}

/* Reports show only the end of a path, and Ruby code requires a file without its extension. */
static bool path_matches(const char *path, const char *wanted)
{
    static const char *const extensions[] = {"", ".rb", ".so"};
    for (size_t i = 0; i < ARRAY_SIZE(extensions); i++) {
        size_t length = strlen(wanted) + strlen(extensions[i]);
        if (length > strlen(path) || !text_ends_with(path, extensions[i]))
            continue;
        const char *end = path + strlen(path) - length;
        if (text_starts_with(end, wanted) && (end == path || end[-1] == '/'))
            return true;
    }
    return false;
}

/* The members of a sample that conditions are about. */
struct subject {
    const struct context *context;
    enum thread_state state;
    uint32_t run;
};

static bool value_matches(const struct condition *condition, const struct profile *profile,
                          struct subject subject)
{
    struct formatted room;
    const char *wanted = condition->value;
    if (condition->key.kind == KEY_RUN)
        return run_matches(wanted, profile, subject.run);
    enum thread_state state = subject.state;
    const char *value = value_in(&condition->key, profile, subject.context, state, &room);
    if (strcmp(value ?: "", wanted) == 0)
        return true;
    switch (condition->key.kind) {
    case KEY_THREAD:
        return text_equal(spell(&room, "", subject.context->tid), wanted);
    case KEY_STATE:
        return state_is_gc(state) && strcmp(wanted, "gc") == 0;
    case KEY_CONTAINER:
        return value && *wanted && text_starts_with(value, wanted);
    case KEY_WORK:
        return value && *wanted &&
               (key_work(&condition->key) == WORK_REQUIRE ||
                key_work(&condition->key) == WORK_TEST) &&
               path_matches(value, wanted);
    default:
        return false;
    }
}

static bool all_hold(const struct condition *conditions, size_t count,
                     const struct profile *profile, struct subject subject, unsigned kinds)
{
    for (const struct condition *one = conditions; count && one < conditions + count; one++) {
        if (!(kinds >> one->key.kind & 1))
            continue;
        bool holds = value_matches(one, profile, subject) != one->negated;
        for (const struct condition *other = conditions; other < conditions + count; other++)
            if (!one->negated && !other->negated && strcmp(one->key.name, other->key.name) == 0)
                holds |= value_matches(other, profile, subject);
        if (!holds)
            return false;
    }
    return true;
}

bool conditions_hold(const struct condition *conditions, size_t count,
                     const struct profile *profile, uint32_t context, enum thread_state state)
{
    struct subject subject = {.context = &profile->contexts.items[context], .state = state};
    return all_hold(conditions, count, profile, subject, ~(1U << KEY_RUN));
}

bool conditions_hold_for_run(const struct condition *conditions, size_t count,
                             const struct profile *profile, uint32_t run)
{
    return all_hold(conditions, count, profile, (struct subject){.run = run}, 1U << KEY_RUN);
}

bool conditions_hold_for_process(const struct condition *conditions, size_t count,
                                 const struct profile *profile, uint32_t process)
{
    struct subject subject = {.context = &(struct context){.process = process}};
    return all_hold(conditions, count, profile, subject, 1U << KEY_PID | 1U << KEY_CONTAINER);
}
