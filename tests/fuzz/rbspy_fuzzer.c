/* rbspy's raw files. */
#include "fuzz.h"
#include "import/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (looks_like_rbspy(data, size))
        fuzz_profile(data, size);
    return 0;
}
