# frozen_string_literal: true

require_relative "../support/frameworks"

# Contexts in a whole Rails application under a threaded Puma, attached to while it runs.
class RailsContextTest < FrameworksCase
  SAMPLES = 100_000
  OWN_PATHS = %w[red green blue].product(%w[index show]).map { |parts| "/#{parts.join('/')}" }.freeze
  COUNT = 'SELECT COUNT(*) FROM "comments" WHERE "comments"."post_id" = ?'

  each_ruby "no sample has the context of another request", rubies("3.4+yjit") do |ruby|
    need_root
    server = start_rails(ruby:, yjit: true, workers: 2, threads: 4, rackup: "#{PROGRAMS}/own_methods.ru")
    { "cpu" => 9999, "wall" => 1999 }.each do |mode, rate|
      stacks = record_own_methods(server, mode, rate)
      wrong = stacks.reject { |stack| fits_context?(stack) }
      absent = stacks.select { |stack| stack.include?("ActionController::Metal#dispatch") && !context(stack, "endpoint") }
      figure "#{mode}: #{wrong.sum(&:samples)} wrong and #{absent.sum(&:samples)} absent among " \
             "#{stacks.select { |stack| context(stack, 'endpoint') }.sum(&:samples)} samples with an endpoint"

      assert_empty(wrong.first(3).map { |stack| [stack["context"], stack] })
      assert_equal 6, stacks.filter_map { |stack| context(stack, "endpoint") }.uniq.size
      assert_operator absent.sum(&:samples), :<=, report.counters.reasons.fetch("context_unreadable", 0)
      assert_operator absent.sum(&:samples), :<, SAMPLES / 200
    end
  end

  each_ruby "a query for each row of a page is counted", rubies("3.4") do |ruby|
    need_root
    server = start_rails(ruby:, workers: 1, threads: 2, rackup: "#{PROGRAMS}/logged.ru", env: postgresql_env)
    server.request(1, paths: %w[/popular], clients: 1)
    recorder = start_recording("-p", server.worker_pids.first, "-m", "wall", "-r", RATE, "--queries")
    wait_for_frame(recorder, "<main>")
    server.request(8, paths: %w[/popular], clients: 1)
    recorder.stop("INT").check
    requests, queries = %w[endpoint query].map { |key| events(server.child.stop, key) }
    counts = queries.fetch("Comment Count").drop(40)

    assert_runs("endpoint", requests.transform_values { |times| times.drop(1) })
    assert_equal 320, counts.size
    assert_equal 320, query_counts[COUNT]
    assert_match(/Queries +Runs +A run\nPostsController#popular +100.0% +328 +8 +41$/,
                 rbpf!("report", "--metric", "queries", "--by", "endpoint").stdout)
    assert_time counts.sum, groups("query")[COUNT], COUNT
    assert_waits counts.size, groups("query")[COUNT]
    assert_match(/N\+1 in PostsController#popular.*\n.*_rank\.html\.erb:3 +#{Regexp.escape(COUNT)}/, recorder.stderr)
    assert_match(/"heading":"Queries".*?#{Regexp.escape(COUNT.to_json)},"[^"]+","[^"]+","[^"]*","320"\].*<%= post.comments.count %>/m,
                 rbpf!("report", "--format", "html", "--source").stdout)
  end

  private

  def context(stack, key) = stack["context"]&.[](key)

  # The stacks, of which at least SAMPLES samples have an endpoint.
  def record_own_methods(server, mode, rate)
    recorder = start_recording("-p", server.pid, "-m", mode, "-r", rate, "--no-native")
    server.under_load(paths: OWN_PATHS, clients: 8) do
      recorder.wait_until("it had enough samples") { sleep(1) && samples_of_endpoints >= SAMPLES }
    end
    recorder.stop("INT").check
    report.stacks
  end

  # JSON would take longer to parse than the samples take to collect.
  def samples_of_endpoints
    rbpf!("report", "--where", "endpoint!=", "--limit", 1).stdout[/ in ([\d,]+) samples/, 1].to_s.delete(",").to_i
  end

  # Its endpoint, its query and its frames all name the same action, if they name any.
  def fits_context?(stack)
    endpoint = context(stack, "endpoint")
    query = context(stack, "query")
    named = [endpoint, query, *stack.names].compact.filter_map { |text| text.match(/(\w+)Controller#(index|show)\z|own_(\w+)_(\w+)/) }
    named.uniq { |match| match.captures.compact.map(&:downcase) }.size <= 1 &&
      (!endpoint || stack.include?("ActionController::Metal#dispatch")) &&
      (!query || stack.include?(/AbstractAdapter#log\z|SQLite3::Database#/))
  end
end
