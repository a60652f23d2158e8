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
