# The source of evictd/values.schema.json. "make manifests" adds the agent's settings from its own
# table, where this file does not describe them.
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
required: [dryRun, image, metrics, podMonitor, prometheusRule, dashboard, admissionPolicy, cleanup, maxUnavailable]
definitions:
  texts: &texts {type: object, additionalProperties: {type: string}}
  words: &words {type: array, items: {type: string}}
  named: &named {type: array, items: {type: object, required: [name], properties: {name: {type: string}}}}
  path: &path {type: string, maxLength: 4095, pattern: "^$|^/[^/]"}
  amounts: &amounts {type: object, additionalProperties: {type: [string, number]}}
properties:
  # Helm gives this to a subchart, and a parent chart may switch one by "enabled".
  global: {type: object}
  enabled: {type: boolean}
  kustomization: {type: boolean, description: 'Leaves out what only Helm needs, for "make manifests"'}
  dryRun: {type: boolean}
  preset: {enum: ["", eks, gke, aks, k3s, rke2, k0s, microk8s, openshift]}
  paths:
    type: object
    additionalProperties: false
    properties:
      kubeletRoot: *path
      podLogs: *path
      runtimeRoot: *path
      runtimeSocket: {type: string, maxLength: 114, pattern: "^$|^(unix://)?/[^/]+/[^/]", not: {pattern: "^(unix://)?/var/run/[^/]+$"}}
  image:
    type: object
    additionalProperties: false
    required: [repository, pullPolicy]
    properties:
      repository: {type: string, pattern: "^([^/@ ]+/)*[^/:@ ]+$"}
      tag: {type: string, pattern: "^$|^\\w[\\w.+-]{0,127}$"}
      digest: {type: string, pattern: "^$|^sha256:[0-9a-f]{64}$"}
      pullPolicy: {enum: [Always, IfNotPresent, Never]}
  imagePullSecrets: *named
  settings:
    type: object
    additionalProperties: false
    properties:
      apiVersion: {const: evictd/v1}
      kind: {const: EvictdConfiguration}
      hooks:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [name]
          properties:
            name: {type: string}
            when: {type: [array, string], items: {type: string}}
            reclaims: {type: [array, string], items: {type: string}}
            command: {type: array, items: {type: [string, number]}}
            url: {type: string}
            timeout: {type: string}
  metrics:
    type: object
    additionalProperties: false
    required: [port, expose]
    properties:
      port: {type: integer, minimum: 1, maximum: 65535}
      expose: {type: boolean}
  podMonitor:
    type: object
    additionalProperties: false
    required: [enabled]
    properties:
      enabled: {type: boolean}
      labels: *texts
      interval: {type: string, pattern: "^([0-9]+(ms|s|m|h))*$"}
  prometheusRule:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      labels: *texts
  dashboard:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      namespace: {type: string}
      labels: *texts
      annotations: *texts
  admissionPolicy:
    type: object
    additionalProperties: false
    required: [enabled, evictions]
    properties:
      enabled: {type: boolean}
      evictions: {type: boolean}
  cleanup:
    type: object
    additionalProperties: false
    required: [enabled, deadlineSeconds]
    properties:
      enabled: {type: boolean}
      deadlineSeconds: {type: integer, minimum: 1, maximum: 86400}
  priorityClassName: {type: string}
  priorityQuota: {type: boolean}
  securityContextConstraints: {type: boolean}
  resources:
    type: object
    additionalProperties: false
    properties: {requests: *amounts, limits: *amounts}
  nodeSelector: *texts
  affinity:
    type: object
    additionalProperties: false
    properties: {nodeAffinity: {type: object}, podAffinity: {type: object}, podAntiAffinity: {type: object}}
  tolerations:
    type: array
    items:
      type: object
      additionalProperties: false
      properties:
        key: {type: string}
        operator: {enum: ["", Exists, Equal, Gt, Lt]}
        value: {type: string}
        effect: {enum: ["", NoSchedule, PreferNoSchedule, NoExecute]}
        tolerationSeconds: {type: integer}
  maxUnavailable: {type: [integer, string], minimum: 1, pattern: "^([1-9][0-9]?|100)%$"}
  fullnameOverride: {type: string, maxLength: 63, pattern: "^$|^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"}
  labels: *texts
  podLabels: *texts
  podAnnotations: *texts
  extraArgs: *words
  extraEnv: *named
  extraVolumes: *named
  extraVolumeMounts: *named
