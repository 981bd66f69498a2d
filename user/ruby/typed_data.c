#include "ruby/typed_data.h"

#include "base/alloc.h"
#include "base/text.h"
#include "ruby/closures.h"

/* Any further types are opaque. */
#define MAX_TYPES 65536
#define MAX_DECLARED_REFERENCES 256

struct data_type {
    const char *name;
    enum data_form form;
    uint16_t first_word;
    uint16_t words;
    uint64_t offsets; /* the address of those that it declares */
};

static const struct data_type known_types[] = {
    {.name = "proc", .form = DATA_BLOCK},
    {.name = "binding", .form = DATA_BLOCK},
    {.name = "fiber", .form = DATA_OF_FIBER},
    {.name = "set", .form = DATA_SET},
    {.name = "method", .form = DATA_VALUES, .words = 1},
    {.name = "queue", .form = DATA_VALUES, .first_word = 3, .words = 1},
    {.name = "sized_queue", .form = DATA_VALUES, .first_word = 3, .words = 1},
    {.name = "Thread::Queue", .form = DATA_VALUES, .first_word = 3, .words = 1},
    {.name = "Thread::SizedQueue", .form = DATA_VALUES, .first_word = 3, .words = 1},
    {.name = "enumerator", .form = DATA_VALUES, .words = 10},
    {.name = "generator", .form = DATA_VALUES, .words = 1},
};

static const struct data_type opaque = {.form = DATA_OPAQUE};

static bool has_typed_flag(const struct ruby *ruby)
{
    return layout_has(&ruby->vm->layout, MEMBER_DATA_TYPED_FLAG);
}

/* Its rb_data_type_t, or zero if it has none. */
static uint64_t type_address(const struct ruby *ruby, const struct ruby_object *object)
{
    bool is_typed = has_typed_flag(ruby) ? object_member(ruby, object, MEMBER_DATA_TYPED_FLAG) - 1 <
                                               DATA_MAX_TYPED_FLAG
                                         : object->words[0] & DATA_IS_TYPED;
    return is_typed ? object_member(ruby, object, MEMBER_DATA_TYPE) & ~(uint64_t)DATA_TYPE_EMBEDDED
                    : 0;
}

uint64_t ruby_data_struct(const struct ruby *ruby, const struct ruby_object *object)
{
    bool is_embedded =
        has_typed_flag(ruby)
            ? object_member(ruby, object, MEMBER_DATA_TYPED_FLAG) & DATA_TYPED_FLAG_EMBEDDED
            : object_member(ruby, object, MEMBER_DATA_TYPE) & DATA_TYPE_EMBEDDED;
    return is_embedded ? object->address + layout_offset(&ruby->vm->layout, MEMBER_DATA_POINTER)
                       : object_member(ruby, object, MEMBER_DATA_POINTER);
}

/* A type begins with its name. */
static struct data_type read_type(const struct ruby *ruby, uint64_t address)
{
    const struct memory *memory = ruby->memory;
    struct ruby_version version = ruby->vm->layout.version;
    if (ruby_version_at_least(version, 3, 3) &&
        memory_word(memory, word_address(address, CRUBY_DATA_TYPE_FLAGS_WORD)) &
            DATA_TYPE_DECLARES_REFERENCES)
        return (struct data_type){
            .form = DATA_DECLARED,
            .offsets = memory_word(memory, word_address(address, CRUBY_DATA_TYPE_MARK_WORD)),
        };
    char name[sizeof("Thread::SizedQueue") + 1] = "";
    memory_read(memory, memory_word(memory, address), name, sizeof(name) - 1);
    for (const struct data_type *known = known_types; known < known_types + ARRAY_SIZE(known_types);
         known++)
        if (text_equal(name, known->name) &&
            (known->form != DATA_SET || ruby_version_at_least(version, 4, 0)))
            return *known;
    return opaque;
}

static const struct data_type *type_of(struct object_reader *reader,
                                       const struct ruby_object *object)
{
    uint64_t address = type_address(reader->ruby, object);
    struct data_type *type = map_get(&reader->data_types, address);
    if (!type && address && reader->data_types.count < MAX_TYPES) {
        type = xmalloc(sizeof(*type));
        *type = read_type(reader->ruby, address);
        map_put(&reader->data_types, address, type);
    }
    return type ?: &opaque;
}

enum data_form ruby_data_form(struct object_reader *reader, const struct ruby_object *object)
{
    return type_of(reader, object)->form;
}

static void refer_to_declared(struct object_reader *reader, uint64_t offsets, uint64_t data)
{
    for (uint64_t i = 0; offsets && i < MAX_DECLARED_REFERENCES && reader_spend(reader, 1); i++) {
        uint64_t offset;
        if (!reader_read(reader, word_address(offsets, i), &offset, sizeof(offset)) ||
            offset == DATA_REFERENCES_END)
            return;
        reader_refer(reader, reader_word(reader, data + offset, 0), REFERENCE_PLAIN, 0);
    }
    reader->has_failed |= offsets != 0;
}

static void refer_to_set(struct object_reader *reader, uint64_t table)
{
    struct item_list list;
    items_open_set_table(&list, reader, table);
    for (const uint64_t *entry; (entry = items_next(&list));)
        reader_refer(reader, entry[1], REFERENCE_PLAIN, 0);
}

/* Every fiber has its execution context at the same place as the main thread's. */
static void refer_to_fiber(struct object_reader *reader, uint64_t fiber)
{
    const struct ruby *ruby = reader->ruby;
    uint64_t thread = memory_word(ruby->memory, ruby->vm->walker.main_thread);
    uint64_t known = ruby_member(ruby, thread, MEMBER_THREAD_EC);
    uint64_t ec = fiber + known - ruby_member(ruby, known, MEMBER_EC_FIBER), iseq;
    if (ruby_member(ruby, ec, MEMBER_EC_FIBER) != fiber) {
        reader->has_failed = true;
        return;
    }
    /* The one that a thread is running is a root. */
    if (ruby_member(ruby, ruby_member(ruby, ec, MEMBER_EC_THREAD), MEMBER_THREAD_EC) == ec)
        return;
    ruby_refer_to_fiber_locals(reader, ec);
    ruby_refer_to_frames(reader, ec, &iseq);
    ruby_refer_to_stack(reader, ec);
}

void ruby_refer_to_data(struct object_reader *reader, const struct ruby_object *object)
{
    const struct data_type *type = type_of(reader, object);
    uint64_t data = ruby_data_struct(reader->ruby, object);
    switch (data ? type->form : DATA_OPAQUE) {
    case DATA_OPAQUE:
        break;
    case DATA_VALUES:
        reader_refer_to_all(reader, word_address(data, type->first_word), type->words);
        break;
    case DATA_DECLARED:
        refer_to_declared(reader, type->offsets, data);
        break;
    case DATA_BLOCK:
        ruby_refer_to_block(reader, data);
        break;
    case DATA_SET:
        refer_to_set(reader, data);
        break;
    case DATA_OF_FIBER:
        refer_to_fiber(reader, data);
        break;
    }
}
