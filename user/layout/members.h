/*
 * Everything that rbpf needs to know of CRuby's types, by name. After a change here, run
 * `make layouts`.
 *
 * A name is a struct, then the way to one of its members; a struct alone stands for its size.
 * Spellings that differ between releases are separated by '|'. A member that is SOMETIMES there is
 * missing from some releases, and its presence tells the code which representation to expect. A
 * release's built-in layout says which those are.
 *
 * Ruby 4.1 has no built-in layout. It must have what 4.0 has, but for what is marked UP_TO_4_0, and
 * also what is marked FROM_4_1. If it lacks what it MAY_HAVE, one feature is turned off.
 */
#pragma once

// clang-format off
#define LAYOUT_MEMBERS(X) \
    X(VM_MAIN_THREAD,      ALWAYS,    "rb_vm_struct.ractor.main_thread|rb_vm_struct.main_thread") \
    X(VM_SHAPES,           SOMETIMES, "rb_vm_struct.shape_list") \
    X(VM_THREADS,          SOMETIMES, "rb_vm_struct.living_threads") \
    X(VM_RACTORS,          SOMETIMES, "rb_vm_struct.ractor.set.n.next") \
    X(VM_LOCK_OWNER,       SOMETIMES, "rb_vm_struct.ractor.sync.lock_owner") \
    \
    X(RACTOR_THREADS,      SOMETIMES, "rb_ractor_struct.threads.set") \
    X(RACTOR_MAIN_THREAD,  SOMETIMES, "rb_ractor_struct.threads.main") \
    X(RACTOR_NODE,         SOMETIMES, "rb_ractor_struct.vmlr_node") \
    X(GVL_OWNER,           ALWAYS,    "rb_vm_struct.gvl.owner|rb_ractor_struct.threads.gvl.owner|" \
                                      "rb_ractor_struct.threads.sched.running") \
    X(GVL_QUEUE,           ALWAYS,    "rb_vm_struct.gvl.waitq|rb_ractor_struct.threads.gvl.waitq|" \
                                      "rb_ractor_struct.threads.sched.readyq") \
    \
    X(THREAD_SELF,         ALWAYS,    "rb_thread_struct.self") \
    X(THREAD_EC,           ALWAYS,    "rb_thread_struct.ec") \
    X(THREAD_NAME,         ALWAYS,    "rb_thread_struct.name") \
    X(THREAD_NODE,         ALWAYS,    "rb_thread_struct.lt_node|rb_thread_struct.vmlt_node") \
    X(THREAD_PTHREAD,      SOMETIMES, "rb_thread_struct.thread_id") \
    X(THREAD_NATIVE,       SOMETIMES, "rb_thread_struct.nt") \
    X(THREAD_RACTOR,       SOMETIMES, "rb_thread_struct.ractor") \
    X(THREAD_GVL_NODE,     ALWAYS,    "rb_thread_struct.sched.node.readyq|" \
                                      "rb_thread_struct.native_thread_data.node.gvl") \
    X(THREAD_WAITING,      SOMETIMES, "rb_thread_struct.sched.waiting_reason.flags") \
    X(THREAD_COROUTINE,    SOMETIMES, "rb_thread_struct.sched.context") \
    X(THREAD_TOP_SELF,     ALWAYS,    "rb_thread_struct.top_self") \
    X(THREAD_STATUS,       ALWAYS,    "rb_thread_struct.status") \
    X(THREAD_BLOCKING,     ALWAYS,    "rb_thread_struct.blocking_region_buffer") \
    X(THREAD_GROUP,        ALWAYS,    "rb_thread_struct.thgroup") \
    X(THREAD_MUTEX,        ALWAYS,    "rb_thread_struct.locking_mutex") \
    X(THREAD_MUTEXES,      ALWAYS,    "rb_thread_struct.keeping_mutexes") \
    X(THREAD_PROC,         ALWAYS,    "rb_thread_struct.invoke_arg.proc.proc") \
    X(THREAD_SCHEDULER,    SOMETIMES, "rb_thread_struct.scheduler") \
    X(NATIVE_PTHREAD,      SOMETIMES, "rb_native_thread.thread_id") \
    X(BLOCK_ISEQ,          ALWAYS,    "rb_captured_block.code.iseq") \
    X(BLOCK_CAPTURED,      FROM_4_1,  "rb_block.as.captured") \
    X(DATA_TYPE,           ALWAYS,    "RTypedData.type") \
    X(DATA_TYPED_FLAG,     SOMETIMES, "RTypedData.typed_flag") \
    X(DATA_IVAR_OBJECT,    SOMETIMES, "RTypedData.fields_obj") \
    X(DATA_POINTER,        ALWAYS,    "RTypedData.data") \
    \
    X(EC,                  ALWAYS,    "rb_execution_context_struct") \
    X(EC_STACK,            ALWAYS,    "rb_execution_context_struct.vm_stack") \
    X(EC_STACK_SIZE,       ALWAYS,    "rb_execution_context_struct.vm_stack_size") \
    X(EC_CFP,              ALWAYS,    "rb_execution_context_struct.cfp") \
    X(EC_THREAD,           ALWAYS,    "rb_execution_context_struct.thread_ptr") \
    X(EC_FIBER,            ALWAYS,    "rb_execution_context_struct.fiber_ptr") \
    X(EC_SERIAL,           SOMETIMES, "rb_execution_context_struct.serial") \
    X(EC_LOCALS,           ALWAYS,    "rb_execution_context_struct.local_storage") \
    X(EC_RECURSION,        ALWAYS,    "rb_execution_context_struct.local_storage_recursive_hash") \
    X(EC_STORAGE,          SOMETIMES, "rb_execution_context_struct.storage") \
    X(EC_TAG,              ALWAYS,    "rb_execution_context_struct.tag") \
    X(TAG_JUMP,            ALWAYS,    "rb_vm_tag.buf") \
    X(TAG_PREVIOUS,        ALWAYS,    "rb_vm_tag.prev") \
    \
    X(CFP,                 ALWAYS,    "rb_control_frame_struct") \
    X(CFP_PC,              ALWAYS,    "rb_control_frame_struct.pc") \
    X(CFP_SP,              ALWAYS,    "rb_control_frame_struct.sp") \
    X(CFP_ISEQ,            ALWAYS,    "rb_control_frame_struct.iseq|rb_control_frame_struct._iseq") \
    X(CFP_SELF,            ALWAYS,    "rb_control_frame_struct.self") \
    X(CFP_EP,              ALWAYS,    "rb_control_frame_struct.ep") \
    X(CFP_JIT_RETURN,      FROM_4_1,  "rb_control_frame_struct.jit_return") \
    X(ZJIT_FRAME_PC,       MAY_HAVE,  "zjit_jit_frame.pc") \
    X(ZJIT_FRAME_ISEQ,     MAY_HAVE,  "zjit_jit_frame.iseq") \
    \
    X(ISEQ_BODY,           ALWAYS,    "rb_iseq_struct.body") \
    X(BODY_TYPE,           ALWAYS,    "rb_iseq_constant_body.type") \
    X(BODY_SIZE,           ALWAYS,    "rb_iseq_constant_body.iseq_size") \
    X(BODY_CODE,           ALWAYS,    "rb_iseq_constant_body.iseq_encoded") \
    X(BODY_PATH,           ALWAYS,    "rb_iseq_constant_body.location.pathobj") \
    X(BODY_LABEL,          ALWAYS,    "rb_iseq_constant_body.location.label") \
    X(BODY_FIRST_LINE,     ALWAYS,    "rb_iseq_constant_body.location.first_lineno") \
    X(BODY_LINES,          ALWAYS,    "rb_iseq_constant_body.insns_info.body") \
    X(BODY_LINE_COUNT,     ALWAYS,    "rb_iseq_constant_body.insns_info.size") \
    X(BODY_LINE_INDEX,     ALWAYS,    "rb_iseq_constant_body.insns_info.succ_index_table|" \
                                      "rb_iseq_constant_body.insns_info." \
                                      "positions_or_succ_index_table.succ_index_table") \
    X(BODY_PARENT,         ALWAYS,    "rb_iseq_constant_body.parent_iseq") \
    X(BODY_LOCAL,          ALWAYS,    "rb_iseq_constant_body.local_iseq") \
    X(BODY_LOCAL_NAMES,    ALWAYS,    "rb_iseq_constant_body.local_table") \
    X(BODY_LOCAL_COUNT,    ALWAYS,    "rb_iseq_constant_body.local_table_size") \
    X(BODY_BUILTIN_ATTRS,  SOMETIMES, "rb_iseq_constant_body.builtin_attrs") \
    X(LINE_ENTRY,          ALWAYS,    "iseq_insn_info_entry") \
    \
    X(CME_DEF,             ALWAYS,    "rb_callable_method_entry_struct.def") \
    X(CME_OWNER,           ALWAYS,    "rb_callable_method_entry_struct.owner") \
    X(DEF_TYPE,            ALWAYS,    "rb_method_definition_struct.type") \
    X(DEF_PROC,            ALWAYS,    "rb_method_definition_struct.body.bmethod.proc") \
    X(DEF_NAME,            ALWAYS,    "rb_method_definition_struct.original_id") \
    X(DEF_FUNCTION,        ALWAYS,    "rb_method_definition_struct.body.cfunc.func") \
    X(DEF_SERIAL,          SOMETIMES, "rb_method_definition_struct.method_serial") \
    X(SVAR_CME,            ALWAYS,    "vm_svar.cref_or_me") \
    \
    X(CLASS,               ALWAYS,    "RClass") \
    X(CLASS_EXT,           SOMETIMES, "RClass.ptr") \
    X(CLASS_SUPER,         SOMETIMES, "RClass.super") \
    X(EXT_SUPER,           SOMETIMES, "rb_classext_struct.super") \
    X(CLASS_METHODS,       SOMETIMES, "RClass.m_tbl") \
    X(EXT_METHODS,         SOMETIMES, "rb_classext_struct.m_tbl") \
    X(EXT_CONSTANTS,       ALWAYS,    "rb_classext_struct.const_tbl") \
    X(EXT_SERIAL,          SOMETIMES, "rb_classext_struct.class_serial") \
    X(EXT_IVAR_TABLE,      SOMETIMES, "rb_classext_struct.iv_tbl") \
    X(EXT_IVAR_INDEXES,    SOMETIMES, "rb_classext_struct.iv_index_tbl") \
    X(EXT_IVARS,           SOMETIMES, "rb_classext_struct.iv_ptr") \
    X(EXT_IVAR_OBJECT,     SOMETIMES, "rb_classext_struct.fields_obj") \
    X(EXT_PATH,            SOMETIMES, "rb_classext_struct.classpath") \
    X(EXT_PATH_PERMANENT,  SOMETIMES, "rb_classext_struct.permanent_classpath") \
    X(EXT_ATTACHED,        SOMETIMES, "rb_classext_struct.as.singleton_class.attached_object") \
    X(SHAPE,               SOMETIMES, "rb_shape") \
    X(SHAPE_NAME,          SOMETIMES, "rb_shape.edge_name") \
    X(SHAPE_NEXT_INDEX,    SOMETIMES, "rb_shape.next_iv_index|rb_shape.next_field_index") \
    X(SHAPE_CAPACITY,      SOMETIMES, "rb_shape.capacity") \
    X(SHAPE_PARENT,        SOMETIMES, "rb_shape.parent_id|rb_shape.parent_offset") \
    X(SHAPE_TYPE,          SOMETIMES, "rb_shape.type") \
    X(OBJECT_EMBEDDED,     ALWAYS,    "RObject.as.ary") \
    X(OBJECT_IVARS,        ALWAYS,    "RObject.as.heap.ivptr|RObject.as.heap.fields|" \
                                      "RObject.as.extended") \
    X(OBJECT_IVAR_COUNT,   SOMETIMES, "RObject.as.heap.numiv") \
    \
    X(STRING_LENGTH,       ALWAYS,    "RString.len|RString.as.heap.len") \
    X(STRING_POINTER,      ALWAYS,    "RString.as.heap.ptr") \
    X(STRING_EMBEDDED,     ALWAYS,    "RString.as.embed.ary|RString.as.ary") \
    X(ARRAY_LENGTH,        ALWAYS,    "RArray.as.heap.len") \
    X(ARRAY_POINTER,       ALWAYS,    "RArray.as.heap.ptr") \
    X(ARRAY_EMBEDDED,      ALWAYS,    "RArray.as.ary") \
    X(ST_START,            ALWAYS,    "st_table.entries_start") \
    X(ST_BOUND,            ALWAYS,    "st_table.entries_bound") \
    X(ST_ENTRIES,          ALWAYS,    "st_table.entries") \
    X(ID_TABLE_ITEMS,      MAY_HAVE,  "rb_id_table.items") \
    X(SYMBOL_CHUNKS,       FROM_4_1,  "id_entry_dir.entries") \
    X(SYMBOL_CHUNK_COUNT,  FROM_4_1,  "id_entry_dir.capa") \
    X(SYMBOL_ENTRY,        FROM_4_1,  "sym_id_entry") \
    X(SYMBOL_ENTRY_NAME,   FROM_4_1,  "sym_id_entry.str") \
    \
    X(RACTOR_OBJSPACE,     MAY_HAVE,  "rb_ractor_struct.objspace") \
    X(GC_MODE,             MAY_HAVE,  "rb_objspace.flags.mode") \
    X(GC_RUNNING,          MAY_HAVE,  "rb_objspace.flags.during_gc") \
    X(GC_COMPACTING,       MAY_HAVE,  "rb_objspace.flags.during_compacting") \
    X(GC_GLOBAL,           MAY_HAVE,  "rb_objspace.flags.during_global_gc") \
    X(GC_REASON,           MAY_HAVE,  "rb_objspace.profile.latest_gc_info") \
    X(GC_MINOR_COUNT,      MAY_HAVE,  "rb_objspace.profile.minor_gc_count") \
    X(GC_MAJOR_COUNT,      MAY_HAVE,  "rb_objspace.profile.major_gc_count") \
    X(GC_COMPACT_COUNT,    MAY_HAVE,  "rb_objspace.profile.compact_count") \
    X(GC_COUNT,            MAY_HAVE,  "rb_objspace.profile.count") \
    X(GC_MARKING_TIME,     MAY_HAVE,  "rb_objspace.profile.marking_time_ns") \
    X(GC_SWEEPING_TIME,    MAY_HAVE,  "rb_objspace.profile.sweeping_time_ns") \
    X(GC_HEAPS,            MAY_HAVE,  "rb_objspace.heaps") \
    X(GC_HEAP,             MAY_HAVE,  "rb_heap_struct") \
    X(GC_HEAP_SLOT_SIZE,   MAY_HAVE,  "rb_heap_struct.slot_size") \
    X(GC_HEAP_ALLOCATED,   MAY_HAVE,  "rb_heap_struct.total_allocated_objects") \
    X(GC_HEAP_FREED,       MAY_HAVE,  "rb_heap_struct.total_freed_objects")

/* Enumerators. One that a release lacks is zero there. */
#define LAYOUT_CONSTANTS(X) \
    X(NIL,                 ALWAYS,    "RUBY_Qnil") \
    X(UNDEF,               ALWAYS,    "RUBY_Qundef") \
    X(OBJECT_EMBED_FLAG,   SOMETIMES, "ROBJECT_EMBED") \
    X(OBJECT_HEAP_FLAG,    UP_TO_4_0, "ROBJECT_HEAP") \
    X(COMPLEX_SHAPE_TYPE,  SOMETIMES, "SHAPE_OBJ_TOO_COMPLEX") \
    X(COMPLEX_SHAPE_FLAG,  SOMETIMES, "SHAPE_ID_FL_TOO_COMPLEX|SHAPE_ID_FL_COMPLEX") \
    X(EXTENDED_SHAPE_FLAG, FROM_4_1,  "SHAPE_ID_LAYOUT_EXTENDED") \
    X(SINGLETON_FLAG,      ALWAYS,    "RUBY_FL_SINGLETON") \
    X(OLD_FLAGS,           ALWAYS,    "RUBY_FL_PROMOTED") \
    X(STRING_LENGTH_MASK,  SOMETIMES, "RSTRING_EMBED_LEN_MASK") \
    X(ARRAY_LENGTH_MASK,   ALWAYS,    "RARRAY_EMBED_LEN_MASK") \
    X(LAST_OPERATOR_ID,    ALWAYS,    "tLAST_OP_ID") \
    X(SHARED_FLAG,         ALWAYS,    "RUBY_ELTS_SHARED") \
    X(GENERIC_IVARS_FLAG,  SOMETIMES, "RUBY_FL_EXIVAR") \
    X(IMEMO_AST,           SOMETIMES, "imemo_ast") \
    X(IMEMO_CALLINFO,      SOMETIMES, "imemo_callinfo") \
    X(IMEMO_CALLCACHE,     SOMETIMES, "imemo_callcache") \
    X(IMEMO_CONSTCACHE,    SOMETIMES, "imemo_constcache") \
    X(IMEMO_FIELDS,        SOMETIMES, "imemo_fields") \
    X(C_TRACE_ATTR,        SOMETIMES, "BUILTIN_ATTR_C_TRACE")
// clang-format on
