rule_files:
  - alerts.yml

tests:
  - name: of two busy disks, only the one that seeks raises an alert
    interval: 1m
    input_series:
      - series: seekscope_disk_modelled_seconds_total{instance="a", mountpoint="/srv", disk="sda"}
        values: 0+55x60
      - series: seekscope_disk_requests_total{instance="a", mountpoint="/srv", disk="sda", op="read"}
        values: 0+6000x60
      - series: seekscope_disk_seeks_total{instance="a", mountpoint="/srv", disk="sda", op="read"}
        values: 0+5800x60
      - series: seekscope_disk_modelled_seconds_total{instance="a", mountpoint="/srv", disk="sdb"}
        values: 0+55x60
      - series: seekscope_disk_requests_total{instance="a", mountpoint="/srv", disk="sdb", op="read"}
        values: 0+20000x60
      - series: seekscope_disk_seeks_total{instance="a", mountpoint="/srv", disk="sdb", op="read"}
        values: 0+10x60
    alert_rule_test:
      - alertname: DiskSeekBound
        eval_time: 20m
      - alertname: DiskSeekBound
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, mountpoint: /srv, disk: sda}
            exp_annotations:
              summary: sda on a is bound by seeks (modelled)
              description: Run `seekscope top` and `seekscope score` on /srv.

  - name: a steady loss raises an alert
    interval: 1m
    input_series:
      - series: seekscope_lost_events_total{instance="a", mountpoint="/srv"}
        values: 0+600x30
      - series: seekscope_lost_events_total{instance="b", mountpoint="/srv"}
        values: 7x30
    alert_rule_test:
      - alertname: SeekscopeLosingEvents
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, mountpoint: /srv}
            exp_annotations:
              summary: seekscope on a loses events
              description: The figures for /srv are too low. Serve with --probes io.

  - name: sda stalls once, sdb is saturated, and sdc is busy with flushes but quick
    interval: 1m
    input_series:
      - series: seekscope_disk_latency_seconds_count{instance="a", mountpoint="/srv", disk="sda", op="read"}
        values: 0+100x60
      - series: seekscope_disk_latency_seconds_bucket{instance="a", mountpoint="/srv", disk="sda", op="read", le="4.294967295"}
        values: 0+100x9 999+100x50
      - series: seekscope_disk_busy_seconds_total{instance="a", mountpoint="/srv", disk="sdb"}
        values: 0+60x60
      - series: seekscope_disk_latency_seconds_count{instance="a", mountpoint="/srv", disk="sdb", op="read"}
        values: 0+9000x60
      - series: seekscope_disk_latency_seconds_bucket{instance="a", mountpoint="/srv", disk="sdb", op="read", le="4.294967295"}
        values: 0+9000x60
      - series: seekscope_disk_latency_seconds_sum{instance="a", mountpoint="/srv", disk="sdb", op="read"}
        values: 0+900x60
      - series: seekscope_disk_busy_seconds_total{instance="a", mountpoint="/srv", disk="sdc"}
        values: 0+60x60
      - series: seekscope_disk_latency_seconds_count{instance="a", mountpoint="/srv", disk="sdc", op="read"}
        values: 0+9000x60
      - series: seekscope_disk_latency_seconds_sum{instance="a", mountpoint="/srv", disk="sdc", op="read"}
        values: 0+9x60
      - series: seekscope_disk_latency_seconds_sum{instance="a", mountpoint="/srv", disk="sdc", op="flush"}
        values: 0+50x60
    alert_rule_test:
      - alertname: DiskStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, mountpoint: /srv, disk: sda}
            exp_annotations:
              summary: sda on a has stalled
              description: "Read the kernel's log. `seekscope record --last` catches the next one."
      - alertname: DiskStalled
        eval_time: 30m
      - alertname: DiskSaturated
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, mountpoint: /srv, disk: sdb}
            exp_annotations:
              summary: sdb on a is saturated
              description: "`seekscope top` shows by whom."
      - alertname: DiskFlushBound
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, mountpoint: /srv, disk: sdc, op: flush}
            exp_annotations:
              summary: sdc on a spends most of its time on flushes
              description: "Record /srv to see who commits so often."
