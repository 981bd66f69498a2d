#include "layout/layout.h"

#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

#include "elf/debug_file.h"
#include "layout/from_dwarf.h"
#include "layout/lookup.h"
#include "layout/resolve.h"

/* Each member's lookup goes through all the types. The kernel's own take about 5 MiB. */
#define MAX_BTF_SECTION (8U << 20)

/* The newest version that is accepted. Without a built-in layout, it must describe itself. */
#define NEWEST_MAJOR 4
#define NEWEST_MINOR 1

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
    return btf && lookup_describes_struct(btf, wanted_members[MEMBER_EC].name);
}

/* These three give NULL unless the types are Ruby's. */
static struct btf *if_rubys(struct btf *btf)
{
    if (describes_ruby(btf))
        return btf;
    btf__free(btf);
    return NULL;
}

static struct btf *read_section(const struct elf_file *file)
{
    size_t size;
    AUTO_FREE void *section = elf_file_load_section(file, ".BTF", &size);
    return if_rubys(section && size <= MAX_BTF_SECTION ? btf__new(section, (uint32_t)size) : NULL);
}

static struct btf *read_dwarf(const struct layout_sources *sources)
{
    struct btf *btf = if_rubys(btf_from_dwarf(sources->binary, sources->root));
    if (btf)
        return btf;
    AUTO_ELF_FILE struct elf_file *debug =
        elf_find_debug_file(sources->binary, sources->root, sources->path);
    return debug ? if_rubys(btf_from_dwarf(debug, sources->root)) : NULL;
}

bool layout_init(struct layout *layout, struct ruby_version version,
                 const struct layout_sources *sources, struct error *err)
{
    const struct builtin *own = nearest_builtin(version);
    if (!own && (version.major != NEWEST_MAJOR || version.minor > NEWEST_MINOR))
        return fail(err, "this rbpf knows Ruby %.3s to %u.%u, not %u.%u", builtins[0].release,
                    NEWEST_MAJOR, NEWEST_MINOR, version.major, version.minor);
    const struct builtin *builtin = own ?: &builtins[ARRAY_SIZE(builtins) - 1];
    CLEANUP(cleanup_btf) struct btf *btf = btf__new(builtin->btf, (uint32_t)builtin->size);
    if (!btf)
        return fail_errno(err, "cannot read the built-in layout %s", builtin->release);

    struct layout_types types = {.builtin = btf,
                                 .release = own ? own->release : NULL,
                                 .is_4_1 = ruby_version_at_least(version, 4, 1)};
    CLEANUP(cleanup_btf) struct btf *read = NULL;
    if (describes_ruby(sources->given)) {
        types.described = sources->given;
        types.source = "--btf";
    } else if (sources->binary) {
        read = read_section(sources->binary);
        types.source = read ? ".BTF" : "DWARF";
        read = read ?: read_dwarf(sources);
        types.described = read;
    }
    if (!own && !types.described) {
        fail(err, "this rbpf has no built-in layout for Ruby %u.%u, and found no DWARF of it",
             version.major, version.minor);
        return fail_advise(err, "Install its debug symbols, or describe it with --btf");
    }
    *layout = (struct layout){.version = version};
    AUTO_FREE char *source = layout_resolve(&types, layout->members, layout->constants, err);
    snprintf(layout->source, sizeof(layout->source), "%s", source ?: "");
    return source;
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
