#include "ruby/offsets.h"

#include "layout/lookup.h"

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
    PLACE(frame, ep, CFP_EP);
    PLACE(iseq, body, ISEQ_BODY);
    PLACE(body, code, BODY_CODE);
    PLACE(body, lines, BODY_LINES);
    PLACE(body, path, BODY_PATH);
    PLACE(body, label, BODY_LABEL);
    PLACE(body, first_line, BODY_FIRST_LINE);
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
#undef PLACE
    vm->array_embedded = offset_of(&filler, MEMBER_ARRAY_EMBEDDED, NULL);
    vm->svar_cme = offset_of(&filler, MEMBER_SVAR_CME, NULL);
    vm->tag_jump = offset_of(&filler, MEMBER_TAG_JUMP, NULL);
    vm->tag_previous = offset_of(&filler, MEMBER_TAG_PREVIOUS, NULL);
    vm->class_ext = offset_of(&filler, MEMBER_CLASS_EXT, NULL);
    vm->ext_serial = offset_of(&filler, MEMBER_EXT_SERIAL, NULL);
    vm->old_flags = (uint32_t)layout->constants[CONSTANT_OLD_FLAGS];
    vm->string_length_mask = (uint32_t)layout->constants[CONSTANT_STRING_LENGTH_MASK];
    vm->array_length_mask = (uint32_t)layout->constants[CONSTANT_ARRAY_LENGTH_MASK];
    vm->last_operator_id = (uint32_t)layout->constants[CONSTANT_LAST_OPERATOR_ID];
    vm->nil = (uint16_t)layout->constants[CONSTANT_NIL];
    vm->locals_are_st_table = !ruby_version_at_least(layout->version, 3, 0);
    vm->hashes_are_embedded = ruby_version_at_least(layout->version, 3, 3);

    uint32_t frame_size = layout_size(layout, MEMBER_CFP);
    if (frame_size < vm->frame.size || frame_size > VM_MAX_FRAME || frame_size % sizeof(uint64_t))
        filler.misfit = wanted_members[MEMBER_CFP].name;
    vm->frame.size = (uint16_t)frame_size;
    return !filler.misfit ||
           fail(err, "%s is not of a size or place that rbpf can read", filler.misfit);
}
