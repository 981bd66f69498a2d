# frozen_string_literal: true

require_relative "../support/e2e"

# What mk/harden.mk asks of the compiler and the linker, as read from the files that they write.
class HardeningTest < E2ETest
  # One page is taken from the stack, and then touched.
  STACK_PROBE = /sub +\$0x1000,%rsp\n.*\t(or|mov)[lq] +\$0x0,\(%rsp\)/
  FORTIFIED_CALL = /__(?!stack)\w+_chk\b/

  # It has an array of many pages on the stack, and a call that glibc can check.
  SOURCE = <<~C
    #include <stdio.h>
    int main(int count, char **words) { char line[99999]; sprintf(line, "%d%s", count, *words); return puts(line); }
  C

  def make(*arguments, **options) = execute("make", "-s", "-C", Paths::ROOT, *arguments, env: { "MAKEFLAGS" => nil }, **options)
  def readelf(*arguments) = execute(need_tool("readelf"), "--wide", *arguments).check.stdout
  def code_of(*arguments) = execute(need_tool("objdump"), "--disassemble", "--reloc", *arguments).check.stdout

  def assert_linked_hardened(program)
    headers = readelf("--file-header", "--segments", "--dynamic", program)
    assert_match(/Type: +DYN/, headers)
    assert_match(/\(FLAGS_1\).* PIE/, headers)
    assert_match(/GNU_RELRO/, headers)
    assert_match(/\(FLAGS\) +BIND_NOW/, headers)
    assert_match(/GNU_STACK.* RW +0x/, headers)
  end

  def assert_compiled_hardened(code)
    assert code.match?(FORTIFIED_CALL), "no call is fortified"
    assert code.include?("__stack_chk_fail"), "no stack is protected"
    assert code.match?(STACK_PROBE), "no large frame is probed"
  end

  def assert_hardened(program)
    assert_linked_hardened program
    assert_compiled_hardened code_of(program)
  end

  def test_the_program_is_hardened
    assert_hardened Paths::RBPF
  end

  def test_the_packaged_program_is_hardened
    need_tool("dpkg-shlibdeps")
    make("deb", "DEB_FOLDER=#{tmp}").check
    execute("dpkg-deb", "--extract", Dir[tmp("*.deb")].first, "root").check
    assert_hardened tmp("root/usr/bin/rbpf")
  end

  def test_the_static_program_is_hardened
    make("static", "STATIC=#{tmp('rbpf')}").check
    assert_linked_hardened tmp("rbpf")
    refute_match(/INTERP|NEEDED/, readelf("--segments", "--dynamic", "rbpf"))
    # Only rbpf's own code counts: the libraries inside were hardened by their distribution.
    assert_includes code_of("--disassemble=elf_file_create", "rbpf"), "__stack_chk_fail"
    assert_match FORTIFIED_CALL, code_of("--disassemble=xasprintf", "rbpf")
  end

  # Builds one object, in the temporary folder.
  def build_object(flags, *settings)
    @source ||= write("sample.c", SOURCE)
    make(tmp("build/sample.o"), "BUILD=#{tmp('build')}", "VPATH=#{tmp}", "GENERATED=", "CFLAGS=#{flags}", *settings).check
    tmp("build/sample.o")
  end

  def fortify_level(flags, *settings)
    macros = File.read(build_object("#{flags} -E -dM", *settings))
    Integer(macros[/^#define __USE_FORTIFY_LEVEL (\d)/, 1])
  end

  %w[gcc clang].each do |compiler|
    define_method("test_flags_of_the_users_own_leave_#{compiler}_hardened") do
      assert_compiled_hardened code_of(build_object("-O1", "CC=#{need_tool(compiler)}"))
    end

    define_method("test_#{compiler}_fortifies_wherever_it_can") do
      expected = { "-O2" => 3, "-O2 -D_FORTIFY_SOURCE=2" => 3, "-O2 -Wp,-D_FORTIFY_SOURCE=2" => 3,
                   "-O0" => 0, "-O2 -fsanitize=address" => 0 }
      assert_equal(expected, expected.to_h { |flags, _| [flags, fortify_level(flags, "CC=#{need_tool(compiler)}")] })
    end
  end

  def test_objects_are_built_again_when_a_flag_changes_and_only_then
    flags = "-O1 -DQUOTED='\"a b\"'"
    refute_includes code_of(build_object(flags, "HARDEN_CFLAGS=-fno-stack-protector")), "__stack_chk_fail"
    assert_compiled_hardened code_of(build_object(flags))
    assert_equal File.mtime(tmp("build/sample.o")), File.mtime(build_object(flags))
  end
end
