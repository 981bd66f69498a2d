# frozen_string_literal: true

require_relative "paths"

# One Ruby to profile, with or without a JIT.
class TestRuby
  attr_reader :name, :jit

  def initialize(name, jit: nil)
    @name = name
    @jit = jit
  end

  # The interpreter, or nil if this Ruby has not been provisioned.
  def path
    return "/usr/bin/ruby" if name == "system"
    return Rubies::NEXT if Rubies::NEXT && name.start_with?(Rubies::PACKAGED.last)

    Paths.provisioned("rubies/#{name}")&.+("/bin/ruby")
  end

  def command(*arguments) = [path, *("--#{jit}" if jit), *arguments]

  # RUBY_VERSION, such as "3.4.8".
  def version = @version ||= IO.popen([path, "--disable-gems", "-e", "print RUBY_VERSION"], &:read)

  def at_least?(other) = Gem::Version.new(version) >= Gem::Version.new(other)
  def stripped? = %w[system debian-13].include?(name) || name.end_with?("-stripped")
  def jits = Rubies::JITS.fetch(name.delete_suffix("-stripped"), [])
  def with_jit(jit) = TestRuby.new(name, jit:)
  def to_s = [name, jit].compact.join("+")
end

# The Rubies that tests/provision/rubies provides, by name.
module Rubies
  PACKAGED = %w[2.6 2.7 3.1 3.2 3.3 3.4 4.0.2 4.0.6].freeze
  FROM_SOURCE = %w[source-shared source-static source-static-nopie source-musl].freeze
  STRIPPED = PACKAGED.map { |name| "#{name}-stripped" }.freeze
  NAMES = ["system", "debian-13", *PACKAGED, *FROM_SOURCE, *STRIPPED].freeze

  # The path of any Ruby with both JITs. It stands in for the newest of those, and is the default.
  NEXT = ENV["NEXT_RUBY"]&.then { |path| File.expand_path(path) }

  # Stated rather than probed, so that a build that lost its JIT fails instead of dropping tests.
  JITS = {
    "system" => %i[yjit], "3.1" => %i[yjit], "3.3" => %i[yjit], "3.4" => %i[yjit],
    "4.0.2" => %i[yjit zjit], "4.0.6" => %i[yjit zjit]
  }.except(*(%w[system 3.1] if RUBY_PLATFORM.start_with?("aarch64"))).freeze # YJIT came there with 3.2.

  class << self
    def [](name)
      raise ArgumentError, "no Ruby is named #{name}; try #{NAMES.join(' ')}" unless NAMES.include?(name)

      TestRuby.new(name)
    end

    def named(*names) = names.flatten.map { |name| self[name] }
    def all = named(NAMES)
    def packaged = named("system", PACKAGED)
    def from_source = named(FROM_SOURCE)
    def stripped = named(STRIPPED)

    # For a test that needs just one Ruby.
    def default = named(NEXT ? PACKAGED.last : "3.4").find(&:path) || self["system"]

    # Each Ruby once for each JIT that it has.
    def jitted(rubies = packaged) = rubies.flat_map { |ruby| ruby.jits.map { |jit| ruby.with_jit(jit) } }

    # Whether the RUBIES variable, a list of names that narrows a run, lets this Ruby in.
    def selected?(ruby)
      wanted = named(ENV.fetch("RUBIES", "").split(/[ ,]+/))
      wanted.empty? || wanted.map(&:name).include?(ruby.name)
    end
  end
end
