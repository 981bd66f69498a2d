# frozen_string_literal: true

require_relative "../support/agent"

# What each store gets of intervals whose contents are known.
class PushFormatsTest < AgentCase
  def pushed_to(kind, *flags)
    FileUtils.rm_f(tmp("out/.pushed"))
    start_store(kind).tap do |store|
      @said = push_once(store, *flags)
      assert_empty store.rejections
    end
  end

  def test_random_samples_keep_their_stacks_states_and_labels
    random = Random.new(18)
    pick = ->(*choices) { choices.sample(random:) }
    wanted = Hash.new(0)
    leave_interval(60, mode: "wall") do |file|
      3.times { file.process(_1 + 1, title: "app#{_1 % 2}") }
      300.times do
        stack = Array.new(random.rand(1..4)) { pick.call("a", "b", "Größe#c") }
        work = pick.call({}, { endpoint: "A#b" }, { endpoint: "C#d", query: "SELECT ?" }, { job: "Mail" }, { test: "a_spec.rb:1" })
        pid, state, tenant, count = [[1, 2, 3], %w[running io gc_mark], [nil, "é", '"x"'], [1, 5]].map { pick.call(*_1) }
        file.sample(stack, count:, state:, pid:, work:, labels: { tenant: }.compact)
        wanted[["app#{(pid - 1) % 2}", stack, state, tenant, *work.values_at(:endpoint, :job)]] += count * ProfileFile::PERIOD_NS
      end
    end
    ProfileStore::KINDS.each do |kind|
      got = Hash.new(0)
      pushed_to(kind).parts.each do |part|
        part.rows.each { got[[part.service, _1.stack, *_1.labels.values_at("state", "tenant", "endpoint", "job")]] += _1.amounts["wall"] }
      end
      assert_equal wanted, got, kind
    end
  end

  def test_large_intervals_are_split_and_deep_stacks_keep_both_ends
    leave_interval(60) do |file|
      17_000.times { file.sample(["root", "small_#{_1}"], at: 0) }
      1500.times { file.sample(["root", "long_#{_1}_#{'x' * 1500}"], at: 0) }
      file.sample(["root", *["middle"] * 3000, "leaf"], at: 0)
    end
    ProfileStore::KINDS.each do |kind|
      FileUtils.rm_f(tmp("out/.pushed"))
      store = start_store(kind)
      store.answer = proc { 503 if store.requests.size == 2 }
      agent = start_pushing(store)
      agent.wait_until("it pushed them") { agent.stderr.include?("has caught up") || store.rejections.any? }
      agent.stop.check

      assert_empty store.rejections
      assert_equal [18_501] * 2, [store.samples, store.rows.uniq(&:stack).size]
      deep = store.rows.map(&:stack).max_by(&:size)
      assert_equal [1000, "root", "[truncated]", "leaf"], [deep.size, *deep.values_at(0, 500, -1)]
    end
  end

  def test_labels_past_the_limit_are_told_and_spare_endpoints_and_jobs
    labels = (1..20).to_h { ["key#{_1}", "value"] }.merge("Request-ID" => "17", "trace_id" => "abc")
    leave_interval(60, mode: "alloc") do |file|
      file.process(100, container: "c" * 64).allocated(["work"], 5, labels:, work: { endpoint: "A#b", job: "Mail" })
    end
    given = (1..12).flat_map { ["--push-label", "given#{_1}=x"] }
    ProfileStore::KINDS.each do |kind|
      got = pushed_to(kind, *given).rows.first.labels
      told = @said.scan(/the label (\w+) stays in the folder/).flatten

      assert_equal %w[A#b Mail running], got.values_at("endpoint", "job", "state")
      assert_equal labels.keys.map { _1.tr("-", "_") }.sort, (got.keys.grep(/key|_id/i) + told).sort
      assert_includes told, "Request_ID"
      assert_equal kind == :parca, told.include?("trace_id")
    end
  end

  def test_otlp_follows_the_semantic_conventions
    stack = [{ name: "Shop#pay", file: "/app/shop.rb", line: 12, first_line: 10 }, { name: "String#gsub", kind: "cfunc" },
             { name: "onig_search", kind: "native", library: "/lib/libruby.so", build_id: "ab12", address: 4096 },
             { name: "do_page_fault", kind: "kernel" }]
    leave_interval(60) { _1.process(100, title: "shop", container: "c0ffee").sample(stack, count: 3) }
    given = %w[pod_uid=u-1 pod=shop-7 namespace=prod node=n1 env=live].flat_map { ["--push-label", _1] }
    profile = pushed_to(:otlp, *given).parts.first.source
    ruby, _, native, = frames = profile.samples.first.frames

    assert_equal({ "service.name" => "shop", "host.name" => "web-1", "container.id" => "c0ffee", "k8s.pod.uid" => "u-1",
                   "k8s.pod.name" => "shop-7", "k8s.namespace.name" => "prod", "k8s.node.name" => "n1", "env" => "live",
                   "process.runtime.name" => "ruby", "process.runtime.version" => "3.4.1" }, profile.resource)
    assert_equal ["rbpf", %w[samples count], %w[cpu nanoseconds], 10_000_000, (@now - 60) * (10**9), 30_000_000, 16],
                 [profile.scope["name"], *profile.to_h.values_at(:type, :period_type, :period, :time_ns, :duration_ns), profile.id.size]
    assert_equal(%w[ruby ruby native kernel], frames.map { _1.attributes["profile.frame.type"] })
    assert_equal ["Shop#pay", "/app/shop.rb", 12, 10], ruby.to_h.values_at(:name, :file, :line, :start_line)
    assert_equal [4096, "/lib/libruby.so", { "process.executable.build_id.gnu" => "ab12" }],
                 native.to_h.values_at(:address, :mapping, :mapping_attributes)
  end

  # With a lowered rate a sample stands for several periods, and when polling for no whole number of them.
  def test_otlp_has_the_exact_time_of_every_sampler_and_page_faults
    work = running(Rubies.default, "def descend(n) = n.zero? ? spin(0.3) && 'x' * 30_000_000 : descend(n - 1)\ndescend(900)")
    { %w[--sampler poll] => :weight_ns, %w[--rate 9999 --max-overhead 1] => :weight_ns, %w[-m faults] => :bytes }.each do |flags, field|
      FileUtils.rm_rf(tmp("out"))
      store = start_store(:otlp)
      rbpf!("agent", "--dir", "out", "--push", store.url, "--store", "otlp", *flags, "--", work, env: DIRECT)
      pushed = store.parts.map(&:source).sum { |one| one.samples.sum(&:value) * (one.type == %w[samples count] ? one.period : 1) }

      assert_operator pushed, :>, 0
      assert_equal report("out").stacks.sum(&field), pushed, flags
    end
  end

  def test_push_label_replaces_any_label_of_a_process
    leave_interval(60) { _1.process(100, container: "c0ffee").sample(["work"], work: { endpoint: "A#b" }) }
    given = %w[host container pod_uid pod namespace node ruby_version endpoint].to_h { [_1, "mine"] }
    labels = pushed_to(:pyroscope, *given.flat_map { ["--push-label", "#{_1}=#{_2}"] }).rows.first.labels
    assert_equal given.merge("label_endpoint" => "A#b"), labels.except("__name__", "service_name", "state")
  end
end
