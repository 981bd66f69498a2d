/*
 * Which gem is responsible for a sample. The standard library works for its caller, and Ruby
 * searches for and compiles a file for the gem that has it. RubyGems, Bundler, Zeitwerk and
 * Bootsnap answer for their own work, but not for that of the `require` that they wrap.
 */
#pragma once

#include "analysis/sites.h"

/*
 * Adds a marker to `sites` for each gem that is being loaded, and makes `sites->loaded` if any file
 * is. `whole` is `profile`, or the one that it is a part of: its paths tell whose a feature is.
 */
void gems_find_loaded(struct sites *sites, const struct profile *profile,
                      const struct profile *whole);

enum gem_role {
    GEM_ROLE_NONE, /* it works for its caller */
    GEM_ROLE_RESPONSIBLE,
    GEM_ROLE_LOADER, /* responsible, unless it serves a `require` */
    GEM_ROLE_REQUIRE,
    GEM_ROLE_REQUIRE_RELATIVE,
    GEM_ROLE_STDLIB_FILE, /* its top level */
};

/* By site, to free(). */
enum gem_role *gems_roles(const struct sites *sites);

/*
 * Replaces with 0 each site of `stack` that does not stand for a responsible party. `loaded` is
 * that of the sample's context, and may take the place of a `require`.
 */
void gems_keep_responsible(const struct sites *sites, const enum gem_role *roles, uint32_t loaded,
                           id_list *stack);
