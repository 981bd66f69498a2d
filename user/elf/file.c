#include "elf/file.h"

#include "base/reader.h"
#include "base/text.h"
#include "base/vec.h"
#include "elf/compression.h"

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MAX_SEGMENTS 256
#define MAX_SECTION_NAMES (1 << 20)
#define MAX_DYNAMIC_ENTRIES 64
#define MAX_NOTES 65536

struct elf_file {
    int fd;
    uint64_t size;
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    size_t segment_count;
    Elf64_Shdr *sections;
    size_t section_count;
    char *names;
    size_t names_size;
    bool build_id_sought;
    char build_id[ELF_BUILD_ID_TEXT];
    Elf *libelf;
    VEC(void *) decompressed; /* the sections that libelf has from us */
    _Atomic(char *) problem;
};

const char *elf_file_problem(const struct elf_file *file)
{
    return file ? file->problem : NULL;
}

void elf_file_note_problem(const struct elf_file *file, const char *format, ...)
{
    char *none = NULL;
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    if (!atomic_compare_exchange_strong(&((struct elf_file *)file)->problem, &none, text))
        free(text);
}

static bool within_file(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset;
}

bool elf_file_read(const struct elf_file *file, uint64_t offset, void *out, size_t size)
{
    if (!within_file(file, offset, size))
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->fd, (char *)out + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

void *elf_file_load(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (!within_file(file, offset, size))
        return NULL;
    if (size > ELF_MAX_READ) {
        elf_file_note_problem(file, "one of its sections is over %llu MiB", ELF_MAX_READ >> 20);
        return NULL;
    }
    AUTO_FREE char *bytes = xmalloc(size + 1);
    bytes[size] = '\0';
    if (elf_file_read(file, offset, bytes, size))
        return STEAL(bytes);
    elf_file_note_problem(file, "it could not be read, or was cut short while in use");
    return NULL;
}

static void read_segments(struct elf_file *file)
{
    const Elf64_Ehdr *header = &file->header;
    if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > MAX_SEGMENTS)
        return;
    file->segments = elf_file_load(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
    file->segment_count = file->segments ? header->e_phnum : 0;
}

static void read_sections(struct elf_file *file)
{
    const Elf64_Ehdr *header = &file->header;
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shstrndx >= header->e_shnum)
        return;
    file->sections = elf_file_load(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    if (!file->sections)
        return;
    const Elf64_Shdr *names = &file->sections[header->e_shstrndx];
    if (names->sh_size <= MAX_SECTION_NAMES)
        file->names = elf_file_load(file, names->sh_offset, names->sh_size);
    if (file->names) {
        file->names_size = names->sh_size;
        file->section_count = header->e_shnum;
    }
}

struct elf_file *elf_file_create(int fd, struct error *err)
{
    AUTO_ELF_FILE struct elf_file *file = xcalloc(1, sizeof(*file));
    file->fd = fd;
    struct stat status;
    if (fstat(fd, &status) != 0) {
        fail_errno(err, "cannot examine the file");
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        fail(err, "not a regular file");
        return NULL;
    }
    file->size = (uint64_t)status.st_size;
    const unsigned char *ident = file->header.e_ident;
    if (!elf_file_read(file, 0, &file->header, sizeof(file->header)) ||
        memcmp(ident, ELFMAG, SELFMAG) != 0) {
        fail(err, "not an ELF file");
        return NULL;
    }
    if (ident[EI_CLASS] != ELFCLASS64 || ident[EI_DATA] != ELFDATA2LSB) {
        fail(err, "not a 64-bit little-endian ELF file");
        return NULL;
    }
    read_segments(file);
    read_sections(file);
    if (file->header.e_shoff && !file->section_count)
        elf_file_note_problem(file, "its section headers are damaged or too many");
    return STEAL(file);
}

struct elf_file *elf_file_create_from_bytes(const void *bytes, size_t size, struct error *err)
{
    int fd = memfd_create("elf", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, bytes, size) == (ssize_t)size)
        return elf_file_create(fd, err);
    fail_errno(err, "cannot copy an ELF image");
    cleanup_close(&fd);
    return NULL;
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->libelf);
    vec_for_each (bytes, &file->decompressed)
        free(*bytes);
    vec_deinit(&file->decompressed);
    cleanup_close(&file->fd);
    free(file->segments);
    free(file->sections);
    free(file->names);
    free(file->problem);
    free(file);
}

const Elf64_Ehdr *elf_file_header(const struct elf_file *file)
{
    return &file->header;
}

uint64_t elf_file_size(const struct elf_file *file)
{
    return file->size;
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return NULL;
}

const Elf64_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

bool elf_file_is_program(const struct elf_file *file)
{
    if (file->header.e_type == ET_EXEC || elf_file_segment(file, PT_INTERP))
        return true;
    /* Only a flag tells a static PIE from a library. */
    const Elf64_Phdr *dynamic = elf_file_segment(file, PT_DYNAMIC);
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t count = dynamic ? dynamic->p_filesz / sizeof(*entries) : 0;
    count = count < ARRAY_SIZE(entries) ? count : ARRAY_SIZE(entries);
    if (!count || !elf_file_read(file, dynamic->p_offset, entries, count * sizeof(*entries)))
        return !dynamic;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == DT_FLAGS_1)
            return entries[i].d_un.d_val & DF_1_PIE;
    return false;
}

bool elf_file_read_address(const struct elf_file *file, uint64_t address, void *out, size_t size)
{
    const Elf64_Phdr *segment = elf_file_segment_at(file, address);
    if (!segment)
        return false;
    uint64_t skipped = address - segment->p_vaddr;
    return size <= segment->p_filesz - skipped &&
           elf_file_read(file, segment->p_offset + skipped, out, size);
}

bool elf_file_load_bias(const struct elf_file *file, uint64_t start, uint64_t offset,
                        bool executable, uint64_t *bias)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type != PT_LOAD || (executable && !(segment->p_flags & PF_X)))
            continue;
        uint64_t first_page = segment->p_offset & -(uint64_t)getpagesize();
        if (offset >= first_page && offset < segment->p_offset + segment->p_filesz) {
            *bias = start - offset + segment->p_offset - segment->p_vaddr;
            return true;
        }
    }
    return false;
}

const Elf64_Shdr *elf_file_section_at_index(const struct elf_file *file, size_t index)
{
    if (index >= file->section_count)
        return NULL;
    const Elf64_Shdr *section = &file->sections[index];
    bool has_bytes = section->sh_type != SHT_NULL && section->sh_type != SHT_NOBITS;
    if (!has_bytes || within_file(file, section->sh_offset, section->sh_size))
        return has_bytes ? section : NULL;
    elf_file_note_problem(file, "one of its sections lies beyond its end");
    return NULL;
}

static const char *section_name(const struct elf_file *file, const Elf64_Shdr *section)
{
    return section->sh_name < file->names_size ? file->names + section->sh_name : "";
}

const Elf64_Shdr *elf_file_section(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->section_count; i++)
        if (strcmp(section_name(file, &file->sections[i]), name) == 0)
            return elf_file_section_at_index(file, i);
    return NULL;
}

const Elf64_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_type == type)
            return elf_file_section_at_index(file, i);
    return NULL;
}

static void *decompress(const struct elf_file *file, const char *name, const void *bytes,
                        size_t *size)
{
    void *full = decompress_section(bytes, size, ELF_MAX_READ);
    if (!full)
        elf_file_note_problem(
            file, "its %.64s is damaged, too large, or compressed with neither zlib nor zstd",
            name);
    return full;
}

void *elf_file_load_section(const struct elf_file *file, const char *name, size_t *size)
{
    const Elf64_Shdr *section = elf_file_section(file, name);
    if (!section)
        return NULL;
    *size = section->sh_size;
    AUTO_FREE uint8_t *bytes = elf_file_load(file, section->sh_offset, section->sh_size);
    if (!bytes || !(section->sh_flags & SHF_COMPRESSED))
        return STEAL(bytes);
    return decompress(file, name, bytes, size);
}

void elf_format_build_id(char text[ELF_BUILD_ID_TEXT], const uint8_t *id, size_t size)
{
    text[0] = '\0';
    for (size_t i = 0; i < size && size <= ELF_BUILD_ID_TEXT / 2; i++)
        snprintf(text + 2 * i, 3, "%02x", id[i]);
}

static void find_build_id(struct elf_file *file, uint64_t offset, uint64_t size)
{
    AUTO_FREE void *notes = size <= MAX_NOTES ? elf_file_load(file, offset, size) : NULL;
    struct reader reader = reader_of(notes, notes ? size : 0);
    while (reader_left(&reader)) {
        uint64_t name_size = reader_uint(&reader, 4);
        uint64_t id_size = reader_uint(&reader, 4);
        uint64_t type = reader_uint(&reader, 4);
        const uint8_t *name = reader_bytes(&reader, (name_size + 3) & ~3ULL);
        const uint8_t *id = reader_bytes(&reader, (id_size + 3) & ~3ULL);
        if (!name || !id || type != NT_GNU_BUILD_ID || name_size != sizeof(ELF_NOTE_GNU) ||
            memcmp(name, ELF_NOTE_GNU, name_size) != 0)
            continue;
        elf_format_build_id(file->build_id, id, id_size);
        return;
    }
}

const char *elf_file_build_id(struct elf_file *file)
{
    if (!file->build_id_sought) {
        file->build_id_sought = true;
        /* The section first: a separate debug file's segments describe the file it came from. */
        const Elf64_Shdr *section = elf_file_section(file, ".note.gnu.build-id");
        if (section)
            find_build_id(file, section->sh_offset, section->sh_size);
        for (size_t i = 0; i < file->segment_count && !file->build_id[0]; i++)
            if (file->segments[i].p_type == PT_NOTE)
                find_build_id(file, file->segments[i].p_offset, file->segments[i].p_filesz);
    }
    return file->build_id[0] ? file->build_id : NULL;
}

static uint64_t decompressed_size(const struct elf_file *file, const Elf64_Shdr *section)
{
    Elf64_Chdr header;
    if ((section->sh_flags & SHF_COMPRESSED) &&
        elf_file_read(file, section->sh_offset, &header, sizeof(header)))
        return header.ch_size;
    /* The older GNU form: "ZLIB", then the size in big-endian. */
    uint64_t size;
    if (text_starts_with(section_name(file, section), ".zdebug") &&
        elf_file_read(file, section->sh_offset + 4, &size, sizeof(size)))
        return be64toh(size);
    return 0;
}

static bool fits_libelf(const struct elf_file *file)
{
    /* libelf would decompress the names, and so find sections that are not counted here. */
    if (file->sections[file->header.e_shstrndx].sh_flags & SHF_COMPRESSED)
        return false;
    uint64_t total = 0;
    for (size_t i = 0; i < file->section_count && total <= ELF_MAX_LIBELF; i++) {
        const Elf64_Shdr *section = elf_file_section_at_index(file, i);
        if (!section)
            continue;
        uint64_t decompressed = decompressed_size(file, section);
        if (decompressed > ELF_MAX_LIBELF)
            return false;
        total += section->sh_size + decompressed;
    }
    return total <= ELF_MAX_LIBELF;
}

static bool is_hidden(const char *name)
{
    static const char *const parts[] = {"debug_loc",    "debug_mac",   "debug_frame",
                                        "debug_pub",    "debug_types", "debug_sup",
                                        "debugaltlink", ".dwo",        "debuglto"};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

/* libelf reads zstd only from 0.189 on, and only if it was built so. False if it is damaged. */
static bool decompress_if_zstd(struct elf_file *file, Elf_Scn *section, const char *name)
{
    Elf64_Shdr *header = elf64_getshdr(section);
    const Elf64_Chdr *form = header->sh_flags & SHF_COMPRESSED ? elf64_getchdr(section) : NULL;
    Elf_Data *data = form && form->ch_type == ELFCOMPRESS_ZSTD ? elf_getdata(section, NULL) : NULL;
    if (!data)
        return true;
    size_t size = data->d_size;
    void *full = decompress(file, name, data->d_buf, &size);
    if (!full)
        return false;
    vec_push(&file->decompressed, full);
    data->d_buf = full;
    data->d_type = ELF_T_BYTE;
    data->d_size = header->sh_size = size;
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    return true;
}

/* Changes only libelf's copy of the file. libdw passes over a section that has no bytes. */
static void prepare_sections(struct elf_file *file)
{
    Elf *elf = file->libelf;
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && (is_hidden(name) || !decompress_if_zstd(file, section, name)))
            header->sh_type = SHT_NOBITS;
    }
}

Elf *elf_file_libelf(struct elf_file *file)
{
    if (file->libelf || !file->section_count || elf_version(EV_CURRENT) == EV_NONE)
        return file->libelf;
    if (!fits_libelf(file)) {
        elf_file_note_problem(file, "its sections may take over %llu MiB", ELF_MAX_LIBELF >> 20);
        return NULL;
    }
    file->libelf = elf_begin(file->fd, ELF_C_READ, NULL);
    if (file->libelf)
        prepare_sections(file);
    else
        elf_file_note_problem(file, "libelf cannot read it: %s", elf_errmsg(-1));
    return file->libelf;
}
