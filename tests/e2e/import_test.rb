# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/shop_profile"

# Reading other profilers' files.
class ImportTest < E2ETest
  CLEAN = "<main>;Job#run 5\n<main>;Job#run;block (2 levels) in Job#run 12\n"

  def test_collapsed_stacks_read_alike_however_they_were_saved
    { "clean" => CLEAN, "crlf" => CLEAN.gsub("\n", "\r\n"), "bom" => "\uFEFF#{CLEAN}", "unended" => CLEAN.chomp,
      "blank lines" => "\n\n#{CLEAN.gsub("\n", "\n \n")}", "tabs" => CLEAN.gsub(/ (\d+)$/, "\t\\1  "),
      "cr" => CLEAN.tr("\n", "\r"), "comment" => "# by hand\n#{CLEAN}", "gzipped.rbpf" => Zlib.gzip(CLEAN),
      "repeats" => "<main>;Job#run 2\n#{CLEAN.sub(' 5', '; 3.0')}" }.each do |name, bytes|
      assert_equal CLEAN, rbpf!("report", write(name, bytes), "--format", "collapsed").stdout, name
    end
    assert_equal CLEAN, rbpf!("report", "-", "--format", "collapsed", input: CLEAN).stdout
  end

  def test_a_broken_line_is_named
    ["Job#run", "Job#run -3", "Job#run 1e9", "17", "Job#run #{10**20}"].each do |line|
      child = rbpf("report", write("broken", "#{CLEAN}\n#{line}\n"))

      assert_equal 1, child.status
      assert_match(/cannot read \S+: line 4: it/, child.stderr)
    end
  end

  def test_rbspy_s_frames_have_files_lines_and_kinds
    frames = report(write("rbspy", "<main> - /my app/a - b.rb:9;sleep [c function] - (unknown);a - b 3\n")).frames

    assert_equal [["<main>", "ruby", "/my app/a - b.rb", 9], ["sleep", "cfunc", nil, nil], ["a - b", "ruby", nil, nil]],
                 frames.map { [_1.name, _1.kind, _1.file, _1.line] }
  end

  def test_lines_may_be_negative
    ProfileFile.new.sample([{ name: "page", file: "/page.haml", line: (2**32) - 4 }]).save(tmp("profile.rbpf"))
    rbpf!("report", "-o", "page.pb.gz")
    files = ["profile.rbpf", "page.pb.gz", write("signed", "page - /page.haml:-4 1\n"), write("unsigned", "page - /page.haml:4294967292 1\n")]

    files.each { |file| assert_equal [["page", -4]], report(file).frames.map { [_1.name, _1.line] }, file }
  end

  def test_what_reading_changes_is_said
    assert_match(/2 of the counts were rounded/, rbpf!("report", write("scaled", "a 0.4\nb 2.5\nc 3.00\n")).stdout)
    heap = proto(1 => proto(1 => 1, 2 => 2), 6 => ["", "alloc_space", "bytes"], 2 => proto(2 => 4096))

    assert_match(/holds no times.*alloc_space/, rbpf!("report", write("heap", heap)).stdout)
    assert_equal 7, report(write("deep", "#{'a;' * 70_000}b 7\n")).counters.truncated
  end

  def test_pprof_keeps_notes_and_the_programs_of_one_pid
    ProfileFile.new.note("half is missing").sample(%w[a]).save(tmp("a.rbpf"))
    ProfileFile.new.process(100, title: "rake", identity: 5).sample(%w[b]).save(tmp("b.rbpf"))
    rbpf!("report", "a.rbpf", "b.rbpf", "-o", "both.pb.gz")
    profile = report("both.pb.gz")

    assert_equal [%w[ruby rake], ["half is missing"]], [profile.processes.map(&:title), profile.json["notes"]]
  end

  def test_stackprof_s_gc_frames_are_states
    profile = report(write("stackprof", "(garbage collection);(sweeping) 2\n(garbage collection);(marking) 3\nwork 4\n"))

    assert_equal %w[gc_sweep gc_mark running], profile.stacks.map(&:state)
  end

  # As rperf and rbspy write it: one value, in nanoseconds, and no mappings.
  def test_pprof_with_times_alone
    strings = ["", "cpu", "nanoseconds", "Job#run", "job.rb", "Array#sort", "<C method>", "%GC", "mark", "job", "mail"]
    type = proto(1 => 1, 2 => 2)
    file = proto(1 => type, 11 => type, 12 => 1_000_000, 6 => strings,
                 2 => [proto(1 => "\x08\x07", 2 => 30_000_000, 3 => [proto(1 => 7, 2 => 8), proto(1 => 9, 2 => 10)])],
                 4 => [proto(1 => 7, 4 => proto(1 => 1, 2 => 12)), proto(1 => 8, 4 => proto(1 => 2))],
                 5 => [proto(1 => 1, 2 => 3, 4 => 4), proto(1 => 2, 2 => 5, 4 => 6)])
    [file, Zlib.gzip(file)].each do |bytes|
      profile = report(write("theirs", bytes))
      stack, = profile.stacks

      assert_equal ["cpu", 1000], profile.json.values_at("mode", "rate")
      assert_equal [["Job#run", "ruby", "job.rb", 12], ["Array#sort", "cfunc", nil, nil]], stack.frames.map { [_1.name, _1.kind, _1.file, _1.line] }
      assert_equal [30, 30_000_000, "gc_mark", { "job" => "mail" }], [stack.samples, stack.weight_ns, stack.state, stack.labels]
    end
    assert_match(/malformed, cut off/, rbpf("report", write("theirs", file[..-3])).stderr)
  end

  def test_our_pprof_survives_go_s_rewriting
    ShopProfile.build.save(tmp("profile.rbpf"))
    rbpf!("report", "--ignore", "Term", "-o", "ours.pb.gz")
    execute(need_tool("go"), "tool", "pprof", "-proto", "-output", "go.pb.gz", "ours.pb.gz").check
    facts = lambda do |*arguments|
      report(*arguments, frames: "mixed").stacks.map do |stack|
        [stack.frames.map { [_1.name, _1.kind, _1.file, _1.line, _1[:library], _1[:build_id]] },
         stack.process.pid, stack.tid, stack.thread, stack.state, stack.labels, stack.samples, stack.weight_ns]
      end
    end

    assert_equal facts["--ignore", "Term"].to_set, facts["go.pb.gz"].to_set
  end

  def test_kinds_of_file_merge
    ProfileFile.new.sample(["<main>", { name: "Job#run", file: "job.rb" }], count: 2).save(tmp("ours.rbpf"))
    rbpf!("report", "ours.rbpf", "-o", "ours.pb.gz")
    merged = ["ours.rbpf", "ours.pb.gz", write("theirs", CLEAN)]

    assert_equal CLEAN.sub(" 5", " 9"), rbpf!("report", *merged, "--format", "collapsed").stdout
    assert_match(/counts but no times.* 90.0 ms +100.0% +210 ms +Job#run +job.rb$/m, rbpf!("report", *merged).stdout)
  end

  private

  def proto(fields)
    fields.flat_map do |number, values|
      Array(values).map do |value|
        next ProfileFile.pack(number << 3, value) if value.is_a?(Integer)

        ProfileFile.pack((number << 3) | 2, value.bytesize) + value.b
      end
    end.join
  end
end
