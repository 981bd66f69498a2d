# frozen_string_literal: true

# Small programs that a test writes for itself. They can use what workloads/spin.rb defines.
module Scripts
  def script(source, name: "script.rb") = write(name, source)

  # The command that runs `source`. It starts quickly, without RubyGems.
  def running(ruby, source, name: "script.rb")
    need_ruby(ruby).command("--disable-gems", "-W0", "-r", Paths.workload("spin.rb"), script(source, name:))
  end

  def record_script(ruby, source, *flags, **options) = record(*flags, "--", once_attached(running(ruby, source)), **options)

  # Starts `source` and waits until it prints "ready".
  def start_script(ruby, source, **options) = start_ready(running(ruby, source), **options)

  # Waits until the growing profile has a stack with that frame.
  def wait_for_frame(recorder, name)
    recorder.wait_until("it recorded #{name}") { File.exist?(tmp("profile.rbpf")) && report.samples(name).positive? }
  end

  # The seconds that `measure` printed, summed by name. A zero for what is missing would equal an empty profile's.
  def measured(child)
    sums = Hash.new { |_, name| flunk "#{name} was not measured: #{child}" }
    child.stdout.scan(/^took (\S+) (\S+)$/) { |name, time| sums[name] = sums.fetch(name, 0) + Float(time) }
    refute_empty sums, child
    sums
  end

  BUSY = <<~RUBY
    class Busy
      def work
        loop { [1].each { spin(0.01) } }
      end
    end
    puts "ready \#{$$}"
    Busy.new.work
  RUBY

  # Checks a profile of BUSY, C methods included.
  def assert_busy(profile)
    stacks = profile.where("Object#spin")
    refute_empty stacks, profile
    expected = ["<main>", "Busy#work", "Kernel#loop", "block in Busy#work", "Array#each",
                "block (2 levels) in Busy#work", "Object#spin"]
    stacks.each { |stack| assert_equal expected, stack.names.first(expected.size) }
  end
end
