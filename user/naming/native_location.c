#include "naming/native_location.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "naming/weave.h"
#include "symbols/demangle.h"
#include "symbols/source.h"

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(text, prefixes[i]))
            return true;
    return false;
}

/* CRuby's functions that run instructions or pass a call on. */
static bool is_dispatch(const char *name)
{
    // clang-format off
    static const char *const prefixes[] = {
        "vm_", "rb_vm_", "rb_ec_exec_node", "jit_exec", "mjit_exec",
        "invoke_block", "invoke_iseq_block", "invoke_bmethod", "rb_yield",
        "call_cfunc_", "ractor_safe_call_", "setup_parameters_complex",
        "rb_funcall", "rb_check_funcall", "rb_call0", "rb_obj_call_init", "send_internal",
        "rb_method_call_status", "callable_method_entry", "rb_callable_method_entry",
        "rb_block_call", "rb_iterate", "iterate_method", "enumerator_block_call",
        "rb_ensure", "rb_ec_ensure", "rb_protect",
    };
    // clang-format on
    return starts_with_any(name, prefixes, ARRAY_SIZE(prefixes));
}

static bool is_runtime(const char *library, const char *name)
{
    static const char *const prefixes[] = {"libc.so", "libc-", "libc.musl", "libpthread", "ld-"};
    return strcmp(name, "main") == 0 || strcmp(name, "rb_main") == 0 ||
           strcmp(name, "_start") == 0 || starts_with_any(library, prefixes, ARRAY_SIZE(prefixes));
}

static uint16_t vm_traits(const struct library *library, const struct function *function,
                          const char *name)
{
    if (function->start == library->interpreter.entry)
        return WEAVE_VM | WEAVE_DISPATCH | WEAVE_ENTRY;
    if (function->start == library->interpreter.loop || is_dispatch(name))
        return WEAVE_VM | WEAVE_DISPATCH;
    return WEAVE_VM;
}

static uint32_t path_of(struct profile *profile, const struct source_place *place)
{
    if (!place->file || place->file[0] == '/' || !place->directory || place->directory[0] != '/')
        return profile_string(profile, place->file);
    AUTO_FREE char *path = xasprintf("%s/%s", place->directory, place->file);
    return profile_string(profile, path);
}

/* Frames carry their function's address, not the instruction's, so that a function is few frames.
 */
static void add_frames(struct native_location *location, struct library *library,
                       struct profile *profile, const char *name, const struct source_place *places)
{
    const char *build_id = library->file ? elf_file_build_id(library->file) : NULL;
    for (size_t i = 0; i < location->count; i++) {
        const char *symbol = places[i].symbol ? places[i].symbol : MARKER_UNKNOWN;
        AUTO_FREE char *inlined = i ? function_name(symbol) : NULL;
        struct frame frame = {
            .kind = FRAME_NATIVE,
            .flags = inlined ? FRAME_INLINED : 0,
            .address = location->function,
            .name = profile_string(profile, inlined ? inlined : name),
            .file = path_of(profile, &places[i]),
            .line = places[i].line,
            .library = profile_string(profile, library->path),
            .build_id = profile_string(profile, build_id),
        };
        location->frames[i] = profile_frame(profile, &frame);
        frame.flags |= FRAME_DISPATCH;
        location->frames[location->count + i] = profile_frame(profile, &frame);
    }
}

static void note_problems(const struct library *library, struct profile *profile)
{
    const struct elf_file *files[] = {library->file, library->debug_file,
                                      library->shared_debug_file};
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        if (elf_file_problem(files[i]))
            profile_note(profile, "frames in %s may lack names or lines: %s", library->path,
                         elf_file_problem(files[i]));
}

struct native_location *native_location_create(struct library *library, struct profile *profile,
                                               uint64_t address)
{
    library_load(library, address);
    struct function function = {.start = address};
    if (library->file)
        function = functions_find(&library->functions, address);
    struct source_place places[SOURCE_MAX_DEPTH] = {0};
    size_t count =
        library_wants_source(library, address) ? source_find(library->source, address, places) : 0;
    count = count ? count : 1;
    note_problems(library, profile);

    const char *symbol = function.symbol ? function.symbol : places[0].symbol;
    const char *file_name = basename(library->path);
    AUTO_FREE char *name =
        symbol ? function_name(symbol) : xasprintf("%s+0x%" PRIx64, file_name, function.start);

    struct native_location *location =
        xmalloc(sizeof(*location) + 2 * count * sizeof(location->frames[0]));
    location->function = function.start;
    location->count = (uint16_t)count;
    location->traits = (library->is_vm ? vm_traits(library, &function, name) : 0) |
                       (symbol ? 0 : WEAVE_NAMELESS) |
                       (is_runtime(file_name, name) ? WEAVE_RUNTIME : 0);
    add_frames(location, library, profile, name, places);
    return location;
}
