/* Written by `make layouts`. The numbers in comments are offsets. */
#include "prelude.h"

struct PACKED rb_vm_struct {
    u8 skip0[8];
    struct PACKED {
        struct PACKED {
            struct PACKED {
                u64 next; /* 8 */
                u8 skip16[8];
            } n; /* 8 */
        } set; /* 8 */
        u8 skip24[16];
        u64 main_thread; /* 40 */
        struct PACKED {
            u8 skip48[40];
            u64 lock_owner; /* 88 */
            u8 skip96[64];
        } sync; /* 48 */
        u8 skip160[312];
    } ractor; /* 8 */
    u8 skip472[9112];
} rb_vm_struct;

struct PACKED rb_ractor_struct {
    u8 skip0[256];
    struct PACKED {
        struct PACKED {
            u8 skip256[16];
        } set; /* 256 */
        u8 skip272[16];
        struct PACKED {
            u8 skip288[40];
            u64 running; /* 328 */
            u8 skip336[8];
            struct PACKED {
                u8 skip344[16];
            } readyq; /* 344 */
            u8 skip360[24];
        } sched; /* 288 */
        u8 skip384[8];
        u64 main; /* 392 */
    } threads; /* 256 */
    u8 skip400[32];
    struct PACKED {
        u8 skip432[16];
    } vmlr_node; /* 432 */
    u8 skip448[152];
} rb_ractor_struct;

struct PACKED rb_thread_struct {
    struct PACKED {
        u8 skip0[16];
    } lt_node; /* 0 */
    u64 self; /* 16 */
    u64 ractor; /* 24 */
    u8 skip32[8];
    u64 nt; /* 40 */
    u64 ec; /* 48 */
    struct PACKED {
        struct PACKED {
            u8 skip56[16];
            struct PACKED {
                u8 skip72[16];
            } readyq; /* 72 */
            u8 skip88[48];
        } node; /* 56 */
        struct PACKED {
            u32 flags; /* 136 */
            u8 skip140[36];
        } waiting_reason; /* 136 */
        u8 skip176[16];
        u64 context; /* 192 */
    } sched; /* 56 */
    u8 skip200[24];
    u64 top_self; /* 224 */
    u8 skip232[8];
    u32 status : 2; /* 240 */
    u8 : 6;
    u8 skip241[7];
    u64 blocking_region_buffer; /* 248 */
    u64 thgroup; /* 256 */
    u8 skip264[80];
    u64 locking_mutex; /* 344 */
    u64 keeping_mutexes; /* 352 */
    u8 skip360[8];
    union PACKED {
        struct PACKED {
            u64 proc; /* 368 */
            u8 skip376[16];
        } proc; /* 368 */
        u8 whole[24];
    } invoke_arg; /* 368 */
    u8 skip392[24];
    u64 scheduler; /* 416 */
    u8 skip424[8];
    u64 name; /* 432 */
    u8 skip440[16];
} rb_thread_struct;

struct PACKED rb_native_thread {
    u8 skip0[16];
    u64 thread_id; /* 16 */
    u8 skip24[144];
} rb_native_thread;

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
    u8 skip32[8];
    u64 fiber_ptr; /* 40 */
    u64 thread_ptr; /* 48 */
    u64 local_storage; /* 56 */
    u64 local_storage_recursive_hash; /* 64 */
    u8 skip72[8];
    u64 storage; /* 80 */
    u8 skip88[400];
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
        u32 first_lineno; /* 88 */
        u8 skip92[20];
    } location; /* 64 */
    struct PACKED {
        u64 body; /* 112 */
        u8 skip120[8];
        u32 size; /* 128 */
        u8 skip132[4];
        u64 succ_index_table; /* 136 */
    } insns_info; /* 112 */
    u64 local_table; /* 144 */
    u8 skip152[8];
    u64 parent_iseq; /* 160 */
    u64 local_iseq; /* 168 */
    u8 skip176[56];
    u32 local_table_size; /* 232 */
    u8 skip236[24];
    u32 builtin_attrs; /* 260 */
    u8 skip264[80];
} rb_iseq_constant_body;

struct PACKED iseq_insn_info_entry {
    u8 skip0[12];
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
            u8 skip16[16];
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
    u64 m_tbl; /* 24 */
} RClass;

struct PACKED rb_classext_struct {
    u64 iv_ptr; /* 0 */
    u64 const_tbl; /* 8 */
    u8 skip16[80];
    union PACKED {
        struct PACKED {
            u64 attached_object; /* 96 */
        } singleton_class; /* 96 */
        u8 whole[8];
    } as; /* 96 */
    u8 skip104[13];
    u32 permanent_classpath : 1; /* 117 */
    u8 : 7;
    u8 skip118[2];
    u64 classpath; /* 120 */
} rb_classext_struct;

struct PACKED rb_shape {
    u8 skip0[8];
    u64 edge_name; /* 8 */
    u32 next_iv_index; /* 16 */
    u32 capacity; /* 20 */
    u8 type; /* 24 */
    u8 skip25[3];
    u32 parent_id; /* 28 */
    u8 skip32[8];
} rb_shape;

struct PACKED RObject {
    u8 skip0[16];
    union PACKED {
        struct PACKED {
            u64 ivptr; /* 16 */
            u8 skip24[8];
        } heap; /* 16 */
        u64 ary; /* 16 */
        u8 whole[16];
    } as; /* 16 */
} RObject;

struct PACKED RString {
    u8 skip0[16];
    u64 len; /* 16 */
    union PACKED {
        struct PACKED {
            u64 ptr; /* 24 */
            u8 skip32[8];
        } heap; /* 24 */
        struct PACKED {
            u8 ary; /* 24 */
        } embed; /* 24 */
        u8 whole[16];
    } as; /* 24 */
} RString;

struct PACKED RArray {
    u8 skip0[16];
    union PACKED {
        struct PACKED {
            u64 len; /* 16 */
            u8 skip24[8];
            u64 ptr; /* 32 */
        } heap; /* 16 */
        u64 ary; /* 16 */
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
    RUBY_Qnil = 0x4,
    RUBY_Qundef = 0x24,
    ROBJECT_EMBED = 0x2000,
    SHAPE_OBJ_TOO_COMPLEX = 0x4,
    RUBY_FL_SINGLETON = 0x1000,
    RUBY_FL_PROMOTED = 0x20,
    RARRAY_EMBED_LEN_MASK = 0x3f8000,
    tLAST_OP_ID = 0xa9,
    RUBY_ELTS_SHARED = 0x4000,
    RUBY_FL_EXIVAR = 0x400,
    imemo_ast = 0x9,
    imemo_callinfo = 0xb,
    imemo_callcache = 0xc,
    imemo_constcache = 0xd,
} constants;
