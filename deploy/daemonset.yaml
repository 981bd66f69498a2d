# Runs rbpf agent on every x86-64 node. Replace the image, which needs rbpf, its libraries, libcurl
# and CA certificates, and the store's URL. The namespace must allow privileged pods. With an image
# for arm64 too, remove kubernetes.io/arch.
#
#   kubectl create secret generic rbpf-push --from-file=auth
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rbpf-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rbpf-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rbpf-agent
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: agent
          image: registry.example.com/rbpf:0.1.0
          command: [rbpf, agent]
          args:
            - --dir=/var/lib/rbpf
            - --every=15s
            - --keep=500M
            - --push=https://pyroscope.example.com
            - --push-auth=/etc/rbpf/auth
            - --push-label=host=$(NODE_NAME)
            - --push-label=node=$(NODE_NAME)
            - --metrics=0.0.0.0:9464
          ports:
            - name: metrics
              containerPort: 9464
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # Where kernel.perf_event_paranoid is above 2, set it to 2, or add SYS_ADMIN and allow
            # privilege escalation.
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, SYS_NICE]
            # The runtimes' own profiles keep a container from BPF, or from other processes.
            seccompProfile:
              type: Unconfined
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 512Mi
          volumeMounts:
            - name: profiles
              mountPath: /var/lib/rbpf
            - name: auth
              mountPath: /etc/rbpf
              readOnly: true
            - name: pod-logs
              mountPath: /var/log/pods
              readOnly: true
      volumes:
        # On the node, so that what waits for the store outlasts the pod.
        - name: profiles
          hostPath:
            path: /var/lib/rbpf
            type: DirectoryOrCreate
        # The names of its folders give each pod's name and namespace. No log is opened.
        - name: pod-logs
          hostPath:
            path: /var/log/pods
            type: DirectoryOrCreate
        - name: auth
          secret:
            secretName: rbpf-push
            defaultMode: 0400
