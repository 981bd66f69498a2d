BEGIN {
    actions["pid"] = "words=$(cd /proc && echo [0-9]*)"
    actions["file"] = "files=default"
    actions["folder"] = "files=dirnames"
    actions["nothing"] = ":"
}

kind == "command" {
    commands = commands " " command
}

kind == "flag" && !seen[command, long]++ {
    flags[command] = flags[command] " " long (short ? " " short : "")
    if (value != "") {
        completion = completion_of(value)
        action = completion == "choice" ? "words='" choices(value) "'" : actions[completion]
        values = values "        " command "," long (short ? " | " command "," short : "") ") " action " ;;\n"
    }
}

END {
    print "# bash completion for " version
    print "_rbpf() {"
    print "    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} words= files= flags="
    print "    case $command in"
    count = split(commands, names, " ")
    for (i = 1; i <= count; i++)
        print "    " names[i] ") flags='--help" flags[names[i]] "' ;;"
    print "    esac"
    print "    if ((COMP_CWORD == 1)); then"
    print "        words='--help --version" commands "'"
    print "    elif [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]]; then"
    print "        files=default"
    print "    else"
    print "        case $command,${COMP_WORDS[COMP_CWORD - 1]} in"
    printf "%s", values
    print "        *) [[ $word == -* ]] && words=$flags || files=default ;;"
    print "        esac"
    print "    fi"
    print "    [[ -z $files ]] || compopt -o \"$files\""
    print "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")"
    print "}"
    print "complete -F _rbpf rbpf"
}
