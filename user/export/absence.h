/* Why a key of --by or --where found nothing. */
#pragma once

#include "analysis/view.h"

/* A message for each label or key of the context that no sample has, naming those that some have.
 */
void tell_absent_keys(const struct profile *profile, const struct selection *selection);
