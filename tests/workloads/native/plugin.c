/* A library with one busy function, named by -DNAME, whose frame is -DPADDING bytes larger. */
#ifndef NAME
#define NAME plugin
#define PADDING 8
#endif

void NAME(long rounds);
void run(long rounds);

__attribute__((noinline, visibility("hidden"))) void NAME(long rounds)
{
    volatile char padding[PADDING];
    for (long i = 0; i < rounds; i++)
        padding[i % PADDING] = (char)i;
    (void)padding;
}

void run(long rounds)
{
    NAME(rounds);
    __asm__ volatile("");
}
