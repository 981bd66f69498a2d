# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/node_tests"
require_relative "../support/shop_profile"

# Each format in the program that is meant to read it. page_test.rb has the page.
class ViewersTest < E2ETest
  include NodeTests

  def setup = ShopProfile.build.save(tmp("profile.rbpf"))

  def test_pprof_in_go
    rbpf!("report", "-o", "profile.pb.gz")
    pprof = ->(*flags) { execute(need_tool("go"), "tool", "pprof", *flags, "profile.pb.gz").check.stdout }

    assert_match(/Type: wall.*1000ms total.*400ms +40.00% +Shop#total.*1000ms +100% +<main>/m, pprof["-top", "-unit=ms"])
    assert_match(/300ms +30.00% +Shop#total \S+shop.rb:11/, pprof["-top", "-lines", "-unit=ms"])
    assert_match(/accounting for 100ms/, pprof["-top", "-unit=ms", "-tagfocus=state=gc_mark"])
    assert_match(/endpoint: Total 900.*600\S+ \(66.67%\): cart.*thread: .*web-1/m, pprof["-tags", "-unit=ms"])
    assert_match(%r{/lib/libz.so.1 1f95}, pprof["-raw"])
  end

  def test_svg_is_well_formed_and_to_scale
    rbpf!("report", "-o", "profile.svg")
    query = ->(path) { xpath("profile.svg", path) }
    box = ->(name) { "//*[*[local-name()='title'][starts-with(., '#{name} (')]]" }
    width = ->(name) { Float(query["#{box[name]}/*/@width"]) }

    assert_in_delta 0.4, width["Shop#total"] / width["<main>"], 0.002
    assert_equal "#{ShopProfile::AWKWARD.first} (100 ms, 10.00%)", query["#{box[ShopProfile::AWKWARD.first]}/*"]
    assert_equal "0", query["count(//*[local-name()='script' or local-name()='img'])"]
    colours = ["Shop#total", "Rack::Deflater#call", "JSON.parse", "deflate", "ksys_read", "[GC mark]"].map { query["#{box[_1]}/*/@fill"] }

    assert_equal colours, colours.uniq.grep(/\A#\h{6}\z/)
  end

  def test_speedscope_by_its_schema_and_in_chromium
    rbpf!("report", "-o", "profile.speedscope.json")

    assert_node_tests_pass "speedscope", browser: "chromium"
  end

  def test_speedscope_adds_up_the_stacks_of_too_many_threads
    (1..300).reduce(ProfileFile.new) { |file, tid| file.sample(%w[a b], tid:) }.save(tmp("profile.rbpf"))
    child = rbpf!("report", "--format", "speedscope")

    assert_equal [[3_000_000_000]], JSON.parse(child.stdout)["profiles"].map { _1["weights"] }
    assert_match(/added up/, child.stderr)
  end

  def test_firefox_in_the_profiler_s_own_client
    rbpf!("report", "-o", "profile.firefox.json")
    with_firefox_profiler do |ask|
      assert_match(/puma: worker 0 \[pid 100\].*web-1 \[tid 101\] - 600.*web-2 \[tid 201\] - 200/m, ask["profile", "info"].stdout)
      totals = JSON.parse(ask["thread", "functions", "--thread", "t-0", "--json"].stdout)["functions"]
      markers = %w[t-0 t-1].flat_map { JSON.parse(ask["thread", "markers", "--thread", _1, "--json"].stdout)["byType"] }

      assert_equal [60, 40, 20], totals.to_h { _1.values_at("name", "totalSamples") }.values_at("<main>", "Shop#total", "deflate")
      assert_equal({ "GC mark" => [300, 100], "GVL released" => [400, 200], "I/O wait" => [200, 100], "GVL wait" => [300, 100] },
                   markers.to_h { [_1["markerName"], _1["topMarkers"].first.values_at("start", "duration")] })
    end
  end

  private

  # The client starts a daemon, and on a busy machine gives up waiting for it too soon.
  def with_firefox_profiler
    client = [node, "#{WEB}/node_modules/.bin/profiler-cli"]
    env = { "PROFILER_CLI_SESSION_DIR" => tmp("sessions"), "PROFILER_CLI_NO_SYMBOLICATE" => "1" }
    ask = ->(*words) { execute(client, *words, env:) }
    loading = ask["load", "profile.firefox.json"]
    loading.check unless loading.stderr.include?("did not become ready")
    deadline = Child.now + Child::TIMEOUT
    sleep 0.1 until ask["profile", "info"].success? || Child.now > deadline
    yield ->(*words) { ask[*words].check }
  ensure
    ask&.call("stop", "--all")
  end
end
