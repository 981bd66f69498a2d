# shellcheck shell=bash
# Rubies built from Debian's source packages, with DWARF. They are unoptimized and have few
# extensions, because a default build takes four minutes.

# shellcheck source=tests/provision/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

extensions='digest,digest/sha2,etc,fcntl,io/nonblock,io/wait,json,json/*,monitor,objspace'
extensions+=,pathname,stringio,strscan

# enter_source SUITE PACKAGE[=VERSION]: unpacks it as .build, ready to configure, and goes there.
enter_source() {
    local suite=$1 package=$2
    mkdir .fetch
    (cd .fetch && use_debian "$suite" deb-src && apt-get source "$package")
    mv .fetch/"${package%=*}"-*/ .build
    rm -rf .fetch
    cd .build || return
    # Debian's tarballs lack the bundled gems and the config.guess that configure calls.
    : >gems/bundled_gems
    cp /usr/share/misc/config.{guess,sub} tool/
    autoconf
}

# build_ruby SUITE PACKAGE CONFIGURE_ARGUMENT...: installs into the current folder, and leaves the
# build tree in .build.
build_ruby() {
    local prefix=$PWD
    enter_source "$1" "$2"
    shift 2
    ./configure --prefix="$prefix" --enable-shared --enable-load-relative --disable-install-doc \
        --disable-jit-support --disable-yjit --disable-rjit --disable-dtrace --without-gmp \
        --with-baseruby=/usr/bin/ruby --with-compress-debug-sections=no \
        optflags=-O0 debugflags=-g warnflags=-w "$@"
    # Extensions do not name libruby, so that a static interpreter can load them too.
    local flags=(-j"$(nproc)" LIBRUBYARG_SHARED=
        LIBRUBYARG="-L. -lruby -Wl,-rpath,'\$\$ORIGIN/../lib'")
    make "${flags[@]}"
    # Not `install`, whose default gems would need more extensions.
    make "${flags[@]}" -j1 install-local install-ext-arch install-ext-comm
}

build_shared() {
    build_ruby bookworm ruby3.1 --with-ext="$extensions,zlib"
    make libruby-static.a
    mkdir ../objects
    mv main.o libruby-static.a ../objects
    cd .. && rm -rf .build
}

build_musl() {
    build_ruby trixie ruby3.3 --with-ext="$extensions" CC=musl-gcc
    cd .. && rm -rf .build
}

# link_static LINK_FLAG: the shared build's objects, linked into the interpreter itself.
link_static() {
    local shared=$cache/rubies/source-shared
    mkdir bin lib
    ln -s "$shared/lib/ruby" lib/
    gcc "$1" -rdynamic -o bin/ruby "$shared/objects/main.o" \
        -Wl,--whole-archive "$shared/objects/libruby-static.a" -Wl,--no-whole-archive \
        -lz -lcrypt -lm
}

provide_from_source() {
    [[ $1 == source-musl ]] || provide rubies/source-shared build_shared
    case $1 in
    source-shared) ;;
    source-static) provide "rubies/$1" link_static -pie ;;
    source-static-nopie) provide "rubies/$1" link_static -no-pie ;;
    source-musl) provide "rubies/$1" build_musl ;;
    *) echo "no Ruby is named $1" >&2 && return 1 ;;
    esac
}
