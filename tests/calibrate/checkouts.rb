# frozen_string_literal: true

require "fileutils"
require "open3"
require "shellwords"

require_relative "../support/rails_server"

# A base and a head of one workload in a folder, of which the head has a planted change.
class Checkouts
  SLOWDOWN = "gems/slowdown-1.0/lib/slowdown.rb"

  # Where a change went, and its size in percent.
  Planted = Struct.new(:method_name, :file, :line, :percent)

  def self.of(workload, folder) = { "shop" => ShopCheckouts, "rails" => RailsCheckouts }.fetch(workload).new(folder)

  def initialize(folder)
    @folder = folder
    %w[base head].each do |side|
      copy("#{folder}/#{side}")
      FileUtils.mkdir_p(File.dirname("#{folder}/#{side}/#{SLOWDOWN}"))
      FileUtils.cp("#{__dir__}/slowdown.rb", "#{folder}/#{side}/#{SLOWDOWN}")
      File.write("#{folder}/#{side}/slowdown.txt", "all:0")
    end
  end

  def flags = %w[base head].flat_map { |side| ["--#{side}", "cd #{@folder.shellescape}/#{side} && #{command.shelljoin}"] }

  def nothing = Planted.new(nil, nil, nil, 0)
  def everything_slower = slow_down("all", nil)
  def one_method_slower = slow_down("one", self.class::SLOW_METHOD)

  def more_objects = insert("objects", "#{counts('base').fetch('objects') / 100 / self.class::CALLS}.times { Object.new }")

  private

  def slow_down(extent, method_name)
    File.write("#{@folder}/head/slowdown.txt", "#{extent}:#{self.class::SPIN_PERCENT}")
    Planted.new(method_name, nil, nil, 2)
  end

  # What the workload counts of itself.
  def counts(side)
    output, status = Open3.capture2e(env, *command, chdir: "#{@folder}/#{side}")
    abort output unless status.success?
    output.scan(/^(\w+) (\d+)$/).to_h.transform_values { |count| Integer(count) }
  end

  # Makes the code the first line of a method that was written on one.
  def insert(measure, code)
    method_name, file = self.class::EDITED
    lines = File.readlines("#{@folder}/head/#{file}")
    index = lines.index { |line| line.match?(/def #{method_name[/\w+\z/]}\b.* = /) }
    lines[index] = lines[index].sub(/ = (.*)/) { "\n#{code}\n#{Regexp.last_match(1)}\nend" }
    File.write("#{@folder}/head/#{file}", lines.join)
    Planted.new(method_name, file, index + 2, 100 * (counts("head").fetch(measure).fdiv(counts("base").fetch(measure)) - 1))
  end
end

class ShopCheckouts < Checkouts
  SLOW_METHOD = "Ledger#by_month"
  EDITED = ["Archive#sign", "shop.rb"].freeze
  CALLS = 15
  SPIN_PERCENT = 2

  def env = Child::CLEAN_ENV

  private

  def copy(path) = FileUtils.mkdir_p(path) && FileUtils.cp("#{__dir__}/shop.rb", path)
  def command = RailsServer.ruby.command("-r./#{SLOWDOWN}", "shop.rb")
end

class RailsCheckouts < Checkouts
  SLOW_METHOD = "PostsController#show"
  EDITED = ["Post#fingerprint", "app/models/post.rb"].freeze
  CALLS = 300

  # Refilling the caches after each switch makes the requests 14% slower on a shared CPU, and
  # spinning no slower. So this share of their time there is 2% of their time alone.
  SPIN_PERCENT = 1.75

  def env = Child::CLEAN_ENV.merge(RailsServer.env(@folder), "DATABASE_URL" => "sqlite3::memory:")
  def flags = super + %w[--when measured]

  def more_queries
    insert("queries", "Author.uncached { Author.count } if Thread.current[:measured] && ($asked = $asked.to_i + 1) <= 10")
  end

  private

  def copy(path)
    FileUtils.cp_r(RailsServer::APP, path)
    FileUtils.cp("#{__dir__}/requests.rb", path)
  end

  def command = RailsServer.ruby.command("-r./#{SLOWDOWN}", "requests.rb")
end
