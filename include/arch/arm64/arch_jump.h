/* libc's jmp_buf on arm64. */
#pragma once

#define JUMP_LIBC_SIZE 312

/* In words, for glibc and musl alike. */
#define JUMP_LIBC_FRAME_POINTER 10
#define JUMP_LIBC_PC 11
#define JUMP_LIBC_SP 13

/* glibc only takes the exclusive or of an address and its guard. */
#define JUMP_GLIBC_ROTATION 0
#define JUMP_GLIBC_MANGLES_FRAME_POINTER 0
