/* Tells what the current task's descriptors lead to, from the kernel's own structs. */
#pragma once

#include "pids.h"
#include "records.h"

#define FILE_TYPE_MASK 0170000
#define FILE_IS_SOCKET 0140000
#define FILE_IS_PIPE 0010000

/* NULL if it is not open. */
WALK_INLINE struct file *file_of(__u32 descriptor)
{
    struct task_struct *task = current_task();
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = NULL;
    if (descriptor < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

WALK_INLINE __u32 file_type(struct file *file)
{
    return BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK;
}

/* Names the end of a pipe that a file is, or with `far` the other one. */
WALK_INLINE __u64 pipe_end_id(struct file *file, bool far)
{
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    bool reads = BPF_CORE_READ(file, f_mode) & FMODE_READ;
    return hash_mix(hash_mix((__u64)inode, BPF_CORE_READ(inode, i_ino)), reads ^ far) | 1;
}

/* The end that connected has no address, as a rule, so only a client has a peer. */
WALK_INLINE bool read_unix_peer(struct unix_sock *socket, struct peer *peer)
{
    if (!bpf_core_field_exists(socket->peer))
        return false;
    struct unix_sock *other = (struct unix_sock *)BPF_CORE_READ(socket, peer);
    struct unix_address *address = BPF_CORE_READ(other, addr);
    __u64 length = (__u64)BPF_CORE_READ(address, len) - sizeof(peer->family);
    walk_opaque(length);
    if (length > PEER_ADDRESS_SIZE)
        return false;
    peer->length = length;
    const char *name = (const char *)address + bpf_core_field_offset(address->name);
    return !bpf_probe_read_kernel(peer->address, length, name + sizeof(peer->family));
}

/* `peer` must be zeroed. False for a socket that is not connected. */
WALK_INLINE bool read_peer(struct file *file, struct peer *peer)
{
    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock *sock = BPF_CORE_READ(socket, sk);
    peer->family = BPF_CORE_READ(sock, __sk_common.skc_family);
    if (peer->family == PEER_UNIX)
        return read_unix_peer((struct unix_sock *)sock, peer);
    peer->port = BPF_CORE_READ(sock, __sk_common.skc_dport);
    if (peer->family == PEER_IPV4)
        bpf_core_read(peer->address, 4, &sock->__sk_common.skc_daddr);
    else if (peer->family == PEER_IPV6 && bpf_core_field_exists(sock->__sk_common.skc_v6_daddr))
        bpf_core_read(peer->address, 16, &sock->__sk_common.skc_v6_daddr);
    else
        return false;
    return peer->port;
}
