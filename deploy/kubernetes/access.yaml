apiVersion: v1
kind: ServiceAccount
metadata: { name: trainplane }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: trainplane }
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [create, list, deletecollection] }
  - { apiGroups: [""], resources: [pods, events], verbs: [list] }
  - { apiGroups: [""], resources: [secrets], verbs: [create, delete] }
  - { apiGroups: [""], resources: [services], verbs: [create, get, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: trainplane }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: trainplane }
subjects:
  - { kind: ServiceAccount, name: trainplane }
