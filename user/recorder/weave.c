#include "recorder/weave.h"

struct loom {
    const struct ruby_frame *ruby;
    size_t ruby_count;
    struct weave_native *native;
    size_t native_count;

    size_t next_ruby;
    size_t next_native;
    size_t matches; /* C methods that were found among the native frames */
};

/* Lets the native frames before `end` follow the Ruby frames placed so far. */
static void place_native(struct loom *loom, size_t end)
{
    for (; loom->next_native < end; loom->next_native++) {
        loom->native[loom->next_native].ruby_before = (uint32_t)loom->next_ruby;
        loom->native[loom->next_native].folded = false;
    }
}

static bool has_trait(const struct loom *loom, size_t index, unsigned traits)
{
    return loom->native[index].traits & traits;
}

/* The native frame of a C method, or `end`. Only the VM calls one as a method. */
static size_t find_function(const struct loom *loom, uint64_t function, size_t end)
{
    for (size_t i = loom->next_native; i < end; i++)
        if (loom->native[i].function == function && i > 0 &&
            has_trait(loom, i - 1, WEAVE_VM | WEAVE_JIT | WEAVE_GAP))
            return i;
    return end;
}

/* Where a C method belongs when a tail call took its frame away: after the next dispatch. */
static size_t find_call(const struct loom *loom, size_t end)
{
    const unsigned dispatch = WEAVE_DISPATCH | WEAVE_JIT;
    size_t i = loom->next_native;
    while (i < end && !has_trait(loom, i, dispatch | WEAVE_GAP))
        i++;
    if (i == end || has_trait(loom, i, WEAVE_GAP))
        return loom->next_native;
    while (i < end && has_trait(loom, i, dispatch))
        i++;
    return i;
}

static void place_cfunc(struct loom *loom, size_t ruby_end, size_t native_end)
{
    size_t own = find_function(loom, loom->ruby[loom->next_ruby].c_function, native_end);
    if (own == native_end) {
        size_t limit = native_end;
        if (loom->next_ruby + 1 < ruby_end && loom->ruby[loom->next_ruby + 1].c_function)
            limit = find_function(loom, loom->ruby[loom->next_ruby + 1].c_function, native_end);
        place_native(loom, find_call(loom, limit));
        loom->next_ruby++;
        return;
    }
    place_native(loom, own);
    loom->next_ruby++;
    place_native(loom, own + 1);
    /* rb_ary_each under Array#each says the same thing twice. */
    loom->native[own].folded = has_trait(loom, own, WEAVE_VM);
    loom->matches++;
}

/*
 * Weaves what one call of rb_vm_exec runs: Ruby methods, then C methods. Any Ruby frame after those
 * has been pushed for a call of rb_vm_exec that is yet to be made.
 */
static void place_segment(struct loom *loom, size_t ruby_end, size_t native_end)
{
    const struct ruby_frame *ruby = loom->ruby;
    size_t first = loom->next_ruby;
    while (loom->next_ruby < ruby_end && !ruby[loom->next_ruby].c_function &&
           (!ruby[loom->next_ruby].finish || loom->next_ruby == first))
        loom->next_ruby++;
    while (loom->next_ruby < ruby_end && ruby[loom->next_ruby].c_function)
        place_cfunc(loom, ruby_end, native_end);
    place_native(loom, native_end);
    loom->next_ruby = ruby_end;
}

static size_t find_finish(const struct loom *loom, size_t from)
{
    while (from < loom->ruby_count && !loom->ruby[from].finish)
        from++;
    return from < loom->ruby_count ? from : loom->ruby_count;
}

static size_t find_entry(const struct loom *loom, size_t from)
{
    while (from < loom->native_count && !has_trait(loom, from, WEAVE_ENTRY))
        from++;
    return from < loom->native_count ? from : loom->native_count;
}

/* Pairs the nth rb_vm_exec with FINISH frame n + shift. Returns how many C methods then matched. */
static size_t place_all(struct loom loom, ptrdiff_t shift)
{
    size_t finish = find_finish(&loom, 0);
    size_t entry = find_entry(&loom, 0);
    for (; shift > 0 && finish < loom.ruby_count; shift--) {
        loom.next_ruby = finish;
        finish = find_finish(&loom, finish + 1);
    }
    for (; shift < 0; shift++)
        entry = find_entry(&loom, entry + 1);
    while (finish < loom.ruby_count && entry < loom.native_count) {
        place_segment(&loom, finish, entry + 1);
        finish = find_finish(&loom, finish + 1);
        entry = find_entry(&loom, entry + 1);
    }
    place_segment(&loom, loom.ruby_count, loom.native_count);
    return loom.matches;
}

/*
 * Counted from the leaf, the pairing can be off by one: a FINISH frame is pushed before rb_vm_exec
 * is called, and popped before it returns. So count from the root, unless frames are missing there.
 * Where that leaves a doubt, the C methods decide.
 */
static ptrdiff_t choose_shift(const struct loom *loom)
{
    ptrdiff_t surplus = 0;
    for (size_t i = 0; i < loom->ruby_count; i++)
        surplus += loom->ruby[i].finish;
    for (size_t i = 0; i < loom->native_count; i++)
        surplus -= has_trait(loom, i, WEAVE_ENTRY);
    bool has_root = !has_trait(loom, 0, WEAVE_GAP);
    if (has_root && surplus == 0)
        return 0;

    const ptrdiff_t shifts[] = {has_root ? 0 : surplus, surplus, surplus - 1, surplus + 1};
    ptrdiff_t best = shifts[0];
    size_t most = place_all(*loom, best);
    for (size_t i = 1; i < sizeof(shifts) / sizeof(shifts[0]); i++) {
        size_t matches = shifts[i] == best ? most : place_all(*loom, shifts[i]);
        if (matches > most) {
            best = shifts[i];
            most = matches;
        }
    }
    return best;
}

/* The VM's frames are kept only at the leaf, where they say what the last method is busy with. */
static bool is_noise(const struct weave_native *frame, size_t ruby_count)
{
    if (frame->traits & WEAVE_VM)
        return frame->ruby_before < ruby_count || frame->traits & (WEAVE_DISPATCH | WEAVE_NAMELESS);
    return frame->traits & (WEAVE_RUNTIME | WEAVE_NAMELESS) && frame->ruby_before == 0 &&
           ruby_count > 0;
}

void weave(const struct ruby_frame *ruby, size_t ruby_count, struct weave_native *native,
           size_t native_count)
{
    if (!native_count)
        return;
    struct loom loom = {
        .ruby = ruby, .ruby_count = ruby_count, .native = native, .native_count = native_count};
    place_all(loom, choose_shift(&loom));
    for (size_t i = 0; i < native_count; i++)
        native[i].folded |= is_noise(&native[i], ruby_count);
    /* musl has no rules for the code that starts a thread, so what is missing is more of the same.
     */
    if (native_count > 1 && native[0].traits & WEAVE_GAP && native[1].traits & WEAVE_RUNTIME)
        native[0].folded = native[1].folded;
}
