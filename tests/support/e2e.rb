# frozen_string_literal: true

require "fileutils"
require "minitest/autorun"
require "set"
require "tmpdir"

require_relative "child"
require_relative "cpus"
require_relative "page_migration"
require_relative "paths"
require_relative "profile"
require_relative "rails_server"
require_relative "rubies"

# The base of every end-to-end test. Each test has a temporary folder, in which its commands run;
# that folder and every process that the test started are gone when it ends.
class E2ETest < Minitest::Test
  include PageMigration

  LEFT_OUT = Set.new
  GAP = "[native frames missing]"
  ARM64 = RUBY_PLATFORM.start_with?("aarch64")

  # Children would inherit a signal that is ignored, as under nohup or in the background, but not a handler that does nothing.
  %w[HUP INT QUIT].each do |signal|
    inherited = trap(signal) { nil }
    trap(signal, inherited) unless inherited == "IGNORE"
  end

  Minitest.after_run do
    puts "Left out, for lack of: #{LEFT_OUT.sort.join(', ')}. See docs/testing.md." if LEFT_OUT.any?
  end

  # Defines test_NAME_on_RUBY for each Ruby, which the block receives.
  def self.each_ruby(name, rubies = Rubies.all, &)
    rubies.select { |ruby| Rubies.selected?(ruby) }.each do |ruby|
      define_method("test_#{name.tr(' ', '_')}_on_#{ruby}") { instance_exec(need_ruby(ruby), &) }
    end
  end

  # Returns `thing`. Without it the test is skipped, or in CI fails.
  def need(what, thing)
    return thing if thing

    flunk "CI lacks #{what}" if ENV["CI"] == "true"
    LEFT_OUT << what
    skip "needs #{what}"
  end

  def need_root = need("root privileges", Process.euid.zero?)
  def need_tool(name) = need(name, Paths.tool(name))
  def need_ruby(ruby) = need("Ruby #{ruby.name}", ruby.path) && ruby

  def tmp(name = ".") = File.expand_path(name, @tmp ||= File.realpath(Dir.mktmpdir("rbpf-test")))

  # Writes a file into the temporary folder and returns its path.
  def write(name, text)
    FileUtils.mkdir_p(File.dirname(tmp(name)))
    File.binwrite(tmp(name), text)
    tmp(name)
  end

  # These return a Child: `start*` at once, the others when it has ended.
  def start(*command, **options) = adopt(Child.new(*command, chdir: tmp, **options))
  def start_rbpf(*arguments, **options) = start(Paths::RBPF, keeping_rate(arguments), **options)
  def execute(*command, **options) = Child.run(*command, chdir: tmp, **options)
  def rbpf(*arguments, **options) = execute(Paths::RBPF, keeping_rate(arguments), **options)
  def rbpf!(...) = rbpf(...).check

  # A test that gives -r counts on that many samples, whatever they cost on this machine. One that gives --rate does not.
  def keeping_rate(arguments)
    words = arguments.flatten
    at = words.take_while { |word| word != "--" }.index("-r")
    at ? words.insert(at, "--max-overhead", 100) : words
  end

  # The command that runs a file of tests/workloads, or one given by its full path.
  def workload(ruby, script, *arguments) = need_ruby(ruby).command(Paths.workload(script), *arguments)

  # Makes a Ruby's command wait for `rbpf record` to attach before it runs its script.
  def once_attached((program, *arguments)) = [program, "-r", Paths.workload("wait_for_rbpf.rb"), *arguments]

  # Starts a command and waits until it prints a line that begins with "ready".
  def start_ready(...) = start(...).tap { |child| child.wait_for(/^ready/) }
  def start_workload(ruby, script, *arguments, **options) = start_ready(workload(ruby, script, *arguments), **options)

  # Starts to record, and waits until rbpf has attached to a Ruby.
  def start_recording(*arguments, **options)
    need_root
    start_rbpf("record", *arguments, **options).tap { |child| child.wait_for(/profiling Ruby/, stream: :stderr) }
  end

  # Records a running Child while it uses that much CPU time. Returns rbpf, which may have refused it.
  def record_work(target, seconds, *flags)
    need_root
    recorder = start_rbpf("record", "-p", target.pid, *flags)
    recorder.wait_until("it attached") { recorder.stderr.include?("profiling Ruby") || !recorder.running? }
    target.wait_for_work(seconds) if recorder.running?
    recorder.stop("INT")
  end

  def system_library = execute("ldd", Rubies["system"].path).check.stdout[/libruby\S+ => (\S+)/, 1]

  # A copy of the system's libruby in `folder`, and the environment in which Ruby loads it.
  def copy_library(folder)
    original = system_library
    copy = write("#{folder}/#{File.basename(original)}", File.binread(original))
    File.chmod(0o755, copy)
    [copy, { "LD_LIBRARY_PATH" => tmp(folder) }]
  end

  def start_rails(**options)
    need_ruby(RailsServer.ruby)
    need("the Rails bundle", RailsServer.bundle)
    adopt(RailsServer.new(tmp, **options))
  end

  # Runs a shell script as root on another kernel, in the temporary folder, which it can write to.
  def execute_on_kernel(version, script, boot: "")
    need("Linux #{version}", Paths.provisioned("kernels/#{version}"))
    need_tool("qemu-system-x86_64")
    execute("#{Paths::ROOT}/tests/vm/run", "--share", tmp, "--boot", boot, version, script, timeout: 400)
  end

  # Runs `rbpf record ARGUMENTS`, which must succeed. Returns the Profile with Ruby frames
  # only (see #report for others) and the Child, whose stdout is the recorded command's.
  def record(*arguments, **options)
    need_root
    child = rbpf!("record", *arguments, **options)
    [report, child]
  end

  def report(*arguments, frames: "ruby")
    Profile.new(rbpf!("report", *arguments, "--format", "json", "--frames", frames).stdout)
  end

  # The text of the nodes that an XPath finds. It fails unless the file is well-formed XML.
  def xpath(file, path) = execute(need_tool("xmllint"), "--xpath", "string(#{path})", file).check.stdout.chomp

  # Has `kill` called on the object when the test ends.
  def adopt(child)
    (@children ||= []) << child
    child
  end

  def after_teardown
    @children&.reverse_each(&:kill)
    FileUtils.rm_rf(@tmp) if @tmp
    super
  end
end
