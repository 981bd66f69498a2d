# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Lines at and below zero, which a template gets when it is compiled with a preamble.
class LinesTest < E2ETest
  include Scripts

  # A call from each line from -3 to 1. Each prints the line that Ruby gives for it.
  TEMPLATE = <<~'RUBY'
    calls = (1..5).map { |n| "part#{n}" }
    calls.each { |name| eval "def #{name}; puts caller_locations(1, 1)[0].lineno; spin(0.03); end" }
    Object.class_eval(["def page", *calls, "end"].join("\n"), "page.haml", -4)
    spin(0.05)
    page
    spin(0.05)
  RUBY

  each_ruby("negative lines equal caller_locations", Rubies.packaged) do |ruby|
    profile, child = record_script(ruby, TEMPLATE)
    seen = (1..5).map { |n| profile.where("Object#part#{n}").map { _1.frames.find { |frame| frame.name == "Object#page" }.line }.uniq }

    assert_equal child.stdout.lines.map { [Integer(_1).nonzero?] }, seen
    assert_match(/Object#page +page.haml:-4$/, rbpf!("report", "-n", 0).stdout)
  end

  def test_every_format_has_the_sign
    write("page.haml", "%h1 Title\n%p Text\n")
    record_script(Rubies.default, TEMPLATE)
    output = ->(*flags) { rbpf!("report", *flags).stdout }
    firefox = JSON.parse(output["--format", "firefox"])["shared"]

    assert_match(/Object#page +page.haml:-3$/, output["--lines", "-n", 0])
    assert_includes output["--lines", "--format", "collapsed"], "Object#page - page.haml:-3;"
    assert_includes JSON.parse(output["--format", "speedscope"])["shared"]["frames"], { "name" => "Object#page", "file" => "page.haml", "line" => -4 }
    assert_equal [-3, -4], [firefox["frameTable"]["line"], firefox["funcTable"]["lineNumber"]].map { _1.compact.min }
    assert_equal [["-3", ""], ["-2", ""], ["-1", ""], ["1", "%h1 Title"], ["2", "%p Text"]],
                 rbpf!("annotate", "--method", "Object#page").stdout.scan(/(-?\d+) \| (.*)/)
    rbpf!("report", "-o", "profile.pb.gz")

    assert_match(/Object#page page.haml:-3\b.* s=-4/, execute(need_tool("go"), "tool", "pprof", "-raw", "profile.pb.gz").check.stdout)
  end
end
