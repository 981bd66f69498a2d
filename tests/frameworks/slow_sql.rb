# frozen_string_literal: true

# Queries that take some tens of milliseconds. Each has `name` in it, and literals that vary.
module SlowSql
  def self.for(database, name)
    return "SELECT 1" unless Oracle.started?

    case database.to_s
    when /postgres/ then "SELECT pg_sleep(0.0#{rand(50..59)}) AS \"#{name}\", 'it''s #{rand}' /* #{rand} */"
    when /mysql|trilogy/ then "SELECT SLEEP(0.0#{rand(50..59)}) AS `#{name}`, \"it's #{rand}\" # #{rand}"
    else "WITH t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t LIMIT #{rand(300_000..350_000)}) SELECT SUM(n) AS \"#{name}\" FROM t"
    end
  end

  def self.name_in(sql)
    sql[/AS ["`](\w+)["`]/, 1]
  end
end
