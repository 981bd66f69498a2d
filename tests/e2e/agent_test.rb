# frozen_string_literal: true

require "time"

require_relative "../support/host"
require_relative "../support/profile_store"

class AgentTest < HostCase
  # Nothing that is pushed may go through a proxy of the machine's.
  DIRECT = { "no_proxy" => "*" }.freeze

  GENTLE = <<~RUBY
    def gentle = loop { spin(0.02) || sleep(0.05) }
    puts "ready"
    gentle
  RUBY

  def start_agent(*flags, dir: "out") = start_watching("agent", "--dir", dir, "--every", 1, *flags, env: DIRECT)
  def intervals(dir = "out") = Dir.glob("#{tmp(dir)}/*Z.rbpf")
  def start_store(kind = :pyroscope, **options) = adopt(ProfileStore.new(kind, **options))

  def wait_for_intervals(agent, count, dir = "out")
    seen = intervals(dir)
    agent.wait_until("#{count} more intervals") { (intervals(dir) - seen).size >= count }
  end

  def assert_all_pushed(store)
    assert_empty store.rejections
    assert_operator store.samples, :>, 0
    assert_equal report("out").samples, store.samples
  end

  def test_intervals_stand_alone_and_add_up
    agent = start_agent("-r", 999)
    work = execute(running(Rubies.default, "def work = spin(3.5)\nsleep 0.3\nmeasure('work') { work }")).check
    agent.stop.check
    parts = intervals.map { |file| report(file) }
    whole = report("out")

    assert_in_epsilon measured(work)["work"], whole.seconds("Object#work"), 0.03
    assert_operator parts.count { |part| part.samples("Object#work").positive? }, :>=, 3
    assert_equal([0o700, 0o600], [tmp("out"), intervals.first].map { |path| File.stat(path).mode & 0o777 })
    parts.each { |part| assert_equal [part.samples] * 2, [part.counters.samples, part.counters.taken - part.counters.lost] }
    assert_equal 1, whole.where("Object#work").map(&:process).uniq.size

    since, till = parts.values_at(1, 3).map { |part| format("@%d", (part.json["start_unix_ns"] / 1e9).round) }
    assert_in_delta parts[1..2].sum(&:seconds), report("out", "--since", since, "--until", till).seconds, 0.3
  end

  def test_each_interval_tells_of_a_lowered_rate
    agent = start_agent("--rate", 9999, "--max-overhead", 10)
    work = execute(running(Rubies.default, <<~RUBY)).check
      def work = spin(3.5)
      def descend(depth) = depth.zero? ? measure("work") { work } : descend(depth - 1)
      sleep 0.3
      descend(5000)
    RUBY
    agent.stop.check
    busy = intervals.select { |file| report(file).seconds("Object#work") > 0.5 }

    assert_in_epsilon measured(work)["work"], report("out").seconds("Object#work"), 0.1
    assert_operator busy.size, :>=, 2
    busy.each { |file| assert_match(/ at 9999 Hz \(at times [\d.]+ Hz\).*--max-overhead/m, rbpf!("report", file).stdout) }
  end

  def test_a_wait_is_shared_between_the_intervals_that_it_spans
    sleeper = start_script(Rubies.default, "def nap = sleep\nputs 'ready'\nnap")
    agent = start_agent("-m", "wall")
    wait_for_intervals(agent, 4)
    agent.stop.check
    parts = intervals[2..-2].map { |file| report(file) }

    refute_empty parts
    parts.each do |part|
      assert_in_delta part.json["duration_ns"] / 1e9, part.seconds("Object#nap") { |stack| stack.process.pid == sleeper.pid }, 0.1
    end
  end

  def test_keep_deletes_only_the_oldest_intervals
    other_files = %w[out/notes.txt out/mine.rbpf].map { |name| write(name, "x" * 100_000) }
    old = write("out/2020-01-01T00-00-00.000Z.rbpf", "x" * 100_000)
    agent = start_agent("--keep", "12K", "--no-native")
    first = (intervals - [old]).first
    agent.wait_until("it deleted its first interval") { !File.exist?(first) }
    agent.stop.check

    refute_path_exists old
    other_files.each { |path| assert_path_exists path }
    assert_includes 1..3, intervals.size
  end

  def test_a_killed_agent_loses_nothing_written
    start_script(Rubies.default, GENTLE)
    store = start_store
    store.answer = proc { 503 }
    agent = start_agent("--push", store.url)
    wait_for_intervals(agent, 2)
    assert_match(/another agent is writing to out/, rbpf("agent", "--dir", "out").stderr)
    before = agent.wait_until("it wrote the work") { report("out").samples("Object#gentle").nonzero? }
    agent.stop("KILL")

    assert_operator report("out").samples("Object#gentle"), :>=, before
    store.answer = nil
    start_agent("--push", store.url).stop.check
    assert_all_pushed store
  end

  def test_a_full_disk_loses_nothing_written
    disk = mount("disk", "-t", "tmpfs", "-o", "size=1m", "tmpfs")
    start_script(Rubies.default, GENTLE)
    agent = start_agent(dir: "disk")
    wait_for_intervals(agent, 2, "disk")
    written = intervals("disk")[0...-1].to_h { |file| [file, File.binread(file)] }
    assert_raises(Errno::ENOSPC) { File.write("#{disk}/filler", "x" * (1 << 20)) }
    agent.wait_for(/No space left/, stream: :stderr)
    sleep 2
    File.delete("#{disk}/filler")
    agent.wait_for(/writing to disk again/, stream: :stderr)
    wait_for_intervals(agent, 2, "disk")
    agent.stop.check

    written.each { |file, bytes| assert_equal bytes, File.binread(file) }
    assert_empty rbpf!("report", "disk").stderr
    assert_operator report(intervals("disk")[-2]).samples("Object#gentle"), :>, 0
  end

  %i[pyroscope parca].each do |kind|
    define_method("test_pushes_to_#{kind}") do
      store = start_store(kind)
      titled = %(Process.setproctitle("side\\xffkiq: 7.2 [1 of 5 busy]")\n#{GENTLE})
      { "shop-web.service" => GENTLE, "session.scope" => titled }.each do |name, source|
        # Of all its cgroups, a process goes by the one with the longest path.
        folder = cgroup(2, "#{'x' * 200}.slice/#{name}")
        start_ready(in_cgroup(folder, running(Rubies.default, source)))
      end
      agent = start_agent("--push", store.url, "--store", kind, "--push-label", "env=prod", "--push-tenant", "team-a")
      wait_for_intervals(agent, 3)
      agent.stop.check

      assert_all_pushed store
      busy = store.parts.select { |part| part.stacks.flatten.include?("Object#gentle") }
      assert_equal ["shop-web", 'side\xFFkiq'], busy.map { |part| part.labels["service_name"] }.uniq.sort
      assert_equal({ "__name__" => "process_cpu", "env" => "prod", "host" => Socket.gethostname,
                     "ruby_version" => Rubies.default.version }, busy.first.labels.except("service_name"))
      assert_equal "team-a", busy.first.headers["x-scope-orgid"]
    end
  end

  def test_pushes_allocations_beside_cpu_time
    store = start_store
    source = "KEPT = []\ndef hoard = KEPT << Array.new(300) { Object.new }\nputs 'ready'\nloop { hoard && spin(0.001) }"
    ruby = start_ready(running(Rubies.default, source))
    agent = start_agent("--alloc", "--push", store.url)
    wait_for_intervals(agent, 4)
    agent.stop.check
    cpu, memory = store.parts.group_by { |part| part.labels["__name__"] }.values_at("process_cpu", "memory")
    hoarding = memory.select { |part| part.stacks.flatten.include?("Object#hoard") }.last
    objects = report("out", "--metric", "objects")
    retained = objects.where { |stack| stack.process.pid == ruby.pid }.sum(&:retained_objects)

    assert_empty store.rejections
    assert_equal report("out").samples, cpu.sum(&:samples)
    assert_equal %w[alloc_objects alloc_space inuse_objects inuse_space], (hoarding.pprof.sample_type.map { hoarding.text(_1.type) })
    assert_equal objects.stacks.sum(&:objects), memory.sum(&:samples)
    assert_operator retained, :>, 0
    assert_equal retained, (hoarding.pprof.sample.sum { |sample| sample.value[2] })
  end

  # Leaves in the folder, as an earlier agent might have, an interval with these stacks.
  def leave_interval(stacks)
    write("stacks.collapsed", stacks.map { |frames| "#{frames.join(';')} 1\n" }.join)
    rbpf!("record", "-o", "clock.rbpf", "--", running(Rubies.default, ""))
    FileUtils.mkdir_p(tmp("out"))
    rbpf!("report", "clock.rbpf", "stacks.collapsed", "-o", "out/2020-01-01T00-00-00.000Z.rbpf")
  end

  def test_large_intervals_are_split_and_deep_stacks_keep_both_ends
    many = Array.new(20_000) { |number| ["root", "small_#{number}"] }
    long = Array.new(3000) { |number| ["root", "long_#{number}_#{'x' * 1500}"] }
    leave_interval([*many, *long, ["root", *["middle"] * 3000, "leaf"]])
    store = start_store
    agent = start_agent("--push", store.url, "--service", "shop")
    agent.wait_until("it pushed them") { store.samples > 23_000 || store.rejections.any? }
    agent.stop.check

    assert_all_pushed store
    deep = store.parts.flat_map(&:stacks).max_by(&:size)
    assert_equal [1000, "root", "[truncated]", "leaf"], [deep.size, *deep.values_at(0, 500, -1)]
  end

  def test_intervals_wait_for_a_store_that_is_down
    start_script(Rubies.default, GENTLE)
    store = start_store
    agent = start_agent("--push", store.url)
    agent.wait_until("its first push") { store.parts.any? }
    store.answer = proc { 429 }
    agent.wait_for(/cannot push.*status 429/, stream: :stderr)
    refused = store.requests.size
    store.answer = nil
    agent.wait_for(/pushing again/, stream: :stderr)
    agent.stop.check

    assert_operator store.requests[refused] - store.requests[refused - 1], :>=, 3, "Retry-After"
    assert_all_pushed store
  end

  def test_a_store_that_hangs_does_not_stall_sampling
    store = start_store
    store.answer = proc { sleep }
    start_script(Rubies.default, GENTLE)
    agent = start_agent("--push", store.url, "-r", 999)
    agent.wait_until("its first push") { store.requests.any? }
    work = execute(running(Rubies.default, "def work = spin(2)\nsleep 0.3\nmeasure('work') { work }")).check
    pusher = Dir.glob("/proc/[0-9]*/status").map { |path| File.read(path) }.grep(/^Name:\trbpf-push/).first
    agent.stop.check

    assert_in_epsilon measured(work)["work"], report("out").seconds("Object#work"), 0.03
    assert_match(/left for the next agent/, agent.stderr)
    assert_match(/^CapPrm:\t0+4$/, pusher)
  end

  def test_a_rejected_profile_holds_up_no_other
    start_script(Rubies.default, GENTLE)
    store = start_store
    store.answer = proc { 400 if store.requests.size == 1 }
    agent = start_agent("--push", store.url)
    agent.wait_until("a later push") { store.parts.any? }

    assert_match(/the store rejects service .* status 400, as the test wishes/, agent.stop.check.stderr)
  end

  def certificate(name)
    key = OpenSSL::PKey::EC.generate("prime256v1")
    certificate = OpenSSL::X509::Certificate.new
    certificate.version = 2
    certificate.subject = certificate.issuer = OpenSSL::X509::Name.parse("/CN=#{name}")
    certificate.public_key = key
    certificate.not_before = Time.now - 60
    certificate.not_after = Time.now + 3600
    certificate.add_extension(OpenSSL::X509::ExtensionFactory.new.create_extension("subjectAltName", "IP:127.0.0.1"))
    write("#{name}.pem", certificate.sign(key, "SHA256").to_pem + key.to_pem)
    [certificate, key]
  end

  def test_tls_and_credentials
    tls = OpenSSL::SSL::SSLContext.new
    tls.cert, tls.key = certificate("store")
    tls.cert_store = OpenSSL::X509::Store.new.add_cert(certificate("client").first)
    tls.verify_mode = OpenSSL::SSL::VERIFY_PEER | OpenSSL::SSL::VERIFY_FAIL_IF_NO_PEER_CERT
    store = start_store(tls:)
    start_script(Rubies.default, GENTLE)
    flags = ["--push", store.url, "--push-auth", write("auth", "me:s3:cret\n"), "--push-cert", "client.pem"]
    wary = start_agent(*flags)
    wary.wait_for(/cannot push.*certificate/, stream: :stderr)
    wary.stop.check
    assert_empty store.requests

    agent = start_agent(*flags, "--push-ca", "store.pem")
    agent.wait_until("its first push") { store.parts.any? }
    File.rename(write("new", "\uFEFFt0ken\r\n"), tmp("auth"))
    agent.wait_until("it took up the new token") { store.parts.last.headers["authorization"] == "Bearer t0ken" }
    agent.stop.check

    assert_equal "Basic #{['me:s3:cret'].pack('m0')}", store.parts.first.headers["authorization"]
    refute_match(/s3:cret|t0ken|#{['me:s3:cret'].pack('m0')}/, wary.stderr + agent.stderr)
    assert_all_pushed store
  end

  def test_the_capabilities_of_the_systemd_unit_are_enough
    unit = File.read("#{Paths::ROOT}/deploy/rbpf-agent.service")
    capabilities = unit[/^AmbientCapabilities=(.*)/, 1].downcase.gsub("cap_", "+").tr(" ", ",")
    capabilities += ",+sys_admin" if File.read("/proc/sys/kernel/perf_event_paranoid").to_i > 2
    start_ready(in_debian(13, BUSY))
    FileUtils.cp(Paths::RBPF, tmp("rbpf"))
    FileUtils.chown(65_534, 65_534, tmp)
    store = start_store
    agent = start("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs",
                  "--inh-caps", capabilities, "--ambient-caps", capabilities,
                  tmp("rbpf"), "agent", "--dir", "out", "--every", 1, "--push", store.url, env: DIRECT)
    agent.wait_until("it pushed the work") { store.parts.any? { |part| part.stacks.flatten.include?("Object#spin") } }
    agent.stop.check

    assert_busy report("out")
    refute_match(/cannot/, agent.stderr)
  end

  def test_labels_of_the_program_are_made_fit_for_a_store
    store = start_store
    agent = start_agent("--push", store.url, "--label", "job.kind", "--label", "host")
    start_script(Rubies.default, <<~RUBY)
      require #{Paths.workload('markers.rb').inspect}
      Thread.current[:"job.kind"] = "mail"
      Thread.current[:host] = "shop"
      class PostsController < ActionController::Metal
        def index(_) = query("SELECT 1") { eval #{GENTLE.inspect} }
      end
      request(PostsController, :index)
    RUBY
    wanted = { "state" => "running", "job_kind" => "mail", "label_host" => "shop", "endpoint" => "PostsController#index" }
    agent.wait_until("it pushed them") do
      store.rejections.any? || store.parts.any? { |part| part.pprof.sample.any? { |sample| part.sample_labels(sample) == wanted } }
    end
    agent.stop.check

    assert_all_pushed store
  end

  def test_mistakes_are_found_at_the_start
    url = start_store.url
    { %w[--every 10ms] => /from 1s to 1h/, %w[--keep 0] => /--keep/, %w[--service a] => /need --push/,
      %w[--push ftp://127.0.0.1] => /begins with http/, ["--push", url.sub("//", "//me:pw@")] => /--push-auth/,
      ["--push", url, "--store", "x"] => /pyroscope or parca/, ["--push", url, "--push-label", "a-b=c"] => /NAME=VALUE/,
      ["--push", url, "--push-tenant", "a\r\nX: y"] => /printable/ }.each do |flags, complaint|
      child = rbpf("agent", "--dir", "out", *flags)
      assert_equal 2, child.status, child
      assert_match complaint, child.stderr
    end
    { ["--dir", write("file", "")] => /Not a directory/, %w[--dir no/such] => /--dir: .*No such file/,
      ["--push", url, "--push-auth", "missing"] => /cannot read the credentials/,
      ["--push", url, "--push-auth", write("two", "a\nb\n")] => /one line/ }.each do |flags, complaint|
      child = rbpf("agent", "--dir", "out", *flags, env: DIRECT)
      assert_equal 1, child.status, child
      assert_match complaint, child.stderr
    end
  end
end
