/* embedder LIBRUBY SCRIPT: a program that is not Ruby until it reads a line, and then loads it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    puts("waiting");
    fflush(stdout);
    getchar();
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library)
        return 1;
    void (*init_stack)(void *) = (void (*)(void *))dlsym(library, "ruby_init_stack");
    void (*init)(void) = (void (*)(void))dlsym(library, "ruby_init");
    void *(*options)(int, char **) = (void *(*)(int, char **))dlsym(library, "ruby_options");
    int (*run)(void *) = (int (*)(void *))dlsym(library, "ruby_run_node");
    init_stack(&library);
    init();
    return run(options(argc - 1, argv + 1));
}
