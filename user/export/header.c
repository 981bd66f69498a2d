#include "export/header.h"

#include "base/text.h"
#include "export/describe.h"
#include "export/reasons.h"

static void print_description(FILE *out, description lines)
{
    vec_for_each (line, &lines)
        fprintf(out, "%-11s %s\n", line->name, line->value);
    description_deinit(&lines);
}

static void print_sentence(FILE *out, const char *sentence, const char **before)
{
    fputs(*before, out);
    *before = "";
    text_print(out, sentence);
    putc('\n', out);
}

static void print_problems(const struct profile *profile, uint64_t samples, const char *before,
                           FILE *out)
{
    vec_for_each (reason, &profile->counters.reasons) {
        if (!reason_matters(reason, samples))
            continue;
        AUTO_FREE char *sentence = reason_sentence(reason);
        print_sentence(out, sentence, &before);
    }
    vec_for_each (note, &profile->notes) {
        AUTO_FREE char *sentence = xasprintf("Note: %s", *note);
        print_sentence(out, sentence, &before);
    }
}

static const char *describe_nothing(const struct view *view)
{
    if (!view->metric->is_level)
        return "No samples";
    vec_for_each (sample, &view_whole(view)->profile->samples)
        if (sample->metric == view->selection->metric)
            return "No sampled object is known to be retained";
    return "Nothing is known to be retained: rbpf saw no GC end. Record for longer";
}

void header_print_total(const struct view *view, FILE *out)
{
    AUTO_FREE char *total = describe_total(view);
    fprintf(out, "%s\n",
            view_has_amount(view) || view->idle.value ? total : describe_nothing(view));
}

void header_print(const struct view *view, bool verbose, FILE *out)
{
    header_print_total(view, out);
    if (verbose) {
        print_description(out, describe_recording(view, true));
        print_description(out, describe_counters(view->profile));
    } else {
        print_description(out, describe_briefly(view));
        print_problems(view->profile,
                       view->metric->is_level ? view->profile->counters.samples : view->total.count,
                       "\n", out);
    }
}

void header_print_counters(const struct profile *recorded, uint64_t samples, FILE *out)
{
    const struct counters *counters = &recorded->counters;
    fprintf(out, "Samples: %s taken, %s recorded, %s lost\n", format_count(counters->taken).text,
            format_count(counters->samples).text, format_count(counters->lost).text);
    print_problems(recorded, samples, "", out);
}
