# Reads the rows that `rbpf --help=table` prints. For the rules that follow, sets `kind` to
#   command    with `command` and `summary`
#   flag       with `short` and `value`, which may be empty, `long` and `about`
#   more       with `about`: a further line on the last flag
#   text       with `about`: any other line of the help

# The choices in a value such as "self|total", between spaces.
function choices(value) {
    if (value ~ /[A-Z]/)
        return ""
    gsub(/\|/, " ", value)
    return value
}

function completion_of(value) {
    if (value ~ /^PID/)
        return "pid"
    if (value == "FILE")
        return "file"
    if (value == "DIR" || value == "PATH")
        return "folder"
    return choices(value) == "" ? "nothing" : "choice"
}

{
    kind = $1
    about = $NF
}

kind == "command" {
    command = $2
    summary = $3
}

kind == "flag" {
    short = $2
    long = $3
    value = $4
}
