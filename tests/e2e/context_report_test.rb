# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/profile_file"

# Reports by endpoint, job, test and query: runs, waits and the application's own lines.
class ContextReportTest < E2ETest
  INDEX = "PostsController#index"
  COUNT = "SELECT COUNT(*) FROM comments WHERE post_id = ?"
  REPORT = "SELECT * FROM reports"
  MS = 1_000_000

  def self.gem(name, line = 1) = { name:, file: "/gems/rails-8.0.0/lib/rails.rb", line: }
  def self.own(name, file, line) = { name:, file: "/srv/blog/#{file}", line: }

  SERVER = [gem("Server#handle", 5)].freeze
  ACTION = [*SERVER, own(INDEX, "app/controllers/posts_controller.rb", 4)].freeze
  COUNTING = [*ACTION, own("Post#size", "lib/post.rb", 3), gem("Relation#count", 9), { name: "IO#wait", kind: "cfunc" }].freeze

  # Requests of 6, 8 and 10 queries of 20 ms, each with 40 ms of other things; then a job with one long query.
  def setup
    file = ProfileFile.new(mode: "wall").sample(SERVER, count: 2)
    [6, 10, 8].each do |queries|
      request = { run: 0xa00 + queries, work: { endpoint: INDEX } }
      querying = { **request, work: { endpoint: INDEX, query: COUNT } }
      queries.times { file.wait(COUNTING, ms: 20, awaited: { peer: "10.0.0.7:5432" }, **querying).sample(COUNTING, count: 2, state: "io", **querying) }
      file.wait(COUNTING, ms: 10, state: "gvl_wait", awaited: { holder: "web-2", holder_work: "MailJob" }, **querying)
      file.sample(COUNTING, state: "gvl_wait", **querying).sample(ACTION, count: 2, **request).sample(ACTION, state: "gc_mark", **request)
    end
    job = { run: 0xb, work: { job: "ReportJob", query: REPORT } }
    file.wait(COUNTING, ms: 300, **job).sample(COUNTING, count: 30, state: "io", **job).sample(SERVER, count: 8).save(tmp("profile.rbpf"))
  end

  def test_the_plain_report_leads_with_endpoints_and_jobs
    assert_equal ["Endpoint Runs Total p50 Max Ruby DB Wait GVL GC",
                  "#{INDEX} 3 600 ms 200 ms 240 ms 10% 80% - 5% 5%",
                  "510 ms lib/post.rb:3 #{COUNT} 24 waits, 8 a run",
                  "90.0 ms app/controllers/posts_controller.rb:4",
                  "",
                  "Job Runs Total p50 Max Ruby DB Wait GVL GC",
                  "ReportJob 1 300 ms 300 ms 300 ms - 100% - - -",
                  "300 ms lib/post.rb:3 #{REPORT} 1 wait",
                  "(none) 100 ms 100% - - - -",
                  "100 ms (no application code) in rails",
                  "",
                  "Likely N+1 in #{INDEX}: 8 waits a run, 510 ms in all",
                  "lib/post.rb:3 #{COUNT}"], body.first(13)
    assert_includes body.grep(/Method/).first, "Self"
  end

  def test_json_has_context_waits_and_runs
    profile = report("--by", "endpoint")

    assert_equal [{ "value" => nil, "samples" => 40, "weight_ns" => 400 * MS, "waits" => 1, "runs" => 0, "p50_ns" => nil, "max_ns" => nil },
                  { "value" => INDEX, "samples" => 60, "weight_ns" => 600 * MS, "waits" => 27, "runs" => 3, "p50_ns" => 200 * MS,
                    "max_ns" => 240 * MS, "cut_runs" => 0 }], profile.json["groups"]
    assert_equal [[{ "endpoint" => INDEX, "query" => COUNT }, 24], [{ "job" => "ReportJob", "query" => REPORT }, 1]],
                 profile.where { _1.state == "io" }.map { [_1.context, _1.waits] }
    assert_equal 51, report("--where", "query=#{COUNT}").samples
    assert_equal 30, report("--where", "endpoint=", "--where", "query!=").samples
  end

  def test_a_filter_chooses_runs_and_does_not_shorten_them
    assert_equal [[3, 3, 200 * MS]], groups("--by", "endpoint", "--where", "state=gc").map { _1.values_at("samples", "runs", "p50_ns") }
  end

  def test_slowest_lists_runs_whose_ids_select_them
    runs = json("--slowest")["runs"]

    assert_equal({ "id" => "00000000000b", "context" => { "job" => "ReportJob" }, "duration_ns" => 300 * MS,
                   "start_unix_ns" => ((ProfileFile::START * 1000) + 620) * MS }, runs.first)
    assert_equal [30, 24, 20, 16], runs.map { report("--where", "run=#{_1['id']}").samples }
    assert_equal 76, report("--where", "run!=A0A").samples
    assert_equal 1, json("--slowest", "--by", "job")["runs"].size
    assert_match(/\A000000000a0a \d\d:\d\d:20\.18 240 ms 8% 83% - 4% 4% #{INDEX}\z/, body("--slowest")[2])
    assert_equal 16, rbpf!("report", "--where", "run=a06", "--format", "collapsed").stdout.lines.sum { _1.split.last.to_i }
  end

  def test_waits_say_what_was_awaited
    assert_equal ["24 480 ms 20.0 ms 20.0 ms lib/post.rb:3 #{COUNT} at 10.0.0.7:5432",
                  "1 300 ms 300 ms 300 ms lib/post.rb:3 #{REPORT}", "",
                  "Waits Total Median Longest Line Ready to run, but for",
                  "3 30.0 ms 10.0 ms 10.0 ms lib/post.rb:3 the GVL, held by web-2 in MailJob"], body("--waits")[1, 5]
    assert_equal [[{ "endpoint" => INDEX, "query" => COUNT }, 3, 24]], json("--waits")["n_plus_one"].map { _1.values_at("context", "line", "waits") }
  end

  def test_the_gvl_s_holders_add_up_by_thread_and_by_work_and_its_share_is_told
    querying = { work: { job: "A", query: COUNT }, state: "gvl_wait" }
    file = ProfileFile.new(mode: "wall").sample(COUNTING, **querying).sample(COUNTING, **querying, state: "io")
    [%w[one Slow], %w[two Slow], %w[three Slow], %w[one Quick]].each do |holder, holder_work|
      file.wait(COUNTING, ms: 2.5, awaited: { holder:, holder_work: }, **querying)
    end
    file.save(tmp("profile.rbpf"))

    assert_match(/the GVL, held by one \(50%\) in Slow \(75%\)\z/, body("--waits")[1])
    assert_match(/post_id = \? \(50% GVL wait\)\z/, body[2])
  end

  def test_a_wait_that_stands_for_many_weighs_as_many
    file = ProfileFile.new(mode: "wall").sample(SERVER)
    [[1, 7], [5, 1], [9, 2]].each { |ms, count| file.wait(ACTION, ms:, count:, awaited: { child: "convert" }) }
    file.save(tmp("profile.rbpf"))

    assert_equal "~10 30.0 ms 1.00 ms 9.00 ms posts_controller.rb:4 the child process convert", body("--waits")[1].sub("app/controllers/", "")
    assert_equal [[1, 0], [0, 10]], report.stacks.map { [_1.samples, _1.waits] }, "no tick saw these waits"
  end

  def test_mine_and_queries_name_the_application_s_lines
    assert_equal ["81.0% 810 ms 25 lib/post.rb:3 Post#size", "510 ms 24 Relation#count #{COUNT}", "300 ms 1 Relation#count #{REPORT}",
                  "10.0% 100 ms (no application code)", "100 ms in rails", "9.0% 90.0 ms app/controllers/posts_controller.rb:4 #{INDEX}"],
                 body("--mine").drop(1)
    assert_equal [81, 10, 9], json("--mine")["lines"].map { _1["samples"] }
    assert_includes body("--mine", "--by", "job").each_cons(3).map { _1.values_at(0, 2) }, ["job=ReportJob", "30.0% 300 ms 1 lib/post.rb:3 Post#size"]
    assert_equal ["51.0% 510 ms 24 #{COUNT}", "510 ms 24 lib/post.rb:3"], body("--by", "query")[1, 2]
  end

  def test_without_waits_a_query_that_the_samples_come_back_to_is_pointed_out
    file = ProfileFile.new
    6.times { file.sample(COUNTING, run: 1, work: { job: "Many", query: COUNT }).sample(ACTION, run: 1, work: { job: "Many" }) }
    6.times { file.sample(COUNTING, run: 2, work: { job: "One", query: COUNT }).sample(COUNTING, run: 2, work: { job: "One" }) }
    file.save(tmp("profile.rbpf"))

    assert_equal ["Likely N+1 in Many: at least 6 times in one run, 60.0 ms in all"], body("--waits").grep(/N\+1/)
  end

  def test_runs_cut_by_the_recording_do_not_lower_the_median
    file = ProfileFile.new(mode: "wall")
    [3, 20, 4].each_with_index { |count, run| file.sample(ACTION, count:, run: run + 1, work: { job: "A" }) }
    file.save(tmp("profile.rbpf"))

    assert_equal [3, 2, 200 * MS], groups("--by", "job").first.values_at("runs", "cut_runs", "p50_ns")
    assert_match(/\A2 runs lie at an end/, body("--by", "job").last)
  end

  def test_a_run_that_two_files_share_is_one_and_whole
    ProfileFile.new(mode: "wall").sample(SERVER, count: 90).sample(ACTION, count: 10, run: 1, work: { job: "A" }).save(tmp("1.rbpf"))
    ProfileFile.new(mode: "wall", start: ProfileFile::START + 1).sample(ACTION, count: 5, run: 1, work: { job: "A" }).sample(SERVER).save(tmp("2.rbpf"))

    assert_equal [1, 0, 150 * MS], groups("1.rbpf", "2.rbpf", "--by", "job").last.values_at("runs", "cut_runs", "max_ns")
  end

  def test_it_says_when_runs_are_missed
    file = ProfileFile.new(mode: "wall")
    5.times { |run| file.sample(SERVER).sample(ACTION, run: run + 1, work: { job: "A" }).sample(SERVER) }
    file.save(tmp("profile.rbpf"))

    assert_match(/^A 5\+ 50.0 ms.*^\+ Runs shorter than a tick \(10.0 ms\) can be missed/m, body("--by", "job").join("\n"))
  end

  # Tests, some with requests in them, on three threads, with gaps and restarts of the tables.
  def test_random_runs_are_counted_and_timed
    %w[cpu wall].product([1, 2, 3]).each do |mode, seed|
      times = write_random_runs(mode, Random.new(seed))
      durations = times.transform_values { |starts| (mode == "cpu" ? starts.size * 10 : starts.max - starts.min + 10) * MS }

      assert_equal durations.transform_keys(&:last), json("--slowest")["runs"].to_h { [_1["id"].hex, _1["duration_ns"]] }
      expected = durations.group_by { |(name, _), _| name }.transform_values { |runs| runs.map(&:last).sort }
      found = %w[test endpoint].flat_map { groups("--by", _1) }.select { _1["value"] }

      assert_equal expected.transform_values { [_1.size, _1[(_1.size - 1) / 2], _1.last] },
                   found.to_h { [_1["value"], _1.values_at("runs", "p50_ns", "max_ns")] }
    end
  end

  def test_pprof_carries_context_and_keeps_a_label_of_the_same_name
    ProfileFile.new.sample(ACTION, labels: { job: "mine" }, work: { endpoint: INDEX, job: "MailJob" }).sample(SERVER).save(tmp("profile.rbpf"))
    rbpf!("report", "-o", "profile.pb.gz")
    again = report("profile.pb.gz")

    assert_equal [[{ "job" => "mine" }, { "endpoint" => INDEX, "job" => "MailJob" }], [{}, {}]], again.stacks.map { [_1.labels, _1.context] }
    assert_nil again.json["notes"]
    assert_includes Zlib.gunzip(File.binread(tmp("profile.pb.gz"))), "context_job"
  end

  def test_firefox_has_markers_for_runs_and_queries
    profile = JSON.parse(rbpf!("report", "--format", "firefox").stdout)
    markers = profile["threads"].first["markers"].values_at("name", "startTime", "endTime").transpose
    times = markers.group_by { profile["shared"]["stringArray"][_1.first] }.transform_values { |list| list.map { _1.drop(1) } }

    assert_equal [[[20, 180], [180, 420], [420, 620]], [[620, 920]]], times.values_at(INDEX, REPORT)
  end

  def test_a_filtered_page_does_not_name_the_work_that_held_the_gvl
    assert_includes rbpf!("report", "--where", "job=", "--waits").stdout, "MailJob"
    refute_includes rbpf!("report", "--where", "job=", "--format", "html").stdout, "MailJob"
  end

  def test_a_key_that_no_sample_has_is_reported
    assert_match(/no sample has the key label.tenant. This profile has query, endpoint, job\. A label/, rbpf!("report", "--by", "label.tenant").stderr)
    assert_equal 1, rbpf!("report", "--where", "test=a", "--where", "test=b").stderr.scan("no sample has the key test").size
    assert_empty rbpf!("report", "--by", "job").stderr
  end

  def test_wrong_flags_are_explained
    { %w[--where run=xyz] => /not the id of a run/, %w[--by run] => /--by takes/, %w[--mine --waits] => /choose one/,
      %w[--slowest --by pid] => /endpoint, job or test/, %w[--mine -o x.svg] => /text format and for JSON/ }.each do |flags, message|
      child = rbpf("report", *flags)

      refute_predicate child, :success?
      assert_match message, child.stderr
    end
  end

  def test_text_from_the_program_stays_text
    odd = "\e[2J#{'é' * 80}\n\xff"
    context = { run: 1, work: { endpoint: odd, require: odd, query: odd } }
    file = ProfileFile.new(mode: "wall").sample(COUNTING, **context)
    5.times { file.wait(COUNTING, ms: 1, awaited: { peer: odd, holder: odd, holder_work: odd }, **context) }
    file.save(tmp("profile.rbpf"))

    [[], %w[--mine], %w[--waits --by endpoint], %w[--slowest], %w[--by query], %w[--by require]].each do |flags|
      output = rbpf!("report", *flags).stdout.dup.force_encoding("UTF-8")

      assert_predicate output, :valid_encoding?
      assert_includes output, "[2Jéé"
      refute_match(/\e|\\xc3/i, output)
    end
  end

  private

  def json(*flags) = report(*flags).json
  def groups(*flags) = json(*flags)["groups"]

  # The lines after the header, with single spaces.
  def body(*flags) = rbpf!("report", *flags).stdout.lines.map { _1.split.join(" ") }.drop_while { !_1.empty? }.drop(1)

  # Returns the starts of each run's samples, by its name and identity.
  def write_random_runs(mode, random)
    file = ProfileFile.new(mode:)
    times = Hash.new { |all, run| all[run] = [] }
    identities = (1..).each
    [101, 102, 103].each do |tid|
      at = 0
      file.sample(SERVER, tid:, at:).sample(SERVER, tid:, at: 60_000)
      12.times do
        test = ["Test#{random.rand(3)}", identities.next]
        Array.new(1 + random.rand(3)) { [test, ["Page#{random.rand(2)}", identities.next]].first(1 + random.rand(2)) }.each do |runs|
          (1 + random.rand(5)).times do
            file.sample(ACTION, tid:, at: at += 10 * (1 + random.rand(3)), run: runs.map(&:last), work: %i[test endpoint].zip(runs.map(&:first)).to_h.compact)
            runs.each { times[_1] << at }
            file.flush.restart if random.rand(30).zero?
          end
        end
      end
    end
    file.save(tmp("profile.rbpf"))
    times
  end
end
