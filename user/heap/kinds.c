#include "heap/kinds.h"

#include "base/text.h"
#include "cruby.h"
#include "ruby/class_names.h"

/* Each object that has a singleton class has a key of its own, so they are forgotten past this. */
#define MAX_KEYS (1 << 17)

void kinds_init(struct kinds *kinds)
{
    *kinds = (struct kinds){0};
    strings_init(&kinds->names);
    vec_push(&kinds->list, (struct kind){0});
}

void kinds_deinit(struct kinds *kinds)
{
    strings_deinit(&kinds->names);
    vec_deinit(&kinds->list);
    map_deinit(&kinds->by_key);
}

static uint32_t kind_by_name(struct kinds *kinds, const struct ruby *ruby, const uint64_t *words)
{
    AUTO_FREE char *bytes = ruby_object_class_name(ruby, words[0], words[1]);
    if (!bytes || kinds->list.count == 1 << KIND_BITS)
        return 0;
    AUTO_FREE char *name = text_valid(bytes);
    uint32_t kind = strings_intern(&kinds->names, name, strlen(name));
    uint64_t type = words[0] & CRUBY_TYPE_MASK;
    if (kind == kinds->list.count)
        vec_push(&kinds->list,
                 (struct kind){
                     .type = type == CRUBY_T_IMEMO ? words[0] & CRUBY_IMEMO_MASK : type,
                     .is_internal = type == CRUBY_T_IMEMO || !words[1],
                 });
    return kind;
}

uint32_t kind_of(struct kinds *kinds, const struct ruby *ruby, const uint64_t *words)
{
    uint64_t key = ruby_class_name_key(words[0], words[1]);
    if (key == kinds->last_key)
        return kinds->last_kind;
    uint64_t number = map_get_number(&kinds->by_key, key);
    if (!number) {
        if (kinds->by_key.count == MAX_KEYS)
            map_deinit(&kinds->by_key);
        number = kind_by_name(kinds, ruby, words) + 1;
        map_put_number(&kinds->by_key, key, number);
    }
    kinds->last_key = key;
    return kinds->last_kind = (uint32_t)number - 1;
}
