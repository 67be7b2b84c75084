# Prometheus rules. Each `runbook_url` is a section of the manual; rules_test.yaml shows each alert firing.
groups:
  - name: fissile
    rules:
      - alert: FissileNoLeader
        expr: absent(fissile_operator_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No operator replica leads.
          runbook_url: docs/operations.md#fissilenoleader
      - alert: FissileRouterDown
        expr: absent(fissile_router_routes)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No router is running.
          runbook_url: docs/operations.md#fissilerouterdown
      - alert: FissileRouterCutOff
        expr: fissile_router_operator_links == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The router {{ $labels.instance }} reaches no operator, so it cannot start pods.
          runbook_url: docs/operations.md#fissileroutercutoff
      - alert: FissileStoreDown
        expr: absent(fission_archives)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The store is not running.
          runbook_url: docs/operations.md#fissilestoredown
      - alert: FissileStoreNearlyFull
        expr: sum(fissile_store_volume_bytes{state="free"}) / sum(fissile_store_volume_bytes{state="total"}) < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Less than a tenth of the store's volume is free.
          runbook_url: docs/operations.md#fissilestorenearlyfull
      - alert: FissileReconcilesFailing
        expr: sum by (controller) (increase(fissile_reconciles_total{result="error"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.controller }} controller keeps failing.
          runbook_url: docs/operations.md#fissilereconcilesfailing
      - alert: FissilePoolEmpty
        expr: |-
          max by (environment_namespace, environment_name) (fissile_pool_pods{state="warm"}) == 0
          and max by (environment_namespace, environment_name) (fissile_pool_pods{state="desired"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The Environment {{ $labels.environment_namespace }}/{{ $labels.environment_name }} has no warm pod.
          runbook_url: docs/operations.md#fissilepoolempty
      - alert: FissileFunctionFailing
        expr: |-
          sum by (function_namespace, function_name) (rate(fission_function_calls_total{code=~"5.."}[5m]))
          / sum by (function_namespace, function_name) (rate(fission_function_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the calls of {{ $labels.function_namespace }}/{{ $labels.function_name }} fail.
          runbook_url: docs/operations.md#fissilefunctionfailing
      - alert: FissileFunctionOverloaded
        expr: sum by (function_namespace, function_name) (fissile_router_queue_depth) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls of {{ $labels.function_namespace }}/{{ $labels.function_name }} keep waiting for a slot.
          runbook_url: docs/operations.md#fissilefunctionoverloaded
      - alert: FissileEventsLost
        expr: sum by (trigger_namespace, trigger_name) (increase(fissile_trigger_drops_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The trigger {{ $labels.trigger_namespace }}/{{ $labels.trigger_name }} gave up on events.
          runbook_url: docs/operations.md#fissileeventslost
      - alert: FissileQueueDisconnected
        expr: max by (trigger_namespace, trigger_name) (fission_mqt_status) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The trigger {{ $labels.trigger_namespace }}/{{ $labels.trigger_name }} is not consuming.
          runbook_url: docs/operations.md#fissilequeuedisconnected
  # The chart leaves this group out of an install that has no state service.
  - name: fissile-state
    rules:
      - alert: FissileStateDown
        expr: absent(fissile_state_database_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The state service is not running.
          runbook_url: docs/operations.md#fissilestatedown
      - alert: FissileStateDatabaseDown
        expr: fissile_state_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The state service {{ $labels.instance }} cannot use its database.
          runbook_url: docs/operations.md#fissilestatedatabasedown
      - alert: FissileStateDiskNearlyFull
        expr: min(fissile_state_disk_free_bytes / fissile_state_disk_size_bytes) < 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Less than a fifth of the state service's volume is free.
          runbook_url: docs/operations.md#fissilestatedisknearlyfull
      - alert: FissileBacklogOld
        expr: max by (namespace) (fissile_state_oldest_due_seconds) > 900
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A call in the namespace {{ $labels.namespace }} has been due for over 15 minutes.
          runbook_url: docs/operations.md#fissilebacklogold
      - alert: FissileNewDeadLetters
        # A series begins with its first dead letter, which `increase` would miss.
        expr: |-
          sum by (namespace) (
            (fissile_dead_letters_total unless fissile_dead_letters_total offset 10m)
            or increase(fissile_dead_letters_total[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: The namespace {{ $labels.namespace }} has new dead letters.
          runbook_url: docs/operations.md#fissilenewdeadletters
      - alert: FissileDeadLettersFull
        expr: max by (namespace) (fissile_state_quota_used_ratio{kind="dead_letters"}) >= 1
        labels: {severity: critical}
        annotations:
          summary: The dead letters of the namespace {{ $labels.namespace }} are full, so its sources wait.
          runbook_url: docs/operations.md#fissiledeadlettersfull
