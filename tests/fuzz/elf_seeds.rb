# frozen_string_literal: true

require "tmpdir"
require "zlib"

# Small libraries that pass for a Ruby, in each form that compilers and packagers give one.
class ElfSeeds
  LAYOUTS = File.expand_path("../../layouts", __dir__)

  # The name vm.c marks the unit that describes the VM.
  SOURCE = <<~C
    #include "x86_64/3.4.0.c"
    #define KEPT __attribute__((noinline))
    const char ruby_version[] = "3.4.0";
    volatile long rb_cComplex, rb_cRational;
    static inline long inner(long n) { if (n > 9) __builtin_trap(); return rb_cComplex += n; }
    static inline long outer(long n) { while (n--) rb_cRational = inner(n); return inner(3); }
    static KEPT long vm_exec_core(long n) { return outer(n) + outer(rb_cComplex); }
    static KEPT long rb_vm_exec(long n) { return vm_exec_core(n) + 1; }
    long rb_iseq_eval(long n) { return rb_vm_exec(n) + 2; }
    long rb_iseq_eval_main(long n) { return rb_vm_exec(n) + 3; }
    long rb_sym_immortal_count(void) { return outer(rb_cRational); }
    long rb_get_coverages(void) { return rb_iseq_eval(1) + 1; }
    void rb_errinfo(void) {}
    void rb_during_gc(void) {}
    void rb_gc_count(void) {}
  C
  FLAGS = %W[-O2 -g -fPIC -shared -nostdlib -I#{LAYOUTS} -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16].freeze

  # Each is a Hash of names and contents.
  attr_reader :with_dwarf, :without_dwarf, :btf, :split, :static

  def initialize
    Dir.mktmpdir do |folder|
      Dir.chdir(folder) do
        File.write("vm.c", SOURCE)
        @with_dwarf = compile_with_dwarf
        @btf = compile_btf
        @without_dwarf = strip
        @split = split_debug_files
        @static = link_stripped_program
      end
    end
  end

  private

  def run(*command) = system(*command, exception: true)
  def read(*names) = names.to_h { |name| [name, File.binread(name)] }

  def compile(name, compiler, *flags)
    run(compiler, *FLAGS, "-Wl,--build-id,--entry=rb_iseq_eval", *flags, "vm.c", "-o", name)
  end

  def compile_with_dwarf
    compile("gcc-5", "gcc", "-gdwarf-5")
    compile("gcc-4", "gcc", "-gdwarf-4", "-ffunction-sections")
    compile("gcc-lto", "gcc", "-flto")
    compile("clang-5", "clang", "-gdwarf-5", "-ffunction-sections")
    run("objcopy", "--compress-debug-sections=zlib", "gcc-5", "zlib")
    run("objcopy", "--compress-debug-sections=zlib-gnu", "gcc-4", "zlib-gnu")
    run("objcopy", "--compress-debug-sections=zstd", "gcc-5", "zstd")
    read("gcc-5", "gcc-4", "gcc-lto", "clang-5", "zlib", "zlib-gnu", "zstd")
  end

  def compile_btf
    run("clang", "-target", "bpf", "-g", "-I#{LAYOUTS}", "-c", "#{LAYOUTS}/x86_64/3.4.0.c", "-o", "layout.o")
    run("objcopy", "-I", "elf64-little", "--dump-section", ".BTF=raw", "layout.o")
    run("objcopy", "--strip-debug", "--add-section", ".BTF=raw", "gcc-5", "btf-section")
    read("raw", "btf-section")
  end

  def strip
    run("objcopy", "--strip-all", "gcc-5", "stripped")
    run(File.expand_path("../support/strip-to-mini-debug-info", __dir__), "gcc-5", "mini")
    run("objcopy", "--dump-section", ".gnu_debugdata=inner.xz", "mini")
    run("unxz", "inner.xz")
    File.binwrite("stored.xz", stored_xz(File.binread("inner")))
    run("objcopy", "--update-section", ".gnu_debugdata=stored.xz", "mini", "mini-stored")
    read("stripped", "mini", "mini-stored", "btf-section")
  end

  # One uncompressed chunk without a check, so that a mutation reaches the ELF file inside.
  def stored_xz(bytes)
    padded = ->(part) { part + ("\0" * (-part.bytesize % 4)) }
    checksum = ->(part) { [Zlib.crc32(part)].pack("V") }
    header = padded.call([2, 0, 0x21, 1, 0].pack("C*"))
    block = header + checksum.call(header) + [1, bytes.bytesize - 1, bytes, 0].pack("Cna*C")
    sizes = [block, bytes].flat_map { |part| part.bytesize.digits(128).then { |*low, top| [*low.map { _1 | 128 }, top] } }
    index = padded.call([0, 1, *sizes].pack("C*"))
    footer = [index.bytesize / 4, 0].pack("Vv")
    ["\xFD7zXZ\0\0\0".b, checksum.call("\0\0"), padded.call(block), index, checksum.call(index),
     checksum.call(footer), footer, "YZ"].join
  end

  # Only its strings tell that it is a Ruby, and the last of them at that.
  def link_stripped_program
    File.write("static.s", <<~ASSEMBLY)
      .globl _start
      _start: .long 0
      .section .rodata
      .rept 5000
      .asciz "ruby 3.4.0 (2024-12-25 revision 0123456789) [x86_64-linux]"
      .endr
      .asciz "ruby - Copyright (C) 1993-2024 Yukihiro Matsumoto"
    ASSEMBLY
    run("gcc", "-static-pie", "-nostdlib", "-s", "-Wl,--build-id,-z,noexecstack", "static.s", "-o", "static")
    read("static")
  end

  def split_debug_files
    %w[ruby.debug twin].each { |name| run("objcopy", "--only-keep-debug", "gcc-5", name) }
    run("dwz", "--multifile", "shared.debug", "--multifile-name", "/shared.debug", "ruby.debug", "twin")
    run("objcopy", "--compress-debug-sections=zstd", "shared.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=ruby.debug", "gcc-5", "ruby")
    read("ruby", "ruby.debug", "shared.debug")
  end
end
