# frozen_string_literal: true

require "net/http"

# Reads the metrics of an agent that was started with `--metrics 0`.
module Scrape
  def metrics_url(agent) = URI(agent.wait_for(/serving metrics at (\S+)/, stream: :stderr)[1])

  def get(url) = Net::HTTP.start(url.hostname, url.port, nil) { |http| http.get(url.path) }

  # Values by name and labels, without the prefix: { 'samples_lost_total{reason="stalled"}' => 0 }.
  def parse_metrics(text) = text.scan(/^rbpf_(\S+) (\S+)$/).to_h.transform_values { |value| Float(value) }

  def scrape(agent) = parse_metrics(get(metrics_url(agent)).body)

  # The first metrics for which the block is true.
  def scrape_until(agent, what)
    agent.wait_until(what) do
      sleep 0.05
      metrics = scrape(agent)
      metrics if metrics.any? && yield(metrics)
    end
  end

  # The metrics, as they are once the agent has read them anew.
  def scrape_anew(agent)
    cost = 'cpu_seconds_total{part="loader"}'
    before = scrape(agent)[cost]
    scrape_until(agent, "it renewed its metrics") { |metrics| metrics[cost] != before }
  end
end
