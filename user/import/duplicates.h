/* Tells whether a file holds samples that the files before it hold too. */
#pragma once

#include "import/file.h"

enum overlap {
    OVERLAP_NONE,
    OVERLAP_UNKNOWN,  /* it has no date, and comes after files that it could be an export of */
    OVERLAP_POSSIBLE, /* both are from one recording, but may be different parts of it */
    OVERLAP_SOME,     /* it repeats a recording, and has others too */
    OVERLAP_ALL,
};

/* All zeroes is one that has seen no file. Each map leads to a file's name. */
struct duplicates {
    struct map digests;
    struct map whole;    /* by a part's identity: the file has all of its samples */
    struct map partial;  /* the same: the file may have only some */
    struct map outlines; /* by what an export in another format keeps of its source */
    struct map imported; /* other profilers' files, by their paths without the suffix */
    const char *dated;   /* the last file that has a date */
    uint64_t dated_count;
};

void duplicates_deinit(struct duplicates *duplicates);

/* Unless there is no overlap, `other` is the name of a file with which there is. */
enum overlap duplicates_find(const struct duplicates *duplicates, const struct profile_file *file,
                             const char **other);

/* Remembers a file that is counted. Its name must outlive `duplicates`. */
void duplicates_add(struct duplicates *duplicates, const struct profile_file *file);
