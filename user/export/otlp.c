#include "export/otlp.h"

#include "analysis/runs.h"
#include "base/text.h"
#include "export/protobuf.h"

// clang-format off
enum { REQUEST_RESOURCE_PROFILES = 1, REQUEST_DICTIONARY = 2 };
enum { RESOURCE_PROFILES_RESOURCE = 1, RESOURCE_PROFILES_SCOPES = 2, RESOURCE_ATTRIBUTES = 1 };
enum { SCOPE_PROFILES_SCOPE = 1, SCOPE_PROFILES_PROFILES = 2, SCOPE_NAME = 1, SCOPE_VERSION = 2 };
enum { ATTRIBUTE_KEY = 1, ATTRIBUTE_VALUE = 2, ANY_VALUE_STRING = 1 };
enum { OTLP_SAMPLE_TYPE = 1, OTLP_SAMPLES, OTLP_TIME, OTLP_DURATION, OTLP_PERIOD_TYPE, OTLP_PERIOD,
       OTLP_PROFILE_ID };
enum { OTLP_SAMPLE_STACK = 1, OTLP_SAMPLE_ATTRIBUTES = 2, OTLP_SAMPLE_VALUES = 4 };
enum { OTLP_STACK_LOCATIONS = 1 };
enum { OTLP_LOCATION_MAPPING = 1, OTLP_LOCATION_ADDRESS, OTLP_LOCATION_LINES,
       OTLP_LOCATION_ATTRIBUTES };
enum { OTLP_FUNCTION_NAME = 1, OTLP_FUNCTION_FILE = 3, OTLP_FUNCTION_START_LINE = 4 };
enum { OTLP_MAPPING_LIMIT = 2, OTLP_MAPPING_FILE = 4, OTLP_MAPPING_ATTRIBUTES = 5 };
// clang-format on

/* The tables of the dictionary, by their field numbers. */
enum table_field {
    TABLE_MAPPINGS = 1,
    TABLE_LOCATIONS,
    TABLE_FUNCTIONS,
    TABLE_LINKS,
    TABLE_STRINGS,
    TABLE_ATTRIBUTES,
    TABLE_STACKS,
    TABLE_END,
};

struct table {
    byte_buffer entries; /* encoded, as fields of the dictionary */
    struct map index;    /* a hash of an entry, to one more than its index */
};

struct encoder {
    const struct view *view;
    struct table tables[TABLE_END];
    uint32_t *location_of_site;
};

/* The index of the entry with these bytes, which is added if it is new. */
static uint32_t enter(struct encoder *encoder, enum table_field field, const void *bytes,
                      size_t size)
{
    struct table *table = &encoder->tables[field];
    uint64_t key = hash_bytes(0, size ? bytes : "", size);
    if (!map_get_number(&table->index, key)) {
        protobuf_bytes(&table->entries, field, bytes, size);
        map_put_number(&table->index, key, table->index.count + 1);
    }
    return (uint32_t)map_get_number(&table->index, key) - 1;
}

static uint32_t string_of(struct encoder *encoder, const char *text)
{
    AUTO_FREE char *printable = text_printable(text ?: "");
    return enter(encoder, TABLE_STRINGS, printable, strlen(printable));
}

/* The text goes in place: receivers ignore a value that is given as an index of a string. */
static void put_value(byte_buffer *attribute, const char *text)
{
    CLEANUP(buffer_deinit) byte_buffer value = {0};
    protobuf_text(&value, ANY_VALUE_STRING, text);
    protobuf_nest(attribute, ATTRIBUTE_VALUE, &value);
}

/* Adds to a packed list of indexes, unless there is no value. */
static void add_attribute(struct encoder *encoder, byte_buffer *list, const char *key,
                          const char *value)
{
    if (!value || !*value)
        return;
    CLEANUP(buffer_deinit) byte_buffer attribute = {0};
    AUTO_FREE char *printable = text_printable(value);
    protobuf_number(&attribute, ATTRIBUTE_KEY, string_of(encoder, key));
    put_value(&attribute, printable);
    buffer_varint(list, enter(encoder, TABLE_ATTRIBUTES, attribute.items, attribute.count));
}

static void put_only_attribute(struct encoder *encoder, byte_buffer *to, unsigned field,
                               const char *key, const char *value)
{
    CLEANUP(buffer_deinit) byte_buffer list = {0};
    add_attribute(encoder, &list, key, value);
    if (list.count)
        protobuf_nest(to, field, &list);
}

/* Addresses are those of the ELF file, so a mapping starts at zero and has no known end. */
static uint32_t mapping_of(struct encoder *encoder, const struct site *site)
{
    const char *library = site->kind == FRAME_NATIVE ? site->library : NULL;
    CLEANUP(buffer_deinit) byte_buffer mapping = {0};
    protobuf_number(&mapping, OTLP_MAPPING_LIMIT, library ? INT64_MAX : 0);
    protobuf_number(&mapping, OTLP_MAPPING_FILE,
                    string_of(encoder, library ?: PPROF_KIND_MAPPINGS[site->kind]));
    put_only_attribute(encoder, &mapping, OTLP_MAPPING_ATTRIBUTES,
                       "process.executable.build_id.gnu", site->build_id);
    return enter(encoder, TABLE_MAPPINGS, mapping.items, mapping.count);
}

/* OTLP's lines begin at 1, where evaluated code can have any. */
static uint64_t known_line(int32_t line)
{
    return line > 0 ? (uint64_t)line : 0;
}

static uint32_t function_of(struct encoder *encoder, const struct site *site)
{
    CLEANUP(buffer_deinit) byte_buffer function = {0};
    protobuf_number(&function, OTLP_FUNCTION_NAME, string_of(encoder, site->name));
    if (site->kind != FRAME_CFUNC) {
        protobuf_number(&function, OTLP_FUNCTION_FILE, string_of(encoder, site->file));
        protobuf_number(&function, OTLP_FUNCTION_START_LINE, known_line(site->first_line));
    }
    return enter(encoder, TABLE_FUNCTIONS, function.items, function.count);
}

static uint32_t location_of(struct encoder *encoder, const struct site *site)
{
    static const char *const frame_types[FRAME_KIND_COUNT] = {[FRAME_RUBY] = "ruby",
                                                              [FRAME_CFUNC] = "ruby",
                                                              [FRAME_NATIVE] = "native",
                                                              [FRAME_KERNEL] = "kernel"};
    CLEANUP(buffer_deinit) byte_buffer location = {0};
    CLEANUP(buffer_deinit) byte_buffer line = {0};
    protobuf_number(&location, OTLP_LOCATION_MAPPING, mapping_of(encoder, site));
    protobuf_number(&location, OTLP_LOCATION_ADDRESS, site->address);
    protobuf_number(&line, LINE_FUNCTION, function_of(encoder, site));
    protobuf_number(&line, LINE_NUMBER, site->kind == FRAME_CFUNC ? 0 : known_line(site->line));
    protobuf_nest(&location, OTLP_LOCATION_LINES, &line);
    put_only_attribute(encoder, &location, OTLP_LOCATION_ATTRIBUTES, "profile.frame.type",
                       frame_types[site->kind]);
    return enter(encoder, TABLE_LOCATIONS, location.items, location.count);
}

static uint32_t stack_of(struct encoder *encoder, const struct row *row)
{
    const struct sites *sites = &encoder->view->sites;
    CLEANUP(id_list_deinit) id_list frames = {0};
    CLEANUP(buffer_deinit) byte_buffer leaf_first = {0};
    CLEANUP(buffer_deinit) byte_buffer stack = {0};
    view_unfold(encoder->view, row->stack, &frames);
    if (!frames.count)
        vec_push(&frames, sites->no_ruby);
    while (frames.count) {
        uint32_t site = frames.items[--frames.count], *location = &encoder->location_of_site[site];
        *location = *location ?: location_of(encoder, &sites->all.items[site]);
        buffer_varint(&leaf_first, *location);
    }
    protobuf_nest(&stack, OTLP_STACK_LOCATIONS, &leaf_first);
    return enter(encoder, TABLE_STACKS, stack.items, stack.count);
}

static void put_sample(struct encoder *encoder, byte_buffer *to, const struct row *row,
                       uint64_t value)
{
    const struct profile *profile = encoder->view->profile;
    CLEANUP(buffer_deinit) byte_buffer sample = {0};
    CLEANUP(buffer_deinit) byte_buffer list = {0};
    protobuf_number(&sample, OTLP_SAMPLE_STACK, stack_of(encoder, row));
    add_attribute(encoder, &list, "state", state_name(row->state));
    for (uint32_t id = profile->contexts.items[row->context].labels; id;) {
        struct label label = profile->labels.items[id];
        add_attribute(encoder, &list, profile_text(profile, label.key),
                      profile_text(profile, label.value));
        id = label.previous;
    }
    protobuf_nest(&sample, OTLP_SAMPLE_ATTRIBUTES, &list);
    buffer_varint(&list, value);
    protobuf_nest(&sample, OTLP_SAMPLE_VALUES, &list);
    protobuf_nest(to, OTLP_SAMPLES, &sample);
}

/* What the values of a profile are. */
struct measure {
    const char *type, *unit;
    const char *period_type, *period_unit;
    uint64_t period;
    uint64_t divisor; /* of a row's value */
};

/* The BPF sampler's CPU time always is, also at a lowered rate. Polling shares out measured time.
 */
static bool is_in_whole_periods(const struct view *view, uint64_t period)
{
    bool is_whole = period && text_equal(profile_sampler(view->profile), "bpf");
    vec_for_each (row, &view->rows)
        is_whole = is_whole && row->amount.value % period == 0;
    return is_whole;
}

/*
 * Pyroscope names a profile for its period's type, and refuses one whose period is zero. It shows
 * CPU time beside that of other profilers only if it comes as a count of periods.
 */
static struct measure measure_of(const struct view *view)
{
    static const char *const memory_types[MEMORY_METRIC_COUNT] = {PPROF_MEMORY_TYPES};
    const struct profile *profile = view->profile;
    const char *unit = unit_name(view->metric->unit);
    if (view_is_of_objects(view))
        return (struct measure){memory_types[memory_metric_of(profile, view->selection->metric)],
                                unit,
                                "memory",
                                unit,
                                1,
                                1};
    if (!view_is_of_time(view))
        return (struct measure){PPROF_TOUCHED_TYPE, unit, "page_faults", unit, 1, 1};
    if (view_is_unweighted(view))
        return (struct measure){"samples", "count", "samples", "count", 1, 1};
    const char *time = profile->mode == MODE_WALL ? "wall" : "cpu";
    uint64_t period = tick_ns(profile);
    if (profile->mode != MODE_WALL && is_in_whole_periods(view, period))
        return (struct measure){"samples", "count", time, unit, period, period};
    return (struct measure){time, unit, time, unit, period ?: 1, 1};
}

static void put_type(struct encoder *encoder, byte_buffer *to, unsigned field, const char *type,
                     const char *unit)
{
    CLEANUP(buffer_deinit) byte_buffer pair = {0};
    protobuf_number(&pair, VALUE_TYPE, string_of(encoder, type));
    protobuf_number(&pair, VALUE_UNIT, string_of(encoder, unit));
    protobuf_nest(to, field, &pair);
}

static void put_profile(struct encoder *encoder, byte_buffer *to)
{
    const struct view *view = encoder->view;
    struct measure measure = measure_of(view);
    put_type(encoder, to, OTLP_SAMPLE_TYPE, measure.type, measure.unit);
    vec_for_each (row, &view->rows)
        put_sample(encoder, to, row, row->amount.value / measure.divisor);
    protobuf_fixed64(to, OTLP_TIME, view->profile->start_unix_ns);
    protobuf_number(to, OTLP_DURATION, view->profile->duration_ns);
    put_type(encoder, to, OTLP_PERIOD_TYPE, measure.period_type, measure.period_unit);
    protobuf_number(to, OTLP_PERIOD, measure.period);
}

static void put_resource(byte_buffer *to, const otlp_attributes *attributes)
{
    CLEANUP(buffer_deinit) byte_buffer resource = {0};
    CLEANUP(buffer_deinit) byte_buffer pair = {0};
    vec_for_each (attribute, attributes) {
        protobuf_text(&pair, ATTRIBUTE_KEY, attribute->key);
        put_value(&pair, attribute->value);
        protobuf_nest(&resource, RESOURCE_ATTRIBUTES, &pair);
    }
    protobuf_nest(to, RESOURCE_PROFILES_RESOURCE, &resource);
}

/* It comes of the contents, so a receiver can tell a request that was sent twice. */
static void put_id(byte_buffer *profile, const byte_buffer *resource, const byte_buffer *dictionary)
{
    const byte_buffer *contents[] = {profile, resource, dictionary};
    uint64_t id[] = {1, 2};
    for (size_t half = 0; half < ARRAY_SIZE(id); half++)
        for (size_t i = 0; i < ARRAY_SIZE(contents); i++)
            id[half] = hash_bytes(id[half], contents[i]->items, contents[i]->count);
    protobuf_bytes(profile, OTLP_PROFILE_ID, id, sizeof(id));
}

static void put_scope(byte_buffer *to, byte_buffer *profile)
{
    CLEANUP(buffer_deinit) byte_buffer scope = {0};
    CLEANUP(buffer_deinit) byte_buffer scope_profiles = {0};
    protobuf_text(&scope, SCOPE_NAME, "rbpf");
    protobuf_text(&scope, SCOPE_VERSION, RBPF_VERSION);
    protobuf_nest(&scope_profiles, SCOPE_PROFILES_SCOPE, &scope);
    protobuf_nest(&scope_profiles, SCOPE_PROFILES_PROFILES, profile);
    protobuf_nest(to, RESOURCE_PROFILES_SCOPES, &scope_profiles);
}

void otlp_encode(const struct view *view, const otlp_attributes *resource, byte_buffer *request)
{
    struct encoder encoder = {.view = view,
                              .location_of_site = xcalloc(view->sites.all.count, sizeof(uint32_t))};
    /* Every table begins with an empty entry, which an index of zero means. */
    for (enum table_field field = TABLE_MAPPINGS; field < TABLE_END; field++)
        enter(&encoder, field, "", 0);
    CLEANUP(buffer_deinit) byte_buffer profile = {0};
    put_profile(&encoder, &profile);
    free(encoder.location_of_site);

    CLEANUP(buffer_deinit) byte_buffer dictionary = {0};
    for (enum table_field field = TABLE_MAPPINGS; field < TABLE_END; field++) {
        struct table *table = &encoder.tables[field];
        buffer_bytes(&dictionary, table->entries.items, table->entries.count);
        buffer_deinit(&table->entries);
        map_deinit(&table->index);
    }

    CLEANUP(buffer_deinit) byte_buffer resource_profiles = {0};
    put_resource(&resource_profiles, resource);
    put_id(&profile, &resource_profiles, &dictionary);
    put_scope(&resource_profiles, &profile);
    protobuf_nest(request, REQUEST_RESOURCE_PROFILES, &resource_profiles);
    protobuf_nest(request, REQUEST_DICTIONARY, &dictionary);
}
