# frozen_string_literal: true

# usage: counted.rb DATABASE_CONFIGURATION_IN_JSON...
# Makes queries in many ways, and prints the line of this file that made each: by Active Record's own
# notifications, and where a driver is used directly, by the calls. Only they have the key `counted`.

require_relative "oracle"
require "socket"
require "active_record"

LONG = "SELECT LENGTH('#{'x' * 1_000_000}')"
SOCKETS = UNIXSocket.pair

def note_line
  return unless Thread.current[:counted]

  line = caller_locations.find { |place| place.path == __FILE__ && !place.label.match?(/note_line|direct|subscribe/) }.lineno
  Oracle.note(:line, line, 0)
end

def counted
  Thread.current[:counted] = true
  yield
ensure
  Thread.current[:counted] = nil
end

# Its argument is the result of one query.
def direct(_result)
  note_line
end

# As a logger might, while the query's context is set.
def talk
  SOCKETS.first.read(SOCKETS.last.write("no query"))
end

def use_active_record(model, id)
  model.create!(name: "n#{id}")
  model.find_by(id: id)
  model.where("id > #{id}").to_a
  model.where(name: "n#{id}").update_all(name: "m")
  model.cache { 3.times { model.where(id: id).to_a } }
  model.transaction { 2.times { model.count } }
  model.connection.active?
  model.connection.select_value(LONG) if id == 1
  model.connection.select_all("SELECT * FROM absent")
rescue ActiveRecord::StatementInvalid
  nil
end

def use_postgresql(pg)
  direct pg.exec("SELECT 1") { talk }
  direct pg.exec_params("SELECT $1::int", [1])
  2.times { direct pg.sync_exec(LONG) }
  pg.prepare("own", "SELECT 2")
  3.times { direct pg.exec_prepared("own") }
  direct pg.send_query("DEALLOCATE own")
  pg.get_last_result
end

def use_trilogy(client)
  2.times { direct client.query(LONG) }
  client.ping
  3.times { direct client.query("SELECT 1") }
end

def use_mysql2(client)
  use_trilogy(client)
  statement = client.prepare("SELECT ?")
  3.times { |number| direct statement.execute(number) }
  statement.close
end

def use_sqlite3(database)
  direct database.execute("WITH t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t LIMIT 1000) SELECT n FROM t")
  direct database.get_first_value("SELECT 1")
  direct database.execute_batch2("SELECT 1")
  direct database.prepare("SELECT 2", &:to_a)
  statement = database.prepare("SELECT ?")
  3.times { |number| direct statement.execute!(number) }
  statement.close
end

def connect(database)
  model = Object.const_set("#{database['adapter'].capitalize}Item", Class.new(ActiveRecord::Base))
  model.establish_connection(database)
  model.connection.create_table(model.table_name, force: true) { |table| table.string :name }
  model
end

def in_thread(model)
  Thread.new do
    model.connection_pool.with_connection { model.first && counted { use_active_record(model, 2) } }
  end.join
end

# Frames are named from the live process, so none ends before the test closes stdin.
def in_fork(model)
  Oracle.flush
  IO.pipe do |done, writer|
    fork do
      model.first && counted { use_active_record(model, 3) }
      Oracle.flush
      writer.puts
      $stdin.read
    end
    done.gets
  end
end

def last_query(model)
  model.count
end

def subscribe
  ActiveSupport::Notifications.subscribe("sql.active_record") do |event|
    talk
    note_line unless event.payload[:cached]
  end
end

Oracle.collect
subscribe
models = ARGV.map { |text| JSON.parse(text) }.map do |database|
  model = connect(database)
  counted { 40.times { |id| use_active_record(model, id) } }
  in_thread(model)
  in_fork(model)
  driver = model.connection.raw_connection
  counted { send("use_#{database['adapter']}", driver) }
  model
end
counted { last_query(models.first) }
$stdin.read
Process.waitall
