# frozen_string_literal: true

require_relative "../support/agent"

# What the agent makes of a store's answers, and what it remembers of them. tests/unit/backlog_test.c
# has the pauses, and failures at random.
class PushDeliveryTest < AgentCase
  SERVICES = %w[billing mail shop].freeze
  PAGE = [200, { "Content-Type" => "text/html" }, "<!doctype html><title>Parca</title>"].freeze

  # Each service has 10 samples in each interval.
  def leave_services(*seconds_ago)
    seconds_ago.map do |ago|
      leave_interval(ago) do |file|
        SERVICES.each_with_index { |name, i| file.process(i + 1, title: name).sample(["<main>", "work"], count: 10, pid: i + 1) }
      end
    end
  end

  def each_service(samples) = SERVICES.to_h { [_1, samples] }
  def id_of(path) = report(path).json["start_unix_ns"] / 1_000_000

  ProfileStore::KINDS.each do |kind|
    define_method("test_one_failing_service_holds_up_no_other_in_#{kind}") do
      leave_services(300, 240, 180)
      store = start_store(kind)
      store.answer = proc { |_, service| 429 if service == "mail" }
      agent = start_pushing(store)
      agent.wait_until("the others had arrived") { store.samples == 60 }
      agent.stop("KILL")
      assert_match(/cannot push service mail .*status 429/, agent.stderr)

      leave_services(120)
      assert_match(/left for the next agent to push/, push_once(store, "--push-label", "env=prod"))
      assert_equal each_service(40).except("mail"), store.samples_by_service
      store.answer = nil
      refute_match(/left for|twice/, push_once(store, "--push-label", "env=prod"))
      assert_equal each_service(40), store.samples_by_service
      assert_empty store.rejections
    end

    define_method("test_only_a_receipt_counts_for_#{kind}") do
      leave_interval(60) { _1.sample(["work"], count: 10) }
      store = start_store(kind)
      other = kind == :otlp ? [ProfileStore::JSON_TYPE, "{}"] : [ProfileStore::PROTOBUF_TYPE, ""]
      own = kind == :otlp ? [ProfileStore::PROTOBUF_TYPE, "<html>"] : [ProfileStore::JSON_TYPE, '{"error":"no route"}']
      [PAGE, [200, {}, ""], [204, {}, ""], [200, *other], [200, *own], [302, { "Location" => "/login" }, ""]].each do |answer|
        store.answer = proc { answer }
        assert_match(/cannot push.*(no receipt\. Check --store|status 302).*left for the next agent/m, push_once(store), answer)
      end
      store.answer = nil
      push_once(store)
      assert_equal 10, store.samples
    end
  end

  def test_otlp_is_tried_again_only_as_its_specification_allows
    statuses = [400, 401, 404, 413, 429, 500, 501, 502, 503, 504]
    leave_interval(60) { |file| statuses.each { file.process(_1, title: "s#{_1}").sample(["work"], count: 7, pid: _1) } }
    store = start_store(:otlp)
    store.answer = proc { |_, service| [Integer(service[1..]), ProfileStore::PROTOBUF_TYPE, "\x08\x03\x12\x07because"] }
    said = push_once(store)
    store.answer = nil
    push_once(store)

    assert_equal %w[s429 s502 s503 s504], store.parts.map(&:service).sort
    assert_equal %w[400 401 404 413 500 501], said.scan(/so 7 of its samples stay on disk only: status (\d+), because$/).flatten.sort
  end

  def test_a_partial_success_is_told_and_not_repeated
    leave_services(120, 60)
    store = start_store(:otlp)
    store.receipt = store.otlp.response(partial_success: { error_message: "upgrade soon" })
    refusal = store.otlp.response(partial_success: { rejected_profiles: 1, error_message: "no\e[2J room" })
    store.answer = proc { |_, service| [200, ProfileStore::PROTOBUF_TYPE, refusal] if service == "mail" }
    said = push_once(store)
    push_once(store)

    assert_equal 6, store.requests.size
    assert_equal 2, said.scan(/rejects service mail .* 10 of its samples .*no\\\w+\[2J room/).size, said
    assert_equal 1, said.scan(/with a warning: status 200, upgrade soon/).size
    assert_equal each_service(20).except("mail"), store.samples_by_service
  end

  def test_an_agent_that_is_killed_during_a_request_does_not_repeat_it
    leave_services(120, 60)
    store = start_store
    gate = Queue.new
    store.answer = proc { gate.pop if store.requests.size == 2 }
    agent = start_pushing(store)
    agent.wait_until("its second request") { store.requests.size == 2 }
    agent.stop("KILL")
    gate.close
    push_once(store)

    assert_empty store.rejections
    assert_equal each_service(20), store.samples_by_service
  end

  def test_the_first_format_of_the_cursor_is_understood
    _, second, = leave_services(180, 120, 60)
    { 0 => false, 2 => true }.each do |parts, repeats|
      write("out/.pushed", format("%020d %020d\n", id_of(second), parts))
      said = push_once(store = start_store)
      assert_equal each_service(20), store.samples_by_service
      assert_equal repeats, said.match?(/pushed a part of the intervals from out.#{File.basename(second)} on.* twice/), said
    end
  end

  def test_a_service_that_lags_is_not_lost_when_the_names_change
    first, = leave_services(120, 60)
    store = start_store
    store.answer = proc { |_, service| 503 if service == "mail" }
    push_once(store)
    assert_equal format("%020d %020d\n", id_of(first), 0), File.foreach(tmp("out/.pushed")).first, "for an older agent"

    assert_match(/with other options.* twice/, push_once(store, "--service", "all"))
    assert_equal 60, store.samples_by_service["all"]
  end

  def test_a_damaged_cursor_loses_nothing
    leave_services(120, 60)
    store = start_store
    store.answer = proc { |_, service| 503 if service == "mail" }
    push_once(store)
    whole = File.read(tmp("out/.pushed"))
    { whole.gsub("\n", " \r\n") => { "mail" => 20 }, whole[0, 200] => each_service(20), "?" => each_service(20) }.each do |text, wanted|
      write("out/.pushed", text)
      said = push_once(store = start_store)
      assert_equal wanted, store.samples_by_service
      assert_equal wanted.size > 1, said.include?(".pushed is damaged")
    end
  end

  def test_a_file_that_cannot_be_read_is_told_once
    _, broken, cut, = leave_services(240, 180, 120, 60)
    File.binwrite(broken, "\x89RBPF\r\n\x1a\xff\0\0\0")
    File.binwrite(cut, "DATA", mode: "a")
    store = start_store
    store.answer = proc { 503 if store.requests.size == 1 }
    agent = start_pushing(store)
    agent.wait_for(/has caught up/, stream: :stderr)
    said = agent.stop.check.stderr

    assert_equal each_service(30), store.samples_by_service
    assert_equal([1, 1], [/It is not pushed/, /is cut off or damaged/].map { said.scan(_1).size })
  end

  def test_an_interval_of_an_hour_is_not_too_old
    leave_interval(3610) { _1.sample(["first"], at: 0).sample(["last"], at: 3_599_990) }
    store = start_store
    assert_match(/Pyroscope refuses.*--every of 30m/, push_once(store, "--every", "1h"))
    assert_all_pushed store

    refute_match(/--every/, push_once(store, "--every", "30m"))
    refute_match(/--every/, push_once(start_store(:parca), "--every", "1h"))
    assert_match(/Pyroscope.*--every of 30m/, push_once(start_store(:otlp), "--every", "1h"))
  end
end
