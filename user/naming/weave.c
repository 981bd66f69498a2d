#include "naming/weave.h"

struct weaver {
    const struct ruby_frame *ruby;
    size_t ruby_count;
    struct weave_native *native;
    size_t native_count;

    size_t next_ruby;
    size_t next_native;
    size_t matches; /* C methods that were found among the native frames */
};

/* Lets the native frames before `end` follow the Ruby frames placed so far. */
static void place_native(struct weaver *weaver, size_t end)
{
    for (; weaver->next_native < end; weaver->next_native++) {
        weaver->native[weaver->next_native].ruby_before = (uint32_t)weaver->next_ruby;
        weaver->native[weaver->next_native].folded = false;
    }
}

static bool has_trait(const struct weaver *weaver, size_t index, unsigned traits)
{
    return weaver->native[index].traits & traits;
}

/* The native frame of a C method, or `end`. Only the VM calls one as a method. */
static size_t find_function(const struct weaver *weaver, uint64_t function, size_t end)
{
    for (size_t i = weaver->next_native; i < end; i++)
        if (weaver->native[i].function == function && i > 0 &&
            has_trait(weaver, i - 1, WEAVE_VM | WEAVE_JIT | WEAVE_GAP))
            return i;
    return end;
}

/* Where a C method belongs when a tail call took its frame away: after the next dispatch. */
static size_t find_call(const struct weaver *weaver, size_t end)
{
    const unsigned dispatch = WEAVE_DISPATCH | WEAVE_JIT;
    size_t i = weaver->next_native;
    while (i < end && !has_trait(weaver, i, dispatch | WEAVE_GAP))
        i++;
    if (i == end || has_trait(weaver, i, WEAVE_GAP))
        return weaver->next_native;
    while (i < end && has_trait(weaver, i, dispatch))
        i++;
    return i;
}

static void place_cfunc(struct weaver *weaver, size_t ruby_end, size_t native_end)
{
    size_t own = find_function(weaver, weaver->ruby[weaver->next_ruby].c_function, native_end);
    if (own == native_end) {
        size_t limit = native_end;
        if (weaver->next_ruby + 1 < ruby_end && weaver->ruby[weaver->next_ruby + 1].c_function)
            limit =
                find_function(weaver, weaver->ruby[weaver->next_ruby + 1].c_function, native_end);
        place_native(weaver, find_call(weaver, limit));
        weaver->next_ruby++;
        return;
    }
    place_native(weaver, own);
    weaver->next_ruby++;
    place_native(weaver, own + 1);
    /* rb_ary_each under Array#each says the same thing twice. */
    weaver->native[own].folded = has_trait(weaver, own, WEAVE_VM);
    weaver->matches++;
}

/*
 * Weaves what one call of rb_vm_exec runs: Ruby methods, then C methods. Any Ruby frame after those
 * has been pushed for a call of rb_vm_exec that is yet to be made.
 */
static void place_segment(struct weaver *weaver, size_t ruby_end, size_t native_end)
{
    const struct ruby_frame *ruby = weaver->ruby;
    size_t first = weaver->next_ruby;
    while (weaver->next_ruby < ruby_end && !ruby[weaver->next_ruby].c_function &&
           (!ruby[weaver->next_ruby].finish || weaver->next_ruby == first))
        weaver->next_ruby++;
    while (weaver->next_ruby < ruby_end && ruby[weaver->next_ruby].c_function)
        place_cfunc(weaver, ruby_end, native_end);
    place_native(weaver, native_end);
    weaver->next_ruby = ruby_end;
}

static size_t find_finish(const struct weaver *weaver, size_t from)
{
    while (from < weaver->ruby_count && !weaver->ruby[from].finish)
        from++;
    return from < weaver->ruby_count ? from : weaver->ruby_count;
}

static size_t find_entry(const struct weaver *weaver, size_t from)
{
    while (from < weaver->native_count && !has_trait(weaver, from, WEAVE_ENTRY))
        from++;
    return from < weaver->native_count ? from : weaver->native_count;
}

/* Pairs the nth rb_vm_exec with FINISH frame n + shift. Returns how many C methods then matched. */
static size_t place_all(struct weaver weaver, ptrdiff_t shift)
{
    size_t finish = find_finish(&weaver, 0);
    size_t entry = find_entry(&weaver, 0);
    for (; shift > 0 && finish < weaver.ruby_count; shift--) {
        weaver.next_ruby = finish;
        finish = find_finish(&weaver, finish + 1);
    }
    for (; shift < 0; shift++)
        entry = find_entry(&weaver, entry + 1);
    while (finish < weaver.ruby_count && entry < weaver.native_count) {
        place_segment(&weaver, finish, entry + 1);
        finish = find_finish(&weaver, finish + 1);
        entry = find_entry(&weaver, entry + 1);
    }
    place_segment(&weaver, weaver.ruby_count, weaver.native_count);
    return weaver.matches;
}

/*
 * Counted from the leaf, the pairing can be off by one: a FINISH frame is pushed before rb_vm_exec
 * is called, and popped before it returns. So count from the root, unless frames are missing there.
 * Where that leaves a doubt, the C methods decide.
 */
static ptrdiff_t choose_shift(const struct weaver *weaver)
{
    ptrdiff_t surplus = 0;
    for (size_t i = 0; i < weaver->ruby_count; i++)
        surplus += weaver->ruby[i].finish;
    for (size_t i = 0; i < weaver->native_count; i++)
        surplus -= has_trait(weaver, i, WEAVE_ENTRY);
    bool has_root = !has_trait(weaver, 0, WEAVE_GAP);
    if (has_root && surplus == 0)
        return 0;

    const ptrdiff_t shifts[] = {has_root ? 0 : surplus, surplus, surplus - 1, surplus + 1};
    ptrdiff_t best = shifts[0];
    size_t most = place_all(*weaver, best);
    for (size_t i = 1; i < sizeof(shifts) / sizeof(shifts[0]); i++) {
        size_t matches = shifts[i] == best ? most : place_all(*weaver, shifts[i]);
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
    struct weaver weaver = {
        .ruby = ruby, .ruby_count = ruby_count, .native = native, .native_count = native_count};
    place_all(weaver, choose_shift(&weaver));
    for (size_t i = 0; i < native_count; i++)
        native[i].folded |= is_noise(&native[i], ruby_count);
    /* musl has no rules for the code that starts a thread, so what is missing is more of the same.
     */
    if (native_count > 1 && native[0].traits & WEAVE_GAP && native[1].traits & WEAVE_RUNTIME)
        native[0].folded = native[1].folded;
}
