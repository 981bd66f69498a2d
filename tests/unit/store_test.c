#include <criterion/criterion.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <zlib.h>

#include "../support/profile_bytes.h"
#include "base/buffer.h"
#include "export/export.h"
#include "import/load.h"
#include "store/format.h"
#include "store/writer.h"

static uint32_t below(uint32_t limit)
{
    static unsigned short seed[3] = {7, 7, 7};
    return (uint32_t)(erand48(seed) * limit);
}

static uint32_t random_string(struct profile *profile, uint32_t variety)
{
    AUTO_FREE char *text = xasprintf("text\xff%u", below(variety));
    return profile_string(profile, text);
}

static void add_random_sample(struct profile *profile)
{
    struct sample sample = {.start_ns = below(1000000000),
                            .weight = below(10000000),
                            .count = 1 + below(3),
                            .state = below(STATE_COUNT)};
    for (uint32_t depth = below(12); depth; depth--) {
        struct frame frame = {.name = random_string(profile, 3),
                              .file = random_string(profile, 2),
                              .kind = below(FRAME_KIND_COUNT),
                              .line = below(2)};
        sample.stack = stacks_push(&profile->stacks, sample.stack, profile_frame(profile, &frame));
    }
    uint32_t key = random_string(profile, 2);
    struct context context = {.process = below((uint32_t)profile->processes.count),
                              .tid = below(3),
                              .labels = profile_label(profile, 0, key, random_string(profile, 2))};
    sample.context = profile_context(profile, &context);
    profile_add_sample(profile, &sample);
}

/* Spells samples out with no ids, which differ between the writer and the reader. */
static void describe_samples(const struct profile *profile, FILE *out)
{
    CLEANUP(id_list_deinit) id_list frames = {0};
    vec_for_each (sample, &profile->samples) {
        const struct context *context = &profile->contexts.items[sample->context];
        const struct label *label = &profile->labels.items[context->labels];
        fprintf(out, "%lu %lu %u %u %u %u %s=%s", sample->start_ns, sample->weight,
                (unsigned)sample->count, (unsigned)sample->state,
                profile->processes.items[context->process].pid, context->tid,
                profile_text(profile, label->key), profile_text(profile, label->value));
        stacks_unfold(&profile->stacks, sample->stack, &frames);
        vec_for_each (id, &frames) {
            const struct frame *frame = &profile->frames.items[*id];
            fprintf(out, ";%s %s:%u %u", profile_text(profile, frame->name),
                    profile_text(profile, frame->file), frame->line, frame->kind);
        }
        putc('\n', out);
    }
}

/* Records `chunks` chunks into a new file, and describes their samples in `log`. */
static int record(unsigned chunks, unsigned samples_each, FILE *log)
{
    int fd = memfd_create("profile", 0);
    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    struct store_writer *writer = store_writer_create(fd);
    for (unsigned chunk = 0; chunk < chunks; chunk++) {
        if (profile.processes.count == 1)
            profile_add_process(&profile, &(struct process){100, 7, .title = "first"});
        profile_add_process(&profile, &(struct process){.pid = 101 + chunk});
        profile_update_process(&profile, 1, &(struct process){100, 7, .title = "renamed"});
        for (unsigned i = 0; i < samples_each; i++)
            add_random_sample(&profile);
        if (log)
            describe_samples(&profile, log);
        cr_assert(store_flush(writer, &profile, &err));
        cr_assert_eq(profile.samples.count, 0);
        if (chunk % 3 == 1)
            profile_restart_tables(&profile);
    }
    store_writer_destroy(writer);
    return fd;
}

/* Returns -1 if the file is refused. */
static ssize_t count_samples(int fd)
{
    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    return import_fd(&profile, fd, "test", &err) ? (ssize_t)profile.samples.count : -1;
}

static void silence_warnings(void)
{
    cr_assert(freopen("/dev/null", "w", stderr));
}

static void check_round_trip(unsigned chunks, unsigned samples_each)
{
    AUTO_FREE char *written = NULL, *read = NULL;
    size_t size;
    FILE *log = open_memstream(&written, &size);
    AUTO_CLOSE int fd = record(chunks, samples_each, log);
    fclose(log);

    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    cr_assert(import_fd(&profile, fd, "test", &err), "%s", err.message);
    log = open_memstream(&read, &size);
    describe_samples(&profile, log);
    fclose(log);
    cr_assert_eq(strcmp(read, written), 0);
    cr_assert_str_eq(profile.processes.items[1].title, "renamed");
    cr_assert_eq(profile.processes.count, 2 + chunks, "one that outlives a restart is still one");
}

Test(store, samples_survive_flushes_and_restarts)
{
    check_round_trip(20, 200);
}

Test(store, a_large_flush_is_split)
{
    check_round_trip(1, 120000);
}

Test(store, monotonous_samples_are_not_taken_for_a_bomb)
{
    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    for (unsigned i = 0; i < 100000; i++)
        profile_add_sample(&profile, &(struct sample){.count = 1});
    AUTO_CLOSE int fd = memfd_create("profile", 0);
    cr_assert(store_write(fd, &profile, &err));
    cr_assert_eq(count_samples(fd), 100000);
}

Test(store, a_file_cut_anywhere_gives_whole_chunks, .init = silence_warnings)
{
    AUTO_CLOSE int fd = record(4, 10, NULL);
    ssize_t last = 40;
    for (off_t size = lseek(fd, 0, SEEK_END); size >= STORE_MAGIC_SIZE + 4; size--) {
        cr_assert_eq(ftruncate(fd, size), 0);
        ssize_t count = count_samples(fd);
        cr_assert(count == last || count == last - 10);
        last = count;
    }
    cr_assert_eq(last, 0);
}

Test(store, a_failed_flush_leaves_whole_chunks_and_is_tried_again)
{
    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    AUTO_CLOSE int fd = memfd_create("profile", 0);
    struct store_writer *writer = store_writer_create(fd);
    add_random_sample(&profile);
    cr_assert(store_flush(writer, &profile, &err));

    off_t size = lseek(fd, 0, SEEK_CUR);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)size + 10, usual.rlim_max});
    add_random_sample(&profile);
    bool flushed = store_flush(writer, &profile, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert_not(flushed);
    cr_assert_eq(lseek(fd, 0, SEEK_END), size);

    add_random_sample(&profile);
    cr_assert(store_flush(writer, &profile, &err));
    store_writer_destroy(writer);
    cr_assert_eq(count_samples(fd), 3);
}

/* Returns whether the bytes were taken for a profile, which must then go into every format. */
static bool load_and_export(const byte_buffer *bytes)
{
    struct error err;
    AUTO_CLOSE int fd = memfd_create("profile", 0);
    AUTO_FCLOSE FILE *out = fopen("/dev/null", "w");
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    cr_assert_eq(write(fd, bytes->items, bytes->count), (ssize_t)bytes->count);
    if (!import_fd(&profile, fd, "test", &err))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(all_formats); i++)
        cr_assert(
            export_profile(&profile, export_format_by_name(all_formats[i], &err), NULL, out, &err));
    return true;
}

static byte_buffer inflate_from(int fd, off_t offset, int window_bits)
{
    uint8_t stored[16384], plain[65536];
    ssize_t size = pread(fd, stored, sizeof(stored), offset);
    z_stream stream = {
        .next_in = stored, .avail_in = (uInt)size, .next_out = plain, .avail_out = sizeof(plain)};
    inflateInit2(&stream, window_bits);
    cr_assert_eq(inflate(&stream, Z_FINISH), Z_STREAM_END);
    byte_buffer bytes = {0};
    buffer_bytes(&bytes, plain, stream.total_out);
    inflateEnd(&stream);
    return bytes;
}

static void wrap_in_file(byte_buffer *bytes)
{
    CLEANUP(buffer_deinit) byte_buffer content = *bytes;
    *bytes = file_of_one_chunk(content.items, content.count);
}

static void check_mutations(const byte_buffer *original, bool wrap)
{
    const unsigned rounds = 1000;
    unsigned accepted = 0;
    for (unsigned round = 0; round < rounds; round++) {
        CLEANUP(buffer_deinit) byte_buffer bytes = {0};
        buffer_bytes(&bytes, original->items, original->count);
        for (uint32_t changes = 1 + below(2); changes; changes--)
            bytes.items[below((uint32_t)bytes.count)] = (uint8_t)below(below(2) ? 8 : 256);
        if (wrap)
            wrap_in_file(&bytes);
        accepted += load_and_export(&bytes);
    }
    cr_assert(accepted > 0 && accepted < rounds, "%u accepted", accepted);
}

Test(store, mutated_chunks_are_refused_or_usable, .init = silence_warnings)
{
    AUTO_CLOSE int fd = record(1, 6, NULL);
    CLEANUP(buffer_deinit)
    byte_buffer content =
        inflate_from(fd, STORE_MAGIC_SIZE + 4 + sizeof(struct chunk_header), -MAX_WBITS);
    check_mutations(&content, true);
}

Test(store, mutated_pprof_is_refused_or_usable, .init = silence_warnings)
{
    struct error err;
    AUTO_CLOSE int fd = record(1, 6, NULL);
    AUTO_FCLOSE FILE *pprof = tmpfile();
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    cr_assert(import_fd(&profile, fd, "test", &err));
    cr_assert(export_profile(&profile, export_format_by_name("pprof", &err), NULL, pprof, &err));
    CLEANUP(buffer_deinit) byte_buffer content = inflate_from(fileno(pprof), 0, 16 + MAX_WBITS);
    check_mutations(&content, false);
}
