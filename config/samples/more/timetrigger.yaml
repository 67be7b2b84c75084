# Calls hello on weekday mornings.
apiVersion: fission.io/v1
kind: TimeTrigger
metadata:
  name: mornings
spec:
  cron: CRON_TZ=Europe/Berlin 0 7 * * MON-FRI
  functionref:
    type: name
    name: hello
