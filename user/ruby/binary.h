/* Recognises Ruby by content, among the files that a process has mapped. */
#pragma once

#include "base/map.h"
#include "layout/layout.h"
#include "proc/maps.h"

/* What every Ruby exports, stripped or not, and from which the rest is found. */
#define RUBY_ANCHORS(X)      \
    X(rb_sym_immortal_count) \
    X(rb_get_coverages)      \
    X(rb_errinfo)            \
    X(rb_during_gc)          \
    X(rb_gc_count)           \
    X(rb_cComplex)           \
    X(rb_cRational)

/* What only some export. Those that a binary lacks are zero. */
#define RUBY_OPTIONAL_ANCHORS(X) \
    X(rb_shape_get_shape_by_id)  \
    X(rb_shape_tree)             \
    X(ruby_single_main_ractor)   \
    X(rb_yjit_enabled_p)         \
    X(rb_zjit_entry)

#define X(name) ANCHOR_##name,
enum anchor {
    RUBY_ANCHORS(X) RUBY_OPTIONAL_ANCHORS(X) ANCHOR_COUNT
};
#undef X

struct layout_job;

/* An executable or a library that holds the VM. */
struct ruby_binary {
    char version[16];
    struct layout_job *job; /* until this is NULL, only the version and anchors may be used */
    bool usable;
    struct error refusal; /* why not */
    bool uses_glibc;
    bool announced; /* for the caller to set, so as to speak of each binary once */
    uint64_t anchors[ANCHOR_COUNT];
    struct layout layout;

    uint64_t environ_address; /* of libc's `environ`; zero if it is not known */
    bool imports_environ;     /* the word at that address only points to it */

    uint64_t code_offset; /* where its code begins in the file, and as linked */
    uint64_t code_address;
};

/* Remembers what each file turned out to be. All zeroes is an empty one. */
struct ruby_binaries {
    const struct btf *given; /* from --btf */
    bool in_background;      /* searches leave DWARF to another thread, and must be repeated */
    struct map rubies;       /* these two are by file_fingerprint() */
    struct map others;
};

void ruby_binaries_deinit(struct ruby_binaries *binaries);

/* False only if the file behind a process's mapping could be read, and holds no VM. */
bool ruby_may_be_in(struct ruby_binaries *binaries, pid_t pid, const struct mapping *mapping);

/* A binary, where a process has it. The pointer holds until the next search. */
struct ruby_image {
    struct ruby_binary *binary;
    uint64_t bias;
    struct mapped_file file;
};

/*
 * Looks through a process's mappings, and reads none of its memory. If it has no Ruby,
 * `image->binary` is NULL. It fails only if the process or its files are out of reach. If that is
 * for want of descriptors or memory, `err->code` says so, and a later search may succeed.
 */
bool ruby_find_image(struct ruby_binaries *binaries, pid_t pid, struct ruby_image *image,
                     struct error *err);
