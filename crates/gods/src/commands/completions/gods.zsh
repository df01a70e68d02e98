#compdef gods
_gods() {
    local candidate help
    local -a candidates
    while IFS=$'\t' read -r candidate help; do
        candidates+=("${candidate//:/\\:}${help:+:$help}")
    done < <(gods __complete -- "${(j: :)words[1,CURRENT-1]} $PREFIX" 2>/dev/null)
    _describe gods candidates
}
if [[ $funcstack[1] == _gods ]]; then _gods "$@"; else compdef _gods gods; fi
