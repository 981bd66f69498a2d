#include "ruby/offsets.h"

#include "layout/lookup.h"
#include "ruby/private.h"

struct filler {
    const struct layout *layout;
    const char *misfit;
};

/* The member's offset. It widens `*size` to take in a word there. */
static uint16_t offset_of(struct filler *filler, enum member_id id, uint16_t *size)
{
    if (!layout_has(filler->layout, id))
        return 0;
    uint32_t offset = layout_offset(filler->layout, id), end = offset + sizeof(uint64_t);
    if (offset % sizeof(uint64_t) || end >= VM_MAX_STRUCT)
        filler->misfit = wanted_members[id].name;
    else if (size && end > *size)
        *size = (uint16_t)end;
    return (uint16_t)offset;
}

/* The same for a member of less than a word, which ruby_part() reads. */
static uint16_t part_offset_of(struct filler *filler, enum member_id id, uint16_t *size)
{
    uint32_t offset = layout_offset(filler->layout, id), end = (offset | 7) + 1;
    if (end >= VM_MAX_STRUCT)
        filler->misfit = wanted_members[id].name;
    else if (size && end > *size)
        *size = (uint16_t)end;
    return (uint16_t)offset;
}

/* From 3.2 on, a class's extension follows it in its slot. */
static uint16_t extension_offset_of(struct filler *filler, enum member_id id)
{
    const struct layout *layout = filler->layout;
    bool follows = layout_has(layout, id) && !layout_has(layout, MEMBER_CLASS_EXT);
    return (uint16_t)(offset_of(filler, id, NULL) +
                      (follows ? layout_size(layout, MEMBER_CLASS) : 0));
}

static void place_classes(struct filler *filler, struct vm *vm)
{
    const struct layout *layout = filler->layout;
    vm->class.super = offset_of(filler, MEMBER_CLASS_SUPER, NULL)
                          ?: extension_offset_of(filler, MEMBER_EXT_SUPER);
    vm->class.name = extension_offset_of(filler, MEMBER_EXT_PATH);
    vm->class.attached = extension_offset_of(filler, MEMBER_EXT_ATTACHED);
    vm->class.indexes = extension_offset_of(filler, MEMBER_EXT_IVAR_INDEXES);
    vm->class_ivars_are_object = layout_has(layout, MEMBER_EXT_IVAR_OBJECT);
    vm->class.ivars =
        extension_offset_of(filler, vm->class_ivars_are_object             ? MEMBER_EXT_IVAR_OBJECT
                                    : layout_has(layout, MEMBER_EXT_IVARS) ? MEMBER_EXT_IVARS
                                                                           : MEMBER_EXT_IVAR_TABLE);
    vm->class_ext = offset_of(filler, MEMBER_CLASS_EXT, NULL);
    vm->ext_serial = offset_of(filler, MEMBER_EXT_SERIAL, NULL);
    vm->singleton_flag = (uint32_t)layout->constants[CONSTANT_SINGLETON_FLAG];
}

static void place_ivars(struct filler *filler, struct vm *vm)
{
    const struct layout *layout = filler->layout;
    const uint64_t *constants = layout->constants;
    vm->object.embedded = offset_of(filler, MEMBER_OBJECT_EMBEDDED, NULL);
    vm->object.values = offset_of(filler, MEMBER_OBJECT_IVARS, NULL);
    vm->object.count = part_offset_of(filler, MEMBER_OBJECT_IVAR_COUNT, NULL);
    vm->object_embedded_flag = (uint32_t)constants[CONSTANT_OBJECT_EMBED_FLAG];
    vm->object_place_flag =
        vm->object_embedded_flag ?: (uint32_t)constants[CONSTANT_OBJECT_HEAP_FLAG];

    vm->ivar_indexes_are_entries = ruby_version_at_least(layout->version, 3, 0);

    vm->shape.size = (uint16_t)layout_size(layout, MEMBER_SHAPE);
    vm->shape.name = offset_of(filler, MEMBER_SHAPE_NAME, NULL);
    vm->shape.count = part_offset_of(filler, MEMBER_SHAPE_NEXT_INDEX, NULL);
    vm->shape.parent = part_offset_of(filler, MEMBER_SHAPE_PARENT, NULL);
    vm->shape.type = part_offset_of(filler, MEMBER_SHAPE_TYPE, NULL);
    uint32_t count_size = layout_size(layout, MEMBER_SHAPE_NEXT_INDEX);
    vm->shape_count_mask = count_size < sizeof(uint32_t) ? (1U << 8 * count_size) - 1 : UINT32_MAX;
    vm->extended_flag = (uint32_t)constants[CONSTANT_EXTENDED_SHAPE_FLAG];
    vm->complex_type = (uint32_t)constants[CONSTANT_COMPLEX_SHAPE_TYPE];
    vm->complex_flag = (uint32_t)constants[CONSTANT_COMPLEX_SHAPE_FLAG];
    vm->shape_id_mask = vm->complex_flag ? SHAPE_INDEX_MASK : UINT32_MAX;
}

/* The status is a bit field, which lies before the other members that tell of a wait. */
static void describe_waits(const struct layout *layout, struct vm *vm)
{
    const struct member *status = &layout->members[MEMBER_THREAD_STATUS];
    vm->wait.status = (uint16_t)(status->offset / sizeof(uint64_t) * sizeof(uint64_t));
    vm->wait.status_shift = (uint16_t)((status->offset - vm->wait.status) * 8 + status->bit);
    vm->wait.ec_fiber = (uint16_t)layout_offset(layout, MEMBER_EC_FIBER);
    vm->wait.data_pointer = (uint16_t)layout_offset(layout, MEMBER_DATA_POINTER);
    vm->wait.mutex_holder = (uint16_t)mutex_holder_offset(layout->version);
    vm->wait.holder_is_fiber = ruby_version_at_least(layout->version, 3, 0) &&
                               !ruby_version_at_least(layout->version, 4, 0);
}

bool walker_offsets_from(const struct layout *layout, struct vm *vm, struct error *err)
{
    struct filler filler = {.layout = layout};
#define PLACE(group, member, id) \
    (vm->group.member = offset_of(&filler, MEMBER_##id, &vm->group.size))
    PLACE(thread, ec, THREAD_EC);
    PLACE(thread, name, THREAD_NAME);
    PLACE(thread, node, THREAD_NODE);
    PLACE(thread, ractor, THREAD_RACTOR);
    PLACE(thread, proc, THREAD_PROC);
    PLACE(thread, pthread, THREAD_PTHREAD);
    PLACE(ec, stack, EC_STACK);
    PLACE(ec, stack_size, EC_STACK_SIZE);
    PLACE(ec, cfp, EC_CFP);
    PLACE(ec, thread, EC_THREAD);
    PLACE(ec, locals, EC_LOCALS);
    PLACE(ec, storage, EC_STORAGE);
    PLACE(ec, tag, EC_TAG);
    PLACE(frame, pc, CFP_PC);
    PLACE(frame, sp, CFP_SP);
    PLACE(frame, iseq, CFP_ISEQ);
    PLACE(frame, self, CFP_SELF);
    PLACE(frame, ep, CFP_EP);
    PLACE(zjit, pc, ZJIT_FRAME_PC);
    PLACE(zjit, iseq, ZJIT_FRAME_ISEQ);
    PLACE(ids, chunks, SYMBOL_CHUNKS);
    PLACE(ids, chunk_count, SYMBOL_CHUNK_COUNT);
    PLACE(iseq, body, ISEQ_BODY);
    PLACE(body, code, BODY_CODE);
    PLACE(body, lines, BODY_LINES);
    PLACE(body, path, BODY_PATH);
    PLACE(body, label, BODY_LABEL);
    PLACE(body, first_line, BODY_FIRST_LINE);
    PLACE(locals, names, BODY_LOCAL_NAMES);
    PLACE(cme, def, CME_DEF);
    PLACE(cme, owner, CME_OWNER);
    PLACE(def, code, DEF_FUNCTION);
    PLACE(def, name, DEF_NAME);
    PLACE(def, serial, DEF_SERIAL);
    PLACE(string, length, STRING_LENGTH);
    PLACE(string, pointer, STRING_POINTER);
    PLACE(string, embedded, STRING_EMBEDDED);
    PLACE(array, length, ARRAY_LENGTH);
    PLACE(array, pointer, ARRAY_POINTER);
    PLACE(st, start, ST_START);
    PLACE(st, bound, ST_BOUND);
    PLACE(st, entries, ST_ENTRIES);
    PLACE(wait, gvl_node, THREAD_GVL_NODE);
    PLACE(wait, blocking, THREAD_BLOCKING);
    PLACE(wait, mutex, THREAD_MUTEX);
    PLACE(wait, coroutine, THREAD_COROUTINE);
    PLACE(wait, scheduler, THREAD_SCHEDULER);
#undef PLACE
    vm->locals.count = part_offset_of(&filler, MEMBER_BODY_LOCAL_COUNT, &vm->locals.size);
    vm->zjit.jit_return = offset_of(&filler, MEMBER_CFP_JIT_RETURN, &vm->frame.size);
    vm->ids.entry_size = (uint16_t)layout_size(layout, MEMBER_SYMBOL_ENTRY);
    vm->ids.entry_name = offset_of(&filler, MEMBER_SYMBOL_ENTRY_NAME, NULL);
    place_classes(&filler, vm);
    place_ivars(&filler, vm);
    describe_waits(layout, vm);
    vm->array_embedded = offset_of(&filler, MEMBER_ARRAY_EMBEDDED, NULL);
    vm->svar_cme = offset_of(&filler, MEMBER_SVAR_CME, NULL);
    vm->tags.jump = offset_of(&filler, MEMBER_TAG_JUMP, NULL);
    vm->tags.previous = offset_of(&filler, MEMBER_TAG_PREVIOUS, NULL);
    vm->old_flags = (uint32_t)layout->constants[CONSTANT_OLD_FLAGS];
    vm->string_length_mask = (uint32_t)layout->constants[CONSTANT_STRING_LENGTH_MASK];
    vm->array_length_mask = (uint32_t)layout->constants[CONSTANT_ARRAY_LENGTH_MASK];
    vm->last_operator_id = (uint32_t)layout->constants[CONSTANT_LAST_OPERATOR_ID];
    vm->nil = (uint16_t)layout->constants[CONSTANT_NIL];
    vm->undef = (uint16_t)layout->constants[CONSTANT_UNDEF];
    vm->hash_pair_words = ruby_version_at_least(layout->version, 2, 7) ? 2 : 3;
    vm->jit_keeps_locals = ruby_version_at_least(layout->version, 3, 4);
    vm->locals_are_st_table = !ruby_version_at_least(layout->version, 3, 0);
    vm->hashes_are_embedded = ruby_version_at_least(layout->version, 3, 3);

    uint32_t frame_size = layout_size(layout, MEMBER_CFP);
    if (frame_size < vm->frame.size || frame_size > VM_MAX_FRAME || frame_size % sizeof(uint64_t))
        filler.misfit = wanted_members[MEMBER_CFP].name;
    vm->frame.size = (uint16_t)frame_size;
    return !filler.misfit ||
           fail(err, "%s is not of a size or place that rbpf can read", filler.misfit);
}
