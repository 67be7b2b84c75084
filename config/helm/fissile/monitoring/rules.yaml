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
