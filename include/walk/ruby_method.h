/*
 * Gives the code of a frame an identity that outlasts its addresses.
 *
 * Ruby frees and moves iseqs and method entries, and puts others in their place. So a method's id
 * is a hash of what the two objects hold, taken while they are on the stack. The loader names an id
 * once, and computes it again to be sure that it read the same method that was sampled.
 */
#pragma once

#include "context_rules.h"
#include "walk/ruby_object.h"

/*
 * The low bits of an id hash the text of the label and of the path. BPF cannot wait for a page, and
 * text in a library's file may have none, so either part may be zero.
 */
#define METHOD_TEXT_BITS 12
#define METHOD_TEXT_MASK ((1 << METHOD_TEXT_BITS) - 1)

struct method_identity {
    __u64 id;
    __u64 defined_code; /* the iseq or C function of the method entry */
    __u64 owner;        /* these two are the entry's too */
    __u64 name;
    __u64 label; /* the name_hash() of the iseq's */
    bool old;    /* only a major GC can free or move the two objects */
};

/* The name_hash() of a String, or zero. */
WALK_INLINE __u64 ruby_hash_text(struct ruby_reader *reader, __u64 string)
{
    struct ruby_bytes bytes;
    if (!ruby_locate_string(reader, string, &bytes))
        return 0;
    __u64 length = bytes.length < NAME_HASH_BYTES ? bytes.length : NAME_HASH_BYTES;
    __builtin_memset(reader->copy, 0, NAME_HASH_BYTES);
    /* This leaves `has_failed` alone: text in a library's file may never get a page. */
    if (walk_read(reader->copy, walk_bounded(length, 2 * NAME_HASH_BYTES - 1),
                  bytes.address + bytes.length - length))
        return 0;
    return name_hash(reader->copy, bytes.length);
}

WALK_INLINE __u64 method_text_bits(__u64 hash)
{
    return hash ? 1 + hash % METHOD_TEXT_MASK : 0;
}

/* Loads an iseq or a method entry, if that is what the address holds. */
WALK_INLINE bool ruby_load_imemo(struct ruby_reader *reader, __u64 value, __u32 size, __u32 kind,
                                 struct method_identity *identity)
{
    if (!ruby_load_object(reader, value, size) || (ruby_flags(reader) & CRUBY_IMEMO_MASK) != kind)
        return false;
    if (~ruby_flags(reader) & reader->vm.old_flags)
        identity->old = false;
    identity->id = hash_mix(identity->id, value);
    return true;
}

/* Begins an identity. `cme` may be zero. */
WALK_INLINE bool ruby_identify_entry(struct ruby_reader *reader, __u64 cme,
                                     struct method_identity *identity)
{
    const struct vm *vm = &reader->vm;
    *identity = (struct method_identity){.old = true};
    if (!cme)
        return true;
    if (!ruby_load_imemo(reader, cme, vm->cme.size, CRUBY_IMEMO_CME, identity))
        return false;
    __u64 owner = ruby_word(reader, vm->cme.owner);
    if (!ruby_load(reader, ruby_word(reader, vm->cme.def), vm->def.size))
        return false;

    /* Ruby 2.6 numbers its classes but not its methods. */
    __u64 serial = vm->def.serial
                       ? ruby_word(reader, vm->def.serial)
                       : walk_read_word(walk_read_word(owner + vm->class_ext) + vm->ext_serial);
    identity->owner = owner;
    identity->name = ruby_word(reader, vm->def.name);
    __u64 id = hash_mix(hash_mix(identity->id, owner), identity->name);
    identity->id = hash_mix(id, serial) | 1;
    identity->defined_code = ruby_word(reader, vm->def.code);
    return true;
}

/* Completes the identity of a frame that has an iseq. */
WALK_INLINE bool ruby_identify_iseq(struct ruby_reader *reader, __u64 iseq,
                                    struct method_identity *identity)
{
    const struct vm *vm = &reader->vm;
    if (!ruby_load_imemo(reader, iseq, vm->iseq.size, CRUBY_IMEMO_ISEQ, identity))
        return false;
    __u64 body = ruby_word(reader, vm->iseq.body);
    if (!ruby_load(reader, body, vm->body.size))
        return false;

    __u64 id = hash_mix(hash_mix(identity->id, body), ruby_word(reader, vm->body.code));
    id = hash_mix(id, ruby_word(reader, vm->body.lines));
    id = hash_mix(id, ruby_word(reader, vm->body.first_line));
    __u64 label = ruby_word(reader, vm->body.label);
    __u64 path = ruby_path_of(reader, ruby_word(reader, vm->body.path));
    identity->label = ruby_hash_text(reader, label);
    id = (id | 1) << METHOD_TEXT_BITS | method_text_bits(identity->label);
    identity->id = id << METHOD_TEXT_BITS | method_text_bits(ruby_hash_text(reader, path));
    return true;
}
