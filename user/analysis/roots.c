#include "analysis/roots.h"

#include <string.h>

#include "base/compare.h"
#include "base/text.h"

/* Each file is compared with each, and a host has no more applications than this. */
#define MAX_ROOTS 256

static const char *const landmarks[] = {
    "/app/controllers/",      "/app/helpers/",         "/app/jobs/",  "/app/mailers/",
    "/app/models/",           "/app/services/",        "/app/views/", "/config/application.rb",
    "/config/environment.rb", "/config/initializers/", "/config.ru",  "/lib/tasks/",
};

void root_list_deinit(root_list *roots)
{
    vec_for_each (root, roots)
        free(*root);
    vec_deinit(roots);
}

static void add_root(root_list *roots, const char *path, size_t length)
{
    vec_for_each (root, roots)
        if (strlen(*root) == length && strncmp(*root, path, length) == 0)
            return;
    if (length > 1 && roots->count < MAX_ROOTS && path[length - 1] == '/')
        vec_push(roots, xstrndup(path, length));
}

const char *roots_find(const root_list *roots, const char *path)
{
    vec_for_each (root, roots)
        if (text_starts_with(path, *root) && path[strlen(*root)])
            return *root;
    return NULL;
}

bool path_is_launcher(const char *path)
{
    return (strstr(path, "/bin/") || text_starts_with(path, "bin/")) &&
           !strchr(basename(path), '.');
}

root_list roots_in_common(const text_list *files)
{
    root_list roots = {0};
    const char *first = NULL;
    size_t length = 0;
    vec_for_each (file, files) {
        if (path_is_launcher(*file))
            continue;
        if (!first) {
            first = *file;
            length = strlen(first);
        }
        while (strncmp(first, *file, length) != 0 || first[length - 1] != '/')
            length--;
    }
    /* People know app/models/user.rb by that name, also when only app/ was sampled. */
    if (length > strlen("/app/")) {
        const char *last = first + length - strlen("/app/");
        if (text_starts_with(last, "/app/") || text_starts_with(last, "/lib/"))
            length -= strlen("app/");
    }
    if (first)
        add_root(&roots, first, length);
    return roots;
}

static int compare_longest_first(const void *first, const void *second)
{
    const char *a = *(char *const *)first, *b = *(char *const *)second;
    return compare_numbers(strlen(b), strlen(a)) ?: strcmp(a, b);
}

/* The outermost come first: an engine within an application has the same layout. */
static void add_landmarked(root_list *roots, const text_list *files)
{
    CLEANUP(root_list_deinit) root_list found = {0};
    vec_for_each (file, files) {
        for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++) {
            const char *at = strstr(*file, landmarks[i]);
            if (at && !roots_find(roots, *file))
                add_root(&found, *file, (size_t)(at - *file) + 1);
        }
    }
    vec_sort(&found, compare_longest_first);
    for (size_t i = found.count; i--;)
        add_root(roots, found.items[i], strlen(found.items[i]));
}

root_list roots_of_profile(const struct profile *profile, const text_list *files)
{
    root_list roots = {0};
    vec_for_each (process, &profile->processes)
        if (process->root)
            add_root(&roots, process->root, strlen(process->root));
    vec_sort(&roots, compare_longest_first);
    add_landmarked(&roots, files);
    vec_for_each (file, files)
        if (roots_find(&roots, *file))
            return roots;
    CLEANUP(root_list_deinit) root_list common = roots_in_common(files);
    vec_for_each (root, &common)
        add_root(&roots, *root, strlen(*root));
    return roots;
}
