# Both need a storage class that several nodes can write to at once.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: trainplane-shared }
spec:
  accessModes: [ReadWriteMany]
  resources: { requests: { storage: 100Gi } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: trainplane-storage }
spec:
  accessModes: [ReadWriteMany]
  resources: { requests: { storage: 1Ti } }
