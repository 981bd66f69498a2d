#include "export/describe.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/reasons.h"
#include "export/trend_words.h"
#include "profile/foreign_facts.h"

#define PROCESSES_LISTED 8
#define BRIEF_SUBJECT_BYTES 48

static void begin_line(description *lines, const char *name)
{
    struct fact line = {.name = text_printable(name), .value = xstrdup("")};
    line.name[0] = (char)toupper((unsigned char)line.name[0]);
    vec_push(lines, line);
}

/* Adds to the last line. */
__attribute__((format(printf, 2, 3))) static void say(description *lines, const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    bool is_cut = vsnprintf(text, sizeof(text), format, args) >= (int)sizeof(text);
    va_end(args);
    AUTO_FREE char *printable = text_printable(text);
    struct fact *line = &lines->items[lines->count - 1];
    AUTO_FREE char *before = line->value;
    line->value = xasprintf("%s%s%s", before, printable, is_cut ? "..." : "");
}

static void say_time(description *lines, const char *before, uint64_t unix_ns)
{
    time_t seconds = (time_t)(unix_ns / NS_PER_S);
    struct tm parts;
    char clock[32], zone[32];
    if (!unix_ns || !localtime_r(&seconds, &parts) ||
        !strftime(clock, sizeof(clock), "%F %T", &parts))
        return;
    say(lines, "%s%s", before, clock);
    if (unix_ns % NS_PER_S)
        say(lines, ".%03u", (unsigned)(unix_ns % NS_PER_S / NS_PER_MS));
    if (strftime(zone, sizeof(zone), " %Z", &parts))
        say(lines, "%s", zone);
}

static void describe_times(description *lines, const struct profile *profile)
{
    if (!profile->duration_ns && !profile->rate && profile->files <= 1)
        return;
    begin_line(lines, "recorded");
    if (profile->files > 1)
        say(lines, "%u files%s", profile->files, profile->duration_ns ? ", " : "");
    if (profile->duration_ns)
        say(lines, "%s", format_duration(profile->duration_ns).text);
    if (profile->rate)
        say(lines, "%sat %u Hz", profile->duration_ns || profile->files > 1 ? " " : "",
            profile->rate);
    if (text_equal(profile_sampler(profile), "poll"))
        say(lines, " by polling");
    if (profile_fact(profile, FACT_LOWEST_RATE))
        say(lines, " (at times %s)", profile_fact(profile, FACT_LOWEST_RATE));
    say_time(lines, ", from ", profile->start_unix_ns / NS_PER_S * NS_PER_S);
}

char *describe_process(const struct process *process)
{
    if (!process->pid)
        return xstrdup("unknown process");
    return xasprintf("%u%s%.200s", process->pid, process->title ? " " : "", process->title ?: "");
}

char *describe_subject(const struct profile *profile)
{
    const char *subject = profile_fact(profile, "command");
    if (!subject && profile->processes.count > 1)
        subject = profile->processes.items[1].title;
    const char *profiler = profile_fact(profile, FACT_IMPORTED);
    return subject || !profiler ? xasprintf("%.200s", subject ?: "Ruby profile")
                                : xasprintf("%.200s profile", profiler);
}

/* Lists the busiest. */
static void describe_processes(description *lines, const struct view *view)
{
    const struct profile *profile = view->profile;
    AUTO_FREE uint64_t *values = xcalloc(profile->processes.count, sizeof(*values));
    vec_for_each (row, &view->rows)
        values[profile->contexts.items[row->context].process] += row->amount.value;
    values[0] = 0;
    size_t active = 0;
    for (size_t id = 0; id < profile->processes.count; id++)
        active += values[id] > 0;

    for (size_t listed = 0; listed < active && listed < PROCESSES_LISTED; listed++) {
        size_t busiest = 0;
        for (size_t id = 0; id < profile->processes.count; id++)
            busiest = values[id] > values[busiest] ? id : busiest;
        const struct process *process = &profile->processes.items[busiest];
        AUTO_FREE char *title = describe_process(process);
        begin_line(lines, listed ? "" : active == 1 ? "process" : "processes");
        say(lines, "%s", title);
        if (process->ruby)
            say(lines, ", Ruby %s", process->ruby);
        if (process->container)
            say(lines, ", container %.12s", process->container);
        if (active > 1)
            say(lines, ": %.1f%%", view_percent(view, values[busiest]));
        values[busiest] = 0;
    }
    if (active > PROCESSES_LISTED) {
        begin_line(lines, "");
        say(lines, "and %s more", format_count(active - PROCESSES_LISTED).text);
    }
}

/* Each follows a comma. */
static void say_filters(description *lines, const struct selection *selection, bool names_excluded)
{
    vec_for_each (condition, &selection->where) {
        bool hidden = condition->negated && !names_excluded && condition->key.kind != KEY_STATE;
        say(lines, ", %s%s=%s", condition->key.name, condition->negated ? "!" : "",
            hidden && *condition->value ? "..." : condition->value);
    }
    vec_for_each (pattern, &selection->focus)
        say(lines, ", with '%s'", *pattern);
    vec_for_each (pattern, &selection->ignore)
        say(lines, ", without '%s'", names_excluded ? *pattern : "...");
    say_time(lines, ", since ", selection->since_unix_ns);
    say_time(lines, ", until ", selection->until_unix_ns);
}

static void describe_selection(description *lines, const struct view *view, bool names_excluded)
{
    const struct selection *selection = view->selection;
    if (!selection_has_filter(selection))
        return;
    begin_line(lines, "selected");
    say(lines, "%.1f%% of %s",
        100.0 * (double)view->total.value / (double)(view->unfiltered.value ?: 1),
        view_format(view, view->unfiltered.value).text);
    say_filters(lines, selection, names_excluded);
}

char *describe_filters(const struct selection *selection)
{
    CLEANUP(description_deinit) description lines = {0};
    begin_line(&lines, "filters");
    say_filters(&lines, selection, false);
    return *lines.items[0].value ? xstrdup(lines.items[0].value + strlen(", ")) : NULL;
}

static void say_states(description *lines, const struct view *view, const char *joint)
{
    for (enum thread_state state = 0; state < STATE_COUNT; state++) {
        if (!view->by_state[state].value)
            continue;
        say(lines, "%s%s %.1f%%", joint, state_name(state),
            view_percent(view, view->by_state[state].value));
        joint = ", ";
    }
}

static void describe_states(description *lines, const struct view *view)
{
    if (view->by_state[STATE_RUNNING].value == view->total.value)
        return;
    begin_line(lines, "states");
    say_states(lines, view, "");
}

static void describe_memory(description *lines, const struct view *view)
{
    CLEANUP(trends_deinit) struct trends trends = {0};
    trends_add_view(&trends, view);
    trends_rank(&trends);
    AUTO_FREE char *growth = describe_growth(&trends);
    AUTO_FREE char *gc = describe_gc_runs(&trends);
    if (growth) {
        begin_line(lines, "memory");
        say(lines, "%s", growth);
    }
    if (gc) {
        begin_line(lines, "GC");
        say(lines, "%s", gc);
    }
}

/* A process that runs another program has an entry for each. */
static size_t count_pids(const struct profile *profile)
{
    CLEANUP(map_deinit) struct map pids = {0};
    vec_for_each (process, &profile->processes)
        if (process->pid)
            map_put_number(&pids, process->pid, true);
    return pids.count;
}

static void say_subject(description *lines, const struct profile *profile)
{
    size_t pids = count_pids(profile);
    if (!pids && !profile_fact(profile, "command"))
        return;
    AUTO_FREE char *whole = describe_subject(profile);
    /* A version manager's folder would fill the line. */
    const char *slash = whole[0] == '/' ? memrchr(whole, '/', strcspn(whole, " ")) : NULL;
    const char *subject = slash ? slash + 1 : whole;
    size_t length = strnlen(subject, BRIEF_SUBJECT_BYTES);
    while (length && (subject[length] & 0xc0) == 0x80)
        length--;
    say(lines, ": %.*s%s", (int)length, subject, subject[length] ? "..." : "");
    if (pids > 1)
        say(lines, ", %s processes", format_count(pids).text);
}

description describe_briefly(const struct view *view)
{
    description lines = {0};
    describe_times(&lines, view->profile);
    if (lines.count) {
        say_subject(&lines, view->profile);
        if (view->sites.root)
            say(&lines, ", in %s", view->sites.root);
    }
    if (selection_has_filter(view->selection)) {
        describe_selection(&lines, view, true);
        if (view->by_state[STATE_RUNNING].value < view->total.value)
            say_states(&lines, view, "; ");
    } else if (view->total.value && !view_is_of_objects(view)) {
        begin_line(&lines, "states");
        say_states(&lines, view, "");
    }
    if (!view_is_of_time(view))
        describe_memory(&lines, view);
    return lines;
}

description describe_recording(const struct view *view, bool names_excluded)
{
    description lines = {0};
    describe_times(&lines, view->profile);
    vec_for_each (fact, &view->profile->facts) {
        begin_line(&lines, fact->name);
        say(&lines, "%s", fact->value);
    }
    describe_processes(&lines, view);
    if (view->sites.root) {
        begin_line(&lines, "paths from");
        say(&lines, "%s", view->sites.root);
    }
    describe_selection(&lines, view, names_excluded);
    describe_states(&lines, view);
    describe_memory(&lines, view);
    return lines;
}

description describe_counters(const struct profile *profile)
{
    const struct counters *counters = &profile->counters;
    description lines = {0};
    begin_line(&lines, "samples");
    say(&lines, "%s taken, %s recorded, %s lost, %s truncated, %s unresolved",
        format_count(counters->taken).text, format_count(counters->samples).text,
        format_count(counters->lost).text, format_count(counters->truncated).text,
        format_count(counters->unresolved).text);
    size_t listed = 0;
    vec_for_each (reason, &counters->reasons) {
        if (!reason->count)
            continue;
        AUTO_FREE char *sentence = reason_sentence(reason);
        begin_line(&lines, listed++ ? "" : "reasons");
        say(&lines, "%s", sentence);
    }
    vec_for_each (note, &profile->notes) {
        begin_line(&lines, "note");
        say(&lines, "%s", *note);
    }
    return lines;
}

void description_deinit(description *lines)
{
    vec_for_each (line, lines) {
        free(line->name);
        free(line->value);
    }
    vec_deinit(lines);
}

static char *describe_amount(const struct view *view)
{
    struct formatted count = format_count(view->total.count);
    const char *plural = view->total.count == 1 ? "" : "s";
    if (view_is_unweighted(view))
        return xasprintf("%s count%s in all", count.text, plural);
    AUTO_FREE char *words = metric_words(view->profile, view->selection->metric);
    AUTO_FREE char *amount =
        xasprintf("%s%s%s", view_format(view, view->total.value).text, *words ? " " : "", words);
    /* Collapsed stacks in nanoseconds do not say how many samples there were. */
    if (view_is_of_time(view) && view->total.count && view->total.count == view->total.value)
        return STEAL(amount);
    return xasprintf("%s in %s sample%s", amount, count.text, plural);
}

char *describe_total(const struct view *view)
{
    AUTO_FREE char *amount = describe_amount(view);
    if (!view->idle.value || !view->selection->for_people)
        return STEAL(amount);
    struct formatted idle = view_format(view, view->idle.value);
    if (view->selection->with_idle)
        return xasprintf("%s, %s of it idle", amount, idle.text);
    if (!view->rows.count)
        return xasprintf("All %s were idle: the threads only waited for work (--idle shows them)",
                         idle.text);
    return xasprintf("%s; %s idle not shown (--idle)", amount, idle.text);
}

const char *describe_no_match(const struct view *view)
{
    if (selection_omits_idle(view->selection) && view->idle.value)
        return "'rbpf report' lists the methods, and --idle adds those of idle threads";
    return "'rbpf report' lists the methods";
}
