# Made from deploy/helm/evictd/templates/daemonset.yaml by "make manifests".
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: evictd
  namespace: evictd
  labels:
    app.kubernetes.io/name: evictd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: evictd
  updateStrategy:
    rollingUpdate:
      # No surge: two agents cannot share a node.
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: evictd
    spec:
      serviceAccountName: evictd
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      # To signal the pods' processes, see who writes, and reach the host's directories through PID 1.
      hostPID: true
      # To start while the pod network is down.
      hostNetwork: true
      enableServiceLinks: false
      containers:
        - name: evictd
          image: localhost/evictd:latest
          imagePullPolicy: IfNotPresent
          args:
            - --config=/etc/evictd/config.yaml
            - --runtime=kubernetes
            - --hostname-override=$(NODE_NAME)
            - --daemonset=evictd/evictd
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          securityContext:
            # On cgroup v2, nothing less keeps a container in the host's cgroup namespace.
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
          startupProbe:
            httpGet: {host: 127.0.0.1, port: 10290, path: /healthz}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 10290, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: 10290, path: /healthz}
            timeoutSeconds: 10
          terminationMessagePolicy: FallbackToLogsOnError
          # Each host path has the same name inside, as the runtime reports the host's paths.
          # Propagation shows new volumes, and lets go of those that the host unmounts.
          volumeMounts:
            - {name: config, mountPath: /etc/evictd, readOnly: true}
            - {name: state, mountPath: /var/lib/evictd}
            - {name: run, mountPath: /run/evictd}
            - {name: cgroups, mountPath: /sys/fs/cgroup}
            - {name: kubelet, mountPath: "/var/lib/kubelet", readOnly: true, mountPropagation: HostToContainer}
            - {name: logs, mountPath: "/var/log/pods", readOnly: true}
            # Writable for the reserve file, should it be on a disk of its own.
            - {name: runtime-root, mountPath: "/var/lib/containerd", mountPropagation: HostToContainer}
            - {name: runtime-socket, mountPath: "/run/containerd", readOnly: true, mountPropagation: HostToContainer}
      volumes:
        - {name: config, configMap: {name: evictd-config}}
        - {name: state, hostPath: {path: /var/lib/evictd, type: DirectoryOrCreate}}
        # The marks of frozen pods outlast the container, so that the next one thaws them.
        - {name: run, hostPath: {path: /run/evictd, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: kubelet, hostPath: {path: "/var/lib/kubelet", type: Directory}}
        - {name: logs, hostPath: {path: "/var/log/pods", type: Directory}}
        - {name: runtime-root, hostPath: {path: "/var/lib/containerd", type: Directory}}
        # The directory, as the runtime makes a new socket when it restarts.
        - {name: runtime-socket, hostPath: {path: "/run/containerd", type: Directory}}
