#include "context/drivers.h"

#include "base/alloc.h"

/* Preparing a statement on a server, a ping and the like write to the socket, but are no query. */
const struct driver_method driver_methods[] = {
    {"PG::Connection#exec", CALL_SENDS},
    {"PG::Connection#exec_params", CALL_SENDS},
    {"PG::Connection#exec_prepared", CALL_SENDS},
    {"PG::Connection#sync_exec", CALL_SENDS},
    {"PG::Connection#sync_exec_params", CALL_SENDS},
    {"PG::Connection#sync_exec_prepared", CALL_SENDS},
    {"PG::Connection#send_query", CALL_SENDS},
    {"PG::Connection#send_query_params", CALL_SENDS},
    {"PG::Connection#send_query_prepared", CALL_SENDS},
    {"Mysql2::Client#_query", CALL_SENDS},
    {"Mysql2::Statement#_execute", CALL_SENDS},
    {"Trilogy#_query", CALL_SENDS},
    /* Older releases have no Ruby method around those two. */
    {"Mysql2::Statement#execute", CALL_SENDS},
    {"Trilogy#query", CALL_SENDS},

    /* queries/sqlite.c gives these their breakpoints. The first is that of sqlite3 1.x. */
    {"SQLite3::Statement#initialize", CALL_PREPARES},
    {"SQLite3::Statement#prepare", CALL_PREPARES},
    {"SQLite3::Statement#reset!", CALL_RESETS},
    {"SQLite3::Database#exec_batch", CALL_RUNS},
};

const size_t driver_method_count = ARRAY_SIZE(driver_methods);
