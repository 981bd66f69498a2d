#include "ruby/variables.h"

#include "cruby_tables.h"
#include "ruby/class_names.h"

#define MAX_SHAPE_SIZE 64

struct shape {
    uint64_t name;
    uint32_t count; /* of the variables of an object that has it */
    uint32_t capacity;
    uint32_t parent;
    uint32_t type;
};

static uint64_t member_of_copy(const struct layout *layout, const uint8_t *copy, enum member_id id)
{
    uint64_t value = 0;
    uint32_t offset = layout_offset(layout, id), size = layout_size(layout, id);
    if (size <= sizeof(value) && offset + size <= MAX_SHAPE_SIZE)
        memcpy(&value, copy + offset, size);
    return value;
}

/* All zeroes, as the root's nearly is, if it cannot be read. */
static struct shape read_shape(struct object_reader *reader, uint32_t id)
{
    const struct vm *vm = &reader->ruby->vm->walker;
    const struct layout *layout = &reader->ruby->vm->layout;
    uint8_t copy[MAX_SHAPE_SIZE] = {0};
    reader_read(reader, vm->shapes + (uint64_t)(id & vm->shape_id_mask) * vm->shape.size, copy,
                vm->shape.size < sizeof(copy) ? vm->shape.size : sizeof(copy));
    return (struct shape){
        .name = member_of_copy(layout, copy, MEMBER_SHAPE_NAME),
        .count = (uint32_t)member_of_copy(layout, copy, MEMBER_SHAPE_NEXT_INDEX),
        .capacity = (uint32_t)member_of_copy(layout, copy, MEMBER_SHAPE_CAPACITY),
        .parent = (uint32_t)member_of_copy(layout, copy, MEMBER_SHAPE_PARENT),
        .type = (uint32_t)member_of_copy(layout, copy, MEMBER_SHAPE_TYPE),
    };
}

static uint32_t shape_id_of(uint64_t flags)
{
    return (uint32_t)(flags >> CRUBY_SHAPE_ID_SHIFT);
}

static bool has_shapes(const struct ruby *ruby)
{
    return layout_has(&ruby->vm->layout, MEMBER_SHAPE);
}

/* An object that has met too many shapes keeps a table. */
static bool is_too_complex(const struct vm *vm, uint64_t flags, const struct shape *shape)
{
    return shape_id_of(flags) & vm->complex_flag ||
           (vm->complex_type && shape->type == vm->complex_type);
}

/* Early in 3.2 that table is an rb_id_table, which has a pointer where an st_table has a count. */
static bool is_id_table(struct object_reader *reader, uint64_t table)
{
    return !ruby_version_at_least(reader->ruby->vm->layout.version, 3, 3) &&
           reader_word(reader, table + offsetof(struct id_table, items), 0) >> 20;
}

struct ivar_storage ruby_ivar_storage(struct object_reader *reader,
                                      const struct ruby_object *object)
{
    const struct ruby *ruby = reader->ruby;
    const struct vm *vm = &ruby->vm->walker;
    uint64_t flags = object->words[0], pointer = object_member(ruby, object, MEMBER_OBJECT_IVARS);
    struct shape shape = {0};
    if (has_shapes(ruby))
        shape = read_shape(reader, shape_id_of(flags));
    else
        shape.capacity = (uint32_t)object_member(ruby, object, MEMBER_OBJECT_IVAR_COUNT);

    if (has_shapes(ruby) && is_too_complex(vm, flags, &shape))
        return (struct ivar_storage){
            is_id_table(reader, pointer) ? IVARS_IN_ID_TABLE : IVARS_IN_ST_TABLE, 0, pointer};
    if ((flags & vm->object_place_flag) != vm->object_embedded_flag)
        return (struct ivar_storage){IVARS_IN_ARRAY, pointer ? shape.capacity : 0, pointer};
    return (struct ivar_storage){IVARS_EMBEDDED,
                                 (object->size - vm->object.embedded) / sizeof(uint64_t),
                                 object->address + vm->object.embedded};
}

/* A shape adds one variable to its parent's, or none. */
static void refer_by_shape(struct object_reader *reader, struct shape shape, uint64_t values)
{
    while (shape.count && reader_spend(reader, 1)) {
        struct shape parent = read_shape(reader, shape.parent);
        if (shape.count - parent.count > 1 || (parent.count && parent.parent >= shape.parent)) {
            reader->has_failed = true;
            return;
        }
        if (parent.count < shape.count)
            reader_refer(reader, reader_word(reader, values, parent.count), REFERENCE_VARIABLE,
                         shape.name);
        shape = parent;
    }
}

/* `values` is a table instead, if the shape in `flags` says so. */
static void refer_to_shaped(struct object_reader *reader, uint64_t flags, uint64_t values,
                            uint64_t table)
{
    struct shape shape = read_shape(reader, shape_id_of(flags));
    if (!is_too_complex(&reader->ruby->vm->walker, flags, &shape))
        refer_by_shape(reader, shape, values);
    else if (is_id_table(reader, table))
        reader_refer_to_id_table(reader, table, REFERENCE_VARIABLE);
    else
        reader_refer_to_st_table(reader, table, REFERENCE_VARIABLE);
}

/* Up to 3.1 a class points at its extension. Later that follows it in its slot. */
static uint64_t extension_member(struct object_reader *reader, uint64_t class, enum member_id id)
{
    const struct ruby_vm *vm = reader->ruby->vm;
    uint64_t extension = vm->walker.class_ext ? reader_word(reader, class + vm->walker.class_ext, 0)
                                              : class + layout_size(&vm->layout, MEMBER_CLASS);
    return reader_word(reader, extension + layout_offset(&vm->layout, id), 0);
}

/* Up to 3.1, an object's class has a table of the names, in the order of the values. */
static void refer_by_index(struct object_reader *reader, const struct ruby_object *object,
                           uint64_t values, uint32_t count)
{
    uint64_t class = ruby_real_class(reader->ruby, object->words[1]);
    struct item_list names, list;
    items_open_st_table(&names, reader,
                        class ? extension_member(reader, class, MEMBER_EXT_IVAR_INDEXES) : 0);
    names.count = names.count < count ? names.count : count;
    items_open(&list, reader, values, class ? names.count : count, 1);
    for (const uint64_t *value; (value = items_next(&list));) {
        const uint64_t *name = items_next(&names);
        reader_refer(reader, *value, REFERENCE_VARIABLE, name ? name[1] : 0);
    }
}

static void refer_to_own(struct object_reader *reader, const struct ruby_object *object)
{
    struct ivar_storage storage = ruby_ivar_storage(reader, object);
    if (has_shapes(reader->ruby))
        refer_to_shaped(reader, object->words[0], storage.address, storage.address);
    else
        refer_by_index(reader, object, storage.address, storage.capacity);
}

bool ruby_is_fields(const struct ruby *ruby, uint64_t flags)
{
    uint64_t kind = ruby->vm->layout.constants[CONSTANT_IMEMO_FIELDS];
    return kind && (flags & CRUBY_IMEMO_MASK) == CRUBY_IMEMO(kind);
}

static void refer_to_fields(struct object_reader *reader, uint64_t fields)
{
    uint64_t words[OBJECT_HEADER_WORDS] = {0};
    const uint32_t size = 3 * sizeof(uint64_t);
    if (!reader_read(reader, fields, words, size) || !ruby_is_fields(reader->ruby, words[0])) {
        reader->has_failed = true;
        return;
    }
    reader_refer(reader, fields, REFERENCE_PLAIN, 0);
    refer_to_own(reader, &(struct ruby_object){fields, words, size});
}

void ruby_refer_to_class_variables(struct object_reader *reader, uint64_t class)
{
    const struct layout *layout = &reader->ruby->vm->layout;
    if (layout_has(layout, MEMBER_EXT_IVAR_TABLE)) {
        reader_refer_to_st_table(reader, extension_member(reader, class, MEMBER_EXT_IVAR_TABLE),
                                 REFERENCE_VARIABLE);
    } else if (layout_has(layout, MEMBER_EXT_IVARS)) {
        uint64_t values = extension_member(reader, class, MEMBER_EXT_IVARS);
        if (values)
            refer_to_shaped(reader, reader_word(reader, class, 0), values, values);
    } else {
        uint64_t fields = extension_member(reader, class, MEMBER_EXT_IVAR_OBJECT);
        if (fields)
            refer_to_fields(reader, fields);
    }
}

void ruby_refer_to_constants(struct object_reader *reader, uint64_t class)
{
    struct item_list list;
    items_open_id_table(&list, reader, extension_member(reader, class, MEMBER_EXT_CONSTANTS));
    for (const uint64_t *item; (item = items_next(&list));)
        if (id_of_item(item))
            reader_refer(reader, reader_word(reader, item[1], CONSTANT_ENTRY_VALUE_WORD),
                         REFERENCE_CONSTANT, id_of_item(item));
}

bool ruby_has_generic_ivars(const struct ruby *ruby, uint64_t flags)
{
    uint64_t flag = ruby->vm->layout.constants[CONSTANT_GENERIC_IVARS_FLAG];
    const struct vm *vm = &ruby->vm->walker;
    uint64_t type = flags & CRUBY_TYPE_MASK;
    if (type <= CRUBY_T_MODULE || type >= CRUBY_T_IMEMO)
        return false;
    return flag ? flags & flag : shape_id_of(flags) & (vm->shape_id_mask | vm->complex_flag);
}

/* From 4.0 on, only an object without room for this in its slot is in the VM's table. */
static uint64_t fields_in_slot(struct object_reader *reader, const struct ruby_object *object)
{
    const struct ruby *ruby = reader->ruby;
    if (object_type(object) == CRUBY_T_DATA)
        return object_member(ruby, object, MEMBER_DATA_IVAR_OBJECT);
    if (object_type(object) != CRUBY_T_STRUCT)
        return 0;
    uint64_t length = struct_embedded_length(ruby->vm->layout.version, object->words[0]);
    return reader_word(reader, object->address,
                       length ? STRUCT_EMBEDDED_WORD + length : STRUCT_POINTER_WORD + 1);
}

static void refer_to_generic(struct object_reader *reader, const struct ruby_object *object)
{
    uint64_t place = map_get_number(&reader->generic_ivars, object->address);
    if (reader->ruby->vm->walker.class_ivars_are_object) {
        refer_to_fields(reader, place ?: fields_in_slot(reader, object));
    } else if (!place) {
        reader->has_failed = true;
    } else {
        uint64_t first = reader_word(reader, place, 0);
        uint64_t values = word_address(place, GENERIC_IVARS_WORD);
        if (has_shapes(reader->ruby))
            refer_to_shaped(reader, object->words[0], values, first);
        else
            refer_by_index(reader, object, values, (uint32_t)first);
    }
}

void ruby_refer_to_variables(struct object_reader *reader, const struct ruby_object *object)
{
    uint64_t type = object_type(object);
    if (type == CRUBY_T_OBJECT)
        refer_to_own(reader, object);
    else if (type == CRUBY_T_CLASS || type == CRUBY_T_MODULE)
        ruby_refer_to_class_variables(reader, object->address);
    else if (ruby_has_generic_ivars(reader->ruby, object->words[0]))
        refer_to_generic(reader, object);
}
