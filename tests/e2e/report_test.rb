# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/shop_profile"

# `rbpf report` as text, its filters, and the files that it writes.
class ReportTest < E2ETest
  NOBODY = 65_534
  SUDO = { "SUDO_UID" => "1234", "SUDO_GID" => "2345" }.freeze

  def setup = ShopProfile.build.save(tmp("profile.rbpf"))

  def test_methods_own_the_native_time_below_them
    lines = text

    assert_equal "1.00 s of wall time in 100 samples", lines.first
    assert_includes lines, "40.0% 400 ms 40.0% 400 ms 75% running Shop#total lib/shop.rb:10"
    assert_includes lines, "20.0% 200 ms 20.0% 200 ms 100% nogvl Zlib.deflate"
    assert_includes lines, "100.0% 1.00 s Shop#serve lib/shop.rb:2"
    assert_includes lines, "20.0% 200 ms deflate libz.so.1 Zlib.deflate (100%)"
    assert_empty text("--frames", "ruby").grep(/libz|Native/)
  end

  def test_the_header_is_three_lines_and_then_what_is_wrong
    header = rbpf!("report", env: { "TZ" => "UTC" }).stdout.lines.first(7).join

    assert_equal <<~TEXT, header
      1.00 s of wall time in 100 samples
      Recorded    600 ms at 100 Hz, from 2023-11-14 22:13:20 UTC: puma: worker 0, 2 processes, in /srv/shop/
      States      running 50.0%, nogvl 20.0%, gc_mark 10.0%, gvl_wait 10.0%, io 10.0%

      2 samples were lost because rbpf could not read samples as fast as they came; lower the rate (ring_full).
      Note: Process 300 was refused: it is not Ruby

    TEXT
    assert_equal ["Selected 60.0% of 1.00 s, pid=100; running 50.0%, nogvl 33.3%, gc_mark 16.7%", ""], text("--where", "pid=100")[2, 2]
    assert_empty ["Host web-1", "Samples 102 taken, 100 recorded, 2 lost, 0 truncated, 0 unresolved"] - text("--verbose")
  end

  def test_harmless_reasons_are_behind_verbose
    { ["native_no_rule", 500] => false, ["method_gone", 9] => false, ["method_gone", 10] => true, ["stalled", 1] => true,
      ["of_a_newer_rbpf", 1] => true }.each do |(reason, lost), is_shown|
      ProfileFile.new(reason:, lost:).sample(%w[a], count: 1000).save(tmp("profile.rbpf"))
      sentence = /#{lost} [a-z ]+ (was|were) .*\(#{reason}\)\.\z/

      assert_equal is_shown, text.any?(sentence), reason
      assert_equal 1, text("--verbose").grep(sentence).size
    end
  end

  def test_every_reason_has_a_sentence
    File.read("#{Paths::ROOT}/include/reasons.h").scan(/"(\w+)"/).flatten.each do |reason|
      ProfileFile.new(reason:, lost: 1).sample(%w[a]).save(tmp("profile.rbpf"))

      refute_match(/another reason/, text("--verbose").grep(/\AReasons/).fetch(0))
    end
  end

  def test_lines_gems_and_files
    assert_includes text("--lines"), "30.0% 300 ms 30.0% 300 ms 100% running Shop#total lib/shop.rb:11"
    assert_match(/lines are approximate/, text("--lines").last)
    assert_equal ["80.0% 800 ms 100.0% 1.00 s 38% running (application)", "20.0% 200 ms 20.0% 200 ms nogvl rack"].sort,
                 text("--by", "gem", "--frames", "ruby").grep(/\A\d+\.\d%/).sort
    assert_includes text("--by", "file", "--frames", "ruby"), "20.0% 200 ms 20.0% 200 ms nogvl rack-3.0.8/lib/rack/deflater.rb"
  end

  def test_recursion_counts_once
    ProfileFile.new.sample(%w[a b a b], count: 3).sample(%w[a]).save(tmp("profile.rbpf"))

    assert_equal ["75.0% 30.0 ms 75.0% 30.0 ms b", "25.0% 10.0 ms 100.0% 40.0 ms a"], text.last(2)
    assert_equal ["100.0% 40.0 ms 100.0% (the root)", "75.0% 30.0 ms 75.0% b"], text("--callers", "a")[-3, 2]
  end

  def test_the_call_tree
    tree = rbpf!("report", "--tree", "--frames", "ruby", "--min-percent", 15).stdout

    assert_equal <<~TREE, tree.lines.grep(/\A *\d+\.\d%/).join
      100.0%   1.00 s                   <main>  server.rb
      100.0%   1.00 s                   Shop#serve  lib/shop.rb:2
       40.0%   400 ms   30.0%   300 ms  |- Shop#total  lib/shop.rb:10
       30.0%   300 ms                   |- Shop#load  lib/shop.rb:16
       20.0%   200 ms   20.0%   200 ms  |  JSON.parse  ruby/3.4.0/json/common.rb:215
       20.0%   200 ms                   `- Rack::Deflater#call  rack-3.0.8/lib/rack/deflater.rb:40
       20.0%   200 ms                      Zlib.deflate
       20.0%   200 ms   20.0%   200 ms     [without the GVL]
    TREE
  end

  def test_runs_of_library_frames_fold
    middleware = (1..9).map { |i| { name: "Layer#{i}#call", file: "#{ShopProfile::GEMS}/rack-3.0.8/lib/rack.rb" } }
    ProfileFile.new.sample([*middleware, "App#call"]).save(tmp("profile.rbpf"))

    assert_includes text("--tree"), "... 8 library frames"
    assert_equal 9, text("--tree", "--no-fold").grep(/Layer/).size
  end

  def test_a_rails_template_is_one_method_in_every_worker
    names = %w[_app_views_a_html_erb___1616215335975535347_4856 _app_views_a_html_erb__4518298661044480654_4368]
    names.reduce(ProfileFile.new) { |file, name| file.sample([{ name:, file: "a.html.erb" }]) }.save(tmp("profile.rbpf"))

    assert_equal "100.0% 20.0 ms 100.0% 20.0 ms a.html.erb a.html.erb", text.last
    assert_equal "_app_views_a_html_erb 2\n", rbpf!("report", "--format", "collapsed").stdout
    assert_equal names, report.frames.map(&:name)
  end

  def test_callers_and_callees
    assert_equal ["20.0% 200 ms 66.7% JSON.parse ruby/3.4.0/json/common.rb:215", "10.0% 100 ms 33.3% IO#read"],
                 text("--callees", "Shop#load").last(2)
    assert_equal "10.0% 100 ms 100.0% Shop#load lib/shop.rb:16", text("--callers", "IO#read").last
    assert_match(/no sampled method matches 'Nothing'/, rbpf("report", "--callers", "Nothing").stderr)
  end

  def test_frames
    names = ->(frames) { report(frames:).where("IO#read").first.names }

    assert_equal %w[<main> Shop#serve Shop#load IO#read], names["ruby"]
    assert_equal [*names["ruby"], "read", "ksys_read"], names["mixed"]
    assert_equal ["vm_exec_core", *names["mixed"]], names["all"]
  end

  def test_filters
    { %w[--where pid=200] => 40, %w[--where thread=web-1] => 60, %w[--where thread=201] => 40,
      %w[--where state=gc] => 10, %w[--where state!=running] => 50, %w[--where container=c0ffee] => 40,
      %w[--where label.endpoint=cart] => 60, %w[--where label.endpoint=] => 10,
      %w[--where state=io --where state=nogvl] => 30, %w[--where state=running --where pid=100] => 30,
      %w[--focus Shop#load] => 30, %w[--focus total|load --ignore IO#read] => 60, %w[--focus <=>] => 10,
      %w[--focus rack-3] => 20, %w[--focus ksys_read] => 10, %w[--ignore Absent] => 100,
      %w[--focus Absent] => 0 }.each do |flags, samples|
      assert_equal samples, report(*flags).samples, flags.join(" ")
    end
  end

  def test_groups
    assert_equal ["60.0% 600 ms 60 cart", "30.0% 300 ms 30 search", "10.0% 100 ms 10 (none)"],
                 text("--by", "label.endpoint").drop_while { _1 != "Total Samples label.endpoint" }[1, 3]
    assert_equal({ "100" => 60, "200" => 40 }, report("--by", "pid").json["groups"].to_h { _1.values_at("value", "samples") })
    assert_includes text("--by", "state", "--format", "collapsed"), "[state=gc_mark];<main>;Shop#serve;Shop#total 10"
  end

  def test_names_stay_text
    [[], %w[--tree], %w[--format collapsed], %w[--callees Term]].each do |flags|
      output = rbpf!("report", *flags).stdout

      assert_predicate output, :valid_encoding?
      assert_includes output, 'Term#\x1B[31m\x0A'
    end
    assert_equal [*ShopProfile::AWKWARD[0, 3], 'Bad#\xFF\xFE', *ShopProfile::AWKWARD[4, 2]],
                 report.where("Café#🎉").first.names.last(6)
  end

  def test_an_empty_profile_makes_every_format
    ProfileFile.new.save(tmp("profile.rbpf"))

    assert_equal "No samples", text.first
    assert_empty report.stacks
    %w[html svg pb.gz speedscope.json firefox.json rbpf].each do |suffix|
      rbpf!("report", "-o", "empty.#{suffix}")

      assert_operator File.size(tmp("empty.#{suffix}")), :>, 0
    end
  end

  def test_wrong_usage
    { %w[--format png] => /unknown format/, %w[-o x.png] => /cannot tell a format/, %w[--frames c] => /ruby, mixed or all/,
      %w[--where host=a] => /unknown key/, %w[--where state=busy] => /unknown state/, %w[--where pid] => /KEY=VALUE/,
      %w[--by colour] => /--by takes/, %w[--tree --lines] => /choose one/, %w[--tree -o x.svg] => /text format/,
      %w[--since noon] => /not a time/, %w[--since 1m --until 5m] => /later than/, %w[--nope] => /unknown.*--nope/,
      %w[-x] => /unknown option -x/, %w[--limit] => /needs a value/, %w[--tree=1] => /takes no value/ }.each do |flags, message|
      child = rbpf("report", *flags)

      assert_equal [2, ""], [child.status, child.stdout], child
      assert_match message, child.stderr
    end
  end

  def test_a_failure_leaves_the_earlier_output_and_nothing_else
    write("out.txt", "earlier")

    assert_equal 1, rbpf("report", "missing.rbpf", "-o", "out.txt").status
    assert_equal "earlier", File.read(tmp("out.txt"))
    assert_equal %w[out.txt profile.rbpf], Dir.children(tmp).sort
    assert_match(%r{cannot write no/out.txt: No such file}, rbpf("report", "-o", "no/out.txt").stderr)
    assert_match(/No space left/, rbpf("report", "-o", "/dev/full").stderr)
  end

  def test_devices_and_own_links_are_written_through
    File.symlink("real.txt", tmp("link.txt"))
    rbpf!("report", "-o", "link.txt")

    assert_equal rbpf!("report").stdout, File.read(tmp("real.txt"), encoding: "UTF-8")
    assert_equal rbpf!("report").stdout, rbpf!("report", "-o", "/dev/stdout").stdout
    assert_equal rbpf!("report").stdout, rbpf!("report", "-o", "/dev/stderr").stderr
    assert_empty rbpf!("report", "-o", "/dev/null").stdout
  end

  def test_output_is_private_to_whoever_ran_sudo
    need_root
    rbpf!("report", "-o", "out.txt", env: SUDO)

    assert_equal [1234, 2345, 0o600], File.stat(tmp("out.txt")).then { [_1.uid, _1.gid, _1.mode & 0o777] }
  end

  def test_another_user_s_link_is_not_followed
    need_root
    write("precious/file.txt", "precious")
    { "file.txt" => "precious/file.txt", "folder" => "precious" }.each do |link, target|
      File.symlink(target, tmp(link))
      File.lchown(NOBODY, NOBODY, tmp(link))
    end

    %w[file.txt folder/file.txt].each { assert_match(/link that user #{NOBODY} made/, rbpf("report", "-o", _1).stderr) }
    assert_equal "precious", File.read(tmp("precious/file.txt"))
  end

  private

  def text(*arguments) = rbpf!("report", *arguments).stdout.lines.map { |line| line.split.join(" ") }
end
