#include "ruby/attach.h"

#include "arch_tls.h"
#include "base/memory_cache.h"
#include "cruby.h"
#include "ruby/check.h"
#include "ruby/check_features.h"
#include "ruby/code.h"
#include "ruby/gc_counts.h"
#include "ruby/objects.h"
#include "ruby/offsets.h"
#include "ruby/private.h"
#include "ruby/ractor_gc.h"

struct anchors {
    const struct ruby_image *image;
    const struct memory *memory;
};

static uint64_t address_of(const struct anchors *anchors, enum anchor anchor)
{
    uint64_t linked = anchors->image->binary->anchors[anchor];
    return linked ? anchors->image->bias + linked : 0;
}

/* Where the function loads from, `from_end` loads before its last. */
static uint64_t place_read_by(const struct anchors *anchors, enum anchor function,
                              unsigned from_end)
{
    struct trail trail;
    return code_trace(anchors->memory, address_of(anchors, function), from_end + 1, &trail)
               ? trail_address(anchors->memory, &trail, from_end)
               : 0;
}

/* rb_errinfo() returns a member of the current execution context. */
static bool locate_ec(struct vm *vm, const struct anchors *anchors)
{
    struct trail trail;
    if (!code_trace(anchors->memory, address_of(anchors, ANCHOR_rb_errinfo), 2, &trail))
        return false;
    if (trail.root == TRAIL_ABSOLUTE) {
        vm->ec_source = EC_IN_GLOBAL;
        vm->ec_place = trail_address(anchors->memory, &trail, 1);
        return vm->ec_place && vm->thread.pthread;
    }
    unsigned stride =
        anchors->image->binary->uses_glibc ? TLS_DTV_STRIDE_GLIBC : TLS_DTV_STRIDE_MUSL;
    vm->ec_source = trail.root == TRAIL_STATIC_TLS ? EC_IN_STATIC_TLS : EC_IN_MODULE_TLS;
    vm->ec_place = trail.offsets[0];
    vm->dtv_offset = (uint32_t)trail.module * stride;
    return trail.loads == 2;
}

/* With another collector than the default, these functions are not simple, and `gc` stays zero. */
static void locate_gc(struct ruby_vm *vm, const struct anchors *anchors)
{
    struct trail running, count;
    const struct memory *memory = anchors->memory;
    if (!code_trace(memory, address_of(anchors, ANCHOR_rb_during_gc), 3, &running) ||
        !code_trace(memory, address_of(anchors, ANCHOR_rb_gc_count), 3, &count) ||
        running.shift % 32 != GC_RUNNING_BIT ||
        trail_address(memory, &running, 1) != trail_address(memory, &count, 1) ||
        trail_address(memory, &count, 1) - vm->address >= LAYOUT_MAX_STRUCT)
        return;
    uint32_t distance = gc_counts_distance(vm->layout.version);
    vm->walker.gc = (struct vm_gc){
        /* gcc for arm64 may load the flags as the upper half of a word. */
        .flags = trail_address(memory, &running, 0) + running.shift / 32 * sizeof(uint32_t),
        .counts = trail_address(memory, &count, 0) - distance,
        .total = distance,
        .compacting_flag = gc_compacting_flag(vm->layout.version),
    };
    ruby_locate_gc_counts(vm, memory);
}

/* The VM has them in 3.2. From 4.0 on, they are the first member of an exported struct. */
static uint64_t locate_shapes(const struct ruby_vm *vm, const struct anchors *anchors)
{
    const struct memory *memory = anchors->memory;
    if (layout_has(&vm->layout, MEMBER_VM_SHAPES))
        return ruby_member(&(struct ruby){vm, memory}, vm->address, MEMBER_VM_SHAPES);
    uint64_t tree = address_of(anchors, ANCHOR_rb_shape_tree);
    uint64_t function = address_of(anchors, ANCHOR_rb_shape_get_shape_by_id);
    return tree ? memory_word(memory, tree) : function ? code_result_for_zero(memory, function) : 0;
}

/* From 4.1 on, a frame's pc and iseq are stale while ZJIT is on, so that must be known. */
static bool can_follow_zjit(const struct ruby_vm *vm, const struct anchors *anchors,
                            struct error *err)
{
    if (!vm->walker.zjit.jit_return)
        return true;
    /* That variable is not exported, so a binary that has it would have ZJIT's too. */
    if (!vm->walker.zjit_switch)
        return address_of(anchors, ANCHOR_ruby_single_main_ractor) ||
               fail(err, "its binary is stripped, and does not tell whether ZJIT is on");
    return (layout_has(&vm->layout, MEMBER_ZJIT_FRAME_PC) &&
            layout_has(&vm->layout, MEMBER_ZJIT_FRAME_ISEQ)) ||
           fail(err, "it has ZJIT, but no zjit_jit_frame with a pc and an iseq");
}

static bool locate(struct ruby_vm *vm, const struct anchors *anchors, struct error *err)
{
    vm->walker.symbols = place_read_by(anchors, ANCHOR_rb_sym_immortal_count, 0);
    vm->variable = place_read_by(anchors, ANCHOR_rb_get_coverages, 1);
    vm->address = memory_word(anchors->memory, vm->variable);
    if (!vm->walker.symbols)
        return fail(err, "the code of rb_sym_immortal_count does not lead to the symbol table");
    if (!vm->address)
        return fail(err, "the code of rb_get_coverages does not lead to the VM");
    if (!locate_ec(&vm->walker, anchors))
        return fail(err, "the code of rb_errinfo does not lead to the execution context");
    if (!ruby_has_gc_per_ractor(vm->layout.version))
        locate_gc(vm, anchors);
    vm->walker.yjit_switch = address_of(anchors, ANCHOR_rb_yjit_enabled_p);
    vm->walker.zjit_switch = address_of(anchors, ANCHOR_rb_zjit_entry);
    return can_follow_zjit(vm, anchors, err);
}

/* Until ld.so has mapped all of a library, its variables show other bytes of the file. */
static bool holds_class(const struct memory *memory, uint64_t variable)
{
    uint64_t class = memory_word(memory, variable);
    return class && !(class % sizeof(uint64_t)) &&
           (memory_word(memory, class) & CRUBY_TYPE_MASK) == CRUBY_T_CLASS;
}

/* Complex is defined after the VM, its main thread and Rational. */
bool ruby_has_started(const struct ruby_image *image, const struct memory *memory)
{
    return holds_class(memory, address_of(&(struct anchors){image, memory}, ANCHOR_rb_cComplex));
}

static bool has_ended(const struct ruby_vm *vm, const struct memory *memory)
{
    return vm->variable && !memory_word(memory, vm->variable);
}

static bool fail_self_check(struct error *err, const struct ruby_vm *vm)
{
    fail_within(err, "its layout (%s) fails the self-check", vm->layout.source);
    return fail_advise(err, "Install its debug symbols, or describe it with --btf");
}

enum attach_outcome ruby_attach(struct ruby_vm *vm, const struct ruby_image *image,
                                const struct memory *memory, struct error *err)
{
    const struct ruby_binary *binary = image->binary;
    if (!binary->usable) {
        *err = binary->refusal;
        return ATTACH_REFUSED;
    }
    const struct anchors live = {image, memory};
    if (!ruby_has_started(image, memory))
        return ATTACH_TOO_EARLY;

    struct memory_cache cache;
    memory_cache_init(&cache, memory);
    const struct anchors cached = {image, &cache.memory};
    *vm = (struct ruby_vm){.layout = binary->layout};
    const struct known_class classes[] = {
        {"Rational", address_of(&live, ANCHOR_rb_cRational)},
        {"Complex", address_of(&live, ANCHOR_rb_cComplex)},
    };
    bool passes = walker_offsets_from(&vm->layout, &vm->walker, err) && locate(vm, &cached, err) &&
                  ruby_check(vm, memory, classes, ARRAY_SIZE(classes), err);
    if (passes) {
        vm->walker.shapes = locate_shapes(vm, &cached);
        ruby_check_features(vm, memory);
        if (ruby_has_gc_per_ractor(vm->layout.version))
            ruby_locate_ractor_gc(vm, memory, address_of(&live, ANCHOR_ruby_single_main_ractor));
    }
    /* A process that ended meanwhile has failed whichever checks were left. */
    if (!ruby_has_started(image, memory))
        return ATTACH_TOO_EARLY;
    if (has_ended(vm, memory))
        return ATTACH_TOO_LATE;
    if (passes)
        return ATTACH_DONE;
    fail_self_check(err, vm);
    return ATTACH_REFUSED;
}

bool ruby_attach_now(struct ruby_vm *vm, const struct ruby_image *image,
                     const struct memory *memory, struct error *err)
{
    enum attach_outcome outcome = ruby_attach(vm, image, memory, err);
    if (outcome == ATTACH_TOO_EARLY || outcome == ATTACH_TOO_LATE)
        fail(err, "its VM is starting or ending. Try again");
    return outcome == ATTACH_DONE;
}

bool ruby_recheck(const struct ruby_vm *vm, const struct memory *memory, struct error *err)
{
    return vm->frames_checked || ruby_check_frames(vm, memory, err) ||
           !memory_word(memory, vm->walker.main_thread) || has_ended(vm, memory) ||
           fail_self_check(err, vm);
}

void ruby_vm_shortcomings(const struct ruby_vm *vm, void (*report)(void *context, const char *text),
                          void *context)
{
    if (ruby_version_at_least(vm->layout.version, 4, 1))
        report(context, "this rbpf has been tested only on a development version of Ruby 4.1");
    if (!vm->walker.thread.name)
        report(context, "thread names fail the self-check, and are left out");
    if (!vm->walker.gc.flags)
        report(context, "the garbage collector cannot be read, so there are no GC states, and "
                        "sampling is dearer");
    if (!vm->walker.gvl_owner)
        report(context, "thread states fail the self-check: all time on a CPU counts as running, "
                        "and waiting is left out");
    if (!vm->walker.ec.locals)
        report(context, "fiber-local variables fail the self-check, so no label is ever set");
    if (!vm->walker.shapes && layout_has(&vm->layout, MEMBER_SHAPE))
        report(context, "its object shapes were not found, so no context or label is read from an "
                        "instance variable");
}
