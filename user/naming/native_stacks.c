#include "naming/native_stacks.h"

#include "symbols/demangle.h"

#include <string.h>

#define MARKER_NATIVE_GAP "[native frames missing]"
#define NAME_GENERATED "[generated code]"
#define NAME_KERNEL "[kernel]"

/* Past this they are forgotten, lest those of libraries long gone add up. */
#define MAX_LOCATIONS 262144

struct callers {
    size_t count;
    uint64_t addresses[];
};

static void forget_locations(struct native_stacks *stacks)
{
    map_deinit_and_free(&stacks->locations);
    memset(stacks->recent, 0, sizeof(stacks->recent));
}

void native_stacks_forget(struct native_stacks *stacks)
{
    map_deinit_and_free(&stacks->callers);
    stacks->bytes = 0;
    if (stacks->locations.count > MAX_LOCATIONS)
        forget_locations(stacks);
}

void native_stacks_deinit(struct native_stacks *stacks)
{
    native_stacks_forget(stacks);
    preloader_deinit(&stacks->preloader);
    map_deinit_and_free(&stacks->locations);
    map_deinit(&stacks->kernel_frames);
    vec_deinit(&stacks->frames);
    vec_deinit(&stacks->frame_locations);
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

static void follow_profile_generation(struct native_stacks *stacks)
{
    if (stacks->generation == stacks->profile->generation)
        return;
    forget_locations(stacks);
    map_deinit(&stacks->kernel_frames);
    stacks->generation = stacks->profile->generation;
}

/* NULL if the preloader has work to do first. */
static const struct native_location *locate(struct native_stacks *stacks, struct library *library,
                                            uint64_t address)
{
    uint64_t key = hash_mix(hash_mix(library->key, library->is_vm), address);
    struct native_location *location = map_get(&stacks->locations, key);
    if (!location && preloader_has(&stacks->preloader, library, address)) {
        location = native_location_create(library, stacks->profile, address);
        map_put(&stacks->locations, key, location);
    }
    return location;
}

/* Frames are gathered from the leaf, so they fill the arrays from the end. */
struct gathering {
    struct native_stacks *stacks;
    const struct code_map *map;
    const struct code_map *walked; /* the one that the sampler went by, if it is still known */
    const struct region *region;   /* of the last frame that was looked up */
    bool is_in_file;               /* the last frame */
    size_t first;
    bool must_wait;
    enum unwind_failure failure;
};

static void prepend(struct gathering *gathering, const struct native_location *location,
                    uint64_t function, uint16_t traits)
{
    struct native_stacks *stacks = gathering->stacks;
    size_t index = --gathering->first;
    stacks->frames.items[index] = (struct weave_native){.function = function, .traits = traits};
    stacks->frame_locations.items[index] = location;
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
    gathering->is_in_file = region;
    if (!region) {
        prepend(gathering, NULL, address, 0);
        return;
    }
    struct library *library = region->library;
    library->needs_table = true;
    const struct native_location *location =
        locate(gathering->stacks, library, address - region->bias);
    gathering->must_wait |= !location;
    prepend(gathering, location, location ? location->function + region->bias : 0,
            location ? location->traits : 0);
}

/* Most callers are the same few functions of the VM. */
static void prepend_caller(struct gathering *gathering, uint64_t address)
{
    struct native_stacks *stacks = gathering->stacks;
    uint32_t map_id =
        gathering->map && gathering->walked == gathering->map ? gathering->map->id : 0;
    struct recent_address *recent = &stacks->recent[hash_mix(map_id, address) % RECENT_ADDRESSES];
    if (map_id && recent->map_id == map_id && recent->address == address) {
        prepend(gathering, recent->location, recent->function, recent->traits);
        gathering->is_in_file = recent->location;
        return;
    }
    prepend_address(gathering, address);
    const struct weave_native *frame = &stacks->frames.items[gathering->first];
    if (map_id && !gathering->must_wait)
        *recent = (struct recent_address){address, map_id, frame->traits, frame->function,
                                          stacks->frame_locations.items[gathering->first]};
}

/* Whether the sampler stepped from the last frame by the rules of the code that was really there.
 */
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
            if (i > 0 && is_sound && !gathering->is_in_file &&
                callers->addresses[i - 1] != UNWIND_GAP)
                gathering->first++;
            prepend_gap(gathering, is_sound ? sample->failure : UNWIND_NO_TABLE);
            is_sound = true;
        } else if (is_sound) {
            prepend_caller(gathering, address);
            is_sound = was_known(gathering, address);
        }
    }
    if (!is_sound)
        prepend_gap(gathering, UNWIND_NO_TABLE);
}

/* Generated code is the JIT's if the VM called it. Returns whether the leaf's Ruby frame is in it.
 */
static bool mark_jit(struct weave_native *frames, const struct native_location *const *locations,
                     size_t count)
{
    bool in_jit = false;
    for (size_t i = 1; i < count; i++) {
        if (!locations[i] && !frames[i].traits && frames[i - 1].traits & (WEAVE_VM | WEAVE_JIT))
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

uint32_t native_gap_frame(struct profile *profile, bool folded)
{
    return profile_marker(profile, MARKER_NATIVE_GAP,
                          FRAME_ABOUT_NATIVE | (folded ? FRAME_DISPATCH : 0));
}

static void add_native(struct profile *profile, id_list *ids, const struct weave_native *frame,
                       const struct native_location *location)
{
    if (location) {
        const uint32_t *frames = location->frames + (frame->folded ? location->count : 0);
        for (size_t i = 0; i < location->count; i++)
            vec_push(ids, frames[i]);
    } else if (frame->traits & WEAVE_GAP) {
        vec_push(ids, native_gap_frame(profile, frame->folded));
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

/*
 * Inlining can make a stack deeper than a file may hold. Returns how many of the outermost native
 * frames must then give way to a gap.
 */
static size_t count_excess(const struct native_location *const *locations, size_t count,
                           size_t ruby_count)
{
    size_t depth = ruby_count + UNWIND_MAX_KERNEL_FRAMES + 1;
    for (size_t i = count; i-- > 0;) {
        depth += locations[i] ? locations[i]->count : 1;
        if (depth > PROFILE_MAX_DEPTH)
            return i + 1;
    }
    return 0;
}

/* Returns whether there was room for all. */
static bool merge(struct profile *profile, const ruby_frames *ruby, struct weave_native *frames,
                  const struct native_location *const *locations, size_t count, id_list *ids)
{
    /* A C method that JIT code has called is not in that code, unless the sample itself was. */
    bool in_jit =
        mark_jit(frames, locations, count) && ruby->count &&
        (!ruby->items[ruby->count - 1].c_function || frames[count - 1].traits & WEAVE_JIT);
    weave(ruby->items, ruby->count, frames, count);

    size_t next = 0, excess = count_excess(locations, count, ruby->count);
    for (size_t i = 0; i <= count; i++) {
        for (size_t end = i < count ? frames[i].ruby_before : ruby->count; next < end; next++) {
            uint32_t id = ruby->items[next].frame;
            vec_push(ids, in_jit && next + 1 == ruby->count ? in_jit_code(profile, id) : id);
        }
        if (i + 1 == excess)
            vec_push(ids, native_gap_frame(profile, false));
        else if (i >= excess && i < count)
            add_native(profile, ids, &frames[i], locations[i]);
    }
    return !excess;
}

bool native_stacks_weave(struct native_stacks *stacks, const struct native_sample *sample,
                         const struct code_map *map, const ruby_frames *ruby, id_list *frames,
                         enum reason_id *gap)
{
    static const enum reason_id reasons[UNWIND_FAILURE_COUNT] = {
        [UNWIND_NO_TABLE] = REASON_NATIVE_NO_TABLE,
        [UNWIND_NO_RULE] = REASON_NATIVE_NO_RULE,
        [UNWIND_UNKNOWN_CODE] = REASON_NATIVE_UNKNOWN_CODE,
        [UNWIND_BAD_STACK] = REASON_NATIVE_BAD_STACK,
        [UNWIND_TOO_DEEP] = REASON_NATIVE_TOO_DEEP,
    };
    static const struct callers none = {0};
    follow_profile_generation(stacks);
    const struct callers *callers = map_get(&stacks->callers, sample->callers);
    size_t capacity = (callers ? callers->count : 0) + 2;
    vec_reserve(&stacks->frames, capacity);
    vec_reserve(&stacks->frame_locations, capacity);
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
    bool fits = merge(stacks->profile, ruby, stacks->frames.items + first,
                      stacks->frame_locations.items + first, capacity - first, frames);
    *gap = fits ? reasons[gathering.failure] : REASON_NATIVE_TOO_DEEP;
    return true;
}

static uint32_t name_kernel_frame(struct native_stacks *stacks, uint64_t address)
{
    /* The address stays out of the profile, as it would give away where the kernel was loaded. */
    const char *symbol = kernel_symbols_find(&stacks->preloader.kernel_symbols, address);
    AUTO_FREE char *name = function_name(symbol ? symbol : NAME_KERNEL);
    return nameless_frame(stacks->profile, FRAME_KERNEL, name);
}

bool native_stacks_push_kernel(struct native_stacks *stacks, const struct native_sample *sample,
                               uint32_t *stack)
{
    if (sample->kernel_count && !preloader_kernel_symbols(&stacks->preloader))
        return false;
    follow_profile_generation(stacks);
    for (size_t i = sample->kernel_count; i-- > 0;) {
        uint64_t address = sample->kernel[i] - (i > 0);
        uint32_t frame = (uint32_t)map_get_number(&stacks->kernel_frames, address);
        if (!frame) {
            frame = name_kernel_frame(stacks, address);
            map_put_number(&stacks->kernel_frames, address, frame);
        }
        *stack = stacks_push(&stacks->profile->stacks, *stack, frame);
    }
    return true;
}
