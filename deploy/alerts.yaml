groups:
  - name: gpuscope
    rules:
      - alert: GpuAllocatedButIdle
        expr: >
          max by (instance, gpu) (rate(gpuscope_active_seconds_total{part="busy"}[5m])) < 0.01
          and on (instance, gpu) gpuscope_process_memory_bytes
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} is held, and has done no work for 30 minutes
      - alert: GpuJobIdle
        expr: >
          rate(gpuscope_job_active_seconds_total{part="busy"}[5m]) < 0.01
          and ignoring (part) gpuscope_job_processes > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: >-
            Job {{ or $labels.slurm_job $labels.pod_uid $labels.container_id }} holds GPU {{ $labels.gpu }}
            on {{ $labels.instance }}, and has done no work on it for 30 minutes
      - alert: GpuThrottledByHeat
        expr: rate(gpuscope_throttled_seconds_total{reason="heat"}[5m]) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} is slowed by heat {{ $value | humanizePercentage }} of the time
      # A GPU that runs tensor work well sits at its power limit, so this one is only information.
      - alert: GpuThrottledByPower
        expr: rate(gpuscope_throttled_seconds_total{reason="power"}[5m]) > 0.5
        for: 30m
        labels: { severity: info }
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} is at its power limit {{ $value | humanizePercentage }} of the time
      - alert: GpuNotAnswering
        expr: gpuscope_device_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} gives no readings
