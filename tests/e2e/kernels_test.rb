# frozen_string_literal: true

require "shellwords"

require_relative "../support/e2e"
require_relative "../support/backtraces"
require_relative "../support/verifier"

# Older kernels have stricter verifiers. They run under QEMU, some twenty times slower.
class KernelsTest < E2ETest
  include Backtraces
  include Verifier

  parallelize_me!

  # One of each way to find a thread's context, and a JIT.
  def rubies = [Rubies["2.7"], Rubies["source-static"], Rubies["3.4"].with_jit(:yjit)].map { |ruby| need_ruby(ruby) }

  # Under emulation, naming can take longer than the script's last scenes.
  def lingering(ruby, *arguments) = once_attached(ruby.command("--disable-gems", "-r", write("linger.rb", "at_exit { sleep 1 }"), *arguments))

  WAITS = <<~RUBY.freeze
    require "socket"
    require #{Paths.workload('markers.rb').inspect}
    def nap = 4.times { sleep 0.5 }
    class PostsController < ActionController::Metal
      def index(_) = query("SELECT 1") { nap }
    end
    request(PostsController, :index)
    server = UNIXServer.new("\\0silent")
    socket = server.connect_address.connect
    IO.select([socket], nil, nil, 0.5)
    system("sleep", "0.5")
  RUBY

  # Under emulation, every rate is past the default ceiling.
  RECORD = [Paths::RBPF, "record", "--max-overhead", "100"].freeze

  HOARD = <<~RUBY
    def hoard = Array.new(200_000) { Object.new }
    def touch = "t" * 20_000_000
    KEPT = [Thread.new { hoard }.value, touch]
  RUBY

  def assert_memory
    assert_in_epsilon 200_000, report("alloc.rbpf").where("Object#hoard").sum(&:objects), 0.2
    assert_in_epsilon 20_000_000, report("faults.rbpf").where("Object#touch").sum(&:bytes), 0.05
  end

  def assert_waits(waits)
    assert_equal [4], (waits.select { |wait| wait.values_at("line", "state") == [3, "sleep"] }.map { |wait| wait["count"] })
    assert_equal [["@silent"], ["sleep"]], (%w[peer child].map { |key| waits.filter_map { |wait| wait[key] }.uniq })
  end

  %w[5.10 6.1 6.12].each do |kernel|
    define_method("test_stacks_equal_caller_locations_on_linux_#{kernel}") do
      chosen = kernel == "5.10" ? rubies : rubies.last(1)
      commands = chosen.map do |ruby|
        [*RECORD, "-r", "299", "-o", "#{ruby}.rbpf", "--",
         *lingering(ruby, FRAMES_SCRIPT, tmp(ruby.to_s))].shelljoin
      end
      commands << [*RECORD, "-m", "wall", "--queries", "-o", "wall.rbpf", "--",
                   *lingering(chosen.last, write("waits.rb", WAITS))].shelljoin
      %w[alloc faults].each do |mode|
        commands << [*RECORD, "-m", mode, "-o", "#{mode}.rbpf", "--", *lingering(chosen.last, write("hoard.rb", HOARD))].shelljoin
      end
      commands << [*RECORD, "-a", "-d", "1", "-o", "host.rbpf"].shelljoin
      # Its time is up once it has loaded the programs, some of whose paths no recording has.
      commands << "{ #{Paths::RBPF.shellescape} check --base true --head true --max-time 1ms; [ $? = 4 ]; }" if kernel == "5.10"
      machine = execute_on_kernel(kernel, "export SPIN=0.03 RBPF_DEBUG=1; #{commands.join(' && ')}").check
      assert_verifier_has_room machine.stderr
      assert_empty(%w[on_system_call on_statement].reject { |program| machine.stderr.include?("prog '#{program}': -- BEGIN") })
      chosen.each { |ruby| assert_backtraces(ruby, report("#{ruby}.rbpf"), tmp(ruby.to_s)) }
      naps = report("wall.rbpf").where("Object#nap") { |stack| stack.state == "sleep" }
      assert_equal [{ "endpoint" => "PostsController#index", "query" => "SELECT ?" }], naps.map { |stack| stack["context"] }.uniq
      assert_waits JSON.parse(rbpf!("report", "wall.rbpf", "--waits", "--format", "json").stdout)["waits"]
      assert_memory
    end
  end
end
