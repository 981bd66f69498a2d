#include "heap/search.h"

#include "base/compare.h"
#include "ruby/object_size.h"
#include "ruby/references.h"

#define VISITS_BETWEEN_LOOKS 256

/* After a GC, what the cache holds may refer to slots that have been given to other objects. */
static void look_at_gc(struct search *search)
{
    const struct ruby *live = search->scan->live;
    uint64_t runs =
        memory_word(live->memory, live->vm->walker.gc.counts + live->vm->walker.gc.total);
    if (runs != search->gc_runs)
        page_cache_forget(search->scan->cache);
    search->gc_runs = runs;
}

void search_init(struct search *search, struct scan *scan)
{
    *search = (struct search){.scan = scan};
    path_tree_init(&search->paths, &scan->kinds);
    page_cache_forget(scan->cache);
    look_at_gc(search);
}

void search_deinit(struct search *search)
{
    path_tree_deinit(&search->paths);
    vec_deinit(&search->pending[0]);
    vec_deinit(&search->pending[1]);
}

bool search_is_new(struct search *search, uint64_t address, struct slot *slot)
{
    return slots_find(&search->scan->slots, &search->scan->ruby, address, slot) &&
           !(*slot_state(*slot) & SLOT_REACHED);
}

static void reach(struct search *search, uint32_t from, const struct reference *reference,
                  struct slot slot)
{
    uint32_t *state = slot_state(slot);
    uint32_t path =
        from ? path_tree_step(&search->paths, from, reference, *state & SLOT_NUMBER) : 0;
    if (!path)
        return;
    *state = (*state & SLOT_OLD) | SLOT_REACHED | path;
    slot.page->pending[search->next][slot.index / 64] |= 1ULL << slot.index % 64;
    if (!search->pending[search->next].count)
        search->gc_runs_before[search->next] = search->gc_runs;
    if (!slot.page->is_pending[search->next])
        vec_push(&search->pending[search->next], slot.page);
    slot.page->is_pending[search->next] = true;
}

void search_hold(struct search *search, uint32_t root, struct slot slot)
{
    reach(search, root, &(struct reference){0}, slot);
}

static void follow(void *context, const struct reference *reference)
{
    struct search *search = context;
    struct slot slot;
    if (search_is_new(search, reference->value, &slot))
        reach(search, search->from, reference, slot);
}

/* Returns its kind as it is now, or zero. */
static uint32_t read_object(struct scan *scan, struct slot slot, uint64_t *words,
                            struct ruby_object *object)
{
    const size_t most = OBJECT_HEADER_WORDS * sizeof(*words);
    *object = (struct ruby_object){slot_address(slot), words, slot.page->slot_size};
    memory_read(scan->ruby.memory, object->address, words,
                object->size < most ? object->size : most);
    return kind_of(&scan->kinds, &scan->ruby, words);
}

/* A table that has grown since the cache saw its object has moved, so a failure gets a second try.
 */
static void follow_references(struct search *search, struct slot slot, uint32_t kind,
                              uint64_t *words, struct ruby_object *object)
{
    struct scan *scan = search->scan;
    scan->reader.has_failed = false;
    ruby_refer_to_children(&scan->reader, object);
    if (!scan->reader.has_failed)
        return;
    const struct memory *cached = scan->ruby.memory;
    scan->ruby.memory = scan->live->memory;
    if (read_object(scan, slot, words, object) == kind) {
        scan->reader.has_failed = false;
        ruby_refer_to_children(&scan->reader, object);
    }
    scan->ruby.memory = cached;
    scan->census->gaps[GAP_REFERENCES] += scan->reader.has_failed;
}

/*
 * An object that was not there to be counted is not charged, but it may lead to some that were. If
 * a GC has run since the reference was read, though, that may have been to the slot's last object.
 */
static void visit(struct search *search, struct slot slot)
{
    struct scan *scan = search->scan;
    uint64_t words[OBJECT_HEADER_WORDS];
    struct ruby_object object;
    if (!(++search->visits % VISITS_BETWEEN_LOOKS))
        look_at_gc(search);
    uint32_t state = *slot_state(slot), kind = read_object(scan, slot, words, &object);
    struct path *path = &search->paths.list.items[state & SLOT_NUMBER];
    bool was_old = state & SLOT_OLD;
    search->from = state & SLOT_NUMBER;
    if (kind && kind == path->kind && (!was_old || scan_is_old(scan, &object))) {
        scan->reader.has_failed = false;
        amount_count(&path->amount, was_old, ruby_object_size(&scan->reader, &object));
    } else {
        scan->census->gaps[GAP_CHANGED] += was_old;
        look_at_gc(search);
        bool is_same = kind && search->gc_runs == search->gc_runs_before[!search->next];
        search->from = is_same ? path_tree_with_kind(&search->paths, search->from, kind) : 0;
    }
    if (search->from)
        follow_references(search, slot, kind, words, &object);
}

static void visit_page(struct search *search, struct slot_page *page, unsigned turn)
{
    page->is_pending[turn] = false;
    for (uint32_t word = 0; word < pending_words(page); word++)
        for (uint64_t *bits = &page->pending[turn][word]; *bits; *bits &= *bits - 1)
            visit(search, (struct slot){page, word * 64 + (uint32_t)__builtin_ctzll(*bits)});
}

static int by_address(const void *a, const void *b)
{
    return compare_numbers((*(struct slot_page *const *)a)->start,
                           (*(struct slot_page *const *)b)->start);
}

void search_run(struct search *search)
{
    search->scan->reader.visitor = (struct reference_visitor){follow, search};
    while (search->pending[search->next].count) {
        unsigned turn = search->next;
        search->next = !turn;
        vec_sort(&search->pending[turn], by_address);
        vec_for_each (page, &search->pending[turn])
            visit_page(search, *page, turn);
        search->pending[turn].count = 0;
    }
}

static void mark_referred_to(void *context, const struct reference *reference)
{
    struct slot slot;
    if (search_is_new(context, reference->value, &slot))
        *slot_state(slot) |= SLOT_REFERRED_TO;
}

static void mark_children(struct search *search, struct slot slot)
{
    uint64_t words[OBJECT_HEADER_WORDS];
    struct ruby_object object;
    search->scan->reader.visitor = (struct reference_visitor){mark_referred_to, search};
    if (read_object(search->scan, slot, words, &object))
        ruby_refer_to_children(&search->scan->reader, &object);
}

void search_rest(struct search *search, uint32_t root)
{
    enum {
        MARK,
        HOLD_HEADS,
        HOLD_CYCLES,
        PASSES
    };
    const slot_pages *pages = &search->scan->slots.pages;
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < pages->count; i++) {
            for (struct slot slot = {pages->items[i], 0}; slot.index < slot.page->count;
                 slot.index++) {
                uint32_t state = *slot_state(slot);
                if (state & SLOT_REACHED || !(state & SLOT_OLD))
                    continue;
                if (pass == MARK)
                    mark_children(search, slot);
                else if (pass == HOLD_CYCLES || !(state & SLOT_REFERRED_TO))
                    search_hold(search, root, slot);
                if (pass == HOLD_CYCLES)
                    search_run(search);
            }
        }
        search_run(search);
    }
}
