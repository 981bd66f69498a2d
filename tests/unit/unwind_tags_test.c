/* Jump buffers that the compiler and libc really filled, and made-up ones of the other forms. */
#include "random.h"
#include "ruby/tags.h"
#include "walk/native_jump.h"

#include <criterion/criterion.h>
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

#define BUFFER 16
#define BUILTIN_PREVIOUS 56

static bool read_self(void *context, uint64_t address, void *into, size_t size)
{
    (void)context;
    struct iovec local = {into, size}, remote = {(void *)address, size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static const struct memory self = {read_self, NULL};

struct libc_tag {
    uint64_t before[BUFFER / 8];
    jmp_buf buffer;
    uint64_t previous;
};

/* ASan would move the tag off the stack. */
__attribute__((noinline, no_sanitize("address"))) static void check_with_setjmp(void)
{
    struct libc_tag tag = {0};
    if (_setjmp(tag.buffer))
        return;
    uint64_t guard, code = (uint64_t)check_with_setjmp;
    memcpy(&guard, (const char *)getauxval(AT_RANDOM) + 8, sizeof(guard));
    struct vm_tags tags = {.jump = BUFFER, .previous = BUILTIN_PREVIOUS};
    cr_assert_not(tags_fit(&tags, &self, (uint64_t)&tag, code, ~guard));
    cr_assert(tags_fit(&tags, &self, (uint64_t)&tag, code, guard));
    cr_assert_eq(tags.form, JUMP_GLIBC);
    cr_assert_eq(tags.previous, offsetof(struct libc_tag, previous));

    struct jump jump;
    walk_bind(&self);
    cr_assert(jump_read(&tags, (uint64_t)&tag, &jump));
    cr_assert_eq(jump.frame_pointer, (uint64_t)__builtin_frame_address(0));
    cr_assert_lt(jump.pc - code, 1024);
}

Test(tags, of_glibc_are_demangled)
{
    check_with_setjmp();
}

#define CODE 0x7f0000400000
#define FRAME_WORDS 64
#define TAG_WORD 8

static uint64_t random_word(uint64_t *seed)
{
    random_uniform(seed);
    return *seed;
}

static uint64_t mangled(uint64_t word, uint64_t guard)
{
    word ^= guard;
    return word << JUMP_GLIBC_ROTATION | word >> (64 - JUMP_GLIBC_ROTATION) % 64;
}

/* Fills in the tag of the frame that begins at `frame`. */
static void put_tag(uint64_t *frame, enum jump_form form, uint64_t guard, uint64_t previous)
{
    uint64_t *buffer = frame + TAG_WORD + BUFFER / 8, sp = (uint64_t)frame;
    if (form == JUMP_MUSL || form == JUMP_GLIBC) {
        buffer[JUMP_LIBC_PC] = form == JUMP_GLIBC ? mangled(CODE, guard) : CODE;
        buffer[JUMP_LIBC_SP] = form == JUMP_GLIBC ? mangled(sp, guard) : sp;
        buffer[JUMP_LIBC_SIZE / 8] = previous;
        return;
    }
    buffer[1] = CODE;
    buffer[2] = 0;
    buffer[form == JUMP_BUILTIN_CET ? 3 : 2] = sp;
    frame[TAG_WORD + BUILTIN_PREVIOUS / 8] = previous;
}

Test(tags, have_their_form_told_whatever_the_other_words_hold)
{
    static uint64_t stack[24][FRAME_WORDS];
    uint64_t seed = 1;
    for (size_t round = 0; round < 400; round++) {
        enum jump_form form = round % JUMP_FORM_COUNT;
        uint64_t guard = random_word(&seed);
        size_t count = 1 + (size_t)(random_uniform(&seed) * 23);
        for (size_t i = 0; i < count; i++) {
            for (size_t word = 0; word < FRAME_WORDS; word++)
                stack[i][word] = random_uniform(&seed) < 0.5 ? 0 : random_word(&seed);
            put_tag(stack[i], form, guard, i + 1 < count ? (uint64_t)&stack[i + 1][TAG_WORD] : 0);
        }
        uint64_t tag = (uint64_t)&stack[0][TAG_WORD];
        struct vm_tags tags = {.jump = BUFFER, .previous = BUILTIN_PREVIOUS};
        cr_assert_not(tags_fit(&tags, &self, tag, CODE / 2, guard));
        cr_assert(tags_fit(&tags, &self, tag, CODE, guard));
        cr_assert_eq(tags.form, form);
        cr_assert_eq(memory_word(&self, tag + tags.previous),
                     count > 1 ? tag + sizeof(stack[0]) : 0);

        struct jump jump;
        walk_bind(&self);
        cr_assert(jump_read(&tags, tag, &jump));
        cr_assert_eq(jump.pc, CODE);
        cr_assert_eq(jump.sp, (uint64_t)stack[0]);
    }
}
