# frozen_string_literal: true

# In a copy of tests/rails_app: boots it and sends it requests, with no server between. Only those
# after the first few run with the key :measured. It prints their objects and queries.

# The calls of GC are those that docs/ci.md advises.
GC.disable
require "./config/environment"

client = Rack::MockRequest.new(Rails.application)
browse = lambda do
  %w[/posts /posts/7 /fast /posts.json /posts/42].each do |path|
    response = client.get(path)
    abort "GET #{path} gave #{response.status}" unless response.ok?
  end
end

queries = 0
ActiveSupport::Notifications.subscribe("sql.active_record") { |*, payload| queries += 1 unless payload[:cached] }
3.times { browse.call }
GC.enable
GC.start

Slowdown.plant([*%i[show index fast].map { |action| PostsController.instance_method(action) },
                Post.instance_method(:fingerprint)])
queries = 0
objects = GC.stat(:total_allocated_objects)
Thread.current[:measured] = true
30.times { browse.call }
Thread.current[:measured] = nil
puts "objects #{GC.stat(:total_allocated_objects) - objects}", "queries #{queries}"
