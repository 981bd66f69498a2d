/*
 * While Ruby searches for a file and compiles it, a sample's `require` is what was asked for, such
 * as "json/ext". Afterwards it is the file's path. This makes one value of the two.
 */
#pragma once

#include "profile/profile.h"

/* Gives such samples the path, wherever the profile's frames leave no doubt of it. */
void join_features_with_paths(struct profile *profile);
