#include "naming/pending.h"

#define MAX_PENDING 16384

static void release(const struct pending_samples *pending, const struct pending_sample *sample)
{
    sample->process->references--;
    code_map_release(pending->code, sample->map);
    free(sample->record);
}

void pending_samples_deinit(struct pending_samples *pending)
{
    vec_for_each (sample, &pending->list)
        release(pending, sample);
    vec_deinit(&pending->list);
}

static void add_without_native_frames(const struct pending_samples *pending,
                                      const struct sample_record *record, struct named_sample named)
{
    namer_give_up_native_frames(pending->namer, record, &named);
    sample_sink_add_record(pending->sink, &named, record);
}

void pending_samples_add(struct pending_samples *pending, struct followed_process *process,
                         struct code_map *map, const struct sample_record *record, size_t size,
                         const struct named_sample *named)
{
    if (pending->list.count == MAX_PENDING) {
        add_without_native_frames(pending, record, *named);
        return;
    }
    process->references++;
    vec_push(&pending->list, (struct pending_sample){process, code_map_share(map),
                                                     memcpy(xmalloc(size), record, size), *named});
}

static bool try_to_add(const struct pending_samples *pending, const struct pending_sample *sample)
{
    struct named_sample named = sample->named;
    if (sample->process->state != PROCESS_RUBY)
        sample_sink_lose(pending->sink, REASON_UNKNOWN_PROCESS, 1);
    else if (namer_name_frames(pending->namer, sample->map, sample->record, &named))
        sample_sink_add_record(pending->sink, &named, sample->record);
    else
        return false;
    return true;
}

static void add_ready(struct pending_samples *pending)
{
    size_t kept = 0;
    vec_for_each (sample, &pending->list) {
        if (try_to_add(pending, sample))
            release(pending, sample);
        else
            pending->list.items[kept++] = *sample;
    }
    pending->list.count = kept;
}

void pending_samples_step(struct pending_samples *pending)
{
    while (namer_poll(pending->namer, false))
        add_ready(pending);
}

void pending_samples_finish(struct pending_samples *pending, bool wait)
{
    while (wait && pending->list.count && namer_poll(pending->namer, true))
        add_ready(pending);
    vec_for_each (sample, &pending->list)
        add_without_native_frames(pending, sample->record, sample->named);
    pending_samples_deinit(pending);
}
