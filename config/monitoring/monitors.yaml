# Written by `make generate`. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: fissile
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: monitoring
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: fissile
  podMetricsEndpoints:
  - port: metrics
    honorLabels: true
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: fissile
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: monitoring
spec:
  groups:
  - name: fissile
    rules:
    - alert: FissileNoLeader
      annotations:
        runbook_url: docs/operations.md#fissilenoleader
        summary: No operator replica leads.
      expr: absent(fissile_operator_leader == 1)
      for: 2m
      labels:
        severity: critical
    - alert: FissileRouterDown
      annotations:
        runbook_url: docs/operations.md#fissilerouterdown
        summary: No router is running.
      expr: absent(fissile_router_routes)
      for: 2m
      labels:
        severity: critical
    - alert: FissileRouterCutOff
      annotations:
        runbook_url: docs/operations.md#fissileroutercutoff
        summary: The router {{ $labels.instance }} reaches no operator, so it cannot start pods.
      expr: fissile_router_operator_links == 0
      for: 2m
      labels:
        severity: critical
    - alert: FissileStoreDown
      annotations:
        runbook_url: docs/operations.md#fissilestoredown
        summary: The store is not running.
      expr: absent(fission_archives)
      for: 5m
      labels:
        severity: critical
    - alert: FissileStoreNearlyFull
      annotations:
        runbook_url: docs/operations.md#fissilestorenearlyfull
        summary: Less than a tenth of the store's volume is free.
      expr: sum(fissile_store_volume_bytes{state="free"}) / sum(fissile_store_volume_bytes{state="total"}) < 0.1
      for: 10m
      labels:
        severity: warning
    - alert: FissileReconcilesFailing
      annotations:
        runbook_url: docs/operations.md#fissilereconcilesfailing
        summary: The {{ $labels.controller }} controller keeps failing.
      expr: sum by (controller) (increase(fissile_reconciles_total{result="error"}[10m])) > 0
      for: 15m
      labels:
        severity: warning
    - alert: FissilePoolEmpty
      annotations:
        runbook_url: docs/operations.md#fissilepoolempty
        summary: The Environment {{ $labels.environment_namespace }}/{{ $labels.environment_name }} has no warm pod.
      expr: |-
        max by (environment_namespace, environment_name) (fissile_pool_pods{state="warm"}) == 0
        and max by (environment_namespace, environment_name) (fissile_pool_pods{state="desired"}) > 0
      for: 10m
      labels:
        severity: warning
    - alert: FissileFunctionFailing
      annotations:
        runbook_url: docs/operations.md#fissilefunctionfailing
        summary: Over 5% of the calls of {{ $labels.function_namespace }}/{{ $labels.function_name }} fail.
      expr: |-
        sum by (function_namespace, function_name) (rate(fission_function_calls_total{code=~"5.."}[5m]))
        / sum by (function_namespace, function_name) (rate(fission_function_calls_total[5m])) > 0.05
      for: 10m
      labels:
        severity: warning
    - alert: FissileFunctionOverloaded
      annotations:
        runbook_url: docs/operations.md#fissilefunctionoverloaded
        summary: Calls of {{ $labels.function_namespace }}/{{ $labels.function_name }} keep waiting for a slot.
      expr: sum by (function_namespace, function_name) (fissile_router_queue_depth) > 10
      for: 10m
      labels:
        severity: warning
    - alert: FissileEventsLost
      annotations:
        runbook_url: docs/operations.md#fissileeventslost
        summary: The trigger {{ $labels.trigger_namespace }}/{{ $labels.trigger_name }} gave up on events.
      expr: sum by (trigger_namespace, trigger_name) (increase(fissile_trigger_drops_total[10m])) > 0
      labels:
        severity: warning
    - alert: FissileQueueDisconnected
      annotations:
        runbook_url: docs/operations.md#fissilequeuedisconnected
        summary: The trigger {{ $labels.trigger_namespace }}/{{ $labels.trigger_name }} is not consuming.
      expr: max by (trigger_namespace, trigger_name) (fission_mqt_status) == 0
      for: 5m
      labels:
        severity: warning
  - name: fissile-state
    rules:
    - alert: FissileStateDown
      annotations:
        runbook_url: docs/operations.md#fissilestatedown
        summary: The state service is not running.
      expr: absent(fissile_state_database_up)
      for: 5m
      labels:
        severity: critical
    - alert: FissileStateDatabaseDown
      annotations:
        runbook_url: docs/operations.md#fissilestatedatabasedown
        summary: The state service {{ $labels.instance }} cannot use its database.
      expr: fissile_state_database_up == 0
      for: 2m
      labels:
        severity: critical
    - alert: FissileStateDiskNearlyFull
      annotations:
        runbook_url: docs/operations.md#fissilestatedisknearlyfull
        summary: Less than a fifth of the state service's volume is free.
      expr: min(fissile_state_disk_free_bytes / fissile_state_disk_size_bytes) < 0.2
      for: 10m
      labels:
        severity: warning
    - alert: FissileBacklogOld
      annotations:
        runbook_url: docs/operations.md#fissilebacklogold
        summary: A call in the namespace {{ $labels.namespace }} has been due for over 15 minutes.
      expr: max by (namespace) (fissile_state_oldest_due_seconds) > 900
      for: 10m
      labels:
        severity: warning
    - alert: FissileNewDeadLetters
      annotations:
        runbook_url: docs/operations.md#fissilenewdeadletters
        summary: The namespace {{ $labels.namespace }} has new dead letters.
      expr: |-
        sum by (namespace) (
          (fissile_dead_letters_total unless fissile_dead_letters_total offset 10m)
          or increase(fissile_dead_letters_total[10m])
        ) > 0
      labels:
        severity: warning
    - alert: FissileDeadLettersFull
      annotations:
        runbook_url: docs/operations.md#fissiledeadlettersfull
        summary: The dead letters of the namespace {{ $labels.namespace }} are full, so its sources wait.
      expr: max by (namespace) (fissile_state_quota_used_ratio{kind="dead_letters"}) >= 1
      labels:
        severity: critical
