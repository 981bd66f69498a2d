# frozen_string_literal: true

require "net/http"
require "securerandom"

require_relative "child"
require_relative "rubies"

# tests/rails_app under clustered Puma on Ruby 3.4, on a free loopback port.
class RailsServer
  APP = "#{Paths::ROOT}/tests/rails_app".freeze
  MIX = %w[/posts /posts/7 /fast /posts.json /posts/42 /fast /slow].freeze

  # Seconds after which #under_load stops sending, whatever its block does.
  LOAD_LIMIT = 300

  def self.ruby = Rubies["3.4"]
  def self.bundle = Paths.provisioned("bundles/rails")

  # The environment of any process that loads the application, with its database in `folder`.
  def self.env(folder)
    { "BUNDLE_GEMFILE" => "#{bundle}/Gemfile", "RAILS_ENV" => "production",
      "DATABASE_URL" => "sqlite3:#{folder}/blog-#{SecureRandom.hex(4)}.sqlite3?max_connections=32" }
  end

  attr_reader :child, :port, :worker_pids

  # Returns once every worker accepts requests. The caller must #kill the server.
  def initialize(folder, yjit: false, workers: 2, threads: 3, env: {}, ruby: self.class.ruby, rackup: "config.ru")
    ruby = ruby.with_jit(yjit ? :yjit : nil)
    env = self.class.env(folder).merge("WORKERS" => workers.to_s, "THREADS" => threads.to_s, **env)
    @child = Child.new(ruby.command("-rbundler/setup", "-e", 'load Gem.bin_path("puma", "puma")', rackup), env:, chdir: APP)
    @port = Integer(child.wait_for(%r{Listening on http://127\.0\.0\.1:(\d+)})[1])
    @worker_pids = child.wait_until("its workers booted") do
      pids = child.stdout.scan(/Worker \d+ \(PID: (\d+)\) booted/).flatten.map(&:to_i)
      pids if pids.size == workers
    end
  rescue StandardError
    @child&.kill
    raise
  end

  def pid = child.pid
  def kill = child.kill

  # The CPU time so far of the master and its workers.
  def cpu_seconds = [pid, *worker_pids].sum { |process| Child.cpu_seconds(process) }

  def get(path) = connect { |http| fetch(http, path) }

  # Sends `count` requests in all, and returns the seconds that each took to be answered.
  def request(count, paths: MIX, clients: 4)
    Array.new(clients) do
      Thread.new { connect { |http| paths.cycle.take(count / clients).map { |path| latency(http, path) } } }
    end.flat_map(&:value)
  end

  # Keeps `clients` connections busy while the block runs, and returns the block's value.
  # A response other than 200 raises.
  def under_load(paths: MIX, clients: 4)
    deadline = Child.now + LOAD_LIMIT
    threads = Array.new(clients) do |client|
      Thread.new do
        connect { |http| paths.rotate(client).cycle { |path| Child.now < deadline ? fetch(http, path) : break } }
      end
    end
    yield
  ensure
    deadline = 0
    threads&.each(&:join)
  end

  private

  # The nil keeps a proxy in the environment out of it.
  def connect(&) = Net::HTTP.start("127.0.0.1", port, nil, &)

  def latency(http, path)
    start = Child.now
    fetch(http, path)
    Child.now - start
  end

  def fetch(http, path)
    response = http.get(path)
    response.code == "200" ? response.body : raise("GET #{path} gave #{response.code}: #{child}")
  end
end
