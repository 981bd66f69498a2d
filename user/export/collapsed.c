#include <inttypes.h>

#include "analysis/paths.h"
#include "base/buffer.h"
#include "base/text.h"
#include "export/report.h"

/* The format has no way to escape its separator. */
static char *spell(const struct site *site, bool with_line)
{
    AUTO_FREE char *whole = with_line && site->kind == FRAME_RUBY && site->file
                                ? xasprintf("%s - %s:%d", site->name, site->file, site->line)
                                : xstrdup(site->name);
    char *text = text_printable(whole);
    for (char *separator = text; (separator = strchr(separator, ';'));)
        *separator = ',';
    return text;
}

bool export_collapsed(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    bool with_lines = report->options->layout == TEXT_LINES;
    CLEANUP(paths_deinit) struct paths paths;
    paths_init(&paths, report->view, with_lines ? BY_SPELLING : BY_NAME, PATHS_WITH_GROUP);
    VEC(char *) names = {0};
    vec_reserve(&names, paths.sites.count);
    vec_for_each (site, &paths.sites)
        vec_push(&names, spell(*site, with_lines));

    /* Each line begins as the one before did, so only its end is put together anew. */
    CLEANUP(buffer_deinit) byte_buffer line = {0};
    VEC(size_t) ends = {0};
    vec_for_each (path, &paths.all) {
        vec_reserve(&ends, path->length);
        line.count = path->shared ? ends.items[path->shared - 1] : 0;
        for (uint32_t depth = path->shared; depth < path->length; depth++) {
            const char *name = names.items[paths.steps.items[path->offset + depth]];
            buffer_bytes(&line, ";", depth > 0);
            buffer_bytes(&line, name, strlen(name));
            ends.items[depth] = line.count;
        }
        fwrite(line.items, 1, line.count, out);
        fprintf(out, " %" PRIu64 "\n",
                view_is_of_time(report->view) ? path->amount.count : path->amount.value);
    }
    vec_for_each (name, &names)
        free(*name);
    vec_deinit(&names);
    vec_deinit(&ends);
    return true;
}
