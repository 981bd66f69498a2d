/*
 * Follows the steps of the rules, and copies the values that they lead to. It does so while the
 * thread stands still, since a String may be freed as soon as its request ends.
 */
#pragma once

#include "context_values.h"
#include "walk/ruby_ivars.h"
#include "walk/ruby_locals.h"

struct value_list {
    __u64 ec;
    __u64 value;    /* in hand */
    __u64 run;      /* a hash of the objects that identify it so far, or zero */
    __u32 rule;     /* the one being followed */
    __u32 step;     /* the next of it */
    bool has_value; /* the rule has sent one */
    __u32 size;
    __u8 bytes[VALUES_SIZE + sizeof(struct context_value) + VALUE_TEXT_SIZE]
        __attribute__((aligned(8)));
};

/* The includer says where a `walk_state` keeps this. */
WALK_INLINE struct value_list *value_list_of(walk_state state);

/* Texts leave this much room, for every rule to say at least that it failed. */
#define VALUES_RESERVE 2048

WALK_INLINE struct context_value *next_value(struct value_list *list)
{
    return (struct context_value *)(list->bytes + walk_bounded(list->size, VALUES_SIZE - 8));
}

WALK_INLINE void add_value(struct value_list *list, enum value_kind kind, __u32 length,
                           __u64 number)
{
    *next_value(list) = (struct context_value){kind, list->rule, length, number};
    if (list->size + context_value_size(length) < VALUES_SIZE)
        list->size += context_value_size(length);
}

WALK_INLINE bool is_unset(const struct vm *vm, __u64 value)
{
    return !value || value == vm->nil || value == vm->undef || value == VALUE_MISSING;
}

/* The name of a Symbol or a class. For any other object it gives a Float, which has no text. */
WALK_INLINE __u64 string_of(walk_state state, struct ruby_reader *reader, __u64 value)
{
    if (is_static_symbol(value))
        return ruby_name_of_serial(reader, id_serial(&reader->vm, value >> CRUBY_SYMBOL_SHIFT))
                   ?: VALUE_FAILED;
    if (!ruby_is_object(value) || is_unset(&reader->vm, value))
        return value;
    if (!ruby_load_object(reader, value, SYMBOL_STRING + sizeof(__u64)))
        return VALUE_FAILED;
    __u64 type = ruby_flags(reader) & CRUBY_TYPE_MASK;
    if (type == CRUBY_T_SYMBOL)
        return ruby_word(reader, SYMBOL_STRING);
    if (ruby_is_class_or_module(type))
        return ruby_class_fact(state, value, CLASS_NAME);
    return type == CRUBY_T_STRING ? VALUE_FAILED : CRUBY_FLONUM_FLAG;
}

WALK_INLINE bool add_text(struct value_list *list, const struct ruby_bytes *bytes, __u64 max_length)
{
    __u64 length = bytes->length < max_length ? bytes->length : max_length;
    if (list->size + length > VALUES_SIZE - VALUES_RESERVE ||
        walk_read(next_value(list) + 1, walk_bounded(length, VALUE_TEXT_SIZE - 1), bytes->address))
        return false;
    add_value(list, length == bytes->length ? VALUE_TEXT : VALUE_CUT_TEXT, length, 0);
    return true;
}

/* Sends the value in hand. With `may_pass`, it returns false for nil or an object with no text. */
WALK_FUNCTION int send_value(walk_state state, __u32 max_length, int may_pass)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct value_list *list = value_list_of(state);
    if (!reader || !list)
        return true;
    struct ruby_bytes bytes;
    __u64 value = list->value;
    bool is_text = ruby_locate_string(reader, value, &bytes);
    if (!is_text) {
        value = string_of(state, reader, value);
        is_text = ruby_locate_string(reader, value, &bytes);
    }
    if (may_pass && (is_unset(&reader->vm, value) || value == CRUBY_FLONUM_FLAG))
        return false;
    if (is_unset(&reader->vm, value)) {
        add_value(list, VALUE_UNSET, 0, 0);
        return true;
    }
    if (is_text ? !add_text(list, &bytes, max_length) : ruby_is_object(value)) {
        add_value(list, VALUE_UNREADABLE, 0, 0);
        return true;
    }
    if (value & CRUBY_FIXNUM_FLAG)
        add_value(list, VALUE_INTEGER, 0, (__s64)value >> 1);
    else if (!is_text)
        add_value(list, value == CRUBY_TRUE ? VALUE_TRUE : VALUE_OTHER, 0, 0);
    list->has_value = true;
    return true;
}

/* As with `&.`, nothing leads on from nil. */
WALK_INLINE __u64 follow_step(walk_state state, struct ruby_reader *reader, struct step step,
                              __u64 value)
{
    if (is_unset(&reader->vm, value) || value == VALUE_FAILED)
        return value;
    if (step.kind == STEP_IVAR)
        return ruby_ivar(state, reader, value);
    if (step.kind == STEP_KEY)
        return ruby_hash_find(state, reader, value);
    return step.kind == STEP_ITEM ? ruby_item_of(reader, value, step.number)
                                  : ruby_class_of(state, value);
}

/* Nonzero once the rule has no more steps. Much is inlined here, as BPF's calls nest 8 deep. */
WALK_FUNCTION int take_step(walk_state state)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    struct table_search *search = table_search_of(state);
    struct value_list *list = value_list_of(state);
    if (!walk || !search || !list)
        return 1;
    const struct context_rules *rules = walk_rules();
    const struct rule *rule = &rules->rules[walk_bounded(list->rule, MAX_RULES - 1)];
    if (list->step >= rule->step_count)
        return 1;
    struct step step = rules->steps[walk_bounded(rule->first_step + list->step++, MAX_STEPS - 1)];
    search->name = step.name;
    if (step.kind == STEP_SELF)
        list->value = walk->markers.current.self;
    else if (step.kind == STEP_LOCAL || step.kind == STEP_ARGUMENT)
        list->value = ruby_local(state, walk, search, step.number);
    else if (step.kind == STEP_FIBER_LOCAL)
        list->value = ruby_fiber_local(state, &walk->reader, list->ec);
    else if (step.kind == STEP_SEND)
        list->step += send_value(state, rule->max_length, step.number) ? step.number : 0;
    else if (step.kind == STEP_IDENTIFY)
        list->run = list->run && list->value != VALUE_FAILED ? hash_mix(list->run, list->value) : 0;
    else
        list->value = follow_step(state, &walk->reader, step, list->value);
    return 0;
}

/* Returns whether it found a value. */
WALK_FUNCTION int follow_rule(walk_state state, __u32 rule)
{
    struct value_list *list = value_list_of(state);
    if (!list)
        return false;
    list->rule = rule;
    list->step = 0;
    list->run = rule + 1;
    list->has_value = false;
    WALK_LOOP
    for (int i = 0; i < MAX_RULE_STEPS; i++)
        if (take_step(state))
            break;
    add_value(list, VALUE_END, 0, list->run);
    return list->has_value;
}

/*
 * Begins the list with the fiber-local variables. Returns whether that of --when, if there is one,
 * is set. `seed` tells this process from others.
 */
WALK_INLINE int ruby_read_fiber_values(walk_state state, __u64 ec, __u64 seed)
{
    struct table_search *search = table_search_of(state);
    struct value_list *list = value_list_of(state);
    if (!search || !list)
        return false;
    const struct context_rules *rules = walk_rules();
    search->seed = seed;
    list->ec = ec;
    list->size = 0;
    WALK_LOOP
    for (__u32 i = 0; i < MARKER_SLOTS && i < rules->fiber_count; i++)
        if (!follow_rule(state, i) && i + 1 == rules->required)
            return false;
    return true;
}

/* Adds those of the markers that the walk has met: first the runs, from the outermost on. */
WALK_INLINE int ruby_read_marker_values(walk_state state)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    struct value_list *list = value_list_of(state);
    if (!walk || !list)
        return 0;
    struct marker_frames *markers = &walk->markers;
    if (markers->may_lack_one) {
        list->rule = 0;
        add_value(list, VALUE_MARKER_UNREADABLE, 0, 0);
    }
    WALK_LOOP
    for (__u32 i = 0; i < MAX_RUN_FRAMES && i < markers->run_count; i++) {
        markers->current = markers->of_runs[i];
        follow_rule(state, markers->current.rule);
    }
    WALK_LOOP
    for (__u32 i = 0; i < MARKER_SLOTS && markers->filled >> i; i++) {
        if (!(markers->filled >> i & 1))
            continue;
        markers->current = markers->innermost[i];
        follow_rule(state, markers->current.rule);
    }
    return 0;
}
