# frozen_string_literal: true

require "zlib"

require_relative "../support/frameworks"

# No literal or comment of a query reaches a file. tests/unit/sql_secrets_test.c tries far more queries.
class QuerySecretsTest < FrameworksCase
  SECRETS = /Hunter|8675309/n
  ADAPTERS = %w[postgresql mysql2 trilogy sqlite3].freeze
  FORMATS = %w[text html svg pprof collapsed json speedscope firefox rbpf].freeze

  each_ruby "no stored byte has a secret", rubies("4.0.6") do |ruby|
    record_program(ruby, "secrets.rb", 13, ADAPTERS.map { |adapter| database(adapter) })
    queries = groups("query").keys

    assert_empty [*0...400] - queries.map { |query| query[/ AS query_(\d+)/, 1]&.to_i }
    assert_includes contents("profile.rbpf"), "AS query_399"
    refute_secret @recorder.stderr.b, "the summary"
    refute_secret contents("profile.rbpf"), "the recording"
    [*FORMATS.map { [_1] }, %w[text --by query --limit 0], %w[text --waits --limit 0]].each do |flags|
      rbpf!("report", "-o", "export", "--format", *flags)
      refute_secret contents("export"), flags.join(" ")
    end
  end

  private

  def refute_secret(bytes, what)
    index = bytes.index(SECRETS)
    assert_nil index, -> { "#{what} has a secret: #{bytes[[index - 200, 0].max, 400].inspect}" }
  end

  # A file's bytes, and after them all that it holds compressed.
  def contents(name)
    bytes = File.binread(tmp(name))
    return bytes + Zlib.gunzip(bytes).b if bytes.start_with?("\x1f\x8b".b)
    return bytes + chunks(bytes).join if bytes.start_with?("\x89RBPF".b)
    return bytes unless bytes.match?(/\A<!doctype html/i)

    bytes + Zlib::Inflate.new(Zlib::MAX_WBITS + 32).inflate(bytes.scan(%r{[A-Za-z0-9+/=]{200,}}).max_by(&:size).unpack1("m")).b
  end

  # See docs/format.md.
  def chunks(bytes, offset = 12)
    return [] if offset == bytes.size

    stored_size = bytes.unpack1("V", offset: offset + 4)
    [Zlib::Inflate.new(-Zlib::MAX_WBITS).inflate(bytes[offset + 20, stored_size]).b, *chunks(bytes, offset + 20 + stored_size)]
  end
end
