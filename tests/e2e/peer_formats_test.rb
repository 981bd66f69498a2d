# frozen_string_literal: true

require "zlib"

require_relative "../support/e2e"
require_relative "../support/shop_profile"

# Other profilers' formats, in files that are written here: rare ones, odd ones and broken ones.
class PeerFormatsTest < E2ETest
  Point = Struct.new(:x, :y)
  class Text < String; end

  class Dumped
    def marshal_dump = [1, "two"]
  end

  def test_marshal_data_of_any_class_leaves_the_links_after_it_right
    random = Random.new(18)
    20.times do
      name = "Job#run#{random.rand(100)}"
      file = write("a.dump", Marshal.dump({ metadata: Array.new(8) { odd_value(random, 3) } << name, **stackprof(name) }))

      assert_equal "<main>;#{name} 3\n", collapsed(file)
    end
  end

  def test_marshal_data_has_limits
    deep = 200.times.reduce([]) { |inner, _| [inner] }
    doubled = 40.times.reduce(["x"]) { |inner, _| [inner, inner] }
    chain = 200.times.each_with_object([[]]) { |_, links| links << [links.last] }
    whole = Marshal.dump(stackprof)

    { Marshal.dump(deep) => "nests more than the limit of 100", Marshal.dump(chain) => "nests more than the limit of 100",
      Marshal.dump(doubled) => "expands through its links", whole[..-5] => "malformed or cut off", whole * 2 => "bytes follow",
      "\x04\x08[\x04\xff\xff\xff\x3f" => "malformed or cut off", "\x04\x08[\x06@\x07" => "malformed or cut off" }.each do |bytes, message|
      assert_includes refusal(bytes), message
    end
    assert_equal "<main>;work 3\n", collapsed(write("cycle", "#{Marshal.dump(stackprof.tap { _1[:metadata] = { all: _1 } })}\n"))
  end

  def test_names_of_any_bytes_survive
    name = "caf\xE9\e[2J\u202E\0é".b
    expected = collapsed(write("a.dump", Marshal.dump(stackprof(name))))
    json = JSON.generate(stackprof("NAME\e[2J\u202E\0é")).b.sub("NAME", "caf\xE9".b)

    assert_match(/\A<main>;caf\\xE9\\x1B\[2J\\\S+\\x00é 3\n\z/, expected.force_encoding("UTF-8"))
    assert_equal expected, collapsed(write("a.json", json)).force_encoding("UTF-8")
  end

  def test_json_reads_alike_however_it_was_saved
    pretty = JSON.pretty_generate(stackprof.sort.to_h)
    [pretty, "\uFEFF#{pretty}", "\n\n#{pretty.gsub("\n", "\r\n")}\r\n", Zlib.gzip(pretty)].each do |bytes|
      assert_equal "<main>;work 3\n", collapsed(write("a", bytes))
    end
    assert_includes refusal(pretty[..-20]), "JSON is cut off"
    assert_includes refusal(pretty.sub(": 1000,", ": 1000")), "malformed at line"
    assert_match(/as a stackprof file: "raw" is/, refusal(JSON.generate(stackprof.merge(raw: [2, 1, 99, 3]))))
    assert_match(/as a stackprof file: "raw" is/, refusal(JSON.generate(stackprof.merge(raw: [9, 1, 2, 3]))))
  end

  def test_stackprof_s_cpu_samples_weigh_the_kernel_s_tick_if_that_is_longer
    { [1000, 4000] => 4000, [1000, 1000] => 1000, [1000, 10_000] => 10_000, [5000, 4000] => 5000, [20_000, 40_000] => 20_000 }.each do |(interval, gap), weight|
      file = write("a", Marshal.dump(stackprof.merge(interval:, raw_timestamp_deltas: [gap] * 3)))

      assert_equal 3 * weight * 1000, report(file).stacks.sum(&:weight_ns)
    end
  end

  def test_stackprof_without_stacks_has_totals_of_lines
    write("a.rb", "def outer\n  inner\n  1 + 1\nend\n")
    frames = { 1 => { name: "Object#outer", file: tmp("a.rb"), line: 1, samples: 2, total_samples: 10, lines: { 2 => [8, 0], 3 => [2, 2] } },
               2 => { name: "Object#inner", file: "b.rb", line: 1, samples: 8, total_samples: 8 } }
    child = rbpf!("annotate", write("a", Marshal.dump({ mode: :wall, interval: 1000, samples: 10, frames: })), "--method", "outer")
    text = child.stdout

    assert_match(/only with raw: true/, child.stderr)
    assert_match(/self 20.0% \(2.00 ms\), total 100.0% \(10.0 ms\)/, text)
    assert_match(/^ +80.0% +8.00 ms +2 \| +inner\n +20.0% +2.00 ms +20.0% +2.00 ms +3 \|/, text)
  end

  def test_vernier_s_interval_is_that_of_its_samples
    profile = report(write("a", JSON.generate(vernier([0, 0.25, 1.0, 1.25, 9.0], [1, 3, 1, 2, 1]))))

    assert_equal [4000, 8, 2_000_000], [profile.json["rate"], profile.samples, profile.stacks.sum(&:weight_ns)]
    assert_equal ["gems/rack-3.1.0/lib/rack.rb", "lib/ruby/3.4.0/set.rb"], profile.frames.map(&:file)
    assert_match(/81% of the threads' time has no samples/, profile.json["notes"].join)
    assert_match(/\ANo samples/, rbpf!("report", write("a", JSON.generate(vernier([], []).merge(threads: [])))).stdout)
  end

  def test_speedscope_in_every_unit
    { "nanoseconds" => "0.01 us", "microseconds" => "8.00 us", "milliseconds" => "8.00 ms", "seconds" => "8.00 s", "bytes" => "8 B of size", "none" => "8 counts" }.each do |unit, total|
      texts = [sampled(unit), evented(unit)].map do |profile|
        assert_match(/\A#{total}( in |$)/, rbpf!("report", speedscope(profile)).stdout)
        report(speedscope(profile)).stacks.to_set { [_1.thread, _1.names, _1[:weight_ns]] }
      end

      assert_equal(*texts)
    end
    assert_equal "outer 2\nouter;inner 6\n", collapsed(speedscope(sampled("none")))
    assert_equal "outer 1\nouter;inner 3\n", collapsed(speedscope(sampled("seconds")))
    assert_match(/\A8.00 s in .*--metric size/m, rbpf!("report", speedscope(sampled("bytes"), evented("seconds"))).stdout)
  end

  def test_speedscope_s_faults_are_named
    { sampled("none").merge(weights: [1]) => "2 samples, but 1 weights", sampled("none").merge(weights: [1, -1]) => '"weights"',
      sampled("furlongs") => '"unit"', sampled("none").merge(samples: [[0], [7]]) => '"frame"',
      evented("none").tap { _1[:events].pop } => '"events"', evented("none").tap { _1[:events][2][:at] = 0 } => '"at"' }.each do |profile, message|
      assert_includes refusal(File.read(speedscope(profile))), message
    end
  end

  def test_rbspy_s_versions_and_a_file_that_is_cut_off
    trace = [{ name: "work", relative_path: "a.rb", absolute_path: "/app/a.rb", lineno: 3 }]
    samples = Array.new(3000) { "#{JSON.generate(trace:, pid: 7, thread_id: 9, time: { secs_since_epoch: 1_700_000_000 + (_1 / 100), nanos_since_epoch: _1 % 100 * 10_000_000 })}\n" }
    whole = "rbspy02\n#{JSON.generate(sample_rate: 100)}\n#{samples.join}"

    assert_match(/\A2 counts in all/, rbpf!("report", write("0", "rbspy00\n#{"#{JSON.generate(trace)}\n" * 2}")).stdout)
    ["rbspy01\n#{samples.join}", whole, whole.gsub("\n", "\r\n")].each { assert_in_delta 30, report(write("a", _1)).seconds, 1e-9 }
    assert_equal 1000, report("a", "--since", Time.at(1_700_000_020).strftime("%F %T")).samples
    [whole[..-9], Zlib.gzip(whole)[..-200]].each do |bytes|
      profile = report(write("cut", bytes))

      assert_includes 1..2999, profile.samples
      assert_equal({ "file_damaged" => 1 }, profile.counters.reasons)
    end
    assert_includes refusal(whole.sub('"pid"', "pid")), "line 3: its JSON is malformed"
    assert_includes refusal("rbspy03\n{}\n"), "version 3"
  end

  def test_our_own_exports_read_back
    ShopProfile.build.save(tmp("profile.rbpf"))
    sums = lambda do |file|
      report(file, frames: "mixed").stacks.group_by { [_1.process.pid, _1.state, _1.names] }.transform_values { _1.sum(&:weight_ns) }
    end
    %w[firefox speedscope].each do |format|
      rbpf!("report", "--format", format, "-o", "#{format}.json")

      assert_equal sums["profile.rbpf"], sums["#{format}.json"], format
    end
    assert_equal(*%w[profile.rbpf firefox.json].map { report(_1).then { |profile| [profile.samples, profile.json.values_at("mode", "rate")] } })
    rbpf!("report", "--format", "json", "-o", "report.json")

    assert_match(/a report that rbpf wrote with --format json/, rbpf("report", "report.json").stderr)
    assert_equal sums["profile.rbpf"], sums["."]
  end

  def test_a_folder_of_runs_is_compared
    3.times do |run|
      write("base/#{run}.dump", Marshal.dump(stackprof("work", 100 + run)))
      write("head/#{run}.json.gz", Zlib.gzip(JSON.generate(stackprof("work", 200 + run))))
    end
    write("base/database.dump", "PGDMP")

    assert_equal 303, report("base").samples
    assert_match(/\+100 ms.* work/, rbpf!("diff", "base", "head").stdout)
  end

  def test_a_peer_s_file_is_compared_only_in_what_it_has
    frames = [{ name: "<main>", file: "a.rb" }, { name: "_app_views_show_erb", file: "a.rb" }]
    ProfileFile.new(mode: "wall").sample(frames, count: 30, work: { endpoint: "Posts#show" }).sample(frames, state: "gc_mark").save(tmp("ours.rbpf"))
    write("theirs", Marshal.dump(stackprof("#<Class:0x00007f3a1c0e4b10>#_app_views_show_erb", 100).merge(mode: :wall)))
    text = rbpf!("diff", "theirs", "ours.rbpf").stdout

    assert_match(/^ *100 ms +3\d\d ms .* _app_views_show_erb/, text)
    refute_match(/Posts#show|CPU time|Time in GC|gone/, text)
    assert_match(/cannot compare the base's size \(bytes\) with the head's time/, rbpf("diff", speedscope(sampled("bytes")), "ours.rbpf").stderr)
  end

  private

  def collapsed(file) = rbpf!("report", file, "--format", "collapsed").stdout
  def refusal(bytes) = rbpf("report", write("refused", bytes)).tap { assert_equal 1, _1.status }.stderr

  def stackprof(name = "work", count = 3)
    { version: 1.2, mode: :cpu, interval: 1000, samples: count, missed_samples: 0, raw: [2, 1, 2**40, count],
      frames: { 1 => { name: "<main>", file: "a.rb" }, 2**40 => { name:, file: "a.rb", line: 4 } } }
  end

  def odd_value(random, depth)
    inner = -> { depth.zero? ? random.rand(-(2**20)..(2**20)) : odd_value(random, depth - 1) }
    [-> { Time.at(random.rand(2**31), 5, :nsec, in: "+02:00") }, -> { Point.new(inner.call, inner.call) }, -> { /a#{random.rand(9)}/i },
     -> { random.rand(2**random.rand(1..100)) * [1, -1].sample(random:) }, -> { [random.rand, Float::NAN].sample(random:) }, -> { Text.new("é") },
     -> { [String, Kernel, :é, nil, true].sample(random:) }, -> { Hash.new(inner.call).merge(inner.call => inner.call) }, -> { Dumped.new },
     -> { [inner.call] * 2 }, -> { Object.new.extend(Comparable).tap { _1.instance_variable_set(:@a, inner.call) } },
     -> { [1r, 1..2, Set[1], "é".encode("UTF-16LE"), {}.compare_by_identity].sample(random:) }].sample(random:).call
  end

  def vernier(times, weights)
    thread = { name: "main", pid: 7, tid: 7, stringArray: ["Rack.call", "gem:rack-3.1.0:lib/rack.rb", "Set#add", "rubylib:3.4.8:set.rb"],
               funcTable: { name: [0, 2], fileName: [1, 3] }, frameTable: { func: [0, 1] }, stackTable: { frame: [0, 1], prefix: [nil, 0] },
               samples: { stack: [1] * times.size, time: times.map { _1 + 5000 }, weight: weights } }
    { meta: { product: "Ruby/Vernier", interval: 1, startTime: 1_700_000_000_000.0 }, threads: [thread] }
  end

  def speedscope(*profiles) = write("a.json", JSON.generate(shared: { frames: [{ name: "outer", file: "a.rb", line: 1 }, { name: "inner" }] }, profiles:))
  def sampled(unit) = { type: "sampled", name: "worker", unit:, samples: [[0], [0, 1]], weights: [2, 6] }

  def evented(unit)
    events = [["O", 10, 0], ["O", 11, 1], ["C", 17, 1], ["C", 18, 0]].map { |type, at, frame| { type:, at:, frame: } }
    { type: "evented", name: "worker", unit:, startValue: 0, endValue: 20, events: }
  end
end
