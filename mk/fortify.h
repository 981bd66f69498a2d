/*
 * Chooses the level of _FORTIFY_SOURCE. It is read before each source, and after every -D, so it
 * cannot clash with a level that CFLAGS or the distribution's compiler has set.
 */
#pragma once

#undef _FORTIFY_SOURCE

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define RBPF_HAS_ASAN
#endif
#endif

/* glibc's checks need the optimizer, and would take calls away from ASan's better ones. */
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) && !defined(RBPF_HAS_ASAN)
#if __GNUC__ >= 12 || __clang_major__ >= 9
#define _FORTIFY_SOURCE 3
#else
#define _FORTIFY_SOURCE 2
#endif
#endif
