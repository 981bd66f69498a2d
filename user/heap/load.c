#include "heap/load.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "base/text.h"
#include "heap/json.h"
#include "profile/intern.h"

struct input {
    FILE *file;
    size_t size;
    int error; /* an errno */
};

static size_t read_part(void *into, size_t size, void *context)
{
    struct input *input = context;
    size_t count = fread(into, 1, size, input->file);
    input->size += count;
    if (ferror(input->file))
        input->error = errno;
    return input->error || input->size > MAX_CENSUS_FILE ? (size_t)-1 : count;
}

/* One that is absent is zero. */
static bool read_count(const json_t *object, const char *key, uint64_t *count, struct error *err)
{
    const json_t *value = json_object_get(object, key);
    *count = (uint64_t)json_integer_value(value);
    return !value || (json_is_integer(value) && json_integer_value(value) >= 0) ||
           fail(err, "\"%s\" is not a count", key);
}

static bool read_amount(const json_t *object, struct amount *amount, struct error *err)
{
    if (!json_object_get(object, "objects"))
        return fail(err, "\"objects\" is missing");
    return read_count(object, "objects", &amount->objects, err) &&
           read_count(object, "bytes", &amount->bytes, err) &&
           read_count(object, "young_objects", &amount->young_objects, err) &&
           read_count(object, "young_bytes", &amount->young_bytes, err);
}

/* Every item of a list has a name and an amount. */
static bool read_item(const json_t *item, const char *key, char **name, struct amount *amount,
                      struct error *err)
{
    const char *text = json_string_value(json_object_get(item, key));
    if (!text)
        return fail(err, "\"%s\" is missing, or is not a string", key);
    *name = xstrdup(text);
    return read_amount(item, amount, err);
}

/* One that is absent is empty. */
static bool read_list(const json_t *object, const char *key, size_t limit, const json_t **list,
                      struct error *err)
{
    *list = json_object_get(object, key);
    return !*list || (json_is_array(*list) && json_array_size(*list) <= limit) ||
           fail(err, "\"%s\" is not a list of at most %zu", key, limit);
}

static bool read_chains(const json_t *object, struct holder *holder, struct error *err)
{
    const json_t *list;
    bool is_read = read_list(object, "chains", MAX_CHAINS, &list, err);
    for (size_t i = 0; is_read && i < json_array_size(list); i++) {
        struct chain chain = {0};
        is_read = read_item(json_array_get(list, i), "chain", &chain.text, &chain.amount, err);
        vec_push(&holder->chains, chain);
    }
    return is_read;
}

static bool read_class(const json_t *object, struct census_class *class, struct error *err)
{
    const json_t *list = NULL, *unknown = json_object_get(object, "unknown_holder");
    bool is_read =
        read_item(object, "name", &class->name, &class->amount, err) &&
        read_list(object, "holders", MAX_HOLDERS, &list, err) &&
        read_count(json_object_get(object, "other_holders"), "count", &class->other_holders, err) &&
        (!unknown || (read_amount(unknown, &class->unknown.amount, err) &&
                      read_chains(unknown, &class->unknown, err)));
    for (size_t i = 0; is_read && i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        struct holder holder = {0};
        is_read = (read_item(item, "path", &holder.path, &holder.amount, err) &&
                   read_chains(item, &holder, err)) ||
                  fail_within(err, "in its holder %zu", i + 1);
        vec_push(&class->holders, holder);
        for (size_t other = 0; is_read && other < i; other++)
            if (text_equal(class->holders.items[other].path, holder.path))
                is_read = fail(err, "it lists the holder %.200s twice", holder.path);
    }
    return is_read;
}

static bool read_classes(const json_t *list, struct census *census, struct error *err)
{
    CLEANUP(strings_deinit) struct strings names;
    strings_init(&names);
    for (size_t i = 0; i < json_array_size(list); i++) {
        vec_push(&census->classes, (struct census_class){0});
        struct census_class *class = &census->classes.items[i];
        if (!read_class(json_array_get(list, i), class, err))
            return fail_within(err, "in class %zu", i + 1);
        if (strings_intern(&names, class->name, strlen(class->name)) != i + 1)
            return fail(err, "it lists the class %.200s twice", class->name);
    }
    return true;
}

static bool read_document(const json_t *document, struct census *census, struct error *err)
{
    const json_t *classes = json_object_get(document, "classes");
    const json_t *version = json_object_get(document, "version");
    if (!json_is_array(classes))
        return fail(err, "it has no list of \"classes\"");
    if (!json_is_integer(version))
        return fail(err, "\"version\" is missing, or is not an integer");
    if (json_integer_value(version) != CENSUS_JSON_VERSION)
        return fail(err, "it is of version %lld, and this rbpf reads version %d",
                    json_integer_value(version), CENSUS_JSON_VERSION);
    census->has_holders = !json_is_false(json_object_get(document, "has_holders"));
    return read_count(document, "pid", &census->pid, err) &&
           read_count(document, "unix_ns", &census->unix_ns, err) &&
           read_count(document, "gc_runs", &census->gc_runs, err) &&
           read_count(document, "major_gc_runs", &census->major_gc_runs, err) &&
           read_classes(classes, census, err);
}

bool census_read(struct census *census, FILE *file, struct error *err)
{
    *census = (struct census){0};
    struct input input = {.file = file};
    json_error_t problem;
    json_t *document = json_load_callback(read_part, &input, JSON_REJECT_DUPLICATES, &problem);
    bool is_read = false;
    errno = input.error;
    if (input.error)
        fail_errno(err, "it cannot be read");
    else if (input.size > MAX_CENSUS_FILE)
        fail(err, "it is larger than the limit of %d MiB", MAX_CENSUS_FILE >> 20);
    else if (!input.size)
        fail(err, "it is empty");
    else if (!document)
        fail(err, "it is not JSON in UTF-8 without a byte order mark (line %d, column %d: %s)",
             problem.line, problem.column, problem.text);
    else
        is_read = read_document(document, census, err);
    json_decref(document);
    return is_read;
}

bool census_load(struct census *census, const char *path, struct error *err)
{
    *census = (struct census){0};
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(err, "cannot open %s", path);
    if (census_read(census, file, err))
        return true;
    fail_within(err, "%s is not a census", path);
    return fail_advise(err, "Make one with `rbpf heap -p PID --json > FILE`");
}
