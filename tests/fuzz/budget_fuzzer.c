#include "fuzz.h"
#include "gate/budget_output.h"
#include "gate/spelling.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    CLEANUP(budgets_deinit) budget_list budgets = {0};
    if (!budgets_parse(&budgets, text, "input", &err))
        return 0;
    vec_for_each (budget, &budgets) {
        if (!(budget->limit > 0) || budget->kind >= BUDGET_KIND_COUNT ||
            budget->measure >= BUDGET_MEASURE_COUNT)
            abort();
        free(describe_budget(budget));
        if (spelling_distance(budget->name, budgets.items[0].name) > SPELLING_FAR)
            abort();
    }
    return 0;
}
