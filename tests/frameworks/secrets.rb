# frozen_string_literal: true

# usage: secrets.rb SEED DATABASE_CONFIGURATION_IN_JSON...
# Sends queries in which every literal and comment has a secret, written as Active Record or a
# person would. Each query is slow enough to be sampled, and some are longer than rbpf reads.

require_relative "oracle"
require "active_record"

# Text has the word Hunter between all its other characters, and numbers have 8675309.
class Queries
  AWKWARD = ["'", "'", '"', "\\", "\\", "`", "$$", "/*", "*/", "-- ", "#", "\n", "é", "表", ")", ", ", "?"].freeze
  NUMBERS = %w[8675309 -8675309 8675309.8675309 .8675309 8675309e-3 0.8675309E+3].freeze

  def initialize(connection, random)
    @connection = connection
    @random = random
    @database = connection.adapter_name.sub(/Trilogy|Mysql2/, "MySQL")
  end

  def next_query(number)
    values = Array.new(pick([1, 2, 4, 4, 300])) { "#{literal} #{comment if @random.rand(4).zero?}" }
    "SELECT #{delay} AS query_#{number}, #{values.join(', ')}"
  end

  private

  def pick(choices) = choices.sample(random: @random)
  def text(without: /\A\z/) = Array.new(@random.rand(1..4)) { "Hunter#{pick(AWKWARD.grep_v(without)) if @random.rand(2).zero?}" }.join

  def delay
    { "PostgreSQL" => "pg_sleep(0.003)", "MySQL" => "SLEEP(0.003)" }.fetch(@database, "length(randomblob(1000000))")
  end

  def literal
    return pick([pick(NUMBERS), "X'8675309A'"]) if @random.rand(4).zero?
    return @connection.quote(text) if @random.rand(2).zero?

    case @database
    when "PostgreSQL" then pick(["E'#{escaped}'", "$tag$#{text}$tag$", "U&#{@connection.quote(text(without: /\\/))}"])
    when "MySQL" then pick(["\"#{escaped}\"", "N'#{escaped}'", "_utf8mb4'#{escaped}'", "/*! '#{escaped(without: /\*/)}' */"])
    else "\"#{text.gsub('"', '""')}\""
    end
  end

  def escaped(**options) = text(**options).gsub(/['"\\]/) { "\\#{it}" }

  def comment
    own = { "PostgreSQL" => "/* Hunter /* Hunter */ Hunter */", "MySQL" => "# #{text(without: /\n/)}\n" }[@database]
    pick(["/* #{text(without: /\*/)} */", "-- #{text(without: /\n/)}\n", *own])
  end
end

Oracle.start
GC.enable
random = Random.new(Integer(ARGV.shift))
ARGV.map { JSON.parse(it) }.each_with_index do |database, index|
  ActiveRecord::Base.establish_connection(database)
  connection = ActiveRecord::Base.connection
  queries = Queries.new(connection, random)
  100.times { |number| connection.select_all(queries.next_query((100 * index) + number)) }
end
