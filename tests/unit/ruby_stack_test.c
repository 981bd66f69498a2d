/* The Ruby walker and the namer over made-up memory, in each built-in layout. */
#include "ruby/stack.h"

#include <criterion/criterion.h>

#include "cruby.h"
#include "ruby/method.h"
#include "ruby/offsets.h"

/* Places in the memory, which begins at BASE. */
enum {
    BASE = 0x10000,
    EC = BASE,
    CME = BASE + 0x100,
    DEF = BASE + 0x200,
    ISEQ = BASE + 0x300,
    BODY = BASE + 0x400,
    SVAR = BASE + 0x600,
    HEAP_ENV = BASE + 0x700,
    CLASS = BASE + 0x800,
    LABEL = BASE + 0xa00,
    PATH = BASE + 0xb00,
    LINES = BASE + 0xc00,
    ZJIT_SWITCH = BASE + 0xd00,
    ZJIT_RECORD = BASE + 0xd10,
    NATIVE_SLOT = BASE + 0xd40,
    STACK = BASE + 0x1000,
    END = BASE + 0x9000,
};

struct fake_vm {
    struct ruby_vm vm;
    uint64_t words[(END - BASE) / 8];
    uint64_t cfp;
    uint64_t sp;
};

static bool read_fake(void *context, uint64_t address, void *into, size_t size)
{
    const struct fake_vm *fake = context;
    if (address < BASE || address > END || size > END - address)
        return false;
    memcpy(into, (const uint8_t *)fake->words + (address - BASE), size);
    return true;
}

static void put(struct fake_vm *fake, uint64_t address, uint64_t value)
{
    fake->words[(address - BASE) / 8] = value;
}

static void put_env(struct fake_vm *fake, uint64_t ep, uint64_t flags, uint64_t me,
                    uint64_t previous)
{
    put(fake, ep - 16, me);
    put(fake, ep - 8, previous | 1);
    put(fake, ep, flags);
}

/* Returns the frame's ep. */
static uint64_t push(struct fake_vm *fake, uint64_t flags, uint64_t me, uint64_t previous)
{
    const struct vm *vm = &fake->vm.walker;
    uint64_t ep = flags & CRUBY_ENV_ESCAPED ? HEAP_ENV : fake->sp + 16;
    put_env(fake, ep, flags, me, previous);
    fake->sp += 32;
    fake->cfp -= vm->frame.size;
    put(fake, fake->cfp + vm->frame.pc, fake->sp);
    put(fake, fake->cfp + vm->frame.sp, fake->sp);
    put(fake, fake->cfp + vm->frame.iseq,
        (flags & CRUBY_FRAME_MASK) == CRUBY_FRAME_CFUNC ? 0 : ISEQ);
    put(fake, fake->cfp + vm->frame.ep, ep);
    put(fake, EC + vm->ec.cfp, fake->cfp);
    return ep;
}

static const struct ruby_version versions[] = {{2, 6, 0}, {2, 7, 8}, {3, 0, 7}, {3, 1, 0},
                                               {3, 2, 0}, {3, 3, 9}, {3, 4, 0}, {4, 0, 6}};

static void put_member(struct fake_vm *fake, uint64_t address, enum member_id id, uint64_t value)
{
    const struct member *member = &fake->vm.layout.members[id];
    memcpy((uint8_t *)fake->words + (address - BASE) + member->offset, &value, member->size);
}

static void put_string(struct fake_vm *fake, uint64_t address, const char *text)
{
    uint64_t bytes = address + 0x80;
    put(fake, address, CRUBY_T_STRING | CRUBY_STRING_ON_HEAP);
    put(fake, address + fake->vm.walker.string.length, strlen(text));
    put(fake, address + fake->vm.walker.string.pointer, bytes);
    memcpy((uint8_t *)fake->words + (bytes - BASE), text, strlen(text));
}

/* All that it takes to name the one method: "work", of an anonymous class, in job.rb. */
static void put_name(struct fake_vm *fake)
{
    put(fake, CLASS, CRUBY_T_CLASS);
    put_string(fake, LABEL, "work");
    put_string(fake, PATH, "job.rb");
    put(fake, LINES, 7);
    put_member(fake, CME, MEMBER_CME_OWNER, CLASS);
    put_member(fake, BODY, MEMBER_BODY_TYPE, CRUBY_ISEQ_METHOD);
    put_member(fake, BODY, MEMBER_BODY_LOCAL, ISEQ);
    put_member(fake, BODY, MEMBER_BODY_LABEL, LABEL);
    put_member(fake, BODY, MEMBER_BODY_PATH, PATH);
    put_member(fake, BODY, MEMBER_BODY_SIZE, 1);
    put_member(fake, BODY, MEMBER_BODY_LINE_COUNT, 1);
    put_member(fake, BODY, MEMBER_BODY_LINES, LINES);
}

static struct fake_vm *fake_create(struct ruby_version version)
{
    struct error err;
    struct fake_vm *fake = xcalloc(1, sizeof(*fake));
    const struct vm *vm = &fake->vm.walker;
    cr_assert(layout_init(&fake->vm.layout, version, &(struct layout_sources){0}, &err));
    cr_assert(walker_offsets_from(&fake->vm.layout, &fake->vm.walker, &err));
    fake->cfp = END;
    fake->sp = STACK;
    put(fake, EC + vm->ec.stack, STACK);
    put(fake, EC + vm->ec.stack_size, (END - STACK) / 8);
    put(fake, CME, CRUBY_IMEMO_CME);
    put(fake, CME + vm->cme.def, DEF);
    put(fake, DEF + vm->def.code, ISEQ);
    put(fake, ISEQ, CRUBY_IMEMO_ISEQ);
    put(fake, ISEQ + vm->iseq.body, BODY);
    put(fake, SVAR, CRUBY_IMEMO_SVAR);
    put(fake, SVAR + vm->svar_cme, CME);
    put_name(fake);
    push(fake, CRUBY_FRAME_DUMMY | CRUBY_ENV_LOCAL, 0, 0);
    return fake;
}

static bool walk(struct fake_vm *fake, raw_frames *frames)
{
    return ruby_read_stack(&(struct ruby){&fake->vm, &(struct memory){read_fake, fake}}, EC, 0,
                           frames);
}

Test(ruby_stack, blocks_find_their_method_through_any_nesting_svar_or_heap)
{
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        AUTO_FREE struct fake_vm *fake = fake_create(versions[i]);
        uint64_t ep = push(
            fake, CRUBY_FRAME_METHOD | CRUBY_ENV_LOCAL | CRUBY_ENV_ESCAPED | CRUBY_FRAME_FINISH,
            SVAR, 0);
        for (int level = 0; level < 100; level++) {
            push(fake, CRUBY_FRAME_CFUNC | CRUBY_ENV_LOCAL, CME, 0);
            push(fake, CRUBY_FRAME_IFUNC, 0, ep);
            ep = push(fake, CRUBY_FRAME_BLOCK, 0, ep);
        }
        raw_frames frames = {0};
        cr_assert(walk(fake, &frames));
        cr_assert_eq(frames.count, 201);
        for (size_t depth = 0; depth < frames.count; depth++) {
            const struct raw_frame *frame = &frames.items[depth];
            cr_assert_neq(frame->method, 0);
            cr_assert_eq(frame->cme, CME);
            cr_assert_eq(frame->iseq, depth % 2 ? 0 : ISEQ);
            cr_assert_eq(frame->pc & RAW_FRAME_FINISH, depth == 0);
        }
        vec_deinit(&frames);
    }
}

Test(ruby_stack, a_circle_of_environments_is_unknown_and_a_half_written_top_frame_is_left_out)
{
    AUTO_FREE struct fake_vm *fake = fake_create(versions[3]);
    push(fake, CRUBY_FRAME_BLOCK | CRUBY_ENV_ESCAPED, 0, HEAP_ENV);
    push(fake, CRUBY_FRAME_METHOD | CRUBY_ENV_LOCAL, CME, 0);
    push(fake, 0, CME, 0);
    raw_frames frames = {0};
    cr_assert(walk(fake, &frames));
    cr_assert_eq(frames.count, 2);
    cr_assert_eq(frames.items[0].method, 0);
    cr_assert_neq(frames.items[1].method, 0);
    vec_deinit(&frames);
}

/* As Ruby 4.1's ZJIT pushes it, with a pc and an iseq that an earlier frame has left. */
static void push_stale(struct fake_vm *fake, uint64_t flags, uint64_t jit_return)
{
    const struct vm *vm = &fake->vm.walker;
    push(fake, flags | CRUBY_ENV_LOCAL, CME, 0);
    put(fake, fake->cfp + vm->frame.iseq, CLASS);
    put(fake, fake->cfp + vm->zjit.jit_return, jit_return);
}

Test(ruby_stack, zjit_frames_take_pc_and_iseq_from_their_records_only_while_it_is_on)
{
    enum {
        PC = 0x7000,
        ZJIT_FRAMES = 300, /* more than a batch */
    };
    AUTO_FREE struct fake_vm *fake = fake_create((struct ruby_version){4, 0, 6});
    struct vm *vm = &fake->vm.walker;
    vm->zjit_switch = ZJIT_SWITCH;
    vm->zjit = (__typeof__(vm->zjit)){.jit_return = 48, .size = 16, .pc = 0, .iseq = 8};
    put(fake, ZJIT_RECORD, PC);
    put(fake, ZJIT_RECORD + 8, ISEQ);
    put(fake, NATIVE_SLOT, ZJIT_RECORD);
    push_stale(fake, CRUBY_FRAME_METHOD, END + 64);
    push_stale(fake, CRUBY_FRAME_CFUNC, 1);
    for (int i = 0; i < ZJIT_FRAMES; i++)
        push_stale(fake, CRUBY_FRAME_METHOD, NATIVE_SLOT + 8);
    push(fake, CRUBY_FRAME_METHOD | CRUBY_ENV_LOCAL, CME, 0);

    for (uint64_t is_on = 0; is_on < 2; is_on++) {
        raw_frames frames = {0};
        put(fake, ZJIT_SWITCH, is_on);
        cr_assert(walk(fake, &frames));
        cr_assert_eq(frames.count, ZJIT_FRAMES + 3);
        cr_assert_eq(frames.items[0].method, 0);
        cr_assert(frames.items[1].method && !frames.items[1].iseq);
        for (size_t i = 2; i < ZJIT_FRAMES + 2; i++) {
            cr_assert_eq(frames.items[i].iseq, is_on ? ISEQ : CLASS);
            cr_assert_eq(frames.items[i].pc == PC && frames.items[i].method, is_on);
        }
        cr_assert_eq(frames.items[ZJIT_FRAMES + 2].pc, fake->sp);
        vec_deinit(&frames);
    }
}

#define DEPTH 150

static struct fake_vm *fake_create_deep(struct ruby_version version)
{
    struct fake_vm *fake = fake_create(version);
    for (uint64_t ep = 0, depth = 0; depth < DEPTH; depth++)
        ep = push(fake, depth % 3 ? CRUBY_FRAME_BLOCK : CRUBY_FRAME_METHOD | CRUBY_ENV_LOCAL,
                  depth % 3 ? 0 : CME, ep);
    return fake;
}

/* How many of the frames have a name, which must be the right one. */
static size_t count_named(struct fake_vm *fake, const raw_frames *frames)
{
    const struct ruby ruby = {&fake->vm, &(struct memory){read_fake, fake}};
    size_t named = 0;
    vec_for_each (frame, frames) {
        struct ruby_method *method = ruby_method_create(&ruby, frame);
        if (!method)
            continue;
        cr_assert_str_eq(method->label, "work");
        cr_assert_str_eq(method->path, "job.rb");
        ruby_method_destroy(method);
        named++;
    }
    return named;
}

/* Overwrites words between two addresses, with numbers and with pointers into the memory. */
static void damage(struct fake_vm *fake, uint64_t start, uint64_t end, int words,
                   unsigned short seed[3])
{
    while (words--) {
        uint64_t pointer = BASE + 8 * ((uint64_t)nrand48(seed) % ARRAY_SIZE(fake->words));
        uint64_t value = words % 2 ? pointer : (uint64_t)jrand48(seed);
        put(fake, start + (uint64_t)nrand48(seed) % (end - start), value);
    }
}

Test(ruby_stack, a_damaged_stack_loses_frames_and_names_but_gains_none)
{
    unsigned short seed[3] = {1, 1, 2};
    raw_frames frames = {0};
    for (size_t round = 0; round < 200; round++) {
        AUTO_FREE struct fake_vm *fake = fake_create_deep(versions[round % ARRAY_SIZE(versions)]);
        cr_assert(walk(fake, &frames));
        cr_assert_eq(count_named(fake, &frames), DEPTH);

        damage(fake, STACK, END, 400, seed);
        walk(fake, &frames);
        cr_assert_leq(frames.count, DEPTH + 1); /* the hidden frame at the root may show */
        cr_assert_lt(count_named(fake, &frames), DEPTH);
    }
    vec_deinit(&frames);
}

Test(ruby_stack, damaged_bounds_give_no_more_frames_than_the_memory_holds)
{
    unsigned short seed[3] = {3, 5, 8};
    raw_frames frames = {0};
    size_t changed = 0;
    for (size_t round = 0; round < 400; round++) {
        AUTO_FREE struct fake_vm *fake = fake_create_deep(versions[round % ARRAY_SIZE(versions)]);
        damage(fake, EC, EC + 3 * 8, 2, seed);
        damage(fake, CME, END, 200, seed);
        walk(fake, &frames);
        cr_assert_leq(frames.count, (END - BASE) / fake->vm.walker.frame.size);
        changed += frames.count == 0 || frames.count > DEPTH + 1;
    }
    cr_assert_gt(changed, 200);
    vec_deinit(&frames);
}

Test(ruby_stack, a_method_that_is_overwritten_after_its_sample_has_its_own_name_or_none)
{
    unsigned short seed[3] = {2, 3, 5};
    raw_frames frames = {0};
    size_t named = 0, rounds = 800;
    for (size_t round = 0; round < rounds; round++) {
        AUTO_FREE struct fake_vm *fake = fake_create(versions[round % ARRAY_SIZE(versions)]);
        push(fake, CRUBY_FRAME_METHOD | CRUBY_ENV_LOCAL, CME, 0);
        cr_assert(walk(fake, &frames));
        damage(fake, CME, STACK, 16, seed);
        named += count_named(fake, &frames);
    }
    cr_assert(named > rounds / 10 && named < rounds * 9 / 10, "%zu were named", named);
    vec_deinit(&frames);
}
