#include "heap/path_tree.h"

#include "base/text.h"

/* Further labels are plain. A step's key holds a path, a label, a kind and a flag. */
#define LABEL_BITS 21
_Static_assert(PATH_BITS + LABEL_BITS + KIND_BITS + 1 <= 64, "a step's key is one word");

#define MAX_DEPTH 32

/* How many Arrays or Hashes in a path may be reached by the same name before it is folded. */
#define MAX_NESTING 3

void path_tree_init(struct path_tree *paths, const struct kinds *kinds)
{
    *paths = (struct path_tree){.kinds = kinds};
    strings_init(&paths->root_names);
    vec_push(&paths->list, (struct path){0});
    vec_push(&paths->labels, (struct label){0});
    vec_push(&paths->roots, 0);
}

void path_tree_deinit(struct path_tree *paths)
{
    vec_deinit(&paths->list);
    vec_deinit(&paths->labels);
    vec_deinit(&paths->roots);
    strings_deinit(&paths->root_names);
    map_deinit(&paths->by_step);
    map_deinit(&paths->by_label);
}

static bool is_full(const struct path_tree *paths)
{
    return paths->list.count == 1U << PATH_BITS;
}

uint32_t path_tree_root(struct path_tree *paths, const char *name)
{
    if (is_full(paths))
        return 0;
    AUTO_FREE char *valid = text_valid(name);
    uint32_t number = strings_intern(&paths->root_names, valid, strlen(valid));
    if (number == paths->roots.count) {
        uint32_t root = (uint32_t)paths->list.count;
        vec_push(&paths->roots, root);
        vec_push(&paths->list, (struct path){.root = root, .label = number});
    }
    return paths->roots.items[number];
}

static uint32_t label_of(struct path_tree *paths, const struct reference *reference)
{
    if (reference->kind == REFERENCE_PLAIN)
        return 0;
    uint64_t key = reference->id * REFERENCE_KIND_COUNT + reference->kind;
    uint32_t label = (uint32_t)map_get_number(&paths->by_label, key);
    if (!label && paths->labels.count < 1U << LABEL_BITS) {
        label = (uint32_t)paths->labels.count;
        vec_push(&paths->labels, (struct label){reference->id, reference->kind});
        map_put_number(&paths->by_label, key, label);
    }
    return label;
}

static uint64_t key_of(const struct path *step)
{
    uint64_t key = (uint64_t)step->is_folded << PATH_BITS | step->parent;
    return (key << LABEL_BITS | step->label) << KIND_BITS | step->kind;
}

/* Takes the step's parent, label, kind and flag. */
static uint32_t intern(struct path_tree *paths, struct path step)
{
    uint32_t path = (uint32_t)map_get_number(&paths->by_step, key_of(&step));
    if (path || is_full(paths))
        return path;
    const struct path *parent = &paths->list.items[step.parent];
    step.amount = (struct amount){0};
    step.root = parent->root;
    step.depth = parent->depth + 1;
    path = (uint32_t)paths->list.count;
    vec_push(&paths->list, step);
    map_put_number(&paths->by_step, key_of(&step), path);
    return path;
}

/* The step, or one that leads there from the first object of its kind on the way. */
static struct path folded(const struct path_tree *paths, struct path step)
{
    const struct path *list = paths->list.items;
    const struct kind *kind = &paths->kinds->list.items[step.kind];
    bool may_nest = kind->type == CRUBY_T_ARRAY || kind->type == CRUBY_T_HASH;
    const struct path *parent = &list[step.parent];
    if (parent->is_folded && parent->kind == step.kind)
        return *parent;
    struct path fold = step;
    size_t repeats = 0;
    uint32_t label = step.label;
    for (uint32_t at = step.parent; list[at].parent; label = list[at].label, at = list[at].parent) {
        if (list[at].kind != step.kind || (may_nest && list[at].label != step.label))
            continue;
        repeats++;
        fold = (struct path){.parent = at, .label = label, .kind = step.kind, .is_folded = true};
    }
    if (repeats >= (may_nest ? MAX_NESTING : 1) && (may_nest || !kind->is_internal))
        return fold;
    if (parent->depth < MAX_DEPTH)
        return step;
    return (struct path){
        .parent = parent->parent, .label = parent->label, .kind = step.kind, .is_folded = true};
}

static uint32_t take_step(struct path_tree *paths, struct path step)
{
    uint32_t path = (uint32_t)map_get_number(&paths->by_step, key_of(&step));
    if (path)
        return path;
    if (paths->by_step.count >= MAX_FULL_PATHS) {
        const struct path *parent = &paths->list.items[step.parent];
        bool is_shortened = parent->parent || step.is_folded;
        paths->shortened += is_shortened;
        return intern(
            paths,
            (struct path){.parent = parent->root, .kind = step.kind, .is_folded = is_shortened});
    }
    path = intern(paths, step.is_folded ? step : folded(paths, step));
    if (path)
        map_put_number(&paths->by_step, key_of(&step), path);
    return path;
}

uint32_t path_tree_step(struct path_tree *paths, uint32_t from, const struct reference *reference,
                        uint32_t kind)
{
    /* The environments around a block's own are all one step. */
    if (paths->list.items[from].kind == kind && reference->kind == REFERENCE_PLAIN &&
        paths->kinds->list.items[kind].type == CRUBY_IMEMO_ENV)
        return from;
    return take_step(
        paths, (struct path){.parent = from, .label = label_of(paths, reference), .kind = kind});
}

uint32_t path_tree_with_kind(struct path_tree *paths, uint32_t path, uint32_t kind)
{
    struct path step = paths->list.items[path];
    step.kind = kind;
    return take_step(paths, step);
}

static void print_label(FILE *out, const struct ruby *ruby, struct label label)
{
    static const char *const affixes[REFERENCE_KIND_COUNT][2] = {
        [REFERENCE_KEY] = {" (key)"},
        [REFERENCE_DEFAULT] = {" (default)"},
        [REFERENCE_CLASS] = {" (class)"},
        [REFERENCE_SELF] = {" (self)"},
        [REFERENCE_FIBER_STORAGE] = {".storage"},
        [REFERENCE_VARIABLE] = {".", ""},
        [REFERENCE_MEMBER] = {".", ""},
        [REFERENCE_CONSTANT] = {"::", ""},
        [REFERENCE_LOCAL] = {" (local ", ")"},
        [REFERENCE_FIBER_LOCAL] = {"[:", "]"},
    };
    const char *before = affixes[label.kind][0], *after = affixes[label.kind][1];
    AUTO_FREE char *name = after && label.id ? ruby_id_name(ruby, label.id) : NULL;
    if (name)
        fprintf(out, "%s%s%s", before, name, after);
    else if (before && !after)
        fputs(before, out);
}

char *path_tree_text(const struct path_tree *paths, const struct ruby *ruby, uint32_t path)
{
    const struct path *steps[MAX_DEPTH + 1];
    size_t count = 0;
    for (const struct path *step = &paths->list.items[path];
         step->parent && count < ARRAY_SIZE(steps); step = &paths->list.items[step->parent])
        steps[count++] = step;

    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        out_of_memory();
    fputs(path_tree_root_name(paths, paths->list.items[path].root), out);
    while (count--) {
        const struct path *step = steps[count];
        print_label(out, ruby, paths->labels.items[step->label]);
        if (step->is_folded)
            fputs(" -> ...", out);
        if (!count || !paths->kinds->list.items[step->kind].is_internal)
            fprintf(out, " -> %s", step->kind ? kind_name(paths->kinds, step->kind) : "?");
    }
    if (fclose(out) != 0)
        out_of_memory();
    return text_valid(text);
}
