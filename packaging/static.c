/* Linked into the static binary only. */
#include <nss.h>

/*
 * Any other source of accounts is a shared library, made for the host's glibc instead of ours. The
 * linker warns of that all the same.
 */
__attribute__((constructor)) static void look_up_accounts_in_files(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
}
