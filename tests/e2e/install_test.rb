# frozen_string_literal: true

require "pty"
require "timeout"

require_relative "../support/e2e"
require_relative "../support/scripts"

# `make install`, `make deb` and `make static`, and what they make, away from the checkout.
class InstallTest < E2ETest
  include Scripts

  MANUAL = "share/man/man1/rbpf.1"
  BASH = "share/bash-completion/completions/rbpf"
  ZSH = "share/zsh/site-functions/_rbpf"

  def make(*arguments, **options) = execute("make", "-s", "-C", Paths::ROOT, *arguments, env: { "MAKEFLAGS" => nil }, **options)
  def files_in(folder) = Dir.glob("**/*", base: folder).select { |name| File.file?(File.join(folder, name)) }.sort

  def installed(name)
    @installed ||= make("install", "PREFIX=#{tmp('usr')}").check
    tmp("usr/#{name}")
  end

  def help(*command) = execute(installed("bin/rbpf"), *command, "--help").check.stdout
  def commands = help[/^Commands:\n(.*?)\n\n/m, 1].scan(/^  (\S+)/).flatten.tap { |names| assert_includes names, "record" }
  def flags(command) = help(command).scan(/^ {2,6}(?:(-\w), )?(--[\w-]+)/).flatten.compact.tap { |all| refute_empty all, command }

  def assert_records_and_reports(program)
    need_root
    execute(program, "record", "--", running(Rubies["system"], "spin(0.2)")).check
    assert_includes execute(program, "report").check.stdout, "Object#spin"
  end

  def test_install_and_uninstall_under_destdir
    place = ["DESTDIR=#{tmp('the stage')}", "PREFIX=/opt/rbpf"]
    make("install", *place, umask: 0o077).check
    modes = files_in(tmp("the stage/opt/rbpf")).to_h { |name| [name, File.stat(tmp("the stage/opt/rbpf/#{name}")).mode & 0o777] }
    assert_equal({ "bin/rbpf" => 0o755, MANUAL => 0o644, BASH => 0o644, ZSH => 0o644 }, modes)
    assert_records_and_reports tmp("the stage/opt/rbpf/bin/rbpf")
    make("uninstall", *place).check
    assert_empty files_in(tmp("the stage"))
  end

  def test_the_manual_has_every_command_and_flag
    page = execute(need_tool("groff"), "-man", "-ww", "-Tascii", "-P-cbou", installed(MANUAL)).check
    assert_empty page.stderr
    sections = page.stdout.split(/^   rbpf (\S+)$/).drop(1).each_slice(2).to_h
    assert_equal commands, sections.keys
    sections.each { |command, text| flags(command).each { |flag| assert_match(/^ {7}(-\w, )?#{flag}\b/, text) } }
  end

  def test_each_command_has_examples_that_use_its_own_flags
    commands.each do |command|
      examples = help(command)[/^Examples:\n(.*)/m, 1].to_s.scan(/rbpf #{command}\b(.*?)(?: -- .*)?$/).flatten
      refute_empty examples, command
      assert_empty examples.join.gsub(/'.*?'/, "").scan(/ (--?[a-z][\w-]*)/).flatten - flags(command), command
    end
  end

  def bash_offers(*words)
    complete = 'compopt() { echo "<$2>"; }; . "$0"; COMP_WORDS=(rbpf "$@"); COMP_CWORD=$#; _rbpf; echo "${COMPREPLY[@]}"'
    execute("bash", "-c", complete, installed(BASH), *words).check.stdout.split
  end

  def test_bash_completes_every_command_and_flag
    assert_empty commands - bash_offers("")
    commands.each { |command| assert_equal ["--help", *flags(command)].uniq.sort, bash_offers(command, "-").sort }
    assert_equal %w[self total], bash_offers("report", "--sort", "")
    assert_includes bash_offers("record", "-p", ""), Process.pid.to_s
    [%w[record -o x], %w[report x], %w[record -- ruby -]].each { |words| assert_equal ["<default>"], bash_offers(*words) }
  end

  # What a real zsh makes of each line and a Tab.
  def zsh_completes(lines)
    write(".zshrc", <<~ZSH)
      fpath=(#{File.dirname(installed(ZSH))} $fpath)
      autoload compinit && compinit -u -D
      keep() { print -r -- "$BUFFER" >> completed; BUFFER=; print -n KEPT }
      zle -N keep && bindkey -e '^K' keep
      PS1=READY
    ZSH
    PTY.spawn({ "ZDOTDIR" => tmp, "TERM" => "xterm" }, need_tool("zsh"), "-d", chdir: tmp) do |screen, keys, pid|
      Timeout.timeout(Child::TIMEOUT) do
        screen.gets("READY")
        lines.each { |line| keys.write("#{line}\t\v") && screen.gets("KEPT") }
      end
    ensure
      Process.kill("KILL", pid)
    end
    File.readlines(tmp("completed")).map(&:strip)
  end

  def test_zsh_completes_every_command_and_flag
    branches = File.read(installed(ZSH)).scan(/^    (\S+)\)\n(.*?);;/m).to_h
    assert_equal commands, branches.keys
    branches.each { |command, text| flags(command).each { |flag| assert_match(/'\*#{flag}[=+\[]/, text) } }

    expected = commands.to_h { |command| ["rbpf #{command} --hel", "rbpf #{command} --help"] }
    expected.update("rbpf doc" => "rbpf doctor", "rbpf record --no-nat" => "rbpf record --no-native",
                    "rbpf report --sort to" => "rbpf report --sort total", "rbpf report us" => "rbpf report usr/")
    assert_equal expected.values, zsh_completes(expected.keys)
  end

  def test_the_package_records_and_reports
    need_tool("dpkg-shlibdeps")
    make("deb", "DEB_FOLDER=#{tmp}").check
    package = tmp("#{rbpf!('--version').stdout.split.join('_')}_amd64.deb")
    assert_match(/libbpf1.*libdw1/, execute("dpkg-deb", "--field", package, "Depends").check.stdout)
    execute("dpkg-deb", "--extract", package, "root").check
    assert_empty ["#{MANUAL}.gz", BASH, "share/zsh/vendor-completions/_rbpf", "share/doc/rbpf/copyright"] - files_in(tmp("root/usr"))
    assert_records_and_reports tmp("root/usr/bin/rbpf")
  end

  def in_bare_root(*arguments, **options)
    mounts = "mount --rbind /proc bare/proc && mount --rbind /sys bare/sys"
    execute("unshare", "--mount", "sh", "-c", "#{mounts} && exec chroot bare /rbpf \"$@\"", "sh", *arguments, **options)
  end

  def test_the_static_binary_needs_only_proc_and_sys
    need_root
    FileUtils.mkdir_p([tmp("bare/proc"), tmp("bare/sys")])
    assert_match(/no 'agent --push'/, make("static", "STATIC=#{tmp('bare/rbpf')}").check.stdout)
    target = start_script(Rubies.default, BUSY)
    in_bare_root("record", "-r", 999, "-d", "500ms", "-p", target.pid, env: { "SUDO_UID" => "4242" }).check
    assert_busy report("bare/profile.rbpf")
    assert_match(/rb_ary_each/, in_bare_root("report", "--frames", "all", "--format", "collapsed").check.stdout)

    agent = in_bare_root("agent", "-p", target.pid, "--dir", "/profiles", "--push", "https://store.invalid")
    assert_equal 1, agent.status
    assert_match(/built without --push/, agent.stderr)
  end

  def test_make_stops_on_another_architecture
    File.chmod(0o755, write("cc", "#!/bin/sh\necho riscv64-linux-gnu\n"))
    child = make("CC=#{tmp('cc')}", "BUILD=#{tmp('build')}")
    refute_predicate child, :success?
    assert_match(/only x86-64 .* and arm64 .*; this is riscv64/, child.stderr)
    refute_path_exists tmp("build")
  end
end
