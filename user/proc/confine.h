/* Takes all rights from a process that only talks on sockets. */
#pragma once

#include "base/error.h"

/*
 * Closes every descriptor but stderr and the two given, drops all capabilities, and becomes nobody
 * if it is root and may. Afterwards it can open, start and signal nothing: it can only accept,
 * poll, read, write and close.
 */
bool confine_to_sockets(int first, int second, struct error *err);
