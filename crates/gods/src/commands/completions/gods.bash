_gods() {
    local line=${COMP_LINE:0:COMP_POINT} candidate help
    local word=${line##*[[:space:]]}
    # bash replaces only what follows the word's last colon or equals sign.
    local kept=${word%"$2"}
    COMPREPLY=()
    while IFS=$'\t' read -r candidate help; do
        COMPREPLY+=("${candidate#"$kept"}")
    done < <(gods __complete -- "$line" 2>/dev/null)
}
complete -F _gods gods
