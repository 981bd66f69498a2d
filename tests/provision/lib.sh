# shellcheck shell=bash
# Shared by the scripts in this folder, which fill the test cache.

set -euo pipefail

cache=${RBPF_TEST_CACHE:-$HOME/.cache/rbpf-tests}
export PATH=$PATH:/usr/sbin:/sbin

# provide ENTRY COMMAND...: unless $cache/ENTRY is complete, runs COMMAND in that folder, emptied
# first. The marker is written last, so an interrupted run is done again rather than trusted.
provide() {
    local entry=$1 folder=$cache/$1 status
    shift
    mkdir -p "$(dirname "$folder")"
    (
        flock 9
        [[ ! -e $folder/.complete ]] || exit 0
        echo "provisioning $entry" >&2
        rm -rf "$folder"
        mkdir "$folder"
        # Bash ignores `set -e` inside a condition, so the status is tested afterwards.
        set +e
        (set -e; cd "$folder"; "$@") >"$folder.log" 2>&1 </dev/null 9>&-
        status=$?
        if ((status != 0)); then
            tail -n 30 "$folder.log" >&2
            echo "could not provision $entry; the whole log is $folder.log" >&2
            exit 1
        fi
        touch "$folder/.complete"
    ) 9>"$folder.lock"
}

# from_conda ENTRY SPEC...: provides conda-forge packages. Without micromamba only CI fails.
from_conda() {
    local entry=$1
    shift
    if [[ -e $cache/$entry/.complete ]] || command -v micromamba >/dev/null; then
        provide "$entry" conda_create "$@"
    else
        echo "leaving out $entry: micromamba is not installed" >&2
        [[ ${CI:-} != true ]]
    fi
}

conda_create() {
    local prefix=$PWD
    cd ..
    rmdir "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@"
}

# use_debian SUITE deb|deb-src [ARCHITECTURE]: points apt-get and apt-cache, in this shell only, at one Debian
# release on the mirror that the machine already uses. The machine's own apt state is left alone.
use_debian() {
    local state=$PWD/.apt architecture=${3:-$(dpkg --print-architecture)} mirror
    # shellcheck disable=SC2016 # apt expands these fields.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    if [[ -z $mirror ]]; then
        echo "apt knows no Debian mirror; run 'apt-get update' on a Debian machine" >&2
        return 1
    fi
    mkdir -p "$state"/{lists/partial,cache,empty}
    touch "$state/status" # apt takes its lock beside this list of installed packages.
    printf '%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n' \
        "$2" "$mirror" "$1" >"$state/sources.list"
    cat >"$state/apt.conf" <<CONF
APT::Architecture "$architecture";
#clear APT::Architectures;
APT::Architectures { "$architecture"; };
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/empty";
Dir::State::Lists "$state/lists";
Dir::State::status "$state/status";
Dir::Cache "$state/cache";
Acquire::Languages "none";
Acquire::Retries "3";
Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
CONF
    export APT_CONFIG=$state/apt.conf
    apt-get update --error-on=any
}

# unpack_packages PACKAGE...: after use_debian, unpacks them and what they depend on into the current folder,
# with a merged /usr, and runs none of their scripts. The packages stay in .apt/cache/archives.
unpack_packages() {
    local package
    mkdir -p .apt/cache/archives/partial usr/{bin,sbin,lib,lib64}
    ln -s usr/{bin,sbin,lib,lib64} .
    apt-get install --yes --download-only --no-install-recommends "$@"
    for package in .apt/cache/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink
    done
}

# write_launcher ROOT TRIPLET LOADER: writes bin/ruby, which runs the Ruby of a root file system from outside it, with
# that root's own ld.so and libraries. Its load path is compiled in, and would lead to the host's files.
write_launcher() {
    local root=$1 libraries=$1/usr/lib/$2
    mkdir bin
    cat >bin/ruby <<SCRIPT
#!/bin/sh
exec "$libraries/$3" --library-path "$libraries" \\
    "$root/usr/bin/ruby" -I "$root/usr/lib/ruby/vendor_ruby" \\
    -I "$(echo "$root"/usr/lib/ruby/[0-9]*)" -I "$(echo "$libraries"/ruby/[0-9]*)" "\$@"
SCRIPT
    chmod +x bin/ruby
}
