/*
 * The numbers that every supported Ruby has in common. `make layouts` checks them against each
 * release's headers; whatever differs between releases is in the layout instead.
 */
#pragma once

/* An object's flags. */
#define CRUBY_TYPE_MASK 0x1f
#define CRUBY_T_OBJECT 0x01
#define CRUBY_T_CLASS 0x02
#define CRUBY_T_MODULE 0x03
#define CRUBY_T_FLOAT 0x04
#define CRUBY_T_STRING 0x05
#define CRUBY_T_REGEXP 0x06
#define CRUBY_T_ARRAY 0x07
#define CRUBY_T_HASH 0x08
#define CRUBY_T_STRUCT 0x09
#define CRUBY_T_BIGNUM 0x0a
#define CRUBY_T_FILE 0x0b
#define CRUBY_T_DATA 0x0c
#define CRUBY_T_MATCH 0x0d
#define CRUBY_T_COMPLEX 0x0e
#define CRUBY_T_RATIONAL 0x0f
#define CRUBY_T_SYMBOL 0x14
#define CRUBY_T_IMEMO 0x1a
#define CRUBY_T_ICLASS 0x1c
#define CRUBY_T_ZOMBIE 0x1d
#define CRUBY_T_MOVED 0x1e
#define CRUBY_USER_SHIFT 12
#define CRUBY_STRING_ON_HEAP 0x2000
#define CRUBY_STRING_LENGTH_SHIFT 14
#define CRUBY_ARRAY_EMBEDDED 0x2000
#define CRUBY_ARRAY_LENGTH_SHIFT 15
#define CRUBY_OBJECT_EMBEDDED_IVARS 3 /* up to 3.1 */
#define CRUBY_SHAPE_ID_SHIFT 32       /* from 3.2 on */

/* Values that are not objects. */
#define CRUBY_TRUE 0x14
#define CRUBY_FIXNUM_FLAG 0x01
#define CRUBY_FLONUM_FLAG 0x02
#define CRUBY_SYMBOL_FLAG 0x0c
#define CRUBY_SYMBOL_SHIFT 8

/* The VM's internal objects: their flags, under CRUBY_IMEMO_MASK. */
#define CRUBY_IMEMO(kind) (CRUBY_T_IMEMO | (kind) << 12)
#define CRUBY_IMEMO_MASK (CRUBY_TYPE_MASK | 0xf << 12)
#define CRUBY_IMEMO_ENV CRUBY_IMEMO(0)
#define CRUBY_IMEMO_CREF CRUBY_IMEMO(1)
#define CRUBY_IMEMO_SVAR CRUBY_IMEMO(2)
#define CRUBY_IMEMO_IFUNC CRUBY_IMEMO(4)
#define CRUBY_IMEMO_MEMO CRUBY_IMEMO(5)
#define CRUBY_IMEMO_CME CRUBY_IMEMO(6)
#define CRUBY_IMEMO_ISEQ CRUBY_IMEMO(7)

/* Which word of a struct holds a member. */
#define CRUBY_STRING_CAPACITY_WORD 4 /* or the String whose bytes it shares */
#define CRUBY_ARRAY_CAPACITY_WORD 3  /* or the Array whose items it shares */
#define CRUBY_REGEXP_SOURCE_WORD 3
#define CRUBY_ENV_ISEQ_WORD 1
#define CRUBY_ENV_EP_WORD 2
#define CRUBY_BLOCK_SELF_WORD 0
#define CRUBY_BLOCK_EP_WORD 1
#define CRUBY_BLOCK_CODE_WORD 2
#define CRUBY_BLOCK_TYPE_WORD 3
#define CRUBY_DATA_TYPE_MARK_WORD 1
#define CRUBY_DATA_TYPE_FLAGS_WORD 8

/* A block of a higher type is only a Symbol or a Proc, in its first word. */
#define CRUBY_BLOCK_IFUNC 1

/* The type of a method that define_method made from a block. */
#define CRUBY_METHOD_BMETHOD 4

/* A frame's flags, in ep[0]. They are a Fixnum, so the lowest bit is always set. */
#define CRUBY_FRAME_MASK 0x7fff0001
#define CRUBY_FRAME_METHOD 0x11110001
#define CRUBY_FRAME_BLOCK 0x22220001
#define CRUBY_FRAME_CLASS 0x33330001
#define CRUBY_FRAME_TOP 0x44440001
#define CRUBY_FRAME_CFUNC 0x55550001
#define CRUBY_FRAME_IFUNC 0x66660001
#define CRUBY_FRAME_EVAL 0x77770001
#define CRUBY_FRAME_RESCUE 0x78880001
#define CRUBY_FRAME_DUMMY 0x79990001
#define CRUBY_FRAME_FINISH 0x20
#define CRUBY_ENV_LOCAL 0x02
#define CRUBY_ENV_ESCAPED 0x04

#define CRUBY_ISEQ_TOP 0
#define CRUBY_ISEQ_METHOD 1
#define CRUBY_ISEQ_BLOCK 2
#define CRUBY_ISEQ_CLASS 3
#define CRUBY_ISEQ_RESCUE 4
#define CRUBY_ISEQ_ENSURE 5
#define CRUBY_ISEQ_EVAL 6
#define CRUBY_ISEQ_MAIN 7
#define CRUBY_ISEQ_PLAIN 8

/* A thread's status. */
#define CRUBY_THREAD_STATUS_MASK 3
#define CRUBY_THREAD_RUNNABLE 0
#define CRUBY_THREAD_STOPPED_FOREVER 2
#define CRUBY_THREAD_KILLED 3

#define CRUBY_ID_SHIFT 4
