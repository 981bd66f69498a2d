# rbpf runs as root on files and memory that others control, so every build is hardened, whatever
# CFLAGS and LDFLAGS hold. Those come later on the command line, and can ask for more.

HARDEN_CFLAGS := -include mk/fortify.h -fstack-protector-strong -fstack-clash-protection -fPIE
HARDEN_LDFLAGS := -Wl,-z,relro,-z,now,-z,noexecstack
PIE := -pie
