# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Where layouts come from, and what happens when one is wrong.
class LayoutTest < E2ETest
  include Scripts

  NESTED = <<~RUBY
    class Busy
      def self.run
        "text" =~ /x/
        [1].each do
          (1..1).each do
            loop { spin(0.002); sleep 0.001 }
          end
        end
      end
    end
    Thread.current.name = "named"
    puts "ready"
    Busy.run
  RUBY

  def builtin_source(ruby)
    releases = Dir["#{Paths::ROOT}/layouts/x86_64/*.c"].to_h { |path| [Gem::Version.new(File.basename(path, ".c")), path] }
    File.read(releases[releases.keys.select { |release| release <= Gem::Version.new(ruby.version) }.max])
  end

  # Compiles a layout to an ELF file with a .BTF section.
  def compile(source)
    execute(need_tool("clang"), "-target", "bpf", "-g", "-I#{Paths::ROOT}/layouts", "-c", write("layout.c", source),
            "-o", "layout.o").check
    tmp("layout.o")
  end

  def raw_btf(source)
    execute("objcopy", "-I", "elf64-little", "--dump-section", ".BTF=layout.btf", compile(source)).check
    tmp("layout.btf")
  end

  # Moves one member and those after it, as a new member before it would.
  def shifted(source, member)
    source.dup.sub!(/^ +u\d+ #{member}\b/) { |line| "u8 added[8];\n#{line}" } or flunk "the layout has no #{member}"
  end

  def layout_used(command, *flags, **options)
    profile, child = record(*flags, "--", command, **options)
    assert_operator profile.samples("Object#spin"), :>, 0
    child.stderr[/layout: ([^)]*)/, 1]
  end

  each_ruby("a build with DWARF describes itself", Rubies.from_source) do |ruby|
    assert_equal "DWARF", layout_used(running(ruby, "spin(0.5)"))
  end

  each_ruby("a build without C types gets a built-in layout", Rubies.named(%w[system 3.4 4.0.2 4.0.6])) do |ruby|
    release = ruby.version == "4.0.6" ? "4.0.6" : ruby.version.sub(/\d+\z/, "0")
    assert_equal "built-in #{release}", layout_used(running(ruby, "spin(0.1)"))
  end

  def test_dwarf_in_a_separate_debug_file
    ruby = need_ruby(Rubies["source-static"])
    execute("objcopy", "--only-keep-debug", ruby.path, "app.debug").check
    execute("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", ruby.path, "app").check
    assert_equal "DWARF", layout_used([tmp("app"), running(ruby, "spin(0.5)").drop(1)])
  end

  def test_dwarf_that_dwz_has_shared_between_files
    ruby = need_ruby(Rubies["source-static"])
    FileUtils.cp(ruby.path, tmp("app"))
    FileUtils.cp(tmp("app"), tmp("twin"))
    execute(need_tool("dwz"), "--multifile", tmp("common.debug"), "app", "twin").check
    assert_equal "DWARF", layout_used([tmp("app"), running(ruby, "spin(0.5)").drop(1)])
  end

  def test_a_btf_section_comes_before_dwarf_and_the_flag_before_both
    ruby = need_ruby(Rubies["source-static"])
    btf = raw_btf(builtin_source(ruby))
    execute("objcopy", "--add-section", ".BTF=#{btf}", ruby.path, "app").check
    command = [tmp("app"), running(ruby, "spin(0.3)").drop(1)]
    assert_equal ".BTF", layout_used(command)
    assert_equal "--btf", layout_used(command, "--btf", btf)
  end

  def test_a_file_that_is_not_rubys_btf_is_an_error
    need_root
    { write("junk", "junk") => /neither BTF nor/, compile("int other;") => /does not describe Ruby/,
      "absent" => /cannot read absent/ }.each do |file, message|
      child = rbpf("record", "--btf", file, "--", "true")
      assert_equal 125, child.status
      assert_match message, child.stderr
    end
  end

  def refusal(*arguments)
    need_root
    child = rbpf("record", *arguments)
    assert_equal 125, child.status, child.stderr
    child.stderr
  end

  # A copy of an ELF file in which each of the names is spelt otherwise.
  def with_renamed(path, names)
    bytes = names.reduce(File.binread(path)) { |all, (from, to)| all.gsub!("#{from}\0", "#{to}\0") or flunk "no #{from}" }
    File.binwrite(tmp("app"), bytes, perm: 0o755)
    tmp("app")
  end

  def test_a_member_that_dwarf_lacks_is_named
    ruby = need_ruby(Rubies["source-static"])
    app = with_renamed(ruby.path, "locking_mutex" => "awaited_mutex")
    assert_match(/its layout \(DWARF\) lacks rb_thread_struct\.locking_mutex$/,
                 refusal("--", app, running(ruby, "spin(0.5)").drop(1)))
  end

  def test_a_struct_that_dwarf_leaves_out_comes_from_the_built_in_layout_by_name
    ruby = need_ruby(Rubies["source-static"])
    app = with_renamed(ruby.path, "vm_svar" => "vm_rest")
    assert_equal "DWARF, and built-in 3.1.0 for vm_svar", layout_used([app, running(ruby, "spin(0.5)").drop(1)])
  end

  def test_a_member_that_btf_lacks_is_named_in_its_own_versions_spelling
    source = builtin_source(need_ruby(Rubies["3.4"]))
    { "readyq" => "rb_ractor_struct.threads.sched.readyq", "builtin_attrs" => "rb_iseq_constant_body.builtin_attrs" }.each do |member, name|
      btf = compile(source.sub(/ #{member}\b/, " renamed"))
      assert_includes refusal("--btf", btf, "--", running(Rubies["3.4"], "spin(0.2)")), "its layout (--btf) lacks #{name}\n"
    end
  end

  TYPES_OF_4_1 = <<~C
    struct PACKED rb_block { union { u64 captured; } as; } rb_block;
    struct PACKED id_entry_dir { u64 capa; u64 entries; } id_entry_dir;
    struct PACKED sym_id_entry { u64 sym; u64 str; } sym_id_entry;
    enum { SHAPE_ID_LAYOUT_EXTENDED = 0x40000000 } more_constants;
  C

  # Ruby 4.0 under the name of 4.1: nothing may come from 4.0's layout, and no types alone will do.
  def test_a_version_without_a_built_in_layout_must_describe_all_and_pass_the_self_check
    ruby = need_ruby(Rubies["4.0.2"])
    library = File.realpath("../../lib/libruby.so", ruby.path)
    command = ["env", "LD_PRELOAD=#{with_renamed(library, "\0#{ruby.version}" => "\0004.1.0")}", running(ruby, "spin(0.2)")]
    whole = builtin_source(ruby).sub(/(u64 ep;.*\n) +u8 skip40\[16\];/, '\1u64 block_code; u64 jit_return;') + TYPES_OF_4_1
    {
      whole.sub("struct PACKED vm_svar", "struct PACKED other") => "lacks vm_svar.cref_or_me",
      whole.sub("jit_return", "other") => "lacks rb_control_frame_struct.jit_return",
      whole.sub("tLAST_OP_ID", "OTHER") => "lacks tLAST_OP_ID",
      whole => "it has ZJIT, but no zjit_jit_frame",
      "#{whole}struct PACKED zjit_jit_frame { u64 pc; u64 iseq; } frame;" => "do not lead back to it"
    }.each { |source, reason| assert_includes refusal("--btf", compile(source), "--", command), reason }
  end

  def record_with(source, target, *flags) = record_work(target, 0.04, "--no-native", "--btf", compile(source), "-r", 2999, *flags)

  def test_a_layout_that_fails_its_check_is_refused_with_the_reason
    target = start_script(Rubies.default, NESTED)
    child = record_with(shifted(builtin_source(Rubies.default), "cfp"), target)
    assert_equal 1, child.status
    assert_match(/process #{target.pid}.*layout \(--btf\) fails the self-check: the main thread/, child.stderr)
    refute_path_exists tmp("profile.rbpf")
  end

  def test_a_command_whose_lines_would_be_wrong_is_refused
    need_root
    btf = compile(shifted(builtin_source(Rubies.default), "succ_index_table"))
    child = rbpf("record", "--btf", btf, "--", running(Rubies.default, "spin(0.3)"))
    assert_equal 125, child.status
    assert_match(/fails the self-check/, child.stderr)
    refute_includes report.frames.map(&:kind), "ruby"
  end

  each_ruby("a shift within the VM's struct is corrected", Rubies.named(%w[2.7 3.2 3.4])) do |ruby|
    target = start_script(ruby, NESTED)
    child = record_with(shifted(builtin_source(ruby), "main_thread"), target).check
    refute_match(/self-check/, child.stderr)
    assert_operator report.samples("block (2 levels) in Busy.run"), :>, 0
  end

  def test_a_shifted_thread_name_costs_only_names
    target = start_script(Rubies.default, NESTED)
    child = record_with(shifted(builtin_source(Rubies.default), "name"), target).check
    assert_match(/thread names fail the self-check/, child.stderr)
    assert_equal ["main"], report.where("Busy.run").map(&:thread).uniq
  end

  def test_shifted_thread_states_cost_only_waiting
    target = start_script(Rubies.default, NESTED)
    child = record_with(shifted(builtin_source(Rubies.default), "thgroup"), target, "-m", "wall").check
    assert_match(/thread states fail the self-check/, child.stderr)
    assert_equal ["running"], report.where("Busy.run").map(&:state).uniq
  end

  def test_shifted_fiber_locals_cost_only_labels
    target = start_script(Rubies.default, "Thread.current[:job] = 'set'\n#{NESTED}")
    layout = builtin_source(Rubies.default)
    record_with(layout, target, "--label", "job").check
    assert_equal [{ "job" => "set" }], report.where("Busy.run").map(&:labels).uniq

    child = record_with(shifted(layout, "local_storage"), target, "--label", "job").check
    assert_match(/fiber-local variables fail the self-check/, child.stderr)
    assert_equal [{}], report.where("Busy.run").map(&:labels).uniq
  end

  # Each variant moves one line of the layout a word up or down. The rest of its struct follows.
  def variants(source)
    lines = source.lines
    members = lines.each_index.select { |index| lines[index].match?(%r{^ +u\d+ \w+.*; /\*}) }
    members.flat_map do |index|
      gap = lines[index - 1][/skip\d+\[(\d+)\]/, 1].to_i
      up = lines.dup.insert(index, "u8 added[8];\n")
      down = lines.dup.tap { |copy| copy[index - 1] = copy[index - 1].sub(/\[\d+\]/, "[#{gap - 8}]") }
      [["#{lines[index].strip} +8", up.join], (["#{lines[index].strip} -8", down.join] if gap >= 8)].compact
    end
  end

  def places(stack) = stack.frames.map { |frame| [frame.name, frame.kind, frame.file, frame.line] }

  # From 3.3 on Kernel#loop is Ruby. Between two yields it is on top, and may be a line up, at its `while`.
  def right_places(stack, right)
    between_turns = right.first == "Kernel#loop" && stack.names.last == "Kernel#loop"
    between_turns ? [right, [*right.first(3), right.last - 1]] : [right]
  end

  # One Ruby for each way of keeping class names. `make test-e2e SHIFTS=all` tries every variant.
  each_ruby("no shift gives a wrong stack", Rubies.named(%w[2.7 3.2 3.4])) do |ruby|
    target = start_script(ruby, NESTED)
    source = builtin_source(ruby)
    record_with(source, target).check
    truth = places(report.where("Object#spin").first).first(9)
    assert_equal ["Object#spin", "ruby", Paths.workload("spin.rb")], truth.last.first(3)

    chosen = variants(source)
    assert_operator chosen.size, :>, 25
    chosen = chosen.sample(25, random: Random.new(ruby.name.sum)) unless ENV["SHIFTS"] == "all"
    chosen.each do |what, variant|
      child = record_with(variant, target)
      next assert_match(/fails the self-check/, child.stderr, what) unless child.success?

      stacks = report.stacks
      refute_empty stacks, what
      stacks.each do |stack|
        assert_includes %w[named main], stack.thread, what
        places(stack).first(8).zip(truth) do |place, right|
          assert_equal right.first(2), place.first(2), what unless place.first == "[unknown]"
          assert_includes right_places(stack, right), place, what if place[1] == "ruby"
        end
      end
    end
  end

  def test_the_built_in_layouts_are_what_the_headers_give
    Rubies.named(Rubies::PACKAGED).each { |ruby| need_ruby(ruby) }
    FileUtils.mkdir(tmp("out"))
    execute("make", "-C", Paths::ROOT, "layouts", "LAYOUTS_OUT=#{tmp('out')}").check
    read = ->(folder) { Dir["#{folder}/*.c"].to_h { |path| [File.basename(path), File.read(path)] } }
    assert_equal read["#{Paths::ROOT}/layouts/x86_64"], read[tmp("out")]
  end
end
