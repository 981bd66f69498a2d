# frozen_string_literal: true

require_relative "oracle"
require "sinatra/base"

# Sinatra has no instrumentation. Its Rack::CommonLogger times the whole call, as this does.
class Shop < Sinatra::Base
  set :environment, :production
  after("/orders") { work(0.02) }
  get("/orders/:id") { erb "<% work(0.25) %>" }
  post("/orders") { work(0.15) && halt(201) }
  not_found { work(0.03) && "" }
end

client = Rack::MockRequest.new(Shop)
Oracle.warm_up_and_run(3) do |count|
  count.times do |id|
    Oracle.time(:endpoint, "GET /orders/:id") { client.get("/orders/#{id}?user=#{id}").ok? or abort "GET failed" }
    Oracle.time(:endpoint, "POST /orders") { client.post("/orders").created? or abort "POST failed" }
  end
  client.get("/no_such_page")
  client.request("NO_SUCH_METHOD", "/orders")
end
