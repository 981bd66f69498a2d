#include <errno.h>

#include "base/text.h"
#include "base/units.h"
#include "cmd/command.h"
#include "export/json_writer.h"
#include "proc/container.h"
#include "proc/proc.h"
#include "process/description.h"
#include "ruby/attach.h"
#include "ruby/jit.h"

#define SHORT_ID_LENGTH 12
#define MAX_SERVICE_WIDTH 40 /* a longer name pushes its own row aside */

struct request {
    bool as_json;
};

static const struct option_row options[] = {
    HELP_TEXT("Usage: rbpf ps [--json]\n"
              "\n"
              "Lists the Ruby processes on the host, with the service names that the agent\n"
              "gives them, and says why if one cannot be profiled.\n"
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
    struct process process;
    char *executable;
    char *version;
    char *layout;
    char *problem; /* NULL if it can be profiled */
    const char *jit;
};

struct listing {
    struct ruby_binaries binaries;
    VEC(struct entry) entries;
    size_t unreadable;
};

static void listing_deinit(struct listing *listing)
{
    vec_for_each (entry, &listing->entries) {
        process_deinit(&entry->process);
        free(entry->executable);
        free(entry->version);
        free(entry->layout);
        free(entry->problem);
    }
    vec_deinit(&listing->entries);
    ruby_binaries_deinit(&listing->binaries);
}

static bool try_to_attach(struct entry *entry, const struct ruby_image *image,
                          struct declared_name *declared, struct error *err)
{
    pid_t pid = (pid_t)entry->process.pid;
    CLEANUP(proc_memory_close) struct proc_memory memory;
    if (!mapped_file_open_memory(image->file, pid, &memory, err))
        return false;
    declared->environment = environment_of(image);
    declared_name_update(declared, &memory.memory);
    entry->jit = ruby_jit(pid, image, &memory.memory);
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
        .process.pid = (uint32_t)pid,
        .executable = proc_executable(pid),
        .version = readable ? xstrdup(image.binary->version) : NULL,
        .layout = readable && image.binary->usable ? xstrdup(image.binary->layout.source) : NULL,
    };
    AUTO_FREE char *title = proc_title(pid);
    AUTO_FREE char *cgroup = proc_cgroup(pid);
    CLEANUP(service_clues_deinit) struct service_clues clues = {0};
    if (!readable || !try_to_attach(&entry, &image, &clues.declared, &err))
        entry.problem = xstrdup(err.message);
    description_renew(&entry.process, title, cgroup, true, &clues);
    vec_push(&listing->entries, entry);
}

static void print_json(const struct listing *listing)
{
    struct json json = {.out = stdout};
    json_open(&json, NULL, '{');
    json_number(&json, "version", 1);
    json_number(&json, "unreadable", listing->unreadable);
    json_open(&json, "processes", '[');
    vec_for_each (entry, &listing->entries) {
        const struct process *process = &entry->process;
        struct container container = container_of(process->cgroup);
        json_break(&json);
        json_open(&json, NULL, '{');
        json_number(&json, "pid", process->pid);
        json_text(&json, "title", process->title);
        json_text(&json, "service", process->service);
        json_text(&json, "executable", entry->executable);
        json_text(&json, "ruby", entry->version);
        json_text(&json, "jit", entry->jit);
        json_text(&json, "layout", entry->layout);
        json_text(&json, "cgroup", process->cgroup);
        json_text(&json, "container", process->container);
        json_text(&json, "pod", process->pod);
        json_text(&json, "pod_name", process->pod_name);
        json_text(&json, "namespace", process->pod_namespace);
        json_text(&json, "unit", *container.unit ? container.unit : NULL);
        json_text(&json, "problem", entry->problem);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    putchar('\n');
}

static void print_row(const char *pid, const char *version, const char *jit, const char *container,
                      const char *layout, const char *service, size_t width, const char *title)
{
    AUTO_FREE char *name = text_printable(service);
    int padding = text_width(name) < width ? (int)(width - text_width(name)) : 0;
    AUTO_FREE char *row =
        xasprintf("%7s  %-7s  %-7s  %-12s  %-14s  %s%*s  %s", pid, version ?: "?", jit ?: "-",
                  container ?: "-", layout ?: "-", service, padding, "", title ?: "");
    text_print(stdout, row);
    putchar('\n');
}

static size_t service_width(const struct listing *listing)
{
    size_t widest = strlen("SERVICE");
    vec_for_each (entry, &listing->entries) {
        AUTO_FREE char *name = text_printable(entry->process.service);
        size_t width = text_width(name);
        widest = width > widest && width <= MAX_SERVICE_WIDTH ? width : widest;
    }
    return widest;
}

static void print_table(const struct listing *listing)
{
    size_t width = service_width(listing);
    print_row("PID", "RUBY", "JIT", "CONTAINER", "LAYOUT", "SERVICE", width, "TITLE");
    vec_for_each (entry, &listing->entries) {
        const struct process *process = &entry->process;
        AUTO_FREE char *pid = xasprintf("%u", process->pid);
        AUTO_FREE char *short_id = container_is_of_image(process->container)
                                       ? xstrndup(process->container, SHORT_ID_LENGTH)
                                       : NULL;
        print_row(pid, entry->version, entry->jit, short_id ?: process->container, entry->layout,
                  process->service, width, process->title);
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
