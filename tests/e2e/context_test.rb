# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# How markers become context and runs, on every Ruby. Other tests have the real frameworks.
class ContextTest < E2ETest
  include Scripts

  MARKERS = "require #{Paths.workload('markers.rb').inspect}\n".freeze
  RUBIES = Rubies.named("2.6", "2.7-stripped", "system", "3.2-stripped", "3.3-stripped") +
           Rubies.named("3.4-stripped", "4.0.6-stripped").map { |ruby| ruby.with_jit(:yjit) }

  NESTED = MARKERS + <<~'RUBY'
    def work; spin(0.006); sleep 0.003; end
    %w[in_test in_action in_query in_job in_inner_job in_impostor in_anonymous].each { |name| eval "def #{name}; work; end" }
    class MailJob
      include ActiveJob::Execution
      def perform; in_inner_job; end
    end
    class ImportJob < MailJob
      def perform; in_job; MailJob.new.perform_now; in_job; end
    end
    module Admin
      class PostsController < ActionController::Metal
        def index(_)
          in_action
          query("SELECT * FROM posts WHERE id = 42 /* hunter2 */") { in_query }
          ImportJob.new.perform_now
          Class.new(ActionController::Metal) { def show(_); in_anonymous; end }.new.dispatch("show", 1, 2)
        end
      end
    end
    class Metal
      def dispatch(*); in_impostor; end
      alias log dispatch
      def perform_now; log("SELECT 1"); end
    end
    class PostsTest < Minitest::Test
      def test_index; in_test; 2.times { request(Admin::PostsController, :index) }; in_test; end
    end
    PostsTest.new("test_index").run
    Metal.new.perform_now
  RUBY

  each_ruby "markers nest, and the innermost of a key holds", RUBIES do |ruby|
    profile, = record_script(ruby, NESTED, "-m", "wall", "-r", 2000)
    test = { "test" => "PostsTest#test_index" }
    action = test.merge("endpoint" => "Admin::PostsController#index")
    { "test" => test, "action" => action, "query" => action.merge("query" => "SELECT * FROM posts WHERE id = ?"),
      "job" => action.merge("job" => "ImportJob"), "inner_job" => action.merge("job" => "MailJob"),
      "anonymous" => test, "impostor" => {} }.each do |name, context|
      assert_equal [context], contexts(profile, "Object#in_#{name}"), name
    end
    assert_operator profile.counters.reasons["context_unreadable"], :>=, profile.samples("Object#in_anonymous")
    assert_equal({ "PostsTest#test_index" => 1 }, runs("test"))
    assert_equal({ "Admin::PostsController#index" => 2 }, runs("endpoint"))
    assert_equal({ "ImportJob" => 2, "MailJob" => 2 }, runs("job"))
  end

  def test_no_context_reads_none_and_keeps_labels
    profile, = record_script(Rubies.default, NESTED, "--no-context", "--label", "action=ActionController::Metal#dispatch:name")

    assert_equal [{}], contexts(profile)
    assert_equal [{ "action" => "index" }], profile.where("Object#in_query").map(&:labels).uniq
    refute_includes profile.counters.reasons, "context_unreadable"
  end

  # After a full GC, the next request's objects take the slots of the last one's.
  REUSED = MARKERS + <<~RUBY
    class PostsController < ActionController::Metal
      def quick(_); spin(0.004); end
      def collected(_); spin(0.002); GC.start; spin(0.002); GC.respond_to?(:compact) && GC.compact; spin(0.002); end
    end
    30.times { request(PostsController, :quick) }
    10.times { request(PostsController, :quick); GC.start; spin(0.002) }
    5.times { request(PostsController, :collected) }
  RUBY

  each_ruby "each run is counted once, through GCs and reused addresses", RUBIES do |ruby|
    record_script(ruby, REUSED, "-r", 2000)

    assert_equal({ "PostsController#quick" => 40, "PostsController#collected" => 5 }, runs("endpoint"))
  end

  # The markers' owners, their names and a Hash's keys are made late, among garbage, so they move.
  MOVED = <<~RUBY.freeze
    def garbage; Array.new(3000) { |i| i % 10 == 0 ? Class.new : "x" * (i % 200) }; end
    $garbage = garbage
    #{MARKERS}
    module Sinatra; class Base; def call!(_); compacting; end; end; end
    class PostsController < ActionController::Metal; def index(_); compacting; end; end
    def compacting
      spin(0.002)
      $garbage = garbage
      GC.verify_compaction_references(toward: :empty)
      spin(0.002)
    end
    env = { "sinatra.\#{:route}" => "GET /posts" }
    10.times { request(PostsController, :index); Sinatra::Base.new.call!(env.dup) }
  RUBY

  each_ruby "context that is being compacted is counted, and ends no run", RUBIES.drop(1) do |ruby|
    profile, = record_script(ruby, MOVED, "--no-native", "-r", 5000)
    absent = profile.where("Object#compacting").reject { |stack| stack["context"]&.key?("endpoint") || stack.names.include?("[unknown]") }

    assert_operator absent.sum(&:samples), :<=, profile.counters.reasons.fetch("context_unreadable", 0)
    assert_equal({ "PostsController#index" => 10, "GET /posts" => 10 }, runs("endpoint"))
  end

  def test_runs_stay_apart_when_their_methods_cannot_be_named
    target = start_script(Rubies.default, MARKERS + <<~'RUBY')
      class PostsController < ActionController::Metal; def index(_) = spin(0.004); end
      puts "ready"
      $stdin.gets
      10.times { request(PostsController, :index); GC.start; spin(0.004) }
    RUBY
    recorder = start_recording("-r", 2000, "-p", target.pid)
    recorder.signal("STOP")
    target.stdin.puts
    target.check
    recorder.signal("CONT")
    recorder.check

    assert_equal 0, report.samples("PostsController#index")
    assert_equal({ "PostsController#index" => 10 }, runs("endpoint"))
  end

  def test_a_fork_is_part_of_the_run_that_made_it
    record_script(Rubies.default, MARKERS + <<~RUBY, "-r", 2000)
      class PostsController < ActionController::Metal
        def spawning(_) = [spin(0.004), system("true")]
        def forking(_) = [Process.wait(fork { spin(0.004) }), spin(0.004)]
        def forked(_) = spin(0.004)
      end
      5.times { %i[spawning forking].each { |action| request(PostsController, action) } }
      GC.disable
      5.times.map { fork { request(PostsController, :forked) } }.each { |pid| Process.wait(pid) }
    RUBY

    assert_equal(%w[spawning forking forked].to_h { |action| ["PostsController##{action}", 5] }, runs("endpoint"))
  end

  def test_runs_of_fibers_that_take_turns_stay_apart
    record_script(Rubies.default, MARKERS + <<~RUBY, "-r", 2000)
      class PostsController < ActionController::Metal
        def index(_) = 4.times { spin(0.003); GC.start(full_mark: false); Fiber.yield }
      end
      fibers = Array.new(6) { Fiber.new { request(PostsController, :index) } }
      5.times { fibers.each(&:resume) }
    RUBY

    assert_equal({ "PostsController#index" => 6 }, runs("endpoint"))
  end

  each_ruby "a require lasts from its compiling to its last line", RUBIES do |ruby|
    bulk = Array.new(3000) { |i| "def method#{i}(a, b); [a, b].map { |item| item + #{i} }; end\n" }.join
    FileUtils.mkdir_p(tmp("lib/shop"))
    write("lib/outer.rb", "#{bulk}\nin_outer\nrequire_relative './shop/../inner'\nin_outer\n")
    write("lib/inner.rb", "#{bulk}\nin_inner\n")
    write("lib/loaded.rb", "#{bulk}\nin_loaded\n")
    profile, = record_script(ruby, <<~'RUBY', "--no-native", "-r", 2000)
      %w[in_outer in_inner in_loaded in_none].each { |name| eval "def #{name}; spin(0.01); end" }
      $LOAD_PATH << File.join(__dir__, "lib")
      require "outer"
      load File.join(__dir__, "lib/loaded.rb")
      in_none
    RUBY

    %w[outer inner loaded].each do |name|
      assert_equal [{ "require" => File.realpath(tmp("lib/#{name}.rb")) }], contexts(profile, "Object#in_#{name}")
    end
    assert_equal [{}], contexts(profile, "Object#in_none")
    { "Kernel#require" => "outer", "Kernel#require_relative" => "inner", "Kernel#load" => "loaded" }.each do |method, name|
      compiling = profile.where { |stack| stack.names.last == method && stack["context"]&.key?("require") }
      assert_equal File.realpath(tmp("lib/#{name}.rb")), compiling.max_by(&:samples).context["require"]
    end
  end

  private

  def contexts(profile, method = nil) = profile.where(method).map { |stack| stack["context"] || {} }.uniq

  def runs(key)
    report("--by", key).json["groups"].select { |group| group["value"] }.to_h { |group| group.values_at("value", "runs") }
  end
end
