#include "export/pprof.h"

#include "analysis/runs.h"
#include "base/text.h"
#include "export/deflater.h"
#include "export/protobuf.h"
#include "export/report.h"

struct mapping {
    uint32_t file; /* string */
    uint32_t build_id;
    uint64_t limit;
};

/* Every id is given out in sequence from 1, as some stores demand. */
struct encoder {
    const struct view *view;
    bool with_labels;
    struct deflater deflater;
    struct strings strings; /* pprof's string 0 is the empty one */
    id_list locations;      /* the sites in use */
    uint32_t *location_of_site;
    VEC(struct mapping) mappings;
    struct map mapping_index;
    struct map function_index;
    char *work_labels[WORK_KEY_COUNT]; /* the label's key, for those in use */
    byte_buffer message;
    byte_buffer part;
};

/* pprof's lines are int64, which protobuf writes in two's complement. */
static void put_line(byte_buffer *to, unsigned field, int32_t line)
{
    protobuf_number(to, field, (uint64_t)(int64_t)line);
}

/* Moves `part` into `message`, and `message` into the file. */
static void end_part(struct encoder *encoder, unsigned field)
{
    protobuf_nest(&encoder->message, field, &encoder->part);
}

static void end_message(struct encoder *encoder, enum pprof_profile_field field)
{
    protobuf_nest(&encoder->deflater.input, field, &encoder->message);
    deflater_drain(&encoder->deflater);
}

static uint32_t string_of(struct encoder *encoder, const char *text)
{
    return text && *text ? strings_intern(&encoder->strings, text, strlen(text)) : 0;
}

static void put_value_type(struct encoder *encoder, enum pprof_profile_field field,
                           const char *type, const char *unit)
{
    protobuf_number(&encoder->message, VALUE_TYPE, string_of(encoder, type));
    protobuf_number(&encoder->message, VALUE_UNIT, string_of(encoder, unit));
    end_message(encoder, field);
}

/* In their usual order. Zero for one that is not written. */
static uint32_t memory_value(const struct view *view, enum memory_metric metric)
{
    uint32_t id = profile_find_memory_metric(view->profile, metric);
    return view_is_of_objects(view) && view->selection->beside >> id & 1 ? id : 0;
}

static bool is_heap_profile(const struct view *view)
{
    return view_is_of_objects(view) && view->selection->beside;
}

static void put_heap_types(struct encoder *encoder)
{
    static const char *const types[MEMORY_METRIC_COUNT] = {PPROF_MEMORY_TYPES};
    const struct view *view = encoder->view;
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++) {
        if (memory_value(view, metric))
            put_value_type(encoder, PPROF_SAMPLE_TYPE, types[metric],
                           unit_name(memory_metric(metric)->unit));
        if (memory_value(view, metric) == view->selection->metric)
            protobuf_number(&encoder->deflater.input, PPROF_DEFAULT_SAMPLE_TYPE,
                            string_of(encoder, types[metric]));
    }
    put_value_type(encoder, PPROF_PERIOD_TYPE, "space", "bytes");
}

static void put_head(struct encoder *encoder)
{
    const struct view *view = encoder->view;
    const struct profile *profile = view->profile;
    const char *time = mode_name(profile->mode == MODE_ALLOC ? MODE_CPU : profile->mode) ?: "time";
    byte_buffer *file = &encoder->deflater.input;
    if (!is_heap_profile(view))
        put_value_type(encoder, PPROF_SAMPLE_TYPE, "samples", "count");
    if (is_heap_profile(view)) {
        put_heap_types(encoder);
    } else if (profile->mode == MODE_FAULTS) {
        put_value_type(encoder, PPROF_SAMPLE_TYPE, PPROF_TOUCHED_TYPE, "bytes");
        put_value_type(encoder, PPROF_PERIOD_TYPE, "space", "bytes");
    } else if (!view_is_of_time(view)) {
        put_value_type(encoder, PPROF_SAMPLE_TYPE, view->metric->name,
                       unit_name(view->metric->unit));
    } else if (!view_is_unweighted(view)) {
        put_value_type(encoder, PPROF_SAMPLE_TYPE, time, "nanoseconds");
        put_value_type(encoder, PPROF_PERIOD_TYPE, time, "nanoseconds");
        protobuf_number(file, PPROF_PERIOD, tick_ns(profile));
    }
    protobuf_number(file, PPROF_TIME, profile->start_unix_ns);
    protobuf_number(file, PPROF_DURATION, profile->duration_ns);
    vec_for_each (note, &profile->notes)
        protobuf_number(file, PPROF_COMMENT, string_of(encoder, *note));
}

static bool is_program_label(const struct view *view, const char *key)
{
    const struct profile *profile = view->profile;
    vec_for_each (context, &profile->contexts)
        if (profile_label_value(profile, context->labels, key))
            return true;
    return false;
}

static void name_work_labels(struct encoder *encoder)
{
    AUTO_FREE char *comment = NULL;
    for (enum work_key work = 0; work < WORK_KEY_COUNT; work++) {
        if (!work_is_present(encoder->view, work))
            continue;
        char **key = &encoder->work_labels[work];
        *key = xstrdup(work_key_name(work));
        while (is_program_label(encoder->view, *key)) {
            AUTO_FREE char *taken = *key;
            *key = xasprintf(PPROF_CONTEXT_PREFIX "%s", taken);
        }
        AUTO_FREE char *before = comment;
        comment = xasprintf("%s %s", before ?: PPROF_CONTEXT_COMMENT, *key);
    }
    protobuf_number(&encoder->deflater.input, PPROF_COMMENT, string_of(encoder, comment));
}

static void put_label(struct encoder *encoder, const char *key, const char *text, uint64_t number)
{
    if (!number && !(text && *text))
        return;
    protobuf_number(&encoder->part, LABEL_KEY, string_of(encoder, key));
    protobuf_number(&encoder->part, LABEL_TEXT, string_of(encoder, text));
    protobuf_number(&encoder->part, LABEL_NUMBER, number);
    end_part(encoder, SAMPLE_LABEL);
}

static void put_program_label(struct encoder *encoder, const char *key, const char *value)
{
    static const char *const own_keys[] = {"pid",   "tid",       "process", "thread",
                                           "state", "container", "pod"};
    bool taken = text_starts_with(key, PPROF_LABEL_PREFIX);
    for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++)
        taken |= strcmp(key, own_keys[i]) == 0;
    AUTO_FREE char *prefixed = taken ? xasprintf(PPROF_LABEL_PREFIX "%s", key) : NULL;
    put_label(encoder, prefixed ?: key, value, 0);
}

static void put_labels(struct encoder *encoder, const struct row *row)
{
    const struct profile *profile = encoder->view->profile;
    const struct context *context = &profile->contexts.items[row->context];
    const struct process *process = &profile->processes.items[context->process];
    put_label(encoder, "pid", NULL, process->pid);
    put_label(encoder, "tid", NULL, context->tid);
    put_label(encoder, "process", process->title, 0);
    put_label(encoder, "container", process->container, 0);
    put_label(encoder, "pod", process->pod, 0);
    put_label(encoder, "thread", profile_text(profile, context->thread_name), 0);
    put_label(encoder, "state", state_name(row->state), 0);
    for (uint32_t id = context->labels; id; id = profile->labels.items[id].previous) {
        const struct label *label = &profile->labels.items[id];
        put_program_label(encoder, profile_text(profile, label->key),
                          profile_text(profile, label->value));
    }
    for (enum work_key work = 0; work < WORK_KEY_COUNT; work++)
        put_label(encoder, encoder->work_labels[work], work_value(profile, row->context, work), 0);
}

static void put_values(struct encoder *encoder, const struct row *row)
{
    const struct view *view = encoder->view;
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++)
        if (memory_value(view, metric))
            buffer_varint(&encoder->part,
                          view_amount_of(view, row, memory_value(view, metric)).weight);
    if (!is_heap_profile(view))
        buffer_varint(&encoder->part, row->amount.count);
    if (!is_heap_profile(view) && !view_is_unweighted(view))
        buffer_varint(&encoder->part, row->amount.weight);
    end_part(encoder, SAMPLE_VALUE);
}

static void put_sample(struct encoder *encoder, const struct row *row, id_list *stack)
{
    view_unfold(encoder->view, row->stack, stack);
    if (!stack->count)
        vec_push(stack, encoder->view->sites.no_ruby);
    for (size_t depth = stack->count; depth > 0; depth--) {
        uint32_t site = stack->items[depth - 1];
        if (!encoder->location_of_site[site]) {
            vec_push(&encoder->locations, site);
            encoder->location_of_site[site] = (uint32_t)encoder->locations.count;
        }
        buffer_varint(&encoder->part, encoder->location_of_site[site]);
    }
    end_part(encoder, SAMPLE_LOCATION);
    put_values(encoder, row);
    if (encoder->with_labels)
        put_labels(encoder, row);
    end_message(encoder, PPROF_SAMPLE);
}

static uint64_t mapping_of(struct encoder *encoder, const struct site *site)
{
    const char *library = site->kind == FRAME_NATIVE ? site->library : NULL;
    struct mapping mapping = {.file =
                                  string_of(encoder, library ?: PPROF_KIND_MAPPINGS[site->kind]),
                              .build_id = string_of(encoder, site->build_id)};
    uint64_t key = (uint64_t)mapping.file << 32 | mapping.build_id;
    if (!map_get_number(&encoder->mapping_index, key)) {
        vec_push(&encoder->mappings, mapping);
        map_put_number(&encoder->mapping_index, key, encoder->mappings.count);
    }
    uint64_t id = map_get_number(&encoder->mapping_index, key);
    if (site->address >= encoder->mappings.items[id - 1].limit)
        encoder->mappings.items[id - 1].limit = site->address + 1;
    return id;
}

/* With a system name equal to its name, pprof would strip <main> as if it were a C++ template. */
static uint64_t function_of(struct encoder *encoder, const struct site *site)
{
    uint32_t fields[] = {string_of(encoder, site->name),
                         string_of(encoder, site->kind == FRAME_CFUNC ? NULL : site->file),
                         (uint32_t)site->first_line};
    uint64_t key = hash_bytes(0, fields, sizeof(fields));
    uint64_t id = map_get_number(&encoder->function_index, key);
    if (id)
        return id;
    id = encoder->function_index.count + 1;
    map_put_number(&encoder->function_index, key, id);
    protobuf_number(&encoder->message, FUNCTION_ID, id);
    protobuf_number(&encoder->message, FUNCTION_NAME, fields[0]);
    protobuf_number(&encoder->message, FUNCTION_FILE, fields[1]);
    put_line(&encoder->message, FUNCTION_FIRST_LINE, site->first_line);
    end_message(encoder, PPROF_FUNCTION);
    return id;
}

static void put_location(struct encoder *encoder, uint32_t site_id)
{
    const struct site *site = &encoder->view->sites.all.items[site_id];
    protobuf_number(&encoder->part, LINE_FUNCTION, function_of(encoder, site));
    put_line(&encoder->part, LINE_NUMBER, site->kind == FRAME_CFUNC ? 0 : site->line);
    protobuf_number(&encoder->message, LOCATION_ID, encoder->location_of_site[site_id]);
    protobuf_number(&encoder->message, LOCATION_MAPPING, mapping_of(encoder, site));
    protobuf_number(&encoder->message, LOCATION_ADDRESS, site->address);
    end_part(encoder, LOCATION_LINE);
    end_message(encoder, PPROF_LOCATION);
}

static void put_mappings(struct encoder *encoder)
{
    uint64_t id = 0;
    vec_for_each (mapping, &encoder->mappings) {
        protobuf_number(&encoder->message, MAPPING_ID, ++id);
        protobuf_number(&encoder->message, MAPPING_LIMIT, mapping->limit);
        protobuf_number(&encoder->message, MAPPING_FILE, mapping->file);
        protobuf_number(&encoder->message, MAPPING_BUILD_ID, mapping->build_id);
        /* These keep pprof from looking for the binary to symbolize it again. */
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
            protobuf_number(&encoder->message, field, true);
        end_message(encoder, PPROF_MAPPING);
    }
}

static void put_strings(struct encoder *encoder)
{
    vec_for_each (text, &encoder->strings.texts) {
        AUTO_FREE char *printable = text_printable(*text ?: "");
        buffer_bytes(&encoder->message, printable, strlen(printable));
        end_message(encoder, PPROF_STRING);
    }
}

/* Returns the size before compression. */
static size_t encode(const struct view *view, bool with_labels, deflater_sink *sink, void *context)
{
    struct encoder encoder = {.view = view,
                              .with_labels = with_labels,
                              .location_of_site = xcalloc(view->sites.all.count, sizeof(uint32_t))};
    strings_init(&encoder.strings);
    deflater_init(&encoder.deflater, sink, context);

    put_head(&encoder);
    name_work_labels(&encoder);
    CLEANUP(id_list_deinit) id_list stack = {0};
    vec_for_each (row, &view->rows)
        put_sample(&encoder, row, &stack);
    /* pprof takes the first mapping for the program's. */
    mapping_of(&encoder, &(struct site){.kind = FRAME_RUBY});
    vec_for_each (site, &encoder.locations)
        put_location(&encoder, *site);
    put_mappings(&encoder);
    put_strings(&encoder);

    size_t size = encoder.deflater.stream.total_in + encoder.deflater.input.count;
    deflater_finish(&encoder.deflater);
    strings_deinit(&encoder.strings);
    vec_deinit(&encoder.locations);
    free(encoder.location_of_site);
    vec_deinit(&encoder.mappings);
    map_deinit(&encoder.mapping_index);
    map_deinit(&encoder.function_index);
    vec_deinit(&encoder.message);
    vec_deinit(&encoder.part);
    for (enum work_key work = 0; work < WORK_KEY_COUNT; work++)
        free(encoder.work_labels[work]);
    return size;
}

size_t pprof_encode(const struct view *view, bool with_labels, byte_buffer *gzip)
{
    return encode(view, with_labels, deflater_to_buffer, gzip);
}

static void write_block(void *out, const uint8_t *bytes, size_t size)
{
    fwrite(bytes, 1, size, out);
}

bool export_pprof(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    if (encode(report->view, true, write_block, out) > PPROF_MAX_SIZE)
        message("this pprof file holds over %u MiB, which is more than rbpf reads back. For that, "
                "use --format rbpf",
                PPROF_MAX_SIZE >> 20);
    return true;
}
