/*
 * Thread-local storage on arm64, where the thread pointer is TPIDR_EL0. The static blocks lie above
 * it, and the struct pthread just below.
 */
#pragma once

#include "walk/target.h"

/* The size of an entry of the DTV, the table of a thread's blocks by module. */
#define TLS_DTV_STRIDE_GLIBC 16
#define TLS_DTV_STRIDE_MUSL 8

/* glibc's pointer to it is at the thread pointer. musl leaves that word zero, and has its own
 * below. */
#define TLS_DTV_POINTER 0
#define TLS_DTV_POINTER_MUSL (-8)

/* Where a struct pthread keeps its tid: in musl 1.2, in musl 1.1 and in glibc. */
#define PTHREAD_TID_PLACES 32, 56, 208

/* Where glibc's has its node in a list of threads. */
#define PTHREAD_NODE_GLIBC 192

/* Its size differs from one release of glibc to the next. Threads are a whole stack apart. */
#define PTHREAD_MAX_SIZE 4096

WALK_INLINE bool tls_is_of_pthread(__u64 thread_pointer, __u64 pthread)
{
    return thread_pointer - pthread - 1 < PTHREAD_MAX_SIZE;
}

/* Zero if the thread has none: glibc makes the block of a dlopen'ed module on first use. */
WALK_INLINE __u64 tls_module_block(__u64 thread_pointer, __u32 dtv_offset)
{
    __u64 dtv = walk_read_pointer(thread_pointer + TLS_DTV_POINTER)
                    ?: walk_read_pointer(thread_pointer + TLS_DTV_POINTER_MUSL);
    __u64 block = walk_read_pointer(dtv + dtv_offset);
    return block == ~0ULL ? 0 : block;
}
