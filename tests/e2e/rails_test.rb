# frozen_string_literal: true

require_relative "../support/e2e"

# A real application under clustered Puma, attached to through its master process.
class RailsTest < E2ETest
  # Enough for one bad sample in a thousand to be a meaningful limit.
  CPU_SECONDS = 6

  # Every thread of the server starts in Puma, but for the main ones and Active Record's reaper.
  ROOT_FILES = %r{\A-e\z|/lib/puma/|/connection_pool/reaper\.rb\z}

  # From root to leaf, what a view that loads a comment's author passes through.
  SLOW_PATH = [
    /\Ablock in Puma::ThreadPool#/, "Puma::Configuration::ConfigMiddleware#call", "Rails::Engine#call",
    "Rack::Sendfile#call", "ActionDispatch::Cookies#call", "Rack::Deflater#call",
    "ActionDispatch::Routing::RouteSet#call", "ActionController::Metal#dispatch",
    "ActionView::Template#render", /_app_views_posts_slow_html_erb/, /_app_views_posts__comment_html_erb/,
    "Comment::GeneratedAssociationMethods#author", "SQLite3::Statement#step"
  ].freeze

  each_ruby "stacks are whole and named", [RailsServer.ruby, RailsServer.ruby.with_jit(:yjit)] do |ruby|
    need_root
    server = start_rails(yjit: ruby.jit == :yjit)
    profile = record_under_load(server)

    assert_equal server.worker_pids.sort, profile.where("Rails::Engine#call").map { |stack| stack.process.pid }.uniq.sort
    assert_operator profile.samples, :>, 0.8 * 999 * CPU_SECONDS
    assert_nearly_all_sound(profile, timer_threads(server))
    assert profile.stacks.any? { |stack| passes_through?(stack, SLOW_PATH) }, "no stack passes through #{SLOW_PATH}"
  end

  private

  def record_under_load(server)
    recorder = start_recording("-p", server.pid, "-r", 999)
    enough = server.cpu_seconds + CPU_SECONDS
    server.under_load do
      recorder.wait_until("the server had worked enough") { server.cpu_seconds > enough }
      # The query cache answers most calls, so only one sample in two thousand is in that query.
      recorder.wait_until("it saw the query") { report("--focus", SLOW_PATH.last).stacks.any? { |stack| passes_through?(stack, SLOW_PATH) } }
    end
    recorder.stop("INT").check
    report
  end

  # The VM's own timer thread runs no Ruby code. It alone keeps the kernel's name for the main thread.
  def timer_threads(server)
    [server.pid, *server.worker_pids].flat_map do |pid|
      others = Dir.children("/proc/#{pid}/task").map(&:to_i) - [pid]
      others.select { |tid| thread_name(tid) == thread_name(pid) }.tap { |tids| assert_equal 1, tids.size }
    end
  end

  def thread_name(tid)
    File.read("/proc/#{tid}/comm")
  rescue Errno::ENOENT, Errno::ESRCH
    nil # Puma retires idle threads.
  end

  def assert_nearly_all_sound(profile, timer_threads)
    unsound = profile.where do |stack|
      next stack.names != ["[no Ruby frames]"] if timer_threads.include?(stack.tid)

      !rooted?(stack) || !stack.frames.all? { |frame| named?(frame) }
    end
    bad = unsound.sum(&:samples) + profile.counters.lost

    assert_operator bad, :<=, profile.counters.taken / 1000, [profile.counters, *unsound.first(5)].map(&:inspect).join("\n")
  end

  def rooted?(stack) = stack.frames.first.then { |root| root.name.match?(/\A(<main>\z|block )/) && ROOT_FILES.match?(root.file) }
  def named?(frame) = frame.ruby? && !frame.name.empty?

  def passes_through?(stack, path)
    path.reduce(stack.names) { |rest, step| rest.drop_while { |name| !(step === name) } }.any?
  end
end
