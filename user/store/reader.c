#include <inttypes.h>

#include "base/reader.h"
#include "base/text.h"
#include "hash.h"
#include "store/format.h"
#include "store/source.h"

/* Each list leads from the file's ids to the profile's. */
struct decoder {
    struct source *source;
    struct profile *profile;
    struct reader section;
    id_list processes;
    id_list strings;
    id_list frames;
    id_list labels;
    id_list contexts;
    id_list stacks;
    VEC(uint16_t) depths; /* by the file's stack */
    id_list callees;      /* by the file's frame: the one that last followed it */
    uint64_t expanded;    /* the size of all chunks so far */
    byte_buffer chunk;
};

static void restart(struct decoder *decoder)
{
    id_list *lists[] = {&decoder->strings,  &decoder->frames, &decoder->labels,
                        &decoder->contexts, &decoder->stacks, &decoder->callees};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        lists[i]->count = 0;
        vec_push(lists[i], 0);
    }
    decoder->depths.count = 0;
    vec_push(&decoder->depths, 0);
}

static void decoder_deinit(struct decoder *decoder)
{
    vec_deinit(&decoder->processes);
    vec_deinit(&decoder->strings);
    vec_deinit(&decoder->frames);
    vec_deinit(&decoder->labels);
    vec_deinit(&decoder->contexts);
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

static uint32_t get_u32(struct decoder *decoder)
{
    return get_below(decoder, 1ULL << 32);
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
    struct profile *head = &decoder->source->head;
    head->mode = get_below(decoder, MODE_COUNT);
    head->rate = get_u32(decoder);
    uint64_t flags = get(decoder);
    head->untimed = flags & STATUS_UNTIMED;
    head->unweighted = flags & STATUS_UNWEIGHTED;
    head->start_unix_ns = below(decoder, get(decoder), 1ULL << 63);
    head->duration_ns = below(decoder, get(decoder), 1ULL << 62);
    head->counters.taken = get(decoder);
    head->counters.samples = get(decoder);
    head->counters.lost = get(decoder);
    head->counters.truncated = get(decoder);
    head->counters.unresolved = get(decoder);
    for (uint32_t left = get_below(decoder, LOAD_MAX_NAMES); left; left--) {
        AUTO_FREE char *name = get_known_text(decoder);
        *profile_reason(head, name) = get(decoder);
    }
    below(decoder, head->counters.reasons.count, LOAD_MAX_NAMES);
    /* A later release may add to this record. */
    reader_bytes(&decoder->section, reader_left(&decoder->section));
}

static void read_fact(struct decoder *decoder)
{
    AUTO_FREE char *name = get_known_text(decoder);
    AUTO_FREE char *value = get_known_text(decoder);
    profile_set_fact(&decoder->source->head, name, value);
    below(decoder, decoder->source->head.facts.count, LOAD_MAX_NAMES);
}

static void read_note(struct decoder *decoder)
{
    AUTO_FREE char *note = get_known_text(decoder);
    profile_note(&decoder->source->head, "%s", note);
}

static uint32_t merge_process(struct profile *profile, const struct process *process)
{
    uint64_t key = hash_mix(hash_mix(0, process->pid), process->identity);
    uint32_t id = process->identity ? (uint32_t)map_get_number(&profile->process_index, key) : 0;
    if (id) {
        profile_update_process(profile, id, process);
        return id;
    }
    id = profile_add_process(profile, process);
    map_put_number(&profile->process_index, key, id);
    return id;
}

static void read_process(struct decoder *decoder)
{
    uint32_t id = get_below(decoder, decoder->processes.count + 1);
    struct process process = {.pid = get_u32(decoder)};
    process.identity = get(decoder);
    char *texts[5] = {0};
    for (uint32_t i = 0, count = get_below(decoder, LOAD_MAX_NAMES); i < count; i++) {
        AUTO_FREE char *text = get_text(decoder);
        if (i < ARRAY_SIZE(texts))
            texts[i] = STEAL(text);
    }
    process.title = texts[0];
    process.ruby = texts[1];
    process.cgroup = texts[2];
    process.container = texts[3];
    process.pod = texts[4];

    if (id == 0)
        decoder->section.failed = true;
    else if (id < decoder->processes.count)
        profile_update_process(decoder->profile, decoder->processes.items[id], &process);
    else
        vec_push(&decoder->processes, merge_process(decoder->profile, &process));
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        free(texts[i]);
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
    frame.kind = get_below(decoder, FRAME_KIND_COUNT);
    frame.flags = get_u32(decoder);
    frame.name = get_id(decoder, &decoder->strings);
    frame.file = get_id(decoder, &decoder->strings);
    frame.line = get_u32(decoder);
    frame.first_line = get_u32(decoder);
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
    decoder->section.failed |= profile_label_count(decoder->profile, previous) >= LOAD_MAX_LABELS;
    vec_push(&decoder->labels, profile_label(decoder->profile, previous, key, value));
}

static void read_context(struct decoder *decoder)
{
    struct context context;
    context.process = get_id(decoder, &decoder->processes);
    context.thread = get(decoder);
    context.tid = get_u32(decoder);
    context.thread_name = get_id(decoder, &decoder->strings);
    context.labels = get_id(decoder, &decoder->labels);
    vec_push(&decoder->contexts, profile_context(decoder->profile, &context));
}

static void read_stack_run(struct decoder *decoder)
{
    uint32_t parent = get_below(decoder, decoder->stacks.count);
    uint32_t stack = decoder->stacks.items[parent];
    uint16_t depth = decoder->depths.items[parent];
    uint32_t caller = 0;
    for (uint32_t left = get_below(decoder, LOAD_MAX_DEPTH - depth + 1); left; left--) {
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

static void read_samples(struct decoder *decoder)
{
    struct sample sample = {0};
    struct profile *profile = decoder->profile;
    size_t first = profile->samples.count;
    while (reader_left(&decoder->section)) {
        sample.start_ns = below(decoder, sample.start_ns + unzigzag(get(decoder)), 1ULL << 62);
        sample.weight = below(decoder, sample.weight + unzigzag(get(decoder)), 1ULL << 62);
        sample.count = below(decoder, get(decoder), 1ULL << 56);
        sample.state = get_below(decoder, STATE_COUNT);
        sample.context = get_id(decoder, &decoder->contexts);
        sample.stack =
            (uint32_t)below(decoder, sample.stack + unzigzag(get(decoder)), decoder->stacks.count);
        profile_add_sample(profile, &sample);
    }
    /* Nearly each of these misses the cache. In a loop of their own, the misses overlap. */
    for (size_t i = first; i < profile->samples.count; i++)
        profile->samples.items[i].stack = decoder->stacks.items[profile->samples.items[i].stack];
}

static bool read_sections(struct decoder *decoder)
{
    static void (*const record_readers[])(struct decoder *) = {
        [SECTION_STATUS] = read_status,    [SECTION_FACTS] = read_fact,
        [SECTION_NOTES] = read_note,       [SECTION_PROCESSES] = read_process,
        [SECTION_RESTART] = read_restart,  [SECTION_STRINGS] = read_string,
        [SECTION_FRAMES] = read_frame,     [SECTION_LABELS] = read_label,
        [SECTION_CONTEXTS] = read_context, [SECTION_STACKS] = read_stack_run,
        [SECTION_SAMPLES] = read_samples,
    };
    size_t wanted = decoder->source->head_only ? SECTION_STATUS + 1 : ARRAY_SIZE(record_readers);
    struct reader chunk = reader_of(decoder->chunk.items, decoder->chunk.count);
    while (reader_left(&chunk)) {
        uint64_t kind = reader_varint(&chunk);
        decoder->section = reader_part(&chunk, reader_varint(&chunk));
        while (kind && kind < wanted && reader_left(&decoder->section))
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
    const struct input *input = &decoder->source->input;
    decoder->expanded += header->size;
    /* The last test is for a gzipped file, in which one small chunk could repeat for ever. */
    if (header->size > CHUNK_MAX_SIZE ||
        header->size > (uint64_t)header->stored_size * CHUNK_MAX_RATIO ||
        decoder->expanded > CHUNK_MAX_SIZE + input->disk_bytes * CHUNK_MAX_RATIO)
        return fail(err,
                    "the chunk at byte %" PRIu64 " expands past the limit of %u MiB and %d "
                    "times its size",
                    input->offset, CHUNK_MAX_SIZE >> 20, CHUNK_MAX_RATIO);
    if (!inflate_chunk(decoder, stored, header) || !read_sections(decoder))
        return fail(err, "the chunk at byte %" PRIu64 " is malformed", input->offset);
    return source_within_limits(decoder->source, err);
}

/* Both are worth going on with, unless nothing at all was read. */
static bool stop_early(struct decoder *decoder, bool damaged, struct error *err)
{
    struct source *source = decoder->source;
    if (damaged && !decoder->expanded)
        return fail(err, "it is damaged: the checksum of its first chunk is wrong");
    if (source->head_only || source->input.failed)
        return true;
    AUTO_FREE char *warning =
        xasprintf("%s is %s at byte %" PRIu64 "; only what comes before is shown", source->name,
                  damaged ? "damaged (wrong checksum)" : "cut off", source->input.offset);
    message("%s", warning);
    profile_note(&source->head, "%s", warning);
    return true;
}

static bool read_chunks(struct decoder *decoder, struct error *err)
{
    struct input *input = &decoder->source->input;
    struct chunk_header header;
    while (input_fill(input, 1)) {
        if (input_fill(input, sizeof(header)) < sizeof(header))
            return stop_early(decoder, false, err);
        memcpy(&header, input_data(input), sizeof(header));
        if (crc32(0, input_data(input), offsetof(struct chunk_header, header_crc)) !=
            header.header_crc)
            return stop_early(decoder, true, err);
        if (header.stored_size > CHUNK_MAX_SIZE)
            return fail(err, "the chunk at byte %" PRIu64 " is larger than the limit of %u MiB",
                        input->offset, CHUNK_MAX_SIZE >> 20);

        size_t size = sizeof(header) + header.stored_size;
        if (input_fill(input, size) < size)
            return stop_early(decoder, false, err);
        const uint8_t *stored = input_data(input) + sizeof(header);
        if (crc32(0, stored, header.stored_size) != header.stored_crc)
            return stop_early(decoder, true, err);
        if (header.kind == CHUNK_DATA && !read_data(decoder, stored, &header, err))
            return false;
        input_skip(input, size);
    }
    return true;
}

bool read_rbpf(struct source *source, struct error *err)
{
    uint32_t version;
    const size_t header_size = STORE_MAGIC_SIZE + sizeof(version);
    if (input_fill(&source->input, header_size) < header_size)
        return fail(err, "it is cut off within its first %zu bytes", header_size);
    memcpy(&version, input_data(&source->input) + STORE_MAGIC_SIZE, sizeof(version));
    if (version != STORE_VERSION)
        return fail(err,
                    "it has format version %u, and this rbpf reads version %d. Use a newer rbpf",
                    version, STORE_VERSION);
    input_skip(&source->input, header_size);

    CLEANUP(decoder_deinit) struct decoder decoder = {.source = source, .profile = source->profile};
    vec_push(&decoder.processes, 0);
    restart(&decoder);
    return read_chunks(&decoder, err);
}
