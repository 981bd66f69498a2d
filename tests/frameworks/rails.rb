# frozen_string_literal: true

# usage: rails.rb DATABASE_CONFIGURATION_IN_JSON...
# Serves requests, runs jobs and sends queries, with Rails' frameworks of any version.

require_relative "oracle"
require_relative "slow_sql"
require "action_controller"
require "action_view"
require "active_job"
require "active_record"

ActiveJob::Base.logger = Logger.new(nil)
Oracle.subscribe("process_action.action_controller", :endpoint) { |event| "#{event[:controller]}##{event[:action]}" }
Oracle.subscribe("perform.active_job", :job) { |event| event[:job].class.name }
Oracle.subscribe("sql.active_record", :query) { |event| SlowSql.name_in(event[:sql]) }

class PostsController < ActionController::Base
  append_view_path "#{__dir__}/views"
  before_action(only: :show) { work(0.04) }
  after_action(only: :show) { work(0.04) }

  # All of its time is in the view.
  def index; end

  def show
    work(0.04)
    head :ok
  end
end

module Admin
  # Inherits its action.
  class PostsController < ::PostsController; end
end

class ExportJob < ActiveJob::Base
  self.queue_adapter = :inline
  before_perform { work(0.04) }

  def perform(_argument)
    work(0.08)
  end
end

class MailJob < ExportJob; end

routes = ActionDispatch::Routing::RouteSet.new
routes.draw do
  resources :posts, only: %i[index show]
  namespace(:admin) { resources :posts, only: :show }
end
client = Rack::MockRequest.new(routes)
connections = ARGV.map { |text| JSON.parse(text) }.to_h do |database|
  model = Object.const_set("#{database['adapter'].capitalize}Record", Class.new(ActiveRecord::Base))
  model.establish_connection(database)
  [database["adapter"], model.connection]
end

Oracle.warm_up_and_run(4) do |count|
  count.times do |id|
    ["/posts", "/posts/#{id}", "/admin/posts/#{id}"].each { |path| client.get(path).ok? or abort "GET #{path} failed" }
    ExportJob.perform_later(id)
    MailJob.perform_now(id)
    connections.each { |adapter, connection| connection.select_all(SlowSql.for(adapter, adapter)) }
  end
end
