# frozen_string_literal: true

# rails.rb [OPTION]...: checks the Rails application against a copy in which Post#fingerprint loads
# the post's author anew. The options go to `rbpf check`.

require "fileutils"
require "shellwords"
require "tmpdir"

require_relative "../support/rails_server"

Dir.mktmpdir("rbpf-calibrate") do |folder|
  commands = %w[base head].flat_map do |side|
    FileUtils.cp_r(RailsServer::APP, "#{folder}/#{side}")
    ["--#{side}", RailsServer.ruby.command("#{__dir__}/requests.rb", "#{folder}/#{side}").shelljoin]
  end
  model = "#{folder}/head/app/models/post.rb"
  File.write(model, File.read(model).sub(/^  def fingerprint.*$/, <<~RUBY.chomp))
    def fingerprint
      signature = Author.where(id: author_id).first.name
      OpenSSL::Digest::SHA256.hexdigest(body + signature)
    end
  RUBY
  env = Child::CLEAN_ENV.merge(RailsServer.env(folder), "DATABASE_URL" => "sqlite3::memory:")
  system(env, Paths::RBPF, "check", *commands, "--when", "measured", *ARGV)
  abort "The planted regression was not found." unless Process.last_status.exitstatus == 3
end
