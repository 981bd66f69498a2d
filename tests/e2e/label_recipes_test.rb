# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Runs the very lines that docs/process.md gives for Rails, Rack and Sidekiq.
class LabelRecipesTest < E2ETest
  include Scripts

  def test_rails_endpoints_are_told_apart_under_puma
    need_root
    initializer = write("rbpf.rb", "require 'bundler/setup'\nrequire 'active_support'\n#{recipe('Rails')}")
    server = start_rails(yjit: true, workers: 1, threads: 4, env: { "RUBYOPT" => "-r#{initializer}" })
    server.request(16, paths: %w[/fast /slow])
    profile = record_while(server.pid, "endpoint") { server.request(240, paths: %w[/fast /slow]) }
    fast, slow = %w[fast slow].map { |name| profile.seconds { |stack| stack.labels["endpoint"] == "PostsController##{name}" } }

    assert_operator fast, :>, 0
    assert_operator slow, :>, 2 * fast
    known = profile.where { |stack| stack.labels.any? || action_of(stack) }
    wrong = known.reject { |stack| rightly_labelled?(stack) }
    assert_operator wrong.sum(&:samples), :<, 0.005 * known.sum(&:samples), wrong.first(3).inspect
  end

  def test_rack_requests_are_labelled
    write("config.ru", <<~RUBY)
      #{recipe('Rack')}
      def answer(env) = [200, {}, [sleep(env["PATH_INFO"] == "/slow" ? 0.5 : 0.2).to_s]]
      run method(:answer)
    RUBY
    puma = start_bundled("rails", "puma", "-b", "tcp://127.0.0.1:0")
    port = Integer(puma.wait_for(%r{Listening on http://127\.0\.0\.1:(\d+)})[1])
    profile = record_while(puma.pid, "endpoint") do
      Net::HTTP.start("127.0.0.1", port, nil) { |http| %w[/fast /slow].each { |path| http.get(path) } }
    end

    assert_slept({ "GET /fast" => 0.2, "GET /slow" => 0.5 }, profile, "endpoint", "answer")
  end

  def test_sidekiq_jobs_are_labelled
    start(need_tool("redis-server"), "--port", 0, "--unixsocket", tmp("redis"), "--save", "").wait_for(/ready to accept/i)
    write("jobs.rb", <<~RUBY)
      #{recipe('Sidekiq')}
      class Job
        include Sidekiq::Job
        def perform(seconds) = (sleep(seconds); puts "done \#{self.class}")
      end
      class Mail < Job; end
      class Export < Job; end
      Sidekiq.configure_server do |config|
        config.on(:startup) { Thread.new { puts "ready"; $stdin.gets; Mail.perform_async(0.2); Export.perform_async(0.5) } }
      end
    RUBY
    sidekiq = start_bundled("sidekiq", "sidekiq", "-r", "./jobs.rb", env: { "REDIS_URL" => "unix://#{tmp('redis')}" })
    sidekiq.wait_for(/^ready/)
    profile = record_while(sidekiq.pid, "job") do
      sidekiq.stdin.puts
      %w[Mail Export].each { |job| sidekiq.wait_for(/^done #{job}/) }
    end

    assert_slept({ "Mail" => 0.2, "Export" => 0.5 }, profile, "job", "Job#perform")
  end

  private

  def recipe(heading) = File.read("#{Paths::ROOT}/docs/process.md")[/^### #{heading}\n.*?^```ruby\n(.*?)^```/m, 1]

  def start_bundled(bundle, program, *arguments, env: {})
    folder = need("the #{bundle} bundle", Paths.provisioned("bundles/#{bundle}"))
    loader = "$stdout.sync = true; load Gem.bin_path('#{program}', '#{program}')"
    start(need_ruby(RailsServer.ruby).command("-rbundler/setup", "-e", loader, "--", *arguments),
          env: { "BUNDLE_GEMFILE" => "#{folder}/Gemfile", **env })
  end

  def record_while(pid, key)
    recorder = start_recording("-p", pid, "-m", "wall", "-r", 999, "--label", key)
    wait_for_frame(recorder, "<main>")
    yield
    recorder.stop("INT").check
    report
  end

  def action_of(stack)
    return "fast" if stack.include?("PostsController#fast")

    "slow" if stack.include?(/PostsController#slow|_posts_slow_html_erb/)
  end

  def rightly_labelled?(stack)
    action = action_of(stack)
    action ? stack.labels["endpoint"] == "PostsController##{action}" : stack.include?("ActionController::Metal#dispatch")
  end

  def assert_slept(expected, profile, key, method)
    slept = profile.where(method) { |stack| stack.state == "sleep" }.group_by { |stack| stack.labels[key] }
    assert_equal expected.keys.sort, slept.keys.sort
    expected.each { |value, seconds| assert_in_delta seconds, slept[value].sum(&:weight_ns) / 1e9, 0.1 }
  end
end
