# frozen_string_literal: true

require "json"

require_relative "leak_profile"
require_relative "server_profile"
require_relative "shop_profile"

# Makes the pages that web/test/page/ looks at, and reads what a page holds.
module Pages
  ZONE = { "TZ" => "IST-5:30" }.freeze
  DISPATCH = { name: "vm_exec_core", kind: "native", library: "/lib/libruby.so", flag: :dispatch }.freeze

  def head_of(html) = JSON.parse(html.dup.force_encoding("UTF-8")[%r{id="profile-head">(.*?)</script>}m, 1])

  def save_server_profile
    write("source/app/posts.rb", ServerProfile::SOURCE)
    File.utime(0, 0, tmp("source/app/posts.rb"))
    ServerProfile.build.save(tmp("server.rbpf"))
  end

  # Five runs a side on a machine whose speed varies. Shop#tax doubles, Shop#old goes, and process 200 is to be filtered out.
  def save_runs
    { "base" => [10, 13, 8, 11, 9], "head" => [12, 15, 9, 13, 11] }.each do |side, speeds|
      FileUtils.mkdir_p(tmp(side))
      ticks = { "tax" => side == "head" ? 40 : 20, "old" => side == "head" ? 0 : 10, **%w[a b c d e f].to_h { [_1, 30] } }
      speeds.each_with_index do |speed, run|
        file = ProfileFile.new(start: ProfileFile::START + (side == "head" ? 9000 : 0) + (100 * run)).sample(%w[Other#work], pid: 200)
        ticks.select { _2.positive? }.each_with_index do |(name, count), index|
          method = { name: "Shop##{name}", file: "/srv/shop/shop.rb", line: (10 * index) + 2, first_line: (10 * index) + 1 }
          file.sample(["<main>", DISPATCH, method], count: count * speed, work: { endpoint: name == "tax" ? "Carts#show" : "Items#index" })
        end
        file.save(tmp("#{side}/#{run}.rbpf"))
      end
    end
  end

  def make_pages
    { profile: ShopProfile.build, deep: deep_profile, empty: ProfileFile.new, rows: rows_profile, recursion: recursive_profile,
      alloc: LeakProfile.build, names: long_names_profile }.each do |name, profile|
      rbpf!("report", profile.save(tmp("#{name}.rbpf")), "-o", "#{name}.html")
    end
    rbpf!("report", write("counts", "a;b 3\na 1\n"), "-o", "counts.html")
    rbpf!("report", ShopProfile.with_idle.save(tmp("idle.rbpf")), "--by", "endpoint", "-o", "idle.html")
    rbpf!("report", *save_thread_profiles, "--idle", "-o", "threads.html")
    rbpf!("report", save_server_profile, "-o", "server.html", env: ZONE)
    rbpf!("report", "server.rbpf", "--source-dir", "source", "--where", "pid=100", "-o", "source.html")
    make_differences
  end

  private

  def make_differences
    rbpf!("diff", write("before", "a;A#tax 200\na;A#ship 400\na;B#old 400\n"), write("after", "a;A#tax 600\na;A#ship 400\n"), "-o", "diff.html")
    save_runs
    %w[html txt].each { rbpf!("diff", "base", "head", "--where", "pid=100", "-o", "scaled.#{_1}") }
  end

  # Under 300 library frames lies one method, and under 100 of the application's a rare one.
  def deep_profile
    middleware = (1..300).map { |i| { name: "Layer#{i}#call", file: "#{ShopProfile::GEMS}/rack-3.0.8/lib/rack.rb" } }
    own = (1..100).map { |i| { name: "Step#{i}#run", file: "/srv/shop/steps.rb" } }
    ProfileFile.new.sample([*middleware, "App#call"], count: 897)
               .sample([*middleware, "App#call", *own], count: 100).sample([*middleware, "App#call", *own, "Needle#find"], count: 2)
               .sample([*middleware, "App#call", "Needle#find"])
  end

  # Two blocks of a template, a method that recurs, a thread that is renamed and then stopped, and a label that looks like a wildcard.
  def rows_profile
    block = ->(line) { { name: "block in View#page", file: "page.haml", line: (line + 1) % (2**32), first_line: line % (2**32) } }
    ProfileFile.new(mode: "wall")
               .sample([block[-4], "A#wrap", "A#outer", "A#wrap", "A#inner"], count: 30, thread: "early", labels: { route: "/a" })
               .sample([block[8], "A#wrap"], count: 10, thread: "late", state: "stopped", labels: { route: "*" })
  end

  # One method calls itself, and one goes through a block, each 1 to 40 deep.
  def recursive_profile
    (1..40).reduce(ProfileFile.new) do |file, depth|
      file.sample(["<main>", *["Math.fib", DISPATCH] * depth, "Integer#+"], count: 3)
          .sample(["<main>", *["Tree#walk", "Array#each", "block in Tree#walk"] * depth, "Tree#visit"])
    end
  end

  def long_names_profile
    (1..100).reduce(ProfileFile.new) do |file, i|
      file.sample([{ name: "#{'block (2 levels) in ' if i.even?}#{'ActiveRecord::ConnectionAdapters::' * (i % 4)}Base##{'long_' * (i % 13)}m#{i}",
                     file: "#{ShopProfile::GEMS}/activerecord-8.0.0/lib/active_record/connection_adapters/abstract.rb" }], count: i)
    end
  end

  # Two processes of one pid, as in containers. The first has a thread for each way to wait, two of one name, and nine brief ones.
  def save_thread_profiles
    first = ProfileFile.new(mode: "wall").process(1, title: "ruby").sample(%w[A#work], pid: 1, count: 100)
    [%w[sleeper sleep], %w[reader io], %w[reader io]].each_with_index do |(thread, state), i|
      first.sample(%w[A#wait], pid: 1, tid: 2 + i, thread:, state:, at: 0, count: 100)
    end
    9.times { first.sample(%w[A#blink], pid: 1, tid: 10 + _1, thread: "brief #{_1}", at: 0) }
    second = ProfileFile.new(mode: "wall", host: "web-2").process(1, title: "ruby", identity: 7).sample(%w[B#work], pid: 1, count: 50)
    [first.save(tmp("first.rbpf")), second.save(tmp("second.rbpf"))]
  end
end
