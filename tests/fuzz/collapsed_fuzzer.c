/* Collapsed stacks, gzipped or not. Whatever has no other kind's signature is read as these. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_profile(data, size);
    return 0;
}
