/* How to read an rb_vm_tag, whose jump buffer lets a native walk resume after a failure. */
#pragma once

#include <linux/types.h>

/* Which setjmp fills the buffer. Ruby's configure chooses by the compiler and its flags. */
enum jump_form {
    JUMP_BUILTIN,
    JUMP_BUILTIN_CET, /* GCC's under -fcf-protection, which saves the shadow stack's pointer too */
    JUMP_MUSL,
    JUMP_GLIBC, /* which mangles the addresses */
    JUMP_FORM_COUNT,
};

struct vm_tags {
    __u16 jump;     /* the offsets of its `buf` */
    __u16 previous; /* and `prev` */
    __u32 form;     /* enum jump_form */
    __u64 guard;    /* glibc's pointer guard, with JUMP_GLIBC */
};
