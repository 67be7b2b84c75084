# shellcheck shell=bash disable=SC2154
# The cluster's CA, its serving certificate, and kubeconfigs.

# certificate PATH SUBJECT [OPTION...] writes PATH.key and PATH.crt.
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 \
    -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}" 2>/dev/null
}

leaf_certificate() {
  certificate "$@" -CA "$dir/ca.crt" -CAkey "$dir/ca.key" -addext basicConstraints=critical,CA:FALSE
}

# kubeconfig USER_YAML
kubeconfig() {
  cat <<END
apiVersion: v1
kind: Config
current-context: $CLUSTER
clusters:
  - name: $CLUSTER
    cluster: {server: "https://$node_ip:6443", certificate-authority-data: "$(base64 -w0 "$dir/ca.crt")"}
users: [{name: user, user: $1}]
contexts: [{name: $CLUSTER, context: {cluster: $CLUSTER, user: user, namespace: default}}]
END
}

write_credentials() {
  certificate "$dir/ca" /CN=testbed
  leaf_certificate "$dir/api" /CN=kube-apiserver -addext \
    "subjectAltName=IP:$node_ip,IP:10.96.0.1,IP:127.0.0.1,DNS:kubernetes.default.svc,DNS:kubernetes.default.svc.cluster.local"
  openssl genrsa -out "$dir/sa.key" 2048 2>/dev/null
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$dir/tokens.csv"
  kubeconfig "{token: \"$token\"}" >"$KUBECONFIG"
  chmod 600 "$KUBECONFIG"
}

# A user with a client certificate, no token, and no rights until a binding names it.
user() {
  (($# >= 1)) || usage
  local work
  work=$(mktemp -d)
  leaf_certificate "$work/user" "${2:+/O=$2}/CN=$1" -addext extendedKeyUsage=clientAuth
  kubeconfig "{client-certificate-data: \"$(base64 -w0 "$work/user.crt")\", client-key-data: \"$(base64 -w0 "$work/user.key")\"}"
  rm -r "$work"
}
