# Asks for the route $2 at the port $1, and succeeds on a 2xx answer.
# Images that build on Debian have bash, and those that build on Alpine have wget.
if command -v bash >/dev/null; then
  exec bash -c '
    { exec 3<>"/dev/tcp/localhost/$1"; } 2>/dev/null || { echo "nothing listens on port $1"; exit 1; }
    printf "GET %s HTTP/1.1\r\nHost: localhost:%s\r\nConnection: close\r\n\r\n" "$2" "$1" >&3
    read -r -t 10 _ status _ <&3 || { echo "no answer"; exit 1; }
    echo "status ${status:0:3}"
    [[ $status == 2* ]]' bash "$1" "$2"
fi
exec wget -q -T 10 -O /dev/null "http://127.0.0.1:$1$2"
