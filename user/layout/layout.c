#include "layout/layout.h"

#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

#include "elf/debug_file.h"
#include "layout/from_dwarf.h"
#include "layout/lookup.h"

/* Each member's lookup goes through all the types. The kernel's own take about 5 MiB. */
#define MAX_BTF_SECTION (8U << 20)

struct builtin {
    const char *release; /* the first to have this layout */
    const void *btf;
    size_t size;
};

/* Defines builtins[], oldest first, from the files in layouts/. */
#include "layouts.inc"

static void cleanup_btf(struct btf **btf)
{
    btf__free(*btf);
}

bool ruby_version_parse(const char *text, struct ruby_version *version)
{
    unsigned *parts[] = {&version->major, &version->minor, &version->patch};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        char *end;
        unsigned long number = strtoul(text, &end, 10);
        if (end == text || number > 999 || *end != (i + 1 < ARRAY_SIZE(parts) ? '.' : '\0'))
            return false;
        *parts[i] = (unsigned)number;
        text = end + 1;
    }
    return true;
}

static const struct builtin *nearest_builtin(struct ruby_version version)
{
    const struct builtin *nearest = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(builtins); i++) {
        struct ruby_version first;
        if (ruby_version_parse(builtins[i].release, &first) && first.major == version.major &&
            first.minor == version.minor && first.patch <= version.patch)
            nearest = &builtins[i];
    }
    return nearest;
}

static bool describes_ruby(const struct btf *btf)
{
    struct member member;
    return btf && lookup_member(btf, wanted_members[MEMBER_EC_CFP].name, &member);
}

static bool overlay(struct layout *layout, const struct btf *btf, const char *source)
{
    if (!describes_ruby(btf))
        return false;
    for (size_t i = 0; i < MEMBER_COUNT; i++)
        if (layout->members[i].present)
            lookup_member(btf, wanted_members[i].name, &layout->members[i]);
    snprintf(layout->source, sizeof(layout->source), "%s", source);
    return true;
}

static bool overlay_section(struct layout *layout, const struct elf_file *file)
{
    size_t size;
    AUTO_FREE void *section = elf_file_load_section(file, ".BTF", &size);
    CLEANUP(cleanup_btf)
    struct btf *btf = section && size <= MAX_BTF_SECTION ? btf__new(section, (uint32_t)size) : NULL;
    return overlay(layout, btf, ".BTF");
}

static bool overlay_dwarf(struct layout *layout, struct elf_file *file, int root)
{
    CLEANUP(cleanup_btf) struct btf *btf = btf_from_dwarf(file, root);
    return overlay(layout, btf, "DWARF");
}

static bool overlay_debug_file(struct layout *layout, const struct layout_sources *sources)
{
    AUTO_ELF_FILE struct elf_file *debug =
        elf_find_debug_file(sources->binary, sources->root, sources->path);
    return debug && overlay_dwarf(layout, debug, sources->root);
}

bool layout_init(struct layout *layout, struct ruby_version version,
                 const struct layout_sources *sources, struct error *err)
{
    const struct builtin *builtin = nearest_builtin(version);
    if (!builtin)
        return fail(err, "this rbpf knows Ruby %.3s to %.3s, not %u.%u", builtins[0].release,
                    builtins[ARRAY_SIZE(builtins) - 1].release, version.major, version.minor);
    CLEANUP(cleanup_btf) struct btf *btf = btf__new(builtin->btf, (uint32_t)builtin->size);
    if (!btf)
        return fail_errno(err, "cannot read the built-in layout %s", builtin->release);

    *layout = (struct layout){.version = version};
    for (size_t i = 0; i < MEMBER_COUNT; i++)
        lookup_member(btf, wanted_members[i].name, &layout->members[i]);
    for (size_t i = 0; i < CONSTANT_COUNT; i++)
        lookup_constant(btf, wanted_constants[i].name, &layout->constants[i]);

    bool described = overlay(layout, sources->given, "--btf");
    if (!described && sources->binary)
        described = overlay_section(layout, sources->binary) ||
                    overlay_dwarf(layout, sources->binary, sources->root) ||
                    overlay_debug_file(layout, sources);
    if (!described)
        snprintf(layout->source, sizeof(layout->source), "built-in %s", builtin->release);
    return true;
}

struct btf *layout_read_btf(const char *path, struct error *err)
{
    if (access(path, R_OK) != 0) {
        fail_errno(err, "cannot read %s", path);
        return NULL;
    }
    CLEANUP(cleanup_btf) struct btf *btf = btf__parse(path, NULL);
    if (!btf)
        fail(err, "%s is neither BTF nor an ELF file with a .BTF section", path);
    else if (!describes_ruby(btf))
        fail(err, "the BTF in %s does not describe Ruby's rb_execution_context_struct", path);
    else
        return STEAL(btf);
    return NULL;
}
