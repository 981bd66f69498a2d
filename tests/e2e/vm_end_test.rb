# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# A VM that has been torn down fails the self-check, which must not be blamed on its layout.
class VmEndTest < E2ETest
  include Scripts

  # The C library runs these in reverse, when the VM has gone.
  LINGER = <<~RUBY
    require "fiddle"
    libc = Fiddle::Handle::DEFAULT
    call = ->(name, *words) { Fiddle::Function.new(libc[name], words.map { Fiddle::TYPE_VOIDP }, Fiddle::TYPE_VOIDP).call(*words) }
    call.("__cxa_atexit", libc["getchar"], 0, 0)
    call.("__cxa_atexit", libc["perror"], call.("strdup", "the VM has ended"), 0)
    spin(0.05)
    exit 7
  RUBY

  RUBIES = Rubies.named("2.7", "3.1", "3.4")

  each_ruby "a Ruby that is first examined after its end is not refused", RUBIES do |ruby|
    need_root
    assert_not_refused start_rbpf("record", "--", "sh", "-c", 'kill -STOP $PPID; exec "$@"', "sh", running(ruby, LINGER))
  end

  # It has no frames to check while it waits for its script.
  each_ruby "nor is one whose first frames are named after its end", RUBIES do |ruby|
    File.mkfifo(tmp("late.rb"))
    recorder = start_recording("--", ruby.command("--disable-gems", "late.rb"))
    File.open(tmp("late.rb"), "w") do |file|
      recorder.signal("STOP")
      file.write("require #{Paths.workload('spin.rb').dump}\n#{LINGER}")
    end
    assert_not_refused recorder
  end

  # From 4.0 on its context still points at that stack, which takes a while to unmap if it is large.
  each_ruby "the main thread's freed stack is not taken for an unreadable one", Rubies.named("3.4", "4.0.6") do |ruby|
    profile, = record_script(ruby, <<~RUBY, "--no-native", "-r", 5000, env: { "RUBY_THREAD_VM_STACK_SIZE" => (64 << 20).to_s })
      def descend(depth) = depth.zero? ? spin(0.01) : descend(depth - 1)
      descend(400_000)
    RUBY

    refute_empty profile.where("Object#spin")
    assert_empty profile.counters.reasons.slice("stack_unreadable", "frame_unreadable")
  end

  private

  def assert_not_refused(recorder)
    recorder.wait_for(/the VM has ended/, stream: :stderr)
    recorder.signal("CONT")
    duration = -> { File.exist?(tmp("profile.rbpf")) ? report.json["duration_ns"] : 0 }
    recorder.wait_until("it had recorded for a while") { duration.call > 1.5e9 }
    recorder.stdin.close

    assert_equal 7, recorder.status, recorder
    refute_match(/cannot profile/, recorder.stderr)
    assert_operator report.samples, :>, 0
  end
end
