# frozen_string_literal: true

require_relative "../support/profile_store"
require_relative "../support/scrape"
require_relative "../support/systemd"

# deploy/rbpf-agent.service, as it is shipped, under real systemd.
class SystemdTest < SystemdCase
  include Scrape

  # The bits of the capabilities that docs/install.md lists.
  DAC_READ_SEARCH = 1 << 2
  SYS_ADMIN = 1 << 21
  CAPABILITIES = DAC_READ_SEARCH | [19, 23, 34, 38, 39, 40].sum { |bit| 1 << bit }

  def paranoid? = File.read("/proc/sys/kernel/perf_event_paranoid").to_i > 2

  def install_agent
    install("/local/bin/rbpf", File.binread(Paths::RBPF), mode: 0o755)
    install("/etc/systemd/system/rbpf-agent.service", File.read("#{Paths::ROOT}/deploy/rbpf-agent.service"))
    return unless paranoid?

    # The unit's own advice for such a kernel.
    install("/etc/systemd/system/rbpf-agent.service.d/paranoid.conf",
            "[Service]\nAmbientCapabilities=CAP_SYS_ADMIN\nCapabilityBoundingSet=CAP_SYS_ADMIN\n")
  end

  # The leak check of a sanitized build would call ptrace, which the unit forbids.
  def configure(options) = install("/etc/default/rbpf", %(RBPF_OPTIONS="#{options}"\nLSAN_OPTIONS=detect_leaks=0\n))

  # The application is another user's, in a folder that the unit hides from the agent.
  def install_ruby(name)
    install("/home/deploy/app/spin.rb", File.read(Paths.workload("spin.rb")))
    install("/home/deploy/app/main.rb", BUSY.sub("spin(0.01)", "spin(0.01); sleep 0.03"))
    install("/home/deploy/app/config/application.rb", "class Blog < Rails::Application\nend\n")
    install("/etc/systemd/system/#{name}.service", <<~UNIT)
      [Service]
      User=nobody
      WorkingDirectory=/home/deploy/app
      ExecStart=#{File.realpath(Rubies['system'].path)} --disable-gems -r./spin.rb main.rb
    UNIT
  end

  def busy_services(parts) = parts.select { |part| part.stacks.flatten.include?("Object#spin") }.map { |part| part.service }.uniq

  def assert_privileges
    agent, *helpers = statuses("rbpf-agent")
    user = Integer(agent["Uid"].split.first)

    assert_includes 61_184..65_519, user, "systemd's range of dynamic users"
    assert_equal([CAPABILITIES | (paranoid? ? SYS_ADMIN : 0)] * 3, agent.values_at("CapEff", "CapPrm", "CapBnd").map(&:hex))
    assert_equal([0, DAC_READ_SEARCH], helpers.map { |status| status["CapPrm"].hex }.sort)
    [agent, *helpers].each { |status| assert_equal [[user.to_s] * 4, "1", "2"], [status["Uid"].split, *status.values_at("NoNewPrivs", "Seccomp")] }
  end

  def test_the_unit_profiles_pushes_restarts_and_stops
    install_agent
    %w[shop-web cron].each { |name| install_ruby(name) }
    boot
    store = adopt(ProfileStore.new(:pyroscope))
    configure("--every 1s --push #{store.url} --metrics 9464")
    systemctl("start", "shop-web")
    systemctl("enable", "--now", "rbpf-agent")
    systemctl("start", "cron")
    wait_until("both services were pushed") { busy_services(store.parts).size == 2 }

    assert_equal %w[blog-main.rb shop-web], busy_services(store.parts).sort, journal
    assert_privileges
    wait_until("its metrics counted both") { parse_metrics(get(URI("http://127.0.0.1:9464/metrics")).body)["ruby_processes"] == 2 }

    systemctl("kill", "--kill-whom=main", "--signal=KILL", "rbpf-agent")
    killed = Time.now.to_f * 1e9
    wait_until("the next agent pushed") { busy_services(store.parts.select { |part| part.time_ns > killed }).size == 2 }
    assert_equal %w[1 running], unit("rbpf-agent").values_at("NRestarts", "SubState")

    systemctl("stop", "rbpf-agent")
    assert_equal %w[inactive success 0], unit("rbpf-agent").values_at("ActiveState", "Result", "ExecMainStatus"), journal
    folder = inside("/var/lib/rbpf")
    assert_equal 0o700, File.stat(folder).mode & 0o777
    assert_busy report(folder)
    assert_operator report(folder, frames: "all").where("Object#spin") { |stack| stack.include?("ruby_run_node") }.size, :>, 0
    # A request that was under way at the kill is sent again.
    assert_empty store.rejections.grep_v(/a different time/)
    assert_equal report(folder).samples, store.samples
    refute_match(/cannot|denied|not permitted|not implemented/i, journal)

    # Starting again would not mend a wrong option.
    configure("--no-such-option")
    systemctl("start", "rbpf-agent")
    wait_until("the unit failed") { unit("rbpf-agent")["ActiveState"] == "failed" }
    assert_equal %w[2 0], unit("rbpf-agent").values_at("ExecMainStatus", "NRestarts")
  end
end
