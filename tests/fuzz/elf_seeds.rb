# frozen_string_literal: true

require "tmpdir"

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
  attr_reader :with_dwarf, :without_dwarf, :btf, :split

  def initialize
    Dir.mktmpdir do |folder|
      Dir.chdir(folder) do
        File.write("vm.c", SOURCE)
        @with_dwarf = compile_with_dwarf
        @btf = compile_btf
        @without_dwarf = strip
        @split = split_debug_files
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
    read("gcc-5", "gcc-4", "gcc-lto", "clang-5", "zlib", "zlib-gnu")
  end

  def compile_btf
    run("clang", "-target", "bpf", "-g", "-I#{LAYOUTS}", "-c", "#{LAYOUTS}/x86_64/3.4.0.c", "-o", "layout.o")
    run("objcopy", "-I", "elf64-little", "--dump-section", ".BTF=raw", "layout.o")
    run("objcopy", "--strip-debug", "--add-section", ".BTF=raw", "gcc-5", "btf-section")
    read("raw", "btf-section")
  end

  def strip
    run("objcopy", "--strip-all", "gcc-5", "stripped")
    read("stripped", "btf-section")
  end

  def split_debug_files
    %w[ruby.debug twin].each { |name| run("objcopy", "--only-keep-debug", "gcc-5", name) }
    run("dwz", "--multifile", "shared.debug", "--multifile-name", "/shared.debug", "ruby.debug", "twin")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=ruby.debug", "gcc-5", "ruby")
    read("ruby", "ruby.debug", "shared.debug")
  end
end
