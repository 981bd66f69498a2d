/*
 * A Ruby extension whose call chains are known. It declares the little of Ruby's API that it uses,
 * so that one build loads into every Ruby.
 */
#include <signal.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

typedef uintptr_t VALUE;
VALUE rb_define_module(const char *name);
void rb_define_singleton_method(VALUE object, const char *name, VALUE (*function)(VALUE, VALUE),
                                int arity);
VALUE rb_intern(const char *name);
VALUE rb_funcallv(VALUE receiver, VALUE method, int count, const VALUE *arguments);
VALUE rb_yield(VALUE value);
void Init_chain(void);

/* Touching this after each call keeps the compiler from turning the call into a jump. */
static volatile uint64_t sink;

/* A function with a frame and a name of its own. */
#define KEPT __attribute__((noinline, used)) static

/* A Fixnum's value. */
static long number_of(VALUE fixnum)
{
    return (long)(fixnum >> 1);
}

static inline __attribute__((always_inline)) VALUE chain_inlined(VALUE value)
{
    VALUE result = rb_yield(value);
    sink += result;
    return result;
}

KEPT VALUE chain_inner(VALUE value)
{
    VALUE result = chain_inlined(value);
    sink++;
    return result;
}

KEPT VALUE chain_middle(VALUE value)
{
    VALUE result = chain_inner(value);
    sink += 2;
    return result;
}

/* Chain.outer(value) { |value| } */
KEPT VALUE chain_outer(VALUE self, VALUE value)
{
    VALUE result = chain_middle(value);
    sink += self;
    return result;
}

/* Chain.framed(value) { |value| } is the same, but keeps a frame pointer. */
KEPT VALUE chain_framed(VALUE self, VALUE value)
{
    VALUE result = chain_middle(value);
    sink += self + (uintptr_t)__builtin_frame_address(0);
    return result;
}

KEPT void chain_burn(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink += (uint64_t)i;
}

/* Chain.spin(rounds) */
KEPT VALUE chain_spin(VALUE self, VALUE rounds)
{
    chain_burn(number_of(rounds));
    sink += 3;
    return self;
}

/* Chain.relay(rounds) calls Chain.spin as a method, with no Ruby code between them. */
KEPT VALUE chain_relay(VALUE self, VALUE rounds)
{
    VALUE result = rb_funcallv(self, rb_intern("spin"), 1, &rounds);
    sink += 4;
    return result;
}

/* Chain.clock(rounds) spends its time in the vDSO. */
KEPT VALUE chain_clock(VALUE self, VALUE rounds)
{
    struct timespec now;
    for (long i = number_of(rounds); i > 0; i--)
        clock_gettime(CLOCK_MONOTONIC, &now);
    return self;
}

/* Chain.kernel(rounds) spends its time in a system call. */
KEPT VALUE chain_kernel(VALUE self, VALUE rounds)
{
    char bytes[256];
    for (long i = number_of(rounds); i > 0; i--)
        sink += (uint64_t)getentropy(bytes, sizeof(bytes));
    return self;
}

static long handler_rounds;

KEPT void chain_handler(int number)
{
    chain_burn(handler_rounds);
    sink += (uint64_t)number;
}

/* Chain.signal(rounds) spends its time in a signal handler, on Ruby's alternate stack. */
KEPT VALUE chain_signal(VALUE self, VALUE rounds)
{
    handler_rounds = number_of(rounds);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = chain_handler, .sa_flags = SA_ONSTACK}, 0);
    sink += (uint64_t)raise(SIGUSR2);
    return self;
}

KEPT void chain_recurse(long depth);

#define INLINED_LEVEL(name, call)                                      \
    static inline __attribute__((always_inline)) void name(long depth) \
    {                                                                  \
        call(depth);                                                   \
        sink++;                                                        \
    }

INLINED_LEVEL(chain_level_1, chain_recurse)
INLINED_LEVEL(chain_level_2, chain_level_1)
INLINED_LEVEL(chain_level_3, chain_level_2)
INLINED_LEVEL(chain_level_4, chain_level_3)
INLINED_LEVEL(chain_level_5, chain_level_4)
INLINED_LEVEL(chain_level_6, chain_level_5)
INLINED_LEVEL(chain_level_7, chain_level_6)
INLINED_LEVEL(chain_level_8, chain_level_7)
INLINED_LEVEL(chain_level_9, chain_level_8)
INLINED_LEVEL(chain_level_10, chain_level_9)
INLINED_LEVEL(chain_level_11, chain_level_10)
INLINED_LEVEL(chain_level_12, chain_level_11)

KEPT void chain_recurse(long depth)
{
    if (depth)
        chain_level_12(depth - 1);
    else
        chain_burn(10000000);
    sink++;
}

/* Chain.recurse(depth) has twelve functions inlined into each frame. */
KEPT VALUE chain_recursion(VALUE self, VALUE depth)
{
    chain_recurse(number_of(depth));
    return self;
}

void Init_chain(void)
{
    VALUE chain = rb_define_module("Chain");
    rb_define_singleton_method(chain, "outer", chain_outer, 1);
    rb_define_singleton_method(chain, "framed", chain_framed, 1);
    rb_define_singleton_method(chain, "spin", chain_spin, 1);
    rb_define_singleton_method(chain, "relay", chain_relay, 1);
    rb_define_singleton_method(chain, "clock", chain_clock, 1);
    rb_define_singleton_method(chain, "kernel", chain_kernel, 1);
    rb_define_singleton_method(chain, "signal", chain_signal, 1);
    rb_define_singleton_method(chain, "recurse", chain_recursion, 1);
}
