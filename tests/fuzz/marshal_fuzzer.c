/* Marshal data, and so the dumps of stackprof and pf2. */
#include "fuzz.h"
#include "import/marshal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (looks_like_marshal(data, size))
        fuzz_profile(data, size);
    return 0;
}
