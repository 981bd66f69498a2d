# frozen_string_literal: true

require_relative "../support/e2e"

# The other tests prove little unless each Ruby is what its name says.
class RubiesTest < E2ETest
  PRINT_VM_FILE = 'print File.read("/proc/self/maps")[%r{/\S*/libruby\S*}] || File.readlink("/proc/self/exe")'

  each_ruby "symbols are there unless stripped" do |ruby|
    file = execute(ruby.command("-e", PRINT_VM_FILE)).check.stdout
    sections = execute(need_tool("readelf"), "--sections", "--wide", file).check.stdout

    assert_equal !ruby.stripped?, sections.include?(".symtab"), file
    assert_equal ruby.name.include?("static"), !file.include?("libruby"), file
  end

  each_ruby "the JIT turns on", Rubies.jitted do |ruby|
    assert_equal "true", execute(ruby.command("-e", "print RubyVM::#{ruby.jit.upcase}.enabled?")).check.stdout
  end
end
