#include "ruby/object_reader.h"

#include "base/alloc.h"
#include "cruby_tables.h"

#define WORDS_OF(type) (sizeof(type) / sizeof(uint64_t))

/* The largest table has 2 to the power of this many entries. */
#define MAX_ENTRY_POWER 40

void object_reader_deinit(struct object_reader *reader)
{
    map_deinit(&reader->generic_ivars);
    map_deinit_and_free(&reader->data_types);
    map_deinit_and_free(&reader->struct_members);
}

bool reader_spend(struct object_reader *reader, uint64_t words)
{
    if (words > reader->budget) {
        reader->has_failed = true;
        return false;
    }
    reader->budget -= words;
    return true;
}

bool reader_read(struct object_reader *reader, uint64_t address, void *into, size_t size)
{
    bool is_read = memory_read(reader->ruby->memory, address, into, size);
    reader->has_failed |= !is_read;
    return is_read;
}

uint64_t reader_word(struct object_reader *reader, uint64_t base, uint64_t index)
{
    uint64_t word;
    reader_read(reader, word_address(base, index), &word, sizeof(word));
    return word;
}

void items_open(struct item_list *list, struct object_reader *reader, uint64_t address,
                uint64_t count, uint32_t item_words)
{
    bool is_affordable = count <= reader->budget / item_words;
    reader->has_failed |= !is_affordable;
    list->reader = reader;
    list->address = address;
    list->count = is_affordable ? count : 0;
    list->item_words = item_words;
    list->has_hashes = false;
    list->next = list->end = list->words;
}

static void open_entries(struct item_list *list, struct object_reader *reader,
                         const struct set_table *table, uint32_t item_words)
{
    uint8_t power = (uint8_t)table->powers;
    bool fits =
        power <= MAX_ENTRY_POWER && table->start <= table->bound && table->bound <= 1ULL << power;
    reader->has_failed |= !fits;
    items_open(list, reader, word_address(table->entries, table->start * item_words),
               fits ? table->bound - table->start : 0, item_words);
    list->has_hashes = true;
}

void items_open_st_table(struct item_list *list, struct object_reader *reader, uint64_t table)
{
    const struct vm *vm = &reader->ruby->vm->walker;
    struct set_table common = {0};
    uint64_t words[VM_MAX_STRUCT / sizeof(uint64_t)];
    if (table && reader_read(reader, table, words, vm->st.size))
        common = (struct set_table){.powers = words[0],
                                    .start = words[vm->st.start / sizeof(uint64_t)],
                                    .bound = words[vm->st.bound / sizeof(uint64_t)],
                                    .entries = words[vm->st.entries / sizeof(uint64_t)]};
    open_entries(list, reader, &common, WORDS_OF(struct st_entry));
}

void items_open_set_table(struct item_list *list, struct object_reader *reader, uint64_t table)
{
    struct set_table header = {0};
    if (table)
        reader_read(reader, table, &header, sizeof(header));
    open_entries(list, reader, &header, SET_ENTRY_WORDS);
}

void items_open_id_table(struct item_list *list, struct object_reader *reader, uint64_t table)
{
    struct id_table header = {0};
    if (table)
        reader_read(reader, table, &header, sizeof(header));
    uint32_t capacity = (uint32_t)header.capacity;
    bool fits = !(capacity & (capacity - 1)) && (uint32_t)header.count <= capacity;
    reader->has_failed |= !fits;
    items_open(list, reader, header.items, fits ? capacity : 0, WORDS_OF(struct id_table_item));
}

static bool copy_part(struct item_list *list)
{
    uint64_t room = ARRAY_SIZE(list->words) / list->item_words;
    uint64_t count = list->count < room ? list->count : room, words = count * list->item_words;
    if (!count || !reader_spend(list->reader, words) ||
        !reader_read(list->reader, list->address, list->words, words * sizeof(uint64_t))) {
        list->count = 0;
        return false;
    }
    list->address = word_address(list->address, words);
    list->count -= count;
    list->next = list->words;
    list->end = list->words + words;
    return true;
}

const uint64_t *items_next(struct item_list *list)
{
    while (list->next < list->end || copy_part(list)) {
        const uint64_t *item = list->next;
        list->next += list->item_words;
        if (!list->has_hashes || item[0] != UINT64_MAX)
            return item;
    }
    return NULL;
}

void reader_refer_to_all(struct object_reader *reader, uint64_t address, uint64_t count)
{
    struct item_list list;
    items_open(&list, reader, address, count, 1);
    for (const uint64_t *item; (item = items_next(&list));)
        reader_refer(reader, *item, REFERENCE_PLAIN, 0);
}

void reader_refer_to_st_table(struct object_reader *reader, uint64_t table,
                              enum reference_kind kind)
{
    struct item_list list;
    items_open_st_table(&list, reader, table);
    for (const uint64_t *entry; (entry = items_next(&list));)
        reader_refer(reader, entry[2], kind, entry[1]);
}

void reader_refer_to_id_table(struct object_reader *reader, uint64_t table,
                              enum reference_kind kind)
{
    struct item_list list;
    items_open_id_table(&list, reader, table);
    for (const uint64_t *item; (item = items_next(&list));)
        if (id_of_item(item))
            reader_refer(reader, item[1], kind, id_of_item(item));
}
