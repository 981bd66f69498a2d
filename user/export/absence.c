#include "export/absence.h"

#include "base/text.h"

#define KEYS_LISTED 12

static id_list keys_in_use(const struct profile *profile, enum key_kind kind)
{
    id_list keys = {0};
    CLEANUP(map_deinit) struct map seen = {0};
    vec_for_each (context, &profile->contexts) {
        uint32_t id = kind == KEY_LABEL ? context->labels : context->work;
        for (; id; id = profile->labels.items[id].previous) {
            uint32_t key = profile->labels.items[id].key;
            if (!map_get_number(&seen, key))
                vec_push(&keys, key);
            map_put_number(&seen, key, true);
        }
    }
    return keys;
}

/* Such as "endpoint, query, label.tenant", or NULL. */
static char *list_keys(const struct profile *profile)
{
    static const enum key_kind kinds[] = {KEY_WORK, KEY_LABEL};
    char *list = NULL;
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        CLEANUP(id_list_deinit) id_list keys = keys_in_use(profile, kinds[i]);
        vec_for_each (key, &keys) {
            if (count++ > KEYS_LISTED)
                break;
            AUTO_FREE char *before = list;
            list = count > KEYS_LISTED ? xasprintf("%s and more", before)
                                       : xasprintf("%s%s%s%.100s", before ?: "", before ? ", " : "",
                                                   kinds[i] == KEY_LABEL ? KEY_LABEL_PREFIX : "",
                                                   profile_text(profile, *key) ?: "");
        }
    }
    return list;
}

static bool is_absent(const struct profile *profile, const struct key *key)
{
    struct formatted room;
    for (uint32_t context = 0; context < profile->contexts.count; context++)
        if (key_value(key, profile, context, STATE_RUNNING, &room))
            return false;
    return key->kind == KEY_LABEL || key->kind == KEY_WORK;
}

static void tell_if_absent(const struct profile *profile, const struct key *key)
{
    if (!is_absent(profile, key))
        return;
    AUTO_FREE char *list = list_keys(profile);
    const char *hint =
        key->kind == KEY_LABEL ? ". A label is recorded only if --label names it" : "";
    if (list)
        message("no sample has the key %s. This profile has %s%s", key->name, list, hint);
    else
        message("no sample has the key %s, nor any other label or context%s", key->name, hint);
}

void tell_absent_keys(const struct profile *profile, const struct selection *selection)
{
    tell_if_absent(profile, &selection->by);
    vec_for_each (condition, &selection->where) {
        bool is_told = text_equal(condition->key.name, selection->by.name);
        for (const struct condition *earlier = selection->where.items; earlier < condition;
             earlier++)
            is_told |= text_equal(condition->key.name, earlier->key.name);
        if (!is_told)
            tell_if_absent(profile, &condition->key);
    }
}
