#include "process/app_name.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/in_root.h"
#include "base/text.h"
#include "proc/pod.h"
#include "proc/proc.h"

#define MAX_SOURCE_BYTES 65536

#define DIGITS "0123456789"
#define SEPARATORS "-_. @+"
#define MIN_SERIAL_DIGITS 5
#define MIN_REVISION_DIGITS 7

/* Where any application may be kept. */
#define PLACES                                                                             \
    "app apps application code current data deploy home html local mnt opt project rails " \
    "release releases root ruby src srv tmp usr var webapp workdir workspace www"

/* What any application may have one of. */
#define PARTS                                                                              \
    "admin api backend cron default frontend job jobs main production puma resque server " \
    "service sidekiq staging unicorn web worker workers"

/* Whether a version, a date, a build's number or a revision begins here. */
static bool is_of_one_deploy(const char *word)
{
    size_t length = strcspn(word, SEPARATORS);
    const char *number = word + (*word == 'v');
    size_t digits = strspn(number, DIGITS);
    if (digits >= MIN_SERIAL_DIGITS)
        return true;
    if (digits && number[digits] && strchr(".-", number[digits]) &&
        isdigit((unsigned char)number[digits + 1]))
        return true;
    return length >= MIN_REVISION_DIGITS && strspn(word, DIGITS "abcdef") == length &&
           strcspn(word, DIGITS) < length;
}

/* Cuts `name` where the mark of one deploy begins. */
static char *lasting_part(char *name)
{
    for (char *word = name; *word; word += strspn(word, SEPARATORS)) {
        if (is_of_one_deploy(word)) {
            while (word > name && strchr(SEPARATORS, word[-1]))
                word--;
            *word = '\0';
        }
        word += strcspn(word, SEPARATORS);
    }
    return name;
}

static bool has_only_words_of(const char *name, const char *list)
{
    AUTO_FREE char *words = xstrdup(name);
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, SEPARATORS);
        if (word[strspn(word, DIGITS)] && !text_is_among(word, list))
            return false;
    }
    return true;
}

static bool says_nothing(const char *name)
{
    return has_only_words_of(name, PLACES);
}

bool app_name_says_little(const char *name)
{
    return has_only_words_of(name, PLACES " " PARTS);
}

char *app_name_of_folder(const char *folder)
{
    AUTO_FREE char *path = xstrdup(folder);
    const char *part = NULL;
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        char *name = slash + 1;
        /* A deploy removes old releases while their workers still finish. */
        if (text_ends_with(name, " (deleted)"))
            name[strlen(name) - strlen(" (deleted)")] = '\0';
        if (text_ends_with(path, "/releases") || says_nothing(lasting_part(name)))
            continue;
        if (!app_name_says_little(name))
            return part ? xasprintf("%s-%s", name, part) : xstrdup(name);
        part = part ?: name;
    }
    return part ? xstrdup(part) : NULL;
}

char *app_name_of_tag(const char *tag, const char *folder)
{
    AUTO_FREE char *component = xasprintf("/%s/", tag);
    AUTO_FREE char *name = xstrdup(tag);
    return strstr(folder ?: "", component) || app_name_says_little(lasting_part(name))
               ? NULL
               : STEAL(name);
}

char *app_name_of_pod(const char *name, const char *namespace)
{
    AUTO_FREE char *workload = pod_workload(name);
    if (!*lasting_part(workload))
        return NULL;
    return namespace && app_name_says_little(workload) ? xasprintf("%s-%s", namespace, workload)
                                                       : STEAL(workload);
}

/* The first constant at `text` in the form of Rails.application.name: "api-shop" of "APIShop". */
static char *name_of_constant(const char *text)
{
    VEC(char) name = {0};
    const unsigned char *start = (const unsigned char *)text + strspn(text, " \t(:");
    for (const unsigned char *c = start; isupper(*start) && (isalnum(*c) || *c == '_'); c++) {
        if (c > start && isupper(*c) && c[-1] != '_' && (!isupper(c[-1]) || islower(c[1])))
            vec_push(&name, '-');
        vec_push(&name, (char)(*c == '_' ? '-' : tolower(*c)));
    }
    vec_push(&name, '\0');
    if (says_nothing(name.items) || text_is_among(name.items, "rack sinatra hanami proc"))
        vec_deinit(&name);
    return name.items;
}

/* What follows `keyword` if the line begins with it, or NULL. */
static const char *after_keyword(const char *line, const char *keyword)
{
    line += strspn(line, " \t\xef\xbb\xbf");
    size_t length = strlen(keyword);
    return text_starts_with(line, keyword) && line[length] && strchr(" \t(", line[length])
               ? line + length
               : NULL;
}

char *app_name_of_rails(const char *source)
{
    AUTO_FREE char *lines = xstrdup(source);
    const char *module = "";
    for (char *rest = lines; rest;) {
        char *line = strsep(&rest, "\r\n");
        line[strcspn(line, "#")] = '\0';
        module = after_keyword(line, "module") ?: module;
        const char *class = after_keyword(line, "class");
        if (class && strstr(class, "Rails::Application"))
            return name_of_constant(class) ?: name_of_constant(module);
    }
    return NULL;
}

char *app_name_of_rackup(const char *source)
{
    AUTO_FREE char *lines = xstrdup(source);
    const char *last = "";
    for (char *rest = lines; rest;)
        last = after_keyword(strsep(&rest, "\r\n"), "run") ?: last;
    return name_of_constant(last);
}

static char *name_in_file(int root, const char *folder, const char *file,
                          char *(*parse)(const char *source))
{
    AUTO_FREE char *path = xasprintf("%s%s", folder, file);
    AUTO_FREE char *source = read_in_root(root, path, MAX_SOURCE_BYTES);
    return source ? parse(source) : NULL;
}

char *app_name_in_source(pid_t pid, const char *folder)
{
    AUTO_CLOSE int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    return name_in_file(root, folder, "config/application.rb", app_name_of_rails)
               ?: name_in_file(root, folder, "config.ru", app_name_of_rackup);
}
