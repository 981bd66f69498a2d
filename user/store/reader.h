/* Reads one file of rbpf's own format. docs/format.md describes it. */
#pragma once

#include "profile/profile.h"
#include "store/input.h"

enum store_ending {
    STORE_WHOLE,
    STORE_CUT_OFF,
    STORE_DAMAGED, /* a checksum is wrong */
};

/* Whether a file that begins with these bytes is one of rbpf's, however few they are. */
bool store_recognises(const uint8_t *bytes, size_t size);

/*
 * Fills a fresh profile, or fails with a message that completes "cannot read FILE: ". A file that
 * is not whole gives what comes before `input->offset`, and the caller must say so.
 */
bool store_read(struct input *input, struct profile *profile, enum store_ending *ending,
                struct error *err);
