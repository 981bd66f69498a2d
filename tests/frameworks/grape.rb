# frozen_string_literal: true

require_relative "oracle"
require "grape"

Oracle.subscribe("endpoint_run.grape", :endpoint) do |event|
  route = event[:endpoint].route
  "#{route.request_method} #{route.origin}"
end

class Orders < Grape::API
  resource :orders do
    before { work(0.02) }
    get(":id") { work(0.08) }
    post { work(0.08) }
  end
end

class Shop < Grape::API
  prefix :api
  format :json
  mount Orders
end

client = Rack::MockRequest.new(Shop)
Oracle.warm_up_and_run(3) do |count|
  count.times do |id|
    client.get("/api/orders/#{id}?user=#{id}").ok? or abort "GET failed"
    client.post("/api/orders").created? or abort "POST failed"
  end
  client.get("/api/no_such_page")
end
