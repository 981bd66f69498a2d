/* Written by `make layouts`. The numbers in comments are offsets. */
#include "prelude.h"

struct PACKED rb_vm_struct {
    u8 skip0[8];
    struct PACKED {
        u64 owner; /* 8 */
        u8 skip16[40];
        struct PACKED {
            u8 skip56[16];
        } waitq; /* 56 */
        u8 skip72[120];
    } gvl; /* 8 */
    u64 main_thread; /* 192 */
    u8 skip200[112];
    struct PACKED {
        u8 skip312[16];
    } living_threads; /* 312 */
    u8 skip328[968];
} rb_vm_struct;

struct PACKED rb_thread_struct {
    struct PACKED {
        u8 skip0[16];
    } vmlt_node; /* 0 */
    u64 self; /* 16 */
    u8 skip24[8];
    u64 ec; /* 32 */
    u8 skip40[16];
    u64 top_self; /* 56 */
    u8 skip64[8];
    u64 thread_id; /* 72 */
    u32 status : 2; /* 80 */
    u8 : 6;
    u8 skip81[7];
    struct PACKED {
        union PACKED {
            struct PACKED {
                u8 skip88[16];
            } gvl; /* 88 */
            u8 whole[16];
        } node; /* 88 */
        u8 skip104[96];
    } native_thread_data; /* 88 */
    u64 blocking_region_buffer; /* 200 */
    u64 thgroup; /* 208 */
    u8 skip216[80];
    u64 locking_mutex; /* 296 */
    u64 keeping_mutexes; /* 304 */
    u8 skip312[8];
    union PACKED {
        struct PACKED {
            u64 proc; /* 320 */
            u8 skip328[16];
        } proc; /* 320 */
        u8 whole[24];
    } invoke_arg; /* 320 */
    u8 skip344[64];
    u64 name; /* 408 */
} rb_thread_struct;

struct PACKED rb_captured_block {
    u8 skip0[16];
    union PACKED {
        u64 iseq; /* 16 */
        u8 whole[8];
    } code; /* 16 */
} rb_captured_block;

struct PACKED RTypedData {
    u8 skip0[16];
    u64 type; /* 16 */
    u64 typed_flag; /* 24 */
    u64 data; /* 32 */
} RTypedData;

struct PACKED rb_execution_context_struct {
    u64 vm_stack; /* 0 */
    u64 vm_stack_size; /* 8 */
    u64 cfp; /* 16 */
    u64 tag; /* 24 */
    u8 skip32[16];
    u64 fiber_ptr; /* 48 */
    u64 thread_ptr; /* 56 */
    u64 local_storage; /* 64 */
    u64 local_storage_recursive_hash; /* 72 */
    u8 skip80[408];
} rb_execution_context_struct;

struct PACKED rb_vm_tag {
    u8 skip0[16];
    u8 buf[40]; /* 16 */
    u64 prev; /* 56 */
    u8 skip64[8];
} rb_vm_tag;

struct PACKED rb_control_frame_struct {
    u64 pc; /* 0 */
    u64 sp; /* 8 */
    u64 iseq; /* 16 */
    u64 self; /* 24 */
    u64 ep; /* 32 */
    u8 skip40[16];
} rb_control_frame_struct;

struct PACKED rb_iseq_struct {
    u8 skip0[16];
    u64 body; /* 16 */
    u8 skip24[16];
} rb_iseq_struct;

struct PACKED rb_iseq_constant_body {
    u32 type; /* 0 */
    u32 iseq_size; /* 4 */
    u64 iseq_encoded; /* 8 */
    u8 skip16[48];
    struct PACKED {
        u64 pathobj; /* 64 */
        u8 skip72[8];
        u64 label; /* 80 */
        u64 first_lineno; /* 88 */
        u8 skip96[24];
    } location; /* 64 */
    struct PACKED {
        u64 body; /* 120 */
        u8 skip128[8];
        u32 size; /* 136 */
        u8 skip140[4];
        u64 succ_index_table; /* 144 */
    } insns_info; /* 120 */
    u64 local_table; /* 152 */
    u8 skip160[8];
    u64 parent_iseq; /* 168 */
    u64 local_iseq; /* 176 */
    u8 skip184[48];
    u32 local_table_size; /* 232 */
    u8 skip236[52];
} rb_iseq_constant_body;

struct PACKED iseq_insn_info_entry {
    u8 skip0[8];
} iseq_insn_info_entry;

struct PACKED rb_callable_method_entry_struct {
    u8 skip0[16];
    u64 def; /* 16 */
    u8 skip24[8];
    u64 owner; /* 32 */
} rb_callable_method_entry_struct;

struct PACKED rb_method_definition_struct {
    u32 type : 4; /* 0 */
    u8 : 4;
    u8 skip1[7];
    union PACKED {
        struct PACKED {
            u64 func; /* 8 */
            u8 skip16[16];
        } cfunc; /* 8 */
        struct PACKED {
            u64 proc; /* 8 */
            u8 skip16[8];
        } bmethod; /* 8 */
        u8 whole[24];
    } body; /* 8 */
    u64 original_id; /* 32 */
    u64 method_serial; /* 40 */
} rb_method_definition_struct;

struct PACKED vm_svar {
    u8 skip0[8];
    u64 cref_or_me; /* 8 */
    u8 skip16[24];
} vm_svar;

struct PACKED RClass {
    u8 skip0[16];
    u64 super; /* 16 */
    u64 ptr; /* 24 */
    u8 skip32[8];
} RClass;

struct PACKED rb_classext_struct {
    u64 iv_index_tbl; /* 0 */
    u64 iv_tbl; /* 8 */
    u64 m_tbl; /* 16 */
    u64 const_tbl; /* 24 */
    u8 skip32[64];
} rb_classext_struct;

struct PACKED RObject {
    u8 skip0[16];
    union PACKED {
        struct PACKED {
            u32 numiv; /* 16 */
            u8 skip20[4];
            u64 ivptr; /* 24 */
            u8 skip32[8];
        } heap; /* 16 */
        u8 ary[24]; /* 16 */
        u8 whole[24];
    } as; /* 16 */
} RObject;

struct PACKED RString {
    u8 skip0[16];
    union PACKED {
        struct PACKED {
            u64 len; /* 16 */
            u64 ptr; /* 24 */
            u8 skip32[8];
        } heap; /* 16 */
        u8 ary[24]; /* 16 */
        u8 whole[24];
    } as; /* 16 */
} RString;

struct PACKED RArray {
    u8 skip0[16];
    union PACKED {
        struct PACKED {
            u64 len; /* 16 */
            u8 skip24[8];
            u64 ptr; /* 32 */
        } heap; /* 16 */
        u8 ary[24]; /* 16 */
        u8 whole[24];
    } as; /* 16 */
} RArray;

struct PACKED st_table {
    u8 skip0[32];
    u64 entries_start; /* 32 */
    u64 entries_bound; /* 40 */
    u64 entries; /* 48 */
} st_table;

enum {
    RUBY_Qnil = 0x8,
    RUBY_Qundef = 0x34,
    ROBJECT_EMBED = 0x2000,
    RUBY_FL_SINGLETON = 0x1000,
    RUBY_FL_PROMOTED = 0x60,
    RSTRING_EMBED_LEN_MASK = 0x7c000,
    RARRAY_EMBED_LEN_MASK = 0x18000,
    tLAST_OP_ID = 0xa8,
    RUBY_ELTS_SHARED = 0x4000,
    RUBY_FL_EXIVAR = 0x400,
    imemo_ast = 0x9,
} constants;
