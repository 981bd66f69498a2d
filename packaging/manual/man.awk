function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

# Usage lines, examples and tables keep their layout.
function verbatim(wanted) {
    if (wanted != is_verbatim)
        print wanted ? ".RS 2\n.nf" : ".fi\n.RE"
    is_verbatim = wanted
}

BEGIN {
    print ".TH RBPF 1 \"\" \"" version "\" \"User Commands\""
    print ".nh\n.ad l"
    print ".SH NAME\nrbpf \\- profile Ruby programs from the kernel"
    print ".SH SYNOPSIS\n.B rbpf\n.I COMMAND\n.RI [ OPTIONS ]\n.br\n.B rbpf\n.BR \\-\\-help \" | \" \\-\\-version"
    print ".SH DESCRIPTION"
    print "rbpf samples the Ruby, C and kernel frames of CRuby processes with eBPF."
    print "They need no gem and no restart, and are never paused."
    print "Sampling takes root, or CAP_BPF and CAP_PERFMON; reading a profile takes neither."
    print "Every command accepts\n.BR \\-\\-help ."
    print ".SH COMMANDS"
}

kind == "command" {
    verbatim(0)
    print ".SS \"rbpf " command "\""
}

kind == "flag" {
    verbatim(0)
    print ".TP\n" (short ? "\\fB" roff(short) "\\fR, " : "") "\\fB" roff(long) "\\fR" (value ? " \\fI" roff(value) "\\fR" : "")
}

kind == "flag" || kind == "more" {
    print roff(about)
    after_flag = 1
}

kind == "text" {
    verbatim(about ~ /^( |Usage:)/)
    if (about == "" || after_flag)
        print ".PP"
    after_flag = 0
    sub(/^(Usage: |       |  )/, "", about)
    if (about != "")
        print roff(about)
}

END {
    verbatim(0)
    print ".SH \"EXIT STATUS\""
    print "0 if all went well, 1 on failure and 2 for wrong usage."
    print "When it records a command, rbpf exits as that command did, or with 125 if rbpf itself failed."
    print ".B rbpf check\nadds 3 for a regression and 4 for no verdict."
    print ".SH SIGNALS"
    print "Any signal that would end rbpf ends the recording instead, and the profile is completed."
    print "When it records a command, rbpf passes such signals on, and only SIGTERM and SIGHUP end the recording."
    print ".SH ENVIRONMENT"
    print ".TP\n.B RBPF_ALLOW_UNSAFE_KERNEL\nIf 1, rbpf samples even on a kernel that sampling could freeze."
    print ".TP\n.B RBPF_DEBUG\nIf set, the messages of libbpf and of the kernel's verifier are printed."
    print ".TP\n.BR SUDO_UID \", \" SUDO_GID\nUnder sudo, a command runs as this user, who also owns the output."
    print ".SH \"SEE ALSO\"\n.BR ruby (1),\n.BR capabilities (7)"
}
