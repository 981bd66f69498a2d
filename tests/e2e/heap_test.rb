# frozen_string_literal: true

require "json"

require_relative "../support/e2e"

class HeapTest < E2ETest
  AMOUNTS = %w[objects bytes young_objects young_bytes].freeze
  SIZED = %w[Session Box Wide Shapeless Link Text List Table Bag Couple Row Integer].freeze

  # The workload makes more of these as it reports.
  UNSTEADY = /\A(String|Array|Hash|Class|Enumerator|Proc|Thread::Mutex|JSON::.*)\z/

  RUBIES = Rubies.packaged + Rubies.named("2.7-stripped", "3.4-stripped", "4.0.6-stripped", "source-static", "source-musl", "debian-13") +
           Rubies.jitted(Rubies.named("3.4", "4.0.6"))

  each_ruby "the census agrees with Ruby and names each holder", RUBIES do |ruby|
    child = start_workload(ruby, "heap.rb")
    truth = JSON.parse(child.stdout.lines.first)
    run = rbpf!("heap", "-p", child.pid, "--json")
    census = JSON.parse(run.stdout)
    classes = by_name(census)

    assert_empty run.stderr
    assert_equal [1, child.pid, ruby.version], census.values_at("version", "pid", "ruby")
    assert_equal truth["stat"].values_at("count", "major_gc_count"), census.values_at("gc_runs", "major_gc_runs")
    assert_in_epsilon truth["stat"]["old_objects"], census["objects"], 0.001
    assert_equal(truth["classes"].reject { |name, _| name.match?(UNSTEADY) }.transform_values(&:first),
                 (truth["classes"].keys.grep_v(UNSTEADY) & classes.keys).to_h { |name| [name, all_ages(classes[name]).first] })
    assert_equal(truth["classes"].slice(*SIZED), SIZED.to_h { |name| [name, all_ages(classes[name])] })
    assert_equal(truth["chains"], truth["chains"].to_h { |name, _| [name, classes[name].dig("holders", 0, "chains", 0, "chain")] })
    assert_equal([["Store::SESSIONS", 20_000]], classes["Session"]["holders"].map { |holder| holder.values_at("path", "objects") })
    assert_equal [5000, 4999], [classes["Link"].dig("holders", 0, "objects"), classes["Link"].dig("holders", 0, "chains", 0, "objects")]
    assert_equal [200, "$unnamed"], [classes["(anonymous Box)"]["objects"], classes["(anonymous Box)"].dig("holders", 0, "path")]
    assert_equal [[], 200], [classes["Unowned"]["holders"], classes["Unowned"].dig("unknown_holder", "objects")]
    assert_match(/\A\(unknown\) -> .*Array -> Unowned\z/, classes["Unowned"].dig("unknown_holder", "chains", 0, "chain"))
    assert_adds_up census
    refute_includes run.stdout, "hunter2"
  end

  def test_the_text_shows_classes_with_their_holders
    child = start_workload(Rubies.default, "heap.rb")
    text = heap(child, "-n", 0, "--holders", 0).stdout

    assert_match(/^ +20,000 +800,000 +0  Session\n +20,000 +800,000 +0    Store::SESSIONS -> Hash -> Session\n/, text)
    assert_match(/LARGEST HOLDERS\n.* Store::SESSIONS\n/, text)
    refute_includes text, "hunter2"
    assert_match(/ \d+ other holders\n.* \d+ other classes/m, heap(child, "-n", 2, "--holders", 1).stdout)
    counted = heap(child, "--no-holders").stdout

    assert_match(/^ +20,000 +800,000 +0  Session$/, counted)
    refute_includes counted, "->"
  end

  def test_compare_shows_what_grew_and_who_holds_it
    child = start_growth(Rubies.default, "leak 1000", "age")
    write("before.json", heap(child, "--json").stdout)
    tell(child, "leak 3000", "log", "age", "leak 50", "litter")
    text = heap(child, "--compare", "before.json").stdout
    run = heap(child, "--compare", "before.json", "--json")
    grown = by_name(JSON.parse(run.stdout)["growth"])

    assert_match(/^ +\+3,000 +\+120,000 +\+50  Session\n +\+3,000 +\+120,000 +\+50    Store::SESSIONS -> Hash -> Session\n/, text)
    assert_match(/WHAT GREW\n.* String\n +0 +\+[\d,]{7,} +0    Store::LOG -> String\n/, text)
    refute_match(/Steady|Garbage/, text)
    assert_equal([["Store::SESSIONS", 3000, 50]], grown["Session"]["holders"].map { |holder| holder.values_at("path", "objects", "young_objects") })
    assert_equal 30_000, grown["Garbage"]["young_objects"]
    assert_operator grown["Garbage"]["live_objects"], :<, 5
    write("after.json", run.stdout)

    assert_includes heap(child, "--compare", "after.json").stdout, "No class grew."
  end

  def test_compare_refuses_what_is_no_census
    child = start_growth(Rubies.default)
    { "text" => [heap(child).stdout, /not JSON.*line 1/], "snapshot" => [rbpf!("snapshot", "-p", child.pid, "--json").stdout, /no list of "classes"/],
      "empty" => ["", /it is empty/] }.each do |name, (text, reason)|
      run = rbpf("heap", "-p", child.pid, "--compare", File.basename(write(name, text)))

      assert_equal [1, ""], [run.status, run.stdout]
      assert_match(/#{name} is not a census: .*#{reason}.*rbpf heap -p PID --json/, run.stderr)
    end
    assert_match(/cannot open absent: No such file/, rbpf("heap", "-p", child.pid, "--compare", "absent").stderr)
  end

  def test_it_needs_one_ruby
    assert_match(/give one process/, rbpf("heap").stderr)
    assert_match(/is not Ruby/, rbpf("heap", "-p", start_ready("sh", "-c", "echo ready; read line").pid).stderr)
  end

  each_ruby "before any GC the young objects have holders", Rubies.named("2.7", "3.4") do |ruby|
    roomy = %w[INIT_SLOTS 0_INIT_SLOTS 1_INIT_SLOTS 2_INIT_SLOTS 3_INIT_SLOTS 4_INIT_SLOTS].to_h { |name| ["RUBY_GC_HEAP_#{name}", "100000"] }
    child = start_ready(ruby.command("--disable-gems", Paths.workload("heap_growth.rb")), env: roomy)
    tell(child, "litter", "leak 2000")
    run = heap(child, "--json")
    classes = by_name(JSON.parse(run.stdout))

    assert_match(/objects are old after 3 GCs, and this process has run 0/, run.stderr)
    assert_equal [0, 2000], classes["Session"].values_at("objects", "young_objects")
    assert_equal ["Store::SESSIONS", 0, 2000], classes["Session"]["holders"][0].values_at("path", "objects", "young_objects")
    assert_in_delta 30_000, classes["Garbage"].dig("unknown_holder", "young_objects"), 5
    assert_includes heap(child).stdout, "Store::SESSIONS -> Hash -> Session"
  end

  each_ruby "a heap that changes gives the same old objects", Rubies.named("2.7", "3.1", "4.0.6") + [Rubies["3.4"].with_jit(:yjit)] do |ruby|
    child = start_growth(ruby, "leak 30000", "age", "churn")
    5.times do
      census = JSON.parse(heap(child, "--json").stdout)
      session = by_name(census)["Session"]

      assert_equal [30_000, "Store::SESSIONS", 30_000], [session["objects"], *session["holders"][0].values_at("path", "objects")]
      assert_adds_up census
    end
  end

  each_ruby "a census during compaction is right or says so", Rubies.named("3.1", "3.4") do |ruby|
    child = start_growth(ruby, "leak 30000", "age", "churn compact")
    3.times do
      run = heap(child, "--json")
      census = JSON.parse(run.stdout)

      assert_adds_up census
      assert_equal census["compacted_during"], run.stderr.include?("compacted during each try")
      assert_equal 30_000, by_name(census)["Session"].dig("holders", 0, "objects") unless census["compacted_during"]
    end
  end

  each_ruby "forks and Ractors have holders of their own", Rubies.named("3.1", "3.4", "4.0.6") do |ruby|
    child = start_growth(ruby, "leak 1000", "fork")
    forked = JSON.parse(rbpf!("heap", "-p", child.wait_for(/^forked (\d+)/)[1], "--json").stdout)
    tell(child, "ractor")
    child.wait_for(/in the ractor/)
    held = ->(census) { by_name(census)["Session"]["holders"].to_h { |holder| [holder["path"], all_ages(holder).first] } }

    assert_equal({ "Store::SESSIONS" => 1300 }, held.call(forked))
    assert_equal({ "Store::SESSIONS" => 1000, "Thread.current[:own]" => 700 }, held.call(JSON.parse(heap(child, "--json").stdout)))
  end

  def test_names_from_the_program_stay_mere_text
    child = start_growth(Rubies.default, "name", "age")
    text = heap(child, "-n", 0).stdout
    json = write("odd.json", heap(child, "--json").stdout)

    assert_match(/\$odd -> Odd\\\w+.*2J\\\w+.*\.@\\xe9 -> Garbage/i, text)
    assert [text, File.binread(json)].all?(&:ascii_only?)
    assert_includes by_name(JSON.parse(File.read(json))), "Odd\u009b2J\u202e"
    refute_includes heap(child, "--compare", json, "-n", 0).stdout, "Odd"
  end

  def test_nearly_all_of_a_rails_worker_has_a_holder
    server = start_rails(workers: 1, yjit: true)
    server.request(40)
    census = JSON.parse(rbpf!("heap", "-p", server.worker_pids.first, "--json").stdout)
    classes = by_name(census)

    assert_adds_up census
    assert_operator census["classes"].sum { |one| one["unknown_holder"]["objects"] }, :<, census["objects"] * 0.1
    refute_empty classes.values.flat_map { |one| chains_of(one) }.grep(/\A[A-Z]\S+ -> Concurrent::Map.@backend -> Hash -> /)
    refute_empty classes["ActionDispatch::Journey::Route"]["holders"]
  end

  private

  def heap(child, *flags) = rbpf!("heap", "-p", child.pid, *flags)
  def by_name(census) = census["classes"].to_h { |one| [one["name"], one] }
  def all_ages(part) = [part["objects"] + part["young_objects"], part["bytes"] + part["young_bytes"]]
  def chains_of(one) = one["holders"].flat_map { |holder| holder["chains"].map { |chain| chain["chain"] } }
  def start_growth(ruby, *lines) = start_workload(ruby, "heap_growth.rb").tap { |child| tell(child, *lines) }

  def tell(child, *lines)
    done = child.stdout.scan(/^done/).size + lines.size
    lines.each { |line| child.stdin.puts(line) }
    child.wait_until("it obeyed") { child.stdout.scan(/^done/).size == done }
  end

  # Each object is in one class, and there under one holder or under none.
  def assert_adds_up(census)
    classes = census["classes"]

    assert_equal(census.values_at(*AMOUNTS), AMOUNTS.map { |key| classes.sum { |one| one[key] } })
    assert_equal classes.map { |one| one["bytes"] }.sort.reverse, (classes.map { |one| one["bytes"] })
    classes.product(%w[objects young_objects]).each do |one, key|
      parts = [*one["holders"], one["other_holders"], one["unknown_holder"]].compact.map { |part| part[key] }

      assert_equal [one[key], true], [parts.sum, parts.min >= 0], "#{key} of #{one['name']}"
    end
  end
end
