/*
 * Finds out whether bpf_probe_read_user() takes vmap_area_lock, by watching it do so. The loader
 * runs the reads in a system call of its own, where taking that lock is harmless.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Global variables can be mapped by the loader, so they always lie in vmalloc memory. */
__u64 destination;
__u64 destination_address;
__u32 lookups;

/* The loader gives an address of its own, and gets the number of lookups that each read made. */
__u64 source;
__u32 lookups_by_probe_read;
__u32 lookups_by_ordinary_read;

SEC("fentry/find_vmap_area")
int on_lookup(const __u64 *arguments)
{
    if (arguments[0] == destination_address)
        lookups++;
    return 0;
}

/* Every hardened kernel checks an ordinary read, which thus shows that the hook above works. */
SEC("syscall")
int read_twice(void)
{
    destination_address = (__u64)&destination;
    if (bpf_copy_from_user(&destination, sizeof(destination), (const void *)source))
        return 1;
    lookups_by_ordinary_read = lookups;
    if (bpf_probe_read_user(&destination, sizeof(destination), (const void *)source))
        return 1;
    lookups_by_probe_read = lookups - lookups_by_ordinary_read;
    return 0;
}
