# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/profile_file"

# Budget files as people type them, and verdicts on profiles that lack some of their time.
class BudgetTest < E2ETest
  RACK = { name: "Rack::Lock#call", file: "/bundle/gems/rack-3.0.8/lib/rack/lock.rb" }.freeze
  PROSE = "User#test_0001_calls #save if size < 5"

  # Posts#index has 600 ms of 1 s, Rack has 300 ms, and the rest is in names of every odd kind.
  def setup
    odd = ["Admin::Users#show", "Set#<<", "Kernel#`", "Spec#a\u00A0b", "Bad#\xFF".b]
    ProfileFile.new.sample(%w[<main> Posts#index], count: 60).sample(["<main>", RACK], count: 30)
               .sample(["<main>", *odd], count: 10).save(tmp("profile.rbpf"))
  end

  def check(text, *arguments) = rbpf("check", "--budget", write("budgets.txt", text), *arguments)
  def budgets(text, *flags) = JSON.parse(check(text, "--format", "json", *flags).stdout)["budgets"]
  def used(text, *flags) = budgets(text, *flags).map { |budget| budget["used"] }

  def assert_refused(message, text)
    child = check(text)
    assert_equal [1, ""], [child.status, child.stdout], "#{text.inspect}: #{child}"
    assert_match message, child.stderr
  end

  def test_quotes_and_unseen_characters_are_no_part_of_a_name
    ['"Posts#index"', "'Posts#index'", "`Posts#index`", "`Posts#index'", "\u201CPosts#index\u201D", '"`Posts#index`"',
     "\u2018Posts#index\u2019", "Posts#index\u00A0", "\u202FPosts#\u200Bindex", "\uFEFFPosts#index"].each do |name|
      assert_equal [60], used("method #{name} < 10%"), name.dump
    end
    assert_equal [30, 100], used(%(gem\u00A0"rack"\u00A0<\u00A010\u00A0%\u00A0# Rack < 3\nstate `running` < 1%))
  end

  def test_names_that_hold_such_characters_still_match
    names = ["Set#<<", "Kernel#`", "`Kernel#``", "Spec#a\u00A0b", 'Bad#\xFF', "Bad#\xFF"]
    assert_equal [10] * 6, used(names.map { |name| "method #{name} < 50%\n" }.join)
  end

  def test_every_line_end_divides_budgets
    ["\n", "\r\n", "\r"].each do |ending|
      assert_equal [60, 30], used(["\uFEFF# limits", "method Posts#index < 1%", "gem rack < 1%"].join(ending))
      assert_refused(/budgets.txt:3: /, ["total < 1s", "", "nonsense"].join(ending))
    end
  end

  def test_a_mistyped_name_is_refused_with_the_right_one
    ["posts#index", "Posts#Index", "Posts#index,", "Posts#index:", "Posts#index.", "Posts#index()", "**Posts#index**",
     '"Posts#index', "Posts#index\u201D", "[Posts#index]", "Posts#index app/posts.rb:3", "Posts#index <"].each do |name|
      assert_refused(/line 2: .* but it has 'Posts#index'/, "total < 2s\nmethod #{name} < 10%")
    end
    ["Rack", "rack-3.0.8", "rack,", "r_ack"].each { |name| assert_refused(/but it has 'rack'/, "gem #{name} < 10%") }
  end

  def test_a_name_that_no_profile_can_have_is_refused
    assert_refused(/name that: 'Posts#index'/, "method block in Posts#index < 10%")
    assert_refused(/two limits/, "method Posts#index < 10% // was < 20%")
    assert_refused(/two limits/, "method A#b<1s, method Posts#index<1s")
    assert_refused(/not UTF-8/, "method Caf\xE9#b < 10%".b)
    assert_refused(/UTF-8/, "method Posts#index < 10%".encode("UTF-16LE"))
    assert_refused(/say which method/, 'method "" < 10%')
  end

  def test_a_name_that_is_absent_is_kept_and_said_to_be
    absent = %w[Posts#index! Posts#index? Posts#index_all Posts.index Users#show Set#< main]
    text = "#{absent.map { |name| "method #{name} < 1%\n" }.join}gem rack-test < 1%\ntotal < 2s\n"
    report = check(text).check.stdout
    assert_match(/\AWithin budget\. 8 of 9 matched no sample\.$/, report)
    assert_match(/^line 5 +Users#show is not seen in any sample, but Admin::Users#show is/, report)

    budgets = JSON.parse(check(text, "--format", "json").check.stdout)["budgets"]
    assert_equal([*[false] * 8, true], budgets.map { |budget| budget["seen"] })
    assert_equal "Posts#index", budgets[3]["similar_name"]
    assert_match(/line 8 matched no sample: gem rack-test/, check(text, "-o", "out.xml").check.stderr)
    assert_equal "not seen in any sample", xpath("out.xml", "//testcase[8]/system-out")
  end

  def test_limits_are_taken_as_they_are_printed
    limits = ["850 us", "30.0 ms", "4.56 s", "2m 05s", "3h 20m"].map { |limit| "total < #{limit}" } << "gem rack < 12.5%"
    assert_equal limits, check(limits.join("\n")).stdout.scan(/(?:total|gem rack) < .*/)
    assert_equal([3, 0], ["1000 ms", "1001 ms"].map { |limit| check("total < #{limit}").status })
  end

  def test_lost_samples_leave_open_only_the_budgets_that_they_could_exceed
    ProfileFile.new(lost: 20).sample(%w[a], count: 20).sample(%w[b], count: 60).save(tmp("profile.rbpf"))
    statuses = { "method a < 25%" => 3, "method a < 39%" => 4, "method a < 41%" => 0, "total < 990ms" => 4, "total < 1.01s" => 0 }
    assert_equal(statuses, statuses.to_h { |text, _| [text, check(text).status] })
    assert_match(/\AInconclusive: 1 of 1 .* samples were lost/, check("total < 990ms").stdout)
    check("total < 990ms", "-o", "out.xml")
    assert_equal "1 1", xpath("out.xml", "concat(//@skipped, ' ', count(//skipped))")
    assert_includes xpath("out.xml", "//testsuite/system-out"), "20 of 100 samples were lost"
  end

  def test_an_empty_run_does_not_bring_a_mean_within_budget
    runs("head", [100, 0])
    child = check("total < 600ms", "head")
    assert_equal 4, child.status, child
    assert_includes child.stdout, "one of its runs has no samples"
  end

  def test_a_comparison_does_not_favour_the_side_that_lost_samples
    { "base" => 0, "lossy" => 100 }.each { |folder, lost| runs(folder, [100, 101, 99, 100], lost:) }
    runs("slow", [200, 202, 198, 200])
    verdicts = { %w[base base] => "pass", %w[base lossy] => "inconclusive", %w[slow lossy] => "inconclusive",
                 %w[lossy base] => "pass", %w[base slow] => "regression", %w[lossy slow] => "inconclusive" }
    assert_equal(verdicts, verdicts.to_h { |sides, _| [sides, JSON.parse(rbpf!("diff", *sides, "--format", "json").stdout)["verdict"]] })
    assert_match(/\AInconclusive: it looks like a pass, but the head is incomplete/, rbpf!("diff", "base", "lossy").stdout)
  end

  def test_the_advice_fits_the_reason_for_the_losses
    { "ring_full" => "Lower --rate", "stalled" => "less busy machine", "not_written" => "gives the reasons" }.each do |reason, advice|
      runs(reason, [100], lost: 100, reason:)
      assert_includes check("total < 1.5s", reason).stdout, advice
    end
  end

  def test_a_damaged_run_withholds_the_verdict
    runs("base", [100, 101, 99, 100])
    whole = ProfileFile.new.sample(%w[a], count: 100).flush.sample(%w[b], count: 900).flush.bytes
    { "cut" => whole[..-2], "flipped" => whole[..-2] + (whole.getbyte(-1) ^ 1).chr.b }.each do |folder, bytes|
      runs(folder, [100, 101, 99])
      File.binwrite(tmp("#{folder}/3.rbpf"), bytes)
      rbpf!("report", "#{folder}/3.rbpf", "-o", "export.rbpf")

      assert_match(/\AInconclusive: it looks like a pass, .* cut off or damaged/, rbpf!("diff", "base", folder).stdout)
      assert_equal([4, 4], ["total < 2s", "method b < 10%"].map { |text| check(text, folder).status })
      assert_equal 4, check("total < 5s", "export.rbpf").status
    end
  end

  def test_a_negative_line_keeps_its_sign
    frame = { name: "page", file: "/page.haml", line: (2**32) - 3, first_line: (2**32) - 4 }
    { "base" => 100, "head" => 200 }.each { |side, count| ProfileFile.new.sample([frame], count:).save(tmp("#{side}.rbpf")) }
    method = JSON.parse(rbpf!("diff", "base.rbpf", "head.rbpf", "--format", "json").stdout)["methods"].first

    assert_equal [-4, -3], [method["line"], method["lines"].first["line"]]
    assert_match(/page.haml:-4$.*page.haml:-3$/m, rbpf!("diff", "base.rbpf", "head.rbpf").stdout)
  end

  def test_the_notes_of_a_run_are_in_every_format
    ProfileFile.new.note("some processes were missed").sample(%w[a]).save(tmp("head.rbpf"))
    %w[text markdown json junit html].each do |format|
      assert rbpf!("diff", "profile.rbpf", "head.rbpf", "--format", format).stdout.b.include?("processes were missed"), format
    end
  end

  def test_an_endpoint_is_held_to_the_time_of_one_request
    { "cpu" => "CPU time", "wall" => "duration" }.each do |mode, words|
      requests(mode:)
      text = "endpoint GET /orders/:id < 300ms\nendpoint GET /orders/:id < 10%\njob MailJob < 100ms\n"
      assert_equal [200e6, 20, 100e6], used(text)
      child = check(text)
      assert_equal 3, child.status
      assert_match(%r{^kept +200 ms +endpoint GET /orders/:id < 300 ms +mean #{words} of 3 requests$}, child.stdout)
      assert_match(/^EXCEEDED +100 ms +job MailJob < 100 ms +mean #{words} of 1 job$/, child.stdout)
    end
  end

  def test_a_test_is_named_by_the_end_of_its_path_or_in_quotes
    requests
    names = ["spec/models/user_spec.rb:12", "user_spec.rb:12", "./spec/models/user_spec.rb:12", %("#{PROSE}")]
    assert_equal [100e6] * 4, used(names.map { |name| "Test\t#{name}<1s # a remark\r\n" }.join)
    assert_refused(%r{but it has 'GET /orders/:id'}, "endpoint get  /orders/:id < 1s")
    assert_refused(/but it has 'MailJob'/, "job MailJob, < 1s")
  end

  def test_requests_shorter_than_a_tick_give_only_an_upper_bound
    file = ProfileFile.new
    20.times { |run| file.sample(%w[a], run: run + 1, work: { endpoint: "A#b" }) }
    file.save(tmp("profile.rbpf"))
    assert_match(/^kept +at most 10.0 ms .* of at least 20 requests$/, check("endpoint A#b < 11ms").check.stdout)
    child = check("endpoint A#b < 5ms")
    assert_equal 4, child.status
    assert_match(/\AInconclusive: .* shorter than a tick .* Raise --rate/, child.stdout)
    assert_equal [10e6, 20, true, false], budgets("endpoint A#b < 5ms").first.values_at("used", "runs", "misses_runs", "exceeded")
  end

  def test_a_request_that_the_recording_cut_does_not_lower_the_mean
    work = { endpoint: "A#b" }
    ProfileFile.new.sample(%w[a], count: 3, run: 1, work:).sample(%w[a], count: 50, run: 2, work:).sample(%w[idle], count: 50)
               .save(tmp("profile.rbpf"))
    assert_equal [500e6], used("endpoint A#b < 1s")
  end

  def test_waits_are_those_that_block
    file = ProfileFile.new(mode: "wall").sample(%w[idle], count: 50)
    [1, 2].each do |run|
      work = { endpoint: "A#b" }
      file.wait(%w[a read], ms: 1, run:, work:).wait(%w[a nap], ms: 1, count: 4, state: "sleep", run:, work:)
          .wait(%w[a read], ms: 1, count: 9, state: "gvl_wait", run:, work:)
    end
    file.save(tmp("profile.rbpf"))
    text = "waits < 20\nwaits endpoint A#b < 6\nwaits method read < 3\nwaits method nap < 90%\nwaits method idle < 1"
    assert_equal [10, 5, 2, 80, 0], used(text)
    assert_equal [8, 4], used(text, "--where", "state=sleep").first(2)
    assert_match(/\AWithin budget\.$.*^kept +0 +waits method idle < 1$/m, check(text, "--require-seen").check.stdout)
  end

  def test_lost_waits_leave_open_the_budgets_that_they_could_exceed
    ProfileFile.new(mode: "wall", lost: 5, reason: "wait_lost").sample(%w[a], count: 1000).wait(%w[a], ms: 1).save(tmp("profile.rbpf"))
    assert_equal([3, 4, 0], [1, 6, 7].map { |limit| check("waits < #{limit}").status })
    assert_includes check("waits < 6").stdout, "some of its waits were lost"
  end

  def test_objects_are_those_of_a_mean_run
    FileUtils.mkdir(tmp("head"))
    [1_000_001, 3_000_001].each do |objects|
      ProfileFile.new(mode: "alloc").allocated(%w[a b], objects).allocated(%w[a], 500).save(tmp("head/#{objects}.rbpf"))
    end
    assert_equal [2_000_501, 2_000_001], used("objects < 2M\nobjects method b < 2_500_000", "head")
    assert_equal [500], used("objects < 2M", "head", "--ignore", "b")
    assert_match(/^EXCEEDED +2,000,501 +objects < 2,000,000$/, check("objects < 2 M", "head").stdout)
  end

  def test_a_wall_profile_in_which_nothing_blocked_has_no_waits
    ProfileFile.new(mode: "wall").fact("kernel", "6.1").sample(%w[a]).save(tmp("busy.rbpf"))
    assert_equal [0], used("waits < 1", "busy.rbpf")
  end

  def test_a_count_that_was_not_recorded_is_an_error
    { "objects" => "record --alloc", "waits" => "record --mode wall", "queries" => "record --queries" }.each do |measure, advice|
      assert_refused(/line 1: the profile did not record #{measure}.*#{advice}/, "#{measure} < 5")
    end
    runs("mixed", [10])
    ProfileFile.new.sample(%w[a]).allocated(%w[a], 8).save(tmp("mixed/1.rbpf"))
    assert_match(/some of the runs did not record objects/, check("objects < 5", "mixed").stderr)
  end

  def test_a_wrong_count_is_refused_with_its_cause
    { "objects < 2m" => /a million is M/, "objects < 2.000" => /thousands or a fraction/, "waits < 20ms" => /not a count/,
      "queries < 0" => /write '< 1'/, "queries <= 5" => /not '<='/, "objects < 5%" => /Give it a count/,
      "queries A#b < 5" => /put endpoint/, "queries job < 5" => /say which job/, "job A < 5" => /needs a unit/ }
      .each { |text, message| assert_refused(message, text) }
  end

  def test_the_nearest_name_is_suggested
    requests
    nearest = { "endpoint GET /order/:id" => "GET /orders/:id", "endpoint /orders/:id" => "GET /orders/:id", "job MialJob" => "MailJob",
                "test user_spec.rb:14" => "spec/models/user_spec.rb:12", "method PostController#index" => "PostsController#index",
                "gem rakc" => "rack", "job ReportJob" => nil, "method UsersController#index" => nil }
    assert_equal(nearest.values, budgets(nearest.keys.map { |subject| "#{subject} < 1s\n" }.join).map { |budget| budget["similar_name"] })
  end

  def test_require_seen_fails_a_budget_that_was_not_seen_in_every_format
    ProfileFile.new.sample(%w[a], count: 5, run: 1, work: { job: "<b>|Mail\e[1m&Job" }).save(tmp("profile.rbpf"))
    text = "job <b>|Mail[1m&Job < 1s\ntotal < 1s"
    assert_equal 0, check(text).status
    reports = %w[text markdown json junit].to_h do |format|
      child = check(text, "--require-seen", "--format", format)
      assert_equal 3, child.status, format
      refute_includes child.stdout + child.stderr, "\e"
      [format, child.stdout]
    end
    reports.values_at("text", "markdown").each do |report|
      assert_includes report, "Not seen: 1 of 2 budgets matched no sample"
      refute_match(/exceeded/i, report)
    end
    assert_equal ["regression", false, false], JSON.parse(reports["json"])["budgets"].first.values_at("verdict", "exceeded", "seen")
    assert_match(/\Anot seen in any sample, but <b>\|Mail.*&Job is/, xpath(write("out.xml", reports["junit"]), "//failure/@message"))
  end

  def test_the_counts_of_a_real_ruby
    script = write("nap.rb", <<~RUBY)
      module Minitest; class Test; def initialize = @NAME = "test_nap"; def run = 3.times { sleep 0.02 }; end; end
      def litter = 300_000.times { Object.new }
      4.times { Minitest::Test.new.run }
      litter
    RUBY
    record("-m", "wall", "--alloc", "--", *once_attached(workload(Rubies["system"], script)))
    waits, objects = budgets("waits test Minitest::Test#test_nap < 20\nobjects < 200k")
    assert_equal [4, "pass"], waits.values_at("runs", "verdict")
    assert_operator waits["used"], :>, 0
    assert objects["exceeded"], objects
  end

  private

  # 3 s, of which three requests take 600 ms, and a job and two tests 100 ms each.
  def requests(mode: "cpu")
    file = ProfileFile.new(mode:).sample(%w[boot], count: 100)
    [[10, { endpoint: "GET /orders/:id" }], [10, { endpoint: "GET /orders/:id" }], [40, { endpoint: "GET /orders/:id" }],
     [10, { job: "MailJob" }], [10, { test: "spec/models/user_spec.rb:12" }], [10, { test: PROSE }]].each.with_index(1) do |(count, work), run|
      file.sample([RACK, "PostsController#index"], count:, run:, work:)
    end
    file.sample(%w[exit], count: 110).save(tmp("profile.rbpf"))
  end

  def runs(folder, counts, **options)
    FileUtils.mkdir(tmp(folder))
    counts.each_with_index do |count, run|
      ProfileFile.new(**options).tap { |file| file.sample(%w[a], count:) if count.positive? }.save(tmp("#{folder}/#{run}.rbpf"))
    end
  end
end
