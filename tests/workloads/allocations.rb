# frozen_string_literal: true

# usage: allocations.rb SCENE CPU_SECONDS
#
# It prints "ready" and waits for a line, runs the scene, prints what Ruby itself counted as JSON, and
# waits for another line. With AT_ONCE set it waits for neither. Each site is a method named site_*.
require "json"

class Point; end
class Rare; end
class Item
  attr_reader :site

  def initialize(site)
    @site = site
  end
end

module Registry
  LEAKED = []
  RING = Array.new(30_000)
end

def site_points(count)
  Point.new while (count -= 1) >= 0
end

def site_strings(count)
  "x" * 100 while (count -= 1) >= 0 # rubocop:disable Lint/Void
end

def site_arrays(count)
  Array.new(30) while (count -= 1) >= 0
end

# It takes much time and allocates nothing, so a timer would blame it.
def site_idle(count)
  sum = 0
  sum = ((sum * 31) + count) & 0xffff while (count -= 1) >= 0
end

def site_rare(count)
  (site_idle(20) || Rare.new) while (count -= 1) >= 0
end

def site_leak(count)
  Registry::LEAKED << Item.new(:site_leak) while (count -= 1) >= 0
end

def site_ring(count)
  Registry::RING[($turn += 1) % 30_000] = Item.new(:site_ring) while (count -= 1) >= 0
end

def site_garbage(count)
  Item.new(:site_garbage) while (count -= 1) >= 0
end

def allocated
  GC.stat(:total_allocated_objects)
end

# Calls each site with a count below its limit, until this thread has worked that long. Counts that
# never changed could beat against the size of a page. Each site makes one object a count, or none.
def take_turns(limits, seconds, turns = 200)
  random = Random.new(limits.size)
  names = limits.keys
  made = Array.new(names.size, 0)
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
    step = -1
    while (step += 1) < turns * names.size
      index = step % names.size
      made[index] += count = random.rand(limits[names[index]])
      __send__(names[index], count)
    end
  end
  names.zip(made).to_h.reject { |name, _| name == :site_idle }
end

FINE = { site_points: 60, site_idle: 300, site_strings: 24, site_arrays: 12, site_rare: 8 }.freeze
COARSE = { site_points: 200_000, site_idle: 400_000, site_rare: 30_000 }.freeze
# A page gives one sample, so a second has a few thousand. The leak needs its share of them to be known well.
LEAKY = { site_leak: 100, site_ring: 16, site_garbage: 160 }.freeze

def add_up(parts)
  parts.reduce { |sum, part| sum.merge(part) { |_, one, other| one + other } }
end

def leak(seconds)
  $turn = 0
  sites = take_turns(LEAKY, seconds)
  GC.start
  live = Hash.new(0)
  ObjectSpace.each_object(Item) { |item| live[item.site] += 1 }
  { sites: sites, live: live }
end

def in_fork(limits, seconds)
  reader, writer = IO.pipe
  pid = fork do
    before = allocated
    sites = take_turns(limits, seconds)
    writer.puts JSON.generate(sites: sites, total: allocated - before)
    take_turns({ site_idle: 1000 }, 0.05)
    exit!(true)
  end
  -> { Process.wait(pid) && JSON.parse(reader.gets, symbolize_names: true).merge(pid: pid) }
end

SCENES = {
  "fine" => ->(seconds) { { sites: take_turns(FINE, seconds) } },
  "coarse" => ->(seconds) { { sites: take_turns(COARSE, seconds, 1) } },
  "leak" => method(:leak),
  "compaction" => lambda do |seconds|
    leak(seconds / 2)
    GC.compact
    leak(seconds / 2)
  end,
  # Each round frees every other object that is left, which the rest then move into.
  "moves" => lambda do |seconds|
    sites = take_turns({ site_leak: 20, site_idle: 400 }, seconds)
    3.times do
      Registry::LEAKED.select!.with_index { |_, index| index.odd? }
      GC.compact
    end
    { sites: sites }
  end,
  "minors" => lambda do |seconds|
    $ballast.clear
    before = GC.total_time
    finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
    (GC.start(full_mark: false) || site_idle(10_000)) while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
    GC.disable # which ends any run that is under way
    { gc_ns: GC.total_time - before }
  end,
  # One is there before the profiler. The others start later, and live briefly.
  "threads" => lambda do |seconds|
    $start << seconds / 2
    brief = Array.new(20) { Thread.new { take_turns({ site_rare: 8, site_strings: 8 }, seconds / 40, 20) }.value }
    { sites: add_up([$early.value, *brief]) }
  end,
  "ractors" => lambda do |seconds|
    Warning[:experimental] = false
    own = take_turns({ site_points: 60 }, seconds / 3)
    others = %i[site_rare site_strings].map { |site| Ractor.new(site, seconds / 3) { |name, time| take_turns({ name => 20 }, time) } }
    { sites: add_up([own, *others.map { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }]) }
  end,
  "forks" => ->(seconds) { { forks: [in_fork({ site_points: 60 }, seconds / 2), in_fork({ site_rare: 8, site_strings: 8 }, seconds / 2)].map(&:call) } },
  "labels" => lambda do |seconds|
    sites = { "a" => :site_points, "b" => :site_rare, nil => :site_strings }.map do |tenant, site|
      Thread.current[:tenant] = tenant
      take_turns({ site => 20 }, seconds / 3)
    end
    { sites: add_up(sites) }
  end
}.freeze

$stdout.sync = true
$start = Queue.new
$early = Thread.new { take_turns({ site_points: 60 }, $start.pop) } if ARGV[0] == "threads"
$ballast = Array.new(150_000, &:to_s)
puts "ready"
$stdin.gets unless ENV["AT_ONCE"]
before = allocated
result = SCENES.fetch(ARGV[0]).call(Float(ARGV[1]))
puts JSON.generate(result.merge(total: allocated - before, since_start: allocated))
$stdin.gets unless ENV["AT_ONCE"]
