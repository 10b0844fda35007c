{{- if .Values.admissionPolicy.enabled }}
{{- if semverCompare "<1.32.0-0" .Capabilities.KubeVersion.Version }}
{{- fail (printf "the admission policy needs Kubernetes 1.32, and this is %s. With admissionPolicy.enabled=false each agent may change any node and delete any pod. For \"helm template\", give --kube-version" .Capabilities.KubeVersion.Version) }}
{{- end }}
# Confines each agent to its own node. An agent's node is the one that its token is bound to, or
# the NAME of the user evictd:node:NAME. Credentials that name no node may change nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "evictd.name" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        resources: [nodes, nodes/status, pods, pods/status, events]
  matchConditions:
    - name: agent
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "evictd.fullname" . }}' ||
        'evictd:nodes' in request.userInfo.?groups.orValue([])
  variables:
    - name: node
      expression: >-
        request.userInfo.username.startsWith('evictd:node:') ? request.userInfo.username.substring(12) :
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    - name: ofNode
      expression: request.resource.resource == 'nodes'
    - name: ofEvent
      expression: request.resource.resource == 'events'
    # The object before and after. Comparing every key covers fields that are yet to be invented.
    - name: both
      expression: "[dyn(oldObject), dyn(object)].filter(o, o != null)"
    - name: annotations
      expression: variables.both.map(o, o.metadata.?annotations.orValue({}))
    - name: taints
      expression: >-
        variables.both.map(o, o.spec.?taints.orValue([]).filter(t, !t.key.startsWith('evictd/') &&
        !t.key.matches('^status-taint[.]cluster-autoscaler[.]kubernetes[.]io/evictd-((memory|disk|pid)-pressure|drain)$')))
    - name: conditions
      expression: variables.both.map(o, o.status.?conditions.orValue([]).filter(c, !c.type.startsWith('Evictd')))
  validations:
    - expression: variables.node != ''
      message: evictd needs a token that is bound to a pod or a node, or the user name evictd:node:NAME
      reason: Forbidden
    - expression: "!variables.ofNode || request.name == variables.node"
      message: evictd may change only its own node
      reason: Forbidden
    - expression: variables.ofNode || variables.ofEvent || variables.both[0].spec.?nodeName.orValue('') == variables.node
      message: evictd may touch only the pods of its own node
      reason: Forbidden
    - expression: >-
        !variables.ofEvent || variables.both.all(o,
        o.?source.?component.orValue('') == 'evictd' && o.?source.?host.orValue('') == variables.node)
      message: evictd may write only its own events
      reason: Forbidden
    - expression: >-
        variables.ofEvent || variables.both.all(a, variables.both.all(b, a.metadata.all(key,
        key in ['annotations', 'managedFields', 'resourceVersion'] || (key in b.metadata && a.metadata[key] == b.metadata[key]))))
      message: evictd may not change labels or other metadata
      reason: Forbidden
    # A kubelet acts on a victim's new status only if an annotation changes with it.
    - expression: >-
        variables.ofEvent || variables.annotations.all(a, variables.annotations.all(b, a.all(key,
        (!variables.ofNode && key == 'evictd/evicted-at') || (key in b && a[key] == b[key]))))
      message: evictd may change no annotation but evictd/evicted-at on a pod
      reason: Forbidden
    - expression: >-
        !variables.ofNode || variables.both.all(a, variables.both.all(b,
        a.spec.all(key, key == 'taints' || (key in b.spec && a.spec[key] == b.spec[key])) &&
        a.status.all(key, key == 'conditions' || (key in b.status && a.status[key] == b.status[key]))))
      message: evictd may change only the taints and conditions of a node
      reason: Forbidden
    - expression: "!variables.ofNode || variables.taints.all(a, variables.taints.all(b, a.all(taint, taint in b)))"
      message: evictd may change only taints named evictd/*, and its four status taints for cluster-autoscaler
      reason: Forbidden
    - expression: "!variables.ofNode || variables.conditions.all(a, variables.conditions.all(b, a.all(condition, condition in b)))"
      message: evictd may change only conditions named Evictd*
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "evictd.name" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
spec:
  policyName: {{ include "evictd.name" . }}
  validationActions: [Deny]
{{- if .Values.admissionPolicy.evictions }}
---
# An Eviction holds only the pod's name, and no policy sees the deletion that follows. So this one
# takes the pods of the request's namespace as its parameters, and finds the pod among them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "evictd.fullname" . }}-evictions
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
spec:
  # Parameters are fetched before the user is looked at: Fail could hold up anyone's drain.
  failurePolicy: Ignore
  paramKind:
    apiVersion: v1
    kind: Pod
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods/eviction]
  matchConditions:
    - name: agent
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "evictd.fullname" . }}' ||
        'evictd:nodes' in request.userInfo.?groups.orValue([])
    - name: victim
      expression: params.metadata.name == request.name
  variables:
    - name: node
      expression: >-
        request.userInfo.username.startsWith('evictd:node:') ? request.userInfo.username.substring(12) :
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
  validations:
    - expression: variables.node != '' && params.spec.?nodeName.orValue('') == variables.node
      message: evictd may touch only the pods of its own node
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "evictd.fullname" . }}-evictions
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
spec:
  policyName: {{ include "evictd.fullname" . }}-evictions
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
{{- end }}
{{- end }}
