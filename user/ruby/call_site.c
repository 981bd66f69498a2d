#include "ruby/call_site.h"

#include "base/alloc.h"
#include "ruby/objects.h"

/* vm_callinfo.h: from 3.0 on, call data is a call info, which may be packed, and a cache. */
#define PACKED_INFO_FLAG 1
#define PACKED_INFO_NAME_SHIFT 32
#define INFO_NAME 16
#define CACHE_ENTRY 16

/* In 2.7 it holds a cache and then an info. In 2.6 each is an operand of its own. */
#define DATA_ENTRY_2_7 32
#define DATA_NAME_2_7 64

bool ruby_iseq_has_pc(const struct ruby *ruby, uint64_t iseq, uint64_t pc)
{
    if (!ruby_is_imemo(ruby, iseq, CRUBY_IMEMO_ISEQ))
        return false;
    uint64_t body = ruby_member(ruby, iseq, MEMBER_ISEQ_BODY);
    uint64_t code = ruby_member(ruby, body, MEMBER_BODY_CODE);
    return pc > code && pc - code <= ruby_member(ruby, body, MEMBER_BODY_SIZE) * sizeof(uint64_t);
}

static bool read_call_data(const struct ruby *ruby, uint64_t data, struct call_site *site)
{
    const __auto_type constants = ruby->vm->layout.constants;
    uint64_t words[2];
    if (!memory_read(ruby->memory, data, words, sizeof(words)) ||
        !ruby_is_imemo(ruby, words[1], CRUBY_IMEMO(constants[CONSTANT_IMEMO_CALLCACHE])))
        return false;
    site->name = words[0] & PACKED_INFO_FLAG ? words[0] >> PACKED_INFO_NAME_SHIFT
                                             : memory_word(ruby->memory, words[0] + INFO_NAME);
    site->entry = memory_word(ruby->memory, words[1] + CACHE_ENTRY);
    return true;
}

/* `last` is the last operand but for a block. */
static bool read_operands(const struct ruby *ruby, const uint64_t *last, struct call_site *site)
{
    struct ruby_version version = ruby->vm->layout.version;
    if (ruby_version_at_least(version, 3, 0))
        return read_call_data(ruby, *last, site);
    if (ruby_version_at_least(version, 2, 7)) {
        site->entry = memory_word(ruby->memory, *last + DATA_ENTRY_2_7);
        return memory_read(ruby->memory, *last + DATA_NAME_2_7, &site->name, sizeof(site->name));
    }
    /* A yield has no cache, and a cache that has been used does not begin with zero. */
    if (memory_read(ruby->memory, *last, &site->name, sizeof(site->name)) && !site->name)
        return true;
    site->entry = memory_word(ruby->memory, *last + CACHE_ENTRY);
    return memory_read(ruby->memory, last[-1], &site->name, sizeof(site->name));
}

bool ruby_read_call_site(const struct ruby *ruby, uint64_t pc, struct call_site *site)
{
    uint64_t words[3];
    *site = (struct call_site){0};
    if (!memory_read(ruby->memory, pc - sizeof(words), words, sizeof(words)))
        return false;
    const uint64_t *last = &words[ARRAY_SIZE(words) - 1];
    if (!*last || ruby_is_imemo(ruby, *last, CRUBY_IMEMO_ISEQ))
        site->block = *last--;
    if (!read_operands(ruby, last, site))
        return false;
    if (!ruby_is_imemo(ruby, site->entry, CRUBY_IMEMO_CME))
        site->entry = 0;
    return true;
}
