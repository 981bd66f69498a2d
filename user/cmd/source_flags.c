#include "cmd/source_flags.h"

#include "export/report.h"

static bool take_source_dir(void *settings, char *value, struct error *err)
{
    (void)err;
    struct source_request *request = settings;
    request->is_wanted = true;
    vec_push(&request->folders, value);
    return true;
}

const struct option_row source_flag_rows[] = {
    {0, "source", NULL,
     "put the source of the sampled methods into the html page,\nwhere all who get it can read it",
     SETS_TRUE(struct source_request, is_wanted)},
    {0, "source-dir", "DIR", "the same, looking here first; may be repeated",
     CALLS(take_source_dir)},
    {0},
};
