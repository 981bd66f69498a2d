#include "naming/labels.h"

#include <string.h>

#include "base/text.h"

#define CUT_MARK "..."
#define TEXT_SIZE (LABEL_VALUE_SIZE + sizeof(CUT_MARK))

/* Returns one more than its index. */
static uint32_t add_key(struct labeller *labeller, const char *name)
{
    for (uint32_t i = 0; i < labeller->keys.count; i++)
        if (text_equal(labeller->names[i], name))
            return i + 1;
    __u64 padded[LABEL_KEY_SIZE / 8] = {0};
    memcpy(padded, name, strnlen(name, LABEL_KEY_SIZE - 1));
    labeller->names[labeller->keys.count] = name;
    labeller->keys.hashes[labeller->keys.count] = label_key_hash(padded);
    return ++labeller->keys.count;
}

void labeller_init(struct labeller *labeller, const struct label_options *options)
{
    *labeller = (struct labeller){0};
    for (size_t i = 0; i < options->count; i++)
        add_key(labeller, options->keys[i]);
    labeller->shown = labeller->keys.count;
    if (options->when)
        labeller->keys.required = add_key(labeller, options->when);
}

struct label_keys label_keys_of(const struct label_options *options)
{
    struct labeller labeller;
    labeller_init(&labeller, options);
    return labeller.keys;
}

void labeller_deinit(struct labeller *labeller)
{
    for (size_t i = 0; i < MAX_LABELS; i++)
        map_deinit(&labeller->values[i]);
}

/* Leaves out a last character of which only the beginning was copied. */
static int whole_characters(const char *text, int length)
{
    char tail[5] = {0};
    uint32_t codepoint;
    for (int back = 1; back <= 3 && back <= length; back++) {
        memcpy(tail, text + length - back, (size_t)back);
        if ((unsigned char)tail[0] >= 0xc0)
            return utf8_decode(tail, &codepoint) ? length : length - back;
    }
    return length;
}

static void describe(const struct label_value *value, char text[TEXT_SIZE])
{
    int length = (int)(value->length % LABEL_VALUE_SIZE);
    switch (value->kind) {
    case LABEL_TEXT:
        snprintf(text, TEXT_SIZE, "%.*s", length, value->text);
        break;
    case LABEL_CUT_TEXT:
        snprintf(text, TEXT_SIZE, "%.*s" CUT_MARK, whole_characters(value->text, length),
                 value->text);
        break;
    case LABEL_INTEGER:
        snprintf(text, TEXT_SIZE, "%lld", value->integer);
        break;
    default:
        snprintf(text, TEXT_SIZE, "%s", value->kind == LABEL_TRUE ? "true" : "[object]");
    }
}

static uint32_t intern_value(struct labeller *labeller, struct profile *profile, size_t index,
                             const struct label_value *value)
{
    char text[TEXT_SIZE];
    describe(value, text);
    const char *name = labeller->names[index];
    struct map *met = &labeller->values[index];
    uint64_t hash = hash_bytes(0, text, strlen(text));
    if (map_get_number(met, hash))
        return profile_string(profile, text);

    if (met->count == MAX_LABEL_VALUES) {
        profile_note(profile, "label %s has more than %d values: later ones are shown as [other]",
                     name, MAX_LABEL_VALUES);
        return profile_string(profile, "[other]");
    }
    map_put_number(met, hash, true);
    if (value->kind == LABEL_CUT_TEXT)
        profile_note(profile, "label %s has values over %d bytes long, which are cut", name,
                     LABEL_VALUE_SIZE - 1);
    else if (value->kind == LABEL_OTHER)
        profile_note(profile,
                     "label %s is shown as [object] where it is not a String, a Symbol or an "
                     "Integer of up to 63 bits",
                     name);
    return profile_string(profile, text);
}

uint32_t labeller_intern(struct labeller *labeller, struct profile *profile,
                         const struct label_value *values)
{
    if (labeller->generation != profile->generation)
        labeller_deinit(labeller);
    labeller->generation = profile->generation;

    uint32_t labels = 0;
    for (size_t i = 0; i < labeller->shown; i++)
        if (values[i].kind != LABEL_UNSET)
            labels = profile_label(profile, labels, profile_string(profile, labeller->names[i]),
                                   intern_value(labeller, profile, i, &values[i]));
    return labels;
}
