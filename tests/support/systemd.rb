# frozen_string_literal: true

require_relative "host"

# The base of tests that boot the machine's systemd as a container's init. It has a root in memory, a
# cgroup of its own, and the test's own network namespace. It can write to nothing else of the machine's.
class SystemdCase < OfflineHostCase
  # No unit of the machine's is loaded, so these stand in for what every service depends on.
  TARGETS = %w[sysinit basic shutdown multi-user].freeze

  BOOT = <<~SH
    cd "$0"
    mount --make-rprivate /
    mount -o bind,ro /usr usr
    mount --bind local usr/local
    mount --bind run run
    mount -t proc proc proc
    mount -o bind,ro proc/sys proc/sys
    mount -t sysfs -o ro sysfs sys
    mount -t cgroup2 none sys/fs/cgroup
    mount -t tmpfs -o mode=755 tmpfs dev
    for device in null zero full random urandom tty; do cp -a /dev/$device dev; done
    mkdir dev/pts dev/shm
    mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
    ln -s pts/ptmx dev/ptmx
    pivot_root . old
    umount --lazy /old
    exec env -i container=test SYSTEMD_UNIT_PATH=/etc/systemd/system "$1" --unit=multi-user.target
  SH

  # What the services have printed.
  attr_reader :journal

  # The path, for the test, of a file in systemd's root.
  def inside(path) = "#{@root ||= make_root}#{path}"

  def install(path, text, mode: 0o644) = File.chmod(mode, write(inside(path), text))

  def boot
    program = need("systemd", Dir.glob("{/usr,}/lib/systemd/systemd").first)
    listen_as_journal
    @boot = start(in_cgroup(cgroup(2, "machine"), ["unshare", "--pid", "--fork", "--kill-child", "--mount", "--ipc", "--uts",
                                                   "--cgroup", "sh", "-ec", BOOT, inside("/"), program]))
    wait_until("systemd listened") { File.socket?(inside("/run/systemd/private")) }
    @init = Integer(File.read("/proc/#{@boot.pid}/task/#{@boot.pid}/children"))
    systemctl("start", "multi-user.target")
  end

  def execute_inside(*command) = execute("nsenter", "--target", @init, "--all", *command)
  def systemctl(*arguments) = execute_inside("systemctl", *arguments).check.stdout

  # The properties of a unit, by name.
  def unit(name) = systemctl("show", name).scan(/^(\w+)=(.*)$/).to_h

  # The fields of /proc/PID/status for each process of a service, its main one first.
  def statuses(name)
    main = unit(name).fetch("MainPID")
    File.readlines("#{cgroup(2, 'machine')}/system.slice/#{name}.service/cgroup.procs", chomp: true)
        .map { |pid| File.read("/proc/#{pid}/status").scan(/^(\w+):\s*(.*)$/).to_h }
        .sort_by { |status| status["NSpid"].split.last == main ? 0 : 1 }
  end

  def wait_until(what, &)
    @boot.wait_until(what, &)
  rescue Child::Failure => e
    raise Child::Failure, "#{e.message}\n--- journal\n#{journal}"
  end

  private

  def make_root
    root = mount("root", "-t", "tmpfs", "-o", "mode=755", "tmpfs")
    FileUtils.mkdir_p(%w[dev local old proc run/systemd/journal sys tmp usr var/lib var/tmp].map { |folder| "#{root}/#{folder}" })
    %w[bin lib lib64 sbin].each { |folder| File.symlink("usr/#{folder}", "#{root}/#{folder}") }
    { "passwd" => "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n", "group" => "root:x:0:\nnogroup:x:65534:\n",
      "machine-id" => "#{SecureRandom.hex(16)}\n", "os-release" => "ID=test\n",
      **TARGETS.to_h { |name| ["systemd/system/#{name}.target", "[Unit]\nDefaultDependencies=no\nAllowIsolate=yes\n"] } }
      .each { |name, text| write("#{root}/etc/#{name}", text) }
    root
  end

  # The real journald would configure the kernel's auditing.
  def listen_as_journal
    @journal = +""
    server = UNIXServer.new(inside("/run/systemd/journal/stdout"))
    File.chmod(0o666, server.path)
    adopt(Thread.new { loop { Thread.new(server.accept) { |stream| stream.each_line { |line| @journal << line } } } })
  end
end
