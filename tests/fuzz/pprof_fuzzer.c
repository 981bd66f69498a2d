#include "fuzz.h"
#include "import/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size && (looks_like_pprof(data, size) || looks_like_zstd(data, size)))
        fuzz_profile(data, size);
    return 0;
}
