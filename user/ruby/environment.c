#include "ruby/environment.h"

#include <string.h>

#include "base/map.h"
#include "base/memory_cache.h"

/* Memory is read in aligned blocks, none of which reaches into a page that may not be mapped. */
#define BLOCK MEMORY_CACHE_BLOCK

typedef VEC(uint64_t) address_list;

struct environment environment_of(const struct ruby_image *image)
{
    const struct ruby_binary *binary = image->binary;
    return (struct environment){
        .address = binary->environ_address ? image->bias + binary->environ_address : 0,
        .is_imported = binary->imports_environ};
}

static bool list_variables(const struct environment *environment, const struct memory *memory,
                           address_list *variables)
{
    uint64_t at = memory_word(memory, environment->address), words[BLOCK / sizeof(uint64_t)];
    variables->count = 0;
    if (!at || at % sizeof(*words))
        return false;
    while (variables->count < ENVIRONMENT_MAX_VARIABLES) {
        size_t size = BLOCK - at % BLOCK;
        if (!memory_read(memory, at, words, size))
            return false;
        for (size_t i = 0; i < size / sizeof(*words); i++) {
            if (!words[i])
                return true;
            vec_push(variables, words[i]);
        }
        at += size;
    }
    return true;
}

/* Never zero. setenv() gives a variable a new address, so this changes with any value. */
static uint64_t hash_of(const address_list *variables)
{
    return hash_bytes(0, variables->items, variables->count * sizeof(*variables->items)) | 1;
}

/* Copies the string at `at`, or its first `size` - 1 bytes. */
static bool read_string(const struct memory *memory, uint64_t at, char *text, size_t size)
{
    text[size - 1] = '\0';
    for (size_t done = 0, length; done < size - 1; done += length) {
        length = BLOCK - (at + done) % BLOCK;
        length = length < size - 1 - done ? length : size - 1 - done;
        if (!memory_read(memory, at + done, text + done, length))
            return false;
        if (memchr(text + done, '\0', length))
            break;
    }
    return true;
}

/* Of variables with one name the first counts, as for getenv(). */
static bool read_variable(const struct memory *memory, uint64_t address, const char *const *names,
                          size_t count, char **values)
{
    char name[64];
    if (!read_string(memory, address, name, sizeof(name)))
        return false;
    size_t length = strcspn(name, "=");
    for (size_t i = 0; i < count && name[length]; i++) {
        if (values[i] || strlen(names[i]) != length || memcmp(names[i], name, length) != 0)
            continue;
        AUTO_FREE char *value = xmalloc(ENVIRONMENT_MAX_VALUE + 1);
        if (!read_string(memory, address + length + 1, value, ENVIRONMENT_MAX_VALUE + 1))
            return false;
        values[i] = xstrdup(value);
    }
    return true;
}

static bool read_values(const address_list *variables, const struct memory *memory,
                        const char *const *names, size_t count, char **values)
{
    struct memory_cache cache;
    memory_cache_init(&cache, memory);
    vec_for_each (address, variables)
        if (!read_variable(&cache.memory, *address, names, count, values))
            return false;
    return true;
}

bool environment_read(struct environment *environment, const struct memory *memory,
                      const char *const *names, size_t count, char **values)
{
    memset(values, 0, count * sizeof(*values));
    if (environment->is_imported) {
        uint64_t address = memory_word(memory, environment->address);
        if (!address)
            return false;
        *environment = (struct environment){.address = address};
    }
    address_list variables = {0};
    uint64_t hash = list_variables(environment, memory, &variables) ? hash_of(&variables) : 0;
    bool is_new = hash && hash != environment->seen;
    bool is_read = is_new && read_values(&variables, memory, names, count, values);
    /* The process runs on, and may have freed what was being read. */
    bool is_steady =
        is_new && list_variables(environment, memory, &variables) && hash_of(&variables) == hash;
    vec_deinit(&variables);
    if (is_steady)
        environment->seen = hash;
    for (size_t i = 0; i < count && !(is_read && is_steady); i++)
        free(STEAL(values[i]));
    return is_read && is_steady;
}
