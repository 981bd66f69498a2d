# frozen_string_literal: true

require "fileutils"

require_relative "../support/e2e"
require_relative "../support/profile_file"
require_relative "../support/scripts"

# What reports for people do to stacks, names and paths, and that those for scripts keep theirs.
class ReadableTest < E2ETest
  include Scripts

  GEMS = "/usr/local/bundle/ruby/3.4.0/gems"
  STDLIB = "/usr/lib/ruby/3.4.0"

  def test_the_frame_in_focus_is_the_root
    save([own("<main>"), own("A#a"), own("B#b"), core("Array#sort")], [own("<main>"), own("B#b"), own("B#b")], [own("<main>")])

    assert_equal ["100.0% 20.0 ms B#b app/models/shop.rb:1", "50.0% 10.0 ms 50.0% 10.0 ms |- Array#sort",
                  "50.0% 10.0 ms 50.0% 10.0 ms `- B#b app/models/shop.rb:1"], rows("--focus", "B#b", "--tree")
    assert_empty rows("--focus", "B#b").grep(/<main>|A#a/)
    refute_match(/A#a/, rbpf!("report", "--focus", "B#b", "--format", "svg").stdout)
    refute_match(/A#a/, rbpf!("annotate", "--focus", "B#b").stdout)
    assert_equal ["100.0% 10.0 ms 100.0% 10.0 ms B#b app/models/shop.rb:1"], rows("--focus", "Array#sort", "--lines")
    assert_equal 1, rows("--focus", "B#b", "--callers", "B#b").grep(/A#a/).size
    assert_equal ["<main>"], report("--focus", "B#b").stacks.map { _1.names.first }.uniq
    assert_includes rbpf!("report", "--focus", "B#b", "--format", "collapsed").stdout, "<main>;A#a;B#b;Array#sort 1"
  end

  def test_callers_and_callees_step_over_to_the_application
    instrument = library("ActiveSupport::Notifications.instrument", "activesupport")
    find = library("ActiveRecord::Core#find", "activerecord")
    each = [own("Cart#total"), core("Array#each"), own("block in Cart#total")]
    save([*each, own("Item#price")], [*each, own("Item#price")], each, [*each, core("Array#sort")],
         [own("Cart#total"), find, instrument, core("Kernel#tap"), own("Item#loaded")],
         [own("Cart#total"), instrument, own("block in Cart#total"), find, core("Class#new")])

    assert_equal ["33.3% 20.0 ms 33.3% Item#price app/models/shop.rb:1", "via Array#each > block in Cart#total",
                  "16.7% 10.0 ms 16.7% ActiveRecord::Core#find activerecord-1.0/lib/activerecord.rb:1",
                  "via ActiveSupport::Notifications.instrument > block in Cart#total",
                  "16.7% 10.0 ms 16.7% Array#sort", "via Array#each > block in Cart#total",
                  "16.7% 10.0 ms 16.7% Item#loaded app/models/shop.rb:1", "via ActiveRecord::Core#find > 1 more > Kernel#tap",
                  "16.7% 10.0 ms 16.7% block in Cart#total app/models/shop.rb:1", "via Array#each"], rows("--callees", "Cart#total")
    assert_equal ["83.3% 50.0 ms 100.0% Cart#total app/models/shop.rb:1", "via Array#each (80%)"], rows("--callers", "block in Cart#total")
    assert_equal ["16.7% 10.0 ms 100.0% Kernel#tap"], rows("--callers", "Item#loaded", "--no-fold")
  end

  def test_a_template_goes_by_its_file
    name = "_app_views_posts__post_html_erb__4518298661044480654_4368"
    file = "app/views/posts/_post.html.erb"
    save([own(name, file), core("Array#each"), own("block in #{name}", file)], [own("Tilt::CompiledTemplates#__tilt_1240", "views/index.erb")])

    assert_equal ["block in posts/_post.html.erb", "index.erb", "Array#each", "posts/_post.html.erb"], rows.map { _1[/.*ms (.*?)( \S*views\S*)?\z/, 1] }
    ["posts/_post.html.erb", "_app_views_posts__post_html_erb", "block in posts/"].each do |pattern|
      assert_match(/\A10.0 ms/, rbpf!("report", "--focus", pattern).stdout)
    end
  end

  def test_a_builtin_has_its_callers_line_and_file
    record_script(need_ruby(Rubies["3.4"]), "3.times { 1.tap { spin(0.03) } }\n20_000.times { Time.now }")

    assert(report.frames.any? { _1.name == "Integer#times" && _1.file == "<internal:numeric>" })
    [%w[report], %w[report --lines], %w[report --by file], %w[report --tree], %w[annotate]].each do |command|
      refute_match(/<internal:/, rbpf!(*command, "-n", 0).stdout)
    end
    refute_empty rows("-n", 0).grep(/ Integer#times\z/)
  end

  def test_paths_are_the_same_whatever_was_sampled
    FileUtils.mkdir_p(%w[shop/core/billing shop/tools].map { tmp(_1) })
    write("shop/Gemfile", "")
    write("shop/core/billing/tax.rb", "def tax = spin(0.1)")
    write("shop/tools/run.rb", "tax")
    ruby = need_ruby(Rubies.default).command("--disable-gems", "-e", "def spin(s) = (t = Time.now; nil while Time.now - t < s)",
                                             "-e", "ARGV.each { load File.expand_path(_1) }; tax")
    [["shop/core", "billing/tax.rb"], ["shop", "core/billing/tax.rb", "tools/run.rb"]].each do |folder, *files|
      record("-o", tmp("profile.rbpf"), "--", *ruby, *files, chdir: tmp(folder))

      refute_empty rows("-n", 0).grep(%r{Object#tax core/billing/tax.rb:1\z})
    end
  end

  def test_an_older_profile_has_the_root_of_a_rails_application
    save([own("A#a", "app/views/posts/a.rb")])
    assert_match(%r{A#a app/views/posts/a.rb}, rows.first)

    save([own("A#a", "packs/a/app/models/a.rb"), own("B#b")])
    assert_match(%r{A#a packs/a/app/models/a.rb}, rows.last)
  end

  def test_a_gem_answers_for_the_standard_library_and_for_the_loading_of_its_files
    boot = [own("<main>"), library("<top (required)>", "rails")]
    requiring = [*boot, library("Kernel#require", "zeitwerk"), library("Kernel#require", "bootsnap"),
                 { name: "block (2 levels) in Kernel.replace_require", file: "#{STDLIB}/bundled_gems.rb" }, core("Kernel#require")]
    set = { name: "Set#add", file: "#{STDLIB}/set.rb" }
    { ["rack"] => [[*requiring, library("<main>", "rack"), set], "#{GEMS}/rack-1.0/lib/rack.rb"],
      ["rack", :feature] => [requiring, "rack"],
      ["rack", :folder] => [requiring, "rack/utils"],
      ["nokogiri", :never_ran] => [[*requiring, library("Bootsnap::CompileCache::ISeq.fetch", "bootsnap")], "#{GEMS}/nokogiri-1.0/lib/n.so"],
      ["(application)"] => [requiring, "/srv/shop/app/models/shop.rb"],
      ["rails", :stdlib] => [[*requiring, { name: "<top (required)>", file: "#{STDLIB}/set.rb" }], "#{STDLIB}/set.rb"],
      ["rails", :unknown] => [requiring, "net/http"],
      ["rails", :no_context] => [requiring, nil],
      ["zeitwerk"] => [[*boot, library("Zeitwerk::Loader#setup", "zeitwerk"), set], nil],
      ["bundler"] => [[*requiring, { name: "<main>", file: "#{STDLIB}/bundler/setup.rb" }, set], "#{STDLIB}/bundler/setup.rb"],
      ["(stdlib)"] => [[set], nil] }.each do |(gem, example), (stack, required)|
      ProfileFile.new.sample(stack, work: { require: required }.compact, tid: 1).sample([library("Rack.x", "rack")]).save(tmp("profile.rbpf"))
      table = rows("--by", "gem", "--where", "thread=1")

      assert_equal "100.0% 10.0 ms 100.0% 10.0 ms #{gem}", table.first, example
      assert_empty table.drop(1).grep(/zeitwerk|bootsnap|stdlib/)
    end
  end

  private

  def own(name, file = "app/models/shop.rb") = { name:, file: "/srv/shop/#{file}", line: 1, first_line: 1 }
  def library(name, gem) = { name:, file: "#{GEMS}/#{gem}-1.0/lib/#{gem}.rb", line: 1, first_line: 1 }
  def core(name) = { name:, kind: "cfunc" }
  def save(*stacks) = stacks.reduce(ProfileFile.new) { |file, stack| file.sample(stack) }.save(tmp("profile.rbpf"))
  def rows(*arguments) = rbpf!("report", "--frames", "ruby", *arguments).stdout.lines.map { _1.split.join(" ") }.grep(/\A(\d+\.\d%|via )/)
end
