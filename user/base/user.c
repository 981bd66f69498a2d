#include "base/user.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"

static bool id_from_environment(const char *name, uint64_t *id)
{
    const char *text = getenv(name);
    struct error ignored;
    return text && parse_number(text, 0, UINT32_MAX - 1, id, &ignored);
}

struct user invoking_user(void)
{
    uint64_t uid, gid;
    if (geteuid() != 0 || !id_from_environment("SUDO_UID", &uid) || uid == 0)
        return (struct user){.uid = geteuid(), .gid = getegid()};
    if (!id_from_environment("SUDO_GID", &gid)) {
        const struct passwd *account = getpwuid((uid_t)uid);
        gid = account ? account->pw_gid : uid;
    }
    return (struct user){.uid = (uid_t)uid, .gid = (gid_t)gid, .through_sudo = true};
}

bool become_invoking_user(struct error *err)
{
    struct user user = invoking_user();
    if (!user.through_sudo)
        return true;
    const struct passwd *account = getpwuid(user.uid);
    if ((account ? initgroups(account->pw_name, user.gid) : setgroups(0, NULL)) != 0 ||
        setresgid(user.gid, user.gid, user.gid) != 0 ||
        setresuid(user.uid, user.uid, user.uid) != 0)
        return fail_errno(err, "cannot become user %u, who ran sudo", user.uid);
    return true;
}
