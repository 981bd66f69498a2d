/* Linked into the static binary only. */
#include <nss.h>

/*
 * Any other source of accounts or addresses is a shared library, made for the host's glibc instead
 * of ours. The linker warns of that all the same.
 */
__attribute__((constructor)) static void use_built_in_lookups(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
    __nss_configure_lookup("hosts", "files dns");
}
