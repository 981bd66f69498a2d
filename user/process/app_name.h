/*
 * Names for an application that outlast its deploys. Each is to free(), and NULL if the source
 * gives none that could tell it from another.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether any application may have something of that name, such as "web" or "sidekiq@2". */
bool app_name_says_little(const char *name);

/* "shop" of "/srv/shop/releases/20250301140000/", and "shop-api" of "/srv/shop/api/". */
char *app_name_of_folder(const char *folder);

/* Of a tag that somebody chose. By default a tag only repeats `folder`, which may be NULL. */
char *app_name_of_tag(const char *tag, const char *folder);

/* Its workload, after the namespace if that alone says little. `namespace` may be NULL. */
char *app_name_of_pod(const char *name, const char *namespace);

/* "my-shop" of a config/application.rb with MyShop::Application. */
char *app_name_of_rails(const char *source);

/* "shop" of a config.ru with `run Shop::API`. */
char *app_name_of_rackup(const char *source);

/* The first of those two that `folder` gives, which is as the process names it. */
char *app_name_in_source(pid_t pid, const char *folder);
