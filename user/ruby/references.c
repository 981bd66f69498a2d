#include "ruby/references.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cruby_tables.h"
#include "ruby/class_names.h"
#include "ruby/closures.h"
#include "ruby/typed_data.h"
#include "ruby/variables.h"

/* Members past these limits are followed, but have no names. */
#define MAX_NAMED_MEMBERS 256
#define MAX_STRUCT_CLASSES 16384
#define MAX_STRUCT_SUPERCLASSES 32

#define MATCH_STRING_WORD 2
#define MATCH_REGEXP_WORD 4

static void refer_to_word(struct object_reader *reader, const struct ruby_object *object,
                          uint32_t index)
{
    reader_refer(reader, object_word(object, index), REFERENCE_PLAIN, 0);
}

static bool is_shared(const struct ruby *ruby, const struct ruby_object *object)
{
    return object->words[0] & ruby->vm->layout.constants[CONSTANT_SHARED_FLAG];
}

static void refer_to_embedded(struct object_reader *reader, const struct ruby_object *object,
                              uint32_t offset, uint64_t count)
{
    if (word_address(offset, count) > object->size)
        reader->has_failed = true;
    else
        reader_refer_to_all(reader, object->address + offset, count);
}

static void refer_to_array(struct object_reader *reader, const struct ruby_object *array)
{
    const struct ruby *ruby = reader->ruby;
    const struct vm *vm = &ruby->vm->walker;
    if (array->words[0] & CRUBY_ARRAY_EMBEDDED)
        refer_to_embedded(reader, array, vm->array_embedded,
                          (array->words[0] & vm->array_length_mask) >> CRUBY_ARRAY_LENGTH_SHIFT);
    else if (is_shared(ruby, array))
        refer_to_word(reader, array, CRUBY_ARRAY_CAPACITY_WORD);
    else
        reader_refer_to_all(reader, object_member(ruby, array, MEMBER_ARRAY_POINTER),
                            object_member(ruby, array, MEMBER_ARRAY_LENGTH));
}

/* It is an array of pairs while it is small, and then an st_table. */
static void refer_to_hash(struct object_reader *reader, const struct ruby_object *hash)
{
    const struct ruby_vm *vm = reader->ruby->vm;
    bool is_embedded = vm->walker.hashes_are_embedded;
    uint64_t pointer = object_word(hash, HASH_TABLE_POINTER / sizeof(uint64_t));
    uint64_t bound = hash->words[0] >> HASH_BOUND_SHIFT & HASH_BOUND_MASK;
    struct item_list list;
    if (hash->words[0] & HASH_IS_ST_TABLE)
        items_open_st_table(&list, reader,
                            is_embedded ? hash->address + HASH_EMBEDDED_ST_TABLE : pointer);
    else
        items_open(&list, reader, is_embedded ? hash->address + HASH_EMBEDDED_PAIRS : pointer,
                   bound, vm->walker.hash_pair_words);
    for (const uint64_t *item; (item = items_next(&list));) {
        reader_refer(reader, item[list.item_words - 1], REFERENCE_PLAIN, 0);
        reader_refer(reader, item[list.item_words - 2], REFERENCE_KEY, 0);
    }
    reader_refer(reader, object_word(hash, hash_default_word(vm->layout.version)),
                 REFERENCE_DEFAULT, 0);
}

struct member_names {
    uint64_t count;
    uint64_t ids[];
};

struct members_search {
    const struct ruby *ruby;
    uint64_t symbols; /* an Array */
};

static void take_if_members(void *context, const struct reference *reference)
{
    struct members_search *search = context;
    AUTO_FREE char *name = reference->id ? ruby_id_name(search->ruby, reference->id) : NULL;
    if (text_equal(name, "__members__"))
        search->symbols = reference->value;
}

/* The class that Struct.new or Data.define made has them in a hidden variable. */
static struct member_names *read_member_names(struct object_reader *reader, uint64_t class)
{
    const struct ruby *ruby = reader->ruby;
    struct members_search search = {.ruby = ruby};
    struct reference_visitor visitor = reader->visitor;
    reader->visitor = (struct reference_visitor){take_if_members, &search};
    for (size_t i = 0; class && !search.symbols && i < MAX_STRUCT_SUPERCLASSES; i++) {
        ruby_refer_to_class_variables(reader, class);
        class =
            ruby_real_class(ruby, memory_word(ruby->memory, class + ruby->vm->walker.class.super));
    }
    reader->visitor = visitor;

    uint64_t ids[MAX_NAMED_MEMBERS], count = 0;
    for (uint64_t symbol;
         count < MAX_NAMED_MEMBERS && (symbol = ruby_array_item(ruby, search.symbols, count));)
        ids[count++] = may_be_object(symbol) ? reader_word(reader, symbol, SYMBOL_ID_WORD)
                                             : symbol >> CRUBY_SYMBOL_SHIFT;
    struct member_names *names = xmalloc(sizeof(*names) + count * sizeof(*ids));
    names->count = count;
    memcpy(names->ids, ids, count * sizeof(*ids));
    return names;
}

static const struct member_names *member_names_of(struct object_reader *reader, uint64_t klass)
{
    uint64_t class = ruby_real_class(reader->ruby, klass);
    struct member_names *names = map_get(&reader->struct_members, class);
    if (!names && reader->struct_members.count < MAX_STRUCT_CLASSES) {
        names = read_member_names(reader, class);
        map_put(&reader->struct_members, class, names);
    }
    return names;
}

static void refer_to_members(struct object_reader *reader, const struct ruby_object *object)
{
    uint64_t length = struct_embedded_length(reader->ruby->vm->layout.version, object->words[0]);
    if (word_address(0, STRUCT_EMBEDDED_WORD + length) > object->size) {
        reader->has_failed = true;
        return;
    }
    const struct member_names *names = member_names_of(reader, object->words[1]);
    struct item_list list;
    items_open(&list, reader,
               length ? word_address(object->address, STRUCT_EMBEDDED_WORD)
                      : object_word(object, STRUCT_POINTER_WORD),
               length ?: object_word(object, STRUCT_LENGTH_WORD), 1);
    uint64_t index = 0;
    for (const uint64_t *value; (value = items_next(&list)); index++)
        reader_refer(reader, *value, REFERENCE_MEMBER,
                     names && index < names->count ? names->ids[index] : 0);
}

static void refer_to_internal(struct object_reader *reader, const struct ruby_object *imemo)
{
    switch (imemo->words[0] & CRUBY_IMEMO_MASK) {
    case CRUBY_IMEMO_ENV:
        ruby_refer_to_environment(reader, imemo);
        break;
    case CRUBY_IMEMO_ISEQ:
        ruby_refer_to_literals(reader, imemo->address);
        break;
    case CRUBY_IMEMO_SVAR:
    case CRUBY_IMEMO_IFUNC:
    case CRUBY_IMEMO_MEMO:
        for (uint32_t index = 2; index <= 4; index++)
            refer_to_word(reader, imemo, index);
        break;
    default:
        break;
    }
}

static void refer_to_ancestry(struct object_reader *reader, uint64_t class)
{
    const struct vm *vm = &reader->ruby->vm->walker;
    reader_refer(reader, reader_word(reader, class + vm->class.super, 0), REFERENCE_PLAIN, 0);
    if (vm->class.name)
        reader_refer(reader, reader_word(reader, class + vm->class.name, 0), REFERENCE_PLAIN, 0);
}

void ruby_refer_to_children(struct object_reader *reader, const struct ruby_object *object)
{
    switch (object_type(object)) {
    case CRUBY_T_IMEMO:
        refer_to_internal(reader, object);
        return;
    case CRUBY_T_CLASS:
    case CRUBY_T_MODULE:
        ruby_refer_to_constants(reader, object->address);
        refer_to_ancestry(reader, object->address);
        break;
    case CRUBY_T_ICLASS:
        refer_to_ancestry(reader, object->address);
        refer_to_word(reader, object, 1); /* its module */
        return;
    case CRUBY_T_STRING:
        if (object->words[0] & CRUBY_STRING_ON_HEAP && is_shared(reader->ruby, object))
            refer_to_word(reader, object, CRUBY_STRING_CAPACITY_WORD);
        break;
    case CRUBY_T_ARRAY:
        refer_to_array(reader, object);
        break;
    case CRUBY_T_HASH:
        refer_to_hash(reader, object);
        break;
    case CRUBY_T_STRUCT:
        refer_to_members(reader, object);
        break;
    case CRUBY_T_DATA:
        ruby_refer_to_data(reader, object);
        break;
    case CRUBY_T_REGEXP:
        refer_to_word(reader, object, CRUBY_REGEXP_SOURCE_WORD);
        break;
    case CRUBY_T_SYMBOL:
        refer_to_word(reader, object, SYMBOL_STRING / sizeof(uint64_t));
        break;
    case CRUBY_T_MATCH:
        refer_to_word(reader, object, MATCH_STRING_WORD);
        refer_to_word(reader, object, MATCH_REGEXP_WORD);
        break;
    case CRUBY_T_RATIONAL:
    case CRUBY_T_COMPLEX:
        refer_to_word(reader, object, 2);
        refer_to_word(reader, object, 3);
        break;
    default:
        break;
    }
    ruby_refer_to_variables(reader, object);
    reader_refer(reader, object->words[1], REFERENCE_CLASS, 0);
}
