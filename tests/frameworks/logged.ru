# frozen_string_literal: true

# tests/rails_app on PostgreSQL. It prints what Rails measured when it ends.

require_relative "../rails_app/config/environment"
require_relative "oracle"

# As with a large table and no index, each query of it takes some milliseconds.
Comment.lease_connection.execute(<<~SQL)
  ALTER TABLE comments RENAME TO all_comments;
  CREATE VIEW comments AS SELECT * FROM all_comments WHERE (SELECT pg_sleep(0.012)) IS NOT NULL
SQL

Oracle.subscribe("process_action.action_controller", :endpoint) { |event| "#{event[:controller]}##{event[:action]}" }
Oracle.subscribe("sql.active_record", :query) { |event| event[:name] }
Oracle.collect

run Rails.application
