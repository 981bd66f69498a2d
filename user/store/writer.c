#include "store/writer.h"

#include <errno.h>
#include <zlib.h>

#include "base/buffer.h"
#include "profile/limits.h"
#include "profile/merge.h"
#include "store/format.h"

/* A flush larger than this is split into several chunks. */
#define CHUNK_TARGET_SIZE (1U << 20)

/* The sum of the reasons for which a file has no room. */
#define OTHER_REASONS "other_reasons"

/* How many entries of each table are in the file already, the blank one included. */
struct written_tables {
    size_t processes;
    size_t strings;
    size_t frames;
    size_t labels;
    size_t contexts;
    size_t runs;
    size_t nodes;
};

static const struct written_tables NOTHING_WRITTEN = {1, 1, 1, 1, 1, 1, 1};

struct store_writer {
    int fd;
    z_stream deflater;
    enum section_kind section_kind;
    byte_buffer section;
    byte_buffer chunk;
    byte_buffer pending; /* whole chunks that the file does not have yet */

    uint32_t generation;
    struct written_tables written;
    size_t written_notes;
    size_t written_metrics;
    size_t written_parts;
    uint64_t written_samples;
    enum timing timing; /* of the samples that follow; TIMING_COUNT before it is first written */
    depth_list depths;
    size_t earlier_processes; /* of past generations: in the file their ids go on */
    uint64_t written_facts;   /* a hash */
    id_list callees;          /* by frame: the one that last followed it */
};

struct store_writer *store_writer_create(int fd)
{
    struct store_writer *writer = xmalloc(sizeof(*writer));
    *writer = (struct store_writer){
        .fd = fd, .written = NOTHING_WRITTEN, .written_metrics = 1, .timing = TIMING_COUNT};
    /* Small tables, since they are cleared for each chunk, and most chunks are a few kilobytes. */
    const int raw_window_bits = -14, memory_level = 5;
    if (deflateInit2(&writer->deflater, Z_BEST_SPEED, Z_DEFLATED, raw_window_bits, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    uint32_t version = STORE_VERSION;
    buffer_bytes(&writer->pending, STORE_MAGIC, STORE_MAGIC_SIZE);
    buffer_bytes(&writer->pending, &version, sizeof(version));
    return writer;
}

void store_writer_destroy(struct store_writer *writer)
{
    if (!writer)
        return;
    deflateEnd(&writer->deflater);
    vec_deinit(&writer->section);
    vec_deinit(&writer->chunk);
    vec_deinit(&writer->pending);
    vec_deinit(&writer->callees);
    vec_deinit(&writer->depths);
    free(writer);
}

static uint32_t deflate_chunk(struct store_writer *writer, int strategy, uint8_t *to, size_t room)
{
    z_stream *deflater = &writer->deflater;
    deflateReset(deflater);
    deflater->next_out = to;
    deflater->avail_out = (uInt)room;
    deflateParams(deflater, Z_BEST_SPEED, strategy);
    deflater->next_in = writer->chunk.items;
    deflater->avail_in = (uInt)writer->chunk.count;
    deflate(deflater, Z_FINISH);
    return (uint32_t)deflater->total_out;
}

static void end_chunk(struct store_writer *writer)
{
    if (!writer->chunk.count)
        return;
    struct chunk_header header = {.kind = CHUNK_DATA, .size = (uint32_t)writer->chunk.count};
    size_t room = deflateBound(&writer->deflater, header.size);
    vec_reserve(&writer->pending, writer->pending.count + sizeof(header) + room);
    uint8_t *stored = writer->pending.items + writer->pending.count + sizeof(header);

    header.stored_size = deflate_chunk(writer, Z_DEFAULT_STRATEGY, stored, room);
    /* Readers take such a ratio for a bomb. Huffman codes alone cannot pass 8 to 1. */
    if (header.size > (uint64_t)header.stored_size * CHUNK_MAX_RATIO)
        header.stored_size = deflate_chunk(writer, Z_HUFFMAN_ONLY, stored, room);
    header.stored_crc = (uint32_t)crc32(0, stored, header.stored_size);
    header.header_crc = chunk_header_crc(&header);
    buffer_bytes(&writer->pending, &header, sizeof(header));
    writer->pending.count += header.stored_size;
    writer->chunk.count = 0;
}

static void end_section(struct store_writer *writer)
{
    if (!writer->section.count)
        return;
    buffer_varint(&writer->chunk, writer->section_kind);
    buffer_sized(&writer->chunk, writer->section.items, writer->section.count);
    writer->section.count = 0;
    if (writer->chunk.count >= CHUNK_TARGET_SIZE)
        end_chunk(writer);
}

/* Returns whether the record is the first of its section. */
static inline bool begin_record(struct store_writer *writer, enum section_kind kind)
{
    if (kind != writer->section_kind || writer->section.count >= CHUNK_TARGET_SIZE)
        end_section(writer);
    writer->section_kind = kind;
    return writer->section.count == 0;
}

static inline void put(struct store_writer *writer, uint64_t number)
{
    buffer_varint(&writer->section, number);
}

static void put_text(struct store_writer *writer, const char *text)
{
    size_t size = text ? strlen(text) : 0;
    put(writer, text ? size + 1 : 0);
    buffer_bytes(&writer->section, text, size);
}

static void put_reasons(struct store_writer *writer, const struct counters *counters)
{
    const struct reason *reasons = counters->reasons.items;
    size_t count = counters->reasons.count;
    size_t named = count < STATUS_MAX_REASONS ? count : STATUS_MAX_REASONS - 1;
    uint64_t others = 0;
    for (size_t i = 0; i < count; i++)
        if (i >= named || strcmp(reasons[i].name, OTHER_REASONS) == 0)
            others += reasons[i].count;

    put(writer, named + (named < count));
    for (size_t i = 0; i < named; i++) {
        put_text(writer, reasons[i].name);
        put(writer, reasons[i].count);
    }
    if (named < count) {
        put_text(writer, OTHER_REASONS);
        put(writer, others);
    }
}

static unsigned flags_of(bool untimed, bool unweighted)
{
    return (untimed ? STATUS_UNTIMED : 0) | (unweighted ? STATUS_UNWEIGHTED : 0);
}

static void put_status(struct store_writer *writer, const struct profile *profile)
{
    const struct counters *counters = &profile->counters;
    begin_record(writer, SECTION_STATUS);
    put(writer, profile->mode);
    put(writer, profile->rate);
    put(writer, flags_of(profile->untimed, profile->unweighted) |
                    (profile->parts.count ? STATUS_EXPORTED : 0));
    put(writer, profile->start_unix_ns);
    put(writer, profile->duration_ns);
    put(writer, counters->taken);
    put(writer, counters->samples);
    put(writer, counters->lost);
    put(writer, counters->truncated);
    put(writer, counters->unresolved);
    put_reasons(writer, counters);
}

static void put_parts_and_metrics(struct store_writer *writer, const struct profile *profile)
{
    while (writer->written_parts < profile->parts.count) {
        const struct part *part = &profile->parts.items[writer->written_parts++];
        begin_record(writer, SECTION_PARTS);
        put(writer, part->identity);
        put(writer, flags_of(part->untimed, part->unweighted));
        put(writer, part->start_unix_ns);
        put(writer, part->duration_ns);
        put(writer, part->count);
    }
    while (writer->written_metrics < profile->metrics.count) {
        const struct metric *metric = &profile->metrics.items[writer->written_metrics++];
        begin_record(writer, SECTION_METRICS);
        put_text(writer, metric->name);
        put(writer, metric->unit);
        put(writer, metric->is_level ? METRIC_KIND_LEVEL : METRIC_KIND_SUM);
    }
}

static void put_facts_and_notes(struct store_writer *writer, const struct profile *profile)
{
    uint64_t hash = 0;
    vec_for_each (fact, &profile->facts)
        hash = hash_bytes(hash + 1, fact->value, strlen(fact->value));
    for (size_t i = 0; hash != writer->written_facts && i < profile->facts.count; i++) {
        begin_record(writer, SECTION_FACTS);
        put_text(writer, profile->facts.items[i].name);
        put_text(writer, profile->facts.items[i].value);
    }
    writer->written_facts = hash;

    while (writer->written_notes < profile->notes.count) {
        begin_record(writer, SECTION_NOTES);
        put_text(writer, profile->notes.items[writer->written_notes++]);
    }
}

static uint64_t process_in_file(const struct store_writer *writer, size_t id)
{
    return id ? writer->earlier_processes + id : 0;
}

static void put_process(struct store_writer *writer, const struct profile *profile, size_t id)
{
    const struct process *process = &profile->processes.items[id];
#define X(text) process->text,
    const char *texts[] = {PROCESS_TEXTS(X)};
#undef X
    begin_record(writer, SECTION_PROCESSES);
    put(writer, process_in_file(writer, id));
    put(writer, process->pid);
    put(writer, process->identity);
    put(writer, ARRAY_SIZE(texts));
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        put_text(writer, texts[i]);
}

static void put_processes(struct store_writer *writer, const struct profile *profile)
{
    vec_for_each (id, &profile->changed_processes)
        if (*id < writer->written.processes)
            put_process(writer, profile, *id);
    while (writer->written.processes < profile->processes.count)
        put_process(writer, profile, writer->written.processes++);
}

static void put_frame(struct store_writer *writer, const struct frame *frame)
{
    begin_record(writer, SECTION_FRAMES);
    put(writer, frame->kind);
    put(writer, frame->flags);
    put(writer, frame->name);
    put(writer, frame->file);
    put(writer, (uint32_t)frame->line);
    put(writer, (uint32_t)frame->first_line);
    put(writer, frame->library);
    put(writer, frame->build_id);
    put(writer, frame->address);
}

static void put_restart(struct store_writer *writer, const struct profile *profile)
{
    writer->generation = profile->generation;
    writer->earlier_processes += writer->written.processes - 1;
    writer->written = NOTHING_WRITTEN;
    writer->callees.count = 0;
    begin_record(writer, SECTION_RESTART);
    put(writer, profile->generation);
}

static void put_contexts(struct store_writer *writer, const struct profile *profile)
{
    const struct context *contexts = profile->contexts.items;
    for (size_t id = writer->written.contexts; id < profile->contexts.count; id++) {
        begin_record(writer, SECTION_CONTEXTS);
        put(writer, process_in_file(writer, contexts[id].process));
        put(writer, contexts[id].thread);
        put(writer, contexts[id].tid);
        put(writer, contexts[id].thread_name);
        put(writer, contexts[id].labels);
    }
    for (size_t id = writer->written.contexts; id < profile->contexts.count; id++) {
        if (!contexts[id].work && !contexts[id].awaited)
            continue;
        begin_record(writer, SECTION_WORK);
        put(writer, id);
        put(writer, contexts[id].work);
        put(writer, contexts[id].awaited);
    }
    writer->written.contexts = profile->contexts.count;
}

static void put_runs(struct store_writer *writer, const struct profile *profile)
{
    uint64_t previous = 0;
    while (writer->written.runs < profile->runs.count) {
        const struct run *run = &profile->runs.items[writer->written.runs++];
        if (begin_record(writer, SECTION_RUNS))
            previous = 0;
        put(writer, zigzag(run->identity - previous));
        put(writer, run->parent);
        put(writer, run->work);
        previous = run->identity;
    }
}

static void put_tables(struct store_writer *writer, const struct profile *profile)
{
    struct written_tables *written = &writer->written;
    while (written->strings < profile->strings.texts.count) {
        begin_record(writer, SECTION_STRINGS);
        put_text(writer, profile->strings.texts.items[written->strings++]);
    }
    while (written->frames < profile->frames.count)
        put_frame(writer, &profile->frames.items[written->frames++]);
    while (written->labels < profile->labels.count) {
        const struct label *label = &profile->labels.items[written->labels++];
        begin_record(writer, SECTION_LABELS);
        put(writer, label->previous);
        put(writer, label->key);
        put(writer, label->value);
    }
    put_contexts(writer, profile);
    put_runs(writer, profile);
}

/*
 * A line mostly calls what it called last time. Zero says so, and deflates to almost nothing.
 * A stack that is too deep is in no sample by now, but must keep its number: it loses its parent.
 */
static void put_stacks(struct store_writer *writer, const struct profile *profile)
{
    const struct stack_node *nodes = profile->stacks.nodes.items;
    size_t count = profile->stacks.nodes.count;
    while (writer->callees.count < profile->frames.count)
        vec_push(&writer->callees, 0);

    for (size_t first = writer->written.nodes, end; first < count; first = end) {
        end = first + 1;
        while (end < count && nodes[end].parent == end - 1 && !is_too_deep(&writer->depths, end))
            end++;
        begin_record(writer, SECTION_STACKS);
        put(writer, is_too_deep(&writer->depths, first) ? 0 : nodes[first].parent);
        put(writer, end - first);
        put(writer, nodes[first].frame);
        for (size_t i = first + 1; i < end; i++) {
            uint32_t *callee = &writer->callees.items[nodes[i - 1].frame];
            put(writer, nodes[i].frame == *callee ? 0 : nodes[i].frame);
            *callee = nodes[i].frame;
        }
    }
    writer->written.nodes = count;
}

static void put_timing(struct store_writer *writer, enum timing timing)
{
    writer->timing = timing;
    begin_record(writer, SECTION_TIMING);
    put(writer, timing);
}

/* Other metrics have a section of their own, so that no reader can take them for times. */
static void put_samples(struct store_writer *writer, const struct profile *profile, bool is_time)
{
    struct sample previous = {0};
    vec_for_each (sample, &profile->samples) {
        if ((sample->metric == METRIC_TIME) != is_time)
            continue;
        if (profile->untimed && sample->timing != writer->timing)
            put_timing(writer, sample->timing);
        if (begin_record(writer, is_time ? SECTION_SAMPLES : SECTION_METRIC_SAMPLES))
            previous = (struct sample){0};
        if (!is_time)
            put(writer, sample->metric);
        put(writer, zigzag(sample->start_ns - previous.start_ns));
        put(writer, zigzag(sample->weight - previous.weight));
        put(writer, sample->count);
        put(writer, sample->state);
        put(writer, sample->context);
        put(writer, zigzag((uint64_t)sample->stack - previous.stack));
        previous = *sample;
    }
}

/* For the samples that put_samples() has just written. */
static void put_sample_runs(struct store_writer *writer, const struct profile *profile,
                            bool is_time)
{
    uint64_t previous_index = 0, previous_run = 0;
    vec_for_each (sample, &profile->samples) {
        if ((sample->metric == METRIC_TIME) != is_time)
            continue;
        uint64_t index = writer->written_samples++;
        if (!sample->run)
            continue;
        if (begin_record(writer, SECTION_SAMPLE_RUNS))
            previous_index = previous_run = 0;
        put(writer, zigzag(index - previous_index));
        put(writer, zigzag(sample->run - previous_run));
        previous_index = index;
        previous_run = sample->run;
    }
}

static void put_memory(struct store_writer *writer, const struct profile *profile)
{
    vec_for_each (reading, &profile->readings) {
        begin_record(writer, SECTION_MEMORY);
        put(writer, process_in_file(writer, reading->process));
        put(writer, reading->start_ns);
        put(writer, reading->rss_bytes);
        put(writer, reading->live_objects);
        put(writer, reading->gc_runs);
    }
    vec_for_each (batch, &profile->gc_batches) {
        begin_record(writer, SECTION_GC_RUNS);
        put(writer, process_in_file(writer, batch->process));
        put(writer, batch->start_ns);
        put(writer, batch->cause);
        put(writer, batch->major_cause);
        put(writer, batch->is_estimate);
        put(writer, batch->runs);
        put(writer, batch->pause_ns);
        put(writer, batch->longest_ns);
    }
}

/* Takes back the `size` bytes just written. Returns false where it cannot, as in a pipe. */
static bool take_back(int fd, size_t size)
{
    off_t start = lseek(fd, 0, SEEK_CUR) - (off_t)size;
    return start >= 0 && ftruncate(fd, start) == 0 && lseek(fd, start, SEEK_SET) == start;
}

static bool write_pending(struct store_writer *writer, struct error *err)
{
    byte_buffer *pending = &writer->pending;
    for (size_t done = 0; done < pending->count;) {
        ssize_t size = write(writer->fd, pending->items + done, pending->count - done);
        if (size >= 0) {
            done += (size_t)size;
        } else if (errno != EINTR) {
            fail_errno(err, "cannot write the profile");
            if (!take_back(writer->fd, done)) {
                pending->count -= done;
                memmove(pending->items, pending->items + done, pending->count);
            }
            return false;
        }
    }
    pending->count = 0;
    return true;
}

static bool append(struct store_writer *writer, const struct profile *profile, struct error *err)
{
    put_status(writer, profile);
    put_facts_and_notes(writer, profile);
    put_parts_and_metrics(writer, profile);
    if (writer->generation != profile->generation)
        put_restart(writer, profile);
    put_processes(writer, profile);
    put_tables(writer, profile);
    put_stacks(writer, profile);
    for (int is_time = true; is_time >= false; is_time--) {
        put_samples(writer, profile, is_time);
        put_sample_runs(writer, profile, is_time);
    }
    put_memory(writer, profile);
    end_section(writer);
    end_chunk(writer);
    return write_pending(writer, err);
}

bool store_flush(struct store_writer *writer, struct profile *profile, struct error *err)
{
    if (writer->generation != profile->generation)
        writer->depths.count = 0;
    profile_cut_to_limits(profile, &writer->depths);
    bool ok = append(writer, profile, err);
    profile->samples.count = profile->readings.count = profile->gc_batches.count = 0;
    profile->changed_processes.count = 0;
    return ok;
}

static bool append_cut_copy(struct store_writer *writer, const struct profile *profile,
                            struct error *err)
{
    CLEANUP(profile_deinit) struct profile copy;
    profile_init(&copy);
    writer->depths.count = 0;
    return profile_merge(&copy, profile, err) && store_flush(writer, &copy, err);
}

bool store_write(int fd, const struct profile *profile, struct error *err)
{
    struct store_writer *writer = store_writer_create(fd);
    bool ok = profile_is_within_limits(profile, &writer->depths)
                  ? append(writer, profile, err)
                  : append_cut_copy(writer, profile, err);
    store_writer_destroy(writer);
    return ok;
}
