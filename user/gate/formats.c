#include "gate/formats.h"

#include <string.h>

#include "base/text.h"

const struct outcome_format outcome_formats[] = {
    {"text", ".txt", NULL, false, outcome_text},
    {"markdown", ".md", "summary.md", false, outcome_markdown},
    {"json", ".json", "result.json", false, outcome_json},
    {"junit", ".xml", "junit.xml", false, outcome_junit},
    {"html", ".html", "diff.html", true, outcome_html},
    {"svg", ".svg", "diff.svg", true, outcome_svg},
    {0},
};

const struct outcome_format *outcome_format_by_name(const char *name, struct error *err)
{
    for (const struct outcome_format *format = outcome_formats; format->name; format++)
        if (strcmp(name, format->name) == 0)
            return format;
    fail(err, "unknown format '%s': use text, markdown, json, junit, html or svg", name);
    return NULL;
}

const struct outcome_format *outcome_format_by_path(const char *path, struct error *err)
{
    for (const struct outcome_format *format = outcome_formats; format->name; format++)
        if (text_ends_with(path, format->suffix))
            return format;
    fail(err,
         "cannot tell a format from the name '%s': end it in .txt, .md, .json, .xml, .html or .svg",
         path);
    return NULL;
}
