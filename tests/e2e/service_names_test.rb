# frozen_string_literal: true

require "zlib"

require_relative "../support/bundles"
require_relative "../support/host"
require_relative "../support/profile_store"

# The names that `ps` shows and the agent pushes, and a pod's labels.
class ServiceNamesTest < OfflineHostCase
  include Bundles

  SECRET = "hunter2-not-for-profiles"
  UNNAMED = %w[OTEL_SERVICE_NAME OTEL_RESOURCE_ATTRIBUTES DD_SERVICE].to_h { |name| [name, nil] }.freeze
  RESQUE = "Resque.redis = Redis.new(url: ENV.fetch('REDIS_URL')); Resque::Worker.new('mail').work"
  WAITS = "puts 'ready'; sleep"
  WORKS = "puts 'ready'; loop { spin(0.01) || sleep(0.05) }"

  # Whatever unit the tests run in must not name their processes. Of all its cgroups, a process goes by the longest path.
  def group(path) = cgroup(2, "#{'x' * 200}.slice/#{path}")
  def docker = group("docker-#{SecureRandom.hex(32)}.scope")
  def pod(uid) = group("kubepods-pod#{uid.tr('-', '_')}.slice/cri-containerd-#{SecureRandom.hex(32)}.scope")

  def launch(command, within: group("session.scope"), env: {}, **options)
    start(in_cgroup(within, command), env: UNNAMED.merge(env), **options)
  end

  def launch_script(source, ruby: Rubies.default, **options)
    launch(running(ruby, source, name: "#{SecureRandom.hex(4)}/main.rb"), **options).tap { |child| child.wait_for(/^ready/) }
  end

  def titled(title, rest = WAITS, **options) = launch_script("$0 = #{title.inspect}; #{rest}", **options)
  def listed = JSON.parse(rbpf!("ps", "--json").stdout)["processes"].to_h { |process| [process["pid"], process] }
  def names_of(children) = listed.values_at(*children.map(&:pid)).map { |process| process["service"] }

  # The test's own Ruby is profiled too, and is left out.
  def series = @store.parts.select { |part| part.stacks.flatten.any?(/#spin\z/) }.map(&:labels).uniq
  def series_names = series.map { |labels| labels["service_name"] }.uniq.sort

  # Runs the agent until the block is true.
  def push_until(*flags, &)
    @store = adopt(ProfileStore.new(:pyroscope))
    @agent = start_watching("agent", "--dir", "out", "--every", 1, "--push", @store.url, *flags, env: { "no_proxy" => "*" })
    @agent.wait_until("it pushed those services", &)
    @agent.stop.check
  end

  def application(folder, name = nil)
    write("#{folder}/Gemfile", "")
    write("#{folder}/config/application.rb", "module #{name}\n  class Application < Rails::Application\n  end\nend\n") if name
    tmp(folder)
  end

  # The command runs in /rails, under a root that has `files` and the machine's own programs.
  def contained(command, files)
    root = tmp("root-#{SecureRandom.hex(4)}")
    { "rails/Gemfile" => "", "spin.rb" => File.read(Paths.workload("spin.rb")), **files }
      .each { |name, text| write("#{root}/#{name}", text) }
    ["unshare", "--mount", "sh", "-ec", <<~SH, root, *command]
      for folder in /bin /dev /lib /lib64 /usr; do mkdir "$0$folder"; mount --rbind "$folder" "$0$folder"; done
      exec unshare --root "$0" --wd /rails "$@"
    SH
  end

  def contained_puma(files, within:)
    command = Rubies["system"].command("--disable-gems", "-r/spin.rb", "-e", "$0 = 'puma 6.4.2 (tcp://0.0.0.0:3000) [rails]'; #{WORKS}")
    launch(contained(command, files), within:).tap { |child| child.wait_for(/^ready/) }
  end

  def test_the_environment_is_read_on_every_build_though_a_title_has_overwritten_it
    rubies = Rubies.all.select { |ruby| Rubies.selected?(ruby) && !ruby.jit }
    children = rubies.map { |ruby| titled("x" * 1000, ruby:, env: { "OTEL_SERVICE_NAME" => "on #{ruby}" }) }

    children.each { |child| refute_includes File.binread("/proc/#{child.pid}/environ"), "OTEL_SERVICE_NAME" }
    assert_equal(rubies.map { |ruby| "on #{ruby}" }, names_of(children))
  end

  def test_the_order_of_variables_and_unit
    all = { "OTEL_SERVICE_NAME" => "otel \e[2J", "OTEL_RESOURCE_ATTRIBUTES" => "a=b, service.name=my%20shop", "DD_SERVICE" => "dd" }
    crowd = Array.new(5000) { |index| ["LINK_#{index}_PORT", "tcp://10.0.0.1:80"] }.to_h
    children = [all, all.merge("OTEL_SERVICE_NAME" => ""), crowd.merge(all.slice("DD_SERVICE")), {}].map do |env|
      launch_script(WAITS, env:, within: group("shop-web.service"))
    end

    assert_equal ["otel \e[2J", "my shop", "dd", "shop-web"], names_of(children)
    assert_match(/  SERVICE +TITLE$.*  otel \\\w+\[2J  .*  shop-web  /m, rbpf!("ps").stdout)
  end

  def test_variables_set_later_and_in_forks_are_pushed_and_no_other_is_kept
    env = { "DATABASE_PASSWORD" => SECRET, "OTEL_RESOURCE_ATTRIBUTES" => "token=#{SECRET}", "DD_SERVICE_KEY" => SECRET }
    child = launch_script(<<~RUBY, env:)
      def work = spin(0.01) || sleep(0.05)
      puts "ready"
      work until IO.select([$stdin], nil, nil, 0)
      ENV["DD_SERVICE"] = "from-dotenv"
      fork { $0 = "worker " * 100; loop { work } }
      fork { ENV["OTEL_SERVICE_NAME"] = "of-a-fork"; loop { work } }
      loop { work }
    RUBY
    push_until do
      child.stdin.close if series.any?
      (%w[from-dotenv of-a-fork] - series_names).empty?
    end

    assert_equal %w[from-dotenv main.rb of-a-fork], series_names
    stored = Dir.glob(tmp("out/*.rbpf")).map { |file| inflated(File.binread(file)) }.join
    assert_includes stored, "of-a-fork"
    [stored, @store.parts.inspect, @agent.stderr, listed.inspect].each { |text| refute_includes text, SECRET }

    rbpf!("report", "out", "--where", "pid=#{child.pid}", "-o", "parent.rbpf")
    assert_includes inflated(File.binread(tmp("parent.rbpf"))), "from-dotenv"
    refute_includes inflated(File.binread(tmp("parent.rbpf"))), "of-a-fork"
  end

  def inflated(file, at = 12)
    return "".b if at >= file.size

    size = file.unpack1("V", offset: at + 4)
    Zlib::Inflate.new(-Zlib::MAX_WBITS).inflate(file[at + 20, size]) + inflated(file, at + 20 + size)
  end

  def test_the_option_wins
    launch_script(WORKS, env: { "OTEL_SERVICE_NAME" => "otel" })
    push_until("--service", "given") { series.any? }

    assert_equal ["given"], series_names
  end

  def test_names_outlast_a_deploy
    old, new = %w[20250301140000 20250302090000].map { |release| application("shop/releases/#{release}", "Legacy") }
    File.symlink(new, tmp("shop/current"))
    children = [titled("puma 6.4.2 (tcp://0.0.0.0:3000) [20250301140000]", chdir: old),
                titled("puma: cluster worker 7: 812 [current]", chdir: tmp("shop/current")),
                titled("unicorn worker[3] -c config/unicorn.rb", chdir: new),
                titled("resque-2.6.0: Processing mail since 1740837600 [Mailer]", chdir: new),
                titled("puma 6.4.2 (tcp://0.0.0.0:3001) [shop-eu-3fa9c2e]", chdir: new),
                launch_script(WAITS, chdir: new, within: group("cron.service")),
                launch_script(WAITS)]
    FileUtils.rm_r(old)

    assert_equal %w[shop-puma shop-puma shop-unicorn shop-resque shop-eu-puma shop-main.rb main.rb], names_of(children)
  end

  def test_a_unit_keeps_its_name_but_for_jobs_that_run_under_its_web_server
    forks = "fork { $0 = 'solid-queue-worker(1.1.0): waiting'; puts %(ready \#{$$}); sleep }; sleep"
    web = titled("puma 6.4.2 (tcp://0.0.0.0:3000) [shop]", forks, within: group("storefront.service"))
    jobs = titled("solid-queue-supervisor(1.1.0): supervising", forks, within: group("mailers.service"))
    pids = [web, jobs].flat_map { |child| [child.pid, Integer(child.stdout[/\d+/])] }

    assert_equal(%w[storefront storefront-solid-queue mailers mailers], listed.values_at(*pids).map { |process| process["service"] })
  end

  def test_a_unit_that_any_application_may_have_follows_the_application
    children = { "puma" => "shop", "web" => "blog", "sidekiq@2" => "shop" }.map do |unit, name|
      launch_script(WAITS, chdir: application(name), within: group("#{unit}.service"))
    end

    assert_equal %w[shop-puma blog-web shop-sidekiq@2 web], names_of([*children, launch_script(WAITS, within: group("web.service"))])
  end

  def test_applications_that_share_a_folder_name_in_their_containers
    rails = "module %s\n  class Application < Rails::Application\n  end\nend\n"
    children = [{ "rails/config/application.rb" => rails % "Shop" }, { "rails/config/application.rb" => rails % "MyBlog" },
                { "rails/config.ru" => "run Billing::API\n" }, {}].map { |files| contained_puma(files, within: docker) }

    assert_equal %w[shop-puma my-blog-puma billing-puma puma], names_of(children)

    # A link leads nowhere outside the container, and a FIFO is not waited for.
    folder = "/proc/#{children.last.pid}/cwd"
    File.symlink(write("outside.ru", "run Outside\n"), "#{folder}/config.ru")
    Dir.mkdir("#{folder}/config")
    File.mkfifo("#{folder}/config/application.rb")
    assert_equal %w[puma], names_of(children.last(1))
  end

  def test_pods_are_named_by_the_kubelets_logs_or_else_by_their_own_files
    uids = Array.new(5) { SecureRandom.uuid }
    execute("mount", "-t", "tmpfs", "tmpfs", "/var/log").check
    FileUtils.mkdir_p(["prod_shop-web-7d9f8b6c5-x2x4k", "prod_shop-web-5c4f7b9d88-bq7zt", "blog_web-0"]
                        .zip(uids).map { |name, uid| "/var/log/pods/#{name}_#{uid}" })
    namespace = { "var/run/secrets/kubernetes.io/serviceaccount/namespace" => "money" }
    own = { "etc/hosts" => "# Kubernetes-managed hosts file.\n", "etc/hostname" => "billing-6b8d7c9f4-m5kpw\n", **namespace }
    nodes = { "etc/hosts" => "# Kubernetes-managed hosts file (host network).\n", "etc/hostname" => "node-1\n", **namespace }
    children = uids.zip([own, {}, {}, own, nodes]).map { |uid, files| contained_puma(files, within: pod(uid)) }
    expected = [%w[shop-web-puma prod shop-web-7d9f8b6c5-x2x4k], %w[shop-web-puma prod shop-web-5c4f7b9d88-bq7zt],
                %w[blog-web-puma blog web-0], %w[billing-puma money billing-6b8d7c9f4-m5kpw], ["puma", "money", nil]]

    assert_equal(expected, listed.values_at(*children.map(&:pid)).map { |process| process.values_at("service", "namespace", "pod_name") })
    given = File.read("#{Paths::ROOT}/deploy/daemonset.yaml").scan(/--push-label=\S+/).map { |flag| flag.sub("$(NODE_NAME)", "node-1") }
    push_until(*given) { (uids - series.map { |labels| labels["pod_uid"] }).empty? }
    assert_equal(expected.map { |names| [[*names, "node-1", "node-1"]] }, uids.map do |uid|
      series.select { |labels| labels["pod_uid"] == uid }.map { |labels| labels.values_at(*%w[service_name namespace pod node host]) }.uniq
    end)
  end

  def launch_bundled(version, *arguments, env: {}, **options)
    ruby = need_ruby(Rubies["#{version}-stripped"])
    launch(ruby.command("-W0", "-rbundler/setup", *arguments), env: bundle_env(ruby).merge(env), **options)
  end

  # Waits until a process has each of those titles, and gives the names of all that have it.
  def names_by_title(children, titles)
    children.first.wait_until("each had set its title") do
      children.each { |child| flunk child.to_s unless child.running? }
      all = Dir.glob("/proc/[0-9]*/cmdline").map { |path| File.read(path) }
      titles.all? { |title| all.any?(title) } || (sleep(0.1) && false)
    rescue Errno::ENOENT, Errno::ESRCH
      false # A process has ended since it was listed.
    end
    processes = listed.values
    titles.to_h { |title| [title, processes.select { |process| process["title"].match?(title) }.map { |process| process["service"] }.uniq] }
  end

  def test_real_servers_and_workers
    release = application("shop/releases/20250301140000")
    write("#{release}/config.ru", "run ->(_) { [200, {}, []] }")
    write("#{release}/nothing.rb", "")
    env = { "REDIS_URL" => "unix://#{start_redis}", **postgresql_env }
    children = [
      launch_bundled("3.4", *executable("puma"), "-w", 2, "-b", "tcp://127.0.0.1:0", chdir: release),
      launch_bundled("3.4", *executable("puma"), "-b", "unix://#{tmp('puma')}", chdir: release, env: { "DD_SERVICE" => "own" }),
      launch_bundled("4.0.6", *executable("sidekiq"), "-r", "./nothing.rb", chdir: release, env:),
      launch_bundled("2.7", *executable("sidekiq"), "-r", "./nothing.rb", "-g", "billing", chdir: release, env:),
      launch_bundled("4.0.6", "-rresque", "-e", RESQUE, chdir: release, env:),
      launch_bundled("3.4", "#{PROGRAMS}/idle_queues.rb", chdir: release, env:)
    ]
    expected = { /\Apuma \S+ \(tcp/ => "shop-puma", /\Apuma: cluster worker 1/ => "shop-puma", /\Apuma \S+ \(unix/ => "own",
                 /\Asidekiq 8/ => "shop-sidekiq", /\Asidekiq 6/ => "billing-sidekiq", /\Aresque-\d/ => "shop-resque",
                 /\Asolid-queue-.*supervisor/ => "shop-solid-queue", /\Asolid-queue-worker/ => "shop-solid-queue",
                 /\Agood_job supervisor/ => "shop-good_job", /\Agood_job subprocess/ => "shop-good_job" }

    assert_equal expected.transform_values { |name| [name] }, names_by_title(children, expected.keys)
  end
end
