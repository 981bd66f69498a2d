# frozen_string_literal: true

require "etc"

# Database servers of the test's own, which listen only on Unix sockets in its temporary folder.
module Servers
  # Returns the folder of the socket. The user "postgres" needs no password.
  def start_postgresql
    need_root
    programs = File.dirname(need("PostgreSQL", Dir["/usr/lib/postgresql/*/bin/initdb"].max))
    # PostgreSQL refuses to run as root.
    owner = { uid: "nobody", gid: "nogroup" }
    File.chmod(0o711, tmp)
    FileUtils.chown(*owner.values, FileUtils.mkdir(folder = tmp("postgresql")))
    execute("#{programs}/initdb", "--no-sync", "--auth=trust", "--username=postgres", "--no-locale", "-E", "UTF8", folder, **owner).check
    server = start("#{programs}/postgres", "-D", folder, "-k", folder, "-h", "", "-F", "--autovacuum=off", **owner)
    # Killed outright, it would leave its shared memory behind.
    adopt(Struct.new(:server) { def kill = server.stop("QUIT") }.new(server))
    server.wait_for(/ready to accept connections/, stream: :stderr)
    folder
  end

  # Returns the socket. Any user may connect.
  def start_mariadb
    FileUtils.mkdir_p(tmp("mariadb/shop"))
    start(need_tool("mariadbd"), "--no-defaults", "--user=#{Etc.getpwuid.name}", "--datadir=#{tmp('mariadb')}",
          "--socket=#{tmp('mariadb/socket')}", "--skip-networking", "--skip-grant-tables", "--skip-innodb",
          "--default-storage-engine=MyISAM").wait_for(/ready for connections/, stream: :stderr)
    tmp("mariadb/socket")
  end

  # Returns the socket.
  def start_redis
    start(need_tool("redis-server"), "--port", 0, "--unixsocket", tmp("redis"), "--save", "").wait_for(/ready to accept/i)
    tmp("redis")
  end
end
