/* Fits our own process for its work. Children forked earlier are not affected. */
#pragma once

/*
 * Asks to be run as soon as we wake, for the names of a short-lived process must be read before it
 * ends, and for a descriptor per process. Where that is not allowed, we do without.
 */
void raise_own_priority(void);
