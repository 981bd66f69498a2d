#include "codemap/library.h"

#include "base/text.h"
#include "elf/debug_file.h"
#include "naming/weave.h"
#include "symbols/demangle.h"
#include "symbols/source.h"

#include <inttypes.h>
#include <string.h>

struct library *library_create(struct elf_file *file, const char *path, int root)
{
    struct library *library = xcalloc(1, sizeof(*library));
    library->path = xstrdup(path);
    library->file = file;
    if (!file)
        return library;
    if (!elf_file_section(file, ".debug_info"))
        library->debug_file = elf_find_debug_file(file, root, path);
    struct elf_file *dwarf = library->debug_file ? library->debug_file : file;
    library->shared_debug_file = elf_find_shared_debug_file(dwarf, root);
    library->source = source_create(dwarf, library->shared_debug_file);
    library->functions = (struct functions){.file = file, .debug_file = library->debug_file};
    return library;
}

void library_destroy(struct library *library)
{
    map_deinit_and_free(&library->sites);
    source_destroy(library->source);
    functions_deinit(&library->functions);
    elf_file_destroy(library->shared_debug_file);
    elf_file_destroy(library->debug_file);
    elf_file_destroy(library->file);
    free(library->path);
    free(library);
}

/*
 * The JIT compilers are the VM's only Rust, and in packaged Rubies its only DWARF. Lines inside
 * them mean nothing to a Ruby programmer, and would cost more memory than all the rest of the
 * loader.
 */
static bool wants_source(struct library *library, uint64_t address)
{
    if (!library->source || !library->is_vm)
        return library->source;
    const char *symbol = functions_find(&library->functions, address).symbol;
    return !symbol || !symbol_is_mangled(symbol);
}

void library_load(struct library *library, uint64_t address)
{
    if (!library->is_loaded && library->file) {
        functions_find(&library->functions, address);
        if (library->is_vm)
            library->interpreter = interpreter_find(&library->functions);
    }
    library->is_loaded = true;
    if (wants_source(library, address))
        source_load(library->source, address);
}

bool library_is_loaded(struct library *library, uint64_t address)
{
    return library->is_loaded &&
           (!wants_source(library, address) || source_is_loaded(library->source, address));
}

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
static void add_frames(struct native_location *site, struct library *library,
                       struct profile *profile, const char *name, const struct source_place *places)
{
    const char *build_id = library->file ? elf_file_build_id(library->file) : NULL;
    for (size_t i = 0; i < site->count; i++) {
        const char *symbol = places[i].symbol ? places[i].symbol : MARKER_UNKNOWN;
        AUTO_FREE char *inlined = i ? function_name(symbol) : NULL;
        struct frame frame = {
            .kind = FRAME_NATIVE,
            .flags = inlined ? FRAME_INLINED : 0,
            .address = site->function,
            .name = profile_string(profile, inlined ? inlined : name),
            .file = path_of(profile, &places[i]),
            .line = places[i].line,
            .library = profile_string(profile, library->path),
            .build_id = profile_string(profile, build_id),
        };
        site->frames[i] = profile_frame(profile, &frame);
        frame.flags |= FRAME_DISPATCH;
        site->frames[site->count + i] = profile_frame(profile, &frame);
    }
}

static struct native_location *describe(struct library *library, struct profile *profile,
                                        uint64_t address)
{
    library_load(library, address);
    struct function function = {.start = address};
    if (library->file)
        function = functions_find(&library->functions, address);
    struct source_place places[SOURCE_MAX_DEPTH] = {0};
    size_t count =
        wants_source(library, address) ? source_find(library->source, address, places) : 0;
    count = count ? count : 1;

    const char *symbol = function.symbol ? function.symbol : places[0].symbol;
    const char *file_name = basename(library->path);
    AUTO_FREE char *name =
        symbol ? function_name(symbol) : xasprintf("%s+0x%" PRIx64, file_name, function.start);

    struct native_location *site = xmalloc(sizeof(*site) + 2 * count * sizeof(site->frames[0]));
    site->function = function.start;
    site->count = (uint16_t)count;
    site->traits = (library->is_vm ? vm_traits(library, &function, name) : 0) |
                   (symbol ? 0 : WEAVE_NAMELESS) |
                   (is_runtime(file_name, name) ? WEAVE_RUNTIME : 0);
    add_frames(site, library, profile, name, places);
    return site;
}

const struct native_location *library_known_site(struct library *library,
                                                 const struct profile *profile, uint64_t address)
{
    if (library->generation != profile->generation) {
        map_deinit_and_free(&library->sites);
        library->generation = profile->generation;
    }
    return map_get(&library->sites, address);
}

const struct native_location *library_site(struct library *library, struct profile *profile,
                                           uint64_t address)
{
    const struct native_location *known = library_known_site(library, profile, address);
    if (known)
        return known;
    struct native_location *site = describe(library, profile, address);
    map_put(&library->sites, address, site);
    return site;
}
