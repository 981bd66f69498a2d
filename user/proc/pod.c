#include "proc/pod.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "base/in_root.h"
#include "base/text.h"
#include "proc/proc.h"

#define POD_LOGS "/var/log/pods"
#define NAMESPACE_FILE "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
#define HOST_NETWORK_HEADER "# Kubernetes-managed hosts file (host network)"
#define MAX_FILE_BYTES 512

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz-." DIGITS

/* Kubernetes makes its suffixes and hashes without vowels, so that they spell no word. */
#define GENERATED_CHARACTERS "bcdfghjklmnpqrstvwxz" DIGITS
#define SUFFIX_LENGTH 5
#define MAX_HASH_LENGTH 10
#define MAX_GENERATED_LENGTH 63

/* Takes only what Kubernetes allows as a name, so that no other file's text passes for one. */
static void take_name(char *to, size_t size, const char *text)
{
    size_t length = text ? strspn(text, NAME_CHARACTERS) : 0;
    if (length && length < size && !text[length + strspn(text + length, " \r\n")])
        snprintf(to, size, "%.*s", (int)length, text);
}

/* The kubelet makes a folder NAMESPACE_NAME_UID before it starts a pod. No part has a "_". */
static struct pod find_in_logs(const char *uid)
{
    struct pod pod = {0};
    DIR *logs = opendir(POD_LOGS);
    if (!logs)
        return pod;
    for (struct dirent *entry; !*pod.name && (entry = readdir(logs));) {
        char *rest = entry->d_name;
        const char *namespace = strsep(&rest, "_");
        const char *name = strsep(&rest, "_");
        if (text_equal(rest, uid)) {
            take_name(pod.namespace, sizeof(pod.namespace), namespace);
            take_name(pod.name, sizeof(pod.name), name);
        }
    }
    closedir(logs);
    return pod;
}

/* A pod's hostname is its name, unless it has the node's network or its spec sets another. */
static struct pod find_in_container(pid_t pid)
{
    struct pod pod = {0};
    AUTO_CLOSE int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    AUTO_FREE char *namespace = read_in_root(root, NAMESPACE_FILE, MAX_FILE_BYTES);
    AUTO_FREE char *hosts = read_in_root(root, "/etc/hosts", MAX_FILE_BYTES);
    AUTO_FREE char *hostname = read_in_root(root, "/etc/hostname", MAX_FILE_BYTES);
    take_name(pod.namespace, sizeof(pod.namespace), namespace);
    bool is_managed = *pod.namespace || text_starts_with(hosts ?: "", "# Kubernetes-managed");
    if (is_managed && !text_starts_with(hosts ?: "", HOST_NETWORK_HEADER))
        take_name(pod.name, sizeof(pod.name), hostname);
    return pod;
}

struct pod pod_of(pid_t pid, const char *uid)
{
    struct pod pod = find_in_logs(uid);
    return *pod.name ? pod : find_in_container(pid);
}

/* Cuts off the last word of `name` if it has that length, and only those characters. */
static bool cut_word(char *name, const char *characters, size_t shortest, size_t longest)
{
    char *dash = strrchr(name, '-');
    size_t length = dash && dash != name ? strlen(dash + 1) : SIZE_MAX;
    if (length < shortest || length > longest || strspn(dash + 1, characters) != length)
        return false;
    *dash = '\0';
    return true;
}

/* A ReplicaSet's hash, or the minute of a CronJob's run. */
static bool cut_hash(char *name)
{
    return cut_word(name, GENERATED_CHARACTERS, SUFFIX_LENGTH + 1, MAX_HASH_LENGTH);
}

char *pod_workload(const char *name)
{
    char *workload = xstrdup(name);
    /* A long name is cut to make room for the suffix, which then follows a part of the hash. */
    size_t room = MAX_GENERATED_LENGTH - SUFFIX_LENGTH;
    if (strlen(name) == MAX_GENERATED_LENGTH && !strchr(name + room - 1, '-') &&
        strspn(name + room, GENERATED_CHARACTERS) == SUFFIX_LENGTH) {
        workload[room] = '\0';
        cut_word(workload, GENERATED_CHARACTERS, 1, MAX_HASH_LENGTH);
        return workload;
    }
    bool has_suffix = cut_word(workload, GENERATED_CHARACTERS, SUFFIX_LENGTH, SUFFIX_LENGTH);
    /* Otherwise a number is a pod's place in a StatefulSet, or in an indexed Job. */
    if (!has_suffix || !cut_hash(workload))
        cut_word(workload, DIGITS, 1, MAX_HASH_LENGTH);
    return workload;
}
