# Point the three receivers at your own pager, ticket system and chat.
# As they stand, they reach print-notifications.py.
route:
  receiver: warnings
  # Not by teacher: an attack is one ticket that names all its liars.
  group_by: [alertname, job, instance]
  group_wait: 10s
  group_interval: 5m
  repeat_interval: 24h
  routes:
    - matchers: ['severity="page"']
      receiver: pager
      repeat_interval: 1h
    - matchers: ['severity="ticket"']
      receiver: tickets

inhibit_rules:
  # A service that has stopped also lags and saves nothing. One page says it all.
  - source_matchers: ['alertname=~"StreamSVM(Down|Stalled|SourceUnreachable)"']
    target_matchers: ['severity="warning"']
    equal: [job, instance]

receivers:
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/pager
  - name: tickets
    webhook_configs:
      - url: http://127.0.0.1:5001/tickets
  - name: warnings
    webhook_configs:
      - url: http://127.0.0.1:5001/warnings
