#!/usr/bin/env bats
# The providers and the webhook's helper, against mocks. Root runs them where nothing else can be reached.
# shellcheck disable=SC2016 # jq has variables of its own

load common

TOKEN=$(printf 'mock%.0s' {1..16})
KEY='ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f test'

setup() {
    common_setup
    PATH=$SRCDIR/tests/mocks:$PATH
    HELPERS=$BUILDDIR/libexec/yawatch
    provider=hetzner label=ours settings="{\"token\": \"$TOKEN\"}" mock='' inside=()
    export HCLOUD_ENDPOINT=http://127.0.0.1:1/v1 no_proxy='*'
}

teardown() {
    [[ -z $mock ]] || kill "$mock"
}

# start_mock NAME [OPTION...]
start_mock() {
    local private=()
    ! unshare --net true 2>/dev/null || private=(unshare --net sh -c 'ip link set lo up && exec "$@"' sh)
    "${private[@]}" python3 "$SRCDIR/tests/mocks/$1" mock "${@:2}" >mock.log 2>&1 3>&- &
    mock=$!
    await test -e mock/url
    ((${#private[@]} == 0)) || inside=(nsenter --target "$mock" --net)
    HCLOUD_ENDPOINT=$(<mock/url)
}

switch() {
    echo "$1" >mock/.switches
    mv mock/.switches mock/switches
}

# fault ON DO [TIMES [LATE]]
fault() {
    switch "{\"faults\": [{\"on\": \"$1\", \"do\": \"$2\", \"times\": ${3:-1}, \"late\": ${4:-false}}]}"
}

# ask OPERATION [NAME-OR-ID]: the reply lands in ./reply.
ask() {
    printf '{"format": 1, "operation": "%s", "label": "%s", "name": "%s", "id": "%s", "user": "%s", "ssh_key": "%s",
        "want_offer": true, "settings": %s}' "$1" "$label" "${2:-}" "${2:-}" "${user:-root}" "$KEY" "$settings" |
        timeout 60 "${inside[@]}" "$HELPERS/yacloud-$provider" >reply || true
}

# holds FILTER [FILE]
holds() {
    [[ $(jq "$1" "${2:-reply}") == true ]] || ! cat "${2:-reply}"
}

servers() {
    holds "[.servers[].name] == $1" mock/state.json
}

@test "hcloud creates, lists and deletes against the mock, and sees the same servers as we do" {
    need_program hcloud
    start_mock hetzner
    official() { HCLOUD_TOKEN=$TOKEN HCLOUD_CONFIG=$PWD/none timeout 60 "${inside[@]}" hcloud --poll-interval 10ms "$@"; }
    switch '{"page_size": 1}'
    official ssh-key create --name mine --public-key "$KEY"
    official server create --name theirs --type cx23 --image debian-12 --ssh-key mine --label yawatch-queue=ours
    ask create one
    run -0 official server list -o noheader -o columns=name,ipv4
    [[ $(xargs <<<"$output") == 'theirs 192.0.2.1 one 192.0.2.2' ]]
    official server delete one
    ask list
    holds '[.servers[].name] == ["theirs"]'
    holds '.ssh_keys | length == 1' mock/state.json
    run -1 official server create --name theirs --type cx23 --image debian-12
    [[ $output == *uniqueness_error* ]]
}

@test "hetzner: a server's life, with its key, user, price and hooks" {
    start_mock hetzner --addresses 192.0.2.9 --on-create 'echo "+$SERVER_ADDRESS $SERVER_KEYS" >>hooks' \
        --on-delete 'echo "-$SERVER_NAME" >>hooks'
    user=worker ask create one
    holds '.format == 1 and (.server | .name == "one" and .address == "192.0.2.9" and (.id | tonumber) > 4294967296)'
    holds '.servers[0].order.user_data | startswith("#cloud-config\n") and contains("worker")' mock/state.json
    id=$(jq -r .server.id reply)
    ask list
    holds '.complete and .offer == {cores: 16, price: 0.06, currency: "EUR"}'
    settings="{\"token\": \"$TOKEN\", \"server_type\": \"cx23\", \"location\": \"hel1\"}" ask list
    holds '.offer.cores == 2 and .offer.price == 0.008'
    for _ in once again; do
        ask delete "$id"
        holds .deleted
    done
    servers '[]'
    [[ $(<hooks) == "+192.0.2.9 $KEY"$'\n-one' ]]
}

@test "hetzner: a server without our label is not listed, adopted or deleted" {
    start_mock hetzner
    label=other ask create theirs
    id=$(jq -r .server.id reply)
    ask list
    holds '.complete and .servers == []'
    ask create theirs
    holds '.error.code == "invalid"'
    ask delete "$id"
    servers '["theirs"]'
}

@test "hetzner: all pages are read, and a list that shifts between them is not complete" {
    start_mock hetzner
    for name in a b c d; do ask create "$name"; done
    switch '{"page_size": 2}'
    ask list
    holds '.complete and [.servers[].name] == ["a", "b", "c", "d"]'
    switch '{"faults": [{"on": "GET /servers", "skip": 1, "do": "vanish"}]}'
    ask list
    holds '.complete == false'
    switch '{"faults": [{"on": "GET /servers", "skip": 1, "times": 3, "do": "unavailable"}]}'
    ask list
    holds '.error.code == "unknown" and .servers == null'
}

@test "hetzner: a lost reply makes no second server, and is never called a refusal" {
    start_mock hetzner
    fault 'POST /servers' drop 1 true
    ask create one
    holds '.server.name == "one"'
    switch '{"faults": [{"on": "POST /servers", "do": "timeout", "late": true}, {"on": "POST /servers", "do": "forbidden"}]}'
    ask create two
    holds '.error.code == "unknown"'
    switch '{"lag": 1e9, "faults": []}'
    ask create two
    holds '.error.code == "unknown"'
    servers '["one", "two"]'
    switch '{"boot_fails": true}'
    ask create three
    holds '.error.code == "failed"'
}

@test "hetzner: a rate limit is waited out, and then passed on" {
    start_mock hetzner
    fault 'POST /servers' rate_limit_exceeded 3
    ask create one
    holds '.error.code == "rate_limit" and .error.retry_after > 0'
    [[ $(grep -c 'POST /servers' mock/requests) == 3 ]]
}

@test "hetzner: an order that is turned down for good is a refusal, and is not repeated" {
    start_mock hetzner
    for refusal in invalid_server_type:invalid unsupported_error:invalid deprecated_api_endpoint:invalid \
        resource_locked:unavailable; do
        fault 'POST /servers' "${refusal%:*}"
        ask create one
        holds ".error.code == \"${refusal#*:}\""
    done
    servers '[]'
}

@test "hetzner: malformed and huge replies are refused" {
    start_mock hetzner
    fault GET garbage
    ask list
    holds '.error.message | contains("malformed")'
    fault GET huge 1 true
    ask list
    holds '.error.message | contains("too large")'
}

@test "hetzner: TLS is verified, and the token never travels in the clear" {
    need_program openssl
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1 -keyout key -out ca 2>/dev/null
    cat key ca >both
    start_mock hetzner --certificate both
    ask list
    holds '.error.message | contains("certificate")'
    [[ ! -e mock/requests ]]
    settings="{\"token\": \"$TOKEN\", \"ca_file\": \"$PWD/ca\"}" ask list
    holds .complete
    HCLOUD_ENDPOINT=http://127.0.0.2:1/v1 ask list
    holds '.error.message | contains("https://")'
}

@test "upcloud: servers go with their disks, and others' stay" {
    provider=upcloud settings='{"login": "me", "password": "hunter2"}'
    mkdir upcloud
    label=other ask create yaw-theirs
    ask create yaw-1
    holds '.server == {id: "00-yaw-1", name: "yaw-1", "label": "ours", address: "192.0.2.7"}'
    ask list
    holds '.complete and [.servers[].name] == ["yaw-1"]'
    for id in 00-yaw-theirs 00-yaw-1 00-yaw-1; do
        ask delete "$id"
        holds .deleted
    done
    [[ $(echo upcloud/*) == 'upcloud/00-yaw-theirs.disk upcloud/00-yaw-theirs.json' ]]
    touch show-fails
    ask list
    holds '.complete == false'
    settings='{"login": "me", "password": "wrong"}' ask list
    holds '.error.code == "unauthorized"'
    run ! grep hunter2 argv
}

@test "upcloud: an upctl that cannot stop a server as it deletes it stops it first" {
    provider=upcloud settings='{"login": "me", "password": "hunter2"}'
    mkdir upcloud
    touch old-upctl
    ask create yaw-1
    ask delete 00-yaw-1
    holds .deleted
    [[ -z $(ls upcloud) ]]
}

@test "azure: disks, interfaces and addresses go too, also after a failed deployment" {
    provider=azure settings='{"client_secret": "hunter2", "address": "public"}'
    mkdir azure
    echo '{"id": "/azure/theirs", "type": "Microsoft.Compute/disks", "tags": {"yawatch-node": "yaw-1"}}' >azure/theirs
    user=worker ask create yaw-1
    holds '.server.address == "192.0.2.4"'
    touch deployment-fails
    user=worker ask create yaw-2
    holds '.error.code == "failed"'
    ask list
    holds '.complete and [.servers[] | .id, .address] == ["yaw-1", "192.0.2.4", "yaw-2", null]'
    for id in yaw-1 yaw-2; do
        ask delete "$id"
        holds .deleted
    done
    [[ $(echo azure/*) == 'azure/theirs azure/yascheduler-nsg' ]]
    settings='{"client_secret": "wrong"}' ask list
    holds '.error.code == "unauthorized"'
    run ! grep hunter2 argv
}

@test "a webhook is a form-encoded POST, and the exit status tells whether to retry" {
    start_mock webhook
    deliver() { printf '%s\n' "$1" 'task_id=1&status=2' | timeout 60 "${inside[@]}" "$HELPERS/yawebhook"; }
    url=$(<mock/url)
    run -0 deliver "$url/307"
    [[ $(tail -n 1 mock/requests) == '/200 application/x-www-form-urlencoded task_id=1&status=2' ]]
    for path in 503 429 drop; do run -75 deliver "$url/$path"; done
    run -1 deliver "$url/404"
    [[ $output == 'yawebhook: HTTP status 404' ]]
    run -1 deliver "file://$PWD/mock/url"
}

@test "the queue does not link libcurl" {
    run -0 ldd "$BUILDDIR/bin/yaqueued"
    [[ $output == *sqlite* && $output != *curl* ]]
}

@test "hetzner: a server whose reply is still on its way is listed, and the token is in no process's sight" {
    start_mock hetzner
    fault 'POST /servers' hold 1 true
    (mkdir held && cd held && ask create one) 3>&- &
    caller=$!
    await holds '.held == 1' mock/state.json
    ask list
    holds '[.servers[].name] == ["one"]'
    helper=$(pgrep -P "$(pgrep -P "$caller" -x timeout)")
    cat "/proc/$helper"/{cmdline,environ} >seen
    grep -qaF "$HELPERS/yacloud-hetzner" "/proc/$helper/cmdline"
    run ! grep -q "$TOKEN" seen
    touch mock/release
    wait "$caller"
    holds '.server.name == "one"' held/reply
}
