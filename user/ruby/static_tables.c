#include "ruby/static_tables.h"

#include "cruby_tables.h"
#include "ruby/variables.h"

/* How far from another of Ruby's variables each is sought. The two tables' are of one source file.
 */
#define GLOBALS_DISTANCE (4 << 20)
#define GENERIC_IVARS_DISTANCE 4096

/* Ruby itself defines more globals than this. */
#define MIN_GLOBALS 16

/* How many entries of a table decide whether it is the one. */
#define ENTRIES_CHECKED 16
#define MAX_ITEMS_READ 65536

typedef bool table_test(const struct ruby *ruby, uint64_t table);

/* The nearest variable that points at such a table. Each direction ends with the mapping. */
static uint64_t find_variable(const struct ruby *ruby, uint64_t nearby, uint64_t limit,
                              table_test *is_wanted)
{
    bool goes_on[] = {true, true};
    for (uint64_t distance = 0; distance < limit && (goes_on[0] || goes_on[1]);
         distance += sizeof(uint64_t)) {
        for (size_t below = 0; below < 2; below++) {
            uint64_t variable = below ? nearby - distance : nearby + distance, table = 0;
            goes_on[below] =
                goes_on[below] && memory_read(ruby->memory, variable, &table, sizeof(table));
            if (may_be_object(table) && is_wanted(ruby, table))
                return variable;
        }
    }
    return 0;
}

/* Each entry repeats the ID that it is filed under, and that is the ID of a name with a '$'. */
static bool holds_globals(const struct ruby *ruby, uint64_t table)
{
    struct id_table header;
    if (!memory_read(ruby->memory, table, &header, sizeof(header)) || header.count < MIN_GLOBALS ||
        header.count > header.used || header.used > header.capacity)
        return false;
    struct object_reader reader = {.ruby = ruby, .budget = UINT32_MAX};
    struct item_list list;
    items_open_id_table(&list, &reader, table);
    list.count = list.count < MAX_ITEMS_READ ? list.count : MAX_ITEMS_READ;
    size_t checked = 0;
    for (const uint64_t *item; checked < MIN_GLOBALS && (item = items_next(&list));) {
        if (!id_of_item(item))
            continue;
        struct global_entry entry;
        memory_read(ruby->memory, item[1], &entry, sizeof(entry));
        if (!entry.variable ||
            (entry.id | ID_IS_STATIC) != (id_of_item(item) | ID_OF_GLOBAL | ID_IS_STATIC))
            return false;
        checked++;
    }
    return checked == MIN_GLOBALS;
}

uint64_t ruby_find_globals(const struct ruby *ruby, uint64_t nearby)
{
    return find_variable(ruby, nearby, GLOBALS_DISTANCE, holds_globals);
}

void ruby_refer_to_globals(struct object_reader *reader, uint64_t globals)
{
    struct item_list list;
    items_open_id_table(&list, reader, reader_word(reader, globals, 0));
    for (const uint64_t *item; (item = items_next(&list));) {
        struct global_entry entry;
        if (id_of_item(item) && reader_read(reader, item[1], &entry, sizeof(entry)))
            reader_refer(reader, reader_word(reader, entry.variable, GLOBAL_VARIABLE_DATA_WORD),
                         REFERENCE_GLOBAL, entry.id);
    }
}

/* The process frees objects meanwhile, so it is enough that most of the keys have such variables.
 */
static bool holds_generic_ivars(const struct ruby *ruby, uint64_t table)
{
    struct object_reader reader = {.ruby = ruby, .budget = UINT32_MAX};
    struct item_list list;
    items_open_st_table(&list, &reader, table);
    list.count = list.count < MAX_ITEMS_READ ? list.count : MAX_ITEMS_READ;
    size_t checked = 0, fitting = 0;
    for (const uint64_t *entry; checked < ENTRIES_CHECKED && (entry = items_next(&list)); checked++)
        fitting += ruby_has_generic_ivars(ruby, ruby_object_flags(ruby, entry[1])) &&
                   may_be_object(entry[2]) &&
                   (!ruby->vm->walker.class_ivars_are_object ||
                    ruby_is_fields(ruby, ruby_object_flags(ruby, entry[2])));
    return 2 * fitting > checked;
}

void ruby_read_generic_ivars(struct object_reader *reader, uint64_t globals)
{
    uint64_t variable =
        find_variable(reader->ruby, globals, GENERIC_IVARS_DISTANCE, holds_generic_ivars);
    struct item_list list;
    items_open_st_table(&list, reader, variable ? reader_word(reader, variable, 0) : 0);
    for (const uint64_t *entry; (entry = items_next(&list));)
        if (entry[2])
            map_put_number(&reader->generic_ivars, entry[1], entry[2]);
}
