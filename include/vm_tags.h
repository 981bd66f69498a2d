/* How to read an rb_vm_tag, whose jump buffer lets a native walk resume after a failure. */
#pragma once

#include <linux/types.h>

struct vm_tags {
    __u16 jump;     /* the offsets of its `buf` */
    __u16 previous; /* and `prev` */
};
