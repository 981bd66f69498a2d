/*
 * The way from a stripped binary to its debug file, and from there to what dwz moved out. seed.rb
 * leaves three such files in the folder FUZZ_ROOT. An input takes the place of the one of its size.
 */
#include "elf/debug_file.h"
#include "elf_input.h"
#include "layout/layout.h"

#include <fcntl.h>

static const char *const names[] = {"ruby", "ruby.debug", "shared.debug"};

static void copy_in(int root, const char *name, const void *bytes, size_t size)
{
    AUTO_CLOSE int fd = openat(root, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (write(fd, bytes, size) != (ssize_t)size || ftruncate(fd, (off_t)size) != 0)
        abort();
}

static void lay_out(int root, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct error err;
        AUTO_FREE char *path = xasprintf("/sound/%s", names[i]);
        AUTO_ELF_FILE struct elf_file *sound = elf_file_open_in_root(root, path, &err);
        if (!sound)
            abort();
        size_t sound_size = elf_file_size(sound);
        AUTO_FREE uint8_t *bytes = elf_file_load(sound, 0, sound_size);
        copy_in(root, names[i], size == sound_size ? data : bytes, sound_size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO_CLOSE int root = open(getenv("FUZZ_ROOT") ?: "", O_PATH | O_DIRECTORY | O_CLOEXEC);
    lay_out(root, data, size);
    AUTO_ELF_FILE struct elf_file *file = elf_file_open_in_root(root, "/ruby", &err);
    if (!file)
        return 0;
    fuzz_layout(&(struct layout_sources){.binary = file, .root = root, .path = "/ruby"});
    AUTO_ELF_FILE struct elf_file *debug = elf_find_debug_file(file, root, "/ruby");
    AUTO_ELF_FILE struct elf_file *shared = debug ? elf_find_shared_debug_file(debug, root) : NULL;
    if (debug)
        fuzz_source(debug, shared);
    return 0;
}
