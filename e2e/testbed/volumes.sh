# shellcheck shell=bash disable=SC2154
# There is no provisioner: a default class over a few ready-made volumes serves ordinary claims.

# The pod that the controller manager runs to wipe a released volume before offering it again.
write_recycler() {
  cat >"$dir/recycler.yaml" <<END
apiVersion: v1
kind: Pod
metadata: {generateName: recycler-, namespace: kube-system}
spec:
  restartPolicy: Never
  volumes: [{name: vol, hostPath: {path: /replaced-by-the-volume}}]
  containers:
    - name: wipe
      image: $busybox_image
      command: [find, /volume, -mindepth, "1", -maxdepth, "1", -exec, rm, -rf, "{}", +]
      volumeMounts: [{name: vol, mountPath: /volume}]
END
}

volumes() {
  cat <<END
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
END
  local n
  for n in {1..6}; do
    mkdir -m 777 "$dir/volume-$n"
    cat <<END
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume-$n}
spec:
  storageClassName: standard
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Recycle
  hostPath: {path: $dir/volume-$n}
END
  done
}
