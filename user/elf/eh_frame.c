#include "elf/eh_frame.h"

#include <dwarf.h>

#define MAX_AUGMENTATION 16

int64_t eh_read_signed(struct reader *reader)
{
    size_t start = reader->position;
    uint64_t value = reader_varint(reader);
    size_t bits = 7 * (reader->position - start);
    if (bits && bits < 64 && value >> (bits - 1))
        value |= ~0ULL << bits;
    return (int64_t)value;
}

static uint64_t read_encoded_number(struct reader *reader, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return reader_uint(reader, 8);
    case DW_EH_PE_udata4:
        return reader_uint(reader, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)reader_uint(reader, 4);
    case DW_EH_PE_udata2:
        return reader_uint(reader, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)reader_uint(reader, 2);
    case DW_EH_PE_uleb128:
        return reader_varint(reader);
    case DW_EH_PE_sleb128:
        return (uint64_t)eh_read_signed(reader);
    default:
        reader->failed = true;
        return 0;
    }
}

/* `here` is the address of the bytes about to be read. */
static uint64_t read_encoded_address(struct reader *reader, uint8_t encoding, uint64_t here)
{
    uint64_t number = read_encoded_number(reader, encoding);
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        return here + number;
    if (encoding & 0xf0)
        reader->failed = true;
    return number;
}

/* Without section headers, the segment of .eh_frame_hdr tells where it starts, but not its end. */
static bool locate_by_segment(const struct elf_file *file, Elf64_Shdr *place)
{
    const Elf64_Phdr *index = elf_file_segment(file, PT_GNU_EH_FRAME);
    uint8_t header[12];
    if (!index || !elf_file_read(file, index->p_offset, header, sizeof(header)))
        return false;
    struct reader reader = reader_of(header + 4, sizeof(header) - 4);
    uint64_t address = read_encoded_address(&reader, header[1], index->p_vaddr + 4);
    const Elf64_Phdr *segment = reader.failed ? NULL : elf_file_segment_at(file, address);
    if (!segment)
        return false;
    uint64_t skipped = address - segment->p_vaddr;
    *place = (Elf64_Shdr){.sh_addr = address,
                          .sh_offset = segment->p_offset + skipped,
                          .sh_size = segment->p_filesz - skipped};
    return true;
}

static Elf64_Shdr locate(const struct elf_file *file)
{
    const Elf64_Shdr *section = elf_file_section(file, ".eh_frame");
    Elf64_Shdr place = {0};
    if (section)
        place = *section;
    else
        locate_by_segment(file, &place);
    if (place.sh_size <= EH_FRAME_MAX_SIZE)
        return place;
    elf_file_note_problem(file, "its .eh_frame is over %u MiB", EH_FRAME_MAX_SIZE >> 20);
    return (Elf64_Shdr){0};
}

uint64_t eh_frame_size(const struct elf_file *file)
{
    return locate(file).sh_size;
}

void eh_frame_init_from_bytes(struct eh_frame *frames, const void *bytes, size_t size,
                              uint64_t address)
{
    *frames = (struct eh_frame){.section = reader_of(bytes, size), .address = address};
}

void eh_frame_init(struct eh_frame *frames, const struct elf_file *file)
{
    Elf64_Shdr place = locate(file);
    void *bytes = elf_file_load(file, place.sh_offset, place.sh_size);
    eh_frame_init_from_bytes(frames, bytes, bytes ? place.sh_size : 0, place.sh_addr);
    frames->owned = bytes;
}

void eh_frame_deinit(struct eh_frame *frames)
{
    free(frames->owned);
    *frames = (struct eh_frame){0};
}

static struct reader read_record(struct reader *section)
{
    uint64_t length = reader_uint(section, 4);
    if (length == UINT32_MAX)
        length = reader_uint(section, 8);
    if (length == 0) /* the terminator */
        section->failed = true;
    return reader_part(section, length);
}

static bool read_augmentation(struct eh_common *common, const char *letters, struct reader *record)
{
    if (!letters[0])
        return true;
    if (letters[0] != 'z')
        return false;
    common->has_augmentation_data = true;
    struct reader data = reader_part(record, reader_varint(record));
    for (const char *letter = letters + 1; *letter; letter++) {
        if (*letter == 'R')
            common->address_encoding = (uint8_t)reader_uint(&data, 1);
        else if (*letter == 'S')
            common->is_signal_frame = true;
        else if (*letter == 'L')
            reader_uint(&data, 1);
        else if (*letter == 'P')
            read_encoded_number(&data, (uint8_t)reader_uint(&data, 1));
        else
            break;
    }
    return !data.failed;
}

static bool read_common(struct reader section, size_t position, struct eh_common *common)
{
    reader_seek(&section, position);
    struct reader record = read_record(&section);
    uint64_t id = reader_uint(&record, 4);
    uint64_t version = reader_uint(&record, 1);
    if (id != 0 || (version != 1 && version != 3))
        return false;
    char letters[MAX_AUGMENTATION];
    size_t length = 0;
    while ((letters[length] = (char)reader_uint(&record, 1)))
        if (++length == sizeof(letters))
            return false;

    *common = (struct eh_common){.position = position};
    common->code_alignment = reader_varint(&record);
    common->data_alignment = eh_read_signed(&record);
    common->return_register = version == 1 ? reader_uint(&record, 1) : reader_varint(&record);
    if (!read_augmentation(common, letters, &record))
        return false;
    common->program = reader_part(&record, reader_left(&record));
    return !record.failed;
}

static bool read_function(struct eh_frame *frames, struct reader *record,
                          struct eh_function *function)
{
    size_t position = (size_t)(record->data - frames->section.data);
    uint64_t back = reader_uint(record, 4);
    if (back == 0 || back > position)
        return false;
    if (!frames->has_common || frames->common.position != position - back)
        frames->has_common = read_common(frames->section, position - back, &frames->common);
    if (!frames->has_common)
        return false;

    uint8_t encoding = frames->common.address_encoding;
    function->common = &frames->common;
    function->start = read_encoded_address(record, encoding, frames->address + position + 4);
    function->size = read_encoded_number(record, encoding);
    if (frames->common.has_augmentation_data)
        reader_bytes(record, reader_varint(record));
    function->program = reader_part(record, reader_left(record));
    return !record->failed && function->size && function->size <= UINT64_MAX - function->start;
}

bool eh_frame_next(struct eh_frame *frames, struct eh_function *function)
{
    while (reader_left(&frames->section)) {
        struct reader record = read_record(&frames->section);
        if (!record.failed && read_function(frames, &record, function))
            return true;
    }
    return false;
}
