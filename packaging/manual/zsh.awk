# For use between single quotes, in a specification of _arguments.
function plain(text) {
    gsub(/\[|\]|:|\\/, "\\\\&", text)
    gsub(/'/, "'\\''", text)
    return text
}

function add(flag, takes_value,    completion, action) {
    completion = completion_of(value)
    action = completion == "choice" ? "(" choices(value) ")" : actions[completion]
    specs[command] = specs[command] "            '*" flag (value ? takes_value : "") "[" plain(about) "]" \
        (value ? ":" plain(value) ":" action : "") "' \\\n"
}

BEGIN {
    actions["pid"] = "_pids"
    actions["file"] = "_files"
    actions["folder"] = "_files -/"
    actions["nothing"] = " "
}

kind == "command" {
    names[++count] = command
    summaries[count] = summary
}

kind == "flag" && !seen[command, long]++ {
    add(long, "=")
    if (short)
        add(short, "+")
}

END {
    print "#compdef rbpf\n"
    print "if ((CURRENT == 2)); then"
    print "    local -a commands=("
    for (i = 1; i <= count; i++)
        print "        '" names[i] ":" plain(summaries[i]) "'"
    print "        '--help:list the commands' '--version:print the version'"
    print "    )"
    print "    _describe command commands"
    print "    return"
    print "fi\n"
    print "local dashes=${words[(i)--]}"
    print "if ((dashes < CURRENT)); then"
    print "    shift $dashes words"
    print "    ((CURRENT -= dashes))"
    print "    _normal"
    print "    return"
    print "fi\n"
    print "shift words"
    print "((CURRENT--))"
    print "case $words[1] in"
    for (i = 1; i <= count; i++)
        print "    " names[i] ")\n        _arguments -s \\\n" specs[names[i]] "            '--help[describe the command]' '*:file:_files' ;;"
    print "esac"
}
