apiVersion: v1
kind: Pod
metadata:
  name: web-0
  namespace: shop
  uid: 6f1c
  creationTimestamp: "2025-03-01T10:00:00Z"
  labels:
    app: web
  managedFields:
  - manager: kubectl
    fieldsType: FieldsV1
    fieldsV1:
      f:spec: {}
spec:
  priority: 1000
  terminationGracePeriodSeconds: 60
  enableServiceLinks: true
  containers:
  - name: web
    image: web:1
    ports:
    - containerPort: 8080
    readinessProbe:
      httpGet:
        port: 8080
    resources:
      requests:
        cpu: 250m
        memory: 256Mi
      limits:
        memory: 1288490188800m
  volumes:
  - name: settings
    configMap:
      name: web
      defaultMode: 0644
status:
  phase: Running
  conditions:
  - type: Ready
    status: "True"
    lastProbeTime: null
