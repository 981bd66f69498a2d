/* Where one build of Ruby keeps the members that rbpf reads, resolved by name against BTF. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "elf/file.h"
#include "layout/member.h"

struct btf;

struct ruby_version {
    unsigned major, minor, patch;
};

struct layout {
    struct ruby_version version;
    char source[128]; /* such as "--btf", "built-in 3.4.0" or "DWARF, and built-in 3.4.0 for RArray"
                       */
    struct member members[MEMBER_COUNT];
    uint64_t constants[CONSTANT_COUNT];
};

/* Where a Ruby binary's types may be described, best first. */
struct layout_sources {
    const struct btf *given; /* from --btf, or NULL */
    struct elf_file *binary;
    int root;         /* its process's root directory, for a separate debug file */
    const char *path; /* its path under `root` */
};

/*
 * Takes the first source that describes Ruby's VM, or else the built-in layout nearest to
 * `version`. It fails if that source lacks a member (see resolve.h), and for a minor version that
 * rbpf does not know, whose frames may work differently.
 */
bool layout_init(struct layout *layout, struct ruby_version version,
                 const struct layout_sources *sources, struct error *err);

/* Reads the argument of --btf: raw BTF, or an ELF file with a .BTF section. For btf__free(). */
struct btf *layout_read_btf(const char *path, struct error *err);

bool ruby_version_parse(const char *text, struct ruby_version *version);

static inline bool ruby_version_at_least(struct ruby_version version, unsigned major,
                                         unsigned minor)
{
    return version.major != major ? version.major > major : version.minor >= minor;
}

static inline bool layout_has(const struct layout *layout, enum member_id member)
{
    return layout->members[member].present;
}

static inline uint32_t layout_offset(const struct layout *layout, enum member_id member)
{
    return layout->members[member].offset;
}

static inline uint32_t layout_size(const struct layout *layout, enum member_id member)
{
    return layout->members[member].size;
}
