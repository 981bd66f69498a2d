#include <string.h>

#include "base/alloc.h"
#include "cmd/command.h"

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
};

static const struct command commands[] = {
    {"record", cmd_record, "profile running processes or a command"},
    {"stat", cmd_stat, "sum up time by state, GC and memory, as time(1) would"},
    {"snapshot", cmd_snapshot, "print what every thread of a process is doing now"},
    {"heap", cmd_heap, "count the objects of a process by class, and name what holds them"},
    {"top", cmd_top, "show the hottest methods, live"},
    {"ps", cmd_ps, "list the Ruby processes on this host"},
    {"agent", cmd_agent, "profile the whole host all day, to a folder or a store"},
    {"report", cmd_report, "show a profile, or write it as a flame graph or for another tool"},
    {"annotate", cmd_annotate, "show source code with the time beside each line"},
    {"diff", cmd_diff, "compare two profiles, or two folders of runs"},
    {"check", cmd_check, "fail a CI job when one command is slower than another, or over budget"},
    {"doctor", cmd_doctor, "check that this host, or a process, can be profiled"},
};

static void print_help(FILE *out)
{
    fputs("rbpf profiles Ruby programs from the kernel, with no gem and no restart.\n"
          "\n"
          "Usage: rbpf COMMAND [OPTIONS]\n"
          "\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
    fputs("\n"
          "Examples:\n"
          "  sudo rbpf record -p 4242 -d 30    profile a running process for 30 seconds\n"
          "  sudo rbpf record -- ruby job.rb   profile a command\n"
          "  rbpf report                       list the hottest methods\n"
          "  rbpf report -o profile.html       draw the flame graph\n"
          "\n"
          "'rbpf COMMAND --help' describes a command. 'rbpf --version' prints the version.\n",
          out);
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
    return usage_error(NULL, "unknown %s '%s'", argv[0][0] == '-' ? "option" : "command", argv[0]);
}

static void print_commands_table(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        printf("command\t%s\t%s\n", commands[i].name, commands[i].summary);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    const char *word = argv[1];
    if (strcmp(word, "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (strcmp(word, HELP_TABLE_FLAG) == 0) {
        print_commands_table();
        return STATUS_OK;
    }
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("rbpf " RBPF_VERSION);
        return STATUS_OK;
    }
    return run_command(argc - 1, argv + 1);
}
