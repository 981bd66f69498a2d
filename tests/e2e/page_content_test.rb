# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/pages"

# What rbpf puts into the page: the figures of the text reports, and source only on request.
class PageContentTest < E2ETest
  include Pages

  def setup = save_server_profile

  def test_every_kind_of_page_is_made_and_opens_on_its_answer
    make_pages
    opening = Dir[tmp("*.html")].select { head_of(File.read(_1))["opensOnOverview"] }

    assert_equal %w[alloc idle server source], opening.map { File.basename(_1, ".html") }.sort
    assert_equal(["Endpoints", "Jobs", "Likely N+1 queries", "Slowest runs", "Queries", "Waits", "Memory over time"],
                 head["overview"].filter_map { _1["heading"] })
  end

  def test_a_question_about_time_is_not_answered_with_memory
    ProfileFile.new.sample(%w[a]).reading(at: 0, rss: 1 << 20, live: 9, gc_runs: 0).save(tmp("plain.rbpf"))

    assert_equal [false, { "heading" => "Memory over time" }], head(file: "plain.rbpf").then { [_1["opensOnOverview"], _1["overview"][0]] }
    [%w[--where run=a1], %w[--focus Posts#show]].each { refute head(*_1)["opensOnOverview"] }
  end

  def test_the_overview_s_own_figures
    assert_equal ["Posts#index", "900 ms", "54.5%", "2", "400 ms", "500 ms", "56%", "44%", "-", "-", "-"], rows("Endpoints").first
    assert_equal [[ServerProfile::COUNT, "400 ms", "24.2%", "20", "20"]], rows("Queries")
    assert_equal ["100 puma", "200 MiB", "100 MiB", "+100 MiB/s", "2,000"], rows("Memory over time").first
  end

  def test_the_overview_has_the_figures_of_the_text
    files = ["server.rbpf", *(1..3).map { random_profile(_1) }]
    files.product([[], %w[--idle], %w[--where state=io], ["--since", "@#{ProfileFile::START}", "--until", "2023-11-14 22:13:20.8Z"]]) do |file, flags|
      @head = head(*flags, "--limit", 0, file:)
      text = ->(*layout) { rbpf!("report", file, *flags, *layout, "--limit", 0).stdout.gsub(/[ \t]+/, " ") }
      assert_work_agrees(text)
      assert_runs_and_waits_agree(text)
    end
  end

  def test_its_runs_and_its_chart_are_those_of_the_json
    json = JSON.parse(rbpf!("report", "server.rbpf", "--slowest", "--format", "json").stdout)
    readings = json["memory"].map { [_1["unix_ns"] - json["start_unix_ns"], _1["rss_bytes"], _1["live_objects"]] }

    assert_equal(json["runs"].map { [_1["id"], "#{_1['duration_ns'] / 1_000_000} ms"] }, rows("Slowest runs").map { [_1[1], _1[3].chomp("+")] })
    assert_equal readings.sort, head["overview"].find { _1["chart"] }["chart"].flat_map { _1["points"] }.sort
  end

  def test_a_profile_of_allocations_has_objects_for_each_run
    @head = head(file: LeakProfile.build.save(tmp("alloc.rbpf")))

    assert_equal [["ShopController#index", "10,000", "100.0%", "~20", "500"]], rows("Endpoints")
    assert_match(/ShopController#index +100.0% +10,000 +~20 +500$/, rbpf!("report", "alloc.rbpf").stdout)
  end

  def test_a_long_table_says_what_it_leaves_out
    @head = head("--limit", 1)

    assert_equal 1, rows("Slowest runs").size
    assert_includes @head["overview"], { "text" => "And 3 more: 'rbpf report --slowest --limit 0' lists all." }
  end

  def test_a_long_chart_keeps_its_ends_and_its_peak
    file = ProfileFile.new.sample(%w[a])
    5000.times { file.reading(at: 1000 * _1, rss: _1 == 1234 ? 9999 : 6000 - _1, live: 1, gc_runs: 0) }
    points = head(file: file.save(tmp("long.rbpf")))["overview"][1]["chart"][0]["points"]

    assert_operator points.size, :<=, 602
    assert_equal [6000, 9999, 1001], [points.first[1], points.map { _1[1] }.max, points.last[1]]
  end

  def test_a_filtered_overview_names_nothing_else
    [%w[--where pid=100], %w[--where endpoint=Posts#show], %w[--focus Posts#show], %w[--where run=a2]].each do |filter|
      refute_match(/MailJob|mail_job|mailer|sidekiq/, page(*filter, "--source-dir", "source"), filter.inspect)
    end
    refute_match(/comments|db:5432|Posts#index|count\(_1/, page("--where", "run=a2", "--source-dir", "source"))
    assert_includes page, "held by mailer in MailJob"
  end

  def test_source_is_there_only_on_request
    FileUtils.cp_r(tmp("source/app"), tmp)
    ProfileFile.new.sample([{ name: "Posts#index", file: tmp("app/posts.rb"), line: 6, first_line: 2 }]).save(tmp("here.rbpf"))
    child = rbpf!("report", "here.rbpf", "--source", "--format", "html")

    refute_includes page(file: "here.rbpf"), "posts.sum"
    assert_includes child.stdout, "posts.sum"
    refute_includes child.stdout, "hunter2"
    assert_includes child.stderr, "the page holds the source of 1 of 1 methods, 6 lines in all"
  end

  def test_the_source_is_that_of_annotate
    write("source/app/posts.rb", "# Moved down.\r\n#{ServerProfile::SOURCE.gsub("\n", "\r\n")}")
    @head = head("--source-dir", "source")
    listing = @head["listings"][@head["methods"].find { _1["name"] == "block in Posts#index" }["listing"]]
    text = rbpf!("annotate", "server.rbpf", "--source-dir", "source", "--method", "Posts#index").stdout

    assert_equal(text.scan(/(\d+) \| (.*)/), listing["lines"].map { |_, number, line| [number.to_s, line] })
    assert_equal text.scan(/^  \((.*)\)$/).flatten, listing["remarks"]
    assert_equal [2, 3], listing["lines"].first.take(2)
  end

  def test_a_template_has_its_context_and_is_not_taken_for_changed
    template = { name: "_a_html_erb", file: write("a.html.erb", "a\nb\nc\nd\ne\nf\n"), first_line: 0 }
    [1, 3, 9].reduce(ProfileFile.new) { |file, line| file.sample([template.merge(line:)]) }.save(tmp("erb.rbpf"))
    listing = head("--source", file: "erb.rbpf")["listings"].first

    assert_equal [*"a".."e", nil], listing["lines"].map(&:last)
    assert_equal ["lines past the end of a template are code that compiling it added"], listing["remarks"]
  end

  def test_under_sudo_source_is_read_with_the_user_s_own_rights
    need_root
    File.chmod(0o755, tmp)
    File.chmod(0o600, tmp("source/app/posts.rb"))
    [%w[report server.rbpf], %w[diff server.rbpf server.rbpf]].each do |command|
      flags = [*command, "--source-dir", "source", "--format", "html"]
      html = rbpf!(*flags, env: { "SUDO_UID" => "65534", "SUDO_GID" => "65534" }).stdout

      assert_includes html, "Permission denied"
      refute_includes html, "posts.sum"
      assert_includes rbpf!(*flags, env: { "SUDO_UID" => nil }).stdout, "posts.sum"
    end
  end

  def test_source_flags_that_cannot_work_are_refused
    { %w[report server.rbpf --source] => "are for the html format", %w[diff server.rbpf server.rbpf --source] => "are for the html format",
      %w[report server.rbpf --source-dir gone -o a.html] => "cannot use --source-dir gone" }.each do |arguments, words|
      child = rbpf(*arguments)

      refute_predicate child, :success?
      assert_includes child.stderr, words
    end
    refute_path_exists tmp("a.html")
  end

  def test_a_difference_has_all_that_its_text_says
    save_runs
    flags = %w[diff base head --where pid=100 --ignore Secret]
    difference = head_of(rbpf!(*flags, "--format", "html").stdout)["difference"]
    lines = difference["summary"].flat_map do |block|
      block["rows"] ? [block["headings"], *block["rows"].map { _1["cells"] }].map { _1.join(" ") } : block.values
    end

    assert_equal rbpf!(*flags).stdout.lines.map(&:split).reject(&:empty?), lines.map(&:split)
    assert_equal("pid=100, without '...'", difference["filters"])
  end

  private

  def page(*flags, file: "server.rbpf") = rbpf!("report", file, *flags, "--format", "html").stdout
  def head(...) = head_of(page(...))

  # The cells of each row under a heading, or of each part of a row.
  def rows(heading, parts: false)
    blocks = (@head ||= head)["overview"].drop_while { _1["heading"] != heading }.drop(1).take_while { !_1["heading"] }
    blocks.flat_map { _1["rows"] || [] }.select { _1["isPart"] == parts }.map { _1["cells"] }
  end

  # Each row, in the words of the text, begins a line of it; and they come in the same order.
  def assert_lines(text, rows)
    lines = text.lines.map(&:strip)
    rows.map { _1.join(" ").squeeze(" ").strip }.each do |row|
      index = lines.index { _1.start_with?(row) }

      assert index, "no further line begins #{row.inspect} in\n#{text}"
      lines.shift(index + 1)
    end
  end

  def assert_work_agrees(text)
    plain, queries = text[], text["--by", "query"]
    groups, parts = [false, true].map { |are_parts| %w[Endpoints Jobs Tests].flat_map { rows(_1, parts: are_parts) } }

    assert_lines(plain, groups.map { |name, total, _, runs, *rest| [name, runs, total, *rest] })
    assert_lines(plain, parts.map { |line, total| [total, line] })
    assert_equal plain.scan(/^(?:\S+#\w+|\w+Job|\(none\)) .*%/).size, groups.size
    assert_lines(queries, rows("Queries").map { |query, total, share, waits| [share, total, waits, query] })
    assert_lines(queries, rows("Likely N+1 queries").map { |work, _, total, often| ["Likely N+1 in #{work}: #{often}, #{total} in all"] })
  end

  def assert_runs_and_waits_agree(text)
    slowest, waits = text["--slowest"], text["--waits"]

    assert_lines(slowest, rows("Slowest runs").map { |name, *figures| [*figures, name] })
    assert_equal slowest.scan(/^\h{12} /).size, rows("Slowest runs").size
    assert_lines(waits, rows("Waits").map { |what, *figures| [*figures, what] })
    assert_equal waits.scan(/^ ~?[\d,]+ \d/).size, rows("Waits").size
    assert_lines(text["--memory"], rows("Memory over time").map { |process, *figures| [*figures, process] })
  end

  def random_profile(seed)
    random = Random.new(seed)
    file = ProfileFile.new(mode: "wall").sample(["block in Pool#start", { name: "Thread::Queue#pop", kind: "cfunc" }], tid: 9, state: "lock", count: 99)
    (1..30).each do |run|
      work = [{ endpoint: "A#index" }, { endpoint: "B#show" }, { job: "CJob" }, { test: "DTest#test_e" }].sample(random:)
      at = 100 * run / 4
      random.rand(1..8).times do
        frames = [{ name: "A#m", file: "/srv/app/a.rb", line: random.rand(1..3) }, { name: "C#m#{random.rand(2)}", kind: "cfunc" }]
        state = %w[running io io gvl_wait gc_mark cpu_wait].sample(random:)
        who = { tid: 100 + run, run:, state:, at:, work: state == "io" ? work.merge(query: "SELECT #{random.rand(2)}") : work }
        count = random.rand(1..4)
        file.wait(frames, ms: 10 * count, count: random.rand(1..2), **who) if %w[io gvl_wait].include?(state)
        file.sample(frames, count:, **who)
        at += 10 * count
      end
    end
    file.save(tmp("random-#{seed}.rbpf"))
  end
end
