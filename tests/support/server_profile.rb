# frozen_string_literal: true

require_relative "profile_file"

# A made-up wall profile with all that the page's overview shows. It begins at 22:13:20.25 UTC.
#
#   Process  Thread  ms         Run               What
#   100      main    0-50                         boots
#            web-1   0-400      a1 Posts#index    100 ms in a block, then 10 times: 10 ms of Ruby and a query of 20 ms
#                    400-500    a2 Posts#show     waits for the GVL, which the job holds
#                    500-1000   a3 Posts#index    200 ms in the block, and then the same 10 queries
#   200      main    0-600      b1 MailJob        sleeps
class ServerProfile < ProfileFile
  COUNT = 'SELECT COUNT(*) FROM "comments" WHERE "post_id" = ?'
  POSTS = "/srv/blog/app/posts.rb"
  SOURCE = <<~RUBY
    class Posts
      def index
        posts.each do |post|
          render(post) # </script><b>
        end
        posts.sum { count(_1) }
      end

      def show = render(posts.first)

      # Far from any sample.
      #
      PASSWORD = "hunter2"
    end
  RUBY
  SERVE = { name: "Puma::Server#run", file: "/gems/puma-6.0.0/lib/puma/server.rb", line: 9, first_line: 8 }.freeze

  def self.posts(name, line, first_line) = { name:, file: POSTS, line:, first_line: }
  def self.cfunc(name) = { name:, kind: "cfunc" }

  def self.build
    file = new(mode: "wall", start: START + Rational(1, 4)).process(100, title: "puma").process(200, title: "sidekiq")
    show = { tid: 101, thread: "web-1", work: { endpoint: "Posts#show" }, run: 0xa2, state: "gvl_wait" }
    job = { pid: 200, work: { job: "MailJob" }, run: 0xb1, state: "sleep", at: 0 }
    mail = [{ name: "MailJob#perform", file: "/srv/blog/app/mail_job.rb", line: 3, first_line: 2 }, cfunc("Kernel#sleep")]
    file.sample([{ name: "Blog.boot", file: "/srv/blog/config.ru", line: 1 }], count: 5).index(0xa1, 0, 10)
    file.wait([SERVE, posts("Posts#show", 9, 9)], ms: 100, awaited: { holder: "mailer", holder_work: "MailJob" }, **show)
    file.sample([SERVE, posts("Posts#show", 9, 9)], count: 10, **show).index(0xa3, 500, 20)
    file.wait(mail, ms: 600, **job).sample(mail, count: 60, **job)
    [0, 500, 1000].product([100, 200]) do |at, pid|
      file.reading(at:, pid:, rss: (pid + (pid == 100 ? at / 10 : 0)) << 20, live: (pid * 10) + at, gc_runs: at / 500)
    end
    file.gc(at: 500, runs: 2, ms: 10, longest_ms: 6)
  end

  def index(run, at, block_ticks)
    who = { tid: 101, thread: "web-1", run:, work: { endpoint: "Posts#index" } }
    query = { **who, work: { endpoint: "Posts#index", query: COUNT } }
    counting = [SERVE, self.class.posts("Posts#index", 6, 2)]
    asking = [*counting, self.class.cfunc("PG::Connection#exec")]
    sample([SERVE, self.class.posts("Posts#index", 3, 2), self.class.cfunc("Array#each"), self.class.posts("block in Posts#index", 4, 3)],
           at:, count: block_ticks, **who)
    10.times do
      sample(counting, **who).wait(asking, ms: 20, awaited: { peer: "db:5432" }, **query).queries(asking, 1, **query)
      sample(asking, count: 2, state: "io", **query)
    end
    self
  end

  # Call it after the first wait, whose metric comes before this one.
  def queries(frames, count, run: nil, **context)
    @queries ||= record(:metrics, "queries", 2, 0)
    record(:metric_samples, 2, 2 * @now_ns, 2 * count, 1, 0, context(**context), 2 * stack(frames))
    end_sample(run, context[:work])
    self
  end
end
