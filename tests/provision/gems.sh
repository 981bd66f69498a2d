# shellcheck shell=bash
# Bundles for conda-forge's Rubies, installed into the test cache.

# shellcheck source=tests/provision/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# provide_gems ENTRY RUBY GEMFILE COMMAND...: runs COMMAND beside a copy of GEMFILE, with that Ruby
# on PATH, and again whenever GEMFILE changes.
provide_gems() {
    local entry=$1 ruby=$2 gemfile=$3
    from_conda "rubies/$ruby" "ruby=$ruby"
    [[ -e $cache/rubies/$ruby/.complete ]] || return 0
    cmp -s "$gemfile" "$cache/$entry/Gemfile" || rm -f "$cache/$entry/.complete"
    provide "$entry" with_ruby "${@:2}"
}

with_ruby() {
    local tool
    cp "$2" Gemfile
    # conda-forge's Ruby asks for the compilers that built it; the system's will do.
    mkdir compilers
    for tool in cc gcc c++ g++ ar ld nm ranlib strip; do
        ln -s "$(command -v "$tool")" "compilers/x86_64-conda-linux-gnu-$tool"
    done
    export PATH=$cache/rubies/$1/bin:$PWD/compilers:$PATH
    unset GEM_HOME GEM_PATH BUNDLE_GEMFILE RUBYOPT
    "${@:3}"
}

# provide_bundle ENTRY GEMFILE BUNDLE_INSTALL_ARGUMENT...: for Ruby 3.4, found by BUNDLE_GEMFILE alone.
provide_bundle() {
    provide_gems "$1" 3.4 "$2" install_bundle "${@:3}"
}

install_bundle() {
    bundle config set --local path gems
    bundle install --jobs "$(nproc)" --retry 3 "$@"
}
