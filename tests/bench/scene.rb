# frozen_string_literal: true

module Bench
  # A running target.rb.
  class Scene
    Crash = Class.new(StandardError)

    TITLES = { "deep" => "at depth 200", "rails" => "in a Rails action" }.freeze

    # Yields each scene that the SCENES variable lets in.
    def self.each = Bench.chosen("SCENES", TITLES.keys).each { |name| open(name) { |scene| yield scene } }

    def self.open(name)
      env = RailsServer.env(Bench.folder).merge("PEERS_BUNDLE" => Paths.provisioned("bundles/peers"))
      Bench.running(RailsServer.ruby.command("#{__dir__}/target.rb", name), env:) { |child| yield new(name, child) }
    end

    def initialize(name, child)
      @name = name
      @child = child
      @trials = 0
    end

    def to_s = TITLES.fetch(@name)

    # Yields the pid of a new, spinning process, of which the block must make one request.
    def trial
      @trials += 1
      @child.stdin.puts
      yield(Integer(answer("ready"))).tap { end_trial }
    rescue Crash
      end_trial
      raise
    end

    # Has the trial run a method of Trial.
    def request(method, **arguments) = @child.stdin.puts(JSON.generate([method, arguments]))

    # That method's value. Sleeps at first, to keep out of the trial's way.
    def result(after:)
      sleep after
      JSON.parse(answer("result"), symbolize_names: true) or raise Crash, @child.stderr.lines.grep(/\[BUG\]/).last
    end

    private

    def end_trial
      @child.stdin.puts
      answer("ended")
    end

    def answer(kind)
      @child.wait_until("it answered") { @child.stdout.scan(/^#{kind} (.*)\n/).dig(@trials - 1, 0) }
    end
  end
end
