#include "context/sql.h"
#include "fuzz.h"

#include <string.h>

/* An apostrophe in the result would be that of a string. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum sql_dialect dialect = SQL_ANY; dialect <= SQL_SQLITE; dialect++) {
        AUTO_FREE char *result = sql_without_literals((const char *)data, size, size % 2, dialect);
        if (strchr(result, '\'') || strlen(result) > size + strlen(" ..."))
            abort();
    }
    return 0;
}
