# frozen_string_literal: true

require_relative "../support/frameworks"

# Each framework's real gem, unchanged, with its own instrumentation as the oracle.
class FrameworksTest < FrameworksCase
  ADAPTERS = {
    "2.7" => %w[sqlite3], "3.1" => %w[sqlite3 postgresql], "3.2" => %w[sqlite3 trilogy], "3.3" => %w[sqlite3 postgresql],
    "3.4" => %w[sqlite3 postgresql], "4.0" => %w[sqlite3 postgresql mysql2 trilogy]
  }.freeze

  each_ruby "Rails", rubies("2.7", "3.1+yjit", "3.2", "3.3+yjit", "3.4", "4.0.6+yjit") do |ruby|
    adapters = ADAPTERS.fetch(ruby.version[/\d+\.\d+/])
    child = record_program(ruby, "rails.rb", adapters.map { |adapter| database(adapter) }, flags: "--queries")

    assert_equal %w[Admin::PostsController#show PostsController#index PostsController#show], events(child, "endpoint").keys.sort
    %w[endpoint job].each { |key| assert_runs key, events(child, key) }
    assert_queries(adapters.to_h { |adapter| [adapter, events(child, "query").fetch(adapter)] })
    assert_equal child.stdout.scan(/^event \["query"/).size, query_counts.values.sum
  end

  each_ruby "Sinatra", rubies("2.7", "3.1", "4.0.6+yjit") do |ruby|
    assert_runs "endpoint", events(record_program(ruby, "sinatra.rb"), "endpoint")
  end

  each_ruby "Grape", rubies("2.7", "3.1", "3.2", "3.3+yjit", "4.0.6") do |ruby|
    measured = events(record_program(ruby, "grape.rb"), "endpoint")

    assert_equal ["GET /api/orders/:id", "POST /api/orders"], measured.keys.sort
    assert_runs "endpoint", measured
  end

  each_ruby "Sidekiq", rubies("2.7", "3.1", "4.0.6+yjit") do |ruby|
    child = record_bundled(ruby, *executable("sidekiq"), "-r", "#{PROGRAMS}/sidekiq.rb", "-c", 2,
                           env: { "REDIS_URL" => "unix://#{start_redis}" })
    logged = child.stdout.scan(/class=(\S+) .*elapsed=([\d.]+).* done$/).last(8).group_by(&:first)

    assert_equal({ "PlainJob" => 4, "WrappedJob" => 4 }, logged.transform_values(&:size))
    assert_runs("job", logged.transform_values { |lines| lines.map { |_, seconds| Float(seconds) } })
  end

  each_ruby "Resque", rubies("2.7", "4.0.6") do |ruby|
    measured = events(record_program(ruby, "resque.rb", start_redis), "job")

    assert_equal %w[PlainJob WrappedJob], measured.keys.sort
    assert_runs "job", measured
  end

  each_ruby "Solid Queue and GoodJob", rubies("3.4+yjit") do |ruby|
    measured = events(record_program(ruby, "queues.rb", env: postgresql_env), "job")

    assert_equal %w[GoodJobJob SolidQueueJob], measured.keys.sort
    assert_runs "job", measured
  end

  each_ruby "RSpec", rubies("2.7", "4.0.6+yjit") do |ruby|
    child = record_bundled(ruby, *executable("rspec-core", "rspec"), "frameworks/orders_spec.rb", chdir: File.dirname(PROGRAMS))
    measured = events(child, "test")

    assert_equal %w[frameworks/orders_spec.rb:19 frameworks/orders_spec.rb:22], measured.keys.sort
    assert_runs "test", measured
  end

  each_ruby "Minitest", rubies("2.7", "3.3+yjit", "4.0.6") do |ruby|
    measured = events(record_program(ruby, "minitest.rb"), "test")

    assert_equal ["An order::when empty#test_0001_is free", "OrderTest#test_refund", "OrderTest#test_total"], measured.keys.sort
    assert_runs "test", measured
  end

  each_ruby "drivers", rubies("2.7", "3.1", "3.2", "4.0.6+yjit") do |ruby|
    adapters = ADAPTERS.fetch(ruby.version[/\d+\.\d+/])
    servers = [adapters.include?("postgresql") ? start_postgresql : "", adapters.include?("trilogy") ? start_mariadb : ""]
    measured = events(record_program(ruby, "drivers.rb", servers, flags: "--queries"), "query")

    assert_equal adapters.size, measured.keys.uniq { |name| name[/[^_]+/] }.size
    assert_queries measured
  end

  each_ruby "loading under RubyGems", rubies("2.7", "3.3+yjit") do |ruby|
    assert_loaded 6, record_once_ready(ruby.command("#{PROGRAMS}/loaders.rb"))
  end

  each_ruby "loading under Bundler", rubies("3.2", "3.4") do |ruby|
    assert_loaded 6, record_program(ruby, "loaders.rb")
  end

  each_ruby "loading under Zeitwerk and Bootsnap", rubies("4.0.6") do |ruby|
    assert_loaded 7, record_program(ruby, "loaders.rb", "zeitwerk", "bootsnap")
  end

  private

  def assert_loaded(count, child)
    measured = events(child, "require")
    recorded = groups("require")

    assert_equal count, measured.size
    measured.each { |path, times| assert_time times.sum, recorded[tmp(path)], path }
  end
end
