/* A file for `rbpf heap --compare`, compared with an empty census both ways and with itself. */
#include "fuzz.h"
#include "heap/json.h"
#include "heap/load.h"
#include "heap/text.h"

static size_t changed_classes(const struct census *earlier, const struct census *now, FILE *out)
{
    CLEANUP(growth_deinit) struct growth growth;
    growth_init(&growth, earlier, now);
    growth_write_text(&growth, now, (struct census_limits){2, 1}, out);
    census_write_json(now, &growth, out);
    return growth.classes.count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FCLOSE FILE *file = fmemopen((void *)data, size, "r");
    AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
    struct error err;
    CLEANUP(census_deinit) struct census census = {0};
    if (!file || !out || !census_read(&census, file, &err))
        return 0;
    const struct census empty = {.has_holders = true};
    changed_classes(&census, &empty, out);
    changed_classes(&empty, &census, out);
    if (changed_classes(&census, &census, out))
        abort();
    return 0;
}
