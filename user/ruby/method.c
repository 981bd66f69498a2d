#include "ruby/method.h"

#include "base/alloc.h"
#include "base/text.h"
#include "ruby/classes.h"
#include "ruby/objects.h"
#include "walk/ruby_method.h"

#define MAX_NESTING 4096

/* Whether `sampled` is `now`, but for the parts of text that BPF could not read. */
static bool same_iseq_id(uint64_t sampled, uint64_t now)
{
    for (int part = 0; part < 2; part++) {
        uint64_t mask = (uint64_t)METHOD_TEXT_MASK << part * METHOD_TEXT_BITS;
        if (!(sampled & mask))
            now &= ~mask;
    }
    return sampled == now;
}

static bool is_still_there(const struct ruby *ruby, const struct raw_frame *frame)
{
    struct ruby_reader reader;
    struct method_identity identity;
    reader.vm = ruby->vm->walker;
    walk_bind(ruby->memory);
    if (!ruby_identify_entry(&reader, frame->cme, &identity))
        return false;
    if (!frame->iseq)
        return identity.id == frame->method;
    return ruby_identify_iseq(&reader, frame->iseq, &identity) &&
           same_iseq_id(frame->method, identity.id);
}

struct iseq {
    uint64_t address;
    uint64_t body;
    uint64_t type;
};

static bool is_own_scope(uint64_t type)
{
    return type == CRUBY_ISEQ_TOP || type == CRUBY_ISEQ_METHOD || type == CRUBY_ISEQ_CLASS ||
           type == CRUBY_ISEQ_MAIN;
}

static bool read_iseq(const struct ruby *ruby, uint64_t address, struct iseq *iseq)
{
    iseq->address = address;
    iseq->body = ruby_member(ruby, address, MEMBER_ISEQ_BODY);
    iseq->type = ruby_member(ruby, iseq->body, MEMBER_BODY_TYPE);
    return ruby_is_imemo(ruby, address, CRUBY_IMEMO_ISEQ) && iseq->type <= CRUBY_ISEQ_PLAIN &&
           is_own_scope(iseq->type) ==
               (ruby_member(ruby, iseq->body, MEMBER_BODY_LOCAL) == address);
}

static char *qualified(const struct ruby *ruby, struct ruby_method *method, uint64_t cme,
                       const char *name)
{
    if (!name || !cme)
        return name ? xstrdup(name) : NULL;
    method->owner = ruby_member(ruby, cme, MEMBER_CME_OWNER);
    method->qualifier = ruby_qualifier(ruby, method->owner);
    return method->qualifier ? xasprintf("%s%s", method->qualifier, name) : NULL;
}

/* Mirrors calculate_iseq_label(). */
static char *iseq_label(const struct ruby *ruby, struct ruby_method *method, struct iseq iseq,
                        uint64_t cme)
{
    bool in_block = false;
    unsigned levels = 0;
    for (unsigned steps = 0; !is_own_scope(iseq.type); steps++) {
        in_block |= iseq.type == CRUBY_ISEQ_BLOCK || iseq.type == CRUBY_ISEQ_PLAIN;
        levels += iseq.type == CRUBY_ISEQ_BLOCK;
        if (steps == MAX_NESTING ||
            !read_iseq(ruby, ruby_member(ruby, iseq.body, MEMBER_BODY_PARENT), &iseq))
            return NULL;
    }
    AUTO_FREE char *name = ruby_string(ruby, ruby_member(ruby, iseq.body, MEMBER_BODY_LABEL));
    AUTO_FREE char *scope = qualified(ruby, method, iseq.type == CRUBY_ISEQ_METHOD ? cme : 0, name);
    if (!scope || !in_block)
        return STEAL(scope);
    return levels > 1 ? xasprintf("block (%u levels) in %s", levels, scope)
                      : xasprintf("block in %s", scope);
}

/* Some core methods are Ruby under a JIT and C without; backtraces always show them as C. */
static bool poses_as_c(const struct ruby *ruby, const struct iseq *iseq, const char *path)
{
    return ruby_member(ruby, iseq->body, MEMBER_BODY_BUILTIN_ATTRS) &
               ruby->vm->layout.constants[CONSTANT_C_TRACE_ATTR] &&
           text_starts_with(path, "<internal:");
}

int32_t ruby_first_line(const struct ruby *ruby, uint64_t body)
{
    uint64_t member = ruby_member(ruby, body, MEMBER_BODY_FIRST_LINE);
    /* Up to 3.1 it is a Fixnum. */
    bool is_fixnum = layout_size(&ruby->vm->layout, MEMBER_BODY_FIRST_LINE) == sizeof(uint64_t);
    return (int32_t)(is_fixnum ? member >> 1 : member);
}

static bool is_handler(const struct iseq *iseq)
{
    return iseq->type == CRUBY_ISEQ_RESCUE || iseq->type == CRUBY_ISEQ_ENSURE;
}

/* A rescue or ensure clause counts as the method or block around it, so it begins with that. */
static bool read_first_line(const struct ruby *ruby, struct iseq iseq, int32_t *first_line)
{
    for (unsigned steps = 0; is_handler(&iseq); steps++)
        if (steps == MAX_NESTING ||
            !read_iseq(ruby, ruby_member(ruby, iseq.body, MEMBER_BODY_PARENT), &iseq))
            return false;
    *first_line = ruby_first_line(ruby, iseq.body);
    return true;
}

static bool read_ruby_method(const struct ruby *ruby, const struct raw_frame *frame,
                             struct ruby_method *method)
{
    struct iseq iseq;
    if (!read_iseq(ruby, frame->iseq, &iseq) || !read_first_line(ruby, iseq, &method->first_line) ||
        !lines_init(&method->lines, ruby, iseq.body, method->first_line))
        return false;
    uint64_t pathobj = ruby_member(ruby, iseq.body, MEMBER_BODY_PATH);
    uint64_t path = ruby_array_item(ruby, pathobj, 0);
    method->path = ruby_string(ruby, path ? path : pathobj);
    method->label = iseq_label(ruby, method, iseq, frame->cme);
    if (!method->path || !method->label)
        return false;
    method->is_handler = is_handler(&iseq);
    method->is_file = iseq.type == CRUBY_ISEQ_TOP;
    if (poses_as_c(ruby, &iseq, method->path))
        free(STEAL(method->path));
    return true;
}

static bool read_c_method(const struct ruby *ruby, const struct raw_frame *frame,
                          struct ruby_method *method)
{
    uint64_t def = ruby_member(ruby, frame->cme, MEMBER_CME_DEF);
    AUTO_FREE char *name = ruby_id_name(ruby, ruby_member(ruby, def, MEMBER_DEF_NAME));
    method->c_function = ruby_member(ruby, def, MEMBER_DEF_FUNCTION);
    method->label = qualified(ruby, method, frame->cme, name);
    return method->label;
}

struct ruby_method *ruby_method_create(const struct ruby *ruby, const struct raw_frame *frame)
{
    if (!frame->method)
        return NULL;
    struct ruby_method *method = xcalloc(1, sizeof(*method));
    bool read =
        frame->iseq ? read_ruby_method(ruby, frame, method) : read_c_method(ruby, frame, method);
    if (read && is_still_there(ruby, frame))
        return method;
    ruby_method_destroy(method);
    return NULL;
}

void ruby_method_destroy(struct ruby_method *method)
{
    if (!method)
        return;
    free(method->label);
    free(method->path);
    free(method->qualifier);
    lines_deinit(&method->lines);
    free(method);
}

size_t ruby_method_bytes(const struct ruby_method *method)
{
    return 2 * (sizeof(*method) + strlen(method->label)) +
           (method->path ? strlen(method->path) : 0) + lines_bytes(&method->lines);
}
