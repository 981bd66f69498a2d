# frozen_string_literal: true

require "zlib"

require_relative "../support/e2e"

# Files that the real profilers make, against each one's own report.
class PeersTest < E2ETest
  WORKLOAD = "peer_files.rb"

  def test_stackprof
    profile_with("stackprof")
    %w[cpu wall flat object custom].product(%w[dump json]) do |name, suffix|
      theirs = File.read(tmp("#{name}.txt"))
      profile = report("#{name}.#{suffix}")
      rows = theirs.scan(/^ +(\d+) +\(\S+\) +(\d+) +\(\S+\) +(.+)$/).to_h { |total, own, method| [method, [own.to_i, total.to_i]] }

      assert_equal [theirs[/Samples: (\d+)/, 1].to_i, theirs[/GC: (\d+)/, 1].to_i], [profile.samples, profile.samples { _1.state.start_with?("gc") }]
      assert_equal rows.transform_values(&:first).select { _2.positive? }, self_of(profile, &:samples), name
      assert_equal rows.transform_values(&:last), total_of(profile, &:samples), name unless name == "flat"
    end
    check_stackprof_s_units
    check_stackprof_without_stacks
    check_every_use("cpu.dump", "wall.json", "flat.dump", "object.dump")
  end

  def test_vernier
    profile_with("vernier")
    wall = report("wall.json.gz")
    retained = report("retained.json.gz")
    main = wall.where { _1.tid == _1.process.pid }

    assert_equal ["wall", total_in("wall.total")], [wall.json["mode"], wall.samples]
    assert_equal vernier_s_top("wall.txt"), sum_by_leaf(main, &:samples)
    assert_includes wall.stacks.map(&:thread), "clerk"
    assert_equal(%w[running idle stalled].map { total_in("#{_1}.total") },
                 [%w[running], %w[sleep lock io], %w[gvl_wait]].map { |states| wall.samples { states.include?(_1.state) } })
    assert_equal total_in("allocations.total"), report("wall.json.gz", "--metric", "allocation-samples").samples
    assert_equal vernier_s_top("retained.txt"), self_of(retained, &:retained_bytes)
    assert_equal total_in("retained.total"), retained.stacks.sum(&:retained_bytes)
    assert_match(/ vernier$/, rbpf!("report", "retained.json.gz", "--by", "gem").stdout)
    assert_equal wall.samples, report(".", "--mode", "wall").samples, "the cpuprofile is of the same recording"
    check_cpuprofile(main)
    check_every_use("wall.json.gz", "retained.json.gz", "wall.cpuprofile")
  end

  def test_pf2
    profile_with("pf2")
    dump = Marshal.load(File.binread(tmp("cpu.pf2prof"))) # rubocop:disable Security/MarshalLoad
    leaves = dump[:samples].filter_map { |sample| sample[:stack].first }.map { dump[:functions][dump[:locations][_1][:function_index]][:name] }
    stacks = %w[cpu.pf2prof cpu.json].map do |file|
      profile = report(file)

      assert_equal dump[:samples].size, profile.samples
      assert_equal leaves.tally, self_of(profile, &:samples)
      assert_equal dump[:samples].uniq { _1[:ruby_thread_id] }.size, profile.stacks.uniq(&:thread).size
      report(file, frames: "all").stacks.to_set { [_1.thread, _1.frames.map { |frame| [frame.name, frame.kind, frame.line] }, _1.samples] }
    end

    assert_equal(*stacks, "pf2 weaves the native frames of its JSON itself")
    assert_equal(dump[:samples].sum { _1[:stack].size + _1[:native_stack].drop(1).size }, stacks.first.sum { |_, frames, count| frames.size * count })
    assert_equal dump[:start_timestamp_ns], report("cpu.pf2prof").json["start_unix_ns"]
    assert_equal dump[:samples].size, report(".").samples, "its three files are of one recording"
    check_every_use("cpu.pf2prof", "cpu.json")
  end

  def test_rperf
    profile_with("rperf")
    %w[cpu wall].product(%w[json.gz pb.gz collapsed]) do |mode, suffix|
      profile = report("#{mode}.#{suffix}")
      head, flat, cumulative = File.read(tmp("#{mode}.txt")).split(/^ (?:Flat|Cumulative):$/)

      assert_in_delta head[/Total: ([\d.]+)ms/, 1].to_f, profile.seconds * 1000, 0.051
      { flat => self_of(profile, &:weight_ns), cumulative => total_of(profile, &:weight_ns) }.each do |table, ours|
        rows = table.scan(/([\d,.]+) ms +\S+ +(Shop#\w+|Integer#times|Kernel#sleep) /)

        refute_empty rows
        rows.each { |ms, name| assert_in_delta ms.delete(",").to_f, ours.fetch(name) / 1e6, 0.051, name }
      end
    end
    check_rperf_s_states
    check_every_use("wall.json.gz", lines: false)
  end

  def test_rbspy
    need_root
    rbspy = need_tool("rbspy")
    target = start_workload(Rubies["3.4"], WORKLOAD, "-", "outside")
    execute(rbspy, "record", "--silent", "--pid", target.pid, "--duration", 1, "--raw-file", "a.raw.gz", "--format", "speedscope", "--file", "a.speedscope.json").check
    execute(rbspy, "report", "--input", "a.raw.gz", "--format", "collapsed", "--output", "theirs").check
    raw, speedscope, theirs = %w[a.raw.gz a.speedscope.json theirs].map { report(_1) }
    lines = ->(profile) { profile.stacks.each_with_object(Hash.new(0)) { |stack, sums| sums[stack.frames.map { [_1.name, _1.line] }] += stack.samples } }

    assert_equal File.readlines(tmp("theirs")).sum { _1.split.last.to_i }, raw.samples
    assert_equal [lines[theirs]] * 2, [lines[raw], lines[speedscope]]
    assert_equal ["wall", 99, [target.pid]], [*raw.json.values_at("mode", "rate"), raw.processes.map(&:pid)]
    assert_in_delta JSON.parse(File.read(tmp("a.speedscope.json")))["profiles"][0]["weights"].sum, speedscope.seconds, 1e-6
    assert_equal raw.samples, report(".").samples, "the second file is an export of the first"
    check_every_use("a.raw.gz", "a.speedscope.json")
  end

  def test_datadog
    profile_with("datadog")
    execute(need_tool("zstd"), "-d", "all.pprof", "-o", "all.pb").check
    sums = pprof_sums("all.pb")

    assert_equal [sums["cpu-time"], sums["cpu-samples"]], report("all.pprof").then { [_1.stacks.sum(&:weight_ns), _1.samples] }
    { "wall-time" => "wall-time", "alloc-samples" => "objects", "heap-live-samples" => "retained-objects", "heap-live-size" => "retained-bytes" }.each do |type, metric|
      assert_equal sums.fetch(type), collapsed_total("all.pprof", "--metric", metric), type
    end
    assert_includes report("all.pprof").stacks.map(&:thread), "main"
    assert_match(/ String$/, rbpf!("report", "all.pprof", "--metric", "objects", "--by", "class").stdout)
    check_every_use("all.pprof")
  end

  def test_go_s_heap_profile
    execute(need_tool("go"), "run", Paths.workload("heap_profile.go"), "heap.pb.gz", env: { "GOCACHE" => tmp("cache") }).check
    sums = pprof_sums("heap.pb.gz")

    assert_equal %w[alloc_objects alloc_space inuse_objects inuse_space], sums.keys
    sums.each { |type, sum| assert_equal sum, collapsed_total("heap.pb.gz", "--metric", type), type }

    assert_match(/\A[\d.]+ MiB retained .* main\.keep /m, rbpf!("report", "heap.pb.gz", "--metric", "retained-bytes").stdout)
  end

  private

  def profile_with(tool)
    bundle = need("the peers' bundle", Paths.provisioned("bundles/peers"))
    execute(workload(Rubies["3.4"], WORKLOAD, bundle, tool)).check
  end

  def sum_by_leaf(stacks, &amount) = stacks.select { _1.frames.any?(&:ruby?) }.group_by { _1.names.last }.transform_values { _1.sum(&amount) }
  def self_of(profile, &) = sum_by_leaf(profile.stacks, &)
  def total_of(profile, &amount) = profile.stacks.select { _1.frames.any?(&:ruby?) }.flat_map(&:names).uniq.to_h { [_1, profile.where(_1).sum(&amount)] }
  def total_in(file) = Integer(File.read(tmp(file)))
  def vernier_s_top(file) = File.read(tmp(file)).scan(/^\| (\d+) +\| \S+ +\| (.+?) +\|$/).to_h { |count, name| [name, count.to_i] }
  def collapsed_total(*arguments) = rbpf!("report", *arguments, "--format", "collapsed").stdout.lines.sum { _1.split.last.to_i }

  # By sample type, as Go's own tool reads them.
  def pprof_sums(file)
    types, samples = execute(need_tool("go"), "tool", "pprof", "-raw", "-symbolize", "none", file).check.stdout.match(/^Samples:\n(.*?)\n(.*)^Locations/m).captures
    types.split.map { _1[%r{[^/]+}] }.zip(samples.scan(/^([ \d]+):/).map { |(values)| values.split.map(&:to_i) }.transpose.map(&:sum)).to_h
  end

  def check_stackprof_s_units
    wall, object = %w[wall object].map { |name| [report("#{name}.dump"), JSON.parse(File.read(tmp("#{name}.json")))] }

    assert_equal ["wall", wall[1]["samples"] * 1_000_000, wall[1]["missed_samples"]], [wall[0].json["mode"], wall[0].stacks.sum(&:weight_ns), wall[0].counters.lost]
    assert_equal ["alloc", object[1]["samples"] * 10, 0], [object[0].json["mode"], object[0].stacks.sum(&:objects), object[0].counters.lost]
    assert_match(/\A7 counts in all/, rbpf!("report", "custom.dump").stdout)
    assert_match(/^Metadata commit +abc$/, rbpf!("report", "cpu.dump", "--verbose").stdout)
  end

  # Its totals are in the text alone, as no stack has them.
  def check_stackprof_without_stacks
    theirs = File.read(tmp("flat.txt")).scan(/^ +\d+ +\((\S+)%\) +\d+ +\(\S+\) +(.+)$/)
    [[], %w[--frames ruby]].each do |flags|
      ours = rbpf!("report", "flat.dump", "--limit", 0, *flags).stdout

      theirs.each { |percent, name| assert_match(/ #{percent}% +[\d.]+ m?s  #{Regexp.escape(name)}( |$)/, ours) }
    end
    assert_equal [1], report("flat.dump").where { _1.frames.any?(&:ruby?) }.map { _1.frames.size }.uniq
  end

  def check_cpuprofile(main)
    file = JSON.parse(File.read(tmp("wall.cpuprofile")))
    profile = report("wall.cpuprofile")

    assert_equal (file["endTime"] - file["startTime"]) * 1000, profile.stacks.sum(&:weight_ns)
    assert_equal main.to_set(&:names), profile.stacks.to_set(&:names)
  end

  def check_rperf_s_states
    json, pprof = %w[json.gz pb.gz].map { |suffix| report("wall.#{suffix}") }
    facts = ->(profile) { profile.stacks.to_set { [_1.names, _1.thread, _1.state, _1.labels, _1.weight_ns] } }

    assert_equal facts[pprof], facts[json]
    assert_equal ["sleep", "main", { "tenant" => "acme" }], json.where("Kernel#sleep").max_by(&:weight_ns).then { [_1.state, _1.thread, _1.labels] }
    assert_includes json.stacks.map(&:state), "gc_mark"
  end

  def check_every_use(*files, lines: true)
    files.each_with_index do |file, index|
      total = collapsed_total(file)
      bytes = File.binread(tmp(file))
      other = file.end_with?(".gz") ? Zlib.gunzip(bytes) : Zlib.gzip(bytes)
      write("folder#{index}/#{file}", bytes)
      write("folder#{index}/package.json", '{"name": "shop"}')

      assert_equal total, rbpf!("report", "-", "--format", "collapsed", input: other).stdout.lines.sum { _1.split.last.to_i }, file
      assert_equal total, collapsed_total("folder#{index}"), file unless file.end_with?(".pprof")
      assert_match(/Shop#|receipts/, rbpf!("report", file).stdout)
      assert_match(lines ? /\d% .*\| +(def receipts|rounds.times)/ : /no line numbers/, rbpf!("annotate", file, "--limit", 0).stdout, file)
      assert_equal 0, JSON.parse(rbpf!("diff", file, file, "--format", "json").stdout).dig("total", "change_percent"), file
      %w[html svg speedscope].each { |format| refute_empty rbpf!("report", file, "--format", format).stdout }
      %w[rbpf pprof firefox].each do |format|
        rbpf!("report", file, "--format", format, "-o", "export")

        assert_equal total, collapsed_total("export"), "#{file} as #{format}"
      end
    end
  end
end
