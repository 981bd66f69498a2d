# frozen_string_literal: true

require_relative "../support/agent"

# A running agent and a store, from the sample to the request.
class PushTest < AgentCase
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
                     "ruby_version" => Rubies.default.version }, busy.first.labels.except("service_name", "state"))
      assert_equal "team-a", busy.first.headers["x-scope-orgid"]
    end
  end

  # An endpoint and a job, each with a query and labels of the program's, that allocate and keep.
  SHOP = <<~RUBY.freeze
    require #{Paths.workload('markers.rb').inspect}
    KEPT = []
    def hoard = KEPT << Array.new(300) { Object.new }
    class PostsController < ActionController::Metal
      def index(_) = query("SELECT 1 FROM posts") { 5.times { hoard && spin(0.002) } }
    end
    class MailJob
      include ActiveJob::Execution
      def perform = 5.times { hoard && spin(0.002) }
    end
    { "job.kind": "mail", host: "shop", query: "SELECT 2", run: "r-17" }.each { |key, value| Thread.current[key] = value }
    puts "ready"
    loop { request(PostsController, :index) && MailJob.new.perform_now && sleep(0.005) }
  RUBY

  def by_work(things) = things.group_by { yield(_1).values_at("endpoint", "job") }

  def assert_same_totals(store, type, stacks, field)
    written = by_work(stacks) { _1[:context] || {} }.transform_values { |own| own.sum { _1[field] || 0 } }
    pushed = by_work(store.rows, &:labels).transform_values { |rows| rows.sum { _1.amounts.fetch(type, 0) } }
    assert_equal written.reject { _2.zero? }, pushed.reject { _2.zero? }, type
    [["PostsController#index", nil], [nil, "MailJob"]].each { |work| assert_operator pushed.fetch(work), :>, 0 }
  end

  def test_endpoints_jobs_allocations_and_labels_reach_every_store
    start_script(Rubies.default, SHOP)
    agent = start_agent("--alloc", *%w[job.kind host query run].flat_map { ["--label", _1] })
    agent.wait_until("the endpoint and the job had objects that survived") do
      report("out", "--metric", "objects").where { _1.retained_objects.positive? }.filter_map { _1[:context]&.slice("endpoint", "job") }
                                          .flat_map(&:keys).uniq.size == 2
    end
    wait_for_intervals(agent, 1)
    agent.stop.check
    time = report("out").stacks
    objects = report("out", "--metric", "objects").stacks
    surviving = intervals.flat_map { |file| report(file, "--metric", "objects").stacks }
    assert(time.any? { _1[:context]&.key?("query") })

    ProfileStore::KINDS.each do |kind|
      FileUtils.rm_f(tmp("out/.pushed"))
      said = push_once(store = start_store(kind))
      assert_empty store.rejections
      assert_same_totals store, "samples", time, :samples
      { "alloc_objects" => :objects, "alloc_space" => :bytes }.each { assert_same_totals(store, _1, objects, _2) }
      { "inuse_objects" => :retained_objects, "inuse_space" => :retained_bytes }.each { assert_same_totals(store, _1, surviving, _2) }
      assert_fit_labels store, said
    end
  end

  def assert_fit_labels(store, said)
    labels = store.rows.map(&:labels).uniq
    wanted = { "state" => "running", "job_kind" => "mail", "label_host" => "shop", "endpoint" => "PostsController#index" }
    assert(labels.any? { _1 >= wanted }, labels.inspect)
    assert_empty labels.flat_map(&:keys) & %w[query run label_query label_run class]
    assert_empty labels.flat_map(&:values).grep(/SELECT|r-17/)
    assert_equal %w[query run], said.scan(/the label (\w+) stays in the folder/).flatten.sort
  end

  def test_intervals_wait_for_a_store_that_is_down
    start_script(Rubies.default, GENTLE)
    store = start_store
    agent = start_agent("--push", store.url)
    agent.wait_until("its first push") { store.parts.any? }
    store.answer = proc { [429, { "Retry-After" => 3 }, "slow down"] }
    agent.wait_for(/cannot push.*status 429, slow down/, stream: :stderr)
    refused = store.requests.find { |request| request.status == 429 }
    store.answer = nil
    agent.wait_for(/pushing again/, stream: :stderr)
    agent.stop.check

    again = store.requests.find { |request| request.service == refused.service && request.time > refused.time }
    assert_operator again.time - refused.time, :>=, 3, "Retry-After"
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
end
