apiVersion: apps/v1
kind: StatefulSet
metadata: { name: trainplane }
spec:
  replicas: 2
  serviceName: trainplane
  selector:
    matchLabels: { app.kubernetes.io/name: trainplane }
  template:
    metadata:
      labels: { app.kubernetes.io/name: trainplane }
    spec:
      serviceAccountName: trainplane
      # Kubernetes would otherwise fill the environment with a variable for each running job's Service.
      enableServiceLinks: false
      containers:
        - name: server
          image: trainplane
          env:
            - name: TUNEPLANE_DATABASE_URL
              valueFrom: { secretKeyRef: { name: trainplane-database, key: url } }
            - { name: TUNEPLANE_SHARED_DIR, value: /srv/shared }
            - { name: TUNEPLANE_STORAGE_ROOT, value: /srv/storage }
          ports:
            - { name: http, containerPort: 8470 }
          startupProbe: { httpGet: { path: /api/health, port: http }, periodSeconds: 2, failureThreshold: 150 }
          livenessProbe: { httpGet: { path: /api/health, port: http }, timeoutSeconds: 10, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /api/ready, port: http }, timeoutSeconds: 5 }
          lifecycle:
            # The Service stops sending requests a moment after the pod is told to end.
            preStop: { exec: { command: [sleep, "5"] } }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            seccompProfile: { type: RuntimeDefault }
            # It clears away the files of jobs, which run as another user.
            capabilities: { drop: [ALL], add: [CHOWN, DAC_OVERRIDE, FOWNER] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/trainplane }
            - { name: settings, mountPath: /var/lib/trainplane/server.yaml, subPath: server.yaml }
            - { name: shared, mountPath: /srv/shared }
            - { name: storage, mountPath: /srv/storage }
      volumes:
        - { name: settings, configMap: { name: trainplane } }
        - { name: shared, persistentVolumeClaim: { claimName: trainplane-shared } }
        - { name: storage, persistentVolumeClaim: { claimName: trainplane-storage } }
  volumeClaimTemplates:
    - metadata: { name: home }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 1Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: trainplane }
spec:
  selector: { app.kubernetes.io/name: trainplane }
  ports:
    - { name: http, port: 8470, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: trainplane }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: trainplane }
