# frozen_string_literal: true

require_relative "../support/allocations"

# The steps of docs/memory.md, on the Rails application with its planted leak.
class RailsLeakTest < E2ETest
  include Allocations

  PATHS = %w[/posts/7 /posts /posts/42 /fast /posts.json].freeze
  LEAK = "lib/audit.rb:#{File.readlines("#{RailsServer::APP}/lib/audit.rb").index { |line| line.include?('TRAIL <<') } + 1}".freeze

  # It also runs the GC, until all that lives is old.
  def counts(server) = JSON.parse(Net::HTTP.new("127.0.0.1", server.port, nil).get("/counts").body)

  def assert_endpoints(truth)
    groups = report("--by", "endpoint").json["groups"].select { |group| group["value"] }.to_h { |group| [group["value"][/#(.*)/, 1], group] }

    assert_operator misplaced(groups.transform_values { _1["objects"] }, truth.transform_values { _1["objects"] }), :<=, 0.03
    %w[index show].each do |action|
      assert_in_epsilon truth[action]["objects"].fdiv(truth[action]["runs"]), groups[action]["weight_per_run"], 0.25, action
    end
    assert_match(/^Endpoint +Objects +Runs +A run\nPostsController#index +[\d.]+% .* ~?[\d,]+ +[\d,]+$/, rbpf!("report").stdout)
  end

  def test_from_growth_to_the_line_and_the_holder
    need_root
    server = start_rails(workers: 1, threads: 1, yjit: true, rackup: "leaky.ru")
    worker = server.worker_pids.first
    server.request(400, paths: PATHS)
    before = counts(server)
    write("before.json", rbpf!("heap", "-p", worker, "--json").stdout)

    recorder = start_recording("-m", "alloc", "-r", 10_000, "-p", worker)
    server.request(2000, paths: PATHS, clients: 2)
    after = counts(server)
    recorder.stop("INT").check

    assert_endpoints after["actions"]
    assert_match(%r{Slope.*\n.* \+[\d.]+ [KM]iB/(s|min) }, rbpf!("report", "--memory").stdout)
    assert_match(/Your line, and what it called\n *[\d.]+% .* #{LEAK} /, rbpf!("report", "--metric", "retained-objects", "--mine").stdout)
    assert_match(/^Endpoint.*\nPostsController#show /, rbpf!("report", "--metric", "retained-objects").stdout)
    assert_match(/[\d.]+% .* TRAIL << Entry.new/, rbpf!("annotate", "--metric", "retained-objects", "--method", "audit.rb").stdout)
    assert_match(/\+#{(after['entries'] - before['entries']).to_s.gsub(/\B(?=(\d{3})+$)/, ',')} .*Audit::Entry.*Audit::TRAIL -> Array -> Audit::Entry/m,
                 rbpf!("heap", "-p", worker, "--compare", "before.json").stdout)
  end
end
