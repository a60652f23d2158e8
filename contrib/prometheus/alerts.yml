# The thresholds are starting points. Test a change with: promtool test rules alerts.test.yml
groups:
  - name: seekscope-health
    rules:
      - alert: SeekscopeDown
        expr: up{job="seekscope"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "seekscope on {{ $labels.instance }} does not answer"
          description: "Read its log, or run `seekscope doctor PATH` there."

      - alert: SeekscopeStale
        expr: time() - seekscope_last_update_timestamp_seconds > 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "seekscope on {{ $labels.instance }} hears nothing from a tracer"
          description: "A tracer is frozen, or the connection has stalled. Restart it."

      - alert: SeekscopeLosingEvents
        expr: rate(seekscope_lost_events_total[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "seekscope on {{ $labels.instance }} loses events"
          description: "The figures for {{ $labels.mountpoint }} are too low. Serve with --probes io."

  - name: seekscope-file-systems
    rules:
      # A request took over 4 s, or is still under way after 5 s.
      - alert: DiskStalled
        expr: |
          sum without (op) (
            increase(seekscope_disk_latency_seconds_count[5m])
            - ignoring (le) increase(seekscope_disk_latency_seconds_bucket{le="4.294967295"}[5m])
          ) > 0
          or seekscope_disk_waiting_seconds > 5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.disk }} on {{ $labels.instance }} has stalled"
          description: "Read the kernel's log. `seekscope record --last` catches the next one."

      # The disk is never idle, and a read or a write takes over 20 ms on average.
      - alert: DiskSaturated
        expr: |
          rate(seekscope_disk_busy_seconds_total[5m]) > 0.9
          and
            sum without (op) (rate(seekscope_disk_latency_seconds_sum{op!="flush"}[5m]))
            / sum without (op) (rate(seekscope_disk_latency_seconds_count{op!="flush"}[5m])) > 0.02
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.disk }} on {{ $labels.instance }} is saturated"
          description: "`seekscope top` shows by whom."

      - alert: DiskFlushBound
        expr: rate(seekscope_disk_latency_seconds_sum{op="flush"}[5m]) > 0.5
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.disk }} on {{ $labels.instance }} spends most of its time on flushes"
          description: "Record {{ $labels.mountpoint }} to see who commits so often."

      # The disk model says that the disk is busy, and most requests seek.
      - alert: DiskSeekBound
        expr: |
          rate(seekscope_disk_modelled_seconds_total[5m]) > 0.8
          and
            sum without (op) (rate(seekscope_disk_seeks_total[5m]))
            / sum without (op) (rate(seekscope_disk_requests_total[5m])) > 0.5
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.disk }} on {{ $labels.instance }} is bound by seeks (modelled)"
          description: "Run `seekscope top` and `seekscope score` on {{ $labels.mountpoint }}."

      - alert: NameCacheMissing
        expr: rate(seekscope_name_lookups_total{result="miss"}[5m]) > 1000
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.mountpoint }} on {{ $labels.instance }} keeps missing the name cache"
          description: "Run `seekscope record --probes names` there, and read the report."

      - alert: NfsChatter
        expr: |
          sum without (op) (rate(seekscope_nfs_calls_total{op=~"LOOKUP|GETATTR|ACCESS"}[5m])) > 1000
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.mountpoint }} on {{ $labels.instance }} keeps revalidating over NFS"
          description: "Check the mount's lookupcache and actimeo options."
