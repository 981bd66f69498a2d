#include "fuzz.h"
#include "unwind/table.h"

#define SECTION_ADDRESS 0x2000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(eh_frame_deinit) struct eh_frame frames;
    eh_frame_init_from_bytes(&frames, data, size, SECTION_ADDRESS);
    unwind_words rows = {0};
    unwind_table_build_from_frames(&rows, &frames);
    vec_deinit(&rows);
    return 0;
}
