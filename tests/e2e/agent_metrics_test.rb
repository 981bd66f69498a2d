# frozen_string_literal: true

require "socket"

require_relative "../support/agent"
require_relative "../support/scrape"

class AgentMetricsTest < AgentCase
  include Scrape

  def start_agent(*flags) = super("--metrics", 0, *flags)
  def lost(metrics) = metrics.sum { |name, value| name.start_with?("samples_lost_total") ? value : 0 }

  def cost_and_size(agent)
    [Child.cpu_seconds(agent.pid), Dir.glob(tmp("out/*.rbpf")).sum { |file| File.size(file).fdiv(4096).ceil * 4096 }]
  end

  def server_of(agent)
    children = File.read("/proc/#{agent.pid}/task/#{agent.pid}/children").split
    Integer(children.find { |pid| File.read("/proc/#{pid}/comm") == "rbpf-metrics\n" })
  end

  def test_they_agree_with_the_folder_and_the_kernel
    agent = start_agent("-r", 999, "--cgroup", cgroup(2, "app"))
    ruby = start_ready(in_cgroup(cgroup(2, "app"), running(Rubies.default, BUSY)))
    first = scrape_until(agent, "it counted samples") { |metrics| metrics["samples_total"] > 1000 }
    worked = Child.cpu_seconds(ruby.pid)
    ruby.kill
    scrape_until(agent, "it saw the Ruby end") { |metrics| metrics["ruby_processes"].zero? }
    cost_before, size_before = cost_and_size(agent)
    2.times { scrape_anew(agent) }
    text = get(metrics_url(agent)).body
    cost_after, size_after = cost_and_size(agent)
    agent.stop.check
    last = parse_metrics(text)
    counters = report("out").counters

    assert_empty execute(need_tool("promtool"), "check", "metrics", input: text).check.stderr
    assert_equal 1, first["ruby_processes"]
    assert_equal [counters.samples, counters.lost, counters.unresolved],
                 [last["samples_total"], lost(last), last["samples_unresolved_total"]]
    assert_in_epsilon worked, last["sampled_cpu_seconds_total"], 0.25
    assert_includes cost_before..cost_after, last['cpu_seconds_total{part="loader"}']
    assert_includes 1e-4..worked, last['cpu_seconds_total{part="kernel"}']
    assert_operator last['resident_memory_bytes{part="loader"}'], :>, 1 << 20
    assert_includes size_before..size_after, last["folder_bytes"]
    assert_in_delta Time.now.to_f, last["last_write_timestamp_seconds"], Child::TIMEOUT
    first.each { |name, value| assert_operator last[name], :>=, value, name if name.include?("_total") }
  end

  def test_a_full_disk_shows_as_a_loss
    sleeper = start_script(Rubies.default, "puts 'ready'; sleep")
    mount("out", "-t", "tmpfs", "-o", "size=256k", "tmpfs")
    agent = start_agent("-m", "wall", "-p", sleeper.pid)
    reason = 'samples_lost_total{reason="not_written"}'
    assert_raises(Errno::ENOSPC) { File.write(tmp("out/filler"), "x" * (1 << 20)) }
    scrape_until(agent, "it counted a loss") { |metrics| metrics[reason].positive? }
    File.delete(tmp("out/filler"))
    agent.wait_for(/writing to out again/, stream: :stderr)
    metrics = scrape_anew(agent)
    agent.stop.check

    assert_equal report("out").counters.reasons["not_written"], metrics[reason]
  end

  def test_they_follow_an_outage_of_the_store
    store = start_store
    answers = [503]
    store.answer = proc { answers.first == 400 ? answers.shift : answers.first }
    agent = start_agent("--push", store.url, "--cgroup", cgroup(2, "app"))
    ruby = start_ready(in_cgroup(cgroup(2, "app"), running(Rubies.default, BUSY)))
    down = scrape_until(agent, "intervals waited") { |metrics| metrics["push_backlog_intervals"] >= 2 && metrics["push_services_failing"] == 1 }
    ruby.kill
    answers.replace([400])
    up = scrape_until(agent, "all had been pushed") do |metrics|
      metrics["ruby_processes"].zero? && metrics["push_backlog_intervals"].zero? &&
        metrics.values_at(*%w[delivered rejected].map { |outcome| %(push_samples_total{outcome="#{outcome}"}) }).sum == metrics["samples_total"]
    end
    execute(need_tool("promtool"), "check", "metrics", input: get(metrics_url(agent)).body).check
    agent.stop.check

    assert_equal 0, down["push_last_delivery_timestamp_seconds"]
    assert_operator down["push_backlog_age_seconds"], :>, 1
    assert_equal [0, 0], up.values_at("push_backlog_age_seconds", "push_services_failing")
    assert_in_delta Time.now.to_f, up["push_last_delivery_timestamp_seconds"], Child::TIMEOUT
    assert_equal store.samples, up['push_samples_total{outcome="delivered"}']
    assert_equal(store.requests.map(&:status).tally.values_at(200, 400, 503),
                 %w[delivered rejected failed].map { |outcome| up[%(push_requests_total{outcome="#{outcome}"})] })
  end

  def test_the_server_has_no_privileges_and_ends_with_the_agent
    agent = start_agent
    url = metrics_url(agent)
    server = server_of(agent)
    status = File.read("/proc/#{server}/status").scan(/^(\w+):\s*(.*?)\s*$/).to_h
    others = (Dir.children("/proc/#{server}/fd") - ["2"]).map { |fd| File.readlink("/proc/#{server}/fd/#{fd}")[/\A[^:]*/] }

    assert_equal "127.0.0.1", url.host
    assert_equal([["65534"] * 4] * 2, status.values_at("Uid", "Gid").map(&:split))
    assert_equal([0, 0, 0], status.values_at("CapPrm", "CapEff", "CapAmb").map(&:hex))
    assert_equal %w[1 2], status.values_at("NoNewPrivs", "Seccomp")
    assert_equal %w[socket socket], others

    agent.stop("KILL")
    assert_equal 0, Process.wait2(server).last.exitstatus # An orphan, so ours.
  end

  def test_clients_that_say_nothing_or_nonsense_keep_no_scrape_out
    agent = start_agent
    url = metrics_url(agent)
    silent = Array.new(200) { TCPSocket.new(url.host, url.port) }
    answers = ["\x16\x03\x01\x00", "a" * 8192, "GET / HTTP/1.0\r\n\r\n"].map do |request|
      TCPSocket.open(url.host, url.port) { |socket| socket.write(request) && socket.read[/\d{3}/] }
    end

    assert_equal [nil, "431", "404"], answers
    assert_equal 1 << 30, scrape_anew(agent)["folder_limit_bytes"]
    silent.each(&:close)
  end

  def test_sampling_goes_on_when_the_server_dies
    agent = start_agent
    Process.kill("KILL", server_of(agent))
    agent.wait_for(/the process that serves metrics has died/, stream: :stderr)
    start_script(Rubies.default, BUSY)
    agent.wait_until("it recorded") { report("out").samples("Object#spin").positive? }
    agent.stop.check
  end

  def test_an_address_that_will_not_do
    TCPServer.open("127.0.0.1", 0) do |taken|
      agent = rbpf("agent", "--dir", "out", "--metrics", taken.addr[1])
      assert_equal 1, agent.status
      assert_match(/--metrics: cannot listen on port #{taken.addr[1]} of 127.0.0.1: Address already in use/, agent.stderr)
    end
    agent = rbpf("agent", "--metrics", "localhost")
    assert_equal 2, agent.status
    assert_match(/'localhost' is not PORT or HOST:PORT/, agent.stderr)
  end
end
