#include "store/reader.h"

#include <inttypes.h>

#include "base/reader.h"
#include "profile/limits.h"
#include "store/format.h"

#define PROCESS_MAX_TEXTS 999

/* Each list leads from the file's ids to the profile's. */
struct decoder {
    struct input *input;
    struct profile *profile;
    enum store_ending *ending;
    struct reader section;
    struct error newer; /* has a message once the file has shown a value that is not known here */
    enum timing timing;
    bool has_timing;
    id_list metrics;
    id_list processes;
    id_list strings;
    id_list frames;
    id_list labels;
    id_list contexts;
    id_list runs;
    id_list stacks;
    depth_list depths;   /* by the file's stack */
    id_list callees;     /* by the file's frame: the one that last followed it */
    size_t first_sample; /* the profile's index of the file's first */
    uint64_t expanded;   /* the size of all chunks so far */
    byte_buffer chunk;
};

static void restart(struct decoder *decoder)
{
    id_list *lists[] = {&decoder->strings, &decoder->frames,  &decoder->labels, &decoder->contexts,
                        &decoder->stacks,  &decoder->callees, &decoder->runs};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        lists[i]->count = 0;
        vec_push(lists[i], 0);
    }
    decoder->depths.count = 0;
    vec_push(&decoder->depths, 0);
}

static void decoder_deinit(struct decoder *decoder)
{
    vec_deinit(&decoder->metrics);
    vec_deinit(&decoder->processes);
    vec_deinit(&decoder->strings);
    vec_deinit(&decoder->frames);
    vec_deinit(&decoder->labels);
    vec_deinit(&decoder->contexts);
    vec_deinit(&decoder->runs);
    vec_deinit(&decoder->stacks);
    vec_deinit(&decoder->depths);
    vec_deinit(&decoder->callees);
    vec_deinit(&decoder->chunk);
}

static inline uint64_t get(struct decoder *decoder)
{
    return reader_varint(&decoder->section);
}

/* A number out of range spoils the section, and reads as zero. */
static inline uint64_t below(struct decoder *decoder, uint64_t number, uint64_t limit)
{
    decoder->section.failed |= number >= limit;
    return number < limit ? number : 0;
}

static inline uint32_t get_below(struct decoder *decoder, uint64_t limit)
{
    return (uint32_t)below(decoder, get(decoder), limit);
}

/* A later release may add to any enum, so a value past the end of one is not damage. */
static inline uint32_t known(struct decoder *decoder, uint64_t value, uint32_t count,
                             const char *what)
{
    if (value >= count && !decoder->section.failed)
        fail(&decoder->newer, "it needs a newer rbpf: this one does not know %s %" PRIu64, what,
             value);
    return (uint32_t)below(decoder, value, count);
}

static uint32_t get_u32(struct decoder *decoder)
{
    return get_below(decoder, 1ULL << 32);
}

static uint64_t get_amount(struct decoder *decoder)
{
    return below(decoder, get(decoder), PROFILE_MAX_AMOUNT + 1);
}

static inline uint32_t get_id(struct decoder *decoder, const id_list *list)
{
    return list->items[get_below(decoder, list->count)];
}

static char *get_text(struct decoder *decoder)
{
    uint32_t stored = get_below(decoder, STRING_MAX_SIZE + 2);
    const uint8_t *bytes = stored ? reader_bytes(&decoder->section, stored - 1) : NULL;
    return bytes ? xstrndup((const char *)bytes, stored - 1) : NULL;
}

static char *get_known_text(struct decoder *decoder)
{
    char *text = get_text(decoder);
    decoder->section.failed |= !text;
    return text ? text : xstrdup("");
}

static void read_status(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    profile->mode = known(decoder, get(decoder), MODE_COUNT, "mode");
    profile->rate = get_u32(decoder);
    uint64_t flags = get(decoder);
    profile->untimed = flags & STATUS_UNTIMED;
    profile->unweighted = flags & STATUS_UNWEIGHTED;
    profile->start_unix_ns = below(decoder, get(decoder), PROFILE_MAX_UNIX_NS + 1);
    profile->duration_ns = get_amount(decoder);
    profile->counters.taken = get(decoder);
    profile->counters.samples = get(decoder);
    profile->counters.lost = get(decoder);
    profile->counters.truncated = get(decoder);
    profile->counters.unresolved = get(decoder);
    for (uint32_t left = get_below(decoder, STATUS_MAX_REASONS + 1); left; left--) {
        AUTO_FREE char *name = get_known_text(decoder);
        *profile_reason(profile, name) = get(decoder);
    }
    below(decoder, profile->counters.reasons.count, STATUS_MAX_REASONS + 1);
    /* A later release may add to this record. */
    reader_bytes(&decoder->section, reader_left(&decoder->section));
}

static void read_fact(struct decoder *decoder)
{
    AUTO_FREE char *name = get_known_text(decoder);
    AUTO_FREE char *value = get_known_text(decoder);
    profile_set_fact(decoder->profile, name, value);
}

static void read_note(struct decoder *decoder)
{
    AUTO_FREE char *note = get_known_text(decoder);
    profile_note(decoder->profile, "%s", note);
}

static void read_process(struct decoder *decoder)
{
    uint32_t id = get_below(decoder, decoder->processes.count + 1);
    struct process process = {.pid = get_u32(decoder)};
    process.identity = get(decoder);
#define X(text) &process.text,
    const char **texts[] = {PROCESS_TEXTS(X)};
#undef X
    for (uint32_t i = 0, count = get_below(decoder, PROCESS_MAX_TEXTS + 1); i < count; i++) {
        AUTO_FREE char *text = get_text(decoder);
        if (i < ARRAY_SIZE(texts))
            *texts[i] = STEAL(text);
    }

    if (id == 0)
        decoder->section.failed = true;
    else if (id < decoder->processes.count)
        profile_update_process(decoder->profile, decoder->processes.items[id], &process);
    else
        vec_push(&decoder->processes, profile_join_process(decoder->profile, &process));
    process_deinit(&process);
}

static void read_restart(struct decoder *decoder)
{
    get(decoder);
    restart(decoder);
}

static void read_string(struct decoder *decoder)
{
    AUTO_FREE char *text = get_known_text(decoder);
    vec_push(&decoder->strings, profile_string(decoder->profile, text));
}

static void read_frame(struct decoder *decoder)
{
    struct frame frame;
    frame.kind = known(decoder, get(decoder), FRAME_KIND_COUNT, "frame kind");
    frame.flags = get_u32(decoder);
    frame.name = get_id(decoder, &decoder->strings);
    frame.file = get_id(decoder, &decoder->strings);
    frame.line = (int32_t)get_u32(decoder);
    frame.first_line = (int32_t)get_u32(decoder);
    frame.library = get_id(decoder, &decoder->strings);
    frame.build_id = get_id(decoder, &decoder->strings);
    frame.address = get(decoder);
    vec_push(&decoder->frames, profile_frame(decoder->profile, &frame));
    vec_push(&decoder->callees, 0);
}

static void read_label(struct decoder *decoder)
{
    uint32_t previous = get_id(decoder, &decoder->labels);
    uint32_t key = get_id(decoder, &decoder->strings);
    uint32_t value = get_id(decoder, &decoder->strings);
    decoder->section.failed |=
        profile_label_count(decoder->profile, previous) >= PROFILE_MAX_LABELS;
    vec_push(&decoder->labels, profile_label(decoder->profile, previous, key, value));
}

static void read_context(struct decoder *decoder)
{
    struct context context = {0};
    context.process = get_id(decoder, &decoder->processes);
    context.thread = get(decoder);
    context.tid = get_u32(decoder);
    context.thread_name = get_id(decoder, &decoder->strings);
    context.labels = get_id(decoder, &decoder->labels);
    vec_push(&decoder->contexts, profile_context(decoder->profile, &context));
}

static void read_work(struct decoder *decoder)
{
    uint32_t *id = &decoder->contexts.items[get_below(decoder, decoder->contexts.count)];
    struct context context = decoder->profile->contexts.items[*id];
    context.work = get_id(decoder, &decoder->labels);
    context.awaited = get_id(decoder, &decoder->labels);
    decoder->section.failed |= id == decoder->contexts.items;
    if (!decoder->section.failed)
        *id = profile_context(decoder->profile, &context);
}

static void read_runs(struct decoder *decoder)
{
    struct run run = {0};
    while (reader_left(&decoder->section)) {
        run.identity =
            below(decoder, run.identity + unzigzag(get(decoder)), 1ULL << RUN_IDENTITY_BITS);
        run.parent = get_id(decoder, &decoder->runs);
        run.work = get_id(decoder, &decoder->labels);
        /* Each run has one more label than its parent, so that limit holds for their depth too. */
        const struct profile *profile = decoder->profile;
        decoder->section.failed |= !run.work || profile->labels.items[run.work].previous !=
                                                    profile->runs.items[run.parent].work;
        if (decoder->section.failed)
            return;
        vec_push(&decoder->runs, profile_run(decoder->profile, &run));
    }
}

static void read_sample_runs(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    uint64_t sample = 0, run = 0;
    while (reader_left(&decoder->section)) {
        sample = below(decoder, sample + unzigzag(get(decoder)),
                       profile->samples.count - decoder->first_sample);
        run = below(decoder, run + unzigzag(get(decoder)), decoder->runs.count);
        if (decoder->section.failed)
            return;
        profile->samples.items[decoder->first_sample + sample].run = decoder->runs.items[run];
    }
}

static void read_stack_run(struct decoder *decoder)
{
    uint32_t parent = get_below(decoder, decoder->stacks.count);
    uint32_t stack = decoder->stacks.items[parent];
    uint16_t depth = decoder->depths.items[parent];
    uint32_t caller = 0;
    for (uint32_t left = get_below(decoder, PROFILE_MAX_DEPTH - depth + 1); left; left--) {
        uint32_t frame = get_below(decoder, decoder->frames.count);
        if (!frame)
            frame = decoder->callees.items[caller];
        else if (caller)
            decoder->callees.items[caller] = frame;
        decoder->section.failed |= !frame;
        if (decoder->section.failed)
            return;
        stack = stacks_push(&decoder->profile->stacks, stack, decoder->frames.items[frame]);
        vec_push(&decoder->stacks, stack);
        vec_push(&decoder->depths, ++depth);
        caller = frame;
    }
}

static void read_metric(struct decoder *decoder)
{
    AUTO_FREE char *name = get_known_text(decoder);
    struct metric metric = {.name = name};
    metric.unit = known(decoder, get(decoder), UNIT_COUNT, "unit");
    metric.is_level =
        known(decoder, get(decoder), METRIC_KIND_COUNT, "metric kind") == METRIC_KIND_LEVEL;
    known(decoder, decoder->metrics.count, PROFILE_MAX_METRICS, "metric");
    uint32_t id;
    struct error clash; /* a name is given twice, which is malformed */
    if (decoder->section.failed || !profile_metric(decoder->profile, &metric, &id, &clash))
        decoder->section.failed = true;
    else
        vec_push(&decoder->metrics, id);
}

static void read_timing(struct decoder *decoder)
{
    decoder->timing = known(decoder, get(decoder), TIMING_COUNT, "timing");
    decoder->has_timing = true;
}

static void read_part(struct decoder *decoder)
{
    struct part part = {.identity = get(decoder)};
    uint64_t flags = get(decoder);
    part.untimed = flags & STATUS_UNTIMED;
    part.unweighted = flags & STATUS_UNWEIGHTED;
    part.start_unix_ns = below(decoder, get(decoder), PROFILE_MAX_UNIX_NS + 1);
    part.duration_ns = get_amount(decoder);
    part.count = get(decoder);
    vec_push(&decoder->profile->parts, part);
}

static inline void read_samples(struct decoder *decoder, bool with_metric)
{
    const uint64_t limit = PROFILE_MAX_AMOUNT + 1;
    struct sample sample = {.timing = decoder->timing};
    struct profile *profile = decoder->profile;
    size_t first = profile->samples.count;
    while (reader_left(&decoder->section)) {
        if (with_metric)
            sample.metric = decoder->metrics.items[known(
                decoder, get(decoder), (uint32_t)decoder->metrics.count, "metric")];
        sample.start_ns = below(decoder, sample.start_ns + unzigzag(get(decoder)), limit);
        sample.weight = below(decoder, sample.weight + unzigzag(get(decoder)), limit);
        sample.count = below(decoder, get(decoder), 1ULL << 56);
        sample.state = known(decoder, get(decoder), STATE_COUNT, "state");
        sample.context = get_id(decoder, &decoder->contexts);
        sample.stack =
            (uint32_t)below(decoder, sample.stack + unzigzag(get(decoder)), decoder->stacks.count);
        profile_add_sample(profile, &sample);
    }
    /* Nearly each of these misses the cache. In a loop of their own, the misses overlap. */
    for (size_t i = first; i < profile->samples.count; i++)
        profile->samples.items[i].stack = decoder->stacks.items[profile->samples.items[i].stack];
}

static void read_time_samples(struct decoder *decoder)
{
    read_samples(decoder, false);
}

static void read_metric_samples(struct decoder *decoder)
{
    read_samples(decoder, true);
}

static void read_memory(struct decoder *decoder)
{
    struct memory_reading reading = {.process = get_id(decoder, &decoder->processes)};
    reading.start_ns = get_amount(decoder);
    reading.rss_bytes = get(decoder);
    reading.live_objects = get(decoder);
    reading.gc_runs = get(decoder);
    vec_push(&decoder->profile->readings, reading);
}

static void read_gc_runs(struct decoder *decoder)
{
    struct gc_batch batch = {.process = get_id(decoder, &decoder->processes)};
    batch.start_ns = get_amount(decoder);
    batch.cause = known(decoder, get(decoder), GC_CAUSE_COUNT, "reason for GC");
    batch.major_cause = known(decoder, get(decoder), GC_MAJOR_CAUSE_COUNT, "reason for major GC");
    batch.is_estimate = get(decoder) & 1;
    batch.runs = get(decoder);
    batch.pause_ns = get(decoder);
    batch.longest_ns = get(decoder);
    vec_push(&decoder->profile->gc_batches, batch);
}

static bool read_sections(struct decoder *decoder)
{
    static void (*const record_readers[])(struct decoder *) = {
        [SECTION_STATUS] = read_status,
        [SECTION_FACTS] = read_fact,
        [SECTION_NOTES] = read_note,
        [SECTION_PROCESSES] = read_process,
        [SECTION_RESTART] = read_restart,
        [SECTION_STRINGS] = read_string,
        [SECTION_FRAMES] = read_frame,
        [SECTION_LABELS] = read_label,
        [SECTION_CONTEXTS] = read_context,
        [SECTION_STACKS] = read_stack_run,
        [SECTION_SAMPLES] = read_time_samples,
        [SECTION_METRICS] = read_metric,
        [SECTION_METRIC_SAMPLES] = read_metric_samples,
        [SECTION_TIMING] = read_timing,
        [SECTION_PARTS] = read_part,
        [SECTION_WORK] = read_work,
        [SECTION_RUNS] = read_runs,
        [SECTION_SAMPLE_RUNS] = read_sample_runs,
        [SECTION_MEMORY] = read_memory,
        [SECTION_GC_RUNS] = read_gc_runs,
    };
    struct reader chunk = reader_of(decoder->chunk.items, decoder->chunk.count);
    while (reader_left(&chunk)) {
        uint64_t kind = reader_varint(&chunk);
        decoder->section = reader_part(&chunk, reader_varint(&chunk));
        while (kind && kind < ARRAY_SIZE(record_readers) && reader_left(&decoder->section))
            record_readers[kind](decoder);
        if (decoder->section.failed)
            return false;
    }
    return true;
}

static bool inflate_chunk(struct decoder *decoder, const uint8_t *stored,
                          const struct chunk_header *header)
{
    vec_reserve(&decoder->chunk, header->size);
    decoder->chunk.count = header->size;
    z_stream inflater = {.next_in = (Bytef *)stored,
                         .avail_in = header->stored_size,
                         .next_out = decoder->chunk.items,
                         .avail_out = header->size};
    if (inflateInit2(&inflater, -MAX_WBITS) != Z_OK)
        out_of_memory();
    bool whole = inflate(&inflater, Z_FINISH) == Z_STREAM_END && inflater.avail_out == 0;
    inflateEnd(&inflater);
    return whole;
}

static bool read_data(struct decoder *decoder, const uint8_t *stored,
                      const struct chunk_header *header, struct error *err)
{
    const struct input *input = decoder->input;
    decoder->expanded += header->size;
    /* The last test is for a gzipped file, in which one small chunk could repeat for ever. */
    if (header->size > CHUNK_MAX_SIZE ||
        header->size > (uint64_t)header->stored_size * CHUNK_MAX_RATIO ||
        decoder->expanded > CHUNK_MAX_SIZE + input->disk_bytes * CHUNK_MAX_RATIO)
        return fail(err,
                    "the chunk at byte %" PRIu64 " expands past the limit of %u MiB and %d "
                    "times its size",
                    input->offset, CHUNK_MAX_SIZE >> 20, CHUNK_MAX_RATIO);
    if (inflate_chunk(decoder, stored, header) && read_sections(decoder))
        return profile_check_size(decoder->profile, err);
    if (decoder->newer.message[0])
        return fail(err, "%s", decoder->newer.message);
    return fail(err, "the chunk at byte %" PRIu64 " is malformed", input->offset);
}

/* What came before is worth having, if there is any. */
static bool stop_early(struct decoder *decoder, enum store_ending ending, struct error *err)
{
    *decoder->ending = ending;
    return ending == STORE_CUT_OFF || decoder->expanded ||
           fail(err, "it is damaged: the checksum of its first chunk is wrong");
}

static bool read_chunks(struct decoder *decoder, struct error *err)
{
    struct input *input = decoder->input;
    struct chunk_header header;
    while (input_fill(input, 1)) {
        if (input_fill(input, sizeof(header)) < sizeof(header))
            return stop_early(decoder, STORE_CUT_OFF, err);
        memcpy(&header, input_data(input), sizeof(header));
        if (chunk_header_crc(&header) != header.header_crc)
            return stop_early(decoder, STORE_DAMAGED, err);
        if (header.stored_size > CHUNK_MAX_SIZE)
            return fail(err, "the chunk at byte %" PRIu64 " is larger than the limit of %u MiB",
                        input->offset, CHUNK_MAX_SIZE >> 20);

        size_t size = sizeof(header) + header.stored_size;
        if (input_fill(input, size) < size)
            return stop_early(decoder, STORE_CUT_OFF, err);
        const uint8_t *stored = input_data(input) + sizeof(header);
        if (crc32(0, stored, header.stored_size) != header.stored_crc)
            return stop_early(decoder, STORE_DAMAGED, err);
        if (header.kind == CHUNK_DATA && !read_data(decoder, stored, &header, err))
            return false;
        input_skip(input, size);
    }
    return true;
}

static bool read_header(struct input *input, struct error *err)
{
    uint32_t version;
    if (input_fill(input, STORE_HEADER_SIZE) < STORE_HEADER_SIZE)
        return fail(err, "it is cut off within its first %zu bytes", STORE_HEADER_SIZE);
    memcpy(&version, input_data(input) + STORE_MAGIC_SIZE, sizeof(version));
    input_skip(input, STORE_HEADER_SIZE);
    return version == STORE_VERSION ||
           fail(err, "it has format version %u, and needs a newer rbpf: this one reads version %d",
                version, STORE_VERSION);
}

bool store_recognises(const uint8_t *bytes, size_t size)
{
    return memcmp(bytes, STORE_MAGIC, size < STORE_MAGIC_SIZE ? size : STORE_MAGIC_SIZE) == 0;
}

bool store_read(struct input *input, struct profile *profile, enum store_ending *ending,
                struct error *err)
{
    CLEANUP(decoder_deinit)
    struct decoder decoder = {.input = input,
                              .profile = profile,
                              .ending = ending,
                              .first_sample = profile->samples.count};
    *ending = STORE_WHOLE;
    vec_push(&decoder.metrics, METRIC_TIME);
    vec_push(&decoder.processes, 0);
    restart(&decoder);
    if (!read_header(input, err) || !read_chunks(&decoder, err))
        return false;
    if (profile->untimed && !decoder.has_timing)
        profile_mark_untimed(profile);
    return true;
}
