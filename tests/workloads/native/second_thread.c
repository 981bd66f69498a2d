/* second_thread LIBRUBY ARGUMENTS: runs Ruby on a second thread, once the first has exited. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_t first;
static int count;
static char **arguments;

static void *run_ruby(void *library)
{
    pthread_join(first, NULL);
    ((void (*)(void *))dlsym(library, "ruby_init_stack"))(&library);
    ((void (*)(void))dlsym(library, "ruby_init"))();
    void *node = ((void *(*)(int, char **))dlsym(library, "ruby_options"))(count, arguments);
    exit(((int (*)(void *))dlsym(library, "ruby_run_node"))(node));
}

int main(int argc, char **argv)
{
    first = pthread_self();
    count = argc - 1;
    arguments = argv + 1;
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    pthread_t second;
    if (!library || pthread_create(&second, NULL, run_ruby, library) != 0)
        return 1;
    pthread_exit(NULL);
}
