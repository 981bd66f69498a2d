#include "ruby/objects.h"

#include "base/alloc.h"
#include "walk/ruby_object.h"

uint64_t ruby_member(const struct ruby *ruby, uint64_t address, enum member_id id)
{
    const struct member *member = &ruby->vm->layout.members[id];
    uint64_t value = 0;
    if (address && member->present && member->size <= sizeof(value))
        memory_read(ruby->memory, address + member->offset, &value, member->size);
    return member->bits ? value >> member->bit & ((1ULL << member->bits) - 1) : value;
}

uint64_t ruby_object_flags(const struct ruby *ruby, uint64_t value)
{
    return ruby_is_object(value) ? memory_word(ruby->memory, value) : 0;
}

static struct ruby_reader *bind(struct ruby_reader *reader, const struct ruby *ruby)
{
    reader->vm = ruby->vm->walker;
    walk_bind(ruby->memory);
    return reader;
}

char *ruby_string(const struct ruby *ruby, uint64_t value)
{
    struct ruby_reader reader;
    struct ruby_bytes bytes;
    if (!ruby_locate_string(bind(&reader, ruby), value, &bytes) || bytes.length > INT32_MAX)
        return NULL;
    size_t length = bytes.length < RUBY_MAX_TEXT ? bytes.length : RUBY_MAX_TEXT;
    AUTO_FREE char *text = xcalloc(length + 1, 1);
    return memory_read(ruby->memory, bytes.address, text, length) ? STEAL(text) : NULL;
}

uint64_t ruby_array_item(const struct ruby *ruby, uint64_t array, uint64_t index)
{
    struct ruby_reader reader;
    return ruby_item_of(bind(&reader, ruby), array, index);
}

uint64_t ruby_id_serial(const struct ruby *ruby, uint64_t id)
{
    return id_serial(&ruby->vm->walker, id);
}

char *ruby_id_name(const struct ruby *ruby, uint64_t id)
{
    struct ruby_reader reader;
    return ruby_string(ruby, ruby_name_of_serial(bind(&reader, ruby), ruby_id_serial(ruby, id)));
}
