# frozen_string_literal: true

require_relative "../support/native_test"

# Native frames stand among Ruby's in their true order.
class NativeWeaveTest < NativeTest
  GLIBC_RUBIES = Rubies.all.reject { |ruby| ruby.name == "source-musl" }

  each_ruby("exact order", GLIBC_RUBIES + Rubies.jitted(GLIBC_RUBIES)) do |ruby|
    profile = record_native(start_scenes(ruby), rounds: 2)

    assert_unwound profile
    assert_chain ["Object#scene_nest", *nest(3)], profile
    assert_chain ["Object#scene_deep", *nest(300)], profile
    assert_chain ["Object#in_fiber", *nest(1)], profile
    assert_chain ["Object#in_thread", *nest(1)], profile
    assert_chain ["Chain.outer", "chain_outer", "chain_middle", "chain_inner",
                  "block (2 levels) in Object#scene_ruby", "Object#count"], profile
    assert_in_order ["Object#scene_deep", *nest(300)], profile
    assert_jit_marked ruby, profile
  end

  each_ruby("the order holds while JIT code is entered and left", Rubies.jitted) do |ruby|
    profile = record_native(start_scenes(ruby, "bounce"), seconds: 1.5)
    level = ["Object#bounce", "Chain.framed", "chain_framed", "chain_middle", "chain_inner", "block in Object#bounce",
             "Chain.outer", "chain_outer", "chain_middle", "chain_inner", "block (2 levels) in Object#bounce"]

    assert_unwound profile
    assert_chain level, profile
    assert_in_order [*level * 2, "Object#bounce"], profile
  end

  def test_all_hides_nothing_from_the_entry_to_the_kernel
    record_native(start_scenes(Rubies.default, "kernel", "thread"), rounds: 2)
    profile = report(frames: "all")
    in_kernel = profile.where("chain_kernel") { |stack| stack.include?(/getrandom/) }
    entry = Rubies.default.stripped? ? /rb_vm_exec|libruby[^;]+/ : "rb_vm_exec"

    refute_empty in_kernel
    in_kernel.each do |stack|
      assert_equal "_start", stack.names.first
      assert_match(/#{entry};<main>;.*;Chain.kernel;chain_kernel;getentropy;.*#{SYSTEM_CALL};/, stack.names.join(";"))
      assert_equal "kernel", stack.frames.last.kind
    end
    refute_empty profile.where("Object#in_thread")
    profile.where("Object#in_thread").each { |stack| assert_match(/clone|libc/, stack.names.first) }
  end

  def test_ruby_frames_are_the_same_with_native_frames_and_without
    scenes = start_scenes(Rubies.default, "nest")
    record_native(scenes)
    with = report(frames: "ruby")
    record_work(scenes, 0.3, "-r", 999, "--no-native").check
    without = report(frames: "all")

    assert_equal without.stacks.max_by(&:samples).names, with.stacks.max_by(&:samples).names
    assert_empty (with.frames + without.frames).map(&:kind) & %w[native kernel]
  end

  def test_the_vdso_and_signal_handlers_are_unwound
    profile = record_native(start_scenes(Rubies.default, "vdso", "signal"), rounds: 2)

    assert_unwound profile
    in_vdso = profile.where("Chain.clock") { |stack| stack.frames.any? { _1[:library] == "[vdso]" } }

    refute_empty in_vdso
    in_vdso.each { |stack| assert_equal %w[Chain.clock chain_clock clock_gettime], names_from("Chain.clock", stack).first(3) }
    refute_empty profile.where("chain_burn")
    profile.where("chain_burn").each do |stack|
      assert_match(/Chain.signal;chain_signal;raise;.+;chain_handler;chain_burn/, stack.names.join(";"))
    end
  end

  def test_a_stack_too_deep_to_unwind_keeps_its_ruby_frames_and_shows_the_gap
    profile = record_native(start_scenes(Rubies.default, "too_deep"))
    stacks = profile.where("chain_burn")

    refute_empty stacks
    stacks.each do |stack|
      assert_equal 1, stack.names.count(GAP)
      assert_equal nest(1300).grep_v(/chain_/), names_from("Object#nest", stack).grep_v(/chain_/) - [GAP]
      assert_equal nest(300), names_from(GAP, stack).last(nest(300).size)
    end
    assert_operator profile.counters.reasons.fetch("native_too_deep"), :>=, stacks.sum(&:samples)
  end

  def test_a_stack_that_inlining_makes_too_deep_for_a_file_keeps_its_ruby_frames
    source = "require #{chain('debug').dump}; def work = Chain.recurse(6000); $stdout.sync = true; puts 'ready'; loop { work }"
    record_work(start_ready(need_ruby(Rubies.default).command("--disable-gems", "-e", source)), 0.3).check
    profile = report(frames: "mixed")
    stacks = profile.where("chain_burn")

    refute_empty stacks
    stacks.each do |stack|
      assert_equal ["Object#work", "Chain.recurse", GAP], names_from("Object#work", stack).first(3)
      assert_includes 65_000..65_535, stack.frames.size
    end
    assert_operator profile.counters.reasons.fetch("native_too_deep"), :>=, stacks.sum(&:samples)
    assert_equal 0, profile.counters.truncated
  end

  # Such stacks soon fill the loader's tables, and are slow enough to be in the making when it empties them.
  def test_a_sample_that_is_being_taken_outlives_the_emptying_of_the_tables
    record_work(start_scenes(Rubies.default, "too_deep"), 3, "-r", 1999).check
    reasons = rbpf!("report", "--verbose", "--limit", 1).stdout

    assert_includes reasons, "native_too_deep"
    refute_includes reasons, "stack_forgotten"
  end

  each_ruby("native frames agree with gdb", [Rubies["3.4"], Rubies["system"]]) do |ruby|
    scenes = start_workload(ruby, "native/parked.rb", chain)
    record_native(scenes, seconds: 0.2)
    frames = report(frames: "all").stacks.max_by(&:samples).frames.select { |frame| frame.kind == "native" }
    ours = frames.reject { |frame| frame[:inlined] }.reverse
    theirs = gdb_frames(scenes.pid)

    refute_empty theirs
    assert_equal theirs.map(&:first), (ours.map { |frame| File.realpath(frame.library) })
    theirs.zip(ours) { |(_, name), frame| assert_equal name, frame.name if name && !frame.library.include?("libc.so") }
  end

  private

  # Wherever a sample cuts the chain, it has the chain's beginning and then only the VM's work.
  def assert_in_order(expected, profile)
    stacks = profile.where(expected.first) { |stack| !stack.include?(GAP) }
    refute_empty stacks
    stacks.each do |stack|
      ours = stack.frames.drop_while { _1.name != expected.first }.select { _1.ruby? || _1[:library] == chain }
      ours = ours.map(&:name).grep_v(/^Integer#|^chain\.so\+/)

      assert_equal expected.first(ours.size), ours
    end
  end

  def assert_jit_marked(ruby, profile)
    counting = profile.where { |stack| stack.names.last == "Object#count" }
    marked = counting.select { |stack| stack.frames.last[:jit] }

    assert_in_delta ruby.jit ? 1 : 0, marked.sum(&:samples).fdiv(counting.sum(&:samples)), 0.2
  end

  # The library and name of each physical frame, from the leaf.
  def gdb_frames(pid)
    script = write("frames.py", <<~PYTHON)
      frame = gdb.newest_frame()
      while frame:
          if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
              print("frame", gdb.solib_name(frame.pc()) or "/proc/#{pid}/exe", frame.name() or "")
          frame = frame.older()
    PYTHON
    gdb = execute(need_tool("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off",
                  "-ex", "set backtrace past-main", "-p", pid, "-x", script).check
    gdb.stdout.scan(/^frame (\S+) ([^.\s]+)?/).map { |library, name| [File.realpath(library), name] }
  end
end
