# frozen_string_literal: true

# usage: drivers.rb POSTGRESQL_FOLDER MARIADB_SOCKET
# Sends queries through each method of each driver that the bundle has. They have no instrumentation.

require_relative "oracle"
require_relative "slow_sql"

SENDERS = {}

def add_methods(driver, database, methods)
  methods.each do |method|
    name = "#{driver}_#{method}"
    SENDERS[name] = -> { SlowSql.for(database, name).then { |sql| Oracle.time(:query, name) { yield method, sql } } }
  end
end

if Gem.loaded_specs["pg"]
  require "pg"
  pg = PG.connect(host: ARGV[0], user: "postgres")
  add_methods(:pg, :postgresql, %i[exec query sync_exec]) { |method, sql| pg.send(method, sql) }
  add_methods(:pg, :postgresql, %i[exec_params]) { |_, sql| pg.exec_params(sql, []) }
  add_methods(:pg, :postgresql, %i[sync_exec_params]) { |_, sql| pg.sync_exec_params(sql, []) }
end

if Gem.loaded_specs["mysql2"]
  require "mysql2"
  mysql2 = Mysql2::Client.new(socket: ARGV[1])
  add_methods(:mysql2, :mysql, %i[query]) { |_, sql| mysql2.query(sql) }
end

if Gem.loaded_specs["trilogy"]
  require "trilogy"
  trilogy = Trilogy.new(socket: ARGV[1], username: "root")
  add_methods(:trilogy, :mysql, %i[query]) { |_, sql| trilogy.query(sql) }
end

require "sqlite3"
sqlite = SQLite3::Database.new(":memory:")
add_methods(:sqlite3, :sqlite, %i[execute execute_batch execute_batch2 get_first_value]) { |method, sql| sqlite.send(method, sql) }

Oracle.warm_up_and_run(4) { |count| count.times { SENDERS.each_value(&:call) } }
