/* Any other file for the Firefox Profiler, such as rbpf's own export. */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "import/firefox_tables.h"
#include "import/foreign.h"
#include "import/periods.h"
#include "import/readers.h"
#include "import/states.h"

struct importer {
    struct firefox_threads threads;
    uint64_t interval_ns;
    uint32_t metric; /* of the weights that are no times */
    bool has_traces; /* whose weights are times, with no counts */
};

static void read_own_frame(struct profile *profile, struct firefox_frame *frame)
{
    frame->is_only_state = state_of_marker(frame->name, &frame->state);
    if (frame->frame.kind == FRAME_NATIVE) {
        frame->frame.kind = text_equal(frame->category, "kernel") ? FRAME_KERNEL : FRAME_NATIVE;
        /* The export gives a native function's library where it has no source file. */
        if (!frame->frame.line) {
            frame->frame.library = profile_string(profile, frame->file);
            frame->file = NULL;
        }
    } else if (!frame->file && text_equal(frame->category, "core")) {
        frame->frame.kind = FRAME_CFUNC;
    }
}

/* rbpf says under this key what the format has no place for. */
static void read_own_meta(struct importer *importer, const json_t *own)
{
    struct document *document = importer->threads.document;
    struct profile *profile = document->profile;
    const char *mode = member_text(own, "mode");
    struct metric metric = {.name = document_text(document, json_object_get(own, "metric")),
                            .is_level = json_is_true(json_object_get(own, "level"))};
    while (metric.unit < UNIT_COUNT &&
           !text_equal(unit_name(metric.unit), member_text(own, "unit")))
        metric.unit++;
    if ((mode && !mode_by_name(mode, &profile->mode)) || !metric.name ||
        metric.unit == UNIT_COUNT) {
        profile->mode = MODE_UNKNOWN;
        document_fail(document, "rbpf");
        return;
    }
    importer->metric = foreign_metric(profile, &metric);
    importer->interval_ns =
        document_scaled(document, json_object_get(own, "intervalNs"), 1, "intervalNs");
    profile->rate = (uint32_t)document_number(json_object_get(own, "rate"));
    profile->untimed = json_is_false(json_object_get(own, "timed"));
    profile->unweighted = json_is_false(json_object_get(own, "weighted"));
}

static void weigh(struct importer *importer, const struct firefox_rows *rows, struct sample *sample)
{
    struct document *document = importer->threads.document;
    const char *type = member_text(rows->table, "weightType");
    const json_t *exact =
        json_array_get(json_object_get(rows->table, "rbpfWeightNs"), rows->next - 1);
    sample->metric = importer->metric;
    if (text_equal(type, "bytes") && !sample->metric)
        sample->metric = foreign_metric(document->profile,
                                        &(struct metric){METRIC_NAME_SIZE, UNIT_BYTES, false});
    if (text_equal(type, "tracing-ms")) {
        importer->has_traces = true;
        sample->weight = document_scaled(document, rows->weight, NS_PER_MS, "weight");
    } else {
        sample->weight = rows->weight ? document_count(document, rows->weight, "weight") : 1;
    }
    sample->count = sample->weight > 0;
    if (sample->metric || text_equal(type, "tracing-ms"))
        return;
    sample->count = sample->weight;
    if (exact)
        sample->weight = document_scaled(document, exact, 1, "rbpfWeightNs");
    else if (__builtin_mul_overflow(sample->weight, importer->interval_ns, &sample->weight))
        document_fail(document, "weight");
}

static void read_threads(struct importer *importer)
{
    struct firefox_threads *threads = &importer->threads;
    while (firefox_next_thread(threads)) {
        struct firefox_rows rows = {
            .table = document_object(threads->document, threads->thread, "samples")};
        for (struct sample sample; firefox_next_row(threads, &rows, &sample);) {
            weigh(importer, &rows, &sample);
            if (sample.count || sample.weight)
                foreign_sample(threads->document->profile, sample);
        }
    }
    firefox_threads_deinit(threads);
}

bool is_firefox(const json_t *root)
{
    return json_object_get(json_object_get(root, "meta"), "preprocessedProfileVersion") != NULL;
}

void read_firefox(struct document *document)
{
    struct profile *profile = document->profile;
    const json_t *meta = json_object_get(document->root, "meta");
    bool is_own = text_starts_with(member_text(meta, "importedFrom") ?: "", "rbpf ");
    struct importer importer = {
        .threads = {document, .dialect = is_own ? read_own_frame : NULL},
        .interval_ns =
            document_scaled(document, json_object_get(meta, "interval"), NS_PER_MS, "interval")};
    profile->start_unix_ns = firefox_start_unix_ns(document->root);
    if (importer.interval_ns)
        profile->rate = (uint32_t)llround((double)NS_PER_S / (double)importer.interval_ns);
    if (json_object_get(meta, "rbpf"))
        read_own_meta(&importer, json_object_get(meta, "rbpf"));
    read_threads(&importer);
    if (importer.has_traces)
        periods_count(profile);
    if (profile->untimed)
        foreign_forget_times(profile);
    else
        periods_cover(profile);
}
