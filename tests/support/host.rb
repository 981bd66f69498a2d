# frozen_string_literal: true

require "securerandom"
require "socket"

require_relative "e2e"
require_relative "scripts"

# The base of tests that profile a whole host. Each test runs as the first process of PID and mount
# namespaces of its own, which are that host: it sees nothing else, and leaves nothing running.
class HostCase < E2ETest
  include Scripts

  UNSHARE = %w[unshare --pid --fork --kill-child --mount-proc].freeze

  def self.run_inside(name, outcome)
    File.binwrite(outcome, Marshal.dump([new(name).run, LEFT_OUT]))
    exit!(true)
  end

  def run
    return super if Process.pid == 1 || !Process.euid.zero?

    Tempfile.create("rbpf-outcome") do |outcome|
      system(*self.class::UNSHARE, RbConfig.ruby, "-r", Object.const_source_location(self.class.name).first,
             "-e", "#{self.class}.run_inside(*ARGV)", name, outcome.path, exception: true)
      result, left_out = Marshal.load(outcome.read) # rubocop:disable Security/MarshalLoad
      LEFT_OUT.merge(left_out)
      result
    end
  end

  def setup = need_root

  # Starts `rbpf record`, `rbpf agent` or the like, and waits until it watches for new processes.
  def start_watching(*arguments, **options)
    start_rbpf(*arguments, **options).tap do |child|
      child.wait_until("it began to write") { File.exist?(tmp("profile.rbpf")) || child.stderr.include?("writing a profile") }
    end
  end

  # Mounts a file system on a new folder, and returns its path.
  def mount(name, *arguments)
    FileUtils.mkdir_p(tmp(name))
    execute("mount", *arguments, tmp(name)).check
    (@mounts ||= []) << tmp(name)
    tmp(name)
  end

  # The folder of a new cgroup of version 1 or 2, `path` below one that is this test's alone.
  def cgroup(version, path)
    @cgroups ||= {}
    @cgroups[version] ||= "#{hierarchy(version)}/rbpf-test-#{SecureRandom.hex(4)}"
    "#{@cgroups[version]}/#{path}".tap { |folder| FileUtils.mkdir_p(folder) }
  end

  def move(pid, cgroup) = File.write("#{cgroup}/cgroup.procs", pid)
  def in_cgroup(cgroup, command) = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup, *command]

  # Runs the Ruby of a Debian release as a runtime would: on an overlay, in user, PID and mount
  # namespaces, where its binary and its script have paths that the host lacks.
  def in_debian(release, source)
    image = need("Debian #{release}", Paths.provisioned("roots/debian-#{release}"))
    layers = mount("layers-#{release}", "-t", "tmpfs", "tmpfs")
    FileUtils.mkdir(%W[#{layers}/upper #{layers}/work])
    root = mount("root-#{release}", "-t", "overlay", "overlay",
                 "-o", "lowerdir=#{image},upperdir=#{layers}/upper,workdir=#{layers}/work")
    File.write("#{root}/main.rb", source)
    FileUtils.cp(Paths.workload("spin.rb"), root)
    ["unshare", "--map-root-user", "--pid", "--fork", "--mount", "--root", root,
     "/usr/bin/ruby", "--disable-gems", "-r/spin.rb", "/main.rb"]
  end

  # The part of a profile that is about the processes for which the block is true.
  def part_of(profile)
    wanted = profile.json["stacks"].select { |stack| yield profile.processes[stack["process"]] }
    Profile.new(JSON.generate(profile.json.merge("stacks" => wanted)))
  end

  def after_teardown
    @children&.reverse_each(&:kill)
    @cgroups&.each_value { |top| Dir.glob("#{top}/**/").reverse_each { |folder| remove_cgroup(folder) } }
    @mounts&.reverse_each { |folder| system("umount", "--lazy", folder, exception: true) }
    super
  end

  private

  # A hierarchy without controllers, so that no limit on the tests is escaped or disturbed.
  def hierarchy(version)
    return mount("cgroup2", "-t", "cgroup2", "none") if version == 2

    name = File.read("/proc/self/cgroup")[/^\d+:name=([^:]+):/, 1] || "rbpf-test"
    mount("cgroup1", "-t", "cgroup", "-o", "none,name=#{name}", "none")
  end

  def remove_cgroup(folder, deadline = Child.now + Child::TIMEOUT)
    Dir.rmdir(folder)
  rescue Errno::EBUSY # Its killed processes are still coming apart.
    raise if Child.now > deadline

    sleep 0.01
    retry
  end
end

# The same with a network of its own, so that a real program's default address reaches nothing of the machine's.
class OfflineHostCase < HostCase
  UNSHARE = [*HostCase::UNSHARE, "--net"].freeze
  SIOCSIFFLAGS = 0x8914

  def setup
    super
    UDPSocket.open { |socket| socket.ioctl(SIOCSIFFLAGS, ["lo", Socket::IFF_UP].pack("a16sx22")) }
  end
end
