#include "ruby/lines.h"

#include "base/alloc.h"
#include "ruby/objects.h"
#include "ruby/private.h"

#define IMMEDIATE_WORDS (SUCC_IMMEDIATE_POSITIONS / SUCC_RANKS_PER_WORD)
#define BLOCK_WORDS (sizeof(struct succ_block) / sizeof(uint64_t))

static size_t index_words(uint32_t code_size)
{
    if (code_size <= SUCC_IMMEDIATE_POSITIONS)
        return (code_size + SUCC_RANKS_PER_WORD - 1) / SUCC_RANKS_PER_WORD;
    size_t blocks = (code_size - SUCC_IMMEDIATE_POSITIONS - 1) / SUCC_BLOCK_POSITIONS + 1;
    return IMMEDIATE_WORDS + blocks * BLOCK_WORDS;
}

/* How many entries begin at or before a position, as succ_index_lookup() counts. */
static uint32_t rank(const uint64_t *index, uint32_t position)
{
    if (position < SUCC_IMMEDIATE_POSITIONS)
        return index[position / SUCC_RANKS_PER_WORD] >> 7 * (position % SUCC_RANKS_PER_WORD) & 0x7f;
    position -= SUCC_IMMEDIATE_POSITIONS;
    struct succ_block block;
    memcpy(&block, index + IMMEDIATE_WORDS + position / SUCC_BLOCK_POSITIONS * BLOCK_WORDS,
           sizeof(block));
    uint32_t word = position % SUCC_BLOCK_POSITIONS / 64;
    uint32_t before_word = word ? block.word_ranks >> 9 * (word - 1) & 0x1ff : 0;
    return block.rank + before_word +
           (uint32_t)__builtin_popcountll(block.bits[word] << (63 - position % 64));
}

static bool read_numbers(struct lines *lines, const struct ruby *ruby, uint64_t body)
{
    size_t entry_size = layout_size(&ruby->vm->layout, MEMBER_LINE_ENTRY);
    if (entry_size < sizeof(int32_t) || entry_size > 4 * sizeof(int32_t))
        return false;
    AUTO_FREE uint8_t *entries = xreallocarray(NULL, lines->count, entry_size);
    if (!memory_read(ruby->memory, ruby_member(ruby, body, MEMBER_BODY_LINES), entries,
                     lines->count * entry_size))
        return false;
    lines->numbers = xreallocarray(NULL, lines->count, sizeof(int32_t));
    for (size_t i = 0; i < lines->count; i++)
        memcpy(&lines->numbers[i], entries + i * entry_size, sizeof(int32_t));
    return true;
}

/*
 * The compiler leaves a few instructions at line 0, such as a block's last nop, and they get the
 * line before. In code that begins at or before line 0, as a template may, that line is real.
 */
static void fill_missing_numbers(struct lines *lines, int32_t first_line)
{
    if (first_line < 0 || lines->numbers[0] <= 0)
        return;
    for (size_t i = 1; i < lines->count; i++)
        lines->numbers[i] = lines->numbers[i] ?: lines->numbers[i - 1];
}

static bool read_index(struct lines *lines, const struct ruby *ruby, uint64_t body)
{
    uint64_t address = ruby_member(ruby, body, MEMBER_BODY_LINE_INDEX);
    if (!address)
        return lines->count == 1;
    size_t size = index_words(lines->code_size) * sizeof(uint64_t);
    lines->index = xmalloc(size);
    return memory_read(ruby->memory, address, lines->index, size) &&
           rank(lines->index, lines->code_size - 1) == lines->count;
}

bool lines_init(struct lines *lines, const struct ruby *ruby, uint64_t body, int32_t first_line)
{
    *lines = (struct lines){
        .code = ruby_member(ruby, body, MEMBER_BODY_CODE),
        .code_size = (uint32_t)ruby_member(ruby, body, MEMBER_BODY_SIZE),
        .count = (uint32_t)ruby_member(ruby, body, MEMBER_BODY_LINE_COUNT),
    };
    if (!lines->count || lines->count > lines->code_size)
        return false;
    if (lines->code_size > LINES_MAX_CODE) {
        *lines = (struct lines){0};
        return true;
    }
    if (read_index(lines, ruby, body) && read_numbers(lines, ruby, body)) {
        fill_missing_numbers(lines, first_line);
        return true;
    }
    lines_deinit(lines);
    return false;
}

void lines_deinit(struct lines *lines)
{
    free(lines->numbers);
    free(lines->index);
    *lines = (struct lines){0};
}

bool lines_cover(const struct lines *lines, uint64_t pc)
{
    return lines->count && pc - lines->code <= lines->code_size * sizeof(uint64_t);
}

int32_t lines_at(const struct lines *lines, uint64_t pc)
{
    if (!lines->count)
        return 0;
    /* A pc has already moved past the instruction that is running. */
    uint32_t position = lines_cover(lines, pc) ? (uint32_t)((pc - lines->code) / 8) : 0;
    uint32_t entries = lines->index ? rank(lines->index, position ? position - 1 : 0) : 1;
    return entries && entries <= lines->count ? lines->numbers[entries - 1] : 0;
}

size_t lines_bytes(const struct lines *lines)
{
    return lines->count * sizeof(int32_t) + index_words(lines->code_size) * sizeof(uint64_t);
}
