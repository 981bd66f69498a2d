/* Both tracers, on what gcc and clang make of anchors.c with each set of flags in mk/unit.mk. */
#include "ruby/code_machine.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <glob.h>

#include "../workloads/native/anchors.h"
#include "elf/file.h"

#define ERRINFO_OFFSET 120

/* In memory the rest of a segment's page could be read too. */
static bool read_file(void *context, uint64_t address, void *into, size_t size)
{
    memset(into, 0, size);
    while (size && !elf_file_read_address(context, address, into, size))
        size--;
    return size;
}

/* The file's only thread-local variable ends at the thread pointer, or begins two words after it.
 */
static bool reads_errinfo(const struct trail *trail, bool is_arm64)
{
    return trail->root == TRAIL_STATIC_TLS && trail->loads == 2 &&
           trail->offsets[0] == (is_arm64 ? 16 : -8ULL) && trail->offsets[1] == ERRINFO_OFFSET;
}

static void trace_file(const char *path)
{
    struct error err;
    AUTO_ELF_FILE struct elf_file *file = elf_file_create(open(path, O_RDONLY), &err);
    cr_assert_not_null(file, "%s: %s", path, err.message);
    const struct memory memory = {read_file, file};
    bool is_arm64 = elf_file_header(file)->e_machine == EM_AARCH64;
    struct anchor_case cases[ANCHOR_COUNT];
    cr_assert(memory_read(&memory, elf_file_header(file)->e_entry, cases, sizeof(cases)));

    for (const struct anchor_case *each = cases; each < cases + ANCHOR_COUNT; each++) {
        char name[32] = "";
        memory_read(&memory, (uintptr_t)each->name, name, sizeof(name) - 1);
        struct trail trail;
        bool traced = machine_trace(is_arm64 ? &arm64_instructions : &x86_64_instructions, &memory,
                                    (uintptr_t)each->function, (unsigned)each->loads, &trail);
        bool is_right = each->place ? trail_address(&memory, &trail, 0) == (uintptr_t)each->place
                                    : reads_errinfo(&trail, is_arm64);
        cr_expect(traced && is_right && trail.shift == each->shift, "%s of %s: %s", name, path,
                  traced ? "a wrong trail" : "no trail");
    }
}

Test(code, follows_what_compilers_write)
{
    glob_t files;
    cr_assert_eq(glob(BUILD_DIR "/anchors/*", 0, NULL, &files), 0);
    cr_assert_geq(files.gl_pathc, 50);
    for (size_t i = 0; i < files.gl_pathc; i++)
        trace_file(files.gl_pathv[i]);
    globfree(&files);
}
