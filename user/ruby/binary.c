#include "ruby/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "arch_machine.h"
#include "elf/debug_file.h"
#include "elf/symtab.h"
#include "proc/proc.h"
#include "ruby/signature.h"

/* Past these, what was learnt is forgotten and learnt again when needed. */
#define MAX_RUBIES 256
#define MAX_OTHERS 16384

/* The search for debug files holds no more than this many open at once. */
#define DEBUG_FILE_DESCRIPTORS 5

#define X(name) #name,
static const char *const anchor_names[ANCHOR_COUNT] = {RUBY_ANCHORS(X) RUBY_OPTIONAL_ANCHORS(X)};
#undef X

/* Reading a layout from DWARF can take a good part of a second. */
struct layout_job {
    struct ruby_binary *binary;
    struct ruby_version version;
    struct layout_sources sources; /* it owns all but the given BTF */
    bool has_thread;
    bool is_done;
    int error; /* an errno, if the result might be another on a second try */
    pthread_t thread;
};

/* Waits for the binary's job, if it has one. Returns that job's `error`. */
static int end_job(struct ruby_binary *binary)
{
    AUTO_FREE struct layout_job *job = STEAL(binary->job);
    if (!job)
        return 0;
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    elf_file_destroy(job->sources.binary);
    cleanup_close(&job->sources.root);
    free((char *)job->sources.path);
    return job->error;
}

void ruby_binaries_deinit(struct ruby_binaries *binaries)
{
    map_for_each (slot, &binaries->rubies)
        end_job(slot->pointer);
    map_deinit_and_free(&binaries->rubies);
    map_deinit(&binaries->others);
}

/* The last that is needed is found only if all are. */
static void find_anchors(struct ruby_binary *binary, struct elf_symbols *symbols)
{
    for (size_t i = 0; i < ANCHOR_COUNT; i++) {
        const Elf64_Sym *symbol = elf_symbols_find(symbols, anchor_names[i]);
        if (!symbol && i <= ANCHOR_rb_cRational) {
            fail(&binary->refusal, "its binary lacks the symbol %s", anchor_names[i]);
            return;
        }
        binary->anchors[i] = symbol ? symbol->st_value : 0;
    }
}

/* A program that is fully static, or that has a copy relocation, holds the variable itself. */
static void find_environ(struct ruby_binary *binary, struct elf_symbols *symbols)
{
    uint64_t slot = elf_symbols_import_slot(symbols, "environ")
                        ?: elf_symbols_import_slot(symbols, "__environ");
    const Elf64_Sym *own =
        slot ? NULL : elf_symbols_find(symbols, "environ") ?: elf_symbols_find(symbols, "__environ");
    binary->imports_environ = slot;
    binary->environ_address = own ? own->st_value : slot;
}

static bool read_identity(struct ruby_binary *binary, struct elf_file *file,
                          struct elf_symbols *symbols, struct ruby_version *version,
                          struct error *err)
{
    const Elf64_Sym *symbol = elf_symbols_find(symbols, "ruby_version");
    size_t size = symbol && symbol->st_size < sizeof(binary->version) ? symbol->st_size : 0;
    if (!size || !elf_file_read_address(file, symbol->st_value, binary->version, size) ||
        !ruby_version_parse(binary->version, version)) {
        strcpy(binary->version, "?");
        return fail(err, "its binary gives no version");
    }
    if (elf_file_header(file)->e_machine != ARCH_ELF_MACHINE)
        return fail(err, "it is not built for " ARCH_NAME);

    static const char glibc[] = "libc.so.6";
    binary->uses_glibc =
        symbols->dynamic.names &&
        memmem(symbols->dynamic.names, symbols->dynamic.names_size, glibc, sizeof(glibc));
    return true;
}

static void *run_job(void *context)
{
    struct layout_job *job = context;
    struct ruby_binary *binary = job->binary;
    struct error err;
    errno = 0;
    bool has_layout = layout_init(&binary->layout, job->version, &job->sources, &err);
    job->error = is_resource_error(errno) ? errno : 0;
    binary->usable = has_layout && binary->anchors[ANCHOR_rb_cRational];
    if (!has_layout)
        binary->refusal = err;
    __atomic_store_n(&job->is_done, true, __ATOMIC_RELEASE);
    return NULL;
}

static bool has_symtab(const struct elf_file *file)
{
    return file && elf_file_section_of_type(file, SHT_SYMTAB);
}

/*
 * A program that only links against libruby may hold a copy of ruby_version, but not the VM's
 * functions. One that embeds a static Ruby may export nothing, so .symtab counts too. Its
 * .gnu_debugdata would cost more to read, and has too few of the anchors.
 */
static const Elf64_Phdr *find_vm_code(struct elf_file *file, struct elf_symbols *symbols)
{
    const char *name = anchor_names[ANCHOR_rb_sym_immortal_count];
    const Elf64_Sym *function = has_symtab(file) && elf_file_is_program(file)
                                    ? elf_symbols_find(symbols, name)
                                    : elf_symbols_find_exported(symbols, name);
    return function ? elf_file_segment_at(file, function->st_value) : NULL;
}

/* For a program that no symbol shows to hold a VM. */
static const Elf64_Phdr *find_stripped_vm_code(const struct elf_symbols *symbols,
                                               struct ruby_binary *binary)
{
    const struct elf_file *file = symbols->file;
    return elf_file_is_program(file) &&
                   ruby_signature_find(symbols, binary->version, sizeof(binary->version))
               ? elf_file_segment_at(file, elf_file_header(file)->e_entry)
               : NULL;
}

static void fail_stripped(struct error *err, const struct elf_file *file)
{
    const char *problem = elf_file_problem(file);
    fail(err, "it is %s and stripped, so no symbol leads to its VM%s%.800s",
         elf_file_segment(file, PT_INTERP) ? "linked into its program" : "fully static",
         problem ? ", and " : "", problem ?: "");
    fail_advise(err, "Install its debug file, or run a build that is not stripped");
}

/* The ELF reader takes what it cannot read to be missing, and only errno tells the difference. */
static bool was_read_whole(void)
{
    return errno != EIO && errno != ESTALE && !is_resource_error(errno);
}

/*
 * Sets `*found` if the file holds a VM. It fails, with errno, if the answer might be another on a
 * second try: a debug file that could not be opened would change the layout without a word.
 */
static bool recognise(const struct ruby_binaries *binaries, int fd, const struct mapping *mapping,
                      pid_t pid, struct ruby_binary **found)
{
    struct error not_elf;
    errno = 0;
    AUTO_ELF_FILE struct elf_file *file = elf_file_create(fd, &not_elf);
    if (!file)
        return was_read_whole();
    CLEANUP(elf_symbols_deinit) struct elf_symbols symbols;
    elf_symbols_init(&symbols, file);
    AUTO_FREE struct ruby_binary *candidate = xcalloc(1, sizeof(*candidate));
    const Elf64_Phdr *named_code = find_vm_code(file, &symbols);
    const Elf64_Phdr *code = named_code ?: find_stripped_vm_code(&symbols, candidate);
    if (!code || !was_read_whole())
        return was_read_whole();

    AUTO_CLOSE int root = mapping_open_root(mapping, pid);
    if ((root < 0 && is_resource_error(errno)) || !proc_can_open(DEBUG_FILE_DESCRIPTORS))
        return false;
    struct ruby_binary *binary = *found = STEAL(candidate);
    binary->code_offset = code->p_offset;
    binary->code_address = code->p_vaddr;
    AUTO_ELF_FILE struct elf_file *debug_file =
        named_code ? NULL : elf_find_debug_file(file, root, mapping->path);
    if (debug_file)
        elf_symbols_use_debug_file(&symbols, debug_file);
    if (!named_code && !has_symtab(file) && !has_symtab(debug_file)) {
        fail_stripped(&binary->refusal, file);
        return true;
    }
    find_environ(binary, &symbols);
    struct ruby_version version;
    if (!read_identity(binary, file, &symbols, &version, &binary->refusal))
        return true;
    find_anchors(binary, &symbols);
    binary->job = xmalloc(sizeof(*binary->job));
    *binary->job = (struct layout_job){
        binary, version, .sources = {binaries->given, STEAL(file), root, xstrdup(mapping->path)}};
    root = -1;
    return true;
}

/* Starts or ends the binary's job. If that failed, so does this, with errno, and forgets the
 * binary. */
static bool advance_job(struct ruby_binaries *binaries, uint64_t fingerprint,
                        struct ruby_binary **found)
{
    struct layout_job *job = *found ? (*found)->job : NULL;
    if (!job)
        return true;
    if (!job->has_thread && binaries->in_background)
        job->has_thread = pthread_create(&job->thread, NULL, run_job, job) == 0;
    if (!job->has_thread)
        run_job(job);
    else if (binaries->in_background && !__atomic_load_n(&job->is_done, __ATOMIC_ACQUIRE))
        return true;
    int error = end_job(*found);
    if (error) {
        free(map_remove(&binaries->rubies, fingerprint));
        *found = NULL;
        errno = error;
    }
    return !error;
}

/* Takes over `fd`. On failure, with errno, nothing is remembered of the file. */
static bool find_binary_in(struct ruby_binaries *binaries, int fd, const struct mapping *mapping,
                           pid_t pid, struct ruby_binary **found)
{
    uint64_t fingerprint = file_fingerprint(fd);
    *found = fingerprint ? map_get(&binaries->rubies, fingerprint) : NULL;
    if (!fingerprint || *found || map_get_number(&binaries->others, fingerprint)) {
        close(fd);
        return fingerprint && advance_job(binaries, fingerprint, found);
    }
    if (binaries->rubies.count >= MAX_RUBIES || binaries->others.count >= MAX_OTHERS)
        ruby_binaries_deinit(binaries);
    if (!recognise(binaries, fd, mapping, pid, found))
        return false;
    if (*found)
        map_put(&binaries->rubies, fingerprint, *found);
    else
        map_put_number(&binaries->others, fingerprint, true);
    return advance_job(binaries, fingerprint, found);
}

bool ruby_may_be_in(struct ruby_binaries *binaries, pid_t pid, const struct mapping *mapping)
{
    struct ruby_binary *binary;
    int fd = mapping_open(mapping, pid);
    return fd < 0 || !find_binary_in(binaries, fd, mapping, pid, &binary) || binary;
}

/* For a mapping whose open has just failed. Only a file with Ruby's name is worth a complaint. */
static bool may_pass_over(const struct mapping *mapping, pid_t pid, struct error *err)
{
    if (is_resource_error(errno))
        return proc_fail(err, pid, "files");
    AUTO_CLOSE int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    if (root < 0)
        return proc_fail(err, pid, "files");
    return !strstr(mapping->path, "libruby") || !proc_is_alive(pid) ||
           fail(err,
                "cannot open %s of process %d. If it was deleted or replaced, that takes "
                "CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN",
                mapping->path, pid);
}

bool ruby_find_image(struct ruby_binaries *binaries, pid_t pid, struct ruby_image *image,
                     struct error *err)
{
    *image = (struct ruby_image){0};
    CLEANUP(mappings_deinit) struct mappings mappings;
    if (!mappings_init(&mappings, pid, err))
        return false;

    bool complete = true;
    vec_for_each (mapping, &mappings.list) {
        if (!mapping->inode)
            continue;
        int fd = mapping_open(mapping, pid);
        if (fd < 0) {
            complete = complete && may_pass_over(mapping, pid, err);
            continue;
        }
        if (!find_binary_in(binaries, fd, mapping, pid, &image->binary))
            complete = complete && proc_fail(err, pid, "files");
        if (image->binary) {
            image->bias = mapping->start - mapping->offset + image->binary->code_offset -
                          image->binary->code_address;
            image->file = (struct mapped_file){mapping->device, mapping->inode};
            return true;
        }
    }
    return complete;
}
