#include "fuzz.h"
#include "gate/budget.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    CLEANUP(budgets_deinit) budget_list budgets = {0};
    if (budgets_parse(&budgets, text, "input", &err))
        vec_for_each (budget, &budgets)
            if (!(budget->limit >= 0) || budget->kind >= BUDGET_KIND_COUNT)
                abort();
    return 0;
}
