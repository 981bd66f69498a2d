#include "unwind/undescribed.h"

/* The ABI demands call frame information, and no frame pointers, so the code itself tells little.
 */
void undescribed_add_rules(unwind_words *rows, const unwind_words *gaps,
                           const struct elf_file *file)
{
    (void)rows;
    (void)gaps;
    (void)file;
}
