#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/sampling.h"
#include "hash.h"
#include "import/features.h"
#include "session/session.h"
#include "tui/screen.h"

#define MEAN_STEP_NS (40 * NS_PER_MS)
#define REFRESH_NS NS_PER_S
#define DEFAULT_WINDOW_NS (10 * NS_PER_S)
#define MAX_WINDOW_NS (600 * NS_PER_S)
#define DEFAULT_LIMIT 20
#define MAX_NOTES 100

/* Past this, the window starts afresh, so that a long run needs no more memory. */
#define MAX_TABLE_BYTES (32 << 20)

struct top {
    struct sampling sampling;
    uint64_t window_ns;
    uint64_t limit;
    struct page_settings settings;

    struct session *session;
    FILE *out;
    struct screen *screen; /* NULL when it prints plain text */
    struct page page;
    VEC(char *) notes; /* what came while the screen was up */
    size_t dropped_notes;

    /* When the tables restart, the samples go with them. */
    uint32_t generation;
    uint64_t flushed_ns; /* the profile's duration at the last flush */
    uint64_t begin_ns;   /* of what the profile's samples cover */

    struct gauges gauges;
    reading_list readings;
    uint64_t span_ns; /* that the page covers */
    bool paused;
    struct profile frozen; /* while it is */
};

static void top_deinit(struct top *top)
{
    session_destroy(top->session);
    page_deinit(&top->page);
    gauges_deinit(&top->gauges);
    reading_list_deinit(&top->readings);
    if (top->paused)
        profile_deinit(&top->frozen);
    sampling_deinit(&top->sampling);
}

static bool take_window(void *settings, char *value, struct error *err)
{
    struct top *top = settings;
    if (!parse_duration(value, &top->window_ns, err))
        return fail_within(err, "--window");
    return top->window_ns <= MAX_WINDOW_NS || fail(err, "--window may be at most 10m");
}

static bool take_sort(void *settings, char *value, struct error *err)
{
    struct top *top = settings;
    top->settings.order = text_equal(value, "total") ? BY_TOTAL : BY_SELF;
    return text_equal(value, "total") || text_equal(value, "self") ||
           fail(err, "--sort must be self or total, not '%s'", value);
}

static bool take_by(void *settings, char *value, struct error *err)
{
    struct page_settings *page = &((struct top *)settings)->settings;
    page->by = work_key_by_name(value);
    if (page->by < WORK_CLASS)
        page->kind = PAGE_WORK;
    else if (text_equal(value, "pid"))
        page->kind = PAGE_PROCESSES;
    else if (text_equal(value, "thread"))
        page->kind = PAGE_THREADS;
    else
        return fail(err, "--by takes endpoint, job, test, query, require, pid or thread, not '%s'",
                    value);
    return true;
}

static bool take_limit(void *settings, char *value, struct error *err)
{
    struct top *top = settings;
    return parse_number(value, 1, PAGE_MAX_ROWS, &top->limit, err) || fail_within(err, "--limit");
}

static const struct option_row options[] = {
    HELP_TEXT("Usage: rbpf top -p PID[,PID...] | -a | --cgroup PATH [OPTIONS]\n"
              "       rbpf top [OPTIONS] -- COMMAND [ARGUMENTS]\n"
              "\n"
              "Shows CPU, GC, GVL wait, memory and the hottest methods, live. Into a pipe, it\n"
              "prints a table each second.\n"
              "\n"),
    OPTION_GROUP(target_options, struct top, sampling),
    OPTION_GROUP(time_mode_option, struct top, sampling),
    OPTION_GROUP(sampling_options, struct top, sampling),
    {'d', "duration", "TIME", "stop after 30, 30s, 500ms or 5m",
     SETS_DURATION(struct top, sampling.duration_ns)},
    {0, "window", "TIME", "how far back the figures reach, up to 10m (10s)", CALLS(take_window)},
    {0, "by", "KEY", "list endpoint, job, test, query, require, pid or thread", CALLS(take_by)},
    {0, "mine", NULL, "list the lines of your own code, not methods",
     SETS_TRUE(struct top, settings.mine)},
    {0, "idle", NULL, "in wall mode, also count threads that wait for work",
     SETS_TRUE(struct top, settings.with_idle)},
    {0, "sort", "self|total", "the order to begin with (self)", CALLS(take_sort)},
    {0, "limit", "N", "the rows of a printed table (20)", CALLS(take_limit)},
    HELP_TEXT("\n"
              "Keys:\n"
              "  Up, Down  move                    s      sort by self or total time\n"
              "  Enter     callers, or choose      p, t   pick a process, or a thread\n"
              "  Esc       back                    n      show native functions\n"
              "  Space     pause                   b      by endpoint, job, test, query...\n"
              "  q         quit                    m, i   your own lines; idle threads\n"
              "\n"
              "Examples:\n"
              "  sudo rbpf top -a\n"
              "  sudo rbpf top -p 4242 -m wall --by endpoint\n"
              "  sudo rbpf top --cgroup /system.slice/puma.service -d 10 > hottest.txt\n"),
    {0},
};

static void tell(void *context, const char *text)
{
    struct top *top = context;
    if (!top->screen) {
        message("%s", text);
        return;
    }
    if (top->notes.count == MAX_NOTES) {
        free(top->notes.items[--top->notes.count]);
        top->dropped_notes++;
    }
    vec_push(&top->notes, xstrdup(text));
}

static void make_page(struct top *top, struct profile *profile)
{
    if (top->settings.by == WORK_REQUIRE || top->settings.work_key == WORK_REQUIRE)
        join_features_with_paths(profile);
    page_deinit(&top->page);
    const struct window window = {profile, &top->readings, top->span_ns,
                                  session_lost(top->session)};
    page_init(&top->page, &window, &top->settings);
}

/* A long wait is one sample, which leaves the window tick by tick. Returns whether any is left. */
static bool clip(struct sample *sample, uint64_t begin_ns)
{
    if (sample->start_ns >= begin_ns)
        return true;
    if (sample->metric != METRIC_TIME || !sample->count ||
        sample->start_ns + sample->weight <= begin_ns)
        return false;
    uint64_t tick_ns = sample->weight / sample->count ?: 1;
    uint64_t gone = (begin_ns - sample->start_ns) / tick_ns;
    if (gone >= sample->count)
        return false;
    sample->start_ns += gone * tick_ns;
    sample->weight -= gone * tick_ns;
    sample->count -= gone;
    return true;
}

static void slide_window(struct top *top, struct profile *profile)
{
    uint64_t begin_ns =
        profile->duration_ns > top->window_ns ? profile->duration_ns - top->window_ns : 0;
    size_t kept = 0;
    vec_for_each (sample, &profile->samples)
        if (clip(sample, begin_ns))
            profile->samples.items[kept++] = *sample;
    profile->samples.count = kept;
    kept = 0;
    vec_for_each (reading, &profile->readings)
        if (reading->start_ns + NS_PER_S >= begin_ns)
            profile->readings.items[kept++] = *reading;
    profile->readings.count = kept;
    kept = 0;
    vec_for_each (batch, &profile->gc_batches)
        if (batch->start_ns >= begin_ns)
            profile->gc_batches.items[kept++] = *batch;
    profile->gc_batches.count = kept;
    profile->changed_processes.count = 0;

    if (profile->generation != top->generation)
        top->begin_ns = top->flushed_ns;
    top->generation = profile->generation;
    top->flushed_ns = profile->duration_ns;
    uint64_t covered_ns = profile->duration_ns - top->begin_ns;
    if (!top->paused)
        top->span_ns = covered_ns < top->window_ns ? covered_ns : top->window_ns;
}

/* Once sampling has stopped, the last readings stand. */
static void read_gauges(struct top *top)
{
    const struct process_table *processes = session_processes(top->session);
    if (!processes)
        return;
    reading_list readings =
        gauges_read(&top->gauges, processes, top->paused ? top->window_ns : top->span_ns);
    if (top->paused) {
        reading_list_deinit(&readings);
        return;
    }
    reading_list_deinit(&top->readings);
    top->readings = readings;
}

/* Steps differ in length, so that the looks at the GVLs keep time with nothing in the target. */
static enum session_state step(struct top *top, struct error *err)
{
    uint64_t now = monotonic_ns();
    uint64_t length_ns = MEAN_STEP_NS / 2 + hash_mix(now, now >> 8) % MEAN_STEP_NS;
    enum session_state state = session_run_until(top->session, now + length_ns, err);
    if (top->sampling.recorder.mode != MODE_WALL)
        gauges_look_at_gvls(&top->gauges, session_processes(top->session));
    return state;
}

static enum flush_result refresh_page(void *context, struct profile *profile,
                                      __attribute__((unused)) struct error *err)
{
    struct top *top = context;
    slide_window(top, profile);
    read_gauges(top);
    make_page(top, top->paused ? &top->frozen : profile);
    return FLUSH_DONE;
}

static void draw(struct top *top, bool afresh)
{
    const char *note = top->notes.count ? top->notes.items[top->notes.count - 1] : NULL;
    screen_draw(top->screen, &top->page, top->paused, note, afresh);
}

/* The session's own tables move on, so the paused view takes the profile away from it. */
static void pause_or_resume(struct top *top)
{
    if (top->paused) {
        profile_deinit(&top->frozen);
    } else {
        session_take_profile(top->session, &top->frozen);
        slide_window(top, &top->frozen);
        top->flushed_ns = top->begin_ns = 0;
    }
    top->paused = !top->paused;
}

static enum session_state take_keys(struct top *top, struct error *err)
{
    for (;;) {
        enum screen_event event = screen_take_key(top->screen, &top->page, &top->settings);
        if (event == SCREEN_IDLE || event == SCREEN_QUIT)
            return event == SCREEN_IDLE ? SESSION_RUNNING : SESSION_OVER;
        if (event == SCREEN_PAUSE)
            pause_or_resume(top);
        if (event != SCREEN_REDRAW && !session_flush(top->session, err))
            return SESSION_FAILED;
        draw(top, false);
    }
}

static bool show_on_screen(struct top *top, struct error *err)
{
    enum session_state state = SESSION_RUNNING;
    for (uint64_t due = 0; state == SESSION_RUNNING;) {
        uint64_t now = monotonic_ns();
        if (now >= due) {
            due = now + (due ? REFRESH_NS : REFRESH_NS / 4);
            if (!session_flush(top->session, err))
                return false;
            draw(top, top->sampling.command);
        }
        state = step(top, err);
        if (state == SESSION_RUNNING)
            state = take_keys(top, err);
    }
    return state == SESSION_OVER;
}

static void leave_screen(struct top *top)
{
    screen_destroy(STEAL(top->screen));
    vec_for_each (note, &top->notes) {
        message("%s", *note);
        free(*note);
    }
    vec_deinit(&top->notes);
    if (top->dropped_notes)
        message("%zu more messages came while the screen was up", top->dropped_notes);
}

static bool print_table(struct top *top, struct error *err)
{
    if (!session_flush(top->session, err))
        return false;
    page_print(&top->page, top->limit, top->out);
    return (fflush(top->out) == 0 && !ferror(top->out)) ||
           fail_errno(err, "cannot write the table");
}

static bool print_tables(struct top *top, struct error *err)
{
    enum session_state state;
    for (uint64_t due = monotonic_ns() + REFRESH_NS; (state = step(top, err)) == SESSION_RUNNING;) {
        if (monotonic_ns() < due)
            continue;
        if (!print_table(top, err))
            return false;
        due = monotonic_ns() + REFRESH_NS;
    }
    return state == SESSION_OVER;
}

static bool watch(struct top *top, struct error *err)
{
    if (!session_start(top->session, err))
        return false;
    top->out = top->sampling.command ? stderr : stdout;
    top->screen = screen_create(top->out);
    bool shown = top->screen ? show_on_screen(top, err) : print_tables(top, err);
    leave_screen(top);
    shown = shown && session_flush(top->session, err); /* for the last readings */
    session_finish(top->session);
    session_tell_losses(top->session, true);
    /* The screen took its figures with it. A reader that has had enough is no failure. */
    return (shown && print_table(top, err)) || err->code == EPIPE;
}

int cmd_top(int argc, char **argv)
{
    CLEANUP(top_deinit)
    struct top top = {
        .sampling = SAMPLING_DEFAULTS, .window_ns = DEFAULT_WINDOW_NS, .limit = DEFAULT_LIMIT};
    struct error err;
    char **operands = options_parse(options, &top, argc, argv, OPERANDS_LAST);
    if (!sampling_complete(&top.sampling, operands, &err))
        return usage_error(argv[0], "%s", err.message);
    if (top.settings.mine &&
        (top.settings.kind == PAGE_PROCESSES || top.settings.kind == PAGE_THREADS))
        return usage_error(argv[0], "--mine goes with --by endpoint, job, test, query or require");

    struct session_output output = {.flush = refresh_page,
                                    .max_table_bytes = MAX_TABLE_BYTES,
                                    .tell = tell,
                                    .tell_notes = true,
                                    .context = &top};
    top.session = session_create(&top.sampling, &output);
    bool succeeded = watch(&top, &err);
    if (!succeeded)
        command_failed(&err);
    if (session_command_pid(top.session))
        message("waiting for %s to end", top.sampling.command[0]);
    return session_exit_status(top.session, succeeded);
}
