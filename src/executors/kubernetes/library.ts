// Built apart from the server, which loads it only for a Kubernetes profile: it is larger than all the rest.
export { AuthorizationV1Api, BatchV1Api, CoreV1Api, KubeConfig } from '@kubernetes/client-node';
