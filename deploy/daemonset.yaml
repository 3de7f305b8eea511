apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpuscope
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpuscope
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpuscope
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9410"
    spec:
      runtimeClassName: nvidia
      hostPID: true # The driver names processes by their pids on the host.
      automountServiceAccountToken: false
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: gpuscope
          # Build it with the Dockerfile beside this file, and name your own registry here.
          image: registry.example/gpuscope:latest
          args: [serve, --listen, "0.0.0.0:9410"]
          ports:
            - { name: metrics, containerPort: 9410 }
          readinessProbe:
            httpGet: { path: /, port: metrics }
          resources:
            requests: { cpu: 20m, memory: 48Mi }
            limits: { memory: 128Mi }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
