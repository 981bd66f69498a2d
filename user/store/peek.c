#include "store/peek.h"

#include <sys/stat.h>

#include "base/reader.h"
#include "store/format.h"

/* A section's kind and size, and the numbers of a status up to its count of samples. */
#define STATUS_START_SIZE 96

struct chunk {
    off_t offset; /* of its payload */
    struct chunk_header header;
};

typedef VEC(struct chunk) chunk_list;

static void chunk_list_deinit(chunk_list *chunks)
{
    vec_deinit(chunks);
}

static bool has_header(int fd)
{
    struct {
        char magic[STORE_MAGIC_SIZE];
        uint32_t version;
    } header;
    return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
           memcmp(header.magic, STORE_MAGIC, STORE_MAGIC_SIZE) == 0 &&
           header.version == STORE_VERSION;
}

/* Returns whether they reach the end of the file. */
static bool list_chunks(int fd, chunk_list *chunks)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return false;
    off_t offset = STORE_HEADER_SIZE;
    for (struct chunk_header header; offset < file.st_size;) {
        if (pread(fd, &header, sizeof(header), offset) != sizeof(header) ||
            chunk_header_crc(&header) != header.header_crc || header.stored_size > CHUNK_MAX_SIZE)
            return false;
        struct chunk chunk = {offset + (off_t)sizeof(header), header};
        offset = chunk.offset + header.stored_size;
        if (offset > file.st_size)
            return false;
        if (header.kind == CHUNK_DATA)
            vec_push(chunks, chunk);
    }
    return true;
}

/* Returns how many bytes it has put in `start`: none if the chunk is damaged. */
static size_t inflate_start(int fd, const struct chunk *chunk, uint8_t start[STATUS_START_SIZE])
{
    uint32_t size = chunk->header.stored_size;
    AUTO_FREE uint8_t *stored = xmalloc(size + 1);
    if (pread(fd, stored, size, chunk->offset) != size ||
        crc32(0, stored, size) != chunk->header.stored_crc)
        return 0;
    z_stream inflater = {
        .next_in = stored, .avail_in = size, .next_out = start, .avail_out = STATUS_START_SIZE};
    if (inflateInit2(&inflater, -MAX_WBITS) != Z_OK)
        out_of_memory();
    int result = inflate(&inflater, Z_SYNC_FLUSH);
    inflateEnd(&inflater);
    return result == Z_OK || result == Z_STREAM_END ? inflater.total_out : 0;
}

static bool parse_status(struct reader *section, struct store_status *status)
{
    reader_varint(section); /* its size */
    uint64_t mode = reader_varint(section);
    reader_varint(section); /* the rate */
    status->is_export = reader_varint(section) & STATUS_EXPORTED;
    status->start_unix_ns = reader_varint(section);
    status->duration_ns = reader_varint(section);
    reader_varint(section); /* taken */
    status->samples = reader_varint(section);
    status->mode = mode < MODE_COUNT ? mode : MODE_UNKNOWN;
    return !section->failed && mode < MODE_COUNT;
}

bool store_peek(int fd, struct store_status *status)
{
    if (!has_header(fd))
        return false;
    CLEANUP(chunk_list_deinit) chunk_list chunks = {0};
    status->is_whole = list_chunks(fd, &chunks);
    for (size_t count = chunks.count; count > 0; count--) {
        uint8_t start[STATUS_START_SIZE];
        size_t size = inflate_start(fd, &chunks.items[count - 1], start);
        struct reader section = reader_of(start, size);
        if (size && reader_varint(&section) != SECTION_STATUS)
            continue;
        status->was_appended = count > 1;
        return parse_status(&section, status);
    }
    return false;
}
