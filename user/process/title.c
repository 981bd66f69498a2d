#include "process/title.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define DIGITS "0123456789"

/* Other programs are named in the same way. These are known to serve an application. */
static const struct {
    const char *name;
    enum role_kind kind;
} roles[] = {
    {"puma", ROLE_WEB},         {"unicorn", ROLE_WEB},      {"unicorn_rails", ROLE_WEB},
    {"pitchfork", ROLE_WEB},    {"Passenger", ROLE_WEB},    {"falcon", ROLE_WEB},
    {"thin", ROLE_WEB},         {"rackup", ROLE_WEB},       {"sidekiq", ROLE_JOBS},
    {"resque", ROLE_JOBS},      {"solid-queue", ROLE_JOBS}, {"good_job", ROLE_JOBS},
    {"delayed_job", ROLE_JOBS}, {"shoryuken", ROLE_JOBS},   {"karafka", ROLE_JOBS},
    {"foreman", ROLE_PROCFILE},
};

enum role_kind role_kind(const char *role)
{
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
        if (text_equal(role, roles[i].name))
            return roles[i].kind;
    return ROLE_OTHER;
}

static char *next_word(char **rest)
{
    char *word;
    do
        word = strsep(rest, " ");
    while (word && !*word);
    return word;
}

/* Distributions install "ruby3.1" and "bundle3.1". */
static bool is_program(const char *name, const char *program)
{
    size_t length = strlen(program);
    return text_starts_with(name, program) && !name[length + strspn(name + length, DIGITS ".")];
}

/* Passes over one of Ruby's options, and its argument. False if Ruby then runs no file. */
static bool skip_option(const char *option, char **rest)
{
    if (text_starts_with(option, "--")) {
        if (text_is_among(option + 2, "enable disable encoding external-encoding internal-encoding "
                                      "dump backtrace-limit parser crash-report"))
            next_word(rest);
        return true;
    }
    /* Letters that take no argument may come first, as in -wIlib and -ne. */
    const char *letter = option + 1 + strspn(option + 1, "acdlnpsSUvwWy" DIGITS);
    if (*letter && strchr("CEIrX", *letter) && !letter[1])
        next_word(rest);
    return option[1] && *letter != 'e';
}

/* "-2.6.0" of "resque-2.6.0" and ".3" of "delayed_job.3". A script's name is kept whole. */
static void cut_number(char *name)
{
    if (text_ends_with(name, ".rb"))
        return;
    for (char *mark = name; (mark = strpbrk(mark + 1, "-_.#"));) {
        const char *number = mark + 1 + (mark[1] == 'v');
        size_t length = strspn(number, DIGITS);
        if (length && strchr("-_.", number[length])) {
            *mark = '\0';
            return;
        }
    }
}

/* Leaves `rest` at the program's arguments. */
static const char *find_program(char **rest)
{
    for (char *word; (word = next_word(rest));) {
        if (*word == '-') {
            if (!skip_option(word, rest))
                break;
            continue;
        }
        word += strspn(word, "([");
        word[strcspn(word, ":([")] = '\0';
        char *name = basename(word);
        if (is_program(name, "bundle") && *rest && text_starts_with(*rest, "exec ")) {
            next_word(rest);
        } else if (*name && !is_program(name, "ruby")) {
            cut_number(name);
            /* The names of its kinds of process differ between its releases. */
            return text_starts_with(name, "solid-queue-") ? "solid-queue" : name;
        }
    }
    return "ruby";
}

char *title_program(const char *title)
{
    AUTO_FREE char *words = xstrdup(title ?: "");
    char *rest = words;
    return xstrdup(find_program(&rest));
}

char *title_role(const char *title)
{
    AUTO_FREE char *words = xstrdup(title ?: "");
    char *rest = words, *task = NULL;
    const char *program = find_program(&rest);
    /* What follows an option may be its argument, and so a path or a secret. */
    if (is_program(program, "rake") || is_program(program, "rails"))
        do
            task = next_word(&rest);
        while (task && (text_equal(task, "environment") || strchr(task, '=')));
    if (!task || *task == '-' || !strcspn(task, ":["))
        return xstrdup(program);
    task[strcspn(task, ":[")] = '\0';
    /* These take the same name as they will once they have set their title. */
    if (text_equal(task, "solid_queue"))
        return xstrdup("solid-queue");
    return role_kind(task) == ROLE_JOBS ? xstrdup(task) : xasprintf("%s-%s", program, task);
}

/* "puma 6.4.2 (tcp://[::]:3000) [TAG]" and "puma: cluster worker 0: 812 [TAG]". */
static char *puma_tag(const char *title)
{
    const char *start = strstr(title, " [");
    if (!start || !text_ends_with(start, "]"))
        return NULL;
    return xstrndup(start + 2, strlen(start) - 3);
}

/* "sidekiq 7.2.4 TAG [0 of 5 busy]". */
static char *sidekiq_tag(const char *version)
{
    const char *start = strchr(version, ' '), *end = strstr(version, " [");
    if (!strspn(version, DIGITS) || !end || start == end)
        return NULL;
    return xstrndup(start + 1, (size_t)(end - start - 1));
}

char *title_tag(const char *title)
{
    if (!title)
        return NULL;
    if (text_starts_with(title, "puma ") || text_starts_with(title, "puma: "))
        return puma_tag(title);
    return text_starts_with(title, "sidekiq ") ? sidekiq_tag(title + strlen("sidekiq ")) : NULL;
}
