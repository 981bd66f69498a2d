#include "naming/native_stacks.h"

#include "symbols/demangle.h"

#include <string.h>

#define NAME_GENERATED "[generated code]"
#define NAME_KERNEL "[kernel]"

struct callers {
    size_t count;
    uint64_t addresses[];
};

void native_stacks_forget(struct native_stacks *stacks)
{
    map_deinit_and_free(&stacks->callers);
    stacks->bytes = 0;
}

void native_stacks_deinit(struct native_stacks *stacks)
{
    native_stacks_forget(stacks);
    preloader_deinit(&stacks->preloader);
    map_deinit(&stacks->kernel_frames);
    vec_deinit(&stacks->frames);
    vec_deinit(&stacks->sites);
}

void native_stacks_add(struct native_stacks *stacks, const struct native_stack_record *record,
                       size_t size)
{
    if (map_get(&stacks->callers, record->id))
        return;
    size_t bytes = size - offsetof(struct native_stack_record, callers);
    struct callers *copy = xmalloc(sizeof(*copy) + bytes);
    copy->count = bytes / sizeof(copy->addresses[0]);
    memcpy(copy->addresses, record->callers, bytes);
    map_put(&stacks->callers, record->id, copy);
    stacks->bytes += size + 2 * sizeof(struct map_slot);
}

/* Frames are gathered from the leaf, so they fill the arrays from the end. */
struct gathering {
    struct native_stacks *stacks;
    const struct code_map *map;
    const struct code_map *walked; /* the one that BPF went by, if it is still known */
    const struct region *region;   /* of the last frame */
    size_t first;
    bool must_wait;
    enum unwind_failure failure;
};

static void prepend(struct gathering *gathering, const struct native_location *site,
                    uint64_t function, uint16_t traits)
{
    struct native_stacks *stacks = gathering->stacks;
    size_t index = --gathering->first;
    stacks->frames.items[index] = (struct weave_native){.function = function, .traits = traits};
    stacks->sites.items[index] = site;
}

static void prepend_gap(struct gathering *gathering, enum unwind_failure failure)
{
    const struct native_stacks *stacks = gathering->stacks;
    if (gathering->failure == UNWIND_WHOLE)
        gathering->failure = failure;
    if (!(stacks->frames.items[gathering->first].traits & WEAVE_GAP))
        prepend(gathering, NULL, 0, WEAVE_GAP);
}

static void prepend_address(struct gathering *gathering, uint64_t address)
{
    const struct region *region = gathering->region;
    if (!region || address < region->start || address >= region->end)
        region = gathering->region = code_map_find(gathering->map, address);
    if (!region) {
        prepend(gathering, NULL, address, 0);
        return;
    }
    struct library *library = region->library;
    library->needs_table = true;
    const struct native_location *site = preloader_site(
        &gathering->stacks->preloader, library, gathering->stacks->profile, address - region->bias);
    gathering->must_wait |= !site;
    prepend(gathering, site, site ? site->function + region->bias : 0, site ? site->traits : 0);
}

/* Whether BPF stepped from the last frame by the rules of the code that was really there. */
static bool was_known(const struct gathering *gathering, uint64_t address)
{
    if (gathering->walked == gathering->map)
        return true;
    const struct region *real = gathering->region;
    const struct region *used = code_map_find(gathering->walked, address);
    if (real && used)
        return real->library == used->library && real->bias == used->bias;
    return gathering->walked && real == used;
}

static void gather(struct gathering *gathering, const struct native_sample *sample,
                   const struct callers *callers)
{
    prepend_address(gathering, sample->pc);
    bool is_sound = was_known(gathering, sample->pc);
    for (size_t i = 0; i < callers->count; i++) {
        uint64_t address = callers->addresses[i];
        if (address == UNWIND_GAP) {
            /* A caller in no file that led nowhere was no return address at all. */
            if (i > 0 && is_sound && !gathering->region && callers->addresses[i - 1] != UNWIND_GAP)
                gathering->first++;
            prepend_gap(gathering, is_sound ? sample->failure : UNWIND_NO_TABLE);
            is_sound = true;
        } else if (is_sound) {
            prepend_address(gathering, address);
            is_sound = was_known(gathering, address);
        }
    }
    if (!is_sound)
        prepend_gap(gathering, UNWIND_NO_TABLE);
}

/* Generated code is the JIT's if the VM called it. Returns whether the leaf's Ruby frame is in it.
 */
static bool mark_jit(struct weave_native *frames, const struct native_location *const *sites,
                     size_t count)
{
    bool in_jit = false;
    for (size_t i = 1; i < count; i++) {
        if (!sites[i] && !frames[i].traits && frames[i - 1].traits & (WEAVE_VM | WEAVE_JIT))
            frames[i].traits = WEAVE_JIT;
        if (frames[i].traits & (WEAVE_JIT | WEAVE_ENTRY))
            in_jit = frames[i].traits & WEAVE_JIT;
    }
    return in_jit;
}

static uint32_t nameless_frame(struct profile *profile, enum frame_kind kind, const char *name)
{
    return profile_frame(profile,
                         &(struct frame){.kind = kind, .name = profile_string(profile, name)});
}

static void add_native(struct profile *profile, id_list *ids, const struct weave_native *frame,
                       const struct native_location *site)
{
    if (site) {
        const uint32_t *frames = site->frames + (frame->folded ? site->count : 0);
        for (size_t i = 0; i < site->count; i++)
            vec_push(ids, frames[i]);
    } else if (frame->traits & WEAVE_GAP) {
        uint32_t flags = FRAME_ABOUT_NATIVE | (frame->folded ? FRAME_DISPATCH : 0);
        vec_push(ids, profile_marker(profile, MARKER_NATIVE_GAP, flags));
    } else if (!(frame->traits & WEAVE_JIT)) {
        vec_push(ids, nameless_frame(profile, FRAME_NATIVE, NAME_GENERATED));
    }
}

static uint32_t in_jit_code(struct profile *profile, uint32_t id)
{
    struct frame frame = profile->frames.items[id];
    frame.flags |= FRAME_JIT;
    return profile_frame(profile, &frame);
}

static void merge(struct profile *profile, const ruby_frames *ruby, struct weave_native *frames,
                  const struct native_location *const *sites, size_t count, id_list *ids)
{
    /* A C method that JIT code has called is not in that code, unless the sample itself was. */
    bool in_jit =
        mark_jit(frames, sites, count) && ruby->count &&
        (!ruby->items[ruby->count - 1].c_function || frames[count - 1].traits & WEAVE_JIT);
    weave(ruby->items, ruby->count, frames, count);

    size_t next = 0;
    for (size_t i = 0; i <= count; i++) {
        for (size_t end = i < count ? frames[i].ruby_before : ruby->count; next < end; next++) {
            uint32_t id = ruby->items[next].frame;
            vec_push(ids, in_jit && next + 1 == ruby->count ? in_jit_code(profile, id) : id);
        }
        if (i < count)
            add_native(profile, ids, &frames[i], sites[i]);
    }
}

bool native_stacks_weave(struct native_stacks *stacks, const struct native_sample *sample,
                         const struct code_map *map, const ruby_frames *ruby, id_list *frames,
                         enum unwind_failure *failure)
{
    static const struct callers none = {0};
    const struct callers *callers = map_get(&stacks->callers, sample->callers);
    size_t capacity = (callers ? callers->count : 0) + 2;
    vec_reserve(&stacks->frames, capacity);
    vec_reserve(&stacks->sites, capacity);
    struct gathering gathering = {
        .stacks = stacks,
        .map = map,
        .walked = map_get(&stacks->code->published, sample->space_id),
        .first = capacity,
    };
    gather(&gathering, sample, callers ? callers : &none);
    if (!callers)
        prepend_gap(&gathering, UNWIND_NO_TABLE);
    if (gathering.must_wait)
        return false;
    size_t first = gathering.first;
    merge(stacks->profile, ruby, stacks->frames.items + first, stacks->sites.items + first,
          capacity - first, frames);
    *failure = gathering.failure;
    return true;
}

static uint32_t name_kernel_frame(struct native_stacks *stacks, uint64_t address)
{
    /* The address stays out of the profile, as it would give away where the kernel was loaded. */
    const char *symbol = kernel_symbols_find(&stacks->preloader.kernel_symbols, address);
    AUTO_FREE char *name = function_name(symbol ? symbol : NAME_KERNEL);
    return nameless_frame(stacks->profile, FRAME_KERNEL, name);
}

uint32_t native_stacks_push_kernel(struct native_stacks *stacks, const struct native_sample *sample,
                                   uint32_t stack)
{
    struct profile *profile = stacks->profile;
    if (stacks->generation != profile->generation) {
        map_deinit(&stacks->kernel_frames);
        stacks->generation = profile->generation;
    }
    for (size_t i = sample->kernel_count; i-- > 0;) {
        uint64_t address = sample->kernel[i] - (i > 0);
        uint32_t frame = (uint32_t)map_get_number(&stacks->kernel_frames, address);
        if (!frame) {
            frame = name_kernel_frame(stacks, address);
            map_put_number(&stacks->kernel_frames, address, frame);
        }
        stack = stacks_push(&profile->stacks, stack, frame);
    }
    return stack;
}
