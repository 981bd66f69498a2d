/*
 * Chrome's cpuprofile format, which Vernier writes of its main thread: a tree of nodes, and for
 * each sample its node and the microseconds since the one before. A sample lasts until the next.
 */
#include "base/clock.h"
#include "import/foreign.h"
#include "import/periods.h"
#include "import/readers.h"
#include "import/states.h"

/* Lines count from zero. */
static uint32_t read_frame(struct document *document, const json_t *node)
{
    const json_t *call = document_object(document, node, "callFrame");
    const char *name = document_text(document, json_object_get(call, "functionName"));
    const char *file = document_text(document, json_object_get(call, "url"));
    const json_t *line = json_object_get(call, "lineNumber");
    struct frame frame = {.line = line ? foreign_line((int64_t)document_line(line) + 1) : 0};
    return foreign_frame(document->profile, name ?: "(anonymous)", file, frame);
}

/* Gives each node's id 1 + its stack. The first node is the root, and no frame. */
static void read_tree(struct document *document, struct map *stacks)
{
    const json_t *nodes = document_array(document, document->root, "nodes"), *node;
    CLEANUP(map_deinit) struct map by_id = {0};
    size_t index;
    json_array_foreach (nodes, index, node)
        map_put(&by_id, document_count(document, json_object_get(node, "id"), "id"), (void *)node);

    VEC(const json_t *) reached = {0};
    vec_push(&reached, json_array_get(nodes, 0));
    map_put_number(stacks, document_number(json_object_get(reached.items[0], "id")), 1);
    for (size_t i = 0; i < reached.count && document_is_sound(document); i++) {
        const json_t *children = json_object_get(reached.items[i], "children"), *child;
        uint64_t parent =
            map_get_number(stacks, document_number(json_object_get(reached.items[i], "id")));
        json_array_foreach (children, index, child) {
            uint64_t id = document_count(document, child, "children");
            node = map_get(&by_id, id);
            if (!node || !parent || map_get_number(stacks, id)) {
                document_fail(document, "children");
                break;
            }
            map_put_number(stacks, id,
                           1ULL + stacks_push(&document->profile->stacks, (uint32_t)(parent - 1),
                                              read_frame(document, node)));
            vec_push(&reached, node);
        }
    }
    vec_deinit(&reached);
}

/* Chrome's are at times a little below zero. */
static uint64_t read_delta(struct document *document, const json_t *deltas, size_t index)
{
    const json_t *delta = json_array_get(deltas, index);
    return json_number_value(delta) < 0 ? 0
                                        : document_scaled(document, delta, NS_PER_US, "timeDeltas");
}

bool is_cpuprofile(const json_t *root)
{
    return json_object_get(root, "nodes") && json_object_get(root, "timeDeltas");
}

void read_cpuprofile(struct document *document)
{
    struct profile *profile = document->profile;
    const json_t *root = document->root, *samples = document_array(document, root, "samples");
    const json_t *deltas = document_array(document, root, "timeDeltas");
    uint64_t start =
        document_scaled(document, json_object_get(root, "startTime"), NS_PER_US, "startTime");
    uint64_t end =
        document_scaled(document, json_object_get(root, "endTime"), NS_PER_US, "endTime");
    CLEANUP(map_deinit) struct map stacks = {0};
    read_tree(document, &stacks);

    size_t count = json_array_size(samples);
    uint64_t now = count ? read_delta(document, deltas, 0) : 0;
    for (size_t i = 0; i < count && document_is_sound(document); i++) {
        uint64_t stack = map_get_number(
            &stacks, document_count(document, json_array_get(samples, i), "samples"));
        uint64_t rest = end > start + now ? end - start - now : 0;
        uint64_t weight = i + 1 < count ? read_delta(document, deltas, i + 1) : rest;
        if (!stack) {
            document_fail(document, "samples");
            return;
        }
        foreign_sample(profile, (struct sample){.start_ns = now,
                                                .weight = weight,
                                                .count = 1,
                                                .stack = (uint32_t)(stack - 1)});
        now += weight;
    }
    /* Vernier's start is a date. Chrome's is the time since the machine started. */
    const uint64_t year_2001_ns = 1000000000 * NS_PER_S;
    profile->start_unix_ns = start > year_2001_ns ? start : 0;
    profile->mode = MODE_WALL;
    periods_count(profile);
    periods_cover(profile);
    states_find_waits(profile, "A cpuprofile");
}
