/* What the libFuzzer harnesses share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The descriptor of a file in memory that holds the bytes. */
int fuzz_file(const void *bytes, size_t size);

/* Loads the bytes as a profile file of any kind. If that works, it writes one format of report. */
void fuzz_profile(const void *bytes, size_t size);
