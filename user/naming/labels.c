#include "naming/labels.h"

#include <string.h>

void labeller_forget(struct labeller *labeller)
{
    for (size_t i = 0; i < MAX_LABELS; i++)
        map_deinit(&labeller->values[i]);
}

uint32_t labeller_intern(struct labeller *labeller, size_t label, const struct context_value *value)
{
    struct profile *profile = labeller->profile;
    AUTO_FREE char *text = value_text(value);
    const char *name = labeller->set->label_names[label];
    struct map *met = &labeller->values[label];
    uint64_t hash = hash_bytes(0, text, strlen(text));
    labeller->was_set[label] = true;
    if (map_get_number(met, hash))
        return profile_string(profile, text);

    if (met->count == MAX_LABEL_VALUES) {
        profile_note(profile, "label %s has more than %d values: later ones are shown as [other]",
                     name, MAX_LABEL_VALUES);
        return profile_string(profile, "[other]");
    }
    map_put_number(met, hash, true);
    if (value->kind == VALUE_CUT_TEXT)
        profile_note(profile, "label %s has values over %d bytes long, which are cut", name,
                     MAX_LABEL_LENGTH);
    else if (value->kind == VALUE_OTHER)
        profile_note(profile,
                     "label %s is shown as [object] where it is not a String, a Symbol, a class or "
                     "an Integer of up to 63 bits",
                     name);
    return profile_string(profile, text);
}

uint32_t labeller_set(const struct labeller *labeller, const uint32_t values[MAX_LABELS])
{
    struct profile *profile = labeller->profile;
    uint32_t labels = 0;
    for (size_t i = 0; i < labeller->set->label_count; i++)
        if (values[i])
            labels = profile_label(
                profile, labels, profile_string(profile, labeller->set->label_names[i]), values[i]);
    return labels;
}

void labeller_note_unset(const struct labeller *labeller)
{
    for (size_t i = 0; i < labeller->set->label_count; i++)
        if (!labeller->was_set[i])
            profile_note(labeller->profile,
                         "label %s never appeared: no sample had a value where --label looked",
                         labeller->set->label_names[i]);
}
