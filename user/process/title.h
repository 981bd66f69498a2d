/* What a process's title says of it. Each function takes NULL too, and its result is to free(). */
#pragma once

/*
 * Without Ruby's options, and without a version or a worker's number: "job.rb" of
 * "/usr/bin/ruby -I lib bin/job.rb 7", and "resque" of "resque-2.6.0: Waiting". At worst "ruby".
 */
char *title_program(const char *title);

/* The program, with the kind of task for rake and rails: "rake-db" of "rake db:migrate". */
char *title_role(const char *title);

/* The tag in a title of Puma's or Sidekiq's, or NULL. */
char *title_tag(const char *title);

enum role_kind {
    ROLE_OTHER,
    ROLE_WEB,
    ROLE_JOBS,
    ROLE_PROCFILE, /* it starts both */
};

enum role_kind role_kind(const char *role);
