# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/shop_profile"

# Reading pprof files and collapsed stacks.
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

  def test_a_file_in_no_known_format_is_refused_as_that
    { "notes" => "Some notes\non what was slow\n", "page" => "<!doctype html>\n<html>\n", "picture" => "\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
      "callgrind" => "version: 1\ncreator: stackprof\npid: 0\ncmd: ruby\npart: 1\nevents: Instructions\n", "list" => "[\n  1,\n  2\n]\n",
      "package" => '{"name": "shop"}', "cache" => Marshal.dump([1, :two]) }.each do |name, bytes|
      child = rbpf("report", write(name, bytes))

      assert_equal 1, child.status
      assert_match(/in an unknown format. rbpf reads .*stackprof, Vernier, pf2, rperf and rbspy.*speedscope/, child.stderr, name)
      refute_match(/line \d/, child.stderr, name)
    end
    assert_match(/line 1: it does not end in a space and a count/, rbpf("report", write("first", "Job#run\n#{CLEAN}")).stderr)
    assert_match(/UTF-16/, rbpf("report", write("wide", "\uFEFF#{CLEAN}".encode("UTF-16LE"))).stderr)
    assert_equal "{closure};a 2\n", rbpf!("report", write("brace", "{closure};a 2\n"), "--format", "collapsed").stdout
  end

  def test_collapsed_nanoseconds_are_times
    write("counts", "main;work 100\n")
    write("base", "main;work 1000000000\nmain;rest 250000123\n")
    write("head", "main;work 1500000000\nmain;rest 250000123\n")

    assert_equal [250_000_123, 1_000_000_000], report("base").stacks.map(&:weight_ns).sort
    assert_match(/\A1.25 s\n.*taken for nanoseconds/m, rbpf!("report", "base").stdout)
    assert_equal File.readlines(tmp("base")).sort, rbpf!("report", "base", "--format", "collapsed").stdout.lines.sort
    assert_match(/\+500 ms.* work/, rbpf!("diff", "base", "head").stdout)
    assert_match(/cannot compare times with counts/, rbpf("diff", "counts", "base").stderr)
  end

  def test_each_sample_type_of_a_pprof_is_a_metric
    write("heap", pprof([%w[alloc_objects count], %w[alloc_space bytes], %w[inuse_objects count], %w[inuse_space bytes]], [7, 7168, 3, 3072]))
    write("inuse", pprof([%w[inuse_space bytes]], [4096]))
    write("other", pprof([%w[goroutine count], %w[stack_size bytes]], [12, 2048]))
    write("lock", pprof([%w[contentions count], %w[delay nanoseconds], %w[held microseconds]], [4, 5_000_000, 7000]))

    { %w[heap] => "7 objects allocated", %w[heap bytes] => "7 KiB allocated", %w[heap inuse_space] => "3 KiB retained",
      %w[heap retained-objects] => "3 objects retained", %w[inuse] => "4 KiB retained", %w[other] => "12 goroutine",
      %w[other stack_size] => "2 KiB of stack_size", %w[lock] => "5.00 ms", %w[lock held] => "7.00 ms of held" }.each do |(file, metric), total|
      assert_match(/\A#{total} in /, rbpf!("report", file, *(["--metric", metric] if metric)).stdout)
    end
    assert_match(/sample types: objects \(alloc_objects\), bytes \(alloc_space\)/, rbpf!("report", "heap").stdout)
    assert_match(/no metric time. It has: goroutine, stack_size$/, rbpf("report", "other", "--metric", "time").stderr)
  end

  def test_rperf_s_blocked_time_is_not_running
    { "work" => "io", "Kernel#sleep" => "sleep", "Thread::Queue#pop" => "lock", "Zlib::Deflate#deflate" => "nogvl" }.each do |name, state|
      file = write("rperf", pprof([%w[wall nanoseconds]], [1_000_000], name:, labels: { "%GVL" => "blocked" }))

      assert_equal [[state, {}]], report(file).stacks.map { [_1.state, _1.labels] }
    end
  end

  private

  # One sample, in one function.
  def pprof(types, values, name: "work", labels: {})
    strings = ["", name, *types.flatten, *labels.flatten].uniq
    pair = ->((first, second)) { proto(1 => strings.index(first), 2 => strings.index(second)) }
    proto(1 => types.map(&pair), 2 => proto(1 => 1, 2 => values, 3 => labels.to_a.map(&pair)),
          4 => proto(1 => 1, 4 => proto(1 => 1)), 5 => proto(1 => 1, 2 => 1), 6 => strings)
  end

  def proto(fields)
    fields.flat_map do |number, values|
      Array(values).map do |value|
        next ProfileFile.pack(number << 3, value) if value.is_a?(Integer)

        ProfileFile.pack((number << 3) | 2, value.bytesize) + value.b
      end
    end.join
  end
end
