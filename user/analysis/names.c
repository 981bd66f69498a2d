#include "analysis/names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

const char *name_without_block(const char *name)
{
    const char *in = text_starts_with(name, "block ") ? strstr(name, " in ") : NULL;
    return in ? in + strlen(" in ") : name;
}

const char *name_without_class(const char *name)
{
    const char *method = name_without_block(name), *joint = strpbrk(method, "#.");
    return joint ? joint + 1 : method;
}

bool name_is_among(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}
