#include <criterion/criterion.h>

#include "base/alloc.h"
#include "proc/container.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "0a1b2c3d-1111-2222-3333-444455556666"
#define POD_SLICE "kubepods-burstable-pod0a1b2c3d_1111_2222_3333_444455556666.slice"
#define STATIC_POD "0a1b2c3d111122223333444455556666"

static const struct {
    const char *cgroup, *id, *pod, *unit;
} cases[] = {
    {"/docker/" ID, ID, "", ""},
    {"/system.slice/docker-" ID ".scope", ID, "", ""},
    {"/system.slice/docker-" ID ".scope/system.slice/web.service", ID, "", "web"},
    {"/kubepods/burstable/pod" POD "/" ID, ID, POD, ""},
    {"/kubepods/pod" STATIC_POD "/" ID, ID, STATIC_POD, ""},
    {"/kubepods.slice/kubepods-burstable.slice/" POD_SLICE "/cri-containerd-" ID ".scope", ID, POD,
     ""},
    {"/kubepods.slice/" POD_SLICE "/crio-" ID ".scope/container", ID, POD, ""},
    {"/kubepods.slice/" POD_SLICE "/crio-conmon-" ID ".scope", "", POD, ""},
    {"/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID, ID, POD, ""},
    {"/../../" POD_SLICE "/cri-containerd-" ID ".scope", ID, POD, ""},
    {"/machine.slice/libpod-" ID ".scope/container", ID, "", ""},
    {"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" ID ".scope", ID, "", ""},
    {"/libpod_parent/libpod-" ID, ID, "", ""},
    {"/lxc/web1", "web1", "", ""},
    {"/lxc.payload.web1/init.scope", "web1", "", ""},
    {"/machine.slice/machine-my\\x2dbox.scope/payload", "my-box", "", ""},
    {"/machine.slice/systemd-nspawn@box.service/payload", "box", "", ""},
    {"/system.slice/system-puma.slice/puma@shop.service", "", "", "puma@shop"},
    {"/user.slice/user-1000.slice/user@1000.service/app.slice/tmux.scope", "", "", ""},
    {"/podcast/0" ID, "", "", ""},
    {"/", "", "", ""},
    {NULL, "", "", ""},
};

Test(container, is_told_by_each_runtimes_cgroup)
{
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct container found = container_of(cases[i].cgroup);
        cr_expect_str_eq(found.id, cases[i].id, "id '%s' of %s", found.id, cases[i].cgroup);
        cr_expect_str_eq(found.pod, cases[i].pod, "pod '%s' of %s", found.pod, cases[i].cgroup);
        cr_expect_str_eq(found.unit, cases[i].unit, "unit '%s' of %s", found.unit, cases[i].cgroup);
    }
}

Test(container, name_is_cut_to_fit)
{
    AUTO_FREE char *cgroup = xasprintf("/lxc/%05000d", 0);
    struct container found = container_of(cgroup);
    cr_assert_eq(strlen(found.id), sizeof(found.id) - 1);
}
