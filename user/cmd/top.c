#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/run.h"
#include "tui/screen.h"

#define KEY_STEP_NS (40 * NS_PER_MS)
#define REFRESH_NS NS_PER_S
#define DEFAULT_WINDOW_NS (10 * NS_PER_S)
#define MAX_WINDOW_NS (600 * NS_PER_S)
#define DEFAULT_LIMIT 20
#define MAX_NOTES 100

/* Past either, the window starts afresh, so that a long run needs no more memory. */
#define MAX_TABLE_BYTES (32 << 20)
#define MAX_KNOWN_PROCESSES 50000

struct top {
    struct sampling sampling;
    uint64_t duration_ns;
    uint64_t window_ns;
    uint64_t limit;
    struct wishes wishes;

    struct run run;
    FILE *out;
    struct screen *screen; /* NULL when it prints plain text */
    struct page page;
    VEC(char *) notes; /* what came while the screen was up */
    bool paused;
    struct profile frozen; /* while it is */
};

static void top_deinit(struct top *top)
{
    run_deinit(&top->run);
    page_deinit(&top->page);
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
    top->wishes.order = text_equal(value, "total") ? BY_TOTAL : BY_SELF;
    return text_equal(value, "total") || text_equal(value, "self") ||
           fail(err, "--sort must be self or total, not '%s'", value);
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
              "Shows the hottest methods, live. Into a pipe, it prints a table each second.\n"
              "\n"),
    OPTION_GROUP(target_options, struct top, sampling),
    OPTION_GROUP(sampling_options, struct top, sampling),
    {'d', "duration", "TIME", "stop after 30, 30s, 500ms or 5m",
     SETS_DURATION(struct top, duration_ns)},
    {0, "window", "TIME", "how far back the figures reach, up to 10m (10s)", CALLS(take_window)},
    {0, "sort", "self|total", "the order to begin with (self)", CALLS(take_sort)},
    {0, "limit", "N", "the rows of a printed table (20)", CALLS(take_limit)},
    HELP_TEXT("\n"
              "Keys:\n"
              "  Up, Down  move                    s      sort by self or total time\n"
              "  Enter     callers, or choose      p, t   pick a process, or a thread\n"
              "  Esc       back                    n      show native functions\n"
              "  Space     pause                   q      quit\n"
              "\n"
              "Examples:\n"
              "  sudo rbpf top -a\n"
              "  sudo rbpf top -p 4242 -m wall --sort total\n"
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
    if (top->notes.count == MAX_NOTES)
        free(top->notes.items[--top->notes.count]);
    vec_push(&top->notes, xstrdup(text));
}

static void slide_window(struct top *top)
{
    struct profile *profile = &top->run.profile;
    if (profile_table_bytes(profile) > MAX_TABLE_BYTES ||
        profile->processes.count > MAX_KNOWN_PROCESSES) {
        CLEANUP(profile_deinit) struct profile discarded;
        recorder_next_profile(top->run.recorder, &discarded);
    }
    recorder_update_totals(top->run.recorder);
    size_t kept = 0;
    vec_for_each (sample, &profile->samples)
        if (sample->start_ns + sample->weight + top->window_ns > profile->duration_ns)
            profile->samples.items[kept++] = *sample;
    profile->samples.count = kept;
}

static void make_page(struct top *top)
{
    const struct profile *profile = top->paused ? &top->frozen : &top->run.profile;
    uint64_t span = profile->duration_ns < top->window_ns ? profile->duration_ns : top->window_ns;
    page_deinit(&top->page);
    page_init(&top->page, profile, span, &top->wishes);
}

static void draw(struct top *top, bool afresh)
{
    const char *note = top->notes.count ? top->notes.items[top->notes.count - 1] : NULL;
    screen_draw(top->screen, &top->page, top->paused, note, afresh);
}

/* The recorder's own tables move on, so the paused view takes the profile away from it. */
static void pause_or_resume(struct top *top)
{
    slide_window(top);
    if (top->paused)
        profile_deinit(&top->frozen);
    else
        recorder_next_profile(top->run.recorder, &top->frozen);
    top->paused = !top->paused;
}

/* False if the user has quit. */
static bool take_keys(struct top *top)
{
    for (;;) {
        enum screen_event event = screen_take_key(top->screen, &top->page, &top->wishes);
        if (event == SCREEN_IDLE || event == SCREEN_QUIT)
            return event == SCREEN_IDLE;
        if (event == SCREEN_PAUSE)
            pause_or_resume(top);
        else if (event == SCREEN_WISH)
            slide_window(top);
        if (event != SCREEN_REDRAW)
            make_page(top);
        draw(top, false);
    }
}

static void show_on_screen(struct top *top)
{
    for (uint64_t due = 0;;) {
        uint64_t now = monotonic_ns();
        if (now >= due) {
            due = now + (due ? REFRESH_NS : REFRESH_NS / 4);
            slide_window(top);
            make_page(top);
            draw(top, top->sampling.command);
        }
        if (!run_until(&top->run, now + KEY_STEP_NS) || !take_keys(top))
            break;
    }
    screen_destroy(STEAL(top->screen));
    vec_for_each (note, &top->notes) {
        message("%s", *note);
        free(*note);
    }
    vec_deinit(&top->notes);
}

static bool print_table(struct top *top, struct error *err)
{
    slide_window(top);
    make_page(top);
    page_print(&top->page, top->limit, top->out);
    return fflush(top->out) == 0 || fail_errno(err, "cannot write the table");
}

/* A reader that has had enough, such as `head`, is no failure. */
static bool print_tables(struct top *top, struct error *err)
{
    for (bool goes_on = true; goes_on;) {
        uint64_t due = monotonic_ns() + REFRESH_NS;
        for (uint64_t now; goes_on && (now = monotonic_ns()) < due;)
            goes_on = run_until(&top->run, now + REFRESH_NS / 4);
        if (!print_table(top, err))
            return err->code == EPIPE;
    }
    return true;
}

static bool watch(struct top *top, struct error *err)
{
    if (!run_start(&top->run, top->duration_ns, err))
        return false;
    top->out = top->sampling.command ? stderr : stdout;
    top->screen = screen_create(top->out);
    if (!top->screen)
        return print_tables(top, err);
    show_on_screen(top);
    /* When the target has ended, the screen would take the last figures with it. */
    return print_table(top, err);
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

    top.sampling.recorder.tell = tell;
    top.sampling.recorder.context = &top;
    run_init(&top.run, &top.sampling);
    bool succeeded = watch(&top, &err);
    if (!succeeded)
        command_failed(&err);
    if (top.run.child_runs)
        message("waiting for %s to end", top.sampling.command[0]);
    return run_exit_status(&top.run, succeeded);
}
