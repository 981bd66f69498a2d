#include "analysis/own_lines.h"

#include <string.h>

#include "base/text.h"

static bool is_line(const struct site *site)
{
    return site->kind == FRAME_RUBY && site->file;
}

/* Such as /usr/local/bin/bundle, which is at the root of every stack of the main thread. */
static bool is_launcher(const struct sites *sites, const char *file)
{
    return sites->root && file[0] == '/' && !roots_find(&sites->roots, file) &&
           path_is_launcher(file);
}

/* Code that a library evaluates without naming a file has a path such as "(eval)" or "(erb)". */
static bool is_own(const struct sites *sites, const struct site *site)
{
    return site->category == CATEGORY_APPLICATION &&
           (site->file[0] != '(' || strchr(site->file, '/')) && !is_launcher(sites, site->file);
}

void own_lines_init(struct own_lines *lines, const struct view *view)
{
    size_t count = view->profile->frames.count;
    *lines = (struct own_lines){.view = view, .first_of_line = xcalloc(count, sizeof(uint32_t))};
    CLEANUP(map_deinit) struct map firsts = {0};
    for (uint32_t id = 1; id < count; id++) {
        const struct site *site = &view->sites.all.items[id];
        if (!is_line(site))
            continue;
        uint64_t key = hash_bytes((uint32_t)site->line, site->file, strlen(site->file));
        if (!map_get_number(&firsts, key))
            map_put_number(&firsts, key, id);
        lines->first_of_line[id] = (uint32_t)map_get_number(&firsts, key);
    }
}

void own_lines_deinit(struct own_lines *lines)
{
    free(lines->first_of_line);
    vec_deinit(&lines->found);
    map_deinit(&lines->of_stack);
}

static struct own_line search(const struct own_lines *lines, uint32_t stack)
{
    const struct view *view = lines->view;
    const struct stack_node *nodes = view->profile->stacks.nodes.items;
    const struct site *sites = view->sites.all.items, *callee = NULL;
    struct own_line found = {0};
    for (uint32_t node = stack; node && !found.line; node = nodes[node].parent) {
        uint32_t frame = nodes[node].frame;
        const struct site *site = &sites[frame];
        if (!view->shown[frame] || site_is_native(site))
            continue;
        if (is_line(site) && !found.leaf)
            found.leaf = &sites[lines->first_of_line[frame]];
        if (is_line(site) && is_own(&view->sites, site)) {
            found.line = &sites[lines->first_of_line[frame]];
            found.callee = callee;
        }
        callee = site;
    }
    return found;
}

struct own_line own_line_of(struct own_lines *lines, uint32_t stack)
{
    uint64_t known = map_get_number(&lines->of_stack, stack);
    if (!known) {
        vec_push(&lines->found, search(lines, stack));
        map_put_number(&lines->of_stack, stack, known = lines->found.count);
    }
    return lines->found.items[known - 1];
}
