#include "ruby/tags.h"

#include "base/alloc.h"
#include "base/memory_cache.h"
#include "proc/proc.h"
#include "ruby/objects.h"
#include "walk/native_jump.h"

#include <elf.h>

/* The process runs on meanwhile, and its innermost tags come and go. */
#define ATTEMPTS 100
#define MAX_TAGS 16

#define MAX_CODE_SIZE (256ULL << 20)
#define MAX_AUXILIARY_VECTOR 4096

/* glibc takes the second half of the random bytes that the kernel gives a new program. */
static uint64_t pointer_guard(pid_t pid, const struct memory *memory)
{
    size_t size;
    AUTO_FREE Elf64_auxv_t *entries = (void *)proc_read(pid, "auxv", MAX_AUXILIARY_VECTOR, &size);
    for (size_t i = 0; entries && i < size / sizeof(*entries); i++)
        if (entries[i].a_type == AT_RANDOM)
            return memory_word(memory, entries[i].a_un.a_val + sizeof(uint64_t));
    return 0;
}

static bool chain_fits(const struct vm_tags *tags, uint64_t tag, uint64_t code)
{
    for (size_t i = 0; i < MAX_TAGS; i++) {
        struct jump jump;
        if (!jump_read(tags, tag, &jump) || jump.pc - code + MAX_CODE_SIZE >= 2 * MAX_CODE_SIZE)
            return false;
        uint64_t previous = walk_read_pointer(tag + tags->previous);
        if (previous <= tag)
            return !previous;
        tag = previous;
    }
    return true;
}

bool tags_fit(struct vm_tags *tags, const struct memory *memory, uint64_t tag, uint64_t code,
              uint64_t guard)
{
    walk_bind(memory);
    for (uint32_t form = 0; tag && form < JUMP_FORM_COUNT; form++) {
        struct vm_tags tried = {tags->jump, tags->previous, form, form == JUMP_GLIBC ? guard : 0};
        if (jump_is_of_libc(&tried))
            tried.previous = tried.jump + JUMP_LIBC_SIZE;
        if (chain_fits(&tried, tag, code)) {
            *tags = tried;
            return true;
        }
    }
    return false;
}

void ruby_check_tags(struct ruby_vm *vm, const struct ruby_image *image, pid_t pid,
                     const struct memory *memory)
{
    struct memory_cache cache;
    const struct ruby ruby = {vm, &cache.memory};
    uint64_t thread = memory_word(memory, vm->walker.main_thread);
    uint64_t code = image->bias + image->binary->anchors[ANCHOR_rb_errinfo];
    uint64_t guard = pointer_guard(pid, memory);

    /* What is left of a tag that has just been popped may pass for another form, but not twice. */
    uint32_t last_form = JUMP_FORM_COUNT;
    for (size_t attempt = 0; attempt < ATTEMPTS; attempt++) {
        memory_cache_init(&cache, memory);
        uint64_t ec = ruby_member(&ruby, thread, MEMBER_THREAD_EC);
        struct vm_tags tags = vm->walker.tags;
        if (!tags_fit(&tags, &cache.memory, ruby_member(&ruby, ec, MEMBER_EC_TAG), code, guard))
            continue;
        if (tags.form == last_form) {
            vm->walker.tags = tags;
            return;
        }
        last_form = tags.form;
    }
}
