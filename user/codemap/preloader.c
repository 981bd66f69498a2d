#include "codemap/preloader.h"

#include <sys/resource.h>

#include "base/system.h"

bool preloader_has(struct preloader *preloader, struct library *library, uint64_t address)
{
    if (!library->is_loading && library_is_loaded(library, address))
        return true;
    library->references++;
    vec_push(&preloader->wanted, (struct preload){library, address});
    return false;
}

const struct kernel_symbols *preloader_kernel_symbols(struct preloader *preloader)
{
    preloader->wants_kernel = true;
    return preloader->has_kernel ? &preloader->kernel_symbols : NULL;
}

static void load(struct preloader *preloader)
{
    vec_for_each (preload, &preloader->loading)
        library_load(preload->library, preload->address);
    AUTO_FREE char *path = xasprintf("%s/kallsyms", current_system->proc);
    AUTO_FCLOSE FILE *list = preloader->is_loading_kernel ? fopen(path, "re") : NULL;
    if (list)
        kernel_symbols_read(&preloader->kernel_symbols, list);
}

static void *run(void *context)
{
    struct preloader *preloader = context;
    /* The event loop's raised priority is inherited, and this work is not urgent. */
    if (getpriority(PRIO_PROCESS, gettid()) < 0)
        setpriority(PRIO_PROCESS, gettid(), 0);
    load(preloader);
    __atomic_store_n(&preloader->is_done, true, __ATOMIC_RELEASE);
    return NULL;
}

/* False if nothing is wanted. */
static bool begin_batch(struct preloader *preloader)
{
    vec_for_each (preload, &preloader->wanted) {
        preload->library->is_loading = true;
        vec_push(&preloader->loading, *preload);
    }
    vec_deinit(&preloader->wanted);
    preloader->is_loading_kernel = preloader->wants_kernel && !preloader->has_kernel;
    preloader->is_done = false;
    return preloader->loading.count || preloader->is_loading_kernel;
}

static void end_batch(struct preloader *preloader)
{
    if (preloader->is_running)
        pthread_join(preloader->thread, NULL);
    preloader->is_running = false;
    vec_for_each (preload, &preloader->loading) {
        preload->library->is_loading = false;
        preload->library->references--;
    }
    vec_deinit(&preloader->loading);
    preloader->has_kernel |= preloader->is_loading_kernel;
}

bool preloader_poll(struct preloader *preloader)
{
    if (preloader->is_running) {
        bool is_done = __atomic_load_n(&preloader->is_done, __ATOMIC_ACQUIRE);
        if (is_done)
            end_batch(preloader);
        return is_done;
    }
    if (!begin_batch(preloader))
        return false;
    preloader->is_running = pthread_create(&preloader->thread, NULL, run, preloader) == 0;
    if (preloader->is_running)
        return false;
    load(preloader);
    end_batch(preloader);
    return true;
}

void preloader_finish(struct preloader *preloader)
{
    end_batch(preloader);
    begin_batch(preloader);
    load(preloader);
    end_batch(preloader);
}

void preloader_deinit(struct preloader *preloader)
{
    end_batch(preloader);
    begin_batch(preloader);
    end_batch(preloader);
    kernel_symbols_deinit(&preloader->kernel_symbols);
}
