/* pprof's fields come in any order, so the file is read once for each table, in order of need. */
#include "base/reader.h"
#include "base/text.h"
#include "import/foreign.h"
#include "import/pprof.h"
#include "import/pprof_values.h"
#include "import/readers.h"
#include "import/states.h"

#define FIELD_LIMIT 17

struct field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;
    struct reader content;
};

/* The last value of each field of a message that holds plain numbers. */
struct numbers {
    uint64_t of[FIELD_LIMIT];
};

struct mapping {
    struct frame frame; /* its kind, library and build id */
    uint64_t bias;
};

struct function {
    uint32_t name;
    uint32_t file;
    int32_t first_line;
};

struct decoder {
    struct profile *profile;
    bool malformed;
    id_list strings;
    struct map mappings;                  /* by id */
    struct map functions;                 /* by id */
    struct map locations;                 /* id to 1 + index in `inlined` */
    id_list inlined;                      /* for each location: its frames, leaf first, and 0 */
    struct map processes;                 /* by all that the labels say of one */
    id_list frames;                       /* of the sample in hand, leaf first */
    uint32_t work_labels[WORK_KEY_COUNT]; /* string: the label's key, if the file has one */
    struct pprof_values values;
    struct pprof_type period_type;
    const char *profiler; /* whose labels of states or threads the file has, or NULL */
};

static void decoder_deinit(struct decoder *decoder)
{
    vec_deinit(&decoder->strings);
    map_deinit_and_free(&decoder->mappings);
    map_deinit_and_free(&decoder->functions);
    map_deinit(&decoder->locations);
    vec_deinit(&decoder->inlined);
    map_deinit(&decoder->processes);
    vec_deinit(&decoder->frames);
}

static bool next_field(struct decoder *decoder, struct reader *message, struct field *field)
{
    if (decoder->malformed || !reader_left(message))
        return false;
    uint64_t tag = reader_varint(message);
    *field = (struct field){.number = tag >> 3, .type = tag & 7};
    if (field->type == WIRE_VARINT)
        field->value = reader_varint(message);
    else if (field->type == WIRE_SIZED)
        field->content = reader_part(message, reader_varint(message));
    else if (field->type == WIRE_64_BIT || field->type == WIRE_32_BIT)
        field->value = reader_uint(message, field->type == WIRE_64_BIT ? 8 : 4);
    else
        message->failed = true;
    decoder->malformed = message->failed || !field->number;
    return !decoder->malformed;
}

/* Takes the next number of a repeated field, whether that is packed or not. */
static bool next_number(struct decoder *decoder, struct field *field, uint64_t *number)
{
    if (field->type != WIRE_SIZED) {
        *number = field->value;
        field->type = WIRE_SIZED;
        return true;
    }
    if (decoder->malformed || !reader_left(&field->content))
        return false;
    *number = reader_varint(&field->content);
    decoder->malformed = field->content.failed;
    return true;
}

static struct numbers read_numbers(struct decoder *decoder, struct reader message)
{
    struct numbers numbers = {0};
    for (struct field field; next_field(decoder, &message, &field);)
        if (field.number < FIELD_LIMIT)
            numbers.of[field.number] = field.value;
    return numbers;
}

static uint32_t string_at(struct decoder *decoder, uint64_t index)
{
    decoder->malformed |= index >= decoder->strings.count;
    return decoder->malformed ? 0 : decoder->strings.items[index];
}

static const char *text_at(struct decoder *decoder, uint64_t index)
{
    return profile_text(decoder->profile, string_at(decoder, index)) ?: "";
}

static void read_string(struct decoder *decoder, struct reader text)
{
    vec_push(&decoder->strings,
             text.size ? profile_bytes(decoder->profile, text.data, text.size) : 0);
}

static struct pprof_type read_type(struct decoder *decoder, struct reader message)
{
    struct numbers type = read_numbers(decoder, message);
    return (struct pprof_type){.name = text_at(decoder, type.of[VALUE_TYPE]),
                               .unit = text_at(decoder, type.of[VALUE_UNIT])};
}

static void read_sample_type(struct decoder *decoder, struct reader message)
{
    decoder->malformed |= decoder->values.count == PPROF_MAX_VALUES;
    if (!decoder->malformed)
        decoder->values.types[decoder->values.count++] = read_type(decoder, message);
}

static void read_period_type(struct decoder *decoder, struct reader message)
{
    decoder->period_type = read_type(decoder, message);
}

static void put_copy(struct map *map, uint64_t id, const void *entry, size_t size)
{
    free(map_get(map, id));
    map_put(map, id, memcpy(xmalloc(size), entry, size));
}

static void read_mapping(struct decoder *decoder, struct reader message)
{
    struct numbers fields = read_numbers(decoder, message);
    struct mapping mapping = {
        .frame = {.kind = FRAME_NATIVE,
                  .library = string_at(decoder, fields.of[MAPPING_FILE]),
                  .build_id = string_at(decoder, fields.of[MAPPING_BUILD_ID])},
        .bias = fields.of[MAPPING_START] - fields.of[MAPPING_OFFSET]};
    /* Some writers put every frame in one mapping with no name. */
    if (!mapping.frame.library)
        mapping.frame.kind = FRAME_RUBY;
    for (uint32_t kind = 0; kind < FRAME_KIND_COUNT; kind++)
        if (strcmp(text_at(decoder, fields.of[MAPPING_FILE]), PPROF_KIND_MAPPINGS[kind]) == 0)
            mapping.frame = (struct frame){.kind = kind};
    put_copy(&decoder->mappings, fields.of[MAPPING_ID], &mapping, sizeof(mapping));
}

static void read_function(struct decoder *decoder, struct reader message)
{
    struct numbers fields = read_numbers(decoder, message);
    struct function function = {.name = string_at(decoder, fields.of[FUNCTION_NAME]),
                                .file = string_at(decoder, fields.of[FUNCTION_FILE]),
                                .first_line =
                                    foreign_line((int64_t)fields.of[FUNCTION_FIRST_LINE])};
    put_copy(&decoder->functions, fields.of[FUNCTION_ID], &function, sizeof(function));
}

static void read_line(struct decoder *decoder, struct reader message, struct frame frame)
{
    struct numbers line = read_numbers(decoder, message);
    const struct function *function = map_get(&decoder->functions, line.of[LINE_FUNCTION]);
    if (!function) {
        decoder->malformed = true;
        return;
    }
    struct profile *profile = decoder->profile;
    frame.line = foreign_line((int64_t)line.of[LINE_NUMBER]);
    frame.first_line = function->first_line;
    const char *name = profile_text(profile, function->name);
    const char *file = profile_text(profile, function->file);
    /* Datadog gives a C method its library for a file, and its own markers only a file. */
    bool is_bare = frame.kind == FRAME_RUBY && file && !frame.line;
    AUTO_FREE char *marker =
        is_bare && !name && !strpbrk(file, "/.") ? xasprintf("[%s]", file) : NULL;
    if (marker)
        file = NULL;
    else if (is_bare && (text_ends_with(file, ".so") || strstr(file, ".so.")))
        file = "<cfunc>";
    vec_push(&decoder->inlined, foreign_frame(profile, marker ?: name ?: "", file, frame));
}

static void read_location(struct decoder *decoder, struct reader message)
{
    struct numbers fields = read_numbers(decoder, message);
    const struct mapping *mapping = map_get(&decoder->mappings, fields.of[LOCATION_MAPPING]);
    struct frame frame = mapping ? mapping->frame : (struct frame){0};
    if (mapping && fields.of[LOCATION_ADDRESS])
        frame.address = fields.of[LOCATION_ADDRESS] - mapping->bias;

    size_t first = decoder->inlined.count;
    for (struct field field; next_field(decoder, &message, &field);)
        if (field.number == LOCATION_LINE)
            read_line(decoder, field.content, frame);
    if (decoder->inlined.count == first)
        vec_push(&decoder->inlined, profile_frame(decoder->profile, &frame));
    vec_push(&decoder->inlined, 0);
    map_put_number(&decoder->locations, fields.of[LOCATION_ID], first + 1);
}

static void add_location(struct decoder *decoder, uint64_t id)
{
    uint64_t index = map_get_number(&decoder->locations, id);
    for (; index && decoder->inlined.items[index - 1]; index++)
        vec_push(&decoder->frames, decoder->inlined.items[index - 1]);
    decoder->malformed |= !index || decoder->frames.count > PROFILE_MAX_DEPTH;
}

/* What the labels of one sample say. */
struct labelled {
    struct process process;
    struct context context;
    enum thread_state state;
    uint32_t work[WORK_KEY_COUNT]; /* string */
};

/* Takes a label that rperf or Datadog gives a meaning, and returns whether it was one. */
static bool read_peer_label(struct decoder *decoder, const char *key, uint32_t value,
                            struct labelled *labelled)
{
    const char *text = profile_text(decoder->profile, value);
    enum thread_state state;
    if (state_of_label(key, text, &state)) {
        decoder->profiler = key[0] == '%' ? "rperf" : "Datadog";
        labelled->state = state ?: labelled->state;
    } else if (text_equal(key, "event") && text_equal(text, "gc")) {
        labelled->state = STATE_GC_MARK;
    } else if (text_equal(key, "thread name")) {
        labelled->context.thread_name = value;
    } else if (text && text_equal(key, "thread id")) {
        labelled->context.thread = labelled->context.tid = (uint32_t)strtoul(text, NULL, 10);
    } else if (text_equal(key, "allocation class") || text_equal(key, "trace endpoint")) {
        labelled->work[key[0] == 'a' ? WORK_CLASS : WORK_ENDPOINT] = value;
    } else {
        /* No two samples have the same end, so as a label it would keep them all apart. */
        return text_equal(key, "end_timestamp_ns");
    }
    return true;
}

static void read_label(struct decoder *decoder, struct reader message, struct labelled *labelled)
{
    struct numbers label = read_numbers(decoder, message);
    const char *key = text_at(decoder, label.of[LABEL_KEY]);
    uint32_t value = string_at(decoder, label.of[LABEL_TEXT]);
    const char *text = profile_text(decoder->profile, value);
    uint64_t number = label.of[LABEL_NUMBER];
    struct context *context = &labelled->context;
    enum thread_state state;

    for (enum work_key work = 0; work < WORK_KEY_COUNT; work++) {
        if (text && text_equal(key, profile_text(decoder->profile, decoder->work_labels[work]))) {
            labelled->work[work] = value;
            return;
        }
    }
    if (!text && strcmp(key, "pid") == 0) {
        labelled->process.pid = (uint32_t)number;
    } else if (!text && strcmp(key, "tid") == 0) {
        context->thread = context->tid = (uint32_t)number;
    } else if (!text && (strcmp(key, "thread_id") == 0 || strcmp(key, "thread_seq") == 0)) {
        context->thread = number;
        decoder->profiler = strcmp(key, "thread_seq") == 0 ? "rperf" : decoder->profiler;
    } else if (strcmp(key, "thread") == 0) {
        context->thread_name = value;
    } else if (strcmp(key, "process") == 0) {
        labelled->process.title = text;
    } else if (strcmp(key, "container") == 0) {
        labelled->process.container = text;
    } else if (strcmp(key, "pod") == 0) {
        labelled->process.pod = text;
    } else if (text && strcmp(key, "state") == 0 && state_by_name(text, &state)) {
        labelled->state = state;
    } else if (!read_peer_label(decoder, key, value, labelled)) {
        AUTO_FREE char *digits = text ? NULL : xasprintf("%lld", (long long)number);
        key += text_starts_with(key, PPROF_LABEL_PREFIX) ? strlen(PPROF_LABEL_PREFIX) : 0;
        context->labels =
            profile_label(decoder->profile, context->labels, profile_string(decoder->profile, key),
                          profile_string(decoder->profile, text ?: digits));
    }
}

/* One pid may have run several programs, or be in several containers. */
static uint32_t process_of(struct decoder *decoder, const struct process *process)
{
    if (!process->pid && !process->title && !process->container && !process->pod)
        return 0;
    /* The texts are interned, so their addresses tell them apart. */
    const uintptr_t fields[] = {process->pid, (uintptr_t)process->title,
                                (uintptr_t)process->container, (uintptr_t)process->pod};
    uint64_t key = hash_bytes(0, fields, sizeof(fields));
    if (!map_get_number(&decoder->processes, key))
        map_put_number(&decoder->processes, key, profile_add_process(decoder->profile, process));
    return (uint32_t)map_get_number(&decoder->processes, key);
}

static uint32_t context_of(struct decoder *decoder, struct labelled *labelled)
{
    labelled->context.process = process_of(decoder, &labelled->process);
    for (enum work_key work = 0; work < WORK_KEY_COUNT; work++)
        if (labelled->work[work])
            labelled->context.work = profile_label(
                decoder->profile, labelled->context.work,
                profile_string(decoder->profile, work_key_name(work)), labelled->work[work]);
    return profile_context(decoder->profile, &labelled->context);
}

static void read_sample(struct decoder *decoder, struct reader message)
{
    struct labelled labelled = {0};
    uint64_t values[PPROF_MAX_VALUES] = {0};
    size_t value_count = 0;
    uint64_t number;
    decoder->frames.count = 0;
    for (struct field field; next_field(decoder, &message, &field);) {
        while (field.number == SAMPLE_LOCATION && next_number(decoder, &field, &number))
            add_location(decoder, number);
        while (field.number == SAMPLE_VALUE && next_number(decoder, &field, &number))
            if (++value_count <= PPROF_MAX_VALUES)
                values[value_count - 1] = number;
        if (field.number == SAMPLE_LABEL)
            read_label(decoder, field.content, &labelled);
    }
    decoder->malformed |= value_count != decoder->values.count;

    struct sample sample = {.state = labelled.state, .context = context_of(decoder, &labelled)};
    for (size_t i = decoder->frames.count; i > 0; i--)
        sample.stack =
            stacks_push(&decoder->profile->stacks, sample.stack, decoder->frames.items[i - 1]);
    /* Negative values, as in the difference of two profiles, are past the limits too. */
    decoder->malformed |= !pprof_values_add(&decoder->values, decoder->profile, values, sample);
}

static bool read_each(struct decoder *decoder, struct reader file, enum pprof_profile_field number,
                      void (*read_entry)(struct decoder *, struct reader), struct error *err)
{
    for (struct field field; next_field(decoder, &file, &field);) {
        if (field.number == number)
            read_entry(decoder, field.content);
        if (!foreign_check_size(decoder->profile, err))
            return false;
    }
    return !decoder->malformed ||
           fail(err, "it looks like pprof, but is malformed, cut off or past a limit near byte %zu",
                file.position);
}

static void read_work_labels(struct decoder *decoder, const char *list)
{
    AUTO_FREE char *words = xstrdup(list);
    for (char *rest = words, *key; (key = strsep(&rest, " "));) {
        const char *name = key;
        while (text_starts_with(name, PPROF_CONTEXT_PREFIX))
            name += strlen(PPROF_CONTEXT_PREFIX);
        for (enum work_key work = 0; work < WORK_KEY_COUNT; work++)
            if (strcmp(name, work_key_name(work)) == 0)
                decoder->work_labels[work] = profile_string(decoder->profile, key);
    }
}

/* rbpf's own notes are among them, and may say that the profile is incomplete. */
static void read_comment(struct decoder *decoder, const char *text)
{
    if (text_starts_with(text, PPROF_CONTEXT_COMMENT))
        read_work_labels(decoder, text + strlen(PPROF_CONTEXT_COMMENT));
    else if (*text)
        profile_note(decoder->profile, "%s", text);
}

static void read_comments(struct decoder *decoder, struct reader file)
{
    uint64_t string;
    for (struct field field; next_field(decoder, &file, &field);)
        while (field.number == PPROF_COMMENT && next_number(decoder, &field, &string))
            read_comment(decoder, text_at(decoder, string));
}

static bool read_head(struct decoder *decoder, struct reader file, struct error *err)
{
    if (!read_each(decoder, file, PPROF_STRING, read_string, err) ||
        !read_each(decoder, file, PPROF_SAMPLE_TYPE, read_sample_type, err) ||
        !read_each(decoder, file, PPROF_PERIOD_TYPE, read_period_type, err))
        return false;
    struct numbers fields = read_numbers(decoder, file);
    struct profile *profile = decoder->profile;
    pprof_values_begin(&decoder->values, profile, &decoder->period_type, fields.of[PPROF_PERIOD]);
    profile->start_unix_ns = fields.of[PPROF_TIME] >> 63 ? 0 : fields.of[PPROF_TIME];
    profile->duration_ns = fields.of[PPROF_DURATION] >> 62 ? 0 : fields.of[PPROF_DURATION];
    read_comments(decoder, file);
    return decoder->values.count || fail(err, "it looks like pprof, but has no sample type");
}

bool read_pprof_bytes(const uint8_t *bytes, size_t size, struct profile *profile, struct error *err)
{
    struct reader file = reader_of(bytes, size);
    CLEANUP(decoder_deinit)
    struct decoder decoder = {.profile = profile, .period_type = {.name = "", .unit = ""}};
    if (!read_head(&decoder, file, err) ||
        !read_each(&decoder, file, PPROF_MAPPING, read_mapping, err) ||
        !read_each(&decoder, file, PPROF_FUNCTION, read_function, err) ||
        !read_each(&decoder, file, PPROF_LOCATION, read_location, err) ||
        !read_each(&decoder, file, PPROF_SAMPLE, read_sample, err))
        return false;
    pprof_values_end(&decoder.values, profile);
    profile_mark_untimed(profile);
    if (decoder.profiler) {
        profile_set_fact(profile, FACT_IMPORTED, decoder.profiler);
        foreign_name_main_threads(profile);
        states_tell_waits_apart(profile, decoder.profiler);
    }
    return true;
}

bool read_pprof(struct input *input, struct profile *profile, struct error *err)
{
    size_t size = input_fill(input, PPROF_MAX_SIZE + 1);
    if (size > PPROF_MAX_SIZE)
        return fail(err, "it is larger than the limit of %u MiB for pprof", PPROF_MAX_SIZE >> 20);
    return !input->failed && read_pprof_bytes(input_data(input), size, profile, err);
}

bool looks_like_pprof(const uint8_t *bytes, size_t size)
{
    /* Text can pass for a field or two, so ask also for the tag of a message's first field. */
    if (!memchr(bytes, VALUE_TYPE << 3 | WIRE_VARINT, size) &&
        !memchr(bytes, SAMPLE_VALUE << 3 | WIRE_VARINT, size) &&
        !memchr(bytes, SAMPLE_VALUE << 3 | WIRE_SIZED, size) && !memchr(bytes, '\0', size))
        return false;
    struct decoder decoder = {0};
    struct reader file = reader_of(bytes, size);
    struct field field;
    if (!next_field(&decoder, &file, &field) || field.number >= FIELD_LIMIT)
        return false;
    return field.type == (field.number <= PPROF_STRING || field.number == PPROF_PERIOD_TYPE
                              ? WIRE_SIZED
                              : WIRE_VARINT);
}
