#include "wall/snapshot.h"
#include "base/text.h"
#include "cmd/sampling.h"
#include "export/json_writer.h"

/* A longer name pushes its own place to the right, rather than all of them. */
#define MAX_NAME_COLUMN 56

struct request {
    struct sampling target;
    bool as_json;
};

static void request_deinit(struct request *request)
{
    sampling_deinit(&request->target);
}

static const struct option_row options[] = {
    HELP_TEXT("Usage: rbpf snapshot -p PID [--json]\n"
              "\n"
              "Prints the name, state and stack of every thread, and who holds the GVL.\n"
              "It does not stop the process, and needs only permission to read it.\n"
              "\n"),
    {'p', "pid", "PID", "a running Ruby", CALLS_ON(sampling_take_pids, struct request, target)},
    {0, "json", NULL, "print JSON", SETS_TRUE(struct request, as_json)},
    OPTION_GROUP(btf_option, struct request, target),
    HELP_TEXT("\n"
              "Examples:\n"
              "  sudo rbpf snapshot -p 4242\n"
              "  sudo rbpf snapshot -p 4242 --json\n"),
    {0},
};

static size_t index_of(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    return (size_t)(thread - snapshot->threads.items);
}

static void print_identity(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    printf("%zu", index_of(snapshot, thread) + 1);
    if (!thread->name)
        return;
    fputs(" \"", stdout);
    text_print(stdout, profile_text(&snapshot->profile, thread->name));
    putchar('"');
}

static void print_frames(const struct profile *profile, const id_list *frames)
{
    size_t column = 0;
    vec_for_each (id, frames) {
        AUTO_FREE char *name =
            text_printable(profile_text(profile, profile->frames.items[*id].name));
        size_t width = text_width(name);
        column = width > column && width <= MAX_NAME_COLUMN ? width : column;
    }
    for (size_t i = frames->count; i--;) {
        const struct frame *frame = &profile->frames.items[frames->items[i]];
        AUTO_FREE char *name = text_printable(profile_text(profile, frame->name));
        size_t width = text_width(name);
        printf("    %s", name);
        if (frame->file) {
            printf("%*s", (int)(width < column ? column - width : 0) + 2, "");
            text_print(stdout, profile_text(profile, frame->file));
            printf(":%d", frame->line);
        }
        putchar('\n');
    }
}

static void print_thread(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    fputs("\nThread ", stdout);
    print_identity(snapshot, thread);
    if (thread->tid)
        printf(", tid %u", thread->tid);
    if (thread->ractor > 1)
        printf(", Ractor %u", thread->ractor);
    printf(": %s%s", state_name(thread->state), thread->holds_gvl ? ", holds the GVL" : "");
    if (thread->mutex_holder) {
        fputs(", waits for a Mutex held by thread ", stdout);
        print_identity(snapshot, thread->mutex_holder);
    }
    putchar('\n');
    print_frames(&snapshot->profile, &thread->frames);
}

static bool holds_gvl(__attribute__((unused)) const struct snapshot *snapshot,
                      const struct snapshot_thread *thread)
{
    return thread->holds_gvl;
}

/* Prints the heading and the threads that are chosen. Returns whether there were any. */
static bool print_chosen(const struct snapshot *snapshot, const char *heading,
                         bool (*is_chosen)(const struct snapshot *, const struct snapshot_thread *))
{
    bool any = false;
    vec_for_each (thread, &snapshot->threads) {
        if (!is_chosen(snapshot, thread))
            continue;
        printf("%s thread ", any ? "," : heading);
        print_identity(snapshot, thread);
        any = true;
    }
    if (any)
        putchar('\n');
    return any;
}

static void print_text(const struct snapshot *snapshot, pid_t pid, const char *title)
{
    printf("Process   %d ", pid);
    text_print(stdout, title ? title : "");
    fputs(", Ruby ", stdout);
    text_print(stdout, snapshot->version);
    printf("\nThreads   %zu\n", snapshot->threads.count);
    if (!print_chosen(snapshot, "GVL       held by", holds_gvl))
        puts("GVL       free");
    print_chosen(snapshot, "Deadlock ", snapshot_is_deadlocked);
    vec_for_each (thread, &snapshot->threads)
        print_thread(snapshot, thread);
}

static void write_thread(struct json *json, const struct snapshot *snapshot,
                         const struct snapshot_thread *thread)
{
    const struct profile *profile = &snapshot->profile;
    json_break(json);
    json_open(json, NULL, '{');
    json_text(json, "thread", profile_text(profile, thread->name));
    json_known(json, "tid", thread->tid);
    json_number(json, "ractor", thread->ractor);
    json_text(json, "state", state_name(thread->state));
    json_literal(json, "holds_gvl", thread->holds_gvl ? "true" : "false");
    if (thread->mutex_holder)
        json_number(json, "mutex_holder", index_of(snapshot, thread->mutex_holder));
    else
        json_literal(json, "mutex_holder", "null");
    json_literal(json, "deadlocked", snapshot_is_deadlocked(snapshot, thread) ? "true" : "false");
    json_open(json, "frames", '[');
    vec_for_each (id, &thread->frames) {
        const struct frame *frame = &profile->frames.items[*id];
        json_open(json, NULL, '{');
        json_text(json, "name", profile_text(profile, frame->name));
        json_text(json, "kind", frame_kind_name(frame->kind));
        json_text(json, "file", profile_text(profile, frame->file));
        json_known(json, "line", frame->line);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void print_json(const struct snapshot *snapshot, pid_t pid, const char *title)
{
    struct json json = {.out = stdout};
    json_open(&json, NULL, '{');
    json_number(&json, "version", 1);
    json_number(&json, "pid", (uint64_t)pid);
    json_text(&json, "title", title);
    json_text(&json, "ruby", snapshot->version);
    json_open(&json, "threads", '[');
    vec_for_each (thread, &snapshot->threads)
        write_thread(&json, snapshot, thread);
    json_close(&json, ']');
    json_close(&json, '}');
    putchar('\n');
}

static bool show(const struct sampling *target, bool as_json, struct error *err)
{
    if (!sampling_pids_exist(target, err))
        return false;
    pid_t pid = target->pids.items[0];
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    if (!snapshot_take(&snapshot, pid, target->recorder.btf_path, err))
        return false;
    vec_for_each (note, &snapshot.profile.notes)
        message("%s", *note);
    AUTO_FREE char *title = proc_title(pid);
    (as_json ? print_json : print_text)(&snapshot, pid, title);
    return (fflush(stdout) == 0 && !ferror(stdout)) || fail_errno(err, "cannot write the snapshot");
}

int cmd_snapshot(int argc, char **argv)
{
    CLEANUP(request_deinit) struct request request = {.target = SAMPLING_DEFAULTS};
    char **operands = options_parse(options, &request, argc, argv, OPERANDS_ANYWHERE);
    if (*operands || request.target.pids.count != 1)
        return usage_error(argv[0], "give one process, as -p PID");
    struct error err;
    return show(&request.target, request.as_json, &err) ? STATUS_OK : command_failed(&err);
}
