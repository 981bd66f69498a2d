#include "ruby/closures.h"

/* An environment's own words, around `ep`. The variables lie before them. */
enum {
    EP_SVAR = -2,
    EP_PREVIOUS = -1, /* or, in a method's own environment, its block */
    EP_FLAGS = 0,
    EP_OBJECT = 1, /* once it has left the stack */
};

#define EP_TAG_MASK 3ULL

static uint64_t at_ep(struct object_reader *reader, uint64_t ep, int64_t index)
{
    return reader_word(reader, ep, (uint64_t)index);
}

static uint64_t body_of(const struct ruby *ruby, uint64_t iseq)
{
    return ruby_is_imemo(ruby, iseq, CRUBY_IMEMO_ISEQ) ? ruby_member(ruby, iseq, MEMBER_ISEQ_BODY)
                                                       : 0;
}

static void refer_to_locals(struct object_reader *reader, uint64_t iseq, uint64_t ep)
{
    const struct ruby *ruby = reader->ruby;
    uint64_t body = body_of(ruby, iseq), count = ruby_member(ruby, body, MEMBER_BODY_LOCAL_COUNT);
    uint64_t names = ruby_member(ruby, body, MEMBER_BODY_LOCAL_NAMES), index = 0;
    struct item_list list;
    items_open(&list, reader, word_address(ep, (uint64_t)EP_SVAR - count), count, 1);
    for (const uint64_t *value; (value = items_next(&list)); index++)
        if (may_be_object(*value))
            reader_refer(reader, *value, REFERENCE_LOCAL,
                         memory_word(ruby->memory, word_address(names, index)));
}

static void refer_to_escaped(struct object_reader *reader, uint64_t ep)
{
    if (ep && at_ep(reader, ep, EP_FLAGS) & CRUBY_ENV_ESCAPED)
        reader_refer(reader, at_ep(reader, ep, EP_OBJECT), REFERENCE_PLAIN, 0);
}

void ruby_refer_to_environment(struct object_reader *reader, const struct ruby_object *env)
{
    uint64_t ep = object_word(env, CRUBY_ENV_EP_WORD);
    if (!ep)
        return;
    refer_to_locals(reader, object_word(env, CRUBY_ENV_ISEQ_WORD), ep);
    reader_refer(reader, at_ep(reader, ep, EP_SVAR), REFERENCE_PLAIN, 0);
    uint64_t previous = at_ep(reader, ep, EP_PREVIOUS);
    if (at_ep(reader, ep, EP_FLAGS) & CRUBY_ENV_LOCAL)
        reader_refer(reader, previous, REFERENCE_PLAIN, 0);
    else
        refer_to_escaped(reader, previous & ~EP_TAG_MASK);
}

void ruby_refer_to_block(struct object_reader *reader, uint64_t block)
{
    uint64_t words[CRUBY_BLOCK_TYPE_WORD + 1];
    if (!reader_read(reader, block, words, sizeof(words)))
        return;
    if ((uint32_t)words[CRUBY_BLOCK_TYPE_WORD] > CRUBY_BLOCK_IFUNC) {
        reader_refer(reader, words[0], REFERENCE_PLAIN, 0);
        return;
    }
    refer_to_escaped(reader, words[CRUBY_BLOCK_EP_WORD]);
    reader_refer(reader, words[CRUBY_BLOCK_SELF_WORD], REFERENCE_SELF, 0);
    if ((uint32_t)words[CRUBY_BLOCK_TYPE_WORD] == CRUBY_BLOCK_IFUNC)
        reader_refer(reader, words[CRUBY_BLOCK_CODE_WORD], REFERENCE_PLAIN, 0);
}

void ruby_refer_to_fiber_locals(struct object_reader *reader, uint64_t ec)
{
    const struct ruby *ruby = reader->ruby;
    if (!ruby->vm->walker.ec.locals) {
        reader->has_failed = true;
        return;
    }
    uint64_t table = ruby_member(ruby, ec, MEMBER_EC_LOCALS);
    if (ruby->vm->walker.locals_are_st_table)
        reader_refer_to_st_table(reader, table, REFERENCE_FIBER_LOCAL);
    else
        reader_refer_to_id_table(reader, table, REFERENCE_FIBER_LOCAL);
    reader_refer(reader, ruby_member(ruby, ec, MEMBER_EC_STORAGE), REFERENCE_FIBER_STORAGE, 0);
}

struct stack_bounds {
    uint64_t values; /* these grow upwards, */
    uint64_t cfp;    /* and the frames downwards from the end */
    uint64_t end;
};

/* False also for a fiber that has not begun, or has ended. */
static bool read_bounds(struct object_reader *reader, uint64_t ec, struct stack_bounds *stack)
{
    const struct ruby *ruby = reader->ruby;
    stack->values = ruby_member(ruby, ec, MEMBER_EC_STACK);
    stack->cfp = ruby_member(ruby, ec, MEMBER_EC_CFP);
    stack->end = word_address(stack->values, ruby_member(ruby, ec, MEMBER_EC_STACK_SIZE));
    if (!stack->values || !stack->cfp || stack->cfp == stack->end)
        return false;
    bool fits = stack->values < stack->cfp && stack->cfp < stack->end;
    reader->has_failed |= !fits;
    return fits;
}

static bool runs_ruby_code(uint64_t flags)
{
    uint64_t type = flags & CRUBY_FRAME_MASK;
    return type != CRUBY_FRAME_CFUNC && type != CRUBY_FRAME_IFUNC && type != CRUBY_FRAME_DUMMY;
}

void ruby_refer_to_frames(struct object_reader *reader, uint64_t ec, uint64_t *iseq)
{
    const struct vm *vm = &reader->ruby->vm->walker;
    struct stack_bounds stack;
    if (!read_bounds(reader, ec, &stack))
        return;
    uint64_t frame[VM_MAX_FRAME / sizeof(uint64_t)];
    for (uint64_t cfp = stack.end; cfp - stack.cfp >= vm->frame.size;) {
        cfp -= vm->frame.size;
        if (!reader_spend(reader, sizeof(frame) / sizeof(*frame)) ||
            !reader_read(reader, cfp, frame, vm->frame.size))
            return;
        uint64_t ep = frame[vm->frame.ep / sizeof(uint64_t)];
        *iseq = frame[vm->frame.iseq / sizeof(uint64_t)];
        if (!runs_ruby_code(at_ep(reader, ep, EP_FLAGS)) || !body_of(reader->ruby, *iseq))
            continue;
        refer_to_locals(reader, *iseq, ep);
        reader_refer(reader, frame[vm->frame.self / sizeof(uint64_t)], REFERENCE_SELF, 0);
        refer_to_escaped(reader, ep);
    }
}

void ruby_refer_to_stack(struct object_reader *reader, uint64_t ec)
{
    struct stack_bounds stack;
    if (!read_bounds(reader, ec, &stack))
        return;
    uint64_t top = ruby_member(reader->ruby, stack.cfp, MEMBER_CFP_SP);
    if (top < stack.values || top > stack.cfp)
        reader->has_failed = true;
    else
        reader_refer_to_all(reader, stack.values, (top - stack.values) / sizeof(uint64_t));
}

/* An operand is told from an instruction or a number only by leading to an object. */
void ruby_refer_to_literals(struct object_reader *reader, uint64_t iseq)
{
    const struct ruby *ruby = reader->ruby;
    uint64_t body = body_of(ruby, iseq), code = ruby_member(ruby, body, MEMBER_BODY_CODE);
    reader_refer(reader, ruby_member(ruby, body, MEMBER_BODY_PATH), REFERENCE_PLAIN, 0);
    reader_refer(reader, ruby_member(ruby, body, MEMBER_BODY_LABEL), REFERENCE_PLAIN, 0);
    if (code)
        reader_refer_to_all(reader, code, ruby_member(ruby, body, MEMBER_BODY_SIZE));
}
