/* The kernel's types, with only the members in use. CO-RE finds their offsets at load time. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#include "arch_types.h"

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
};

struct rq {
    __u64 prev_steal_time_rq;
};

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    __u64 sum_exec_runtime;
    struct cfs_rq *cfs_rq;
};

struct list_head {
    struct list_head *next, *prev;
};

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
};

#define FMODE_READ 0x1

struct file {
    unsigned int f_mode;
    struct inode *f_inode;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct in6_addr {
    __u8 bytes[16];
};

struct sock_common {
    __u32 skc_daddr;
    __u16 skc_dport;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr;
};

struct sock {
    struct sock_common __sk_common;
};

struct socket {
    struct sock *sk;
};

struct sockaddr_un {
    char sun_path[108];
};

struct unix_address {
    int len;
    struct sockaddr_un name[];
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct task_io_accounting {
    __u64 syscr, syscw;
};

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40

struct task_struct {
    struct sched_entity se;
    unsigned long nvcsw, nivcsw;
    unsigned int __state;
    void *stack;
    unsigned int flags;
    struct mm_struct *mm;
    unsigned long jobctl;
    unsigned int in_execve : 1;
    int pid;
    int tgid;
    __u64 start_time;
    struct task_struct *real_parent;
    struct list_head children;
    struct list_head sibling;
    struct task_struct *group_leader;
    char comm[16];
    struct files_struct *files;
    struct task_io_accounting ioac;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct thread_struct thread;
};

struct task_struct___5_10 {
    long state;
};

#pragma clang attribute pop

/* CO-RE looks these up by name, to tell which helpers the kernel has. */
enum bpf_func_id___probe {
    BPF_FUNC_task_pt_regs___probe,
};
