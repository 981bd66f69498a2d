/*
 * The importers of JSON. Most changes of bytes would only try Jansson's parser, so most mutations
 * change one value of the document instead.
 */
#include "fuzz.h"
#include "import/document.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* An item of an array, or with a key a member of an object. */
struct place {
    json_t *parent;
    const char *key;
    size_t index;
    json_t *value;
};

typedef VEC(struct place) place_list;

static void find_places(json_t *parent, place_list *places)
{
    const char *key;
    size_t index;
    json_t *value;
    json_object_foreach (parent, key, value) {
        vec_push(places, (struct place){parent, key, 0, value});
        find_places(value, places);
    }
    json_array_foreach (parent, index, value) {
        vec_push(places, (struct place){parent, NULL, index, value});
        find_places(value, places);
    }
}

static size_t below(size_t limit, unsigned *seed)
{
    return (size_t)rand_r(seed) % limit;
}

static json_t *other_value(const place_list *places, unsigned *seed)
{
    static const double reals[] = {0.5, -0.5, 1e-9, 4.6e9, 4.6e12, 4.6e18, 1e300, -1e300};
    switch (below(6, seed)) {
    case 0:
        return json_integer((json_int_t)below(8, seed) - 1);
    case 1:
        return json_integer((json_int_t)((1ULL << below(64, seed)) - below(2, seed)));
    case 2:
        return json_real(reals[below(ARRAY_SIZE(reals), seed)]);
    case 3:
        return below(2, seed) ? json_null() : json_string("");
    default:
        return json_deep_copy(places->items[below(places->count, seed)].value);
    }
}

static void mutate(const place_list *places, unsigned *seed)
{
    struct place place = places->items[below(places->count, seed)];
    size_t kind = below(8, seed);
    if (kind == 0 && place.key)
        json_object_del(place.parent, place.key);
    else if (kind == 0)
        json_array_remove(place.parent, place.index);
    else if (place.key)
        json_object_set_new(place.parent, place.key, other_value(places, seed));
    else if (kind == 1)
        json_array_insert(place.parent, place.index, place.value);
    else
        json_array_set_new(place.parent, place.index, other_value(places, seed));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    json_object_seed(1);
    json_auto_t *root = below(4, &seed) ? json_loadb((const char *)data, size, 0, NULL) : NULL;
    place_list places = {0};
    find_places(root, &places);
    if (places.count)
        mutate(&places, &seed);
    size_t wanted = places.count ? json_dumpb(root, NULL, 0, JSON_COMPACT) : 0;
    vec_deinit(&places);
    return wanted && wanted <= room ? json_dumpb(root, (char *)data, room, JSON_COMPACT)
                                    : LLVMFuzzerMutate(data, size, room);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (looks_like_json(data, size))
        fuzz_profile(data, size);
    return 0;
}
