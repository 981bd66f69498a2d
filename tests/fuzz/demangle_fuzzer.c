#include "base/alloc.h"
#include "fuzz.h"
#include "symbols/demangle.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *symbol = xstrndup((const char *)data, size);
    AUTO_FREE char *name = function_name(symbol);
    if (strlen(name) > FUNCTION_NAME_MAX + strlen("..."))
        abort();
    return 0;
}
