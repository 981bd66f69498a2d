/* libc's jmp_buf on x86-64. */
#pragma once

#define JUMP_LIBC_SIZE 200

/* In words, for glibc and musl alike. */
#define JUMP_LIBC_FRAME_POINTER 1
#define JUMP_LIBC_SP 6
#define JUMP_LIBC_PC 7

/* glibc rotates an address left by this much, after an exclusive or with its guard. */
#define JUMP_GLIBC_ROTATION 17
#define JUMP_GLIBC_MANGLES_FRAME_POINTER 1
