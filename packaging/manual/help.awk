# Reads help texts, each after a line "@ COMMAND SUMMARY". For the rules that follow, sets `kind` to
#   command    with `command` and `summary`
#   flag       with `short` and `value`, which may be empty, `long` and `about`
#   more       with `about`: a further line on the last flag
#   text       anything else

function take_word(    word) {
    match(about, /^[^ ]*/)
    word = substr(about, 1, RLENGTH)
    about = substr(about, RLENGTH + 1)
    return word
}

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
    about = $0
    sub(/^ +/, "", about)
    if (/^@ /) {
        kind = "command"
        command = $2
        summary = substr($0, length($2) + 4)
    } else if (/^  (-[a-zA-Z], |    )--[a-z]/) {
        kind = "flag"
        short = /^  -/ ? substr($0, 3, 2) : ""
        about = substr($0, 7)
        long = take_word()
        value = ""
        if (about ~ /^ ([A-Z]|[^ ]*(\||  |$))/) {
            about = substr(about, 2)
            value = take_word()
        }
        sub(/^ +/, "", about)
    } else {
        kind = (kind == "flag" || kind == "more") && /^        / ? "more" : "text"
    }
}
