/* Thread-local storage on x86-64, where the thread pointer is the FS base. */
#pragma once

#include "walk/target.h"

/* In glibc and in musl alike. */
#define TLS_DTV_POINTER 8

/* The size of an entry of the DTV, the table of a thread's blocks by module. */
#define TLS_DTV_STRIDE_GLIBC 16
#define TLS_DTV_STRIDE_MUSL 8

/* Where a struct pthread keeps its tid: in musl 1.2, in musl 1.1 and in glibc. */
#define PTHREAD_TID_PLACES 48, 56, 720

/* Where glibc's has its node in a list of threads. */
#define PTHREAD_NODE_GLIBC 704

WALK_INLINE bool tls_is_of_pthread(__u64 thread_pointer, __u64 pthread)
{
    return thread_pointer == pthread;
}

/* Zero if the thread has none: glibc makes the block of a dlopen'ed module on first use. */
WALK_INLINE __u64 tls_module_block(__u64 thread_pointer, __u32 dtv_offset)
{
    __u64 block =
        walk_read_pointer(walk_read_pointer(thread_pointer + TLS_DTV_POINTER) + dtv_offset);
    return block == ~0ULL ? 0 : block;
}
