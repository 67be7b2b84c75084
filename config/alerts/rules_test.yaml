# For `promtool test rules`: each alert fires on its fault, and stays quiet without it.
rule_files: [rules.yaml]
tests:
  - name: FissileNoLeader fires
    interval: 1m
    input_series:
      - series: 'fissile_operator_leader'
        values: 0x30
    alert_rule_test:
      - alertname: FissileNoLeader
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No operator replica leads.
              runbook_url: docs/operations.md#fissilenoleader
  - name: FissileNoLeader stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_operator_leader'
        values: 1x30
    alert_rule_test: [{alertname: FissileNoLeader, eval_time: 20m}]

  - name: FissileRouterDown fires
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: FissileRouterDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No router is running.
              runbook_url: docs/operations.md#fissilerouterdown
  - name: FissileRouterDown stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_router_routes'
        values: 3x30
    alert_rule_test: [{alertname: FissileRouterDown, eval_time: 20m}]

  - name: FissileRouterCutOff fires
    interval: 1m
    input_series:
      - series: 'fissile_router_operator_links{instance="a"}'
        values: 0x30
    alert_rule_test:
      - alertname: FissileRouterCutOff
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The router a reaches no operator, so it cannot start pods.
              runbook_url: docs/operations.md#fissileroutercutoff
  - name: FissileRouterCutOff stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_router_operator_links{instance="a"}'
        values: 2x30
    alert_rule_test: [{alertname: FissileRouterCutOff, eval_time: 20m}]

  - name: FissileStoreDown fires
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: FissileStoreDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The store is not running.
              runbook_url: docs/operations.md#fissilestoredown
  - name: FissileStoreDown stays quiet
    interval: 1m
    input_series:
      - series: 'fission_archives'
        values: 0x30
    alert_rule_test: [{alertname: FissileStoreDown, eval_time: 20m}]

  - name: FissileStoreNearlyFull fires
    interval: 1m
    input_series:
      - series: 'fissile_store_volume_bytes{state="free"}'
        values: 5x30
      - series: 'fissile_store_volume_bytes{state="total"}'
        values: 100x30
    alert_rule_test:
      - alertname: FissileStoreNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Less than a tenth of the store's volume is free.
              runbook_url: docs/operations.md#fissilestorenearlyfull
  - name: FissileStoreNearlyFull stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_store_volume_bytes{state="free"}'
        values: 50x30
      - series: 'fissile_store_volume_bytes{state="total"}'
        values: 100x30
    alert_rule_test: [{alertname: FissileStoreNearlyFull, eval_time: 20m}]

  - name: FissileReconcilesFailing fires
    interval: 1m
    input_series:
      - series: 'fissile_reconciles_total{controller="function", result="error"}'
        values: 0+2x30
    alert_rule_test:
      - alertname: FissileReconcilesFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, controller: function}
            exp_annotations:
              summary: The function controller keeps failing.
              runbook_url: docs/operations.md#fissilereconcilesfailing
  - name: FissileReconcilesFailing stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_reconciles_total{controller="function", result="error"}'
        values: 4x30
    alert_rule_test: [{alertname: FissileReconcilesFailing, eval_time: 20m}]

  - name: FissilePoolEmpty fires
    interval: 1m
    input_series:
      - series: 'fissile_pool_pods{environment_namespace="shop", environment_name="python", state="warm"}'
        values: 0x30
      - series: 'fissile_pool_pods{environment_namespace="shop", environment_name="python", state="desired"}'
        values: 3x30
    alert_rule_test:
      - alertname: FissilePoolEmpty
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, environment_namespace: shop, environment_name: python}
            exp_annotations:
              summary: The Environment shop/python has no warm pod.
              runbook_url: docs/operations.md#fissilepoolempty
  - name: FissilePoolEmpty stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_pool_pods{environment_namespace="shop", environment_name="python", state="warm"}'
        values: 0x30
      - series: 'fissile_pool_pods{environment_namespace="shop", environment_name="python", state="desired"}'
        values: 0x30
    alert_rule_test: [{alertname: FissilePoolEmpty, eval_time: 20m}]

  - name: FissileFunctionFailing fires
    interval: 1m
    input_series:
      - series: 'fission_function_calls_total{function_namespace="shop", function_name="orders", code="500"}'
        values: 0+10x30
      - series: 'fission_function_calls_total{function_namespace="shop", function_name="orders", code="200"}'
        values: 0+90x30
    alert_rule_test:
      - alertname: FissileFunctionFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, function_namespace: shop, function_name: orders}
            exp_annotations:
              summary: Over 5% of the calls of shop/orders fail.
              runbook_url: docs/operations.md#fissilefunctionfailing
  - name: FissileFunctionFailing stays quiet
    interval: 1m
    input_series:
      - series: 'fission_function_calls_total{function_namespace="shop", function_name="orders", code="500"}'
        values: 0+1x30
      - series: 'fission_function_calls_total{function_namespace="shop", function_name="orders", code="200"}'
        values: 0+90x30
    alert_rule_test: [{alertname: FissileFunctionFailing, eval_time: 20m}]

  - name: FissileFunctionOverloaded fires
    interval: 1m
    input_series:
      - series: 'fissile_router_queue_depth{function_namespace="shop", function_name="orders"}'
        values: 200x30
    alert_rule_test:
      - alertname: FissileFunctionOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, function_namespace: shop, function_name: orders}
            exp_annotations:
              summary: Calls of shop/orders keep waiting for a slot.
              runbook_url: docs/operations.md#fissilefunctionoverloaded
  - name: FissileFunctionOverloaded stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_router_queue_depth{function_namespace="shop", function_name="orders"}'
        values: 0x17 200 0x11
    alert_rule_test: [{alertname: FissileFunctionOverloaded, eval_time: 20m}]

  - name: FissileEventsLost fires
    interval: 1m
    input_series:
      - series: 'fissile_trigger_drops_total{trigger_namespace="shop", trigger_name="orders"}'
        values: 0x15 1x14
    alert_rule_test:
      - alertname: FissileEventsLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, trigger_namespace: shop, trigger_name: orders}
            exp_annotations:
              summary: The trigger shop/orders gave up on events.
              runbook_url: docs/operations.md#fissileeventslost
  - name: FissileEventsLost stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_trigger_drops_total{trigger_namespace="shop", trigger_name="orders"}'
        values: 1x30
    alert_rule_test: [{alertname: FissileEventsLost, eval_time: 20m}]

  - name: FissileQueueDisconnected fires
    interval: 1m
    input_series:
      - series: 'fission_mqt_status{trigger_namespace="shop", trigger_name="orders"}'
        values: 0x30
    alert_rule_test:
      - alertname: FissileQueueDisconnected
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, trigger_namespace: shop, trigger_name: orders}
            exp_annotations:
              summary: The trigger shop/orders is not consuming.
              runbook_url: docs/operations.md#fissilequeuedisconnected
  - name: FissileQueueDisconnected stays quiet
    interval: 1m
    input_series:
      - series: 'fission_mqt_status{trigger_namespace="shop", trigger_name="orders"}'
        values: 1x30
    alert_rule_test: [{alertname: FissileQueueDisconnected, eval_time: 20m}]

  - name: FissileStateDown fires
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: FissileStateDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The state service is not running.
              runbook_url: docs/operations.md#fissilestatedown
  - name: FissileStateDown stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_state_database_up'
        values: 1x30
    alert_rule_test: [{alertname: FissileStateDown, eval_time: 20m}]

  - name: FissileStateDatabaseDown fires
    interval: 1m
    input_series:
      - series: 'fissile_state_database_up{instance="a"}'
        values: 0x30
    alert_rule_test:
      - alertname: FissileStateDatabaseDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The state service a cannot use its database.
              runbook_url: docs/operations.md#fissilestatedatabasedown
  - name: FissileStateDatabaseDown stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_state_database_up{instance="a"}'
        values: 1x30
    alert_rule_test: [{alertname: FissileStateDatabaseDown, eval_time: 20m}]

  - name: FissileStateDiskNearlyFull fires
    interval: 1m
    input_series:
      - series: 'fissile_state_disk_free_bytes'
        values: 15x30
      - series: 'fissile_state_disk_size_bytes'
        values: 100x30
    alert_rule_test:
      - alertname: FissileStateDiskNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Less than a fifth of the state service's volume is free.
              runbook_url: docs/operations.md#fissilestatedisknearlyfull
  - name: FissileStateDiskNearlyFull stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_state_disk_free_bytes'
        values: 50x30
      - series: 'fissile_state_disk_size_bytes'
        values: 100x30
    alert_rule_test: [{alertname: FissileStateDiskNearlyFull, eval_time: 20m}]

  - name: FissileBacklogOld fires
    interval: 1m
    input_series:
      - series: 'fissile_state_oldest_due_seconds{namespace="shop"}'
        values: 600+60x30
    alert_rule_test:
      - alertname: FissileBacklogOld
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop}
            exp_annotations:
              summary: A call in the namespace shop has been due for over 15 minutes.
              runbook_url: docs/operations.md#fissilebacklogold
  - name: FissileBacklogOld stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_state_oldest_due_seconds{namespace="shop"}'
        values: 30x30
    alert_rule_test: [{alertname: FissileBacklogOld, eval_time: 20m}]

  - name: FissileNewDeadLetters fires
    interval: 1m
    input_series:
      - series: 'fissile_dead_letters_total{namespace="shop"}'
        values: 3x15 4x14
    alert_rule_test:
      - alertname: FissileNewDeadLetters
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop}
            exp_annotations:
              summary: The namespace shop has new dead letters.
              runbook_url: docs/operations.md#fissilenewdeadletters
  - name: FissileNewDeadLetters fires for the very first
    interval: 1m
    input_series:
      - series: 'fissile_dead_letters_total{namespace="shop"}'
        values: _x15 1x14
    alert_rule_test:
      - alertname: FissileNewDeadLetters
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop}
            exp_annotations:
              summary: The namespace shop has new dead letters.
              runbook_url: docs/operations.md#fissilenewdeadletters
  - name: FissileNewDeadLetters stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_dead_letters_total{namespace="shop"}'
        values: 3x30
    alert_rule_test: [{alertname: FissileNewDeadLetters, eval_time: 20m}]

  - name: FissileDeadLettersFull fires
    interval: 1m
    input_series:
      - series: 'fissile_state_quota_used_ratio{namespace="shop", kind="dead_letters", instance="a"}'
        values: 1x30
      - series: 'fissile_state_quota_used_ratio{namespace="shop", kind="dead_letters", instance="b"}'
        values: 1x30
    alert_rule_test:
      - alertname: FissileDeadLettersFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop}
            exp_annotations:
              summary: The dead letters of the namespace shop are full, so its sources wait.
              runbook_url: docs/operations.md#fissiledeadlettersfull
  - name: FissileDeadLettersFull stays quiet
    interval: 1m
    input_series:
      - series: 'fissile_state_quota_used_ratio{namespace="shop", kind="dead_letters", instance="a"}'
        values: 0.6x30
      - series: 'fissile_state_quota_used_ratio{namespace="shop", kind="dead_letters", instance="b"}'
        values: 0.6x30
      - series: 'fissile_state_quota_used_ratio{namespace="shop", kind="results"}'
        values: 1x30
    alert_rule_test: [{alertname: FissileDeadLettersFull, eval_time: 20m}]
