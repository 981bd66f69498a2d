/*
 * Finds a frame's method entry among its environments: the work of rb_vm_frame_method_entry().
 *
 * A read of the target costs as much as some ten frames, so the usual environment needs none. It is
 * in the copy of the value stack or, if it escaped to the heap, in a cache that lasts until the
 * next GC.
 */
#pragma once

#include "walk/ruby_walk.h"

#define ENV_BELOW_EP 16
#define MAX_ENV_HOPS 128

WALK_INLINE struct known_env *known_env_slot(struct ruby_walk *walk, __u64 ep)
{
    return &walk->envs[walk_bounded(ep >> 4 ^ ep >> 12, KNOWN_ENVS - 1)];
}

WALK_INLINE struct env *env_at_hand(struct ruby_walk *walk, __u64 ep)
{
    __u64 offset = ep - walk->window_start;
    if (likely(offset < walk->window_span))
        return (struct env *)(walk->values + walk_bounded(offset, VALUE_WINDOW - 8));
    struct known_env *known = known_env_slot(walk, ep);
    return known->key == (ep ^ walk->stamps.young) ? &known->env : NULL;
}

/* Whether the answer lies further out. */
WALK_INLINE bool env_defers(const struct env *env)
{
    return !env->me && !(env->flags & CRUBY_ENV_LOCAL);
}

WALK_INLINE __u64 env_previous(const struct env *env)
{
    return env->previous & ~3ULL;
}

/* The method entry that an environment's `me` is or holds, as check_method_entry() finds it. */
WALK_INLINE __u64 entry_in(struct ruby_walk *walk, __u64 me)
{
    if (!me || known_method(walk, walk->search.iseq, me).id)
        return me;
    struct ruby_reader *reader = &walk->reader;
    if (ruby_load_object(reader, me, reader->vm.svar_cme + sizeof(__u64)) &&
        (ruby_flags(reader) & CRUBY_IMEMO_MASK) == CRUBY_IMEMO_SVAR) {
        me = ruby_word(reader, reader->vm.svar_cme);
        if (!me || known_method(walk, walk->search.iseq, me).id)
            return me;
        ruby_load_object(reader, me, sizeof(__u64));
    }
    return (ruby_flags(reader) & CRUBY_IMEMO_MASK) == CRUBY_IMEMO_CREF ? 0 : me;
}

/* Looks into one environment. Nonzero once the search is over. */
WALK_FUNCTION int ruby_search_env(walk_state state)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 1;
    struct env_search *search = &walk->search;
    struct env env;
    const struct env *at_hand = env_at_hand(walk, search->ep);
    if (at_hand)
        env = *at_hand;
    else
        walk_read(&env, sizeof(env), search->ep - ENV_BELOW_EP);

    /* While an environment moves to the heap, its blocks point at a stale copy without flags. */
    if (!(env.flags & 1))
        return 1;
    if (!search->flags)
        search->flags = env.flags;
    if (!search->heap_ep && env.flags & CRUBY_ENV_ESCAPED) {
        search->heap_ep = search->ep;
        search->heap_flags = env.flags;
    }
    search->ep = env_previous(&env);
    search->cme = entry_in(walk, env.me);
    search->failed = !search->cme && !(env.flags & CRUBY_ENV_LOCAL);
    return !search->failed;
}

/* Leaves the outcome in `walk->search`, and at hand for the frames to come. */
WALK_INLINE void ruby_find_entry(walk_state state, struct ruby_walk *walk, __u64 iseq, __u64 ep)
{
    struct env_search *search = &walk->search;
    *search = (struct env_search){.iseq = iseq, .ep = ep, .failed = true};
    WALK_LOOP
    for (int hop = 0; hop < MAX_ENV_HOPS; hop++)
        if (ruby_search_env(state))
            break;
    if (search->failed)
        return;
    if (search->heap_ep)
        *known_env_slot(walk, search->heap_ep) = (struct known_env){
            .key = search->heap_ep ^ walk->stamps.young,
            .env = {.me = search->cme, .flags = search->heap_flags | CRUBY_ENV_LOCAL},
        };
    struct env *own = env_at_hand(walk, ep);
    if (own) {
        own->me = search->cme;
        own->flags |= CRUBY_ENV_LOCAL;
    }
}
