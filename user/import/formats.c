#include "import/formats.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "import/foreign.h"
#include "import/marshal.h"
#include "import/readers.h"
#include "profile/limits.h"

#define SNIFF_SIZE 4096
#define SEARCH_SIZE 65536
#define SIGNATURE_MAX_SIZE 64

#define FORMATS_READ                                                                        \
    "rbpf reads its own files, those of stackprof, Vernier, pf2, rperf and rbspy, and the " \
    "speedscope, Firefox Profiler, cpuprofile, pprof and collapsed formats"

static const struct binary_format {
    bool (*recognises)(const uint8_t *bytes, size_t size);
    bool (*read)(struct input *input, struct profile *profile, struct error *err);
} binary_formats[] = {
    {looks_like_rbspy, read_rbspy},
    {looks_like_zstd, read_zstd_pprof},
    {looks_like_pprof, read_pprof},
};

/* Vernier's and pf2's JSON are the Firefox Profiler's too, so they come before it. */
static const struct document_format {
    const char *name;
    const char *signature; /* text that each such file has, and that other files hardly do */
    bool (*recognises)(const json_t *root);
    void (*read)(struct document *document);
} document_formats[] = {
    {"stackprof", "missed_samples", is_stackprof, read_stackprof},
    {"Vernier", "Ruby/Vernier", is_vernier, read_vernier},
    {"pf2", "start_timestamp_ns", is_pf2_dump, read_pf2_dump},
    {"pf2", "isJsTracer", is_pf2_json, read_pf2_json},
    {"rperf", "aggregated_samples", is_rperf, read_rperf},
    {"Firefox Profiler", "preprocessedProfileVersion", is_firefox, read_firefox},
    {"speedscope", "speedscope.app/file-format", is_speedscope, read_speedscope},
    {"cpuprofile", "callFrame", is_cpuprofile, read_cpuprofile},
};

static bool refuse(const char *what, struct error *err)
{
    return fail(err, "%s. " FORMATS_READ, what);
}

static bool refuse_document(const json_t *root, bool is_json, struct error *err)
{
    if (json_object_get(root, "stacks") && json_object_get(root, "counters"))
        return fail(err, "it is a report that rbpf wrote with --format json, which is for other "
                         "programs. Give the profile that it was made from, or save one with "
                         "--format rbpf");
    return refuse(is_json ? "it is JSON, but in an unknown format"
                          : "it is Marshal data, but in an unknown format",
                  err);
}

static bool read_document(struct input *input, bool is_json, struct profile *profile,
                          struct error *err)
{
    CLEANUP(document_deinit) struct document document;
    document_init(&document, profile, err);
    if (!(is_json ? document_parse_json : marshal_parse)(&document, input))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(document_formats); i++) {
        const struct document_format *format = &document_formats[i];
        if (!format->recognises(document.root))
            continue;
        profile_set_fact(profile, FACT_IMPORTED, format->name);
        format->read(&document);
        return document_is_sound(&document) || fail_within(err, "as a %s file", format->name);
    }
    return refuse_document(document.root, is_json, err);
}

static bool read_by_content(struct input *input, struct profile *profile, struct error *err)
{
    size_t size = input_fill(input, SNIFF_SIZE);
    const uint8_t *bytes = input_data(input);
    if (looks_like_json(bytes, size) || looks_like_marshal(bytes, size))
        return read_document(input, looks_like_json(bytes, size), profile, err);
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return fail(err, "it is text in UTF-16. Convert it with 'iconv -f UTF-16 -t UTF-8'");
    for (size_t i = 0; i < ARRAY_SIZE(binary_formats); i++)
        if (binary_formats[i].recognises(bytes, size))
            return binary_formats[i].read(input, profile, err);
    bool is_collapsed = true;
    return read_collapsed(input, profile, &is_collapsed, err) ||
           (!is_collapsed && refuse("it is in an unknown format", err));
}

bool formats_read(struct input *input, struct profile *profile, struct error *err)
{
    if (!read_by_content(input, profile, err))
        return false;
    depth_list depths = {0};
    profile_cut_to_limits(profile, &depths);
    vec_deinit(&depths);
    return true;
}

static bool holds(const uint8_t *bytes, size_t size, const char *text)
{
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

static bool has_signature(struct input *input)
{
    for (;;) {
        size_t size = input_fill(input, SEARCH_SIZE);
        for (size_t i = 0; i < ARRAY_SIZE(document_formats); i++)
            if (holds(input_data(input), size, document_formats[i].signature))
                return true;
        if (size < SEARCH_SIZE)
            return false;
        input_skip(input, size - SIGNATURE_MAX_SIZE);
    }
}

enum file_maker formats_find_maker(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return MADE_BY_OTHER;
    /* A file that cannot be opened will say why when it is read. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return MADE_BY_PEER;
    CLEANUP(input_deinit) struct input input;
    input_init(&input, fd);
    size_t size = input_fill(&input, SNIFF_SIZE);
    const uint8_t *bytes = input_data(&input);
    if (looks_like_rbspy(bytes, size))
        return MADE_BY_PEER;
    if (!looks_like_json(bytes, size) && !looks_like_marshal(bytes, size))
        return MADE_BY_OTHER;
    if (holds(bytes, size, "\"importedFrom\":\"rbpf ") ||
        holds(bytes, size, "\"exporter\":\"rbpf@"))
        return MADE_BY_RBPF;
    /* rbpf's own JSON reports begin so, and may name a method that is a signature. */
    if (holds(bytes, size, "{\"version\":1,\"mode\":"))
        return MADE_BY_OTHER;
    return has_signature(&input) ? MADE_BY_PEER : MADE_BY_OTHER;
}
