#include "tui/choice.h"

#include <string.h>

#include "analysis/work.h"
#include "base/text.h"
#include "export/describe.h"
#include "export/text_cells.h"
#include "hash.h"

uint64_t key_of_process(const struct profile *profile, const struct context *context)
{
    return profile->processes.items[context->process].identity;
}

uint64_t key_of_thread(const struct profile *profile, const struct context *context)
{
    const char *name = profile_text(profile, context->thread_name) ?: "";
    uint64_t thread = hash_mix(key_of_process(profile, context), context->thread);
    return hash_bytes(thread, name, strlen(name)) | 1;
}

uint64_t key_of_work(const char *value)
{
    return value ? hash_bytes(0, value, strlen(value)) | 1 : 2;
}

struct page_settings choice_in_force(const struct page_settings *settings)
{
    struct page_settings in_force = *settings;
    if (settings->kind == PAGE_PROCESSES)
        in_force.process = 0;
    if (settings->kind == PAGE_PROCESSES || settings->kind == PAGE_THREADS)
        in_force.thread = 0;
    if (settings->kind == PAGE_WORK && settings->by == settings->work_key)
        in_force.work = 0;
    return in_force;
}

static const char *chosen_value(const struct page_settings *settings, const struct profile *profile,
                                const struct context *context)
{
    return profile_label_value(profile, context->work, work_key_name(settings->work_key));
}

bool choice_holds(const struct page_settings *settings, const struct profile *profile,
                  const struct context *context)
{
    return (!settings->process || settings->process == key_of_process(profile, context)) &&
           (!settings->thread || settings->thread == key_of_thread(profile, context)) &&
           (!settings->work ||
            settings->work == key_of_work(chosen_value(settings, profile, context)));
}

char *describe_owner(const struct process *process, const char *thread)
{
    AUTO_FREE char *title = describe_process(process);
    AUTO_FREE char *container = xasprintf(" [%.12s]", process->container ?: "");
    AUTO_FREE char *text = xasprintf("%s%s%s%s", thread ?: "", thread ? " of " : "", title,
                                     process->container ? container : "");
    return text_printable(text);
}

static char *describe_work(const struct view *view, const struct page_settings *settings,
                           const struct context *context)
{
    const char *value = chosen_value(settings, view->profile, context);
    if (!value)
        return xasprintf("no %s", work_key_name(settings->work_key));
    return text_printable(text_path(view, value));
}

char *describe_choice(const struct view *view, const struct page_settings *settings)
{
    if (!choice_is_made(settings))
        return xstrdup("all processes");
    if (!view->rows.count)
        return xasprintf("the chosen %s, which has no samples now",
                         settings->work     ? work_key_name(settings->work_key)
                         : settings->thread ? "thread"
                                            : "process");
    const struct profile *profile = view->profile;
    const struct context *context = &profile->contexts.items[view->rows.items[0].context];
    AUTO_FREE char *work = settings->work ? describe_work(view, settings, context) : NULL;
    if (!settings->process && !settings->thread)
        return STEAL(work);
    struct formatted room;
    AUTO_FREE char *owner =
        describe_owner(&profile->processes.items[context->process],
                       settings->thread ? thread_title(profile, context, &room) : NULL);
    return work ? xasprintf("%s, in %s", work, owner) : STEAL(owner);
}
