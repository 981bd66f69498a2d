# shellcheck shell=bash
# Bundles for conda-forge's Rubies, installed into the test cache.

# shellcheck source=tests/provision/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# provide_bundle ENTRY RUBY GEMFILE BUNDLE_INSTALL_ARGUMENT...: installs anew whenever GEMFILE changes.
provide_bundle() {
    local entry=$1 ruby=$2 gemfile=$3
    from_conda "rubies/$ruby" "ruby=$ruby"
    [[ -e $cache/rubies/$ruby/.complete ]] || return 0
    cmp -s "$gemfile" "$cache/$entry/Gemfile" || rm -f "$cache/$entry/.complete"
    provide "$entry" install_bundle "${@:2}"
}

install_bundle() {
    local ruby=$1 tool
    cp "$2" Gemfile
    # conda-forge's Ruby asks for the compilers that built it; the system's will do.
    mkdir compilers
    for tool in cc gcc c++ g++ ar ld nm ranlib strip; do
        ln -s "$(command -v "$tool")" "compilers/x86_64-conda-linux-gnu-$tool"
    done
    export PATH=$cache/rubies/$ruby/bin:$PWD/compilers:$PATH
    unset GEM_HOME GEM_PATH BUNDLE_GEMFILE RUBYOPT
    bundle config set --local path gems
    bundle install --jobs "$(nproc)" --retry 3 "${@:3}"
}
