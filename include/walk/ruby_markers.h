/*
 * Finds the frames of markers. A method is compared with the rules once, when it is identified. The
 * tables then say which frames of a segment are markers, so a stack without any costs nothing.
 */
#pragma once

#include "walk/ruby_class.h"
#include "walk/ruby_walk.h"

/* Of a String, or if `serial` is not zero, of that ID's name. */
WALK_FUNCTION __u64 ruby_hash_name(walk_state state, __u64 string, __u64 serial)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    if (!reader)
        return 0;
    return ruby_hash_text(reader, serial ? ruby_name_of_serial(reader, serial) : string);
}

/* One more than the index of the first rule of that method, of any owner if that is zero. */
WALK_FUNCTION int marker_find_rule(__u64 method, __u64 owner)
{
    const struct context_rules *rules = walk_rules();
    WALK_LOOP
    for (__u32 i = 0; i < MAX_RULES && i < rules->count; i++)
        if (rules->rules[i].method == method && (!owner || rules->rules[i].owner == owner))
            return (int)i + 1;
    return 0;
}

WALK_INLINE __u64 flags_of(struct ruby_reader *reader, __u64 value)
{
    return ruby_load_object(reader, value, sizeof(__u64)) ? ruby_flags(reader) : 0;
}

WALK_INLINE __u64 marker_owner_hash(walk_state state, struct ruby_reader *reader, __u64 owner)
{
    bool is_singleton = ruby_is_singleton_class(&reader->vm, flags_of(reader, owner));
    if (is_singleton)
        owner = ruby_class_fact(state, owner, CLASS_ATTACHED);
    if (!ruby_is_class_or_module(flags_of(reader, owner)))
        return 0;
    __u64 hash = ruby_hash_name(state, ruby_class_fact(state, owner, CLASS_NAME), 0);
    return hash ? hash + is_singleton : 0;
}

#define MARKER_UNREADABLE (MAX_RULES + 1)

/* What marker_find_rule() gives for the method that has just been identified, or else the above. */
WALK_INLINE __u32 marker_of_identity(walk_state state, struct ruby_walk *walk, __u64 frame_kind)
{
    const struct context_rules *rules = walk_rules();
    const struct vm *vm = &walk->reader.vm;
    if (frame_kind == CRUBY_FRAME_TOP)
        return rules->file_rule;
    if (rules->count == rules->fiber_count ||
        (frame_kind != CRUBY_FRAME_METHOD && frame_kind != CRUBY_FRAME_CFUNC))
        return 0;
    __u64 name = frame_kind == CRUBY_FRAME_METHOD
                     ? walk->identity.label
                     : ruby_hash_name(state, 0, id_serial(vm, walk->identity.name));
    if (name && !marker_find_rule(name, 0))
        return 0;
    __u64 owner = name ? marker_owner_hash(state, &walk->reader, walk->identity.owner) : 0;
    if (!owner)
        return walk->reader.has_failed ? MARKER_UNREADABLE : 0;
    return marker_find_rule(name, owner);
}

/* Frames come from the root on, so a later one replaces an earlier. */
WALK_INLINE struct marker_frame *marker_slot(struct marker_frames *markers, __u32 slot)
{
    if (slot != SLOT_OF_RUNS) {
        markers->filled |= 1 << walk_bounded(slot, MARKER_SLOTS - 1);
        return &markers->innermost[walk_bounded(slot, MARKER_SLOTS - 1)];
    }
    markers->run_count += markers->run_count < MAX_RUN_FRAMES;
    return &markers->of_runs[walk_bounded(markers->run_count - 1, MAX_RUN_FRAMES - 1)];
}

/* Notes the frame at a position of the segment, for each rule of its method from `marker` on. */
WALK_FUNCTION int marker_note_frame(walk_state state, __u32 position, __u32 marker)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk || !marker)
        return 0;
    const struct rule *rules = walk_rules()->rules;
    const struct rule *first = &rules[walk_bounded(marker - 1, MAX_RULES - 1)];
    __u64 index = walk_bounded(position, SEGMENT_FRAMES - 1);
    __u64 offset = walk_bounded(walk->offsets[index], BATCH_FRAMES * VM_MAX_FRAME - 8);
    WALK_LOOP
    for (__u32 i = 0; i < MAX_RULES_OF_METHOD; i++) {
        __u32 number = walk_bounded(marker - 1 + i, MAX_RULES - 1);
        if (i && (rules[number].method != first->method || rules[number].owner != first->owner))
            break;
        *marker_slot(&walk->markers, rules[number].slot) = (struct marker_frame){
            .cfp = walk->next_cfp + offset,
            .self = control_word(walk->control + offset, walk->reader.vm.frame.self),
            .ep = walk->eps[index],
            .iseq = walk->segment.frames[index].iseq,
            .method = walk->segment.frames[index].method,
            .rule = number,
        };
    }
    return 0;
}
