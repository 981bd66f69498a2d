# frozen_string_literal: true

require_relative "e2e"

# The base of the tests of native frames, which profile tests/workloads/native.
class NativeTest < E2ETest
  # The kernel's function through which each system call passes.
  SYSTEM_CALL = ARM64 ? "el0_svc" : "do_syscall_64"

  # A file that mk/native.mk makes.
  def built(name) = "#{File.dirname(Paths::RBPF)}/native/#{name}"

  # The test extension with the symbols of one kind: debug, plain, stripped or split.
  def chain(kind = "plain") = built("#{kind}/chain.so")

  def start_scenes(ruby, *scenes, extension: chain) = start_workload(ruby, "native/scenes.rb", extension, *scenes)

  # Records a running process while it uses that much CPU time, and returns the mixed profile.
  # A block tells the CPU time of a whole tree of processes. On a slow machine, scenes.rb needs longer
  # than that to play each of its scenes, so `rounds` asks for so many whole ones too.
  def record_native(child, seconds: 0.4, rounds: 0, &clock)
    clock ||= -> { Child.cpu_seconds(child.pid) }
    recorder = start_recording("-p", child.pid, "-r", 1999)
    stop = clock.call + seconds
    dots = child.stdout.count(".") + (rounds.zero? ? 0 : rounds + 1)
    child.wait_until("it had run enough") { clock.call >= stop && child.stdout.count(".") >= dots }
    recorder.stop("INT").check
    report(frames: "mixed")
  end

  # What Object#nest(depth) of scenes.rb calls, down to the busy loop.
  def nest(depth)
    level = ["Object#nest", "Chain.outer", "chain_outer", "chain_middle", "chain_inner", "block in Object#nest"]
    (level * depth) + %w[Object#nest Chain.relay chain_relay Chain.spin chain_spin chain_burn]
  end

  # A stack's names from the first that is `name` on, without the kernel's.
  def names_from(name, stack) = stack.frames.reject { |frame| frame.kind == "kernel" }.map(&:name).drop_while { _1 != name }

  # Asserts that each sample from `expected.first` down to `expected.last` has just those frames.
  # Samples with a gap are for #assert_unwound to judge, unless one is expected.
  def assert_chain(expected, profile)
    stacks = profile.where(expected.first) { |stack| stack.include?(expected.last) && stack.include?(GAP) == expected.include?(GAP) }

    refute_empty stacks, "no sample from #{expected.first} to #{expected.last} in\n#{profile}"
    stacks.each { |stack| assert_equal expected, names_from(expected.first, stack).first(expected.size) }
  end

  def assert_unwound(profile)
    broken = profile.where(GAP)

    refute_empty profile.stacks
    assert_operator broken.sum(&:samples), :<=, profile.samples * 0.01,
                    "#{profile.json['counters']}\n#{broken.max_by(5, &:samples).map(&:inspect).join("\n")}"
  end
end
