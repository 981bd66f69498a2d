# frozen_string_literal: true

# requests.rb APP: boots a copy of tests/rails_app and sends it requests, with no server between.
# Only those after the first few run with the key :measured.

require "#{File.expand_path(ARGV.fetch(0))}/config/environment"

client = Rack::MockRequest.new(Rails.application)
browse = lambda do
  %w[/posts /posts/7 /fast /posts.json /posts/42].each do |path|
    response = client.get(path)
    abort "GET #{path} gave #{response.status}" unless response.ok?
  end
end

3.times { browse.call }
Thread.current[:measured] = true
30.times { browse.call }
Thread.current[:measured] = nil
