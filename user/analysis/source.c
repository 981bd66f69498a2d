#include "analysis/source.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/origin.h"
#include "base/clock.h"
#include "base/compare.h"
#include "base/text.h"

static void split_lines(struct source_file *source, size_t size)
{
    char *line = source->text + (text_starts_with(source->text, "\xef\xbb\xbf") ? 3 : 0);
    while (line < source->text + size) {
        char *end = memchr(line, '\n', (size_t)(source->text + size - line)) ?: source->text + size;
        *end = '\0';
        if (end > line && end[-1] == '\r')
            end[-1] = '\0';
        vec_push(&source->lines, line);
        line = end + 1;
    }
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (c & 0x80);
}

/* Where the name of the method that the line defines begins, or NULL. */
static const char *defined_name(const char *line)
{
    const char *keyword = strstr(line, "def ");
    if (!keyword || (keyword > line && is_name_character(keyword[-1])) ||
        line[strspn(line, " \t")] == '#')
        return NULL;
    const char *word = keyword + strlen("def ");
    word += strspn(word, " ");
    const char *dot = memrchr(word, '.', strcspn(word, " (;"));
    return dot ? dot + 1 : word;
}

static int compare_definitions(const void *first, const void *second)
{
    const struct source_definition *a = first, *b = second;
    return compare_numbers(a->name, b->name) ?: compare_numbers(a->line, b->line);
}

static void index_definitions(struct source_file *source)
{
    for (uint32_t line = 1; line <= source->lines.count; line++) {
        const char *name = defined_name(source->lines.items[line - 1]);
        if (name)
            vec_push(&source->definitions,
                     (struct source_definition){hash_bytes(0, name, strcspn(name, " \t(;")), line});
    }
    vec_sort(&source->definitions, compare_definitions);
}

/* Opening a device can have effects and a pipe can block, so the kind is checked first. */
static bool read_file(struct source_file *source, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(err, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return fail(err, "%s is not a regular file", path);
    if (status.st_size > SOURCE_MAX_SIZE)
        return fail(err, "%s is larger than the limit of %u MiB", path, SOURCE_MAX_SIZE >> 20);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    AUTO_FREE char *text = xcalloc((size_t)status.st_size + 1, 1);
    ssize_t size = fd < 0 ? -1 : read(fd, text, (size_t)status.st_size);
    if (size < 0)
        return fail_errno(err, "cannot read %s", path);
    *source = (struct source_file){.path = xstrdup(path),
                                   .modified_unix_ns = (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                                       (uint64_t)status.st_mtim.tv_nsec,
                                   .text = STEAL(text)};
    split_lines(source, (size_t)size);
    index_definitions(source);
    return true;
}

static bool is_absent(const struct error *err)
{
    return err->code == ENOENT || err->code == ENOTDIR || err->code == ENAMETOOLONG;
}

/*
 * Tries `tail`, and each shorter end of it down to `shortest`. It returns true at the first that
 * exists, also if that cannot be read: a shorter end would be another file.
 */
static bool find_under(struct source_file *source, const char *tail, const char *shortest,
                       const text_list *folders, struct error *err)
{
    for (; tail && tail <= shortest; tail = strchr(tail, '/')) {
        tail += strspn(tail, "/");
        vec_for_each (folder, folders) {
            AUTO_FREE char *path = xasprintf("%s/%s", *folder, tail);
            struct error failure;
            if (read_file(source, path, &failure))
                return true;
            if (!is_absent(&failure)) {
                *err = failure;
                return true;
            }
        }
    }
    return false;
}

bool source_file_open(struct source_file *source, const char *path, const text_list *folders,
                      struct error *err)
{
    /* A gem's base.rb must not be taken from the application, for having that name alone. */
    struct origin origin = origin_of(path);
    const char *shortest = origin.kind == ORIGIN_APPLICATION ? basename(path) : origin.short_path;
    *source = (struct source_file){0};
    if (path[0] == '<' || path[0] == '(' || strcmp(path, "-e") == 0 || strcmp(path, "-") == 0)
        return fail(err, "this code came from no file");
    const char *within_gem = origin.kind == ORIGIN_GEM ? strchr(shortest, '/') : NULL;
    if (!find_under(source, path, shortest, folders, err) && !read_file(source, path, err))
        find_under(source, within_gem, within_gem, folders, err);
    return source->text != NULL;
}

void source_file_deinit(struct source_file *source)
{
    free(source->path);
    free(source->text);
    vec_deinit(&source->lines);
    vec_deinit(&source->definitions);
}

/* The index of the first definition that does not come before `wanted`. */
static size_t search_definitions(const struct source_file *source, struct source_definition wanted)
{
    size_t low = 0, high = source->definitions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_definitions(&source->definitions.items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t source_find_definition(const struct source_file *source, const char *method, int32_t near)
{
    const char *name = method + strlen(method);
    while (name > method && name[-1] != '#' && name[-1] != '.')
        name--;
    struct source_definition wanted = {hash_bytes(0, name, strlen(name)),
                                       near > 0 ? (uint32_t)near : 0};
    size_t after = search_definitions(source, wanted);
    uint32_t found = 0;
    for (size_t i = after ? after - 1 : 0; i <= after && i < source->definitions.count; i++) {
        const struct source_definition *one = &source->definitions.items[i];
        if (one->name == wanted.name &&
            (!found || llabs((long long)one->line - near) < llabs((long long)found - near)))
            found = one->line;
    }
    return found;
}

uint32_t source_find_end(const struct source_file *source, uint32_t line)
{
    size_t indent = strspn(source->lines.items[line - 1], " \t");
    for (line++; line <= source->lines.count; line++) {
        const char *text = source->lines.items[line - 1];
        const char *word = text + strspn(text, " \t");
        if (!*word || word > text + indent || text_starts_with(word, "rescue") ||
            text_starts_with(word, "ensure"))
            continue;
        return word == text + indent && text_starts_with(word, "end") && !is_name_character(word[3])
                   ? line
                   : 0;
    }
    return 0;
}
