# frozen_string_literal: true

require_relative "../support/host"
require_relative "../support/backtraces"

# Rubies as packagers leave them: fully static, stripped to MiniDebugInfo, or with DWARF in zstd.
class BuildsTest < HostCase
  include Backtraces

  ADVICE = "stripped, so no symbol leads to its VM. Install its debug file, or run a build that is not stripped"
  FULLY_STATIC = "it is fully static and #{ADVICE}".freeze

  # Of the functions that it calls, only the first two are exported.
  DIGITS = "def digits(number) = loop { number.to_s }; puts 'ready'; digits(7**20_000)"
  DIGITS_STACK = ["<main>", "Object#digits", "Kernel#loop", "block in Object#digits", "Integer#to_s",
                  "rb_int2str", "rb_big2str", "rb_big2str1", "big2str_generic"].freeze

  def source_ruby = need_ruby(Rubies["source-static"])
  def objcopy(*arguments) = execute("objcopy", *arguments).check
  def readelf(*arguments) = execute("readelf", "--wide", *arguments).check.stdout
  def arguments_for(source) = running(source_ruby, source).drop(1)

  # Links the objects of the source build into a program that exports nothing.
  def link(name, *flags, after: [])
    objects = File.expand_path("../../objects", need_ruby(Rubies["source-shared"]).path)
    execute("gcc", "-Wl,--build-id", *flags, "-o", name, "#{objects}/main.o", "#{objects}/libruby-static.a", *after,
            "-lz", "-lcrypt", "-lm").check
    tmp(name)
  end

  # Strips a program, and leaves what it had in PROGRAM.debug.
  def split(program, *flags)
    objcopy("--only-keep-debug", program, "#{program}.debug")
    objcopy("--strip-all", *flags, program)
    program
  end

  def assert_refused(reason, status, child)
    assert_equal status, child.status, child
    assert_match(/process \d+, Ruby #{source_ruby.version}: #{Regexp.escape(reason)}$/, child.stderr)
    refute_match(/ran no Ruby|not Ruby|no Ruby ran/, child.stdout + child.stderr)
  end

  def listed = JSON.parse(rbpf!("ps", "--json").stdout).fetch("processes").to_h { |process| [process["pid"], process] }

  def test_every_command_refuses_a_fully_static_stripped_ruby_by_name
    app = link("app", "-static", "-s")
    assert_refused FULLY_STATIC, 125, rbpf("record", "--", app, arguments_for("spin(0.2)"))

    target = start_ready(app, arguments_for("puts 'ready'; sleep"))
    %w[record snapshot heap].each { |command| assert_refused FULLY_STATIC, 1, rbpf(command, "-p", target.pid) }
    assert_equal [source_ruby.version, FULLY_STATIC], listed.fetch(target.pid).values_at("ruby", "problem")
  end

  def test_a_whole_host_names_one_that_starts_later_and_goes_on
    app = link("app", "-static-pie", "-s")
    recorder = start_watching("record", "-a")
    target = start_ready(app, arguments_for(BUSY))
    recorder.wait_for(/process #{target.pid}, Ruby #{source_ruby.version}: #{FULLY_STATIC}/, stream: :stderr)
    start_script(source_ruby, "def healthy = loop { spin(0.01) }; puts 'ready'; healthy")
    wait_for_frame(recorder, "Object#healthy")
    recorder.stop.check
    assert_empty report.where("Busy#work")
  end

  def test_a_stripped_program_that_embeds_ruby_is_refused_by_name
    assert_refused "it is linked into its program and #{ADVICE}", 125,
                   rbpf("record", "--", link("app", "-s"), arguments_for("spin(0.2)"))
  end

  def test_a_ruby_is_found_beside_a_packed_application_and_without_section_headers
    write("packed.s", ".section .rodata\n.fill 20000000, 1, 7\n.section .note.GNU-stack\n")
    execute("gcc", "-c", "packed.s").check
    programs = [link("before", "-static", "-s", "packed.o"), link("after", "-static", "-s", after: ["packed.o"]),
                link("bare", "-static", "-s")]
    File.binwrite(programs.last, "\0" * 8, 40) # e_shoff
    File.binwrite(programs.last, "\0" * 4, 60) # e_shnum and e_shstrndx
    targets = programs.map { |program| start_ready(program, arguments_for("puts 'ready'; sleep")) }
    assert_equal([FULLY_STATIC] * 3, listed.values_at(*targets.map(&:pid)).map { |process| process&.fetch("problem") })
  end

  def test_the_static_rbpf_is_not_taken_for_a_ruby
    ordinary_build = %w[MAKEFLAGS BUILD CC CFLAGS].to_h { |name| [name, nil] }
    execute("make", "-s", "-C", Paths::ROOT, "static", "STATIC=#{tmp('rbpf')}", env: ordinary_build).check
    execute("strip", "rbpf").check
    target = start_script(source_ruby, BUSY)
    recorder = start(tmp("rbpf"), "record", "-p", target.pid)
    recorder.wait_for(/profiling Ruby/, stream: :stderr)
    assert_equal [Process.pid, target.pid], listed.keys.sort
  end

  def test_a_static_pie_with_symbols_has_rubys_own_stacks
    profile, = record("-r", 4999, "--", once_attached([link("app", "-static-pie"), "--disable-gems", FRAMES_SCRIPT, tmp("backtraces")]))
    assert_backtraces(source_ruby, profile, tmp("backtraces"))
  end

  # In the second, code that is not position-independent makes the linker copy libc's variable into the program.
  def test_the_environment_is_found_in_a_program_that_holds_it_itself
    execute("gcc", "-fno-pic", "-c", write("copy.c", "extern char **environ; char **get(void) { return environ; }")).check
    targets = [link("static", "-static-pie"), link("copied", "-no-pie", "copy.o")].map do |app|
      start_ready(app, arguments_for("ENV['OTEL_SERVICE_NAME'] = 'shop'; puts 'ready'; sleep"))
    end

    assert_match(/_COPY .*environ/, readelf("--relocs", "copied"))
    assert_equal(%w[shop shop], listed.values_at(*targets.map(&:pid)).map { |process| process["service"] })
  end

  def test_a_debug_link_serves_a_fully_static_ruby_in_every_command
    app = split(link("app", "-static"), "--add-gnu-debuglink=app.debug")
    target = start_ready(app, arguments_for("class Kept; end; $kept = Array.new(4321) { Kept.new }; #{DIGITS}"))
    assert_match(/layout: DWARF/, record_work(target, 0.2, "-m", "wall", "-r", 999).check.stderr)
    assert_digits
    assert_includes rbpf!("snapshot", "-p", target.pid).stdout, "Object#digits"
    assert_match(/4,321 .* Kept$/, rbpf!("heap", "-p", target.pid).stdout)
  end

  def test_a_debug_file_is_found_by_build_id_in_the_targets_root
    FileUtils.mkdir(tmp("root"))
    id = readelf("--notes", split(link("root/app", "-static-pie")))[/Build ID: (\h+)/, 1]
    write("root/usr/lib/debug/.build-id/#{id[0, 2]}/#{id[2..]}.debug", File.binread(tmp("root/app.debug")))
    FileUtils.cp([Paths.workload("spin.rb"), script(BUSY)], tmp("root"))
    mount("root/proc", "-t", "proc", "proc")
    target = start_ready(need_tool("chroot"), "root", "/app", "--disable-gems", "-r/spin.rb", "/script.rb")
    record_work(target, 0.1, "-r", 999).check
    assert_busy report
  end

  def test_the_debug_file_of_another_build_is_not_used
    app = split(link("app", "-static"), "--add-gnu-debuglink=app.debug")
    objcopy("--only-keep-debug", source_ruby.path, "app.debug")
    reason = FULLY_STATIC.sub("VM.", "VM, and no debug file could be used: #{app}.debug does not match this build.")
    assert_refused reason, 125, rbpf("record", "--", app, arguments_for("spin(0.2)"))
  end

  def test_native_frames_are_named_from_mini_debug_info_and_the_exports
    execute("#{Paths::ROOT}/tests/support/strip-to-mini-debug-info", source_ruby.path, "app").check
    refute_match(/ \.symtab | big2str_generic$/, readelf("--sections", "--dyn-syms", "app"))
    record_work(start_ready(tmp("app"), arguments_for(DIGITS)), 0.1, "-r", 999).check
    assert_digits
  end

  def test_a_layout_and_lines_come_from_zstd_in_a_binary_and_its_dwz_file
    %w[app twin].each { |name| FileUtils.cp(source_ruby.path, tmp(name)) }
    execute(need_tool("dwz"), "--multifile", tmp("shared.debug"), "app", "twin").check
    assert_described_by_zstd("app", "shared.debug")
  end

  def test_a_layout_and_lines_come_from_zstd_in_a_debug_file
    FileUtils.cp(source_ruby.path, tmp("app"))
    split("app", "--add-gnu-debuglink=app.debug")
    assert_described_by_zstd("app.debug")
  end

  private

  # Returns the frames of the last function of DIGITS_STACK.
  def assert_digits
    profile = report(frames: "mixed")
    stacks = profile.where(DIGITS_STACK.last) { |stack| !stack.include?(GAP) }
    refute_empty stacks, profile
    stacks.each { |stack| assert_equal DIGITS_STACK, stack.names.first(DIGITS_STACK.size) }
    stacks.map { |stack| stack.frames[DIGITS_STACK.size - 1] }
  end

  def assert_described_by_zstd(*files)
    files.each do |file|
      objcopy("--compress-debug-sections=zstd", file)
      assert_match(/\.debug_info\n.*\n.*COMPRESSED\n +ZSTD/, readelf("--section-details", file))
    end
    assert_match(/layout: DWARF/, record_work(start_ready(tmp("app"), arguments_for(DIGITS)), 0.1, "-r", 999).check.stderr)
    assert_equal [["bignum.c", true]], assert_digits.map { |frame| [File.basename(frame.file), frame.line.positive?] }.uniq
  end
end
