/* What the walkers must know of one process's Ruby VM: where things are, and their offsets. */
#pragma once

#include <linux/types.h>

#include "vm_tags.h"

/* The walkers copy at most this much of a struct, and of a control frame. */
#define VM_MAX_STRUCT 1024
#define VM_MAX_FRAME 64

/* How a thread finds its execution context. */
enum ec_source {
    EC_IN_GLOBAL,     /* up to 2.7: `ec_place` is a variable, set by the last holder of the GVL */
    EC_IN_STATIC_TLS, /* it is an offset from the thread pointer */
    EC_IN_MODULE_TLS, /* it is an offset in a module's block, found through the DTV */
};

/* The bits of the collector's flags. */
#define GC_MODE_MASK 0x03
#define GC_MODE_MARKING 1
#define GC_MODE_SWEEPING 2
#define GC_MODE_COMPACTING 3
#define GC_RUNNING_BIT 5
#define GC_COMPACTING_BIT 6
#define GC_GLOBAL_BIT 7 /* from 4.1 on: the run is of all Ractors' collectors */

/* From its count of minor runs: back to the reason for the latest, and on to the other counts. */
#define GC_REASON_BEFORE_COUNTS 44
#define GC_MAJOR_RUNS 8
#define GC_COMPACTIONS 16

struct vm_gc {
    __u64 flags;  /* an address; zero when the collector cannot be read */
    __u64 counts; /* the address of its count of minor runs, which that of major runs follows */
    __u32 total;  /* from there to GC.count */
    __u32 compacting_flag;
    __u64 allocated; /* the address of the first count of allocated objects, or zero */
    __u16 allocated_count;
    __u16 allocated_stride;
    __u16 times[2]; /* from `counts` to the parts of GC.total_time; zero for one that it lacks */

    /* From 4.1 on each Ractor has a collector, and the above is the main Ractor's. */
    __u64 only_ractor;   /* the address of a pointer that is NULL once there is another; or zero */
    __u16 objspace;      /* the offset of the pointer to it, in a Ractor; zero up to 4.0 */
    __u16 flags_offset;  /* in that */
    __u8 reason_further; /* than GC_REASON_BEFORE_COUNTS */
    __u8 running_bit, compacting_bit, global_bit;
};

/* A `size` is how much of the struct holds the members that are listed. */
struct vm {
    __u64 ec_place;
    __u32 ec_source;   /* enum ec_source */
    __u32 dtv_offset;  /* of the module's entry */
    __u64 main_thread; /* the address of the pointer to it */
    __u64 symbols;     /* the address of ruby_global_symbols */
    __u64 gvl_owner;   /* an offset in a Ractor, or up to 2.7 an address; zero if it is unknown */
    __u64 lock_owner;  /* the address of the pointer to the Ractor that has the VM's lock */
    __u64 shapes;      /* their array; zero up to 3.1, or if it was not found */
    __u64 yjit_switch; /* the addresses of variables that are not zero while a JIT is on, or zero */
    __u64 zjit_switch;
    struct vm_gc gc;
    __u32 old_flags;
    __u32 string_length_mask; /* zero if an embedded string has a length member */
    __u32 array_length_mask;
    __u32 last_operator_id;
    __u32 singleton_flag;
    __u32 object_place_flag;    /* tells whether an object holds its instance variables itself */
    __u32 object_embedded_flag; /* what that flag is if it does */
    __u32 shape_id_mask;
    __u32 shape_count_mask;
    __u32 complex_flag; /* in the id of a shape that is too complex; up to 3.4, it has this type: */
    __u32 complex_type;
    __u32 extended_flag; /* from 4.1 on, in the shape's id: another object holds the variables */

    /* Up to 3.2, a class keeps its name and its attached object in hidden instance variables. */
    __u32 classpath_id;
    __u32 attached_id;

    struct {
        __u16 size, ec, name, node, pthread, ractor,
            proc; /* `name` is zero if names cannot be read */
    } thread;
    struct {
        __u16 size, stack, stack_size, cfp, thread, tag;
        __u16 locals, storage; /* `locals` is zero if labels cannot be read */
    } ec;
    struct {
        __u16 size, pc, sp, iseq, self, ep;
    } frame;
    struct {
        __u16 jit_return;     /* in a control frame; zero up to 4.0 */
        __u16 size, pc, iseq; /* of the record that it leads to */
    } zjit;
    struct {
        __u16 size, chunks, chunk_count; /* from 4.1 on; `size` is zero up to 4.0 */
        __u16 entry_size, entry_name;
    } ids;
    struct {
        __u16 size, body;
    } iseq;
    struct {
        __u16 size, code, lines, path, label, first_line;
    } body;
    struct {
        __u16 size, names, count; /* in the body too */
    } locals;
    struct {
        __u16 embedded, values, count;
    } object;
    struct {
        __u16 super, name, attached; /* from the class; the last two from 3.3 on */
        __u16 ivars, indexes;        /* for ruby_class_member() */
    } class;
    struct {
        __u16 size, name, count, parent, type;
    } shape;
    struct {
        __u16 size, def, owner;
    } cme;
    struct {
        __u16 size, code, name, serial; /* `serial` is zero on 2.6 */
    } def;
    struct {
        __u16 size, length, pointer, embedded;
    } string;
    struct {
        __u16 size, length, pointer;
    } array;
    struct {
        __u16 size, start, bound, entries;
    } st;
    struct {
        __u16 size, status, gvl_node, blocking, mutex, coroutine, scheduler; /* of a thread */
        __u16 status_shift, ec_fiber, data_pointer, mutex_holder;
        __u16 holder_is_fiber;
    } wait;
    __u16 nil, undef;
    __u8 locals_are_st_table;
    __u8 hashes_are_embedded;
    __u8 hash_pair_words;
    __u8 ivar_indexes_are_entries;
    __u8 class_ivars_are_object;
    __u8 jit_keeps_locals; /* in registers */
    __u16 array_embedded;
    __u16 svar_cme;
    struct vm_tags tags;
    __u16 class_ext; /* up to 3.1 */
    __u16 ext_serial;
};
