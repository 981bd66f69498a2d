#include <errno.h>

#include "base/text.h"
#include "base/units.h"
#include "cmd/command.h"
#include "export/json_writer.h"
#include "proc/container.h"
#include "proc/proc.h"
#include "ruby/attach.h"
#include "ruby/jit.h"

#define SHORT_ID_LENGTH 12
#define FULL_ID_LENGTH 64

struct request {
    bool as_json;
};

static const struct option_row options[] = {
    HELP_TEXT("Usage: rbpf ps [--json]\n"
              "\n"
              "Lists the Ruby processes on the host, and says why if one cannot be profiled.\n"
              "It needs root only to see those of other users.\n"
              "\n"),
    {0, "json", NULL, "print JSON, with cgroups, pods and whole container ids",
     SETS_TRUE(struct request, as_json)},
    HELP_TEXT("\n"
              "Examples:\n"
              "  sudo rbpf ps\n"
              "  sudo rbpf ps --json\n"),
    {0},
};

struct entry {
    pid_t pid;
    char *title;
    char *executable;
    char *cgroup;
    char *version;
    char *layout;
    char *problem; /* NULL if it can be profiled */
    const char *jit;
    struct container container;
};

struct listing {
    struct ruby_binaries binaries;
    VEC(struct entry) entries;
    size_t unreadable;
};

static void listing_deinit(struct listing *listing)
{
    vec_for_each (entry, &listing->entries) {
        free(entry->title);
        free(entry->executable);
        free(entry->cgroup);
        free(entry->version);
        free(entry->layout);
        free(entry->problem);
    }
    vec_deinit(&listing->entries);
    ruby_binaries_deinit(&listing->binaries);
}

static bool try_to_attach(struct entry *entry, const struct ruby_image *image, struct error *err)
{
    CLEANUP(proc_memory_close) struct proc_memory memory;
    if (!mapped_file_open_memory(image->file, entry->pid, &memory, err))
        return false;
    entry->jit = ruby_jit(entry->pid, image, &memory.memory);
    struct ruby_vm vm;
    enum attach_outcome outcome = ruby_attach(&vm, image, &memory.memory, err);
    if (outcome == ATTACH_TOO_LATE)
        return fail(err, "its VM has ended");
    return outcome == ATTACH_TOO_EARLY ? fail(err, "its VM has not started yet")
                                       : outcome == ATTACH_DONE;
}

static void look_at(struct listing *listing, pid_t pid)
{
    struct error err;
    struct ruby_image image;
    bool readable = ruby_find_image(&listing->binaries, pid, &image, &err);
    bool denied = !readable && (err.code == EACCES || err.code == EPERM);
    listing->unreadable += denied;
    if (readable ? !image.binary : denied || err.code == ESRCH)
        return;

    struct entry entry = {
        .pid = pid,
        .title = proc_title(pid),
        .executable = proc_executable(pid),
        .cgroup = proc_cgroup(pid),
        .version = readable ? xstrdup(image.binary->version) : NULL,
        .layout = readable && image.binary->usable ? xstrdup(image.binary->layout.source) : NULL,
    };
    entry.container = container_of(entry.cgroup);
    if (!readable || !try_to_attach(&entry, &image, &err))
        entry.problem = xstrdup(err.message);
    vec_push(&listing->entries, entry);
}

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static void print_json(const struct listing *listing)
{
    struct json json = {.out = stdout};
    json_open(&json, NULL, '{');
    json_number(&json, "version", 1);
    json_number(&json, "unreadable", listing->unreadable);
    json_open(&json, "processes", '[');
    vec_for_each (entry, &listing->entries) {
        json_break(&json);
        json_open(&json, NULL, '{');
        json_number(&json, "pid", (uint64_t)entry->pid);
        json_text(&json, "title", entry->title);
        json_text(&json, "executable", entry->executable);
        json_text(&json, "ruby", entry->version);
        json_text(&json, "jit", entry->jit);
        json_text(&json, "layout", entry->layout);
        json_text(&json, "cgroup", entry->cgroup);
        json_text(&json, "container", or_null(entry->container.id));
        json_text(&json, "pod", or_null(entry->container.pod));
        json_text(&json, "unit", or_null(entry->container.unit));
        json_text(&json, "problem", entry->problem);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    putchar('\n');
}

static void print_row(const char *pid, const char *version, const char *jit, const char *container,
                      const char *layout, const char *title)
{
    AUTO_FREE char *row = xasprintf("%7s  %-7s  %-7s  %-12s  %-14s  %s", pid, version ?: "?",
                                    jit ?: "-", container ?: "-", layout ?: "-", title ?: "");
    text_print(stdout, row);
    putchar('\n');
}

static void print_table(struct listing *listing)
{
    print_row("PID", "RUBY", "JIT", "CONTAINER", "LAYOUT", "TITLE");
    vec_for_each (entry, &listing->entries) {
        AUTO_FREE char *pid = xasprintf("%d", entry->pid);
        char *container = entry->container.id;
        if (strlen(container) == FULL_ID_LENGTH)
            container[SHORT_ID_LENGTH] = '\0';
        print_row(pid, entry->version, entry->jit, or_null(container), entry->layout, entry->title);
        if (entry->problem) {
            AUTO_FREE char *problem = text_printable(entry->problem);
            printf("%7s  cannot be profiled: %s\n", "", problem);
        }
    }
}

static bool list(bool as_json, struct error *err)
{
    uint32_t namespace;
    if (!proc_own_namespace(&namespace, err))
        return false;
    CLEANUP(listing_deinit) struct listing listing = {0};
    pid_list pids = {0};
    if (!proc_list(&pids)) {
        fail_errno(err, "cannot list the processes in /proc");
        vec_deinit(&pids);
        return false;
    }
    vec_for_each (pid, &pids)
        look_at(&listing, *pid);
    vec_deinit(&pids);

    if (as_json)
        print_json(&listing);
    else
        print_table(&listing);
    bool written =
        (fflush(stdout) == 0 && !ferror(stdout)) || fail_errno(err, "cannot write the list");
    if (listing.unreadable)
        message("%s of the processes could not be looked at. That takes root, or CAP_SYS_PTRACE "
                "and CAP_DAC_READ_SEARCH",
                format_count(listing.unreadable).text);
    return written;
}

int cmd_ps(int argc, char **argv)
{
    struct request request = {0};
    char **operands = options_parse(options, &request, argc, argv, OPERANDS_ANYWHERE);
    if (*operands)
        return usage_error(argv[0], "unexpected '%s'", *operands);
    struct error err;
    return list(request.as_json, &err) ? STATUS_OK : command_failed(&err);
}
